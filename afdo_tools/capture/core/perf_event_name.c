/* What the events of a capture count.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/perf_event.h"

/* The type of an event whose number differs between processors.  */
#define TYPE_NONE INT32_MAX

/* The events that we know.  One has a row for each name and number that it
   goes by, such as on the two kinds of core of a hybrid processor.  */

static const struct known_event
{

  uint32_t type;
  uint32_t config;
  const char *name;
  enum event_rank rank;
  enum period_unit period_unit;
} known_events[] = {
  { PERF_TYPE_HARDWARE, 0, "cycles", RANK_CYCLES, PERIOD_CYCLES },
  { PERF_TYPE_HARDWARE, 1, "instructions", RANK_INSTRUCTIONS,
    PERIOD_INSTRUCTIONS },
  { PERF_TYPE_HARDWARE, 2, "cache-references", RANK_BIASED, PERIOD_OTHER },
  { PERF_TYPE_HARDWARE, 3, "cache-misses", RANK_BIASED, PERIOD_OTHER },
  { PERF_TYPE_HARDWARE, 4, "branches", RANK_BRANCHES, PERIOD_BRANCHES },
  { PERF_TYPE_HARDWARE, 5, "branch-misses", RANK_BIASED, PERIOD_OTHER },
  { PERF_TYPE_HARDWARE, 6, "bus-cycles", RANK_CLOCK, PERIOD_OTHER },
  { PERF_TYPE_HARDWARE, 9, "ref-cycles", RANK_CLOCK, PERIOD_OTHER },
  { PERF_TYPE_SOFTWARE, 0, "cpu-clock", RANK_CLOCK, PERIOD_NANOSECONDS },
  { PERF_TYPE_SOFTWARE, 1, "task-clock", RANK_CLOCK, PERIOD_NANOSECONDS },
  { PERF_TYPE_SOFTWARE, 2, "page-faults", RANK_BIASED, PERIOD_OTHER },
  { PERF_TYPE_SOFTWARE, 3, "context-switches", RANK_BIASED, PERIOD_OTHER },
  { PERF_TYPE_SOFTWARE, 9, "dummy", RANK_BIASED, PERIOD_OTHER },

#define TAKEN RANK_BRANCHES, PERIOD_TAKEN_BRANCHES
#define BRANCHES RANK_BRANCHES, PERIOD_BRANCHES
#define INSTRUCTIONS RANK_INSTRUCTIONS, PERIOD_INSTRUCTIONS

  /* afdo_record's bursts.  */
  { TYPE_NONE, 0, "followed_branches", TAKEN },

  /* Intel's.  */
  { PERF_TYPE_RAW, 0x20c4, "br_inst_retired.near_taken", TAKEN },
  { PERF_TYPE_RAW, 0xc0c4, "br_inst_retired.near_taken", TAKEN },
  { TYPE_NONE, 0, "br_inst_exec.taken", TAKEN },
  { TYPE_NONE, 0, "br_inst_retired.all_branches", BRANCHES },
  { TYPE_NONE, 0, "inst_retired.any", INSTRUCTIONS },
  { TYPE_NONE, 0, "inst_retired.any_p", INSTRUCTIONS },
  { TYPE_NONE, 0, "inst_retired.prec_dist", INSTRUCTIONS },
  { TYPE_NONE, 0, "cpu_clk_unhalted.thread", RANK_CYCLES, PERIOD_CYCLES },
  { TYPE_NONE, 0, "cpu_clk_unhalted.thread_p", RANK_CYCLES, PERIOD_CYCLES },

  /* AMD's.  */
  { TYPE_NONE, 0, "ex_ret_brn_tkn", TAKEN },
  { TYPE_NONE, 0, "branch-brs", TAKEN },
  { TYPE_NONE, 0, "ex_ret_brn", BRANCHES },
  { TYPE_NONE, 0, "ex_ret_instr", INSTRUCTIONS },

  /* Arm's.  The first counts the records that BRBE captures.  */
  { PERF_TYPE_RAW, 0x811f, "brb_filtrate", TAKEN },
  { TYPE_NONE, 0, "pc_write_retired", TAKEN },
  { TYPE_NONE, 0, "br_retired", BRANCHES },
  { TYPE_NONE, 0, "inst_retired", INSTRUCTIONS },
  { TYPE_NONE, 0, "cpu_cycles", RANK_CYCLES, PERIOD_CYCLES },
};

/* What the names of a processor's own events give away.  The first word that
   a name holds decides.  */

static const struct
{
  const char *word;
  enum event_rank rank;
} telling_words[] = { { "mis", RANK_BIASED },	 { "refill", RANK_BIASED },
		      { "stall", RANK_BIASED },	 { "mem", RANK_BIASED },
		      { "cache", RANK_BIASED },	 { "access", RANK_BIASED },
		      { "fault", RANK_BIASED },	 { "tlb", RANK_BIASED },
		      { "br_", RANK_BRANCHES },	 { "branch", RANK_BRANCHES },
		      { "brn", RANK_BRANCHES },	 { "inst", RANK_INSTRUCTIONS },
		      { "cycles", RANK_CYCLES }, { "clk", RANK_CYCLES } };

/* Return the known event with TYPE and CONFIG, or NULL.  */

