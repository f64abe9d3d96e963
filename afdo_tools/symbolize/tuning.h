/* The tuning numbers of symbolization.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_TUNING_H
#define AFDO_SYMBOLIZE_TUNING_H

/* Unless a comment says otherwise, a number is a guess that was not tuned.
   The tests hold the rules as a whole to the counts of gcov.

   Some rules have no number: those for carried code, for empty markers and for
   markers before a jump, and share_among_duplicates in lowering.  Without them
   all, six benchmark programs built by GCC 12 run 0.5% more instructions, and
   take 0.6% fewer branches.  */

/* Which functions get what.  */

/* A count matters if it is at least the highest one divided by this.  That is
   below what any release is told is hot.  */
#define SIGNIFICANT_FRACTION 20000

/* A binary with up to this many bytes of line tables has all its functions
   fingerprinted.  Lua has 145 KiB, and takes 9% more instructions for it.  */
#define SMALL_LINE_TABLES (256 * 1024)

/* Functions with like code are taken to have been folded only within these
   sizes.  Smaller ones are inlined before that happens, and are too often
   alike by chance.  */
#define MIN_FOLDED_SIZE 32
#define MAX_FOLDED_SIZE 4096

/* Two such functions have the same size, and the same eight bytes in one of so
   many places.  Elsewhere, displacements and the order of operands may differ,
   in at most one byte of this many.  */
#define N_PROBES 4
#define FOLDING_TOLERANCE 8

/* More functions than this that agree in one place are alike by design.  */
#define MAX_ALIKE 4

/* Counting positions.  Most of these only bound a search.  */

/* How many rows of a block are searched for the code of a marker.  */
#define MARKER_SEARCH_ROWS 64

/* A marker is unreliable if it may have missed one execution in this many.  */
#define LEAK_TOLERANCE 4

/* How many blocks are searched backwards for the previous marker, and how many
   edges into each.  */
#define MAX_MARKER_DISTANCE 16
#define MAX_PREDECESSORS 8

/* How many columns of one position are told apart.  */
#define MAX_COLUMNS 16

/* The most lines that "if (...) break;" is taken to be spread over.  */
#define MAX_JUMP_LINES 4

/* How many blocks a count is followed through, and how many may be waiting.
   What gets further is taken to carry on a pass, as too low a count does less
   harm than too high a one.  */
#define MAX_PASS_STEPS 48
#define MAX_WAITING 16

/* How many blocks with no branch are searched for the branch before them.  */
#define MAX_ENTRY_STEPS 48

/* How many rows of a block are compared with those of another.  */
#define MAX_COMPARED_ROWS 32

/* The size of two loads, a comparison and a branch on AArch64.  */
#define MAX_TEST_BYTES 16

/* How many blocks may lie between a loop and the code hoisted out of it.  */
#define MAX_GUARDS 4

/* How many of the nearest loops of one block may be a loop's scalar copy.  */
#define MAX_SIBLING_DISTANCE 8

/* How many tests, of the number of iterations and of overlapping arrays, may
   lie between a loop's first test and its top.  */
#define MAX_CHECKS 8

/* How many lines of conditional assignments may end a loop, and have no code
   of their own in its vector form.  */
#define MAX_BLENDED_LINES 2

/* Counts that differ by less than one part in this many are alike.  */
#define SHIFT_TOLERANCE 8

/* One count for a line, and the model of GCC 12.  WINDOW_RADIUS and COLD_COST
   were tuned together with lowering; there is no figure for either alone.  */

/* The most blocks and exits that a tight loop has.  GCC 12 vectorizes loops
   with one exit, but may have copied its test.  */
#define MAX_TIGHT_LOOP 24
#define MAX_TIGHT_EXITS 2

/* Counts that differ by less than one part in this many are alike.  */
#define CANDIDATE_TOLERANCE 16

/* The most lines with no trace that are taken to be in a tight loop.  */
#define MAX_TRACELESS_LINES 4

/* The most counts that are tried for one line.  */
#define MAX_CANDIDATES 6

/* The most blocks that are replayed for one line, the most that are taken
   from one class, and the most open lines of a class that are looked at.  */
#define MAX_WINDOW 96
#define MAX_CLASS_BLOCKS 12
#define MAX_CLASS_MEMBERS 64

/* How many edges away from a line its window reaches.  */
#define WINDOW_RADIUS 1

/* The side of a block with more edges than this settles none of them.  */
#define MAX_DEGREE 8

/* How often each line is reconsidered.  */
#define N_ROUNDS 2

/* Costs, in taken branches for each execution: of a block that seems cold, of
   a count that is off, and of a probability that is off (squared).  */
#define COLD_COST 0.2
#define MISCOUNT_COST 0.05
#define SKEW_COST 0.3

/* GCC's blocks are not quite these, so what it would work out is less sure
   than what it is told.  These are the costs of telling it a wrong count, and
   none.  */
#define MISTOLD_COST 0.1
#define UNTOLD_COST 0.03

/* How often a static guess leads to the layout that was sampled.  */
#define STATIC_FIDELITY 0.8

/* How fast the layout follows a probability away from one half.  */
#define LAYOUT_SLOPE 3.0

/* The cost of naming a line with a branch.  A "goto" or "continue" on it is a
   block to GCC, which would get the line's count, but leaves no code.  */
#define HIDDEN_BLOCK_COST 0.02

#endif /* AFDO_SYMBOLIZE_TUNING_H */
