/* Choosing what to print of a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/dump_profile.h"

#include "profile/fingerprint.h"
#include "profile/merge.h"
#include "profile/profile_file.h"
#include "support/parallel.h"

const char *
evidence_name (unsigned bit)
{
  switch (1u << bit)
    {
    case AFDO_EVIDENCE_SAMPLES:
      return "samples";
    case AFDO_EVIDENCE_SPE:
      return "spe";
    case AFDO_EVIDENCE_BRANCH_STACKS:
      return "branch-stacks";
    case AFDO_EVIDENCE_TRACE:
      return "trace";
    case AFDO_EVIDENCE_FOREIGN:
      return "foreign";
    default:
      return NULL;
    }
}

const char *
count_unit_name (unsigned bit)
{
  switch (1u << bit)
    {
    case AFDO_UNIT_EXECUTIONS:
      return "executions";
    case AFDO_UNIT_CYCLES:
      return "cycles";
    case AFDO_UNIT_NANOSECONDS:
      return "nanoseconds";
    case AFDO_UNIT_SAMPLES:
      return "samples";
    case AFDO_UNIT_EVENTS:
      return "events";
    default:
      return NULL;
    }
}

/* Return the part of FILE that OPTIONS ask for, or NULL.  */

static struct afdo_profile *
read_part (const struct afdo_profile_file *file,
	   const struct dump_profile_options *options,
	   struct afdo_diagnostics *diag)
{
  struct afdo_profile *profile;

  if (options->lowered || !file->has_section)
    {
      profile = afdo_profile_file_lowered (file, diag);
      if (profile && file->has_section)
	profile->metadata = file->section.metadata;
      else if (profile)
	profile->metadata.evidence = AFDO_EVIDENCE_FOREIGN;
      return profile;
    }

  profile = afdo_profile_new ();
  if (options->function ? afdo_section_add_function (profile, &file->section,
						     options->function, diag)
			: afdo_section_add (profile, &file->section, 1, 1,
					    afdo_default_jobs (), diag))
    return profile;
  afdo_profile_free (profile);
  return NULL;
}

/* Return the sum of the profiles that are joined in FILE, or NULL.  */

static struct afdo_profile *
read_sum (struct afdo_profile_file *file, struct afdo_diagnostics *diag)
{
  struct afdo_merge_input input = { .path = file->name, .weight = 1 };
  struct afdo_merge_options options
    = { .jobs = afdo_default_jobs (), .opened = file };
  struct afdo_merge_result result;

  if (!afdo_merge (&result, &input, 1, &options, diag))
    return NULL;
  afdo_warn (diag,
	     _ ("%s: this is the sum of the profiles that it holds, but GCC "
		"reads only the first; add them up with afdo_merge"),
	     file->name);
  return result.profile;
}

int
compare_ranks (const void *left, const void *right)
{
  const struct ranked_function *a = left, *b = right;

  if (a->total != b->total)
    return AFDO_COMPARE (b->total, a->total);
  return afdo_symbol_compare (a->instance->symbol, b->instance->symbol);
}

/* List in VIEW the functions called NAME, or all if that is null.  */

static void
rank_functions (struct profile_view *view, const char *name)
{
  AFDO_VEC_FOR_EACH (function, view->profile->functions)
    if (!name || strcmp ((*function)->symbol->name, name) == 0)
      {
	struct ranked_function entry
	  = { *function, afdo_instance_total (*function) };
	AFDO_VEC_PUSH (view->functions, entry);
	afdo_count_add (&view->total, entry.total);
      }
  AFDO_VEC_SORT (view->functions, compare_ranks);
}

bool
profile_view_read (struct profile_view *view, const char *path,
		   const struct dump_profile_options *options,
		   struct afdo_diagnostics *diag)
{
  struct afdo_profile_file file;

  *view = (struct profile_view){ 0 };
  if (!afdo_profile_file_open_joined (&file, path, diag))
    return false;
  view->name = file.name;
  view->version = file.version;

  bool is_sum = !options->lowered && !afdo_profile_file_at_last (&file);
  if (is_sum)
    view->profile = read_sum (&file, diag);
  else if (afdo_profile_file_check_last (&file, diag))
    {
      view->profile = read_part (&file, options, diag);
      view->lowered = options->lowered || !file.has_section;
    }

  /* A part of a profile, or what GCC reads of it, is of the same sources.  */
  bool ok = view->profile
	    && (!(options->lowered || options->function) || is_sum
		|| afdo_section_add_fingerprints (view->profile, &file.section,
						  diag));
  afdo_profile_file_close (&file);
  if (!ok)
    return false;

  rank_functions (view, options->function);
  if (options->function && view->functions.length == 0)
    return afdo_fail (diag,
		      _ ("%s: no out-of-line function is called '%s'; "
			 "give a name as the whole dump shows it"),
		      view->name, options->function);
  return true;
}

/* Move the lines that the tree INSTANCE has of the symbols that are EDITED to
   where no function has any.  */

static void
move_lines_away (struct afdo_instance *instance, const bool *edited)
{
  /* Lines have 16 bits.  */
  uint32_t step = edited[instance->symbol->id] ? 1 << 16 : 0;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    entry->position.line += step;
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      site->position.line += step;
      move_lines_away (site->callee, edited);
    }
}

void
profile_views_part_versions (struct profile_view views[2],
			     struct afdo_diagnostics *diag)
{
  struct afdo_profile *both = afdo_profile_new ();
  afdo_edits edits = { 0 };

  afdo_profile_add_fingerprints (both, views[0].profile);
  afdo_profile_add_fingerprints (both, views[1].profile);
  afdo_find_edits (&edits, both);
  if (edits.length > 0)
    {
      bool *edited = afdo_edited_symbols (views[1].profile, &edits);
      char *names = afdo_name_edits (&edits);

      AFDO_VEC_FOR_EACH (function, views[1].profile->functions)
	move_lines_away (*function, edited);
      afdo_warn (diag,
		 _ ("%s: it has another version of %s than %s; only their "
		    "totals are compared, and none of their lines overlap"),
		 views[1].name, names, views[0].name);
      free (names);
      free (edited);
    }
  AFDO_VEC_FREE (edits);
  afdo_profile_free (both);
}

void
profile_view_free (struct profile_view *view)
{
  AFDO_VEC_FREE (view->functions);
  afdo_profile_free (view->profile);
}

static bool
print_view (const struct profile_view *view,
	    const struct dump_profile_options *options,
	    struct afdo_diagnostics *diag)
{
  if (options->html)
    return dump_profile_html (view, options, diag);
  if (options->annotate)
    return dump_profile_source (view, options, diag);
  if (options->json)
    dump_profile_json (view);
  else
    dump_profile_text (view, options->demangle);
  return true;
}

bool
dump_profile (const char *path, const struct dump_profile_options *options,
	      struct afdo_diagnostics *diag)
{
  struct profile_view view;
  bool ok = profile_view_read (&view, path, options, diag)
	    && print_view (&view, options, diag);

  profile_view_free (&view);
  return ok;
}
