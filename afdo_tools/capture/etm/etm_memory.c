/* What a traced thread had at each address.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Most traces have no timestamps that fit perf's clock, so all that is known
   of an address is the span it is in.  Whatever was mapped there during the
   span is then the code that ran.  If that is more than one thing, as where an
   exec has reused the addresses, the data is left out.  Nothing says when a
   snapshot began, so there the latest mapping is taken.  */

#include "capture/etm/etm_memory.h"

/* Return the task that MEMORY's context stands for.  */

static uint32_t
find_task (struct etm_memory *memory)
{
  const struct aux_owners *owners = &memory->owners;
  uint32_t followed = owners->stream->tid;
  uint32_t task
    = aux_owner_find (&memory->owners, memory->context, 0, false).tid;

  /* With no switch records, a span of one command is taken for its last
     thread's.  Another's path is rejected, as it does not fit the code.  */
  if (task == TASK_AMBIGUOUS && !owners->all && !owners->history->has_switches
      && followed != PERF_UNKNOWN && followed != 0
      && owners->last_tid != PERF_UNKNOWN
      && (memory->context == 0
	  || !address_spaces_has_task (memory->capture->session->spaces,
				       memory->context)))
    return owners->last_tid;
  return task;
}

/* Forget the answers of MEMORY, whose context or time has changed.  */

static void
renew (struct etm_memory *memory)
{
  const struct capture_session *session = memory->capture->session;

  memory->task = find_task (memory);
  memory->epoch
    = address_spaces_epoch (session->spaces, memory->task, memory->time);
  memory->n_added = 0;
  for (unsigned i = 0; i < ETM_N_REGIONS; i++)
    memory->regions[i].size = 0;
}

void
etm_memory_start (struct etm_memory *memory, struct etm_capture *capture,
		  struct spill_cursor *cursor, const struct etm_span *span,
		  const struct etm_unit *unit)
{
  memory->capture = capture;
  memory->span = span;
  memory->unit = unit;
  memory->context = 0;
  memory->is_64_bit = true;
  memory->time = span->when;
  memory->timed = false;

  /* A buffer may also hold the trace of CPUs that share its sink.  */
  aux_owners_start (&memory->owners, &capture->history, cursor,
		    span->run->stream, unit->cpu, span->since, span->when,
		    unit->cpu == span->cpu ? span->tid : PERF_UNKNOWN);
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
  const struct aux_history *history = &memory->capture->history;
  uint64_t time = aux_clock_time (&history->clock, ticks);

  if (!history->has_clock || !memory->unit->virtual_time || ticks == 0
      || time > memory->span->when)
    return;

  bool stale = (!memory->timed || time < memory->epoch.first_time
		|| time > memory->epoch.last_time);
  memory->time = time;
  memory->timed = true;
  if (stale)
    renew (memory);
}

/* Return whose code MEMORY has at ADDRESS, and in which mapping.  */

static struct address_owner
find_owner (struct etm_memory *memory, uint64_t address)
{
  const struct etm_span *span = memory->span;
  struct address_owner now = { .task = memory->task };
  bool by_time
    = (memory->task != TASK_AMBIGUOUS
       && (memory->timed || span->in_snapshot || address >= KERNEL_HALF));

  if (by_time)
    address_spaces_find (memory->capture->session->spaces, memory->task,
			 memory->time, UINT64_MAX, address, &now.mapping);
  if (now.mapping.file != NO_FILE)
    return now;

  /* A file may have been mapped since the last timestamp.  */
  struct address_owner owner = *aux_owner_of_address (
    &memory->owners, memory->task, address, span->since, span->when);

  /* The thread may have come to this CPU only after its exec.  */
  if (owner.ambiguous && memory->task != TASK_AMBIGUOUS)
    owner = *aux_owner_of_address (
      &memory->owners, memory->task, address,
      aux_owner_arrival (&memory->owners, memory->task), span->when);
  if (by_time)
    narrow_mapping (&owner.mapping, &now.mapping, address);
  return owner;
}

const struct etm_region *
etm_memory_add (struct etm_memory *memory, uint64_t address)
{
  struct etm_region *region
    = &memory->regions[memory->n_added++ % ETM_N_REGIONS];

  if (!memory->is_64_bit)
    {
      *region
	= (struct etm_region){ .size = UINT64_MAX, .reason = DROP_AARCH32 };
      return region;
    }

  const struct capture_session *session = memory->capture->session;
  struct address_owner owner = find_owner (memory, address);
  uint32_t pid
    = (memory->task == TASK_AMBIGUOUS
	 ? address_spaces_epoch (session->spaces, owner.task, owner.until).pid
	 : memory->epoch.pid);
  struct mapping mapping = owner.mapping;
  bool wanted = capture_wants_pid (session->options, pid);
  bool ambiguous
    = owner.ambiguous && (wanted || memory->task == TASK_AMBIGUOUS);
  if (!wanted)
    mapping.file = NO_FILE;
  *region = (struct etm_region){
    .start = mapping.start,
    .size = mapping.size,
    .place = mapping.place,
    .reason = (ambiguous		    ? DROP_UNKNOWN_PROCESS
	       : !wanted		    ? DROP_OTHER_PROCESS
	       : mapping.kernel		    ? DROP_KERNEL
	       : owner.task == TASK_UNKNOWN ? DROP_UNKNOWN_PROCESS
					    : DROP_UNMAPPED),
    .kernel = mapping.kernel,
    .ambiguous = ambiguous,
  };
  if (mapping.file == NO_FILE)
    region->place = 0;
  else if (mapping.counted)
    region->binary = etm_binaries_find (&memory->capture->binaries, &mapping);
  return region;
}
