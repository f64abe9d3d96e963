/* Leaving the folders of a checkout out of a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "convert/short_paths.h"

#include "profile/section_reader.h"
#include "profile/section_writer.h"
#include "support/symbol_name.h"

/* Order symbols by their functions, and by the base names of their files
   without a line.  Those that come out equal are namesakes or clones.  */

static int
compare_symbols (const void *left, const void *right)
{
  const struct afdo_symbol *a = *(struct afdo_symbol *const *) left;
  const struct afdo_symbol *b = *(struct afdo_symbol *const *) right;
  const char *x = lbasename (a->file), *y = lbasename (b->file);
  size_t length = strcspn (x, ":");

  return (AFDO_COMPARE (afdo_hash_function (a->name),
			afdo_hash_function (b->name))
	    ?: AFDO_COMPARE (length, strcspn (y, ":"))
	    ?: strncmp (x, y, length));
}

/* Take from the files of the N SYMBOLS the folders that they all begin with.
   Those that differed still do.  */

static void
drop_common_folders (struct afdo_symbol **symbols, size_t n)
{
  const char *first = symbols[0]->file;
  size_t length = lbasename (first) - first;

  for (size_t i = 1; i < n; i++)
    while (length > 0
	   && (first[length - 1] != '/'
	       || strncmp (symbols[i]->file, first, length) != 0))
      length--;
  for (size_t i = 0; i < n; i++)
    symbols[i]->file += length;
}

bool
shorten_paths (struct afdo_profile **profile, const char *name, unsigned jobs,
	       struct afdo_diagnostics *diag)
{
  AFDO_VEC (struct afdo_symbol *) symbols = { 0 };

  AFDO_VEC_FOR_EACH (symbol, (*profile)->symbols)
    AFDO_VEC_PUSH (symbols, *symbol);
  AFDO_VEC_SORT (symbols, compare_symbols);
  for (size_t first = 0, end = 1; first < symbols.length; end++)
    if (end == symbols.length
	|| compare_symbols (&symbols.items[first], &symbols.items[end]) != 0)
      {
	drop_common_folders (&symbols.items[first], end - first);
	first = end;
      }
  AFDO_VEC_FREE (symbols);

  /* The symbols can no longer be looked up, so make the profile afresh.  */
  afdo_buffer bytes = { 0 };
  struct afdo_section section = { 0 };
  afdo_section_encode (&bytes, *profile);
  afdo_profile_free (*profile);
  *profile = afdo_profile_new ();

  bool ok
    = (afdo_section_open (&section, name, bytes.items, bytes.length, diag)
       && afdo_section_add (*profile, NULL, &section, 1, 1, jobs, diag));
  afdo_section_close (&section);
  AFDO_VEC_FREE (bytes);
  afdo_profile_sort (*profile);
  return ok;
}
