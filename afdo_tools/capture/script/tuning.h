/* The tuning numbers of the reader of perf script.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TUNING_H
#define AFDO_TUNING_H

/* None of these was tuned.  They tell apart things that differ by orders of
   magnitude, or bound the time that is spent on a hopeless search.  */

/* Text that has lost its padding.  */

/* A number below the first is taken for no address, as Linux maps nothing in
   the first page.  One below the second, where lld puts a program with fixed
   addresses, is one only if the rest of the line suits that.  */
#define LOWEST_BARE_ADDRESS 0x1000
#define LOWEST_SURE_ADDRESS 0x200000

/* A sample's address is taken to be this near to its newest branch.  */
#define NEAR_BRANCH 0x10000

/* Telling perf's text from other.  */

/* How many lines of a text may come before the first that is perf's.  */
#define RECOGNIZED_WITHIN 20

/* A smaller number is no sign that a text is perf's.  */
#define LOWEST_LIKELY_ADDRESS 0x100

/* The hardware leaves a stack empty now and then, but that of a program's own
   code not so many times in a row.  */
#define MAX_EMPTY_STACKS 100

/* Events that were recorded together take turns, if each has so many samples.
 */
#define LEAST_RUN_SAMPLES 20

/* Placing addresses.  */

/* Linux loads movable code above this, and no file has as much code.  */
#define LOWEST_LOAD_ADDRESS (UINT64_C (1) << 30)

/* A call chain starts within this of where its newest branch went.  */
#define NEAR_TARGET (UINT64_C (1) << 20)

/* After so many votes for offsets or against, chains are no longer looked at.
 */
#define DECISIVE_VOTES 1000

/* One sample in so many is looked at to see whether it has a mapping.  */
#define SAMPLES_PER_PROBE 8

/* One sample in so many may be left out for want of its process, as are those
   of a child between its fork and its exec.  */
#define SAMPLES_PER_UNKNOWN 1000

/* Finding load biases.  */

/* The symbols in a chunk that may fail to show one.  */
#define SYMBOL_ATTEMPTS 16

/* The distinct branches that must vote for one, and how many must fit for each
   that does not.  It is given up once so many more do not fit than do.  */
#define LEAST_VOTES 2
#define FITS_PER_MISMATCH 3
#define HOPELESS_MISMATCHES 16

/* The distinct sources that make a pattern, and the pages that are tried.  */
#define LEAST_SOURCES 12
#define PAGES_TRIED 8

/* The biases that are remembered.  The processes of older ones are probably
   gone, and others may be loaded there.  */
#define KEPT_BIASES 64

/* What a range weighs in a stack of cycles or instructions whose period is not
   printed.  This leaves room to weigh slow or long ones less.  */
#define SCALABLE_WEIGHT 1024

#endif /* AFDO_TUNING_H */
