/* What each process had mapped, at any time of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/address_space_internal.h"

static void
clear_shortcuts (struct shortcuts *shortcuts)
{
  afdo_count_table_free (&shortcuts->index);
  AFDO_VEC_FREE (shortcuts->origins);
  shortcuts->horizon = 0;
}

struct address_spaces *
address_spaces_new (void)
{
  struct address_spaces *spaces = XCNEW (struct address_spaces);

  pthread_mutex_init (&spaces->lock, NULL);
  pthread_mutex_init (&spaces->shortcuts.lock, NULL);
  spaces->n_slots = 16;
  spaces->slots = XCNEWVEC (uint32_t, spaces->n_slots);
  return spaces;
}

void
address_spaces_set_reviser (struct address_spaces *spaces,
			    memory_reviser *revise, void *context)
{
  spaces->revise = revise;
  spaces->revise_context = context;
}

/* Free all but the first N of GROUPS.  */

static void
keep_groups (group_vec *groups, size_t n)
{
  while (groups->length > n)
    free (groups->items[--groups->length].items);
}

static void
free_task (struct task *task)
{
  for (unsigned level = 0; task->levels && level < N_LEVELS; level++)
    {
      keep_groups (&task->levels[level], 0);
      AFDO_VEC_FREE (task->levels[level]);
    }
  free (task->levels);
  free (task->changes);
}

void
address_spaces_free (struct address_spaces *spaces)
{
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    free_task (task);
  AFDO_VEC_FREE (spaces->tasks);
  AFDO_VEC_FREE (spaces->pieces);
  afdo_count_table_free (&spaces->piece_index);
  free (spaces->slots);
  clear_shortcuts (&spaces->shortcuts);
  pthread_mutex_destroy (&spaces->shortcuts.lock);
  pthread_mutex_destroy (&spaces->lock);
  free (spaces);
}

/* Return task ID of SPACES, adding it if it is new, or NULL if there are too
   many.  */

static struct task *
intern_task (struct address_spaces *spaces, uint32_t id)
{
  if (spaces->tasks.length >= spaces->n_slots / 2)
    {
      free (spaces->slots);
      spaces->n_slots *= 2;
      spaces->slots = XCNEWVEC (uint32_t, spaces->n_slots);
      for (size_t i = 0; i < spaces->tasks.length; i++)
	*task_slot (spaces, spaces->tasks.items[i].id) = i + 1;
    }

  uint32_t *slot = task_slot (spaces, id);
  if (*slot == 0)
    {
      if (spaces->tasks.length == MAX_TASKS)
	{
	  spaces->overflowed = true;
	  return NULL;
	}
      AFDO_VEC_PUSH (spaces->tasks, (struct task){ .id = id });
      *slot = spaces->tasks.length;
    }
  return &spaces->tasks.items[*slot - 1];
}

/* Add a change of KIND at TIME to task ID of SPACES, which is locked.  */

static void
add_change (struct address_spaces *spaces, uint32_t id, uint32_t kind,
	    uint64_t operand, uint64_t time)
{
  struct task *task = intern_task (spaces, id);

  if (!task || spaces->n_changes == MAX_MAPPING_CHANGES)
    {
      spaces->overflowed = true;
      return;
    }
  if (kind != CHANGE_THREAD && id < TASK_KERNEL)
    {
      if (spaces->n_processes == 0)
	spaces->first_process = id;
      spaces->n_processes
	= MAX (spaces->n_processes, id == spaces->first_process ? 1U : 2U);
    }
  if (time <= spaces->shortcuts.horizon)
    clear_shortcuts (&spaces->shortcuts);
  if (task->length == task->capacity)
    {
      /* Most lists are short, and there may be a million of them.  */
      task->capacity += task->capacity / 4 + 2;
      task->changes
	= XRESIZEVEC (struct change, task->changes, task->capacity);
    }
  task->changes[task->length++]
    = (struct change){ time, operand, kind, spaces->serial };
  spaces->n_changes++;
}

void
address_spaces_move_to (struct address_spaces *spaces, uint64_t position)
{
  spaces->serial = position / SERIAL_UNIT;
}

void
address_spaces_map (struct address_spaces *spaces, uint32_t pid,
		    const struct mapping *mapping)
{
  uint64_t size = MIN (mapping->size, UINT64_MAX - mapping->start);
  if (size == 0)
    return;

  pthread_mutex_lock (&spaces->lock);
  uint64_t key = size << 2 | mapping->role;
  uint64_t number
    = afdo_count_table_get (&spaces->piece_index, mapping->place, key);
  if (number == 0 && spaces->pieces.length == MAX_MAPPED_PIECES)
    spaces->overflowed = true;
  else if (number == 0)
    {
      AFDO_VEC_PUSH (spaces->pieces,
		     (struct piece){ size, mapping->place, mapping->counted,
				     mapping->role });
      number = spaces->pieces.length;
      afdo_count_table_add (&spaces->piece_index, mapping->place, key, number,
			    0);
    }
  if (number != 0)
    add_change (spaces, pid, CHANGE_MAP + number - 1, mapping->start,
		mapping->first_time);
  pthread_mutex_unlock (&spaces->lock);
}

