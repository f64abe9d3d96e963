/* Short recordings that show what perf can do.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRIAL_H
#define AFDO_TRIAL_H

#include "record/machine.h"

/* The first argument with which this program runs trial_keep_busy.  */
#define KEEP_BUSY "--keep-busy-for-afdo_record"

/* Why a trial failed.  All zeros is no failure.  */

struct trial_failure
{
  /* The error that kept perf from starting, or else 0 and all that it said. */
  int error;
  char *messages;

  /* True if perf ran, but got nothing.  */
  bool no_samples;

  /* The unit on whose CPUs that was, if there are several, or else NULL.  */
  const struct pmu *unit;
};

/* Return true if perf, which is WORDS, can record a command that does nothing.
   If not, say why in *FAILURE.  */
extern bool trial_starts (const command_words *words,
			  struct trial_failure *failure);

/* Return true if perf, which is WORDS, records a busy loop on the list of CPUS
   and gets no sample, branch stack or AUX data of those CPUs, whichever it
   asks for.  */
extern bool trial_gets_nothing (const command_words *words, const char *cpus);

/* Be that loop, and exit.  An empty list of CPUS allows any.  */
extern void trial_keep_busy (const char *cpus) ATTRIBUTE_NORETURN;

#endif /* AFDO_TRIAL_H */
