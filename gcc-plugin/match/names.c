/* Telling whether two names are those of one function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/names.h"

#include "support/system.h"

bool
afdo_name_matches (const struct afdo_name *name, const char *text)
{
  size_t stem = afdo_stem_length (name->symbol);

  if (afdo_same_function (name->symbol, text))
    return true;

  /* DWARF lacks the suffix of a nested function or of a target clone, and the
     asm label of a static function.  */
  if (strncmp (name->symbol, text, stem) == 0
      && (!text[stem]
	  || (afdo_is_nested (name->symbol) && afdo_is_nested (text)
	      && text[stem] == '.')))
    return true;
  if (!afdo_is_mangled (name->symbol))
    return *text && strcmp (name->plain, text) == 0;

  /* Template arguments are spelt out in some places and not in others.  */
  size_t length = strcspn (name->plain, "<");
  return (length > 0 && length == strcspn (text, "<")
	  && memcmp (name->plain, text, length) == 0);
}

#define DIGITS "0123456789"

/* Return the end of the mangled template arguments that begin at TEXT, or
   NULL. This follows types and literals, but few expressions.  */

static const char *
skip_template_arguments (const char *text)
{
  /* The depth of brackets, and that of the innermost literal.  */
  unsigned depth = 0, literal = 0;

  do
    {
      size_t n_digits = strspn (text, DIGITS);
      size_t n_index
	= *text ? strspn (text + 1, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;

      if (n_digits > 0 && depth == literal && text[n_digits] == 'E')
	text += n_digits;
      else if (n_digits > 0)
	text += n_digits + strnlen (text + n_digits, strtoul (text, NULL, 10));
      else if (!*text)
	return NULL;
      else if (strchr ("AST", *text) && text[1 + n_index] == '_')
	text += n_index + 2;
      else if (*text == 'E')
	{
	  literal = depth == literal ? 0 : literal;
	  depth--, text++;
	}
      else
	{
	  depth += strchr ("FIJLNXZ", *text) != NULL;
	  literal = *text++ == 'L' ? depth : literal;
	}
    }
  while (depth > 0);
  return text;
}

/* Return the length of NAME's symbol up to the end of its unqualified name, or
   0 if it is not mangled.  */

static size_t
qualified_length (const struct afdo_name *name)
{
  if (!afdo_is_mangled (name->symbol))
    return 0;

  int length = strcspn (name->plain, "<");
  char *mangled = xasprintf ("%d%.*s", length, length, name->plain);
  const char *found = strstr (name->symbol, mangled);
  size_t end = found ? found - name->symbol + strlen (mangled) : 0;

  free (mangled);
  return end;
}

size_t
afdo_overload_length (const struct afdo_name *name)
{
  const char *end = name->symbol + qualified_length (name);

  /* The instances of a template are different functions.  */
  if (end != name->symbol && *end == 'I')
    end = skip_template_arguments (end);
  return end ? end - name->symbol : 0;
}

bool
afdo_is_other_instance (const struct afdo_name *name, const char *symbol)
{
  return (strncmp (name->symbol, symbol, qualified_length (name)) == 0
	  && strncmp (name->symbol, symbol, afdo_overload_length (name)) != 0);
}

/* Return the length of PATH without any line number.  */

static size_t
path_length (const char *path)
{
  const char *colon = strrchr (path, ':');

  return (colon && colon[1 + strspn (colon + 1, DIGITS)] == '\0'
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
