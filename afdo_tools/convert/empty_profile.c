/* Keeping a good profile from an empty one.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "convert/empty_profile.h"

#include "profile/profile_file.h"

bool
profile_is_empty (const struct afdo_profile *profile)
{
  AFDO_VEC_FOR_EACH (function, profile->functions)
    if ((*function)->head != 0 || afdo_instance_total (*function) != 0)
      return false;
  return true;
}

/* Return true if the file NAME is a profile for GCC without counts.  */

static bool
is_empty_for_gcc (const char *name)
{
  struct afdo_diagnostics ignored = { 0 };
  struct afdo_profile_file file;
  bool empty = afdo_profile_file_open (&file, name, &ignored);

  if (empty)
    {
      struct afdo_profile *profile = afdo_profile_new ();
      empty = afdo_profile_file_add (profile, &file, 1, 1, 1, &ignored)
	      && profile_is_empty (profile);
      afdo_profile_free (profile);
      afdo_profile_file_close (&file);
    }
  afdo_diagnostics_clear (&ignored);
  return empty;
}

/* Return true if the file NAME has only the lines that our text formats have
   without counts: lengths of 0, comments, and the header of BOLT's.  */

static bool
is_empty_text (const char *name)
{
  FILE *stream = fopen (name, "r");
  char *line = NULL;
  size_t size = 0;
  bool empty = stream != NULL;

  while (empty && getline (&line, &size, stream) >= 0)
    empty = strcmp (line, "0\n") == 0 || *line == '\n'
	    || strncmp (line, "//", 2) == 0
	    || strncmp (line, "no_lbr", 6) == 0;
  if (stream)
    fclose (stream);
  free (line);
  return empty;
}

bool
empty_profile_may_replace (const char *name, struct afdo_diagnostics *diag)
{
  struct stat status;

  return strcmp (name, "-") == 0 || stat (name, &status) != 0
	 || !S_ISREG (status.st_mode) || is_empty_text (name)
	 || is_empty_for_gcc (name)
	 || afdo_fail (
	   diag,
	   _ ("%s: not replaced, as the new profile is empty and "
	      "this file is not; remove it first if that is meant"),
	   name);
}
