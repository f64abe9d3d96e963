/* Following the events of one trace source through the code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A trace has one bit, an atom, for each branch, and an address only where the
   code cannot tell: after an indirect branch, an exception or a gap.  So we
   walk the blocks of the binary, an atom at a time.  Code that nobody wants
   need not be read, since the way back from it is always by an address.

   If the binary is not what ran, as where a kernel has patched itself, the
   atoms still make a path, only a wrong one.  That shows soon, by a jump that
   is not taken or an address where none is due.  So the edges taken are
   counted only when the next address bears them out.

   A long span is cut into tasks.  Two neighbours both decode the first point
   of synchronization after their cut, and one hands over to the other at the
   address that follows it.  */

#include "capture/etm/etm_path.h"

#include <assert.h>

/* Return the share of the file that PATH is in.  */

static struct file_share *
share_of (const struct etm_path *path)
{
  return source_counts_share (path->counts, path->file);
}

/* Print a line for PATH, if it is being listed.  */

static void ATTRIBUTE_PRINTF_2
list (const struct etm_path *path, const char *format, ...)
{
  va_list args;

  if (!path->listing)
    return;
  fprintf (path->listing, "ID:%x;\t", path->unit->id);
  va_start (args, format);
  vfprintf (path->listing, format, args);
  va_end (args);
  putc ('\n', path->listing);
}

/* List the range from the start of BLOCK to the place LAST, and its ENDING. */

static void
list_range (const struct etm_path *path, const struct etm_block *block,
	    uint64_t last, const char *ending)
{
  uint64_t start = file_target_address (&block->binary->target, block->start);

  list (path, "range %" PRIx64 "-%" PRIx64 "%s", start,
	start + (last - block->start), ending);
}

/* Note N branches of PATH, whatever becomes of them.  */

static void
count_items (struct etm_path *path, uint64_t n)
{
  path->counts->records += n;
  path->counts->items += n;
  path->worker->shared->counters[COUNTER_TRACE_BRANCHES] += n;
}

/* Note N branches in the file of PATH.  */

static void
credit (struct etm_path *path, uint64_t n)
{
  struct file_share *share = share_of (path);

  count_items (path, n);
  share->records += n;
  share->items += n;
  share->period += n;
}

/* Note N branches that PATH cannot follow, for its REASON.  */

static void
drop (struct etm_path *path, uint64_t n)
{
  count_items (path, n);
  path->counts->drops[path->reason] += n;
  if (path->reason == DROP_UNKNOWN_PROCESS && path->ambiguous)
    path->worker->n_ambiguous += n;
  if (path->reason == DROP_OTHER_CODE)
    {
      share_of (path)->mismatches += n;
      share_of (path)->items += n;
    }
}

/* Count the pending edges of PATH.  */

static void
confirm (struct etm_path *path)
{
  size_t n = path->n_pending;
  unsigned half = path->half;
  uint64_t time = path->time;

  assert (path->n_sure <= n && n <= ETM_MAX_PENDING);
  if (n == 0)
    return;
  for (size_t i = 0; i < n; i++)
    {
      struct etm_edge *edge = path->pending[i];
      edge->counts[half]++;
      edge->first_time = MIN (edge->first_time, time + i);
    }
  for (size_t i = 0; path->listing && i < n; i++)
    {
      const struct etm_block *block = path->pending[i]->block;
      list_range (path, block, block->last,
		  block->waypoint == WAYPOINT_BARRIER	      ? ""
		  : path->pending[i] == &block->successors[1] ? " taken"
							      : " not taken");
    }
  path->time += n;
  path->n_pending = path->n_sure = 0;
  credit (path, n);
}

/* Let PATH drop its branches for REASON, up to the next address.  */

static void
lose_track (struct etm_path *path, enum drop_reason reason)
{
  path->state = STATE_LOST;
  path->reason = reason;
  path->n_calls = 0;
}

/* Choose a half for the window that PATH begins, as if by chance.  */

static void
open_window (struct etm_path *path)
{
  path->seed = path->seed * UINT64_C (6364136223846793005) + 1;
  path->half = afdo_count_hash (path->seed ^ path->seed >> 29, 0) >> 31 & 1;
}

/* Drop what PATH took since its last address, which the code does not fit.  */

static void
reject (struct etm_path *path)
{
  size_t n_wrong = path->n_pending - path->n_sure;

  path->n_pending = path->n_sure;
  confirm (path);
  list (path, "other code");
  lose_track (path, DROP_OTHER_CODE);
  drop (path, n_wrong);
  share_of (path)->gaps++;
}

/* Move PATH to the start of BLOCK, which is NULL if it has no code.  */

static void
enter (struct etm_path *path, struct etm_block *block)
{
  path->block = block;
  path->state = STATE_RUNNING;
  if (!block)
    reject (path);
}

