/* Holding back the events of a trace until they are certain.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Some units trace instructions as they are fetched, and say later which of
   them retired.  Those of Arm's own cores do not, and skip this queue.  */

#include "capture/etm/etm_speculation.h"

#include "capture/etm/etm_path.h"

/* The most events that wait, which is far more than any core has in flight. */
#define MAX_WAITING_EVENTS 4096

static bool
is_element (const struct etm_event *event)
{
  return event->kind == ETM_ATOMS || event->kind == ETM_SOURCE
	 || event->kind == ETM_EXCEPTION
	 || event->kind == ETM_EXCEPTION_AT_TARGET
	 || event->kind == ETM_NOTHING;
}

void
etm_speculation_commit (struct etm_speculation *queue, uint32_t n)
{
  for (; queue->first < queue->events.length; queue->first++)
    {
      const struct etm_event *event = &queue->events.items[queue->first];
      if (is_element (event))
	{
	  if (n-- == 0)
	    break;
	  queue->depth--;
	}
      etm_path_take (queue->path, *event);
    }
  if (queue->first >= queue->events.length - queue->first)
    {
      AFDO_VEC_DROP_FIRST (queue->events, queue->first);
      queue->first = 0;
    }
}

static void
add_one (struct etm_speculation *queue, struct etm_event event)
{
  AFDO_VEC_PUSH (queue->events, event);
  queue->depth += is_element (&event);
  etm_speculation_commit (queue, queue->depth > queue->max_depth
				   || queue->events.length - queue->first
					> MAX_WAITING_EVENTS);
}

void
etm_speculation_add (struct etm_speculation *queue, struct etm_event event)
{
  if (event.kind != ETM_ATOMS)
    add_one (queue, event);
  else
    for (uint32_t i = 0; i < event.count; i++)
      add_one (queue,
	       (struct etm_event){ ETM_ATOMS, 1, event.value >> i & 1 });
}

void
etm_speculation_set_depth (struct etm_speculation *queue, uint32_t depth)
{
  depth = MIN (MIN (depth, queue->max_depth), MAX_WAITING_EVENTS / 2);
  for (uint32_t i = queue->depth; i < depth; i++)
    add_one (queue, (struct etm_event){ .kind = ETM_NOTHING });
}

/* Remove the events of QUEUE from index START on, but for those that hold
   whichever way the code went.  */

static void
remove_from (struct etm_speculation *queue, size_t start)
{
  struct etm_event *events = queue->events.items;

  for (size_t i = start; i < queue->events.length; i++)
    if (events[i].kind == ETM_SYNC || events[i].kind == ETM_TIME)
      events[start++] = events[i];
    else
      queue->depth -= is_element (&events[i]);
  queue->events.length = start;
}

void
etm_speculation_cancel (struct etm_speculation *queue, uint32_t n)
{
  size_t start = queue->events.length;

  for (n = MIN (n, queue->depth); n > 0;)
    n -= is_element (&queue->events.items[--start]);
  remove_from (queue, start);
  etm_speculation_commit (queue, 0);
}

void
etm_speculation_mispredict (struct etm_speculation *queue)
{
  for (size_t i = queue->events.length; i-- > queue->first;)
    if (is_element (&queue->events.items[i]))
      {
	if (queue->events.items[i].kind == ETM_ATOMS)
	  queue->events.items[i].value ^= 1;
	remove_from (queue, i + 1);
	return;
      }
}
