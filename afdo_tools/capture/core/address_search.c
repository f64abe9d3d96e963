/* Questions to the address spaces of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/address_space_internal.h"

#include "support/sorted_search.h"

/* A longer chain of forks with nothing mapped between them gets shortcuts.  */
#define SHORT_FORK_CHAIN 8

/* Lock SPACES if it can still change, and return true if so.  */

static bool
start_asking (struct address_spaces *spaces)
{
  return !spaces->frozen && pthread_mutex_lock (&spaces->lock) == 0;
}

static void
stop_asking (struct address_spaces *spaces, bool locked)
{
  if (locked)
    pthread_mutex_unlock (&spaces->lock);
}

/* Return task ID of SPACES with its changes in order, or NULL.  */

static const struct task *
find_task (struct address_spaces *spaces, uint32_t id)
{
  uint32_t number = *task_slot (spaces, id);

  if (number == 0)
    return NULL;
  task_put_in_order (spaces, &spaces->tasks.items[number - 1]);
  return &spaces->tasks.items[number - 1];
}

/* Return how many changes of TASK come before MOMENT, and narrow the times
   of MAPPING to those for which that is so.  */

static uint32_t
count_until (const struct task *task, const struct change *moment,
	     struct mapping *mapping)
{
  uint32_t n = count_before (task, task->length, moment);

  if (n > 0)
    mapping->first_time = MAX (mapping->first_time, task->changes[n - 1].time);
  if (n < task->length)
    mapping->last_time = MIN (mapping->last_time, task->changes[n].time - 1);
  return n;
}

/* Return the process of task ID at MOMENT, and narrow the times of MAPPING. */

static uint32_t
process_at (struct address_spaces *spaces, uint32_t id,
	    const struct change *moment, struct mapping *mapping)
{
  const struct task *task = find_task (spaces, id);

  if (!task || task->length == 0)
    return id;

  /* A thread may well be older than the first record that names it.  */
  uint32_t n = count_until (task, moment, mapping);
  const struct change *change = &task->changes[n ? n - 1 : 0];
  return change->kind == CHANGE_THREAD ? change->operand : id;
}

/* If BOUNDS lie to one side of ADDRESS, cut them out of *AROUND, which holds
   ADDRESS, and return true.  */

static bool
step_over (struct bounds *around, struct bounds bounds, uint64_t address)
{
  if (address < bounds.first)
    around->last = MIN (around->last, bounds.first - 1);
  else if (address > bounds.last)
    around->first = MAX (around->first, bounds.last + 1);
  else
    return false;
  return true;
}

/* The search for one address.  */

struct search
{
  struct address_spaces *spaces;
  uint64_t address;
  struct change moment;
  enum view view;

  /* Addresses around it that no change looked at so far tells apart.  */
  struct bounds around;

  /* The task whose changes were looked at last.  */
  uint32_t owner;

  /* How many changes and groups have been looked at.  */
  size_t effort;
};

/* Step SEARCH over GROUP and return true, unless it touches its address.  */

static bool
step_over_group (struct search *search, const struct group *group)
{
  size_t n = COUNT_UP_TO (*group, first, search->address);

  return (n == 0
	  || step_over (&search->around, group->items[n - 1], search->address))
	 && (n == group->length
	     || step_over (&search->around, group->items[n], search->address));
}

/* Step SEARCH over the largest group that it can among those that end the
   first N changes of TASK.  Return the size of that, or 0.  */

static uint32_t
step_over_groups (struct search *search, const struct task *task, uint32_t n)
{
  for (unsigned level = N_LEVELS; level-- > 0;)
    {
      uint32_t size = GROUP_SIZE (level);
      if (n % size == 0
	  && step_over_group (
	    search, &task->levels[level]
		       .items[(n / size - 1) * N_VIEWS + search->view]))
	return size;
    }
  return 0;
}

/* Step SEARCH over CHANGE and return true, unless that bears on it.  */

static bool
step_over_change (struct search *search, const struct change *change)
{
  return !change_in_view (search->spaces, change, search->view)
	 || step_over (&search->around, change_bounds (search->spaces, change),
		       search->address);
}

/* Return the last of the first N changes of TASK that bears on SEARCH, or
   NULL.  */

