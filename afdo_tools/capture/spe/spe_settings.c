/* How SPE was set up, and what that means for a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/spe/spe_settings.h"

#include "capture/spe/spe_packet.h"

/* The hardware counts its interval in units of this, up to 32 bits.  */
#define PERIOD_UNIT 256
#define MAX_PERIOD UINT64_C (0xffffff00)

#define CONFIG_PHYSICAL_TIME (1 << 2)
#define CONFIG_DISCARD (UINT64_C (1) << 35)
#define CONFIG2_MIN_LATENCY 0xfff

/* The types of operation that can be filtered.  Loads and stores lie between
   the first two.  */
#define TYPE_BRANCH 1u
#define TYPE_SIMD 8u
#define TYPE_FLOAT 16u

/* Return the event of FILE that has the PMU TYPE, or else OTHERWISE.  */

static const struct perf_event *
event_of_type (const struct perf_file *file, uint64_t type,
	       const struct perf_event *otherwise)
{
  AFDO_VEC_FOR_EACH (event, file->events.list)
    if ((*event)->type == type)
      return *event;
  return otherwise;
}

/* Return the event of FILE that INFO gives CPU.  Set *MIN_PERIOD to the least
   period of that core, if INFO has it.  */

static const struct perf_event *
find_event (const struct perf_file *file, struct afdo_cursor info,
	    uint32_t cpu, uint64_t *min_period)
{
  static const struct perf_event unknown;

  /* The first version has no number, and is known by its length.  */
  if (info.size <= 2 * 8)
    return event_of_type (file, afdo_cursor_u64 (&info), &unknown);

  afdo_cursor_u64 (&info);
  struct afdo_cursor header
    = afdo_cursor_words (&info, afdo_cursor_u64 (&info) - 2);
  const struct perf_event *event
    = event_of_type (file, afdo_cursor_u64 (&header), &unknown);

  for (uint64_t n = afdo_cursor_u64 (&header); n > 0; n--)
    {
      /* A magic number, the CPU and a length; then its MIDR, its PMU's type
	 and its least period.  */
      afdo_cursor_u64 (&info);
      uint64_t number = afdo_cursor_u64 (&info);
      struct afdo_cursor fields
	= afdo_cursor_words (&info, afdo_cursor_u64 (&info));
      if (fields.size < 3 * 8)
	break;
      if (number == cpu)
	{
	  *min_period = perf_word_at (&fields, 2 * 8);
	  return event_of_type (file, perf_word_at (&fields, 8), event);
	}
    }
  return event;
}

/* Whether the type filters in CONFIG pass an operation that is of TYPES.  A
   filter with its mask bit set must be met exactly.  Of the other filters
   that are set, any one will do.  */

static bool
passes_type_filters (uint64_t config, unsigned types)
{
  unsigned filters = ((config >> 32 & 7) | (config >> 39 & 1) * TYPE_SIMD
		      | (config >> 41 & 1) * TYPE_FLOAT);
  unsigned masks = ((config >> 36 & 7) | (config >> 40 & 1) * TYPE_SIMD
		    | (config >> 42 & 1) * TYPE_FLOAT);
  unsigned choices = filters & ~masks;

  return ((types & masks) == (filters & masks)
	  && (choices == 0 || (types & choices) != 0));
}

/* Set what SETTINGS say of the filters in CONFIG, an attr's five words.  */

static void
apply_filters (struct spe_settings *settings, const uint64_t *config)
{
  const uint64_t harmless = SPE_EVENT_RETIRED | SPE_EVENT_NOT_TAKEN;
  uint64_t required = config[1], excluded = config[3];

  if (passes_type_filters (config[0], TYPE_BRANCH))
    settings->recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN;

  /* A filter by the source of data, in the last word, drops only loads.  */
  if (config[4] == 0 && passes_type_filters (config[0], 0)
      && passes_type_filters (config[0], ~TYPE_BRANCH))
    settings->recorded |= RECORDED_OTHER;

  if (required & SPE_EVENT_NOT_TAKEN)
    settings->recorded &= RECORDED_NOT_TAKEN;
  if (excluded & SPE_EVENT_NOT_TAKEN)
    settings->recorded &= ~RECORDED_NOT_TAKEN;

  if (required & ~harmless)
    settings->bias = "event_filter";
  else if (excluded & ~(uint64_t) SPE_EVENT_NOT_TAKEN)
    settings->bias = "inv_event_filter";
  else if (config[2] & CONFIG2_MIN_LATENCY)
    settings->bias = "min_latency";
  else if (config[4] != 0 && !settings->recorded)
    settings->bias = "inv_data_src_filter";
}

struct spe_settings
spe_settings_of (const struct perf_file *file, struct afdo_cursor info,
		 uint32_t cpu)
{
  uint64_t min_period = 0;
  const struct perf_event *event = find_event (file, info, cpu, &min_period);
  uint64_t period = MAX (event->sample_period, PERIOD_UNIT);

  /* The file keeps the period that was asked for, not the driver's.  From
     Linux 6.17 the core's minimum is only advice.  */
  if (file->kernel_major < 6
      || (file->kernel_major == 6 && file->kernel_minor < 17))
    period = MAX (period, min_period);

  struct spe_settings settings = {
    .event = event,
    .period = MIN (period - period % PERIOD_UNIT, MAX_PERIOD),
    .physical_time = event->config[0] & CONFIG_PHYSICAL_TIME,
    .discard = event->config[0] & CONFIG_DISCARD,
  };
  apply_filters (&settings, event->config);
  return settings;
}
