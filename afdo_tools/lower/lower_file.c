/* Lowering a profile while its source is being encoded.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower.h"

#include "lower/lower_plan.h"
#include "profile/gcov_writer.h"
#include "profile/section_writer.h"
#include "support/parallel.h"

#include <malloc.h>

/* The two parts of a file, as they are being made.  */

struct file_parts
{
  struct afdo_profile *source;
  unsigned release, jobs;
  struct lowering lowering;
  afdo_buffer section;
};

/* For the file_parts CONTEXT, begin to lower the source if INDEX is 0, and
   else encode it.  Each takes about as long, and mostly one thread.  */

static bool
use_source (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct file_parts *parts = context;

  if (index == 0)
    lower_begin (&parts->lowering, parts->source, parts->release, parts->jobs);
  else
    parts->section = afdo_section_finish (parts->source);
  return true;
}

/* Likewise release the source, or else make the lowered trees in its room.  */

static bool
replace_source (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct file_parts *parts = context;

  if (index == 0)
    afdo_profile_free (parts->source);
  else
    lower_end (&parts->lowering);
  return true;
}

bool
afdo_lower_to_file (const char *name, struct afdo_profile *source,
		    unsigned release, unsigned jobs,
		    struct afdo_profile **lowered,
		    struct afdo_diagnostics *diag)
{
  struct file_parts parts = { source, release, .jobs = jobs };

  afdo_parallel_nest (jobs, 2, use_source, &parts);
  afdo_parallel_nest (jobs, 2, replace_source, &parts);

  /* The stock part is too large for the gaps that all this has left.  */
  malloc_trim (0);
  *lowered = parts.lowering.lowered;
  return afdo_gcov_write (name, afdo_release_gcov_version (release), *lowered,
			  parts.section, diag);
}
