/* What each process had mapped, at any time of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Records reach us out of order, and SPE data long after the fact, so there
   is no "current" address space to keep.  Each task has a list of changes
   instead: mappings, forks and execs, sorted by time when first needed.  A
   query goes back through the list from its own time until a mapping covers
   the address.  An exec ends the search, and a fork continues it in the
   parent.  So a fork copies nothing, and a change costs 24 bytes.  Where
   generations only fork again, a shortcut leads past them.

   A process that has opened a library 100,000 times would make that search
   long.  So every 32nd change ends a group, which has a sorted list of the
   addresses that its changes touch, and the search steps over the groups that
   cannot matter.  As in a skip list, every 32nd group is 32 times as long.
   The search then looks as far ahead as it looked back, so that its answer can
   be cached for as long as it took to find.  */

#include "capture/core/address_space.h"

#include "capture/core/tuning.h"
#include "support/count_table.h"
#include "support/sorted_search.h"
#include "support/vec.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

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

/* What one record does to a task.  */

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

  /* An enum mapping_role.  */
  uint8_t role;
};

/* A search looks either at what can run, or at the files that were loaded.  */

enum view
{
  VIEW_CODE,
  VIEW_FILES,
  N_VIEWS
};

/* The first and last of some addresses.  */

struct bounds
{
  uint64_t first;
  uint64_t last;
};

/* The addresses that one group of changes touches, apart and in order.  */
typedef AFDO_VEC (struct bounds) bounds_vec;

/* A process or a thread.  There may be millions, most with few changes.  */

struct task
{
  struct change *changes;

  /* For each group among the first N_ORDERED changes, its bounds by view.  */
  bounds_vec (*groups)[N_VIEWS];

  uint32_t id;
  uint32_t length;
  uint32_t capacity : 31;
  uint32_t is_process : 1;

  /* How many changes were there when the list was last put in order.  */
  uint32_t n_ordered;
};

struct address_spaces
{
  /* This guards all but the shortcuts, until the spaces are FROZEN.  */
  pthread_mutex_t lock;
  atomic_bool frozen;
  atomic_uint n_changes;
  bool overflowed;
  atomic_bool too_deep;

  /* That of the changes to come.  */
  uint64_t serial;

  /* An open hash table of indices into TASKS, plus one.  */
  uint32_t *slots;
  size_t n_slots;
  AFDO_VEC (struct task) tasks;
  AFDO_VEC (uint32_t) processes;

  /* One more than an index of PIECES, under its place, size and role.  */
  struct afdo_count_table piece_index;
  AFDO_VEC (struct piece) pieces;

  /* One more than an index of FIRST_FORKS, under the time and serial of each
     fork that only forks lead to from there.  A change from before the latest
     of those, at SHORTCUT_TIME, voids them all.  */
  pthread_mutex_t shortcut_lock;
  struct afdo_count_table shortcuts;
  AFDO_VEC (struct change) first_forks;
  uint64_t shortcut_time;

  memory_reviser *revise;
  void *revise_context;
};