/* Return the block at PLACE, in the binary of BLOCK.  */

static struct etm_block *
neighbor (struct etm_path *path, const struct etm_block *block, uint64_t place)
{
  return etm_code_block (path->code, block->binary, place | path->modes);
}

/* Note that PATH has come to PLACE, which is in a wanted binary unless it is
   ADDRESS_OUTSIDE.  */

static void
arrive (struct etm_path *path, uint64_t place)
{
  struct afdo_count_table *taken = &path->counts->places.taken;
  bool within = PLACE_FILE (place) == path->file;

  if (path->state == STATE_BRANCHING)
    afdo_count_table_add (taken, path->block->last,
			  within ? place : ADDRESS_OUTSIDE, 1, path->time);
  if (place != ADDRESS_OUTSIDE && !within
      && (path->state == STATE_BRANCHING || path->state == STATE_ELSEWHERE))
    afdo_count_table_add (taken, ADDRESS_OUTSIDE, place, 1, path->time);
}

/* Take the indirect branch of PATH to PLACE, if that is in the same binary and
   the branch is not counted yet.  Most addresses need no more than this.  */

static bool
take_link (struct etm_path *path, uint64_t place)
{
  if (path->state != STATE_BRANCHING || PLACE_FILE (place) != path->file
      || path->n_pending == 0 || path->listing)
    return false;

  struct etm_edge *link
    = etm_code_link (path->code, path->block, place | path->modes);
  if (!link)
    return false;
  path->pending[path->n_pending - 1] = link;
  path->n_sure = path->n_pending;
  path->block = link->next;
  path->state = STATE_RUNNING;
  if (path->n_sure > ETM_MAX_PENDING / 2)
    confirm (path);
  return true;
}

/* Let the indirect branch of PATH, which no address followed, be a return.  */

static void
take_return (struct etm_path *path)
{
  if (!(path->modes & MODE_RETURN_STACK))
    {
      reject (path);
      return;
    }
  if (path->n_calls == 0)
    {
      confirm (path);
      arrive (path, ADDRESS_OUTSIDE);
      lose_track (path, DROP_NO_ADDRESS);
      share_of (path)->gaps++;
      return;
    }

  path->n_calls--;
  const struct etm_block *call
    = path->calls[--path->call_top % ETM_RETURN_STACK_SIZE];
  uint64_t place = call->last + INSTRUCTION_SIZE;
  if (take_link (path, place))
    return;
  confirm (path);
  arrive (path, place);
  path->file = PLACE_FILE (place);
  enter (path, neighbor (path, call, place));
}

/* Take PATH past the waypoint of its block, which is TAKEN or not.  */

static void
pass_waypoint (struct etm_path *path, bool taken)
{
  struct etm_block *block = path->block;
  struct etm_edge *edge = &block->successors[taken];
  enum etm_waypoint waypoint = block->waypoint;
  bool branches = taken && waypoint != WAYPOINT_BARRIER;
  bool pushes
    = (path->modes & MODE_RETURN_STACK)
      && (waypoint == WAYPOINT_CALL || waypoint == WAYPOINT_INDIRECT_CALL);

  path->pending[path->n_pending++] = edge;
  if (waypoint == WAYPOINT_NONE
      || (!taken && waypoint != WAYPOINT_CONDITIONAL
	  && waypoint != WAYPOINT_BARRIER))
    {
      reject (path);
      return;
    }
  if (pushes)
    {
      path->calls[path->call_top++ % ETM_RETURN_STACK_SIZE] = block;
      path->n_calls = MIN (path->n_calls + 1, ETM_RETURN_STACK_SIZE);
    }

  if (waypoint == WAYPOINT_INDIRECT || waypoint == WAYPOINT_INDIRECT_CALL)
    path->state = STATE_BRANCHING;
  else if (branches && block->target == ADDRESS_OUTSIDE)
    {
      /* A module calls the kernel.  */
      confirm (path);
      if (pushes)
	path->code->binaries->n_unfollowed_calls++;
      lose_track (path, path->kernel ? DROP_KERNEL : DROP_NO_ADDRESS);
    }
  else
    {
      enter (path, block->thunk
		     ?: neighbor (path, block,
				  branches ? block->target
					   : block->last + INSTRUCTION_SIZE));
      if (!pushes)
	edge->next = path->block;
    }
}

/* Follow the N atoms in BITS along the edges that are known, and return how
   many that is.  Nearly all of the time goes here.  */

static inline uint32_t
follow_known (struct etm_path *path, uint32_t bits, uint32_t n)
{
  struct etm_block *block = path->block;
  struct etm_edge **pending = path->pending + path->n_pending;
  uint32_t done = 0;

  for (; done < n && block->successors[bits & 1].next; done++, bits >>= 1)
    {
      pending[done] = &block->successors[bits & 1];
      block = pending[done]->next;
    }
  path->block = block;
  path->n_pending += done;
  return done;
}

