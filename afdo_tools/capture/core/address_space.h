/* What each process had mapped, at any time of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ADDRESS_SPACE_H
#define AFDO_ADDRESS_SPACE_H

#include "support/system.h"

/* A place is an offset in a mapped file, with the file's index above it.
   Readers count by place, because which files are the wanted binaries may be
   known only when the capture ends.  */
#define PLACE_OFFSET_BITS 40
#define PLACE(file, offset) \
  (((uint64_t) (file) << PLACE_OFFSET_BITS) + (offset))
#define PLACE_FILE(place) ((uint32_t) ((place) >> PLACE_OFFSET_BITS))
#define PLACE_OFFSET(place) ((place) & (PLACE (1, 0) - 1))

/* Marks in the offset of a place that is not in the file itself, but in memory
   that may hold a copy of it; see moved_text.c.  A copy is presumed to be one
   unless its samples deny it, or else is suspected until they prove it.  */
#define PLACE_PRESUMED_COPY (UINT64_C (1) << 37)
#define PLACE_SUSPECTED_COPY (UINT64_C (1) << 38)
#define PLACE_COPY (PLACE_PRESUMED_COPY | PLACE_SUSPECTED_COPY)

/* The index that stands for no file.  */
#define NO_FILE 0

/* The first address of the kernel's half, on every 64-bit machine.  */
#define KERNEL_HALF (UINT64_C (1) << 63)

/* The owners of the mappings that all processes share.  Modules lie over the
   kernel's own mapping, which may span them.  */
#define TASK_MODULES UINT32_MAX
#define TASK_KERNEL (UINT32_MAX - 1)

/* The task of a record whose thread is not known.  No process has this ID, so
   only the kernel's addresses mean anything in it.  */
#define TASK_UNKNOWN (TASK_KERNEL - 1)

/* The most changes to mappings and tasks that one capture may hold.  */
#define MAX_MAPPING_CHANGES (1 << 24)

/* The most distinct pieces of files that they may map.  */
#define MAX_MAPPED_PIECES (1 << 21)

/* The most process and thread IDs, which is all that Linux has.  */
#define MAX_TASKS (1 << 22)

/* The most ancestors with mappings of their own that a search goes through. */
#define MAX_FORK_DEPTH 1024

/* What a mapping may have to do with the code of a binary.  */

enum mapping_role
{
  /* Code of a file.  */
  ROLE_CODE,

  /* Code of a file that may be no more than memory, as on hugetlbfs.  */
  ROLE_CODE_OR_MEMORY,

  /* Memory with no file.  It does not hide where a file was loaded.  */
  ROLE_MEMORY,

  /* Data of a file, which only shows where that was loaded.  */
  ROLE_DATA
};

/* A stretch of addresses that holds one piece of one file, or nothing, for a
   stretch of time.  Neither stretch need be as long as it could be.  */

struct mapping
{
  uint64_t start;
  uint64_t size;

  /* The place of START.  */
  uint64_t place;

  /* The first and the last time for which this is true.  */
  uint64_t first_time;
  uint64_t last_time;

  /* NO_FILE for a hole.  */
  uint32_t file;

  /* False for a hole, and for a file that cannot be a wanted binary.  */
  bool counted;

  /* True for the kernel's addresses, mapped or not.  */
  bool kernel;

  /* An enum mapping_role.  */
  uint8_t role;
};

/* Return true if ADDRESS is in MAPPING.  */

static inline bool
mapping_holds (const struct mapping *mapping, uint64_t address)
{
  return address - mapping->start < mapping->size;
}

/* Return the place of ADDRESS, which is in MAPPING.  */

static inline uint64_t
mapping_place (const struct mapping *mapping, uint64_t address)
{
  return address - mapping->start + mapping->place;
}

/* The history of all tasks.  Changes may be added in any order; those with
   one time take effect in the order of their positions.  One thread may add
   while others ask.  */
struct address_spaces;

extern struct address_spaces *address_spaces_new (void);
extern void address_spaces_free (struct address_spaces *spaces);

/* Note that the changes to come are made by the record at POSITION, in bytes,
   of the capture.  */
extern void address_spaces_move_to (struct address_spaces *spaces,
				    uint64_t position);

/* Process PID maps what MAPPING describes, from its FIRST_TIME on.  */
extern void address_spaces_map (struct address_spaces *spaces, uint32_t pid,
				const struct mapping *mapping);

/* At TIME, process PID starts afresh with the mappings of PARENT.  */
extern void address_spaces_fork (struct address_spaces *spaces, uint32_t pid,
				 uint32_t parent, uint64_t time);