static const struct change *
search_task (struct search *search, const struct task *task, uint32_t n)
{
  search->owner = task->id;
  for (; n > 0; search->effort++)
    {
      uint32_t skipped = step_over_groups (search, task, n);
      if (skipped != 0)
	n -= skipped;
      else if (!step_over_change (search, &task->changes[--n]))
	return &task->changes[n];
    }
  return NULL;
}

/* Return a time until which the changes of TASK from number N on leave the
   answer to SEARCH as it is.  */

static uint64_t
look_ahead (struct search *search, const struct task *task, uint32_t n)
{
  for (size_t end = n + search->effort; n < task->length; n++)
    if (n == end || !step_over_change (search, &task->changes[n]))
      return task->changes[n].time - 1;
  return UINT64_MAX;
}

/* If the parent of FORK had changed nothing since its own fork, return that
   one, and otherwise NULL.  */

static const struct change *
earlier_fork (struct address_spaces *spaces, const struct change *fork)
{
  const struct task *parent = find_task (spaces, fork->operand);
  uint32_t n = parent ? count_before (parent, parent->length, fork) : 0;

  return n > 0 && parent->changes[n - 1].kind == CHANGE_FORK
	   ? &parent->changes[n - 1]
	   : NULL;
}

/* Like original_fork, by way of the shortcuts of SPACES, which are locked.  */

static struct change
take_shortcut (struct address_spaces *spaces, const struct change *fork)
{
  struct shortcuts *known = &spaces->shortcuts;
  const struct change *end = fork, *earlier;
  uint64_t number;

  while (
    !(number = afdo_count_table_get (&known->index, end->time, end->serial))
    && (earlier = earlier_fork (spaces, end)))
    end = earlier;
  if (number == 0)
    {
      AFDO_VEC_PUSH (known->origins, *end);
      number = known->origins.length;
      afdo_count_table_add (&known->index, end->time, end->serial, number, 0);
    }

  known->horizon = MAX (known->horizon, fork->time);
  for (; fork != end; fork = earlier_fork (spaces, fork))
    afdo_count_table_add (&known->index, fork->time, fork->serial, number, 0);
  return known->origins.items[number - 1];
}

/* Return the first of the forks that lead to FORK with no other change.  */

static struct change
original_fork (struct address_spaces *spaces, const struct change *fork)
{
  for (unsigned i = 0; i < SHORT_FORK_CHAIN; i++)
    {
      const struct change *earlier = earlier_fork (spaces, fork);
      if (!earlier)
	return *fork;
      fork = earlier;
    }

  pthread_mutex_lock (&spaces->shortcuts.lock);
  struct change origin = take_shortcut (spaces, fork);
  pthread_mutex_unlock (&spaces->shortcuts.lock);
  return origin;
}

/* Return the change before FORK that bears on SEARCH in an ancestor, or
   NULL.  */

static const struct change *
search_ancestors (struct search *search, const struct change *fork)
{
  for (unsigned depth = 0; depth < MAX_FORK_DEPTH; depth++)
    {
      struct change origin = original_fork (search->spaces, fork);
      const struct task *parent = find_task (search->spaces, origin.operand);
      if (!parent)
	return NULL;

      const struct change *change = search_task (
	search, parent, count_before (parent, parent->length, &origin));
      if (!change || change->kind != CHANGE_FORK)
	return change;
      fork = change;
    }
  search->spaces->too_deep = true;
  return NULL;
}

/* Return the change that gave process PID its mapping for SEARCH, or
   NULL.  Narrow the times of MAPPING to some for which that holds.  */

static const struct change *
search_process (struct search *search, uint32_t pid, struct mapping *mapping)
{
  const struct task *process = find_task (search->spaces, pid);
  if (!process)
    return NULL;

  uint32_t n = count_before (process, process->length, &search->moment);
  const struct change *change = search_task (search, process, n);
  if (change)
    mapping->first_time = MAX (mapping->first_time, change->time);
  if (change && change->kind == CHANGE_FORK)
    change = search_ancestors (search, change);

  uint64_t last_time = look_ahead (search, process, n);
  mapping->last_time = MIN (mapping->last_time, last_time);
  return change && change->kind >= CHANGE_MAP ? change : NULL;
}

bool
address_spaces_has_task (struct address_spaces *spaces, uint32_t task)
{
  bool locked = start_asking (spaces);
  bool known = *task_slot (spaces, task) != 0;

  stop_asking (spaces, locked);
  return known;
}

