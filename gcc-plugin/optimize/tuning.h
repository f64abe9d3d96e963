/* The tuning numbers of the plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_TUNING_H
#define AFDO_OPTIMIZE_TUNING_H

/* docs/benchmarks.md has what each transformation gains.  A number that gives
   no source was chosen with the others, on six of the benchmarks.  */

/* A call is inlined if it has this share of the profile's total for each
   instruction that it adds: the first for the size of the text, divided by the
   working set, and the second for the caches.  A profile that does not give
   its working set is taken to have that of a small program.  */
static const double TEXT_COST = 0.005;
static const double CACHE_COST = 2e-7;
static const int USUAL_WORKING_SET = 2000;

/* The most instructions of such a callee, and the most levels of calls.  */
static const int MAX_CALLEE_SIZE = 400;
static const int MAX_DEPTH = 8;

/* The least probability of a case that gets its own test, and of the default,
   which has one already.  */
static const double MIN_CASE_PROBABILITY = 0.6;
static const double MIN_DEFAULT_PROBABILITY = 0.5;

/* GCC does well enough with a switch that has fewer cases.  */
static const unsigned MIN_CASES = 4;

/* The most bytes of a copy that is made in pieces, and how many stores before
   it are looked at.  The first is six words.  Not tuned.  */
static const int MAX_SPLIT_COPY = 48;
static const int RECENT_STORES = 16;

/* What a callee-saved register costs for each entry, in spills of a value.
   Not every call spills anew; 1 leaves cc1 with 0.4% more instructions.  */
static const double SAVE_COST = 1.6;

/* Those are hidden only beside so many others, as on x86-64.  With fewer, an
   instruction might not get all that it needs.  */
static const int MIN_SCRATCH_REGISTERS = 9;

/* Ext-TSP: what a jump scores at most, and the bytes at which that falls to
   nothing, which are LLVM's values.  Falling through with no branch also saves
   an instruction; LLVM's 1.05 for that gave 0.2% more taken branches.  */
static const double JUMP_WEIGHT = 0.1;
static const int FORWARD_REACH = 1024;
static const int BACKWARD_REACH = 640;
static const double UNCONDITIONAL_WEIGHT = 1.5;

/* The most blocks of a chain that may be cut.  This only bounds the time.  */
static const unsigned MAX_CUT_CHAIN = 256;

/* The fewest bytes that are worth a cold part, with its long jumps and its
   entry in the tables for unwinding.  Not tuned.  */
static const unsigned MIN_COLD_SIZE = 16;

/* The most functions in a chain.  This bounds the time; on cc1, 128 gives 1%
   more i-cache misses.  */
static const unsigned MAX_CHAIN_FUNCTIONS = 1024;

/* Chains are joined in one round if their gains are within this ratio.  Not
   tuned.  */
static const double JOIN_RATIO = 2;

/* Chains are about as dense if they agree in all but so many bits of their
   logarithms.  */
static const int DENSITY_BITS = 2;

#endif /* AFDO_OPTIMIZE_TUNING_H */