static const struct known_event *
find_number (uint32_t type, uint64_t config)
{
  for (size_t i = 0; i < ARRAY_SIZE (known_events); i++)
    if (known_events[i].type == type && known_events[i].config == config)
      return &known_events[i];
  return NULL;
}

/* Return the known event that EVENT is, if every machine has it.  */

static const struct known_event *
find_generic (const struct perf_event *event)
{
  /* On a hybrid processor, the high half says which kind of core counts.  */
  return event->type <= PERF_TYPE_SOFTWARE
	   ? find_number (event->type, (uint32_t) event->config[0])
	   : NULL;
}

/* Return the known event that is called NAME in full, or NULL.  */

static const struct known_event *
find_name (const char *name)
{
  char *plain = perf_event_plain_name (name), *end;
  const struct known_event *known = NULL;

  for (size_t i = 0; !known && i < ARRAY_SIZE (known_events); i++)
    if (strcasecmp (plain, known_events[i].name) == 0)
      known = &known_events[i];
  if (!known && *plain == 'r')
    {
      uint64_t config = strtoull (plain + 1, &end, 16);
      known = *end ? NULL : find_number (PERF_TYPE_RAW, config);
    }
  free (plain);
  return known;
}

enum period_unit
perf_event_name_period_unit (const char *name)
{
  const struct known_event *known = find_name (name);

  return known ? known->period_unit : PERIOD_OTHER;
}

enum period_unit
perf_event_period_unit (const struct perf_event *event)
{
  const struct known_event *generic = find_generic (event);

  return generic ? generic->period_unit
		 : perf_event_name_period_unit (event->name ?: "");
}

/* Return true if the event NAME is given by its number or its terms.  */

static bool
is_numeric (const char *name)
{
  char *plain = perf_event_plain_name (name);
  bool numeric
    = strchr (name, '=') || strchr (plain, ' ')
      || (*plain == 'r'
	  && !plain[1 + strspn (plain + 1, "0123456789abcdefABCDEFx")]);

  free (plain);
  return numeric;
}

/* Return the rank of a processor's own event that is called NAME.  */

static enum event_rank
guess_rank (const char *name)
{
  for (size_t i = 0; i < ARRAY_SIZE (telling_words); i++)
    if (strcasestr (name, telling_words[i].word))
      return telling_words[i].rank;
  return RANK_UNKNOWN;
}

/* Describe SOURCE, which has its name, as that of the event KNOWN.  If that is
   NULL, its unit is the new string UNIT.  */

static void
describe (struct capture_source *source, const struct known_event *known,
	  char *unit)
{
  source->unit = unit;
  source->rank = RANK_UNKNOWN;
  source->period_unit = PERIOD_OTHER;
  if (known)
    {
      free (unit);
      source->unit
	= xstrdup (known->period_unit == PERIOD_NANOSECONDS ? "nanoseconds"
							    : known->name);
    }

  /* Alone, samples of branches show only where blocks end.  */
  enum event_rank rank = known ? known->rank : guess_rank (source->name);
  if (rank == RANK_BRANCHES && source->evidence == EVIDENCE_SAMPLES)
    return;
  source->rank = rank;
  if (known)
    source->period_unit = known->period_unit;
}

void
perf_event_describe (const struct perf_events *events,
		     const struct perf_event *event,
		     struct capture_source *source)
{
  const struct known_event *known = find_generic (event);
  const char *pmu = NULL;

  AFDO_VEC_FOR_EACH (other, events->pmus)
    if (!pmu && other->type == event->type)
      pmu = other->name;

  /* Each machine numbers the PMUs after the fixed types in its own way.  Those
     of the cores go by one name for a number, whatever the machine.  */
  bool fixed = event->type <= PERF_TYPE_BREAKPOINT;
  bool core = fixed ? event->type == PERF_TYPE_RAW
		    : !pmu || strncmp (pmu, "cpu", 3) == 0
			|| strncmp (pmu, "armv", 4) == 0
			|| strncmp (pmu, "apple_", 6) == 0;
  char *unit
    = core    ? afdo_format ("r%" PRIx64, event->config[0])
      : fixed ? afdo_format ("%" PRIu32 ":%#" PRIx32, event->type,
			     (uint32_t) event->config[0])
	      : afdo_format ("%s/config=%#" PRIx64 "/", pmu, event->config[0]);
  source->name = xstrdup (event->name ?: known ? known->name : unit);

  /* A number can change its meaning with the processor, and each kind of core
     has its own for an event, so a name decides.  */
  if (core && is_numeric (source->name))
    known = find_name (source->name)
	      ?: find_number (PERF_TYPE_RAW, event->config[0]);
  else if (core)
    {
      known = find_name (source->name);
      free (unit);
      unit = perf_event_plain_name (source->name);
    }
  describe (source, known, unit);
  if (fixed && !core && !known)
    source->rank = RANK_BIASED;
}

void
perf_event_describe_name (const char *name, struct capture_source *source)
{
  source->name = xstrdup (name);
  describe (source, find_name (name), perf_event_plain_name (name));

  /* A raw event is known only by its terms.  */
  if (strchr (name, '=') && source->rank == RANK_UNKNOWN && !find_name (name))
    {
      free (source->unit);
      source->unit = xstrdup (name);
    }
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
