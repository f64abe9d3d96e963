/* The changes that make up the address spaces of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Records reach us out of order, and SPE data long after the fact, so there
   is no "current" address space to keep.  Each task has a list of changes
   instead: mappings, forks and execs, sorted by time when first needed.  A
   question goes back through the list from its own time until a mapping
   covers the address.  An exec ends the search, and a fork continues it in
   the parent.  So a fork copies nothing, and a change costs 24 bytes.  Where
   generations only fork again, the way past them is remembered.

   A process that has opened a library 100,000 times would make that search
   long.  Long lists are therefore cut into groups of a few sizes, each with a
   sorted list of the addresses that it touches, and the search steps over the
   groups that cannot matter.  It then looks as far ahead as it looked back, so
   that its answer can be cached for as long as it took to find.  */

#ifndef AFDO_ADDRESS_SPACE_INTERNAL_H
#define AFDO_ADDRESS_SPACE_INTERNAL_H

#include "capture/core/address_space.h"

#include "support/count_table.h"
#include "support/vec.h"

#include <pthread.h>
#include <stdatomic.h>

/* A group of the first level has 1 << GROUP_BITS changes, and one of each
   further level as many groups of the level before.  */
#define GROUP_BITS 5
#define N_LEVELS 3
#define GROUP_SIZE(level) (UINT32_C (1) << GROUP_BITS * ((level) + 1))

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

struct group
{
  struct bounds *items;
  size_t length;
};

typedef AFDO_VEC (struct group) group_vec;

struct task
{
  struct change *changes;

  /* The whole groups of each level, one for each view in turn, or NULL if the
     list is too short.  */
  group_vec *levels;

  uint32_t id;
  uint32_t length;
  uint32_t capacity;

  /* How many changes were there when the list was last put in order.  */
  uint32_t n_ordered;
};

/* The ways past long chains of forks.  */

struct shortcuts
{
  /* Searches add to them even when the spaces are frozen.  */
  pthread_mutex_t lock;

  /* One more than an index of ORIGINS, under a fork's time and serial.  */
  struct afdo_count_table index;
  AFDO_VEC (struct change) origins;

  /* The time of the latest fork there.  An earlier change voids them all.  */
  uint64_t horizon;
};

struct address_spaces
{
  pthread_mutex_t lock;
  atomic_bool frozen;
  atomic_uint n_changes;
  bool overflowed;
  atomic_bool too_deep;

  /* That of the changes to come.  */
  uint64_t serial;

  /* The first process with a change, and how many there are, up to 2.  */
  uint32_t first_process;
  unsigned n_processes;

  /* An open hash table of indices into TASKS, plus one.  */
  uint32_t *slots;
  size_t n_slots;
  AFDO_VEC (struct task) tasks;

  /* One more than an index of PIECES, under its place, size and role.  */
  struct afdo_count_table piece_index;
  AFDO_VEC (struct piece) pieces;

  struct shortcuts shortcuts;

  memory_reviser *revise;
  void *revise_context;
};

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

static inline int
compare_changes (const void *left, const void *right)
{
  const struct change *a = left, *b = right;

  return a->time != b->time ? AFDO_COMPARE (a->time, b->time)
			    : AFDO_COMPARE (a->serial, b->serial);
}

/* Return how many of the first LENGTH changes of TASK come before MOMENT.  */

static inline uint32_t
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

static inline struct bounds
change_bounds (const struct address_spaces *spaces,
	       const struct change *change)
{
  if (change->kind < CHANGE_MAP)
    return (struct bounds){ 0, UINT64_MAX };

  uint64_t size = spaces->pieces.items[change->kind - CHANGE_MAP].size;
  return (struct bounds){ change->operand, change->operand + size - 1 };
}

/* Return true if CHANGE is seen in VIEW.  */

static inline bool
change_in_view (const struct address_spaces *spaces,
		const struct change *change, enum view view)
{
  return change->kind < CHANGE_MAP
	 || spaces->pieces.items[change->kind - CHANGE_MAP].role
	      != (view == VIEW_CODE ? ROLE_DATA : ROLE_MEMORY);
}

/* Put the changes of TASK in order.  Only the end of the list can be out.  */
extern void task_put_in_order (const struct address_spaces *spaces,
			       struct task *task);

#endif /* AFDO_ADDRESS_SPACE_INTERNAL_H */
