/* The tuning numbers of matching.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MATCH_TUNING_H
#define AFDO_MATCH_TUNING_H

/* A figure is what another value loses, in points, in the agreement of branch
   probabilities with those of instrumented PGO.  It is the range of the means
   of six benchmarks, under emulation, over GCC 12 and 16, branch stacks and
   SPE, and fresh and stale profiles.  A number without one was not tuned.  */

/* Samples.  An edge that was never seen taken is cold if its branch has the
   first number of them, and a function if the whole profile has the second.  A
   count with fewer than the third is thin: its standard error is over 14%.  */
#define COLD_EDGE_SAMPLES 20
#define COLD_FUNCTION_SAMPLES 1000
#define THIN_SAMPLES 50

/* So many samples may fall on code that runs once.  */
#define STRAY_SAMPLES 3

/* A function with thin entries runs for long if a block has this many times
   more.  Not tuned.  The rule saves MiniSat with LTO 9% of its jumps.  */
#define LONG_RUN_RATIO 8

/* So counts that differ by less than one part in this many agree.  */
#define TOLERANCE 8

/* The most graphs or trees that are tried as a function's old version, and how
   deep calls that only this build has inlined are followed.  These only bound
   the time.  */
#define MAX_CANDIDATES 64
#define MAX_BORROWING_DEPTH 3

/* By block.  What it costs to deny a slot an execution, if one too many costs
   1.  A copy without its tag leaves a count too low, and it takes code that
   has moved to make one too high.  1 loses 0.2.  */
#define TAG_DEFICIT_COST 4

/* The least fit of a changed function (0.2 gives the same, and 0.6 loses up to
   0.1), and of one with another name or unit (0.5 to 0.75 give the same).  */
#define MIN_BLOCK_FIT 0.4
#define MIN_RENAMED_BLOCK_FIT 0.6

/* How far a block counts as recognized by its place alone, and by its test or
   callee.  */
#define PLACE_CREDIT 0.4
#define SIMILAR_CREDIT 0.8

/* By line.  The least fit of a function of which the first share is
   recognized, and of any other.  Either value for both changes under 0.1.  */
#define FAMILIAR_COVERAGE 0.75
#define MIN_LINE_FIT 0.3
#define MIN_CHANGED_LINE_FIT 0.5

/* A function seems unchanged if this share of it is where it was.  */
#define UNCHANGED_COVERAGE 0.9

/* One that never ran is the same if it and its fingerprint have this share of
   their locations in common.  */
#define MIN_IDLE_LIKENESS 0.5

/* A renamed function has this weight of lines and calls in common with its old
   version: four lines, or one with a call.  Small functions look alike.  */
#define MIN_RENAMED_WEIGHT 8

/* How far a count is believed, if that of a marker, branch or call is 1: the
   entries of a function (1 loses up to 0.05), a line in several blocks, an
   unreliable count (1 loses up to 0.5), and any other statement (0 loses up to
   0.85, and 1 gains up to 0.3).  */
#define HEAD_TRUST 2
#define SHARED_TRUST 0.5
#define UNRELIABLE_TRUST 0.3
#define LOOSE_TRUST 0.2

/* Like TAG_DEFICIT_COST.  1 loses 0.06 at worst, and gains 0.4 with SPE.  */
#define LINE_DEFICIT_COST 1.5

/* Aligning lines.  What it is worth that a line lands on code, and a call on
   its like (2 loses up to 0.1).  Each column that agrees adds 1, up to a limit
   (0 loses up to 0.7).  */
#define LINE_GAIN 2
#define CALL_GAIN 6
#define MAX_COLUMNS_GAIN 3

/* What it costs to change the shift (2 gives the same), to do so in a profile
   without columns, and to take a run out of order, for which each line also
   counts 1 less.  That takes a call, or several lines.  */
#define SHIFT_COST 1
#define NO_COLUMNS_SHIFT_COST 4
#define MOVE_COST 6

/* The furthest that a line can move within its function, and the most chains
   of runs that are looked for.  These only bound the time.  */
#define MAX_SHIFT 400
#define MAX_CHAINS 6

/* An inlined call with fewer bytes than this may have left no statement.  0
   loses up to 0.1.  */
#define TINY_SIZE 16

/* The flow.  A relative error below this is noise, and averaged.  0.1 loses up
   to 0.13.  */
#define NOISE 0.02

/* Weighting ends after this many rounds (3 lose up to 0.24, and 1 up to 1.3),
   or when no weight would change by more than this factor.  */
#define MAX_ROUNDS 8
#define SETTLED_RATIO 1.5

/* What flow costs where nothing is known, on an edge that GCC expects never
   to be taken, in a block that does not return, and on an edge that the
   function does not have.  The first for the next two loses up to 0.05.  */
#define UNOBSERVED_COST 1e-3
#define UNLIKELY_COST 0.5
#define NORETURN_COST 16
#define LEAK_COST 32

/* What it costs to depart from GCC's count for the entry and for an edge, if
   that for a block costs 1.  Callers rely on the first.  Not tuned.  */
#define REPAIR_ENTRY_COST 100
#define REPAIR_EDGE_COST 0.5

/* A decided flow outweighs a guess by this much, and the solver's unit is at
   least the largest count over this.  Both keep within its precision.  */
#define DECIDED_WEIGHT 1e5
#define MAX_RANGE 1e7

/* A test that ran this many times as often as it can have has been merged with
   an equal one, which is expected this far to have the same odds.  0 for that
   loses up to 0.33.  */
#define MERGED_RATIO 1.5
#define SURVIVOR_TRUST 0.9

/* New code.  The most that an edge weighs, out of 1, if it leads to a call
   that was never made, and if it returns early (1 loses up to 0.27); and what
   a prior leaves to the static estimate.  */
#define UNUSED_CALL_ODDS 0.02
#define EARLY_RETURN_ODDS 0.1
#define STATIC_SHARE (1.0 / 256)

#endif /* AFDO_MATCH_TUNING_H */
