/* Adding counts by machine block to an earlier profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Any other change to the profile would change the code that GCC makes of it,
   and the new counts would no longer fit that.  */

#include "convert/refinement.h"

#include "binary/elf_image.h"
#include "profile/gcov_writer.h"
#include "profile/profile_file.h"
#include "profile/section_writer.h"

/* Return those machine graphs of CONVERSION that ran and were built with the
   profile in FIRST.  Give an error if there are none.  */

static struct afdo_graphs
take_graphs (struct conversion *conversion,
	     const struct afdo_profile_file *first,
	     struct afdo_diagnostics *diag)
{
  const char *binary = elf_image_path (conversion->image);
  struct afdo_graphs all
    = afdo_graphs_take_machine (&conversion->source->graphs);
  struct afdo_graphs found = { 0 };
  bool any_fit = false;

  AFDO_VEC_FOR_EACH (graph, all)
    if ((*graph)->unit == afdo_section_identity (&first->section))
      {
	any_fit = true;
	if ((*graph)->state == AFDO_GRAPH_RAN)
	  {
	    AFDO_VEC_PUSH (found, *graph);
	    *graph = NULL;
	  }
      }
  if (!any_fit)
    afdo_error (diag,
		_ ("%s: it was not built to refine %s; build it with -g, "
		   "-fplugin-arg-afdo-train and -fplugin-arg-afdo-profile=%s"),
		binary, first->name, first->name);
  else if (found.length == 0)
    afdo_error (diag,
		_ ("%s: there are no samples to refine %s with; record that "
		   "program for longer"),
		binary, first->name);
  afdo_graphs_free (&all);
  return found;
}

/* Write FIRST, with the machine graphs of CONVERSION, to its output.  */

static bool
refine (struct conversion *conversion, const struct afdo_profile_file *first,
	struct afdo_diagnostics *diag)
{
  unsigned jobs = conversion->options->jobs;
  struct afdo_graphs graphs = take_graphs (conversion, first, diag);
  uint64_t total = afdo_profile_total (conversion->source);

  afdo_profile_free (conversion->source);

  struct afdo_profile *source = conversion->source = afdo_profile_new ();
  bool ok
    = (!diag->error && afdo_profile_file_add (source, first, 1, 1, jobs, diag)
       && (conversion->lowered = afdo_profile_file_lowered (first, diag)));
  struct afdo_graphs former = afdo_graphs_take_machine (&source->graphs);

  /* Functions are compared whichever round their counts are from.  */
  conversion->n_refined = graphs.length;
  afdo_graphs_absorb (&source->graphs, &graphs, first->section.total_count,
		      MAX (total, 1));
  afdo_graphs_free (&former);
  return ok
	 && afdo_gcov_write (conversion->output, first->version,
			     conversion->lowered, afdo_section_finish (source),
			     diag);
}

bool
write_refinement (struct conversion *conversion, struct afdo_diagnostics *diag)
{
  struct afdo_profile_file first;
  bool ok
    = afdo_profile_file_open (&first, conversion->options->refined, diag);

  if (ok && !first.has_section)
    ok = afdo_fail (diag,
		    _ ("%s: another tool's profile cannot be refined; copy it "
		       "with afdo_merge, and build with the copy"),
		    first.name);
  ok = ok && refine (conversion, &first, diag);
  afdo_profile_file_close (&first);
  return ok;
}