/* At TIME, process PID loses all its mappings.  */
extern void address_spaces_exec (struct address_spaces *spaces, uint32_t pid,
				 uint64_t time);

/* At TIME, TID is a thread of process PID.  */
extern void address_spaces_thread (struct address_spaces *spaces, uint32_t tid,
				   uint32_t pid, uint64_t time);

/* Return true if a change was ignored because of a limit above.  */
extern bool address_spaces_overflowed (const struct address_spaces *spaces);

/* Return true if a search gave up at MAX_FORK_DEPTH.  */
extern bool address_spaces_too_deep (const struct address_spaces *spaces);

/* Promise that nothing more will be added, so that asking needs no lock.  */
extern void address_spaces_freeze (struct address_spaces *spaces);

/* Return true if any record has told of TASK.  */
extern bool address_spaces_has_task (struct address_spaces *spaces,
				     uint32_t task);

/* Store the IDs of the first CAPACITY processes so far in PIDS, and return how
   many that is.  Only the thread that adds may ask.  */
extern size_t address_spaces_processes (const struct address_spaces *spaces,
					uint32_t *pids, size_t capacity);

/* A stretch of time in which nothing changes that a thread could address.  */

struct mapping_epoch
{
  /* The thread's process, and the last change to its mappings or to the
     kernel's.  Epochs that agree in these have the same mappings.  */
  uint32_t pid;
  uint64_t since;

  uint64_t first_time;
  uint64_t last_time;
};

/* Return the epoch of thread TASK that holds TIME.  */
extern struct mapping_epoch
address_spaces_epoch (struct address_spaces *spaces, uint32_t task,
		      uint64_t time);

/* Set *MAPPING to what TASK, a process or a thread, has at ADDRESS at TIME.
   Changes at that very time count if they come before POSITION.  */
extern void address_spaces_find (struct address_spaces *spaces, uint32_t task,
				 uint64_t time, uint64_t position,
				 uint64_t address, struct mapping *mapping);

/* The same arguments, together.  */

struct mapping_query
{
  uint32_t task;
  uint64_t time;
  uint64_t position;
  uint64_t address;
};

/* A mapping as its record gave it, and the query for what was there before. */

struct mapping_origin
{
  struct mapping mapping;
  struct mapping_query before;
};

/* Return the last file that was mapped for QUERY, whatever memory has been put
   there since, or NO_FILE.  Set *AROUND to a stretch of addresses and times
   for which that is so.  */
extern struct mapping_origin
address_spaces_find_file (struct address_spaces *spaces,
			  struct mapping_query query, struct mapping *around);

/* Have SPACES call REVISE, with CONTEXT, on each ANSWER to a QUERY that may be
   mere memory.  All of that was mapped as MEMORY.  Any thread may call it,
   with nothing locked.  */
typedef void memory_reviser (void *context, const struct mapping_query *query,
			     const struct mapping *memory,
			     struct mapping *answer);
extern void address_spaces_set_reviser (struct address_spaces *spaces,
					memory_reviser *revise, void *context);

/* One thread's recent answers.  All zeros is an empty cache.  */

#define MAPPING_CACHE_SETS 64
#define MAPPING_CACHE_WAYS 8

struct mapping_cache
{
  struct address_spaces *spaces;

  /* How many changes SPACES had when the answers were given.  */
  uint32_t n_changes;

  struct mapping_set
  {
    uint32_t task;
    uint32_t n_added;
    struct mapping ways[MAPPING_CACHE_WAYS];
  } sets[MAPPING_CACHE_SETS];
};

/* Make CACHE answer for SPACES as it is now.  */
extern void mapping_cache_refresh (struct mapping_cache *cache,
				   struct address_spaces *spaces);

/* Like address_spaces_find, after all the changes at TIME.  The result lasts
   until the next call.  */

static inline const struct mapping *
mapping_cache_find (struct mapping_cache *cache, uint32_t task, uint64_t time,
		    uint64_t address)
{
  struct mapping_set *set = &cache->sets[task % MAPPING_CACHE_SETS];

  if (set->task != task)
    {
      set->task = task;
      set->n_added = 0;
    }
  for (unsigned i = 0; i < MIN (set->n_added, MAPPING_CACHE_WAYS); i++)
    {
      const struct mapping *way = &set->ways[i];
      if (mapping_holds (way, address) && way->first_time <= time
	  && time <= way->last_time)
	return way;
    }

  struct mapping *way = &set->ways[set->n_added++ % MAPPING_CACHE_WAYS];
  address_spaces_find (cache->spaces, task, time, UINT64_MAX, address, way);
  return way;
}

#endif /* AFDO_ADDRESS_SPACE_H */
