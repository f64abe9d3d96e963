/* What the captures say about one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OBSERVATIONS_H
#define AFDO_OBSERVATIONS_H

#include "observations/context_table.h"
#include "support/code_event.h"
#include "support/count_table.h"

/* The kinds of evidence, weakest first.  One set of observations holds one
   kind, because the weights of different kinds are not alike.  */

enum evidence
{
  EVIDENCE_NONE,

  /* Interrupts of a clock or counter, in ADDRESSES.  */
  EVIDENCE_SAMPLES,

  /* Operations picked independently of each other, as by SPE.  A record goes
     into one of TAKEN, NOT_TAKEN and ADDRESSES, and maybe into RANGES.  */
  EVIDENCE_OPERATIONS,

  /* The edges of BOLT's graph, in TAKEN and NOT_TAKEN.  They lack returns, and
     may lack entries from other binaries and some fall-throughs.  */
  EVIDENCE_EDGES,

  /* Branch stacks, in RANGES and TAKEN.  */
  EVIDENCE_STACKS,

  /* A trace of every branch, in RANGES and TAKEN.  The weights are exact
     counts, and each range ran from its first instruction to its last.  */
  EVIDENCE_TRACE
};

/* Only AArch64 code is traced.  */
#define TRACED_INSTRUCTION_SIZE 4

/* The classes of operations that the recording let through.  Seeing none of
   a class says something only if the class was recorded.  */

enum recorded_class
{
  RECORDED_TAKEN = 1,
  RECORDED_NOT_TAKEN = 2,

  /* Every operation that is no branch; not just loads or stores.  */
  RECORDED_OTHER = 4
};

/* What the weights of stacks follow, besides how often they ran.  */

enum stack_bias
{
  STACK_BIAS_NONE,

  /* What is left of time or instructions, once they are corrected for.  */
  STACK_BIAS_CORRECTED,

  /* The branches that were not taken.  */
  STACK_BIAS_BRANCHES,

  /* Time, with nothing to correct it by.  */
  STACK_BIAS_TIME
};

/* The other end of an edge that enters or leaves the binary.  */
#define ADDRESS_OUTSIDE UINT64_MAX

/* The tables are keyed by ELF address.  A weight estimates executions: an
   operation or a plain sample weighs its sample period, and each range and
   edge of a stack weighs the period divided by the ranges in the stack, at
   least 1; less if the stack shows that they were slow.  Times are the
   capture's nanoseconds, or 0 if it has none.  */

struct observations
{
  enum evidence evidence;

  /* For operations and edges, a mask of enum recorded_class.  */
  unsigned recorded;

  /* How many samples or records gave the observations, and the sum of their
     periods.  These tell how far the weights can be trusted.  */
  uint64_t n_samples;
  uint64_t total_period;

  /* For stacks, how many ranges went into RANGES, and their known bias.  */
  uint64_t n_ranges;
  enum stack_bias stack_bias;

  /* For a trace, how often it broke off while the program ran on.  If it did,
     it is a sample of the run, and HALF has the ranges of about half of the
     windows between the gaps once more.  For stacks, the number of bursts.  */
  uint64_t n_gaps;
  struct afdo_count_table half;

  /* Straight runs, from the first instruction to the first byte of the last.
     For operations: from the previous branch's target to a taken branch.  */
  struct afdo_count_table ranges;

  /* Taken branches.  */
  struct afdo_count_table taken;

  /* Those among them that were mispredicted.  One that was wrongly predicted
     to be taken is here too, as a branch to the next instruction.  */
  struct afdo_count_table mispredicted;

  /* Taken branches into a thunk, such as a retpoline, each with the place
     where the thunk then went as its TO.  */
  struct afdo_count_table thunked;

  /* Conditional branches that fell through, under FROM.  TO is 0.  */
  struct afdo_count_table not_taken;

  /* Lone instructions, under FROM.  TO is 0.  */
  struct afdo_count_table addresses;

  /* What loads met, under FROM, with an enum afdo_code_event as TO.  These may
     be of another source than the rest, and are no evidence of executions.  */
  struct afdo_count_table loads;

  /* The part of RANGES and TAKEN that came with call chains, once more, by
     calling context.  */
  struct context_table contexts;
};

/* Release the tables of OBSERVATIONS.  */
extern void observations_free (struct observations *observations);

#endif /* AFDO_OBSERVATIONS_H */
