/* The events that perf record would have opened.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_PERF_EVENTS_H
#define PMU_PERF_EVENTS_H

#include "record/core/perf_writer.h"
#include "records.h"

/* The kernel numbers its PMUs as it finds them; this is ours for SPE.  */
#define SPE_PMU_TYPE 9
#define SPE_PMU_NAME "arm_spe_0"

/* Set EVENTS to those that SETTINGS need on the ELF machine MACHINE, and
   return their number.  */
extern size_t
perf_events_describe (const struct settings *settings, unsigned machine,
		      struct written_event events[MAX_WRITTEN_EVENTS]);

#endif /* PMU_PERF_EVENTS_H */