void
etm_path_take_atoms (struct etm_path *path, uint32_t bits, uint32_t n)
{
  if (path->phase < PHASE_COUNTING)
    return;
  if (path->n_pending + n > ETM_MAX_PENDING)
    confirm (path);

  while (n > 0 && path->state >= STATE_RUNNING)
    if (path->state == STATE_BRANCHING)
      take_return (path);
    else
      {
	uint32_t done = follow_known (path, bits, n);
	if (done == n)
	  return;
	pass_waypoint (path, bits >> done & 1);
	bits = bits >> done >> 1;
	n -= done + 1;
      }

  if (n == 0)
    return;
  list (path, "%" PRIu32 " branches not followed", n);
  if (path->state == STATE_ELSEWHERE)
    credit (path, n);
  else
    drop (path, n);
}

/* Return the place of ADDRESS in REGION, or ADDRESS_OUTSIDE if it is in no
   wanted binary.  */

static uint64_t
place_in (const struct etm_region *region, uint64_t address)
{
  uint64_t place = mapping_place (&region->mapping, address);
  return region->binary ? place - place % INSTRUCTION_SIZE : ADDRESS_OUTSIDE;
}

static bool
block_holds (const struct etm_block *block, uint64_t place)
{
  return place >= block->start && place <= block->last;
}

/* Take PATH to ADDRESS.  */

static void
take_address (struct etm_path *path, uint64_t address)
{
  const struct etm_region *region = etm_memory_find (&path->memory, address);
  const struct mapped_files *files = &path->worker->reader->session->files;
  uint64_t place = place_in (region, address);

  if (take_link (path, place))
    return;
  if (path->state == STATE_RUNNING && !block_holds (path->block, place))
    reject (path);
  confirm (path);
  arrive (path, place);
  if (path->state == STATE_RUNNING)
    return;

  if (path->n_calls != 0 && !region->binary)
    {
      path->code->binaries->n_unfollowed_calls
	+= region->mapping.file != NO_FILE;
      share_of (path)->gaps++;
      path->n_calls = 0;
    }
  path->file = region->mapping.file;
  path->kernel = region->mapping.kernel;
  path->ambiguous = region->ambiguous;
  list (path, "address %" PRIx64 " %s", address,
	path->file == NO_FILE ? "-"
			      : files->list.items[path->file]->identity.path);
  if (region->binary)
    enter (path,
	   etm_code_block (path->code, region->binary, place | path->modes));
  else if (path->file != NO_FILE)
    path->state = STATE_ELSEWHERE;
  else
    lose_track (path, region->reason);
}

/* Take the branch at ADDRESS, and none on the way there.  */

static void
take_source (struct etm_path *path, uint64_t address)
{
  uint64_t place
    = place_in (etm_memory_find (&path->memory, address), address);

  if (path->state == STATE_BRANCHING)
    take_return (path);
  while (path->state == STATE_RUNNING && path->block->last < place
	 && PLACE_FILE (place) == path->file)
    etm_path_take_atoms (path, 0, 1);
  if (path->state == STATE_RUNNING && path->block->last != place)
    reject (path);
  etm_path_take_atoms (path, 1, 1);
}

/* Count the instructions of PATH's block that come before the place END.  */

static void
count_part (struct etm_path *path, uint64_t end)
{
  struct observations *places = &path->counts->places;
  const struct etm_block *block = path->block;
  uint64_t last = end - INSTRUCTION_SIZE;

  afdo_count_table_add (&places->ranges, block->start, last, 1, path->time);
  if (path->half == 0)
    afdo_count_table_add (&places->half, block->start, last, 1, 0);

  /* This is no branch, but may be all that is seen of the file.  */
  share_of (path)->records++;
  share_of (path)->period++;
  if (path->listing)
    list_range (path, block, last, "");
}

/* Take an exception before ADDRESS, which is AT_TARGET of a branch.  */

static void
take_exception (struct etm_path *path, uint64_t address, bool at_target)
{
  if (path->state == STATE_BRANCHING && !at_target && path->n_calls != 0)
    take_return (path);
  if (path->state == STATE_BRANCHING)
    take_address (path, address);

  uint64_t place
    = place_in (etm_memory_find (&path->memory, address), address);

  /* A system call may be the last instruction of the code.  */
  if (path->state == STATE_RUNNING && !block_holds (path->block, place)
      && !(path->block->waypoint == WAYPOINT_NONE
	   && place == path->block->last + INSTRUCTION_SIZE))
    reject (path);
  confirm (path);
  if (path->state == STATE_RUNNING && place != path->block->start)
    count_part (path, place);
  list (path, "exception before %" PRIx64, address);
  path->state = STATE_LOST;
  path->reason = DROP_NO_ADDRESS;
}

