/* How SPE was set up, and what that means for a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_SETTINGS_H
#define AFDO_SPE_SETTINGS_H

#include "capture/perf/perf_file_reader.h"

/* What an AUXTRACE_INFO record says of one CPU.  */

struct spe_cpu
{
  uint64_t number;
  uint64_t pmu_type;
  uint64_t min_period;
};

struct spe_info
{
  uint64_t pmu_type;

  /* By number.  Older recorders list none.  */
  AFDO_VEC (struct spe_cpu) cpus;
};

/* The effect of an event's attributes on one CPU.  */

struct spe_settings
{
  /* The event, or null if the capture describes none of this PMU.  */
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

/* Set *INFO from the WORDS of an AUXTRACE_INFO record.  The caller frees its
   CPUS.  */
extern void spe_info_parse (struct spe_info *info, struct afdo_cursor words);

/* Return the settings that INFO and the events of FILE give CPU.  */
extern struct spe_settings spe_settings_of (const struct spe_info *info,
					    const struct perf_file *file,
					    uint32_t cpu);

#endif /* AFDO_SPE_SETTINGS_H */
