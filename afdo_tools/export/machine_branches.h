/* Inferred counts as the branches and runs that hardware records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_BRANCHES_H
#define AFDO_MACHINE_BRANCHES_H

#include "infer/block_counts.h"

/* Either end of a branch may be ADDRESS_OUTSIDE.  */

struct machine_branches
{
  /* Straight runs, each from where a branch led to the next that was taken.
     They add up to the count of each instruction.  */
  struct afdo_count_table runs;

  /* Taken branches.  Counts do not tell which return went where, so each goes
     by way of the outside.  */
  struct afdo_count_table taken;

  /* What BOLT's graph has: those but for the returns, and the fall-throughs
     into blocks that it knows.  */
  struct afdo_count_table edges;

  /* Indirect jumps to a block that may be the case of another jump.  */
  struct afdo_count_table guessed;
};

/* Set *RESULT to the branches and runs that give the COUNTS of IMAGE.  It is
   empty on failure.  */
extern bool machine_branches_find (struct machine_branches *result,
				   const struct block_counts *counts,
				   const struct elf_image *image,
				   struct afdo_diagnostics *diag);

extern void machine_branches_free (struct machine_branches *result);

#endif /* AFDO_MACHINE_BRANCHES_H */
