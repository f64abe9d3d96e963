/* Printing a profile as text or JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DUMP_PROFILE_H
#define AFDO_DUMP_PROFILE_H

#include "profile/source_profile.h"
#include "support/diagnostic.h"

struct dump_profile_options
{
  bool json;

  /* Show what GCC reads, even if the file has the source profile.  */
  bool lowered;

  /* Show C++ names as the source has them.  JSON never does.  */
  bool demangle;

  /* The only name whose functions are shown, or NULL.  */
  const char *function;
};

/* A profile that is ready to print.  */

struct profile_view
{
  const struct afdo_profile *profile;

  /* The version of the file's stock part, and whether PROFILE is that.  */
  unsigned version;
  bool lowered;

  /* The functions to show, with their totals, hottest first.  */
  AFDO_VEC (struct ranked_function) functions;
  uint64_t total;
};

struct ranked_function
{
  const struct afdo_instance *instance;
  uint64_t total;
};

/* Print the profile in the file PATH to standard output.  */
extern bool dump_profile (const char *path,
			  const struct dump_profile_options *options,
			  struct afdo_diagnostics *diag);

/* The two forms of output.  */
extern void dump_profile_text (const struct profile_view *view, bool demangle);
extern void dump_profile_json (const struct profile_view *view);

/* Return a word for the kind of evidence that is bit number BIT, or NULL.  */
extern const char *evidence_name (unsigned bit);

#endif /* AFDO_DUMP_PROFILE_H */
