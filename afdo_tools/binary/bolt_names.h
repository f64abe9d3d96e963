/* The names by which BOLT knows the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BOLT_NAMES_H
#define AFDO_BOLT_NAMES_H

#include "support/vec.h"

struct elf_image;

/* BOLT names a function that only the unwind tables know by this and its
   address, and a PLT stub by its symbol and the suffix.  */
#define BOLT_UNWOUND_PREFIX "__BOLT_FDE_FUNCat"
#define BOLT_STUB_SUFFIX "@PLT"

struct bolt_name
{
  /* Without escapes: NAME for a global symbol, and for a local one both NAME/N
     and NAME/FILE/N.  */
  char *text;
  uint64_t address;
};

struct bolt_names
{
  const struct elf_image *image;

  /* By their common parts, and then by text.  */
  AFDO_VEC (struct bolt_name) names;

  /* For each function of the image, the name to write, or NULL.  */
  const char **of_function;
};

/* Set *NAMES to all the names that BOLT has for places in the functions of
   IMAGE.  */
extern void bolt_names_start (struct bolt_names *names,
			      const struct elf_image *image);

extern void bolt_names_free (struct bolt_names *names);

/* Return the entry of NAMES for TEXT, or NULL.  */
extern const struct bolt_name *bolt_names_find (const struct bolt_names *names,
						const char *text);

/* Return true if the names A and B differ at most in what changes from one
   link to the next: the file and number of a local symbol, and the number that
   link-time optimization or cloning appended.  */
extern bool bolt_names_related (const char *a, const char *b);

/* Return the entries of NAMES that are related to TEXT, and set *N to their
   number.  */
extern const struct bolt_name *
bolt_names_relatives (const struct bolt_names *names, const char *text,
		      size_t *n);

#endif /* AFDO_BOLT_NAMES_H */
