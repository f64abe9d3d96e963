/* What each process had mapped, at any time of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Records reach us out of order, and SPE data long after the fact, so there
   is no "current" address space to keep.  Each task has a list of changes
   instead: mappings, forks and execs, sorted by time when first needed.  A
   question goes back through the list from its own time until a mapping
   covers the address.  An exec ends the search, and a fork continues it in
   the parent.  So a fork copies nothing, and a change costs 24 bytes.

   A process that has opened a library 100,000 times would make that search
   long.  Long lists therefore get the bounds of the addresses that groups of
   changes touch, laid out as a Fenwick tree, and the search steps over the
   groups that cannot matter.  Where addresses are so scattered that this does
   not help, a long search looks as far ahead as it looked back, so that its
   answer can be cached for as long as it took to find.  */

#include "capture/address_space.h"

#include "support/count_table.h"
#include "support/vec.h"

#include <pthread.h>
#include <stdatomic.h>

/* The most forks without an exec that a search goes back through.  */
#define MAX_FORK_DEPTH 1024

/* The changes in the smallest group that has bounds.  */
#define GROUP_SIZE 16

/* Serial numbers count words of the capture, which records take at least.  */
#define SERIAL_BITS 40
#define SERIAL_UNIT 8
#define LAST_SERIAL ((UINT64_C (1) << SERIAL_BITS) - 1)

/* What a change does.  From CHANGE_MAP on, it maps the piece with that much
   lower an index.  */

enum
{
  CHANGE_EXEC,
  CHANGE_FORK,
  CHANGE_THREAD,
  CHANGE_MAP
};

struct change
{
  uint64_t time;

  /* The address of a mapping, the parent of a fork, or a thread's process.  */
  uint64_t operand;

  uint64_t kind : 24;

  /* Where its record is in the capture, which orders those of one time.  */
  uint64_t serial : SERIAL_BITS;
};

/* A part of a file.  Every run of a program maps the same few.  */

struct piece
{
  uint64_t size;
  uint64_t place;
  bool counted;
};

/* The first and last of some addresses.  */

struct bounds
{
  uint64_t first;
  uint64_t last;
};

struct task
{
  struct change *changes;

  /* Item G - 1 bounds group G and those before it, as many in all as the
     lowest bit of G says.  */
  struct bounds *groups;

  uint32_t id;
  uint32_t length;
  uint32_t capacity;

  /* How many changes were there when the list was last put in order.  */
  uint32_t n_ordered;
};

struct address_spaces
{
  pthread_mutex_t lock;
  atomic_bool frozen;
  atomic_uint n_changes;
  bool overflowed;

  /* That of the changes to come.  */
  uint64_t serial;

  /* The first process with a change, and how many there are, up to 2.  */
  uint32_t first_process;
  unsigned n_processes;

  /* An open hash table of indices into TASKS, plus one.  */
  uint32_t *slots;
  size_t n_slots;
  AFDO_VEC (struct task) tasks;

  /* One more than an index of PIECES, under its place and size.  */
  struct afdo_count_table piece_index;
  AFDO_VEC (struct piece) pieces;
};

struct address_spaces *
address_spaces_new (void)
{
  struct address_spaces *spaces = XCNEW (struct address_spaces);

  pthread_mutex_init (&spaces->lock, NULL);
  spaces->n_slots = 16;
  spaces->slots = XCNEWVEC (uint32_t, spaces->n_slots);
  return spaces;
}

void
address_spaces_free (struct address_spaces *spaces)
{
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    {
      free (task->changes);
      free (task->groups);
    }
  AFDO_VEC_FREE (spaces->tasks);
  AFDO_VEC_FREE (spaces->pieces);
  afdo_count_table_free (&spaces->piece_index);
  free (spaces->slots);
  pthread_mutex_destroy (&spaces->lock);
  free (spaces);
}

/* Return the slot of SPACES that holds task ID, or else a free one.  */

