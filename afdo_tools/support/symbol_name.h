/* What the name of a symbol says about its function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOL_NAME_H
#define AFDO_SYMBOL_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The suffixes that optimizers append to a function's name.  */

enum afdo_suffix
{
  /* A specialized copy, such as f.constprop.0.  */
  AFDO_SUFFIX_CLONE = 1 << 0,

  /* Code that was cut out and is called, as f.part.0, or jumped to, as
     f.cold.  To enter it is not to enter the function.  */
  AFDO_SUFFIX_PART = 1 << 1,
  AFDO_SUFFIX_COLD = 1 << 2,

  /* A second name for the same code.  */
  AFDO_SUFFIX_ALIAS = 1 << 3,

  /* What keeps a local function apart from those of other units.  */
  AFDO_SUFFIX_UNIQUE = 1 << 4,

  /* A part that is a loop for several threads to run, f._loopfn.0.  What comes
     before the suffix is the name that diagnostics use, not a symbol.  */
  AFDO_SUFFIX_LOOP = 1 << 5
};

static inline bool
afdo_is_mangled (const char *symbol)
{
  return symbol[0] == '_' && symbol[1] == 'Z';
}

/* Return the first suffix of SYMBOL that is one of KINDS, a set of enum
   afdo_suffix, or NULL.  */
extern const char *afdo_find_suffix (const char *symbol, unsigned kinds);

/* Return true if SYMBOL is that of a part that GCC split off a function.  */

static inline bool
afdo_is_split_part (const char *symbol)
{
  return afdo_find_suffix (symbol, AFDO_SUFFIX_PART) != NULL;
}

/* Return true if to enter SYMBOL is not to enter its function.  */

static inline bool
afdo_is_outlined (const char *symbol)
{
  return afdo_find_suffix (symbol, AFDO_SUFFIX_PART | AFDO_SUFFIX_COLD)
	 != NULL;
}

/* Return the length of SYMBOL up to its first dot.  All that a compiler
   derives from one function has the same stem.  */
extern size_t afdo_stem_length (const char *symbol);

/* Return the length of the name of the function whose lines SYMBOL counts
   from, for GCC and for LLVM.  That of f._omp_fn.0.isra.0 is f._omp_fn.0.  */
extern size_t afdo_gcc_name_length (const char *symbol);
extern size_t afdo_llvm_name_length (const char *symbol);

/* Return the length of the part of BOLT's name TEXT that every link gives.  */
extern size_t afdo_bolt_name_length (const char *text);

/* Return the length of the name of the symbol that SYMBOL is the cold part of,
   or its own length.  */
extern size_t afdo_length_without_cold (const char *symbol);

/* Return afdo_gcc_name_length less the digits of any number that ends the
   name, as that of a nested function or an OpenMP region.  An edit elsewhere
   can change those.  */
extern size_t afdo_length_without_number (const char *symbol);

/* Return true if SYMBOL is that of a nested function, such as f.0.  DWARF has
   only its stem.  */
extern bool afdo_is_nested (const char *symbol);

/* If SYMBOL may be one of the versions of a function for several processors,
   return a new string with the name that target_clones gives the default one.
   If not, return NULL.  */
extern char *afdo_default_version (const char *symbol);

/* If SYMBOL is mangled as a SIMD clone, return the name of its function, and
   set *LANES to their number, or to 0 if that varies.  If not, return NULL. */
extern const char *afdo_simd_clone_origin (const char *symbol,
					   unsigned *lanes);

/* If SYMBOL is that of a constructor or destructor of the kinds 1, 2 or 4,
   return the index of the digit that says which.  If not, return 0.  */
extern size_t afdo_structor_digit (const char *symbol);

/* Return true if GCC makes the symbols A and B from one function.  The
   variants of a constructor or destructor count as one, since DWARF confuses
   them.  */
extern bool afdo_same_function (const char *a, const char *b);

/* Return a hash of SYMBOL that agrees with afdo_same_function.  */
extern uint32_t afdo_hash_function (const char *symbol);

#endif /* AFDO_SYMBOL_NAME_H */
