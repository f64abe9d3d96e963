/* The tuning numbers of lowering.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LOWER_TUNING_H
#define AFDO_LOWER_TUNING_H

/* Those that differ between releases are in the table of lower.c.  Lowering as
   a whole was tuned on the benchmark programs but SQLite, which set
   MIN_SAVING, MIN_KEPT_SHARE and STRAIGHT_DISCOUNT; there is no figure for any
   one alone.  The others are guesses, unless a comment gives a reason.  */

/* Counts.  */

/* The count that one sample stands for is brought up to at least this, so that
   it is well above the 1 that stands for "never".  */
#define MIN_SAMPLE_COUNT 1024

/* The highest count is brought down to at most this, so that the sums that GCC
   takes stay in range.  */
#define MAX_COUNT (UINT64_C (1) << 44)

/* No line of a tight loop has a count below the loop's divided by this.  */
#define TIGHT_LOOP_FLOOR 1024

/* The highest discriminator that an inlined call is guessed to have, and
   the same where its line's discriminators are not known.  */
#define MAX_REPLAY_DISCRIMINATOR 8
#define BLIND_REPLAY_DISCRIMINATOR 2

/* A count is kept if it answers for this percentage of its body's entries.  */
#define MIN_COVER 75

/* How many positions on either side of a hot one are never made cold.  */
#define WARM_MARGIN 2

/* Code outside loops is hot from a count that is this many times lower.  */
#define STRAIGHT_DISCOUNT 2

/* Inlining.  */

/* The most bytes that a callee may have if a call of it that was only
   sometimes inlined is to be inlined always.  */
#define MAX_SPREAD_SIZE 2048

/* The most bytes that the callee of an inline hint may have.  */
#define MAX_HINTED_SIZE 4096

/* An inline hint must save at least this many millionths of all calls for each
   byte that it adds.  */
#define MIN_SAVING 0.4

/* The factor by which that bar comes down from the best saving, in steps.  */
#define BAR_STEP 0.7

/* The bytes that inlining saves: the call, its arguments, and the callee's
   entry and exit.  No call is taken to be cheaper to inline than this.  */
#define CALL_BYTES 16

/* The most functions that are taken to be folded into one.  */
#define MAX_FOLDED 4

/* The longest chain of calls that may be inlined.  */
#define MAX_CHAIN 200

/* The least share of its counts, as a divisor, that a function keeps when all
   its calls are inlined.  Its own tree orders the inlining within it.  */
#define MIN_KEPT_SHARE 32

/* The most instances that may be added to those of the source, for each of
   those and in all.  Real programs stay far below.  */
#define MAX_GROWTH 16
#define MAX_GROWTH_BASE 100000

/* Functions that share a name.  For two unlike loops that are equally hot, the
   emulated instructions and taken branches with GCC 12 are, against no
   profile: 0.71 and 0.59 with static guesses, 0.75 and 0.48 with the counts of
   the hottest, 0.71 and 0.36 with their sum, and 0.70 and 0.32 with those of
   the hottest and its gaps filled.  */

/* A shared profile is written if the functions that it fits have this
   percentage of the counts.  It beats static guesses for two unlike functions
   that are equally hot, and loses for six.  */
#define MIN_FITTING_SHARE 40

/* It fits a function whose counts, as shares of their sum, overlap those of
   the hottest by this percentage.  */
#define MIN_OVERLAP 90

/* An unmangled name, such as operator(), also reaches any function of that
   name that the profile lacks.  It is written only for one that has this
   percentage of the counts.  */
#define MIN_UNMANGLED_SHARE 80

/* These change no count.  */

/* A profile has a shard for so many symbols, up to a limit.  */
#define SYMBOLS_PER_SHARD 4096
#define MAX_SHARDS 32

/* The most functions that a warning names, to keep it to a few lines.  */
#define MAX_LISTED 8

/* A sum of namesakes gets a warning if it has this percentage of all counts.
   Not tuned: it decides what is said, and never a count.  */
#define NOTABLE_NAMESAKE 10

#endif /* AFDO_LOWER_TUNING_H */