static uint32_t *
task_slot (const struct address_spaces *spaces, uint32_t id)
{
  for (size_t i = (id * UINT64_C (0x9e3779b97f4a7c15)) >> 32;; i++)
    {
      uint32_t *slot = &spaces->slots[i & (spaces->n_slots - 1)];
      if (*slot == 0 || spaces->tasks.items[*slot - 1].id == id)
	return slot;
    }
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
  uint64_t number
    = afdo_count_table_get (&spaces->piece_index, mapping->place, size);
  if (number == 0 && spaces->pieces.length == MAX_MAPPED_PIECES)
    spaces->overflowed = true;
  else if (number == 0)
    {
      AFDO_VEC_PUSH (spaces->pieces,
		     (struct piece){ size, mapping->place, mapping->counted });
      number = spaces->pieces.length;
      afdo_count_table_add (&spaces->piece_index, mapping->place, size, number,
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

uint32_t
address_spaces_sole_process (const struct address_spaces *spaces)
{
  return spaces->n_processes == 1 ? spaces->first_process : UINT32_MAX;
}

static int
compare_changes (const void *left, const void *right)
{
  const struct change *a = left, *b = right;

  return a->time != b->time ? AFDO_COMPARE (a->time, b->time)
			    : AFDO_COMPARE (a->serial, b->serial);
}

/* Return how many of the first LENGTH changes of TASK come before MOMENT.  */

static uint32_t
count_before (const struct task *task, uint32_t length,
	      const struct change *moment)
{
  uint32_t low = 0;

  while (low < length)
    {
      uint32_t middle = low + (length - low) / 2;
      if (compare_changes (&task->changes[middle], moment) < 0)
	low = middle + 1;
      else
	length = middle;
    }
  return low;
}

/* Return the addresses whose meaning CHANGE changes.  */

static struct bounds
change_bounds (const struct address_spaces *spaces,
	       const struct change *change)
{
  if (change->kind < CHANGE_MAP)
    return (struct bounds){ 0, UINT64_MAX };

  uint64_t size = spaces->pieces.items[change->kind - CHANGE_MAP].size;
  return (struct bounds){ change->operand, change->operand + size - 1 };
}

static void
widen (struct bounds *bounds, struct bounds other)
{
  bounds->first = MIN (bounds->first, other.first);
  bounds->last = MAX (bounds->last, other.last);
}

/* Bound the groups of TASK, of which those within the first N_KEPT changes
   are bounded already.  */

static void
bound_groups (const struct address_spaces *spaces, struct task *task,
	      uint32_t n_kept)
{
  uint32_t n_groups = task->length / GROUP_SIZE;

  if (n_groups == 0)
    return;
  task->groups = XRESIZEVEC (struct bounds, task->groups, n_groups);
  for (uint32_t g = n_kept / GROUP_SIZE + 1; g <= n_groups; g++)
    {
      struct bounds bounds = { UINT64_MAX, 0 };
      for (uint32_t i = (g - 1) * GROUP_SIZE; i < g * GROUP_SIZE; i++)
	widen (&bounds, change_bounds (spaces, &task->changes[i]));
      for (uint32_t step = 1; !(g & step); step *= 2)
	widen (&bounds, task->groups[g - step - 1]);
      task->groups[g - 1] = bounds;
    }
}

/* Put the changes of TASK in order.  Only the end of the list can be out.  */

static void
order_task (const struct address_spaces *spaces, struct task *task)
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
  bound_groups (spaces, task, n_kept);
  task->n_ordered = task->length;
}

void
address_spaces_freeze (struct address_spaces *spaces)
{
  pthread_mutex_lock (&spaces->lock);
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    order_task (spaces, task);
  spaces->frozen = true;
  pthread_mutex_unlock (&spaces->lock);
}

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
  order_task (spaces, &spaces->tasks.items[number - 1]);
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

  /* Addresses around it that no change looked at so far tells apart.  */
  struct bounds around;

  /* How many changes and groups have been looked at.  */
  size_t effort;
};

/* Return the last of the first N changes of TASK that bears on SEARCH, or
   NULL.  */

static const struct change *
search_task (struct search *search, const struct task *task, uint32_t n)
{
  for (; n > 0; search->effort++)
    {
      uint32_t g = n / GROUP_SIZE;
      if (n % GROUP_SIZE == 0
	  && step_over (&search->around, task->groups[g - 1], search->address))
	n = (g & (g - 1)) * GROUP_SIZE;
      else if (!step_over (&search->around,
			   change_bounds (search->spaces, &task->changes[--n]),
			   search->address))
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
    if (n == end
	|| !step_over (&search->around,
		       change_bounds (search->spaces, &task->changes[n]),
		       search->address))
      return task->changes[n].time - 1;
  return UINT64_MAX;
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

  for (unsigned depth = 0;
       change && change->kind == CHANGE_FORK && depth < MAX_FORK_DEPTH;
       depth++)
    {
      const struct task *parent = find_task (search->spaces, change->operand);
      change = parent ? search_task (
		 search, parent, count_before (parent, parent->length, change))
		      : NULL;
    }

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

void
address_spaces_find (struct address_spaces *spaces, uint32_t task,
		     uint64_t time, uint64_t position, uint64_t address,
		     struct mapping *mapping)
{
  bool locked = start_asking (spaces);
  bool upper = address >= KERNEL_HALF;
  struct search search
    = { .spaces = spaces,
	.address = address,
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
      break;
    }
  mapping->start = around->first;
  mapping->size = around->last - around->first + 1;
  stop_asking (spaces, locked);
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
