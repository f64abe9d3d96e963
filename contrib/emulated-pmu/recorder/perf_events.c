/* The events that perf record would have opened.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "perf_events.h"

#include <elf.h>

/* Bits of SPE's config, and of the events that its config3 excludes.  */
#define SPE_TIMESTAMPS (UINT64_C (1) << 0)
#define SPE_JITTER (UINT64_C (1) << 16)
#define SPE_BRANCHES (UINT64_C (1) << 32)
#define SPE_LOADS (UINT64_C (1) << 33)
#define SPE_STORES (UINT64_C (1) << 34)
#define SPE_NOT_TAKEN (UINT64_C (1) << 6)

/* The raw events that count taken branches.  */
#define ARM_PC_WRITE_RETIRED 0x0c
#define INTEL_NEAR_TAKEN 0x20c4

/* Return an event called NAME, with ID, as all events under SETTINGS are.  */

static struct written_event
basic_event (const struct settings *settings, const char *name, uint64_t id)
{
  struct written_event event = { .name = name, .id = id, .words = { 0 } };

  event.attr = (struct perf_event_attr){
    .size = WRITTEN_ATTR_SIZE,
    .sample_period = settings->period,
    .sample_type = record_sample_type (settings),
    .read_format = PERF_FORMAT_ID,
    .disabled = true,
    .inherit = settings->attribution != ATTRIBUTION_THREAD,
    .exclude_kernel = true,
    .exclude_hv = true,
    .enable_on_exec = true,
    .sample_id_all = true,
  };
  return event;
}

/* Make ATTR the event that reports tasks and mappings.  */

static void
track_tasks (struct perf_event_attr *attr)
{
  attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
}

static struct written_event
spe_event (const struct settings *settings)
{
  static const uint64_t filters[] = { [FILTER_BRANCHES] = SPE_BRANCHES,
				      [FILTER_TAKEN] = SPE_BRANCHES,
				      [FILTER_MEMORY] = SPE_LOADS | SPE_STORES,
				      [FILTER_NONE] = 0 };
  struct written_event event
    = basic_event (settings, SPE_PMU_NAME "//u", SAMPLING_EVENT_ID);

  event.attr.type = SPE_PMU_TYPE;
  event.attr.config = filters[settings->filter]
		      | (settings->timestamps ? SPE_TIMESTAMPS : 0)
		      | (settings->jitter ? SPE_JITTER : 0);
  if (settings->filter == FILTER_TAKEN)
    event.words[WRITTEN_ATTR_SIZE / 8] = SPE_NOT_TAKEN;
  return event;
}

static struct written_event
tracking_event (const struct settings *settings)
{
  struct written_event event
    = basic_event (settings, "dummy:u", TRACKING_EVENT_ID);

  event.attr.type = PERF_TYPE_SOFTWARE;
  event.attr.config = PERF_COUNT_SW_DUMMY;
  event.attr.sample_period = 1;
  event.attr.context_switch = settings->attribution == ATTRIBUTION_SWITCH
			      || settings->attribution == ATTRIBUTION_CPU_WIDE;
  track_tasks (&event.attr);
  return event;
}

static struct written_event
counter_event (const struct settings *settings, unsigned machine)
{
  struct written_event event
    = basic_event (settings, "instructions:u", SAMPLING_EVENT_ID);

  event.attr.type = PERF_TYPE_HARDWARE;
  event.attr.config = PERF_COUNT_HW_INSTRUCTIONS;
  if (settings->event == EVENT_CYCLES)
    {
      event.name = "cycles:u";
      event.attr.config = PERF_COUNT_HW_CPU_CYCLES;
    }
  else if (settings->event == EVENT_TAKEN_BRANCHES)
    {
      bool arm = machine == EM_AARCH64;
      event.name = arm ? "pc_write_retired:u" : "br_inst_retired.near_taken:u";
      event.attr.type = PERF_TYPE_RAW;
      event.attr.config = arm ? ARM_PC_WRITE_RETIRED : INTEL_NEAR_TAKEN;
    }

  event.attr.precise_ip = settings->skid ? 0 : 2;
  if (settings->source == SOURCE_BRANCH_STACK)
    event.attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER
				    | PERF_SAMPLE_BRANCH_ANY
				    | PERF_SAMPLE_BRANCH_TYPE_SAVE;
  track_tasks (&event.attr);
  return event;
}

size_t
perf_events_describe (const struct settings *settings, unsigned machine,
		      struct written_event events[MAX_WRITTEN_EVENTS])
{
  if (settings->source != SOURCE_SPE)
    {
      events[0] = counter_event (settings, machine);
      return 1;
    }

  events[0] = spe_event (settings);
  events[1] = tracking_event (settings);

  /* Only where it is needed: perf before 6.3 refuses the larger size.  */
  if (settings->filter == FILTER_TAKEN)
    events[0].attr.size = events[1].attr.size = WRITTEN_ATTR_SIZE + 8;
  return 2;
}
