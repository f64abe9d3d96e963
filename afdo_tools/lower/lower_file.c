/* Lowering a profile while its source is being encoded.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower.h"

#include "profile/gcov_writer.h"
#include "profile/section_writer.h"
#include "support/parallel.h"

/* The two parts of a file, as they are being made.  */

struct file_parts
{
  struct afdo_profile *source;
  unsigned release, jobs;
  struct afdo_profile *lowered;
  afdo_buffer section;
};

/* Make part number INDEX of the file_parts CONTEXT.  The section takes one
   thread, and so do the first steps of lowering.  */

static bool
make_part (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct file_parts *parts = context;

  if (index == 0)
    parts->lowered = afdo_lower (parts->source, parts->release, parts->jobs);
  else
    parts->section = afdo_section_finish (parts->source);
  return true;
}

bool
afdo_lower_to_file (const char *name, struct afdo_profile *source,
		    unsigned release, unsigned jobs,
		    struct afdo_profile **lowered,
		    struct afdo_diagnostics *diag)
{
  struct file_parts parts = { source, release, .jobs = jobs };

  afdo_parallel_nest (jobs, 2, make_part, &parts);
  *lowered = parts.lowered;
  return afdo_gcov_write (name, afdo_release_gcov_version (release),
			  parts.lowered, parts.section, diag);
}
