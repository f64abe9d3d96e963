/* Choosing what to print of a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/dump_profile.h"

#include "profile/merge.h"
#include "support/parallel.h"

const char *const event_names[] = { "mispredictions", "loads", "misses",
				    "last_level_misses", "load_cycles" };
const char *const evidence_names[]
  = { "samples", "spe", "branch-stacks", "foreign", "trace", NULL };
const char *const count_unit_names[]
  = { "executions", "cycles", "nanoseconds", "samples", "events", NULL };

/* Give VIEW the part that OPTIONS ask for of the one profile in its file.  */

static bool
read_part (struct profile_view *view,
	   const struct dump_profile_options *options,
	   struct afdo_diagnostics *diag)
{
  const struct afdo_profile_file *file = &view->file;
  const struct afdo_section *section = &file->section;

  view->lowered = options->lowered || !file->has_section;
  view->profile = view->lowered ? afdo_profile_file_lowered (file, diag)
				: afdo_profile_new ();
  if (!view->profile)
    return false;
  view->is_outline = !view->lowered && !options->function && !options->binary;
  if (view->is_outline)
    return afdo_section_outline (view->profile, section, afdo_default_jobs (),
				 diag);
  if (!view->lowered && !options->function)
    return afdo_section_add (view->profile, NULL, section, 1, 1,
			     afdo_default_jobs (), diag);

  view->profile->metadata = section->metadata;
  if (!file->has_section)
    view->profile->metadata.evidence = AFDO_EVIDENCE_FOREIGN;
  for (uint32_t i = 0; !view->lowered && i < section->n_symbols; i++)
    {
      /* A damaged name is for afdo_section_add_symbol to report.  */
      const char *name = afdo_section_string (section, AFDO_NAMES, i);
      if ((!name || strcmp (name, options->function) == 0)
	  && !afdo_section_add_symbol (view->profile, section, i, diag))
	return false;
    }

  /* A part of a profile, or what GCC reads of it, is of the same sources.  */
  for (uint32_t i = 0; i < section->n_symbols; i++)
    if (!afdo_section_add_fingerprints (view->profile, section, i, diag))
      return false;
  return true;
}

/* Give VIEW the sum of the profiles that are joined in its file, at PATH.  */

static bool
read_sum (struct profile_view *view, const char *path,
	  struct afdo_diagnostics *diag)
{
  struct afdo_merge_input input = { .path = path, .weight = 1 };
  struct afdo_merge_options options
    = { .jobs = afdo_default_jobs (), .opened = &view->file };
  struct afdo_merge_result result;

  if (!afdo_merge (&result, &input, 1, &options, diag))
    return false;
  afdo_warn (diag,
	     _ ("%s: this is the sum of the profiles that it holds, but GCC "
		"reads only the first; add them up with afdo_merge"),
	     view->name);
  view->profile = result.profile;
  return true;
}

bool
profile_view_read (struct profile_view *view, const char *path,
		   const struct dump_profile_options *options,
		   struct afdo_diagnostics *diag)
{
  struct afdo_profile_file *file = &view->file;

  *view = (struct profile_view){ 0 };
  if (!(options->lowered ? afdo_profile_file_open (file, path, diag)
			 : afdo_profile_file_open_joined (file, path, diag)))
    return false;
  view->name = file->name;
  view->version = file->version;

  bool ok = (afdo_profile_file_at_last (file) ? read_part (view, options, diag)
					      : read_sum (view, path, diag));
  if (!view->is_outline)
    afdo_profile_file_close (file);
  if (!ok)
    return false;

  AFDO_VEC_FOR_EACH (function, view->profile->functions)
    if (!options->function
	|| strcmp ((*function)->symbol->name, options->function) == 0)
      {
	struct afdo_ranked_instance entry
	  = { *function, afdo_instance_total (*function) };
	AFDO_VEC_PUSH (view->functions, entry);
	afdo_count_add (&view->total, entry.total);
      }
  AFDO_VEC_SORT (view->functions, afdo_compare_ranks);
  if (options->function && view->functions.length == 0)
    return afdo_fail (diag,
		      _ ("%s: no out-of-line function is called '%s'; "
			 "give a name as the whole dump shows it"),
		      view->name, options->function);
  return true;
}

const struct afdo_instance *
profile_view_function (const struct profile_view *view, size_t rank)
{
  const struct afdo_ranked_instance *ranked = &view->functions.items[rank];

  if (view->is_outline && rank > 0)
    afdo_instance_clear (ranked[-1].instance->symbol->function);
  if (view->is_outline)
    afdo_section_fill_in (view->profile, &view->file.section,
			  ranked->instance->symbol);
  return ranked->instance;
}

void
profile_view_fill_in_graph (const struct profile_view *view,
			    struct afdo_graph **graph)
{
  if (!view->is_outline)
    return;
  afdo_graph_free (*graph);
  *graph = afdo_graph_table_decode (&view->file.section.graphs,
				    graph - view->profile->graphs.items);
}

void
profile_view_free (struct profile_view *view)
{
  afdo_profile_file_close (&view->file);
  AFDO_VEC_FREE (view->functions);
  afdo_profile_free (view->profile);
}

bool
dump_profile (const char *path, const struct dump_profile_options *options,
	      struct afdo_diagnostics *diag)
{
  struct profile_view view;
  bool ok = profile_view_read (&view, path, options, diag);

  if (ok && options->html)
    ok = dump_profile_html (&view, options, diag);
  else if (ok && options->annotate)
    ok = dump_profile_source (&view, options, diag);
  else if (ok && options->json)
    dump_profile_json (&view);
  else if (ok)
    dump_profile_text (&view, options->demangle);
  profile_view_free (&view);
  return ok;
}
