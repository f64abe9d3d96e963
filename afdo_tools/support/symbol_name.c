/* What the name of a symbol says about its function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A dot in a symbol may begin the suffix of a copy that an optimizer made
   after it had read the profile.  The counts of such a copy belong to its
   function.  Any other dot is part of the name of a function that has a
   profile of its own: an OpenMP region (f._omp_fn.0), a nested function (f.0),
   a version for some processor (f.avx2) or its resolver, the actor of a
   coroutine, a Fortran ENTRY (master.0.f_), or whatever an asm label says.

   The plugin links this file, and cc1 exports the demangler.  */

#include "support/symbol_name.h"

#include "support/system.h"

#define DIGITS "0123456789"

/* The longest name that is searched for the mark of a constructor.  The
   demangler works on the stack.  */
#define MAX_STRUCTOR_NAME 4096

enum reader
{
  GCC,
  LLVM,
  BOLT,
  N_READERS
};

struct suffix
{
  const char *text;
  enum afdo_suffix kind;

  /* True if a number always follows.  */
  bool numbered;

  /* By reader: true if it knows the function by what comes before.  */
  bool ignored[N_READERS];
};

/* clang-format off */
static const struct suffix suffixes[] = {
  /*						  GCC	 LLVM	BOLT  */
  { ".clone",	    AFDO_SUFFIX_CLONE,	true,	{ true,	 false,	false } },
  { ".cold",	    AFDO_SUFFIX_COLD,	false,	{ true,	 true,	false } },
  { ".constprop",   AFDO_SUFFIX_CLONE,	true,	{ true,	 true,	true } },
  { ".isra",	    AFDO_SUFFIX_CLONE,	true,	{ true,	 true,	false } },
  { ".llvm",	    AFDO_SUFFIX_UNIQUE,	true,	{ true,	 true,	true } },
  { ".localalias",  AFDO_SUFFIX_ALIAS,	false,	{ true,	 false,	false } },
  { "._loopfn",	    AFDO_SUFFIX_PART
		    | AFDO_SUFFIX_LOOP,	true,	{ true,	 true,	false } },
  { ".lto_priv",    AFDO_SUFFIX_UNIQUE,	true,	{ true,	 true,	true } },
  { ".part",	    AFDO_SUFFIX_PART,	true,	{ true,	 true,	false } },
  { ".simdclone",   AFDO_SUFFIX_CLONE,	true,	{ true,	 false,	false } },
  { ".specialized", AFDO_SUFFIX_CLONE,	true,	{ true,	 true,	false } },
  { ".__uniq",	    AFDO_SUFFIX_UNIQUE,	true,	{ true,	 false,	true } },
};
/* clang-format on */

/* Return the length of the dot and the number at TEXT, or 0.  */

static size_t
number_length (const char *text)
{
  size_t n_digits = *text == '.' ? strspn (text + 1, DIGITS) : 0;
  return n_digits ? 1 + n_digits : 0;
}

/* Advance *AT to the next suffix after it, and return the row of that.  Return
   NULL if there is none.  BOLT ends a symbol with a slash.  */

static const struct suffix *
next_suffix (const char **at)
{
  for (const char *dot = *at; *dot && (dot = strchr (dot + 1, '.'));)
    {
      size_t length = 1 + strcspn (dot + 1, "./");

      for (size_t i = 0; i < ARRAY_SIZE (suffixes); i++)
	if (strncmp (dot, suffixes[i].text, length) == 0
	    && suffixes[i].text[length] == '\0'
	    && (!suffixes[i].numbered || number_length (dot + length) != 0))
	  {
	    *at = dot;
	    return &suffixes[i];
	  }
    }
  return NULL;
}

const char *
afdo_find_suffix (const char *symbol, unsigned kinds)
{
  for (const struct suffix *suffix; (suffix = next_suffix (&symbol));)
    if (suffix->kind & kinds)
      return symbol;
  return NULL;
}

/* Return the length of SYMBOL up to the first suffix that READER ignores.  */

static size_t
name_length (const char *symbol, enum reader reader)
{
  const char *at = symbol;

  for (const struct suffix *suffix; (suffix = next_suffix (&at));)
    if (suffix->ignored[reader])
      return at - symbol;
  return strlen (symbol);
}

size_t
afdo_stem_length (const char *symbol)
{
  return strcspn (symbol, ".");
}

size_t
afdo_gcc_name_length (const char *symbol)
{
  return name_length (symbol, GCC);
}

size_t
afdo_llvm_name_length (const char *symbol)
{
  return name_length (symbol, LLVM);
}

size_t
afdo_bolt_name_length (const char *text)
{
  size_t end = strcspn (text, "/"), length = name_length (text, BOLT);

  /* BOLT keeps the suffix, and drops its number and all that follows.  */
  return length < end ? length + 2 + strcspn (text + length + 1, ".") : end;
}