void
address_spaces_fork (struct address_spaces *spaces, uint32_t pid,
		     uint32_t parent, uint64_t time)
{
  pthread_mutex_lock (&spaces->lock);
  add_change (spaces, pid, CHANGE_FORK, parent, time);
  pthread_mutex_unlock (&spaces->lock);
}

void
address_spaces_exec (struct address_spaces *spaces, uint32_t pid,
		     uint64_t time)
{
  pthread_mutex_lock (&spaces->lock);
  add_change (spaces, pid, CHANGE_EXEC, 0, time);
  pthread_mutex_unlock (&spaces->lock);
}

/* Return true if TASK is already known to be a thread of PID at TIME.  */

static bool
is_known_thread (const struct task *task, uint32_t pid, uint64_t time)
{
  if (task->length == 0)
    return false;

  const struct change *last = &task->changes[task->length - 1];
  return last->kind == CHANGE_THREAD && last->operand == pid
	 && last->time <= time;
}

void
address_spaces_thread (struct address_spaces *spaces, uint32_t tid,
		       uint32_t pid, uint64_t time)
{
  pthread_mutex_lock (&spaces->lock);
  const struct task *task = intern_task (spaces, tid);
  if (task && tid != pid && !is_known_thread (task, pid, time))
    add_change (spaces, tid, CHANGE_THREAD, pid, time);
  pthread_mutex_unlock (&spaces->lock);
}

bool
address_spaces_overflowed (const struct address_spaces *spaces)
{
  return spaces->overflowed;
}

bool
address_spaces_too_deep (const struct address_spaces *spaces)
{
  return spaces->too_deep;
}

uint32_t
address_spaces_sole_process (const struct address_spaces *spaces)
{
  return spaces->n_processes == 1 ? spaces->first_process : UINT32_MAX;
}

size_t
address_spaces_processes (const struct address_spaces *spaces, uint32_t *pids,
			  size_t capacity)
{
  size_t n = 0;

  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    for (size_t i = 0; i < task->length && n < capacity; i++)
      if (task->id < TASK_KERNEL && task->changes[i].kind != CHANGE_THREAD)
	{
	  pids[n++] = task->id;
	  break;
	}
  return n;
}

static int
compare_bounds (const void *left, const void *right)
{
  const struct bounds *a = left, *b = right;

  return AFDO_COMPARE (a->first, b->first);
}

/* Return the group of the N_CHANGES CHANGES in VIEW.  */

static struct group
make_group (const struct address_spaces *spaces, const struct change *changes,
	    size_t n_changes, enum view view)
{
  struct bounds *items = XNEWVEC (struct bounds, n_changes), *last = items;
  size_t n = 0;

  for (size_t i = 0; i < n_changes; i++)
    if (change_in_view (spaces, &changes[i], view))
      items[n++] = change_bounds (spaces, &changes[i]);
  qsort (items, n, sizeof *items, compare_bounds);
  for (size_t i = 1; i < n; i++)
    if (items[i].first > afdo_saturating_add (last->last, 1))
      *++last = items[i];
    else
      last->last = MAX (last->last, items[i].last);

  n = MIN (n, (size_t) (last - items + 1));
  return (struct group){ XRESIZEVEC (struct bounds, items, n), n };
}

/* Group the changes of TASK, of which the first N_KEPT have not moved.  */

static void
make_groups (const struct address_spaces *spaces, struct task *task,
	     uint32_t n_kept)
{
  if (task->length < GROUP_SIZE (0))
    return;
  if (!task->levels)
    task->levels = XCNEWVEC (group_vec, N_LEVELS);
  for (unsigned level = 0; level < N_LEVELS; level++)
    {
      group_vec *groups = &task->levels[level];
      uint32_t size = GROUP_SIZE (level);
      keep_groups (groups, n_kept / size * N_VIEWS);
      while (groups->length < task->length / size * N_VIEWS)
	{
	  struct group group = make_group (
	    spaces, task->changes + groups->length / N_VIEWS * size, size,
	    groups->length % N_VIEWS);
	  AFDO_VEC_PUSH (*groups, group);
	}
    }
}

void
task_put_in_order (const struct address_spaces *spaces, struct task *task)
{
  if (task->n_ordered == task->length)
    return;

  const struct change *earliest = &task->changes[task->n_ordered];
  for (uint32_t i = task->n_ordered + 1; i < task->length; i++)
    if (task->changes[i].time < earliest->time)
      earliest = &task->changes[i];

  uint32_t n_kept = count_before (task, task->n_ordered, earliest);
  qsort (task->changes + n_kept, task->length - n_kept, sizeof *task->changes,
	 compare_changes);
  make_groups (spaces, task, n_kept);
  task->n_ordered = task->length;
}

void
address_spaces_freeze (struct address_spaces *spaces)
{
  pthread_mutex_lock (&spaces->lock);
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    task_put_in_order (spaces, task);
  spaces->frozen = true;
  pthread_mutex_unlock (&spaces->lock);
}
