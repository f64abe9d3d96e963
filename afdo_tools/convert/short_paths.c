/* Keeping the folders of a build out of its profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A file keeps its base name, and as many folders as tell it from the others
   of that name.  Those include the main files of all units, so that a path
   does not depend on which of them ran, and the profiles of a fleet agree.  */

#include "convert/short_paths.h"

#include "dwarf/debug_info.h"
#include "profile/source_profile.h"

/* The path of a file, without the line that a symbol may have after it.  */

struct path
{
  const char *text;
  size_t base, length;

  /* NULL, or where to put what is kept of TEXT.  */
  const char **kept;
};

typedef AFDO_VEC (struct path) path_vec;

void
note_unit_paths (struct conversion *conversion)
{
  for (size_t i = 0; i < debug_info_n_units (conversion->debug_info); i++)
    {
      char *path = debug_info_unit_path (conversion->debug_info, i);
      if (path)
	afdo_put_bytes (&conversion->unit_paths, path, strlen (path) + 1);
      free (path);
    }
}

/* Append TEXT to PATHS with KEPT, if it has a folder.  */

static void
add_path (path_vec *paths, const char *text, const char **kept)
{
  size_t base = lbasename (text) - text;

  if (base > 0)
    AFDO_VEC_PUSH (
      *paths,
      (struct path){ text, base, base + strcspn (text + base, ":"), kept });
}

static int
compare_base_names (const struct path *a, const struct path *b)
{
  return (
    AFDO_COMPARE (a->length - a->base, b->length - b->base)
      ?: memcmp (a->text + a->base, b->text + b->base, a->length - a->base));
}

/* Order paths by base name, and then by folder.  */

static int
compare_paths (const void *left, const void *right)
{
  const struct path *a = left, *b = right;

  return (compare_base_names (a, b) ?: AFDO_COMPARE (a->base, b->base)
	    ?: memcmp (a->text, b->text, a->base));
}

/* Return the offset from which the absolute PATH must be kept to tell it from
   OTHER, another of its base name.  */

static size_t
telling_offset (const struct path *path, const struct path *other)
{
  size_t shared = path->base;

  for (size_t i = path->base, j = other->base;
       i > 0 && j > 0 && path->text[i - 1] == other->text[j - 1]; i--, j--)
    if (path->text[i - 1] == '/')
      shared = i;

  /* If OTHER is further down the same folder, that may be the top of the
     sources, whose name must not matter.  OTHER then keeps more.  */
  if (shared == 1
      || (path->base < other->base
	  && strncmp (path->text, other->text, shared) == 0))
    return shared;
  return (const char *) memrchr (path->text, '/', shared - 1) + 1 - path->text;
}

/* Shorten the N sorted PATHS, which have one base name.  */

static void
shorten_namesakes (const struct path *paths, size_t n)
{
  AFDO_VEC (const struct path *) distinct = { 0 };
  size_t offset = 0;

  for (size_t i = 0; i < n; i++)
    if (i == 0 || compare_paths (&paths[i - 1], &paths[i]) != 0)
      AFDO_VEC_PUSH (distinct, &paths[i]);

  for (size_t i = 0, next = 0; i < n; i++)
    {
      if (next < distinct.length && distinct.items[next] == &paths[i])
	{
	  offset = *paths[i].text == '/' ? paths[i].base : 0;
	  for (size_t j = 0; offset > 0 && j < distinct.length; j++)
	    if (j != next)
	      offset
		= MIN (offset, telling_offset (&paths[i], distinct.items[j]));
	  next++;
	}
      if (paths[i].kept)
	*paths[i].kept = paths[i].text + offset;
    }
  AFDO_VEC_FREE (distinct);
}

void
shorten_paths (struct conversion *conversion)
{
  struct afdo_profile *source = conversion->source;
  const char **files = XNEWVEC (const char *, source->symbols.length);
  path_vec paths = { 0 };

  AFDO_VEC_FOR_EACH (symbol, source->symbols)
    {
      files[(*symbol)->id] = (*symbol)->file;
      add_path (&paths, (*symbol)->file, &files[(*symbol)->id]);
    }
  for (const struct conversion *each = conversion; each; each = each->previous)
    {
      struct afdo_cursor units
	= { .data = each->unit_paths.items, .size = each->unit_paths.length };

      while (afdo_cursor_left (&units) > 0)
	add_path (&paths, afdo_cursor_string (&units), NULL);
    }

  AFDO_VEC_SORT (paths, compare_paths);
  for (size_t first = 0, end; first < paths.length; first = end)
    {
      end = first + 1;
      while (end < paths.length
	     && compare_base_names (&paths.items[first], &paths.items[end])
		  == 0)
	end++;
      shorten_namesakes (&paths.items[first], end - first);
    }

  conversion->source = afdo_profile_new ();
  afdo_profile_absorb (conversion->source, source, files);
  afdo_profile_sort (conversion->source);
  AFDO_VEC_FREE (paths);
  free (files);
}
