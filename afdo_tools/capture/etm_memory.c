/* What a traced thread had at each address.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Most traces have no timestamps that fit perf's clock, so all that is known
   of an address is the span it is in.  What was mapped at the end of the span
   is the best guess.  Where that is nothing, the process has since done an
   exec, and we go back through its mappings as far as the span's start.  */

#include "capture/etm_memory.h"

/* The most changes of mappings to go back over.  */
#define MAX_STEPS_BACK 256

/* Return the thread that MEMORY's context stands for, or TASK_UNKNOWN.  */

static uint32_t
find_task (struct etm_memory *memory)
{
  const struct etm_capture *capture = memory->capture;
  const struct etm_span *span = memory->span;
  const struct aux_stream *stream = span->run->stream;

  /* In a container, no record knows a thread by the ID in the trace.  */
  if (memory->context != 0
      && address_spaces_has_task (capture->session->spaces, memory->context))
    return memory->context;
  if (stream->cpu == PERF_UNKNOWN && stream->tid != PERF_UNKNOWN)
    return stream->tid;
  if (capture->sole_process != PERF_UNKNOWN)
    return capture->sole_process;

  /* When one command is recorded, each switch on a CPU ends its span.  */
  bool own_cpu = span->cpu == memory->unit->cpu;
  bool one_command = stream->tid != PERF_UNKNOWN && stream->tid != 0;
  if (span->tid == PERF_UNKNOWN
      || (memory->context != 0 && !(one_command && own_cpu)))
    return TASK_UNKNOWN;
  memory->guessed = !(one_command && own_cpu);
  return span->tid;
}

/* Forget the answers of MEMORY, whose context or time has changed.  */

static void
renew (struct etm_memory *memory)
{
  const struct capture_session *session = memory->capture->session;

  memory->guessed = false;
  memory->task = find_task (memory);
  memory->epoch
    = address_spaces_epoch (session->spaces, memory->task, memory->time);
  memory->refusal = (!memory->is_64_bit ? DROP_AARCH32
		     : !capture_wants_pid (session->options, memory->epoch.pid)
		       ? DROP_OTHER_PROCESS
		       : N_DROP_REASONS);
  memory->n_added = 0;
  for (unsigned i = 0; i < ETM_N_REGIONS; i++)
    memory->regions[i].size = 0;
}

void
etm_memory_start (struct etm_memory *memory, struct etm_capture *capture,
		  const struct etm_span *span, const struct etm_unit *unit)
{
  memory->capture = capture;
  memory->span = span;
  memory->unit = unit;
  memory->context = 0;
  memory->is_64_bit = true;
  memory->time = span->when;
  renew (memory);
}

void
etm_memory_set_context (struct etm_memory *memory, uint32_t context,
			bool is_64_bit)
{
  if (context == memory->context && is_64_bit == memory->is_64_bit)
    return;
  memory->context = context;
  memory->is_64_bit = is_64_bit;
  renew (memory);
}

void
etm_memory_set_time (struct etm_memory *memory, uint64_t ticks)
{
  const struct etm_capture *capture = memory->capture;
  uint64_t time = spe_clock_time (&capture->clock, ticks);

  if (!capture->has_clock || !memory->unit->virtual_time || ticks == 0
      || time > memory->span->when)
    return;
  memory->time = time;
  if (time < memory->epoch.first_time || time > memory->epoch.last_time)
    renew (memory);
}

/* Set *MAPPING to what MEMORY has at ADDRESS at TIME, but keep it within the
   addresses that it has now.  */

static void
look_again (const struct etm_memory *memory, uint64_t time, uint64_t address,
	    struct mapping *mapping)
{
  uint64_t before = address - mapping->start;
  uint64_t after = mapping->size - before;

  address_spaces_find (memory->capture->session->spaces, memory->task, time,
		       UINT64_MAX, address, mapping);
  after = MIN (after, mapping->size - (address - mapping->start));
  before = MIN (before, address - mapping->start);
  mapping->place = mapping_place (mapping, address - before);
  mapping->start = address - before;
  mapping->size = before + after;
}

static struct mapping
find_mapping (const struct etm_memory *memory, uint64_t address)
{
  const struct etm_span *span = memory->span;
  struct mapping mapping;

  address_spaces_find (memory->capture->session->spaces, memory->task,
		       memory->time, UINT64_MAX, address, &mapping);
  if (mapping.file == NO_FILE && memory->time < span->when)
    look_again (memory, span->when, address, &mapping);
  for (int i = 0; i < MAX_STEPS_BACK && mapping.file == NO_FILE
		  && mapping.first_time > span->since;
       i++)
    look_again (memory, mapping.first_time - 1, address, &mapping);
  return mapping;
}

const struct etm_region *
etm_memory_add (struct etm_memory *memory, uint64_t address)
{
  struct etm_region *region
    = &memory->regions[memory->n_added++ % ETM_N_REGIONS];

  if (memory->refusal != N_DROP_REASONS)
    {
      *region
	= (struct etm_region){ .size = UINT64_MAX, .reason = memory->refusal };
      return region;
    }

  struct mapping mapping = find_mapping (memory, address);
  *region = (struct etm_region){
    .start = mapping.start,
    .size = mapping.size,
    .place = mapping.place,
    .reason = (mapping.kernel		      ? DROP_KERNEL
	       : memory->task == TASK_UNKNOWN ? DROP_UNKNOWN_PROCESS
					      : DROP_UNMAPPED),
    .kernel = mapping.kernel,
  };
  if (mapping.file == NO_FILE)
    region->place = 0;
  else if (mapping.counted)
    region->binary = etm_binaries_find (&memory->capture->binaries, &mapping);
  return region;
}
