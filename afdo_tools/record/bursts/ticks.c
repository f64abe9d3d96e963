/* The kernel's clock, and what it tells of the command.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* To stop a thread in a system call can make that fail or fall short, and to
   be attached when it calls exec or ptrace changes what those do.  So we touch
   a thread only while it is known to be in its own code and not running.  The
   clock ticks only in user code.  We sleep on the same CPU, so the tick wakes
   us, and we preempt the thread.  The records of context switches show whether
   it went that way.  */

#include "record/bursts/ticks.h"

#include "capture/core/perf_event.h"
#include "record/bursts/tuning.h"
#include "record/core/cpu_list.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* In nanoseconds.  */
#define SHORTEST_SLICE 100000

/* What ends each record that is no sample.  */

struct trailer
{
  pid_t process, thread;
  uint64_t time;
  uint64_t id;
};

/* Unmap those rings of TICKS that are mapped.  */

static void
unmap_rings (struct ticks *ticks)
{
  AFDO_VEC_FOR_EACH (ring, ticks->rings)
    {
      if (ring->page)
	munmap (ring->page, ring->page->data_offset + ring->page->data_size);
      ring->page = NULL;
    }
}

/* Map all the rings of TICKS, with SIZE bytes for records.  */

static bool
map_rings (struct ticks *ticks, size_t size)
{
  unmap_rings (ticks);
  AFDO_VEC_FOR_EACH (ring, ticks->rings)
    {
      void *page = mmap (NULL, getpagesize () + size, PROT_READ | PROT_WRITE,
			 MAP_SHARED, ring->fd, 0);
      if (page == MAP_FAILED)
	return false;
      ring->page = page;
    }
  return true;
}

bool
ticks_open (struct ticks *ticks, uint64_t period)
{
  union
  {
    struct perf_event_attr attr;
    uint64_t words[WRITTEN_ATTR_SIZE / 8];
  } event = { .words = { 0 } };

  event.attr = (struct perf_event_attr){
    .type = PERF_TYPE_SOFTWARE,
    .size = WRITTEN_ATTR_SIZE,
    .config = PERF_COUNT_SW_CPU_CLOCK,
    .sample_period = period,
    .sample_type = (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID
		    | PERF_SAMPLE_TIME),
    .disabled = true,
    .inherit = true,
    .exclude_kernel = true,
    .exclude_hv = true,
    .mmap = true,
    .comm = true,
    .enable_on_exec = true,
    .task = true,
    .sample_id_all = true,
    .mmap2 = true,
    .comm_exec = true,
    .context_switch = true,
    .wakeup_events = 1,
  };

  /* The kernel's headers may be too old to name this bit.  */
  __u64 *flags = &event.attr.read_format + 1;
  *flags |= EVENT_BUILD_ID;

  for (int cpu = 0; cpu < sysconf (_SC_NPROCESSORS_CONF); cpu++)
    {
      struct ring ring = { .cpu = cpu };

      while ((ring.fd = syscall (SYS_perf_event_open, &event, 0, cpu, -1,
				 PERF_FLAG_FD_CLOEXEC))
	       < 0
	     && errno == EINVAL && (*flags & EVENT_BUILD_ID))
	*flags &= ~EVENT_BUILD_ID;

      /* That CPU is offline.  */
      if (ring.fd < 0 && errno == ENODEV)
	continue;
      if (ring.fd < 0)
	return false;
      AFDO_VEC_PUSH (ticks->rings, ring);
    }
  ticks->attr = event.attr;
  ticks->least_delay = UINT64_MAX;

  /* Other recordings may have most of the memory that we may lock.  */
  for (int size = RING_SIZE; size >= getpagesize (); size /= 2)
    if (map_rings (ticks, size))
      return ticks->rings.length != 0;
  return false;
}

void
ticks_close (struct ticks *ticks)
{
  unmap_rings (ticks);
  AFDO_VEC_FOR_EACH (ring, ticks->rings)
    close (ring->fd);
  AFDO_VEC_FREE (ticks->rings);
}

void
ticks_shorten_slice (void)
{
  /* This is struct sched_attr, which few C libraries have.  Linux takes a
     slice from 6.12 on.  */
  struct
  {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
  } attr = { sizeof attr, SCHED_OTHER, .nice = getpriority (PRIO_PROCESS, 0),
	     .slice = SHORTEST_SLICE };

  syscall (SYS_sched_setattr, 0, &attr, 0);
}

/* Take in the record with HEADER and BODY, from RING.  Return true if it
   belongs in the capture.  */