struct address_spaces *
address_spaces_new (void)
{
  struct address_spaces *spaces = XCNEW (struct address_spaces);

  pthread_mutex_init (&spaces->lock, NULL);
  pthread_mutex_init (&spaces->shortcut_lock, NULL);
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

/* Free the groups of TASK that reach beyond its first N changes.  */

static void
free_groups (struct task *task, uint32_t n)
{
  for (size_t i = n >> GROUP_BITS; i < task->n_ordered >> GROUP_BITS; i++)
    for (enum view view = 0; view < N_VIEWS; view++)
      AFDO_VEC_FREE (task->groups[i][view]);
}

void
address_spaces_free (struct address_spaces *spaces)
{
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    {
      free_groups (task, 0);
      free (task->groups);
      free (task->changes);
    }
  free (spaces->slots);
  AFDO_VEC_FREE (spaces->tasks);
  AFDO_VEC_FREE (spaces->processes);
  afdo_count_table_free (&spaces->piece_index);
  AFDO_VEC_FREE (spaces->pieces);
  afdo_count_table_free (&spaces->shortcuts);
  AFDO_VEC_FREE (spaces->first_forks);
  free (spaces);
}

/* Return the slot of SPACES that holds task ID, or else a free one.  */

static inline uint32_t *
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

/* Add a change of KIND with OPERAND at TIME to task ID of SPACES, which is
   locked.  */

static void
add_change (struct address_spaces *spaces, uint32_t id, uint32_t kind,
	    uint64_t operand, uint64_t time)
{
  struct task *task = intern_task (spaces, id);

  assert (!spaces->frozen);
  spaces->overflowed |= spaces->n_changes == MAX_MAPPING_CHANGES;
  if (spaces->overflowed)
    return;
  if (kind != CHANGE_THREAD && id < TASK_KERNEL && !task->is_process)
    {
      task->is_process = true;
      AFDO_VEC_PUSH (spaces->processes, id);
    }
  if (time <= spaces->shortcut_time)
    {
      afdo_count_table_free (&spaces->shortcuts);
      spaces->shortcut_time = spaces->first_forks.length = 0;
    }
  if (task->length == task->capacity)
    {
      task->capacity += task->capacity / 4 + 2;
      task->changes
	= XRESIZEVEC (struct change, task->changes, (size_t) task->capacity);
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
  struct piece piece = { MIN (mapping->size, UINT64_MAX - mapping->start),
			 mapping->place, mapping->counted, mapping->role };
  uint64_t key = piece.size << 2 | piece.role;

  if (piece.size == 0)
    return;
  pthread_mutex_lock (&spaces->lock);
  uint64_t number
    = afdo_count_table_get (&spaces->piece_index, piece.place, key);
  if (number == 0)
    {
      AFDO_VEC_PUSH (spaces->pieces, piece);
      number = spaces->pieces.length;
      afdo_count_table_add (&spaces->piece_index, piece.place, key, number, 0);
      spaces->overflowed |= number > MAX_MAPPED_PIECES;
    }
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

void
address_spaces_thread (struct address_spaces *spaces, uint32_t tid,
		       uint32_t pid, uint64_t time)
{
  pthread_mutex_lock (&spaces->lock);
  const struct task *task = intern_task (spaces, tid);
  const struct change *last
    = task && task->length != 0 ? &task->changes[task->length - 1] : NULL;
  bool known = last && last->kind == CHANGE_THREAD && last->operand == pid
	       && last->time <= time;
  if (tid != pid && !known)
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

size_t
address_spaces_processes (const struct address_spaces *spaces, uint32_t *pids,
			  size_t capacity)
{
  size_t n = MIN (spaces->processes.length, capacity);

  for (size_t i = 0; i < n; i++)
    pids[i] = spaces->processes.items[i];
  return n;
}

/* Order changes as they take effect.  */

static inline int
compare_changes (const void *left, const void *right)
{
  const struct change *a = left, *b = right;

  return a->time != b->time ? AFDO_COMPARE (a->time, b->time)
			    : AFDO_COMPARE (a->serial, b->serial);
}

/* A search of CHANGES for MOMENT.  */

struct change_search
{
  const struct change *changes;
  const struct change *moment;
};

/* Return true if change INDEX is before what the search DATA is for.  */

static inline bool
change_is_before (size_t index, const void *data)
{
  const struct change_search *search = data;

  return compare_changes (&search->changes[index], search->moment) < 0;
}

/* Return how many of the first LENGTH changes of TASK come before MOMENT.  */

static inline uint32_t
count_before (const struct task *task, uint32_t length,
	      const struct change *moment)
{
  return partition_point (length, change_is_before,
			  &(struct change_search){ task->changes, moment });
}

/* Set *BOUNDS to the addresses whose meaning CHANGE of SPACES changes.  Return
   false if it is not seen in VIEW.  */

static inline bool
change_bounds (const struct address_spaces *spaces,
	       const struct change *change, enum view view,
	       struct bounds *bounds)
{
  *bounds = (struct bounds){ 0, UINT64_MAX };
  if (change->kind < CHANGE_MAP)
    return true;

  const struct piece *piece = &spaces->pieces.items[change->kind - CHANGE_MAP];
  *bounds
    = (struct bounds){ change->operand, change->operand + piece->size - 1 };
  return piece->role != (view == VIEW_CODE ? ROLE_DATA : ROLE_MEMORY);
}

/* Return the length of the group that ends the first N changes, or else 1.  */

static uint32_t
group_length (uint32_t n)
{
  return UINT32_C (1) << __builtin_ctz (n) / GROUP_BITS * GROUP_BITS;
}

/* Order bounds by their first address.  */

static int
compare_bounds (const void *left, const void *right)
{
  const struct bounds *a = left, *b = right;

  return AFDO_COMPARE (a->first, b->first);
}

/* Return the bounds in VIEW of the group that ends the first N changes of TASK
   of SPACES.  */

static bounds_vec
make_group (const struct address_spaces *spaces, const struct task *task,
	    uint32_t n, enum view view)
{
  bounds_vec all = { 0 }, joined = { 0 };
  struct bounds bounds;

  for (uint32_t i = n - group_length (n); i < n; i++)
    if (change_bounds (spaces, &task->changes[i], view, &bounds))
      AFDO_VEC_PUSH (all, bounds);
  AFDO_VEC_SORT (all, compare_bounds);
  AFDO_VEC_FOR_EACH (next, all)
    if (joined.length == 0
	|| next->first > afdo_saturating_add (AFDO_VEC_LAST (joined).last, 1))
      AFDO_VEC_PUSH (joined, *next);
    else if (next->last > AFDO_VEC_LAST (joined).last)
      AFDO_VEC_LAST (joined).last = next->last;
  AFDO_VEC_FREE (all);
  return joined;
}

/* Sort and group the changes that TASK of SPACES has got since that was last
   done.  Those before the earliest of them stay as they are.  */

static void
put_in_order (const struct address_spaces *spaces, struct task *task)
{
  const struct change *earliest = &task->changes[task->n_ordered];

  for (uint32_t i = task->n_ordered + 1; i < task->length; i++)
    if (task->changes[i].time < earliest->time)
      earliest = &task->changes[i];

  uint32_t n_kept = count_before (task, task->n_ordered, earliest);
  size_t n_groups = task->length >> GROUP_BITS;
  qsort (task->changes + n_kept, task->length - n_kept, sizeof *task->changes,
	 compare_changes);
  free_groups (task, n_kept);
  if (n_groups > task->n_ordered >> GROUP_BITS)
    task->groups = xrealloc (task->groups, n_groups * sizeof *task->groups);
  for (size_t i = n_kept >> GROUP_BITS; i < n_groups; i++)
    for (enum view view = 0; view < N_VIEWS; view++)
      task->groups[i][view]
	= make_group (spaces, task, (i + 1) << GROUP_BITS, view);
  task->n_ordered = task->length;
}

/* Return task ID of SPACES with its changes in order.  One that is not known
   has none.  */

static const struct task *
find_task (struct address_spaces *spaces, uint32_t id)
{
  static const struct task unknown;
  uint32_t number = *task_slot (spaces, id);

  if (number == 0)
    return &unknown;

  struct task *task = &spaces->tasks.items[number - 1];
  if (task->n_ordered != task->length)
    put_in_order (spaces, task);
  return task;
}

void
address_spaces_freeze (struct address_spaces *spaces)
{
  pthread_mutex_lock (&spaces->lock);
  AFDO_VEC_FOR_EACH (task, spaces->tasks)
    if (task->n_ordered != task->length)
      put_in_order (spaces, task);
  spaces->frozen = true;
  pthread_mutex_unlock (&spaces->lock);
}

/* Lock SPACES if it can still change, and return true if so.  */

static bool
start_asking (struct address_spaces *spaces)
{
  return !spaces->frozen && pthread_mutex_lock (&spaces->lock) == 0;
}

/* Unlock SPACES if that was LOCKED.  */

static void
stop_asking (struct address_spaces *spaces, bool locked)
{
  if (locked)
    pthread_mutex_unlock (&spaces->lock);
}

bool
address_spaces_has_task (struct address_spaces *spaces, uint32_t task)
{
  bool locked = start_asking (spaces);
  bool known = *task_slot (spaces, task) != 0;

  stop_asking (spaces, locked);
  return known;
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

/* Return the process of task ID of SPACES at MOMENT, and narrow the times of
   MAPPING to match.  */

static uint32_t
process_at (struct address_spaces *spaces, uint32_t id,
	    const struct change *moment, struct mapping *mapping)
{
  const struct task *task = find_task (spaces, id);

  if (task->length == 0)
    return id;

  /* A thread may well be older than the first record that names it.  */
  uint32_t n = count_until (task, moment, mapping);
  const struct change *change = &task->changes[n ? n - 1 : 0];
  return change->kind == CHANGE_THREAD ? change->operand : id;
}

struct mapping_epoch
address_spaces_epoch (struct address_spaces *spaces, uint32_t task,
		      uint64_t time)
{
  struct mapping thread = { .last_time = UINT64_MAX }, process = thread;
  const struct change moment = { .time = time, .serial = LAST_SERIAL };
  bool locked = start_asking (spaces);
  uint32_t pid = process_at (spaces, task, &moment, &thread);

  count_until (find_task (spaces, pid), &moment, &process);
  count_until (find_task (spaces, TASK_MODULES), &moment, &process);
  count_until (find_task (spaces, TASK_KERNEL), &moment, &process);
  stop_asking (spaces, locked);
  return (struct mapping_epoch){ pid, process.first_time,
				 MAX (thread.first_time, process.first_time),
				 MIN (thread.last_time, process.last_time) };
}

/* If the parent of FORK in SPACES had changed nothing since its own fork,
   return that one, and otherwise NULL.  */

static const struct change *
earlier_fork (struct address_spaces *spaces, const struct change *fork)
{
  const struct task *parent = find_task (spaces, fork->operand);
  uint32_t n = count_before (parent, parent->length, fork);

  return n > 0 && parent->changes[n - 1].kind == CHANGE_FORK
	   ? &parent->changes[n - 1]
	   : NULL;
}

/* Return the first of the forks of SPACES that lead to FORK with no other
   change.  */

static struct change
first_fork (struct address_spaces *spaces, const struct change *fork)
{
  struct afdo_count_table *shortcuts = &spaces->shortcuts;
  const struct change *earlier, *end;
  uint64_t number;

  for (unsigned i = 0; i < SHORT_FORK_CHAIN; i++, fork = earlier)
    if (!(earlier = earlier_fork (spaces, fork)))
      return *fork;

  pthread_mutex_lock (&spaces->shortcut_lock);
  for (end = fork;
       !(number = afdo_count_table_get (shortcuts, end->time, end->serial));)
    if ((earlier = earlier_fork (spaces, end)))
      end = earlier;
    else
      {
	AFDO_VEC_PUSH (spaces->first_forks, *end);
	afdo_count_table_add (shortcuts, end->time, end->serial,
			      spaces->first_forks.length, 0);
      }
  spaces->shortcut_time = MAX (spaces->shortcut_time, fork->time);
  for (; fork != end; fork = earlier_fork (spaces, fork))
    afdo_count_table_add (shortcuts, fork->time, fork->serial, number, 0);

  struct change first = spaces->first_forks.items[number - 1];
  pthread_mutex_unlock (&spaces->shortcut_lock);
  return first;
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

/* If BOUNDS lie to one side of the address of SEARCH, cut them out of the
   addresses around that, and return true.  */

static bool
step_over (struct search *search, struct bounds bounds)
{
  if (search->address < bounds.first)
    search->around.last = MIN (search->around.last, bounds.first - 1);
  else if (search->address > bounds.last)
    search->around.first = MAX (search->around.first, bounds.last + 1);
  else
    return false;
  return true;
}

/* Likewise for all the bounds of GROUP.  */

static bool
step_over_group (struct search *search, const bounds_vec *group)
{
  size_t n = COUNT_UP_TO (*group, first, search->address);

  return (n == 0 || step_over (search, group->items[n - 1]))
	 && (n == group->length || step_over (search, group->items[n]));
}

/* Likewise for CHANGE.  */

static bool
step_over_change (struct search *search, const struct change *change)
{
  struct bounds bounds;

  return !change_bounds (search->spaces, change, search->view, &bounds)
	 || step_over (search, bounds);
}

/* Return the last of the first N changes of TASK that bears on SEARCH, or
   NULL.  */

static const struct change *
search_task (struct search *search, const struct task *task, uint32_t n)
{
  search->owner = task->id;
  for (; n > 0; search->effort++)
    if (n % (1 << GROUP_BITS) == 0
	&& step_over_group (
	  search, &task->groups[(n >> GROUP_BITS) - 1][search->view]))
      n -= group_length (n);
    else if (!step_over_change (search, &task->changes[--n]))
      return &task->changes[n];
  return NULL;
}

/* Return the change that gave process PID its mapping for SEARCH, or NULL.
   Narrow the times of MAPPING to some for which that holds.  */

static const struct change *
search_process (struct search *search, uint32_t pid, struct mapping *mapping)
{
  const struct task *process = find_task (search->spaces, pid);
  uint32_t n = count_before (process, process->length, &search->moment);
  const struct change *change = search_task (search, process, n);

  if (change)
    mapping->first_time = MAX (mapping->first_time, change->time);
  for (unsigned depth = 0; change && change->kind == CHANGE_FORK; depth++)
    {
      if (depth == MAX_FORK_DEPTH)
	{
	  search->spaces->too_deep = true;
	  break;
	}
      struct change fork = first_fork (search->spaces, change);
      const struct task *parent = find_task (search->spaces, fork.operand);
      change = search_task (search, parent,
			    count_before (parent, parent->length, &fork));
    }

  size_t end = MIN (n + search->effort, process->length);
  while (n < end && step_over_change (search, &process->changes[n]))
    n++;
  if (n < process->length)
    mapping->last_time
      = MIN (mapping->last_time, process->changes[n].time - 1);
  return change && change->kind >= CHANGE_MAP ? change : NULL;
}

/* Set *MAPPING to the answer of SPACES to QUERY in VIEW, and return the whole
   mapping that it is a part of.  */

static struct mapping_origin
find_in_view (struct address_spaces *spaces, enum view view,
	      const struct mapping_query *query, struct mapping *mapping)
{
  bool locked = start_asking (spaces), upper = query->address >= KERNEL_HALF;
  struct mapping_origin origin = { .mapping.file = NO_FILE };
  struct search search = {
    .spaces = spaces,
    .address = query->address,
    .view = view,
    .moment = { .time = query->time,
		.serial = MIN (query->position / SERIAL_UNIT, LAST_SERIAL) },
    .around = { upper ? KERNEL_HALF : 0, upper ? UINT64_MAX : KERNEL_HALF - 1 }
  };
  struct bounds *around = &search.around;

  *mapping = (struct mapping){ .last_time = UINT64_MAX };
  uint32_t pid = process_at (spaces, query->task, &search.moment, mapping);

  /* For a process, the search itself tells how long the answer holds.  */
  if (pid == query->task)
    *mapping = (struct mapping){ .last_time = UINT64_MAX };

  const struct change *own = search_process (&search, pid, mapping);
  const struct change *change
    = own ?: search_process (&search, TASK_MODULES, mapping)
	     ?: search_process (&search, TASK_KERNEL, mapping);
  mapping->kernel = change ? !own || pid >= TASK_KERNEL : upper;
  if (change)
    {
      const struct piece *piece
	= &spaces->pieces.items[change->kind - CHANGE_MAP];
      around->first = MAX (around->first, change->operand);
      around->last = MIN (around->last, change->operand + piece->size - 1);
      mapping->place = piece->place + (around->first - change->operand);
      mapping->file = PLACE_FILE (piece->place);
      mapping->counted = piece->counted;
      mapping->role = piece->role;
      origin.mapping = *mapping;
      origin.mapping.start = change->operand;
      origin.mapping.size = piece->size;
      origin.mapping.place = piece->place;
      origin.before
	= (struct mapping_query){ search.owner, change->time,
				  (uint64_t) change->serial * SERIAL_UNIT,
				  query->address };
    }
  mapping->start = around->first;
  mapping->size = around->last - around->first + 1;
  stop_asking (spaces, locked);
  return origin;
}

void
address_spaces_find (struct address_spaces *spaces, uint32_t task,
		     uint64_t time, uint64_t position, uint64_t address,
		     struct mapping *mapping)
{
  const struct mapping_query query = { task, time, position, address };
  struct mapping_origin origin
    = find_in_view (spaces, VIEW_CODE, &query, mapping);

  if (mapping->role != ROLE_CODE && spaces->revise)
    spaces->revise (spaces->revise_context, &query, &origin.mapping, mapping);
}

struct mapping_origin
address_spaces_find_file (struct address_spaces *spaces,
			  struct mapping_query query, struct mapping *around)
{
  return find_in_view (spaces, VIEW_FILES, &query, around);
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
