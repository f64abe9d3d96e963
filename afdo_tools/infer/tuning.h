/* The tuning numbers of inference.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INFER_TUNING_H
#define AFDO_INFER_TUNING_H

/* Each figure is a mean overlap with exact counts, or a change in it, over the
   benchmark programs but SQLite.  The captures are emulated.  */

/* Below this expected overlap, a capture is too thin.  A choice, not tuned. */
#define TRUSTED_OVERLAP 0.95

/* The ranges of a stack follow one another, often round one loop, so this
   share of them tells nothing new.  For 1,000 stacks whose overlap is 0.960,
   this makes the expected one 0.960 too, where 0 makes it 0.986.  */
#define STACK_REDUNDANCY 0.25

/* The run up to an SPE record is one sample, however many edges it crosses, so
   it counts for this much at each.  With taken branches only, 0 loses 0.004
   and 1 loses 0.001.  With all branches, 0 gains 0.001 and 1 loses 0.003.  */
#define PREVIOUS_TARGET_WEIGHT 0.25

/* A call does not return just once each time if its calls and returns differ
   by so many standard deviations, and by this share of their sum.  3 loses
   0.0007 and 10 nothing.  The share allows for bias, and is not tuned.  */
#define IMBALANCE_DEVIATIONS 5
#define IMBALANCE_SHARE 0.1

/* Samples never quite add up, and any cheap exit would drain off the excess.
   So an abort that was not seen costs as much as so many samples.  Any value
   from 10 to 100,000 gives the same, and no cost at all loses up to 0.001.  */
#define ABORT_COST 1000

/* What silence counts for where an edge may have gone unrecorded: just enough
   to keep off flow that nothing else asks for.  Not tuned.  */
#define FAINT_RATE 1e-4

/* Plain samples fit poorly if chi-squared is above so much a block, which is
   twice its mean, plus a margin.  Not tuned, but to take them all for poor
   loses 0.003 where they are ideal.  */
#define MISMATCH_PER_BLOCK 2
#define MISMATCH_MARGIN 100

/* A block then counts as at most so many samples or, if that is more, this
   share of its function's.  That gains 0.04 to 0.07 on cycles, and loses 0.03
   to 0.08 on instructions with skid.  10 samples gain up to 0.002 on the one
   and lose up to 0.014 on the other, and 100 the reverse (0.005, 0.017).
   Without the share, a block that skid skips outvotes the rest: up to 0.05. */
#define MAX_BLOCK_SAMPLES 30
#define MAX_BLOCK_SHARE 0.01

/* So many entries of a function, with none of BOLT's edges inside, are worth a
   warning.  Not tuned.  */
#define MANY_ENTRIES 10

/* Bounds on the work, not tuned: the instructions to follow in code that is in
   no function, and the functions to search for the tail calls to a return.  */
#define MAX_LOOSE_INSTRUCTIONS 16
#define MAX_TAIL_CALLERS 32

#endif /* AFDO_INFER_TUNING_H */
