/* The tuning numbers of the plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_TUNING_H
#define AFDO_OPTIMIZE_TUNING_H

/* These were chosen together on six of the benchmarks, and not varied one by
   one since.  docs/benchmarks.md has what each transformation gains.  */

/* A call is worth inlining if its count for each instruction that this adds is
   at least this share of the profile's total.  */
static const double MIN_SAVING = 1.5e-6;

/* Such calls may add this share of a unit's code that ran, this share of its
   code that did not, which shrinks by more than that, and this many
   instructions in any case.  */
static const double GROWTH = 0.04;
static const double UNEXECUTED_GROWTH = 0.15;
static const int MIN_GROWTH = 50;

/* The most instructions of such a callee, and the most levels of calls.  */
static const int MAX_CALLEE_SIZE = 400;
static const int MAX_DEPTH = 8;

/* The least probability of a case that gets its own test, and of the default,
   which has one already.  */
static const double MIN_CASE_PROBABILITY = 0.6;
static const double MIN_DEFAULT_PROBABILITY = 0.5;

/* GCC does well enough with a switch that has fewer cases.  */
static const unsigned MIN_CASES = 4;

#endif /* AFDO_OPTIMIZE_TUNING_H */
