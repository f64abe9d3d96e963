/* What the kernel says about the hardware that can take samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_H
#define AFDO_MACHINE_H

#include "record/recording.h"

struct machine
{
  /* True if the processors have counters.  Most virtual ones do not.  */
  bool has_counters;

  /* The name of the hardware that keeps branch stacks, or NULL.  */
  const char *stacks;

  /* An event that counts taken branches on such hardware, or NULL, and true if
     it can be asked to be precise.  */
  const char *taken_branches;
  bool precise;

  /* The SPE units, of which there is one for each kind of core, and the lowest
     period that suits them all.  */
  command_words spe_units;
  uint64_t min_spe_period;

  /* Whether it can trace with CoreSight.  */
  bool has_etm;

  /* The value of kernel.perf_event_paranoid.  */
  long paranoia;
};

/* Fill *MACHINE from /sys and /proc, or from their copies under the directory
   that AFDO_KERNEL_ROOT names.  */
extern void machine_read (struct machine *machine);

extern void machine_free (struct machine *machine);

#endif /* AFDO_MACHINE_H */
