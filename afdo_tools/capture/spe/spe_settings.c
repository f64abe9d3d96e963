/* How SPE was set up, and what that means for a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/spe/spe_settings.h"

#include "capture/spe/spe_packet.h"
#include "support/sorted_search.h"

/* The hardware counts its interval in units of this, up to 32 bits.  */
#define PERIOD_UNIT 256
#define MAX_PERIOD UINT64_C (0xffffff00)

#define CONFIG_PHYSICAL_TIME (1 << 2)
#define CONFIG_DISCARD (UINT64_C (1) << 35)
#define CONFIG2_MIN_LATENCY 0xfff

/* The types of operation that can be filtered.  */

enum operation_type
{
  TYPE_BRANCH = 1,
  TYPE_LOAD = 2,
  TYPE_STORE = 4,
  TYPE_SIMD = 8,
  TYPE_FLOAT = 16
};

static int
compare_cpus (const void *left, const void *right)
{
  const struct spe_cpu *a = left, *b = right;
  return AFDO_COMPARE (a->number, b->number);
}

/* Step over the next N words of WORDS, and return a cursor on them.  */

static struct afdo_cursor
take_words (struct afdo_cursor *words, uint64_t n)
{
  size_t size = 8 * MIN (n, afdo_cursor_left (words) / 8);
  return (struct afdo_cursor){ .data = afdo_cursor_take (words, size),
			       .size = size,
			       .big_endian = words->big_endian };
}

void
spe_info_parse (struct spe_info *info, struct afdo_cursor words)
{
  /* The first version has no number, and is known by its length.  */
  bool first_version = afdo_cursor_left (&words) <= 2 * 8;

  *info = (struct spe_info){ .pmu_type = afdo_cursor_u64 (&words) };
  if (first_version)
    return;

  uint64_t header_length = afdo_cursor_u64 (&words);
  struct afdo_cursor header = take_words (&words, header_length - 2);
  info->pmu_type = afdo_cursor_u64 (&header);

  for (uint64_t n = afdo_cursor_u64 (&header); n > 0; n--)
    {
      /* A magic number, the CPU and a length; then the MIDR comes first.  */
      afdo_cursor_u64 (&words);
      struct spe_cpu cpu = { .number = afdo_cursor_u64 (&words) };
      struct afdo_cursor fields
	= take_words (&words, afdo_cursor_u64 (&words));
      afdo_cursor_u64 (&fields);
      cpu.pmu_type = afdo_cursor_u64 (&fields);
      cpu.min_period = afdo_cursor_u64 (&fields);
      if (fields.overrun)
	break;
      AFDO_VEC_PUSH (info->cpus, cpu);
    }
  AFDO_VEC_SORT (info->cpus, compare_cpus);
}

static const struct perf_event *
event_of_type (const struct perf_events *events, uint64_t type)
{
  AFDO_VEC_FOR_EACH (event, events->list)
    if ((*event)->type == type)
      return *event;
  return NULL;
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

/* Set what SETTINGS say of the filters in CONFIG, the five words of an attr.
 */

static void
apply_filters (struct spe_settings *settings, const uint64_t *config)
{
  const uint64_t harmless = SPE_EVENT_RETIRED | SPE_EVENT_NOT_TAKEN;
  uint64_t required = config[1], excluded = config[3];

  if (passes_type_filters (config[0], TYPE_BRANCH))
    settings->recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN;

  /* A filter by the source of data, in the last word, drops only loads.  */
  if (config[4] == 0 && passes_type_filters (config[0], 0)
      && passes_type_filters (config[0], ~(unsigned) TYPE_BRANCH))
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
spe_settings_of (const struct spe_info *info, const struct perf_file *file,
		 uint32_t cpu)
{
  static const struct perf_event unknown_event;
  const struct perf_events *events = &file->events;
  struct spe_settings settings = { 0 };
  uint64_t min_period = PERIOD_UNIT;

  size_t n = COUNT_UP_TO (info->cpus, number, cpu);
  if (n > 0 && info->cpus.items[n - 1].number == cpu)
    {
      settings.event
	= event_of_type (events, info->cpus.items[n - 1].pmu_type);

      /* From Linux 6.17 the core's minimum is only advice.  */
      if (file->kernel_major < 6
	  || (file->kernel_major == 6 && file->kernel_minor < 17))
	min_period = MAX (min_period, info->cpus.items[n - 1].min_period);
    }
  if (!settings.event)
    settings.event = event_of_type (events, info->pmu_type);

  /* The file keeps the period that was asked for, not the driver's.  */
  const struct perf_event *event
    = settings.event ? settings.event : &unknown_event;
  settings.period = MIN (MAX (event->sample_period, min_period), MAX_PERIOD);
  settings.period -= settings.period % PERIOD_UNIT;
  settings.physical_time = event->config[0] & CONFIG_PHYSICAL_TIME;
  settings.discard = event->config[0] & CONFIG_DISCARD;
  apply_filters (&settings, event->config);
  return settings;
}
