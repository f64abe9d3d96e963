/* The names of a function's clones and parts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/clone_names.h"

/* The suffixes of the copies and pieces that are made after annotation.
   Others, such as ._omp_fn.0, name functions of their own.  */
static const char *const late_suffixes[]
  = { "cold", "constprop", "isra",  "llvm",  "localalias",
      "part", "lto_priv",  "clone", "__uniq" };

/* Return the length of the late suffix, with its number, at DOT, or 0.  */

static size_t
late_suffix_length (const char *dot)
{
  size_t length = strcspn (dot + 1, ".");

  for (size_t i = 0; i < ARRAY_SIZE (late_suffixes); i++)
    if (strlen (late_suffixes[i]) == length
	&& memcmp (dot + 1, late_suffixes[i], length) == 0)
      {
	const char *end = dot + 1 + length;
	size_t digits = *end ? strspn (end + 1, "0123456789") : 0;
	return 1 + length + (digits ? 1 + digits : 0);
      }
  return 0;
}

char *
strip_clone_suffixes (char *name)
{
  for (char *dot = strchr (name, '.'); dot; dot = strchr (dot, '.'))
    {
      size_t length = late_suffix_length (dot);
      if (length == 0)
	dot++;
      else
	memmove (dot, dot + length, strlen (dot + length) + 1);
    }
  return name;
}
