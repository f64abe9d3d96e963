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

/* Find the task of MEMORY, whose context or time has changed, and forget its
   answers.  */

static void
renew (struct etm_memory *memory)
{
  struct address_spaces *spaces = memory->binaries->session->spaces;
  struct aux_owners *owners = &memory->owners;

  memory->task = aux_owner_find (owners, memory->context, 0, false).tid;

  /* With no switch records, a span of one command is taken for its last
     thread's.  Another's path is rejected, as it does not fit the code.  */
  if (memory->task == TASK_AMBIGUOUS && !owners->all
      && !owners->schedule->has_switches && aux_owners_follow_command (owners)
      && (memory->context == 0
	  || !address_spaces_has_task (spaces, memory->context)))
    memory->task = owners->span.tid;
  if (memory->timed)
    memory->epoch = address_spaces_epoch (spaces, memory->task, memory->time);
  memory->n_added = 0;
}

void
etm_memory_start (struct etm_memory *memory, struct etm_binaries *binaries)
{
  memory->binaries = binaries;
  memory->context = 0;
  memory->is_64_bit = true;
  memory->timed = false;
  memory->time = memory->owners.span.when;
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
etm_memory_set_time (struct etm_memory *memory, uint64_t time)
{
  if (time > memory->owners.span.when)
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
  struct aux_owners *owners = &memory->owners;
  const struct aux_span *span = &owners->span;
  uint32_t task = memory->task;
  struct address_owner now = { 0 };
  bool by_time = (task != TASK_AMBIGUOUS
		  && (memory->timed || span->flags & AUX_OVERWRITE
		      || address >= KERNEL_HALF));

  if (by_time)
    now = *aux_owner_of_address (owners, task, address, memory->time,
				 memory->time);
  if (now.mapping.file != NO_FILE)
    return now;

  /* A file may have been mapped since the last timestamp.  */
  struct address_owner owner
    = *aux_owner_of_address (owners, task, address, span->since, span->when);

  /* The thread may have come to this CPU only after its exec.  */
  if (owner.ambiguous && task != TASK_AMBIGUOUS)
    owner = *aux_owner_of_address (
      owners, task, address, aux_owner_arrival (owners, task), span->when);
  if (by_time)
    narrow_mapping (&owner.mapping, &now.mapping, address);
  return owner;
}

/* Add to MEMORY the region that has ADDRESS, and return it.  */

static const struct etm_region *__attribute__ ((noinline))
add_region (struct etm_memory *memory, uint64_t address)
{
  struct address_owner owner = find_owner (memory, address);
  struct etm_region *region
    = &memory->regions[memory->n_added++ % N_RECENT_OWNERS];
  bool wanted
    = capture_wants_pid (memory->binaries->session->options, owner.epoch.pid);

  *region
    = (struct etm_region){ owner.mapping, .reason = DROP_UNKNOWN_PROCESS };
  if (owner.ambiguous && (wanted || memory->task == TASK_AMBIGUOUS))
    region->ambiguous = true;
  else if (!wanted)
    {
      region->reason = DROP_OTHER_PROCESS;
      region->mapping.file = NO_FILE;
    }
  else if (owner.mapping.file != NO_FILE && owner.mapping.counted)
    region->binary = etm_binaries_find (memory->binaries, &owner.mapping);
  else if (owner.mapping.kernel)
    region->reason = DROP_KERNEL;
  else if (owner.task != TASK_UNKNOWN)
    region->reason = DROP_UNMAPPED;
  return region;
}

const struct etm_region *
etm_memory_find (struct etm_memory *memory, uint64_t address)
{
  static const struct etm_region aarch32 = { .reason = DROP_AARCH32 };

  for (unsigned i = 0; i < memory->n_added && i < N_RECENT_OWNERS; i++)
    if (mapping_holds (&memory->regions[i].mapping, address))
      return &memory->regions[i];
  return memory->is_64_bit ? add_region (memory, address) : &aarch32;
}
