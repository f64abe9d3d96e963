/* The tuning numbers of recording.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_RECORD_TUNING_H
#define AFDO_RECORD_TUNING_H

/* The usual periods.  They are estimates, not tuned on hardware, that give a
   few megabytes a second for a busy core, or less.  Those that count events
   are prime, so as not to keep step with a loop; SPE has its jitter.  */
#define TAKEN_BRANCH_PERIOD 200003
#define BRANCH_PERIOD 400009
#define STACK_CYCLE_PERIOD 2000003
#define SPE_PERIOD 16384
#define CYCLE_PERIOD 500009
#define CLOCK_PERIOD 250007

/* The emulated PMU's own defaults.  Its runs are short, and a sample costs
   them nothing.  */
#define EMULATED_SPE_PERIOD 1024
#define EMULATED_PERIOD 10007

/* A trial's busy loop makes so many system calls, with so many turns after
   each, which took 9 ms on one x86-64 guest.  It thus has 2.5 million
   taken branches, or 150 times the trial's period.  */
#define BUSY_CALLS 50000
#define BUSY_TURNS 50
#define TRIAL_PERIOD 16384

/* How often perf is started over a tree whose processes come and go.  Not
   tuned.  */
#define MOST_ATTACHMENTS 10

#endif /* AFDO_RECORD_TUNING_H */