static bool
absorb (struct ticks *ticks, struct ring *ring,
	const struct perf_event_header *header, uint8_t *body)
{
  const uint64_t id = TICK_EVENT_ID;
  struct ring *watched = ticks->watched;
  struct trailer trailer;

  if (header->type == PERF_RECORD_SAMPLE)
    {
      memcpy (body, &id, sizeof id);
      memcpy (&ring->tick, body, sizeof ring->tick);
      ring->n_later = 0;
      ticks->count++;
      if (!ticks->latest || ticks->latest->tick.time <= ring->tick.time)
	ticks->latest = ring;
      return true;
    }

  uint8_t *end = body + header->size - sizeof *header;
  memcpy (end - sizeof id, &id, sizeof id);
  memcpy (&trailer, end - sizeof trailer, sizeof trailer);
  if (header->type == PERF_RECORD_LOST)
    memcpy (body, &id, sizeof id);

  if (ring->n_later++ == 0)
    ring->delay = (header->type == PERF_RECORD_SWITCH
		       && (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		     ? trailer.time - ring->tick.time
		     : UINT64_MAX);
  if (watched && watched != ring && trailer.thread == watched->tick.thread
      && trailer.time > watched->tick.time)
    watched->delay = UINT64_MAX;
  return (header->type != PERF_RECORD_SWITCH
	  && header->type != PERF_RECORD_THROTTLE
	  && header->type != PERF_RECORD_UNTHROTTLE);
}

/* Take the records of RING.  */

static void
drain_ring (struct ticks *ticks, struct ring *ring)
{
  struct perf_event_mmap_page *page = ring->page;
  const uint8_t *data = (const uint8_t *) page + page->data_offset;
  uint64_t head = __atomic_load_n (&page->data_head, __ATOMIC_ACQUIRE);
  afdo_buffer *out = &ticks->records;
  struct perf_event_header header;

  for (uint64_t tail = page->data_tail; tail != head; tail += header.size)
    {
      size_t offset = tail % page->data_size, start = out->length;

      memcpy (&header, data + offset, sizeof header);
      size_t before_end = MIN (header.size, page->data_size - offset);
      afdo_put_bytes (out, data + offset, before_end);
      afdo_put_bytes (out, data, header.size - before_end);
      if (!absorb (ticks, ring, &header, out->items + start + sizeof header))
	out->length = start;
    }
  __atomic_store_n (&page->data_tail, head, __ATOMIC_RELEASE);
}

void
ticks_drain (struct ticks *ticks)
{
  AFDO_VEC_FOR_EACH (ring, ticks->rings)
    drain_ring (ticks, ring);
}

void
ticks_sleep (const struct ticks *ticks, uint64_t count)
{
  double period = ticks->attr.sample_period;
  double least = period * (count - ticks->count) / ticks->rings.length;
  long nanoseconds = MIN (MAX (least, period / 2), DRAIN_PERIOD);

  nanosleep (&(struct timespec){ 0, nanoseconds }, NULL);
}

bool
ticks_await (struct ticks *ticks, pid_t companion, struct tick *tick)
{
  struct ring *ring = ticks->latest;
  struct pollfd event = { ring->fd, POLLIN, 0 };
  struct cpu_list cpus = { 0 };

  CPU_SET_S (ring->cpu, sizeof cpus.sets, cpus.sets);
  ticks->watched = NULL;
  if (sched_setaffinity (0, sizeof cpus.sets, cpus.sets) != 0)
    return false;
  sched_setaffinity (companion, sizeof cpus.sets, cpus.sets);

  /* The first call forgets earlier ticks.  */
  poll (&event, 1, 0);
  if (poll (&event, 1, DRAIN_PERIOD / 1000000) != 1)
    return false;
  drain_ring (ticks, ring);
  if (ring->n_later != 1 || ring->delay == UINT64_MAX)
    return false;
  ticks->watched = ring;
  ticks->n_delays++;
  ticks->least_delay = MIN (ticks->least_delay, ring->delay);
  *tick = ring->tick;
  return true;
}

bool
ticks_thread_is_still (struct ticks *ticks, const struct tick *tick)
{
  struct ring *ring = ticks->watched;

  /* Its own CPU is the likeliest to run it, so look there last.  */
  ticks_drain (ticks);
  drain_ring (ticks, ring);
  return (ticks->n_delays >= LEAST_DELAYS && ring->tick.time == tick->time
	  && ring->n_later == 1
	  && ring->delay / DELAY_SLACK <= ticks->least_delay);
}
