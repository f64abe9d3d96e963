/* The tuning numbers of afdo_build.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COMMANDS_TUNING_H
#define AFDO_COMMANDS_TUNING_H

/* Seconds of training: enough for 20,000 samples of a clock.  */
#define DEFAULT_SECONDS 5

/* The usual rate of bursts spares a program in service, and gives Ninja some
   200 in those seconds.  A training can afford more: the rate is raised until
   the training has as many as one of BURST_SECONDS would, and at most to
   MOST_BURST_RATE, at which nearly every tick has a burst.  */
#define BURST_SECONDS 100
#define MOST_BURST_RATE 20

/* The rest are not tuned.  */

/* Enough timed runs for an interval that is not absurdly wide.  */
#define FEWEST_RUNS 5

/* A training that needs more runs than this shows little but the start of its
   processes.   */
#define MOST_REPEATS 200

/* A training of up to so many seconds is run once more, to see what it takes
   when all is built.  */
#define LONGEST_TRIAL 60

/* One that mostly waits may take this many times the seconds wanted.  */
#define MOST_IDLE 10

#endif /* AFDO_COMMANDS_TUNING_H */
