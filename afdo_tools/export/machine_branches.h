/* Inferred counts as the branches and runs that hardware records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_BRANCHES_H
#define AFDO_MACHINE_BRANCHES_H

#include "infer/block_counts.h"

enum machine_branch_kind
{
  /* Into the next block, with no branch taken.  */
  BRANCH_FALL_THROUGH,

  /* The same where BOLT would not know that a block begins, as after a call
     that was seen to throw.  */
  BRANCH_UNMARKED_FALL_THROUGH,

  /* A jump or a call.  */
  BRANCH_TAKEN,

  /* An indirect jump to a block that may be the case of another jump.  That is
     settled only if the capture shows this very branch.  */
  BRANCH_DOUBTFUL,

  /* Either half of a return: from the callee to the outside, or from there to
     the caller.  Counts do not tell which went where.  */
  BRANCH_RETURN
};

struct machine_branch
{
  /* Either may be ADDRESS_OUTSIDE.  */
  uint64_t from;
  uint64_t to;

  /* Never 0.  */
  uint64_t count;
  enum machine_branch_kind kind;
};

struct machine_branches
{
  /* By FROM, TO and KIND.  */
  AFDO_VEC (struct machine_branch) branches;

  /* Straight runs, each from where a branch led to the next that was taken.
     They add up to the count of each instruction.  */
  struct afdo_count_table runs;
};

/* Set *RESULT to the branches and runs that give the COUNTS of IMAGE.  The
   caller frees it even on failure.  */
extern bool machine_branches_find (struct machine_branches *result,
				   const struct block_counts *counts,
				   const struct elf_image *image,
				   struct afdo_diagnostics *diag);

extern void machine_branches_free (struct machine_branches *result);

#endif /* AFDO_MACHINE_BRANCHES_H */
