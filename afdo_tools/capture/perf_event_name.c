/* What the events of a capture count.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/perf_event.h"

enum
{
  TYPE_HARDWARE = 0,
  TYPE_SOFTWARE = 1,
  TYPE_RAW = 4,

  /* From here on, each machine numbers its PMUs in its own way.  */
  TYPE_FIRST_DYNAMIC = 6
};

/* The events that every machine has.  */

static const struct generic_event
{
  uint32_t type;
  uint32_t config;
  const char *name;
  const char *unit;
  enum event_merit merit;
} generic_events[]
  = { { TYPE_HARDWARE, 0, "cycles", "cycles", MERIT_CYCLES },
      { TYPE_HARDWARE, 1, "instructions", "instructions", MERIT_INSTRUCTIONS },
      { TYPE_HARDWARE, 2, "cache-references", NULL, MERIT_BIASED },
      { TYPE_HARDWARE, 3, "cache-misses", NULL, MERIT_BIASED },
      { TYPE_HARDWARE, 4, "branches", "branches", MERIT_BRANCHES },
      { TYPE_HARDWARE, 5, "branch-misses", NULL, MERIT_BIASED },
      { TYPE_HARDWARE, 6, "bus-cycles", NULL, MERIT_CLOCK },
      { TYPE_HARDWARE, 9, "ref-cycles", NULL, MERIT_CLOCK },
      { TYPE_SOFTWARE, 0, "cpu-clock", "nanoseconds", MERIT_CLOCK },
      { TYPE_SOFTWARE, 1, "task-clock", "nanoseconds", MERIT_CLOCK },
      { TYPE_SOFTWARE, 2, "page-faults", NULL, MERIT_BIASED },
      { TYPE_SOFTWARE, 3, "context-switches", NULL, MERIT_BIASED },
      { TYPE_SOFTWARE, 9, "dummy", NULL, MERIT_BIASED } };

/* What the names of a processor's own events give away.  The first word that
   a name holds decides.  */

static const struct
{
  const char *word;
  enum event_merit merit;
} telling_words[]
  = { { "mis", MERIT_BIASED },	  { "refill", MERIT_BIASED },
      { "stall", MERIT_BIASED },  { "mem", MERIT_BIASED },
      { "cache", MERIT_BIASED },  { "access", MERIT_BIASED },
      { "fault", MERIT_BIASED },  { "tlb", MERIT_BIASED },
      { "br_", MERIT_BRANCHES },  { "branch", MERIT_BRANCHES },
      { "brn", MERIT_BRANCHES },  { "inst", MERIT_INSTRUCTIONS },
      { "cycles", MERIT_CYCLES }, { "clk", MERIT_CYCLES } };

/* Return the entry of generic_events for EVENT, or NULL.  */

static const struct generic_event *
find_generic (const struct perf_event *event)
{
  /* On a hybrid processor, the high half says which kind of core counts.  */
  for (size_t i = 0; i < ARRAY_SIZE (generic_events); i++)
    if (generic_events[i].type == event->type
	&& generic_events[i].config == (uint32_t) event->config[0])
      return &generic_events[i];
  return NULL;
}

bool
perf_event_counts_cycles (const struct perf_event *event)
{
  const struct generic_event *generic = find_generic (event);

  return generic && generic->merit == MERIT_CYCLES;
}

/* Return the name of the PMU of EVENT, or NULL.  */

static const char *
pmu_name (const struct perf_events *events, const struct perf_event *event)
{
  AFDO_VEC_FOR_EACH (pmu, events->pmus)
    if (pmu->type == event->type)
      return pmu->name;
  return NULL;
}

/* Return true if EVENT is one of a processor core's own, by its number.  */

static bool
is_core_event (const struct perf_events *events,
	       const struct perf_event *event)
{
  const char *pmu = pmu_name (events, event);

  return event->type == TYPE_RAW
	 || (event->type >= TYPE_FIRST_DYNAMIC
	     && (!pmu || strncmp (pmu, "cpu", 3) == 0
		 || strncmp (pmu, "armv", 4) == 0
		 || strncmp (pmu, "apple_", 6) == 0));
}

