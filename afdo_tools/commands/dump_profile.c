/* Choosing what to print of a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/dump_profile.h"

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
    case AFDO_EVIDENCE_FOREIGN:
      return "foreign";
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
	profile->facts = file->section.facts;
      else if (profile)
	profile->facts.evidence = AFDO_EVIDENCE_FOREIGN;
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

static int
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
dump_profile (const char *path, const struct dump_profile_options *options,
	      struct afdo_diagnostics *diag)
{
  struct afdo_profile_file file;

  if (!afdo_profile_file_open (&file, path, diag))
    return false;
  struct afdo_profile *profile = read_part (&file, options, diag);
  struct profile_view view
    = { .profile = profile,
	.version = file.version,
	.lowered = options->lowered || !file.has_section };
  afdo_profile_file_close (&file);
  if (!profile)
    return false;

  rank_functions (&view, options->function);
  bool found = !options->function || view.functions.length > 0;
  if (!found)
    afdo_error (diag,
		_ ("%s: no out-of-line function is called '%s'; "
		   "give a name as the whole dump shows it"),
		file.name, options->function);
  else if (options->json)
    dump_profile_json (&view);
  else
    dump_profile_text (&view, options->demangle);

  AFDO_VEC_FREE (view.functions);
  afdo_profile_free (profile);
  return found;
}
