/* Telling whether two names are those of one function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/names.h"

#include "support/system.h"

static bool
is_mangled (const char *symbol)
{
  return symbol[0] == '_' && symbol[1] == 'Z';
}

/* Return character I of the stem of SYMBOL, or 0 at its end.  All the
   variants of a constructor or destructor read as the base one.  */

static char
stem_character (const char *symbol, size_t i)
{
  char c = symbol[i];

  if ((c == '1' || c == '4') && i > 2 && is_mangled (symbol)
      && (symbol[i - 1] == 'C' || symbol[i - 1] == 'D') && symbol[i + 1]
      && strchr ("EIB", symbol[i + 1]))
    return '2';
  return c == '.' ? 0 : c;
}

bool
afdo_same_function (const char *a, const char *b)
{
  for (size_t i = 0; stem_character (a, i) == stem_character (b, i); i++)
    if (!stem_character (a, i))
      return true;
  return false;
}

uint32_t
afdo_hash_function (const char *symbol)
{
  uint32_t hash = 0;

  for (size_t i = 0; stem_character (symbol, i); i++)
    hash = hash * 67 + (unsigned char) stem_character (symbol, i);
  return hash;
}

bool
afdo_name_matches (const struct afdo_name *name, const char *text)
{
  if (afdo_same_function (name->symbol, text))
    return true;

  /* Template arguments are spelt out in some places and not in others.  */
  size_t length = strcspn (name->plain, "<");
  return (is_mangled (name->symbol) && length > 0
	  && length == strcspn (text, "<")
	  && memcmp (name->plain, text, length) == 0);
}

size_t
afdo_overload_length (const struct afdo_name *name)
{
  if (!is_mangled (name->symbol))
    return 0;

  int length = strcspn (name->plain, "<");
  char *mangled = xasprintf ("%d%.*s", length, length, name->plain);
  const char *found = strstr (name->symbol, mangled);
  size_t end = found ? found - name->symbol + strlen (mangled) : 0;

  free (mangled);

  /* The instances of a template are different functions.  */
  return name->symbol[end] == 'I' ? 0 : end;
}

/* Return the length of PATH without any line number.  */

static size_t
path_length (const char *path)
{
  const char *colon = strrchr (path, ':');

  return (colon && colon[1 + strspn (colon + 1, "0123456789")] == '\0'
	    ? (size_t) (colon - path)
	    : strlen (path));
}

uint32_t
afdo_path_line (const char *path)
{
  const char *end = path + path_length (path);
  return *end ? strtoul (end + 1, NULL, 10) : 0;
}

unsigned
afdo_path_likeness (const char *a, const char *b)
{
  size_t i = path_length (a), j = strlen (b);
  unsigned components = 0;

  for (; i > 0 && j > 0 && a[i - 1] == b[j - 1]; i--, j--)
    components += a[i - 1] == '/';
  if ((i == 0 || a[i - 1] == '/') && (j == 0 || b[j - 1] == '/') && b[j])
    components++;
  return components;
}
