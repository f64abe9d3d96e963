/* Which profiles have counts on one scale.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An execution of a block takes anything from a tenth of a nanosecond to a
   microsecond, and a sample without its period stands for anything at all.  In
   a sum of such counts, one input would drown the others.  */

#include "profile/count_scale.h"

enum
{
  SCALE_EXECUTIONS = 1 << 0,
  SCALE_CYCLES = 1 << 1,
  SCALE_NANOSECONDS = 1 << 2,

  /* A sum of several scales, which the user has weighed.  */
  SCALE_WEIGHED = 1 << 3,

  /* Bare samples are alike only if their evidence is, so each of these is the
     place of a set of enum afdo_evidence.  */
  SAMPLES_SHIFT = 8,
  EVENTS_SHIFT = 16
};

/* Return the set of units that the counts with METADATA may be in.  */

static uint32_t
possible_units (const struct afdo_metadata *metadata)
{
  if (metadata->evidence == AFDO_EVIDENCE_FOREIGN)
    return AFDO_UNIT_SAMPLES;
  if (metadata->units != 0)
    return metadata->units;

  /* Older profiles do not record them.  */
  if (metadata->evidence != AFDO_EVIDENCE_TRACE
      && metadata->weight <= metadata->samples)
    return AFDO_UNIT_SAMPLES;
  return metadata->evidence == AFDO_EVIDENCE_SAMPLES
	   ? AFDO_UNIT_CYCLES | AFDO_UNIT_NANOSECONDS
	   : AFDO_UNIT_EXECUTIONS;
}

/* Return the scales that the counts with METADATA may be on, and set *COUNTS
   to what they are, in words.  */

static uint32_t
scales_of (const struct afdo_metadata *metadata, const char **counts)
{
  uint32_t units = possible_units (metadata);

  /* Traces are added with or without gaps.  */
  uint32_t as_trace = metadata->evidence == AFDO_EVIDENCE_TRACE
			? AFDO_EVIDENCE_TRACE << SAMPLES_SHIFT
			: 0;

  if (metadata->evidence == AFDO_EVIDENCE_FOREIGN)
    *counts = _ ("another tool's samples");
  else if (as_trace && units != AFDO_UNIT_EXECUTIONS)
    *counts = _ ("parts of a trace");
  else if (metadata->evidence & AFDO_EVIDENCE_FOREIGN
	   || (metadata->units & (metadata->units - 1)))
    {
      *counts = _ ("a weighted sum");
      return SCALE_WEIGHED;
    }
  else if (units == AFDO_UNIT_EXECUTIONS)
    {
      *counts = metadata->units
		  ? _ ("executions")
		  : _ ("an older profile's, taken for executions");
      return SCALE_EXECUTIONS | as_trace;
    }
  else if (units == AFDO_UNIT_EVENTS)
    {
      *counts = _ ("events that do not tell executions");
      return metadata->evidence << EVENTS_SHIFT;
    }
  else if (units == AFDO_UNIT_SAMPLES)
    *counts = metadata->evidence == AFDO_EVIDENCE_SAMPLES
		? _ ("samples without a period")
		: _ ("branches without a period");
  else
    {
      *counts = units == AFDO_UNIT_CYCLES	 ? _ ("cycles")
		: units == AFDO_UNIT_NANOSECONDS ? _ ("nanoseconds")
						 : _ ("time");
      return (units & AFDO_UNIT_CYCLES ? SCALE_CYCLES : 0)
	     | (units & AFDO_UNIT_NANOSECONDS ? SCALE_NANOSECONDS : 0);
    }
  return metadata->evidence << SAMPLES_SHIFT;
}

bool
afdo_scale_admit (struct afdo_scale *scale,
		  const struct afdo_metadata *metadata, const char *name,
		  struct afdo_diagnostics *diag)
{
  const char *counts;

  if (metadata->samples == 0 && !(metadata->evidence & AFDO_EVIDENCE_FOREIGN))
    return true;

  uint32_t scales = scales_of (metadata, &counts);
  bool other_event = scales >> SAMPLES_SHIFT && scale->event != 0
		     && metadata->event != 0
		     && scale->event != metadata->event;
  if (other_event)
    counts = _ ("another event or format");
  if (other_event || (scale->name && !(scale->shared & scales)))
    return afdo_fail (
      diag,
      _ ("%s: its counts (%s) cannot be added to those of %s (%s); "
	 "make a profile of each kind, and give each its --weight in "
	 "afdo_merge"),
      name, counts, scale->name, scale->counts);
  if (!scale->name || (scale->shared & scales) != scale->shared)
    {
      scale->shared = scale->name ? scale->shared & scales : scales;
      scale->name = name;
      scale->counts = counts;
    }
  scale->event = MAX (scale->event, metadata->event);
  return true;
}
