/* The symbols that functions get in a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_NAMES_H
#define AFDO_SYMBOLIZE_NAMES_H

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "profile/source_profile.h"

struct body;

/* A hash of something about the function number INDEX.  */

struct function_key
{
  uint64_t hash;
  size_t index;
};

typedef AFDO_VEC (struct function_key) function_key_vec;

/* What the symbol table says about telling functions apart.  Any number of
   threads may read one of these.  */

struct function_names
{
  const struct elf_function *functions;
  size_t n_functions;

  /* Sorted hashes of the names that several functions have.  */
  function_key_vec shared;

  /* Likewise for the stems of those that have a default version, and of those
     that have a resolver.  */
  function_key_vec multiversioned;
  function_key_vec dispatched;
};

extern void function_names_init (struct function_names *names,
				 const struct elf_image *image);
extern void function_names_free (struct function_names *names);

/* Return the symbol of PROFILE for DEFINITION under NAME.  CXX is true if it
   may be written in C++.  */
extern const struct afdo_symbol *
definition_symbol (const struct function_names *names,
		   struct afdo_profile *profile, const char *name,
		   const struct debug_definition *definition, bool cxx);

/* Likewise for FUNCTION, whose debug information has not been read.  */
extern const struct afdo_symbol *
undescribed_symbol (struct afdo_profile *profile,
		    const struct elf_function *function);

/* Complete the instances of BODY with what its symbols and NAMES say.  */
extern void body_apply_names (const struct body *body,
			      const struct function_names *names);

/* Find the functions with AFDO_SAME_BASE_NAME in PROFILE, which is sorted and
   is that of one binary.  In a sum, one file may have several folders.  */
extern void mark_same_base_names (struct afdo_profile *profile);

/* Return a new array that has, for each function of IMAGE, another with all
   but the same code, or NULL.  GCC may have used that in its place: it keeps a
   copy of the code for each one whose address may be taken.  */
extern const struct elf_function **
find_same_code (const struct elf_image *image);

#endif /* AFDO_SYMBOLIZE_NAMES_H */
