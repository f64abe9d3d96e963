/* How SPE was set up, and what that means for a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_SETTINGS_H
#define AFDO_SPE_SETTINGS_H

#include "capture/perf/perf_file_reader.h"

/* The effect of an event's attributes on one CPU.  */

struct spe_settings
{
  /* The event.  It is all zeros if the capture describes none of this PMU.  */
  const struct perf_event *event;

  /* The operations between samples, as the hardware was told.  */
  uint64_t period;

  /* A mask of enum recorded_class.  */
  unsigned recorded;

  /* The setting that keeps some executions of an operation and not others,
     or null.  */
  const char *bias;

  /* Whether timestamps come from the physical counter.  */
  bool physical_time;

  /* Whether the hardware was told to write nothing.  */
  bool discard;
};

/* Return the settings that the events of FILE, and the INFO in its
   AUXTRACE_INFO record, give CPU.  */
extern struct spe_settings spe_settings_of (const struct perf_file *file,
					    struct afdo_cursor info,
					    uint32_t cpu);

#endif /* AFDO_SPE_SETTINGS_H */