/* End the path so far, as tracing has stopped.  If it did so in the midst of
   the code, or at any rate if LOST, that is a gap.  */

static void
break_off (struct etm_path *path, bool lost)
{
  bool gap = lost || path->state == STATE_RUNNING;

  confirm (path);
  arrive (path, ADDRESS_OUTSIDE);
  if (lost)
    path->counts->gaps += !path->in_gap;
  else if (gap)
    share_of (path)->gaps++;
  if (gap || path->state == STATE_ELSEWHERE)
    open_window (path);
  path->in_gap |= gap;
  lose_track (path, DROP_NO_ADDRESS);
}

void
etm_path_take (struct etm_path *path, struct etm_event event)
{
  const struct aux_reader *reader = path->worker->reader;
  uint64_t *counters = path->worker->shared->counters;
  bool was_lost = path->state == STATE_LOST;

  if (path->phase
      < (event.kind >= ETM_ADDRESS ? PHASE_JOINING : PHASE_COUNTING))
    return;
  switch (event.kind)
    {
    case ETM_ATOMS:
      etm_path_take_atoms (path, event.value, event.count);
      break;
    case ETM_ADDRESS:
      path->in_gap = false;
      take_address (path, event.value);
      if (path->phase == PHASE_LEAVING)
	confirm (path);
      path->phase = path->phase == PHASE_LEAVING ? PHASE_DONE : PHASE_COUNTING;
      break;
    case ETM_SYNC:
      if (event.value >= path->cut)
	path->phase
	  = path->phase == PHASE_JOINING ? PHASE_DONE : PHASE_LEAVING;
      break;
    case ETM_CONTEXT:
      etm_memory_set_context (&path->memory, event.value, event.count);
      list (path, "context %" PRIu64, event.value);
      break;
    case ETM_TIME:
      if (reader->has_clock && path->unit->virtual_time && event.value != 0)
	etm_memory_set_time (&path->memory,
			     aux_clock_time (&reader->clock, event.value));
      break;
    case ETM_SOURCE:
      take_source (path, event.value);
      break;
    case ETM_EXCEPTION:
      take_exception (path, event.value, event.count);
      break;
    case ETM_TRACE_ON:
      break_off (path, false);
      if (!was_lost)
	list (path, "trace off");
      break;
    case ETM_OVERFLOW:
      counters[COUNTER_TRACE_OVERFLOWS]++;
      break_off (path, true);
      list (path, "overflow");
      break;
    case ETM_BAD_PACKET:
      counters[COUNTER_TRACE_BAD_PACKETS]++;
      break_off (path, true);
      list (path, "bad packet");
      break;
    case ETM_SKIP:
      counters[COUNTER_TRACE_SKIPPED_BYTES] += event.value;
      break_off (path, true);
      break;
    case ETM_NOTHING:
      break;
    }
}

void
etm_path_start (struct etm_path *path, const struct aux_task *task)
{
  const struct aux_reader *reader = path->worker->reader;
  const struct capture_options *options = reader->session->options;
  const struct etm_unit *unit = path->unit;
  struct aux_span span = task->span;

  /* Before version 4.3, that bit was not defined.  */
  bool waits
    = unit->trcidr2 & TRCIDR2_WFXMODE && (unit->trcidr1 >> 4 & 0xff) >= 0x43;
  path->modes
    = (waits ? MODE_WAITS : 0)
      | ((unit->trcconfigr & TRCCONFIGR_RETURN_STACK) ? MODE_RETURN_STACK : 0);
  path->phase = task->start == span.start ? PHASE_COUNTING : PHASE_JOINING;
  path->cut = UINT64_MAX;
  path->file = NO_FILE;
  path->in_gap = span.flags & AUX_TRUNCATED;
  path->listing
    = options->listing_level == LIST_ELEMENTS ? options->listing : NULL;
  assert (path->n_pending == 0);
  lose_track (path, DROP_NO_ADDRESS);

  /* A buffer may also hold the trace of CPUs that share its sink.  */
  span.tid = unit->cpu == span.cpu ? span.tid : PERF_UNKNOWN;
  aux_owners_start (&path->memory.owners, &reader->schedule,
		    &path->worker->switch_cursor, task->run->stream, &span,
		    unit->cpu);
  etm_memory_start (&path->memory, path->code->binaries);

  /* A byte holds some five branches, and a nanosecond fewer.  */
  uint64_t duration = MIN (8 * (span.end - span.start), span.when);
  path->time = MAX (span.when - duration, span.since) + 1
	       + 8 * (task->start - span.start);

  /* All the tasks of a span begin in the same half.  */
  path->seed = span.start + span.when + unit->cpu;
  open_window (path);
  path->seed += task->start;
}