size_t
afdo_length_without_cold (const char *symbol)
{
  const char *cold = afdo_find_suffix (symbol, AFDO_SUFFIX_COLD);
  const char *end = cold ? cold + strlen (".cold") : NULL;

  /* GCC 8 numbers them.  */
  return (cold && end[number_length (end)] == '\0' ? (size_t) (cold - symbol)
						   : strlen (symbol));
}

size_t
afdo_length_without_number (const char *symbol)
{
  size_t length = afdo_gcc_name_length (symbol), end = length;

  while (end > 0 && strchr (DIGITS, symbol[end - 1]))
    end--;
  return end > 0 && symbol[end - 1] == '.' ? end : length;
}

bool
afdo_is_nested (const char *symbol)
{
  size_t stem = afdo_stem_length (symbol);
  size_t number = number_length (symbol + stem);

  return number != 0 && stem + number == afdo_gcc_name_length (symbol);
}

char *
afdo_default_version (const char *symbol)
{
  size_t stem = afdo_stem_length (symbol);

  if (stem == afdo_gcc_name_length (symbol) || afdo_is_nested (symbol)
      || strstr (symbol + stem, "._omp_")
      || strstr (symbol + stem, ".resolver"))
    return NULL;
  return xasprintf ("%.*s.default", (int) stem, symbol);
}

const char *
afdo_simd_clone_origin (const char *symbol, unsigned *lanes)
{
  /* The vector function ABI: _ZGV, letters for the instruction set and the
     mask, the lanes, the parameters, and an underscore.  */
  if (strncmp (symbol, "_ZGV", 4) != 0 || symbol[4] < 'a' || symbol[4] > 'z'
      || (symbol[5] != 'M' && symbol[5] != 'N'))
    return NULL;

  const char *end = strchr (symbol + 6, '_');
  *lanes = strtoul (symbol + 6, NULL, 10);
  return end && end[1] ? end + 1 : NULL;
}

/* Return true if character I of SYMBOL may be the digit of a constructor or
   destructor.  An inherited constructor is CI1, and so on.  */

static bool
may_be_structor_digit (const char *symbol, size_t i)
{
  return ((symbol[i] == '1' || symbol[i] == '2' || symbol[i] == '4') && i > 3
	  && afdo_is_mangled (symbol)
	  && (symbol[i - 1] == 'C' || symbol[i - 1] == 'D'
	      || (symbol[i - 1] == 'I' && symbol[i - 2] == 'C')));
}

/* Return a number for the kind of constructor or destructor that SYMBOL is, or
   0 if it is none.  */

static int
structor_kind (const char *symbol)
{
  return ((int) is_gnu_v3_mangled_ctor (symbol)
	    ?: -(int) is_gnu_v3_mangled_dtor (symbol));
}

/* Return true if character I of SYMBOL is the digit of a constructor or
   destructor.  The same letters can end an identifier, or be those of the
   function around a local class, so ask whether the digit matters.  */

static bool
is_structor_digit (const char *symbol, size_t i)
{
  char other[MAX_STRUCTOR_NAME + 1];

  if (!may_be_structor_digit (symbol, i)
      || strlen (symbol) > MAX_STRUCTOR_NAME)
    return false;

  int kind = structor_kind (symbol);
  if (kind == 0)
    return false;
  strcpy (other, symbol);
  other[i] = symbol[i] == '2' ? '1' : '2';

  int other_kind = structor_kind (other);
  return other_kind != 0 && other_kind != kind;
}

size_t
afdo_structor_digit (const char *symbol)
{
  for (size_t i = 0; afdo_is_mangled (symbol) && symbol[i]; i++)
    if (is_structor_digit (symbol, i))
      return i;
  return 0;
}

bool
afdo_same_function (const char *a, const char *b)
{
  size_t length = afdo_gcc_name_length (a), i = 0;

  if (length != afdo_gcc_name_length (b))
    return false;
  while (i < length && a[i] == b[i])
    i++;
  return (i == length
	  || (memcmp (a + i + 1, b + i + 1, length - i - 1) == 0
	      && may_be_structor_digit (b, i) && is_structor_digit (a, i)));
}

/* The hash also stands for the function between units, where a call and its
   target must agree, so it must be the same on every host.  */

uint32_t
afdo_hash_function (const char *symbol)
{
  size_t length = afdo_gcc_name_length (symbol);
  uint32_t hash = 0;

  for (size_t i = 0; i < length; i++)
    hash = hash * 67
	   + (symbol[i] != '2' && is_structor_digit (symbol, i)
		? '2'
		: (unsigned char) symbol[i]);
  return hash;
}
