/* The code that a trace runs through, and how often it did.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_CODE_H
#define AFDO_ETM_CODE_H

#include "capture/core/translation.h"
#include "capture/etm/kernel_memory.h"

#include <pthread.h>

/* Where the code of a mapped file is to be had.  */

struct etm_binary
{
  struct file_target target;

  /* If not NULL, this has it as it ran, with offset 0 at BASE.  */
  const struct kernel_memory *memory;
  uint64_t base;
};

/* The binaries of one capture, for all threads.  */

struct etm_binaries
{
  struct capture_session *session;

  /* NULL if the capture has none.  */
  struct kernel_memory *kernel_memory;

  /* The lock guards the list, which goes by file index and is NULL where
     nobody has asked.  */
  pthread_mutex_t lock;
  AFDO_VEC (struct etm_binary *) list;
};

/* Bring BINARIES up to date with its session, while no thread uses it.  */
extern void etm_binaries_refresh (struct etm_binaries *binaries);

extern void etm_binaries_free (struct etm_binaries *binaries);

/* Return the binary that MAPPING is of, or NULL if it is none that is wanted.
 */
extern const struct etm_binary *
etm_binaries_find (struct etm_binaries *binaries,
		   const struct mapping *mapping);

/* What ends a block.  */

enum etm_edgepoint
{
  WAYPOINT_CONDITIONAL,
  WAYPOINT_JUMP,
  WAYPOINT_CALL,
  WAYPOINT_INDIRECT,
  WAYPOINT_INDIRECT_CALL,

  /* An instruction that is traced like a branch but never is one, as ISB.  */
  WAYPOINT_BARRIER,

  /* A trap, or the end of the code.  Only an exception leads out.  */
  WAYPOINT_NONE
};

/* What a unit does that changes the blocks.  A key is a place with these in
   its low bits.  */

enum etm_flavor
{
  FLAVOR_WAITS = 1,
  FLAVOR_RETURN_STACK = 2,
  FLAVOR_MASK = 3
};

/* An edge out of a block: one of its own two, or a link from an indirect
   branch to one of its targets in the same binary.  */

struct etm_edge
{
  /* Where it leads, if that is known and following it takes nothing more.  */
  struct etm_block *next;

  /* How often it was taken in each half of the windows, and when first.  */
  uint64_t counts[2];
  uint64_t first_time;

  struct etm_block *block;
};

/* The instructions from one that a trace can come to up to a waypoint.  Blocks
   overlap where one can be entered in the middle.  */

struct etm_block
{
  /* Going straight on, and branching.  */
  struct etm_edge successors[2];

  /* The places of its first and last instructions, and of a direct branch's
     target.  That is ADDRESS_OUTSIDE if it is not in the binary.  */
  uint64_t start;
  uint64_t last;
  uint64_t target;

  /* A block that calls an indirect THUNK has its own copy of that, whose
     CALLER it is, so that each call has its own targets.  Otherwise NULL.  */
  struct etm_block *thunk;
  const struct etm_block *caller;

  const struct etm_binary *binary;
  enum etm_edgepoint waypoint;
};

/* The blocks that one thread has met.  All zeros is an empty set.  */

struct etm_code
{
  /* Where a block lies in memory is the weight under its key and its caller.
     Where a link does is the weight under where its block does, and its
     target's key.  */
  struct afdo_count_table blocks;
  struct afdo_count_table links;
};

extern struct etm_block *etm_code_add_block (struct etm_code *code,
					     const struct etm_binary *binary,
					     uint64_t key);

/* Return the block of CODE with KEY, which is a place in BINARY and a flavor.
   Return NULL if BINARY has no code there.  */

static inline struct etm_block *
etm_code_block (struct etm_code *code, const struct etm_binary *binary,
		uint64_t key)
{
  uintptr_t found = afdo_count_table_get (&code->blocks, key, 0);

  return found ? (struct etm_block *) found
	       : etm_code_add_block (code, binary, key);
}

extern struct etm_edge *etm_code_add_link (struct etm_code *code,
					   struct etm_block *block,
					   uint64_t key);

/* Return the link of CODE from BLOCK to the block with KEY, or NULL if there
   is no such block.  */

static inline struct etm_edge *
etm_code_link (struct etm_code *code, struct etm_block *block, uint64_t key)
{
  uintptr_t found
    = afdo_count_table_get (&code->links, (uintptr_t) block, key);

  return found ? (struct etm_edge *) found
	       : etm_code_add_link (code, block, key);
}

/* Add the ranges and the branches that CODE has counted to PLACES.  */
extern void etm_code_flush (const struct etm_code *code,
			    struct observations *places);

extern void etm_code_free (struct etm_code *code);

#endif /* AFDO_ETM_CODE_H */