struct mapping_epoch
address_spaces_epoch (struct address_spaces *spaces, uint32_t task,
		      uint64_t time)
{
  struct mapping thread = { .last_time = UINT64_MAX }, process = thread;
  const struct change moment = { .time = time, .serial = LAST_SERIAL };
  bool locked = start_asking (spaces);
  const uint32_t owners[] = { process_at (spaces, task, &moment, &thread),
			      TASK_MODULES, TASK_KERNEL };

  for (size_t i = 0; i < ARRAY_SIZE (owners); i++)
    {
      const struct task *owner = find_task (spaces, owners[i]);
      if (owner)
	count_until (owner, &moment, &process);
    }
  stop_asking (spaces, locked);
  return (struct mapping_epoch){ .pid = owners[0],
				 .since = process.first_time,
				 .first_time
				 = MAX (thread.first_time, process.first_time),
				 .last_time
				 = MIN (thread.last_time, process.last_time) };
}

/* Like address_spaces_find, for VIEW.  Set *ORIGIN to the whole mapping.  */

static void
find_in_view (struct address_spaces *spaces, enum view view, uint32_t task,
	      uint64_t time, uint64_t position, uint64_t address,
	      struct mapping *mapping, struct mapping_origin *origin)
{
  bool locked = start_asking (spaces);
  bool upper = address >= KERNEL_HALF;
  struct search search
    = { .spaces = spaces,
	.address = address,
	.view = view,
	.moment = { .time = time,
		    .serial = MIN (position / SERIAL_UNIT, LAST_SERIAL) },
	.around
	= { upper ? KERNEL_HALF : 0, upper ? UINT64_MAX : KERNEL_HALF - 1 } };
  struct bounds *around = &search.around;

  *mapping = (struct mapping){ .last_time = UINT64_MAX };
  const uint32_t owners[]
    = { process_at (spaces, task, &search.moment, mapping), TASK_MODULES,
	TASK_KERNEL };

  /* For a process, the search itself tells how long the answer holds.  */
  if (owners[0] == task)
    *mapping = (struct mapping){ .last_time = UINT64_MAX };
  mapping->kernel = upper;
  origin->mapping.file = NO_FILE;
  for (size_t i = 0; i < ARRAY_SIZE (owners); i++)
    {
      const struct change *change
	= search_process (&search, owners[i], mapping);
      if (!change)
	continue;

      const struct piece *piece
	= &spaces->pieces.items[change->kind - CHANGE_MAP];
      around->first = MAX (around->first, change->operand);
      around->last = MIN (around->last, change->operand + piece->size - 1);
      mapping->place = piece->place + (around->first - change->operand);
      mapping->file = PLACE_FILE (piece->place);
      mapping->counted = piece->counted;
      mapping->kernel = owners[i] >= TASK_KERNEL;
      mapping->role = piece->role;
      *origin
	= (struct mapping_origin){ *mapping, search.owner,
				   (uint64_t) change->serial * SERIAL_UNIT };
      origin->mapping.start = change->operand;
      origin->mapping.size = piece->size;
      origin->mapping.place = piece->place;
      origin->mapping.first_time = change->time;
      break;
    }
  mapping->start = around->first;
  mapping->size = around->last - around->first + 1;
  stop_asking (spaces, locked);
}

void
address_spaces_find (struct address_spaces *spaces, uint32_t task,
		     uint64_t time, uint64_t position, uint64_t address,
		     struct mapping *mapping)
{
  struct mapping_origin origin;

  find_in_view (spaces, VIEW_CODE, task, time, position, address, mapping,
		&origin);
  if (mapping->role != ROLE_CODE && spaces->revise)
    spaces->revise (spaces->revise_context,
		    &(struct memory_question){ task, time, position, address,
					       origin.mapping },
		    mapping);
}

void
address_spaces_find_file (struct address_spaces *spaces, uint32_t task,
			  uint64_t time, uint64_t position, uint64_t address,
			  struct mapping_origin *origin,
			  struct mapping *around)
{
  find_in_view (spaces, VIEW_FILES, task, time, position, address, around,
		origin);
}

void
mapping_cache_refresh (struct mapping_cache *cache,
		       struct address_spaces *spaces)
{
  uint32_t n_changes = spaces->n_changes;

  if (cache->spaces == spaces && cache->n_changes == n_changes)
    return;
  cache->spaces = spaces;
  cache->n_changes = n_changes;
  for (size_t i = 0; i < MAPPING_CACHE_SETS; i++)
    cache->sets[i].n_added = 0;
}
