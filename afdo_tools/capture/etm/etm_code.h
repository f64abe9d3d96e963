/* The code that a trace runs through, and how often it did.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_CODE_H
#define AFDO_ETM_CODE_H

#include "binary/elf_file.h"
#include "capture/core/file_code.h"

#include <pthread.h>

#define INSTRUCTION_SIZE 4

/* Where the code of a mapped file is to be had.  */

struct etm_binary
{
  struct file_target target;

  /* For a kernel, the address at which it had offset 0.  Otherwise 0.  */
  uint64_t base;
};

/* The binaries of one capture, for all threads.  */

struct etm_binaries
{
  struct capture_session *session;

  /* The copy of the running kernel that perf record --kcore keeps, if any.  A
     kernel rewrites its own branches, so a trace may not fit vmlinux.  */
  struct elf_file kcore;
  AFDO_VEC (GElf_Phdr) kcore_segments;

  /* The lock guards the list, which goes by file index and is NULL where
     nobody has asked.  */
  pthread_mutex_t lock;
  AFDO_VEC (struct etm_binary *) list;

  /* The calls to other binaries whose return may have gone unseen.  */
  _Atomic uint64_t n_unfollowed_calls;
};

/* Set up *BINARIES for SESSION, whose capture is the file PATH or NULL.  */
extern void etm_binaries_init (struct etm_binaries *binaries,
			       struct capture_session *session,
			       const char *path);

/* Bring BINARIES up to date with its session, while no thread uses it.  */
extern void etm_binaries_refresh (struct etm_binaries *binaries);

/* Return the binary that MAPPING is of, or NULL if that is not wanted.  */
extern const struct etm_binary *
etm_binaries_find (struct etm_binaries *binaries,
		   const struct mapping *mapping);

extern void etm_binaries_free (struct etm_binaries *binaries);

/* What ends a block.  The direct branches come first.  */

enum etm_waypoint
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

/* The modes of a unit that change the blocks.  The key of a block is its place
   with these in the low bits.  */
#define MODE_WAITS 1
#define MODE_RETURN_STACK 2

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
  uint64_t start, last, target;

  /* A block that calls an indirect THUNK has its own copy of that, whose
     CALLER it is, so that each call has its own targets.  Otherwise NULL.  */
  struct etm_block *thunk;
  const struct etm_block *caller;

  const struct etm_binary *binary;
  enum etm_waypoint waypoint;
};

/* The code of BINARIES that one thread has met.  */

struct etm_code
{
  struct etm_binaries *binaries;
  AFDO_VEC (struct etm_block *) blocks;
  AFDO_VEC (struct etm_edge *) links;

  /* The address of a block is the weight under its key.  That of a link is the
     weight under its target's key and its block's address.  */
  struct afdo_count_table index;
};

/* Return the block of CODE with KEY in BINARY, or NULL if that has no code
   there.  */
extern struct etm_block *etm_code_block (struct etm_code *code,
					 const struct etm_binary *binary,
					 uint64_t key);

/* Return the link of CODE from BLOCK to the block with KEY, or NULL if there
   is no such block.  */
extern struct etm_edge *etm_code_link (struct etm_code *code,
				       struct etm_block *block, uint64_t key);

/* Add the ranges and the branches that CODE has counted to PLACES.  */
extern void etm_code_flush (const struct etm_code *code,
			    struct observations *places);

extern void etm_code_free (struct etm_code *code);

#endif /* AFDO_ETM_CODE_H */
