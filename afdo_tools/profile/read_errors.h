/* The ways in which reading a profile can fail.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_READ_ERRORS_H
#define AFDO_READ_ERRORS_H

#include "profile/file_format.h"
#include "profile/source_profile.h"
#include "support/diagnostic.h"

/* Each of these records an error about the file NAME and returns false.  */

static inline bool
fail_cut_short (struct afdo_diagnostics *diag, const char *name)
{
  return afdo_fail (
    diag, _ ("%s: the profile is cut short; copy or create it again"), name);
}

/* WHAT, a translated phrase, names the part that is wrong.  */

static inline bool
fail_damaged (struct afdo_diagnostics *diag, const char *name,
	      const char *what)
{
  return afdo_fail (
    diag, _ ("%s: the profile is damaged in %s; copy or create it again"),
    name, what);
}

static inline bool
fail_too_deep (struct afdo_diagnostics *diag, const char *name)
{
  return afdo_fail (
    diag,
    _ ("%s: an inline stack is deeper than %d "
       "(AFDO_MAX_PROFILE_DEPTH); the profile is probably damaged"),
    name, AFDO_MAX_PROFILE_DEPTH);
}

static inline bool
fail_long_file_name (struct afdo_diagnostics *diag, const char *name)
{
  return afdo_fail (
    diag,
    _ ("%s: a source file name is longer than %d bytes "
       "(AFDO_MAX_PROFILE_FILE_NAME); the profile is probably damaged"),
    name, AFDO_MAX_PROFILE_FILE_NAME);
}

/* Say that the file NAME has a key that no table has.  */

static inline void
warn_of_unknown_field (struct afdo_diagnostics *diag, const char *name)
{
  afdo_warn (diag,
	     _ ("%s: leaving out data that a newer afdo-tools added; "
		"upgrade to keep it"),
	     name);
}

#endif /* AFDO_READ_ERRORS_H */