/* Return a new string that names EVENT by its numbers, in a way that holds on
   other machines and for the other kind of core.  */

static char *
numeric_name (const struct perf_events *events, const struct perf_event *event)
{
  const char *pmu = pmu_name (events, event);

  if (is_core_event (events, event))
    return afdo_format ("r%" PRIx64, event->config[0]);
  if (event->type >= TYPE_FIRST_DYNAMIC)
    return afdo_format ("%s/config=%#" PRIx64 "/", pmu, event->config[0]);
  return afdo_format ("%" PRIu32 ":%#" PRIx32, event->type,
		      (uint32_t) event->config[0]);
}

char *
perf_event_name (const struct perf_events *events,
		 const struct perf_event *event)
{
  const struct generic_event *generic = find_generic (event);

  if (event->name)
    return xstrdup (event->name);
  return generic ? xstrdup (generic->name) : numeric_name (events, event);
}

/* Return the merit of a processor's own event that is called NAME.  */

static enum event_merit
guess_merit (const char *name)
{
  for (size_t i = 0; i < ARRAY_SIZE (telling_words); i++)
    if (strcasestr (name, telling_words[i].word))
      return telling_words[i].merit;
  return MERIT_UNKNOWN;
}

/* Give SOURCE the MERIT of its event, as far as its evidence allows.  */

static void
set_merit (struct capture_source *source, enum event_merit merit)
{
  /* Alone, samples of branches show only where blocks end.  */
  source->merit
    = merit == MERIT_BRANCHES && source->evidence == EVIDENCE_SAMPLES
	? MERIT_UNKNOWN
	: merit;
}

void
perf_event_describe (const struct perf_events *events,
		     const struct perf_event *event,
		     struct capture_source *source)
{
  const struct generic_event *generic = find_generic (event);

  source->name = perf_event_name (events, event);
  source->unit = generic && generic->unit ? xstrdup (generic->unit)
					  : numeric_name (events, event);
  if (generic)
    set_merit (source, generic->merit);
  else if (event->type != TYPE_RAW && event->type < TYPE_FIRST_DYNAMIC)
    set_merit (source, MERIT_BIASED);
  else
    set_merit (source, guess_merit (source->name));
}

char *
perf_event_plain_name (const char *name)
{
  static const char *const aliases[][2]
    = { { "cpu-cycles", "cycles" }, { "branch-instructions", "branches" } };
  const char *slash = strchr (name, '/');

  /* The name is EVENT:MODIFIERS, EVENT/TERMS/ or PMU/EVENT,TERMS/.  */
  if (slash && slash[1 + strcspn (slash + 1, "/,:=")] != '='
      && slash[1] != '/')
    name = slash + 1;

  size_t length = strcspn (name, "/,:");
  for (size_t i = 0; i < ARRAY_SIZE (aliases); i++)
    if (strncmp (name, aliases[i][0], length) == 0 && !aliases[i][0][length])
      return xstrdup (aliases[i][1]);
  return xstrndup (name, length);
}

void
perf_event_describe_name (const char *name, struct capture_source *source)
{
  char *plain = perf_event_plain_name (name);

  source->name = xstrdup (name);
  source->unit = xstrdup (plain);
  set_merit (source, guess_merit (name));
  for (size_t i = 0; i < ARRAY_SIZE (generic_events); i++)
    if (strcmp (plain, generic_events[i].name) == 0)
      {
	free (source->unit);
	source->unit = xstrdup (generic_events[i].unit ?: plain);
	set_merit (source, generic_events[i].merit);
      }

  /* A raw event is known only by its terms.  */
  if (strchr (name, '=') && source->merit == MERIT_UNKNOWN)
    source->unit = reconcat (source->unit, name, NULL);
  free (plain);
}
