/* The tuning numbers of inference.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INFER_TUNING_H
#define AFDO_INFER_TUNING_H

/* Each figure is a mean overlap with exact counts, or a change in it, over the
   benchmark programs but SQLite.  The captures are emulated, or where so
   marked are of a real clock on an AMD Zen 3.  */

/* Below this expected overlap, a capture is too thin.  A choice, not tuned. */
#define TRUSTED_OVERLAP 0.95

/* The ranges of a stack follow one another, often round one loop, so this
   share of them tells nothing new.  For 1,000 stacks whose overlap is 0.960,
   this makes the expected one 0.960 too, where 0 makes it 0.986.  */
#define STACK_REDUNDANCY 0.25

/* What N bursts lose to chance is this over the root of N.  From real
   recordings on that machine.  */
#define BURST_LOSS 1.0

/* What stacks lose however many there are.  Real bursts lose 0.01 to 0.1, and
   corrected stacks on cycles or instructions 0.02 to 0.1.  The others are
   about the means for stacks on all branches, and on cycles that no entry
   shows.  */
#define CORRECTED_STACK_LOSS 0.048
#define BRANCH_STACK_LOSS 0.08
#define TIME_STACK_LOSS 0.15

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

/* What a plain sample counts for at the first instruction of a block, at the
   second, and after a load, store or call.  With the clock, 1 for the first
   loses 0.008, and for the other two 0.02 each.  Emulated cycles gain as much,
   and ideal samples lose 0.002.  */
#define FIRST_TRUST 0.5
#define SECOND_TRUST 0.1
#define AFTER_MEMORY_TRUST 0.25

/* Samples further than so many standard deviations from the flow are a
   residual.  With SPE their share is about the overlap that bias costs.  It is
   believed up to a limit, which is the clock's mean loss.  Below the least,
   plain samples are taken as they are.  */
#define MISFIT_DEVIATIONS 3
#define MAX_RESIDUAL_LOSS 0.17
#define MIN_RESIDUAL 0.01

/* Of the share of plain samples that bias has moved, about this much is lost
   in overlap.  It is 0.17 to 0.5 for single programs, with the clock as with
   emulated cycles and skid.  */
#define UNEVEN_LOSS 0.31

/* Biased samples count as at most so many an instruction or, if that is more,
   this share of their function's.  With the clock, 30 loses 0.003, and no
   share 0.004.  SPE's bias gains nothing from such a limit.  */
#define MAX_INSTRUCTION_SAMPLES 15
#define MAX_INSTRUCTION_SHARE 0.005

/* By plain samples, a function that is entered this many times as often as it
   is called has unseen callers.  With the clock, 4 loses 0.004.  */
#define UNSEEN_CALLERS_RATIO 10

/* So many entries of a function, with none of BOLT's edges inside, are worth a
   warning.  Not tuned.  */
#define MANY_ENTRIES 10

/* Bounds on the work, not tuned: the instructions to follow in code that is in
   no function, and the functions to search for the tail calls to a return.  */
#define MAX_LOOSE_INSTRUCTIONS 16
#define MAX_TAIL_CALLERS 32

#endif /* AFDO_INFER_TUNING_H */
