/* The symbols that functions get in a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "symbolize/symbolize_names.h"

#include "support/sorted_search.h"
#include "support/symbol_name.h"
#include "symbolize/symbolize_body.h"

/* Return a hash of the SIZE bytes at DATA.  */

static uint64_t
hash_bytes (const void *data, size_t size)
{
  uint64_t hash = size;

  for (size_t done = 0; done < size; done += sizeof hash)
    {
      uint64_t word = 0;
      memcpy (&word, (const char *) data + done,
	      MIN (size - done, sizeof word));
      hash = (hash ^ word) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 29;
    }
  return hash;
}

/* Return a hash of NAME without its suffixes.  */

static uint64_t
hash_stem (const char *name)
{
  return hash_bytes (name, afdo_stem_length (name));
}

static int
compare_keys (const void *left, const void *right)
{
  const struct function_key *a = left, *b = right;
  return (a->hash != b->hash ? AFDO_COMPARE (a->hash, b->hash)
			     : AFDO_COMPARE (a->index, b->index));
}

/* Find the stems that several functions of NAMES have.  */

static void
find_shared_names (struct function_names *names)
{
  for (size_t i = 0; i < names->n_functions; i++)
    {
      const char *name = names->functions[i].name;
      char *version = afdo_default_version (name);

      if (names->functions[i].has_namesake)
	AFDO_VEC_PUSH (names->shared,
		       (struct function_key){ hash_stem (name), i });
      if (version && afdo_same_function (version, name))
	AFDO_VEC_PUSH (names->multiversioned,
		       (struct function_key){ hash_stem (name), i });
      if (strstr (name, ".resolver"))
	AFDO_VEC_PUSH (names->dispatched,
		       (struct function_key){ hash_stem (name), i });
      free (version);
    }
  AFDO_VEC_SORT (names->dispatched, compare_keys);
  AFDO_VEC_SORT (names->shared, compare_keys);
  AFDO_VEC_SORT (names->multiversioned, compare_keys);
}

/* Return the code of FUNCTION in IMAGE if it may have been folded, or NULL. */

static const uint8_t *
foldable_code (const struct elf_image *image,
	       const struct elf_function *function)
{
  uint64_t size = function->end - function->start;
  size_t available;

  if (size < MIN_FOLDED_SIZE || size > MAX_FOLDED_SIZE || !*function->name
      || function->name[afdo_stem_length (function->name)])
    return NULL;

  const uint8_t *code = elf_image_bytes (image, function->start, &available);
  return available >= size ? code : NULL;
}

/* Return true if the functions A and B of IMAGE have all but the same code. */

static bool
are_alike (const struct elf_image *image, const struct elf_function *a,
	   const struct elf_function *b)
{
  const uint8_t *left = foldable_code (image, a);
  const uint8_t *right = foldable_code (image, b);
  size_t size = a->end - a->start, n_different = 0;

  if (size != b->end - b->start)
    return false;
  for (size_t i = 0; i < size; i++)
    n_different += left[i] != right[i];
  return n_different <= size / FOLDING_TOLERANCE;
}

/* The differences may be anywhere, so two functions are compared if they agree
   in any one of several places.  */

const struct elf_function **
find_same_code (const struct elf_image *image)
{
  size_t n_functions;
  const struct elf_function *functions
    = elf_image_functions (image, &n_functions);
  const struct elf_function **same_code
    = XCNEWVEC (const struct elf_function *, n_functions + 1);
  function_key_vec keys = { 0 };

  for (size_t i = 0; i < n_functions; i++)
    {
      const uint8_t *code = foldable_code (image, &functions[i]);
      uint64_t size = functions[i].end - functions[i].start;

      for (unsigned n = 0; code && n < N_PROBES; n++)
	{
	  uint64_t probe[3] = { size, n };
	  size_t offset = (size - sizeof *probe) * n / (N_PROBES - 1);

	  memcpy (&probe[2], code + offset, sizeof *probe);
	  AFDO_VEC_PUSH (keys, (struct function_key){
				 hash_bytes (probe, sizeof probe), i });
	}
    }
  AFDO_VEC_SORT (keys, compare_keys);

  for (size_t first = 0, end; first < keys.length; first = end)
    {
      const struct function_key *group = &keys.items[first];

      end = first + 1;
      while (end < keys.length && keys.items[end].hash == group->hash)
	end++;
      for (size_t i = 0; end - first <= MAX_ALIKE && i < end - first; i++)
	for (size_t j = 0; j < end - first; j++)
	  {
	    const struct elf_function **same = &same_code[group[i].index];
	    const struct elf_function *other = &functions[group[j].index];

	    if (i != j && (!*same || other < *same)
		&& are_alike (image, &functions[group[i].index], other))
	      *same = other;
	  }
    }
  AFDO_VEC_FREE (keys);
  return same_code;
}

void
function_names_init (struct function_names *names,
		     const struct elf_image *image)
{
  *names = (struct function_names){ 0 };
  names->functions = elf_image_functions (image, &names->n_functions);
  find_shared_names (names);
}

void
function_names_free (struct function_names *names)
{
  AFDO_VEC_FREE (names->shared);
  AFDO_VEC_FREE (names->multiversioned);
  AFDO_VEC_FREE (names->dispatched);
}

/* Return true if the sorted KEYS have the stem of NAME.  */

static bool
has_stem (const function_key_vec *keys, const char *name)
{
  if (keys->length == 0)
    return false;

  uint64_t hash = hash_stem (name);
  size_t n = COUNT_UP_TO (*keys, hash, hash);
  return n > 0 && keys->items[n - 1].hash == hash;
}

/* If GCC made the symbol NAME as a SIMD clone of DEFINITION, return the symbol
   of that, and set *LANES.  If not, as when it was written by hand, return
   NULL.  */

static const char *
simd_origin (const char *name, const struct debug_definition *definition,
	     unsigned *lanes)
{
  const char *origin = afdo_simd_clone_origin (name, lanes);

  return (origin && definition->name
	      && memmem (origin, strlen (origin), definition->name,
			 strcspn (definition->name, "<"))
	    ? origin
	    : NULL);
}

/* DWARF has no symbol for a local C++ function.  If only one function of NAMES
   is mangled and has the identifier NAME, return its symbol.  If not, return
   NAME.  */

static const char *
find_mangled (const struct function_names *names, const char *name)
{
  char *identifier = afdo_format ("%zu%s", strlen (name), name);
  const char *found = NULL;
  bool unique = true;

  for (size_t i = 0; i < names->n_functions; i++)
    {
      const char *symbol = names->functions[i].name;

      if (afdo_is_mangled (symbol) && strstr (symbol, identifier))
	{
	  unique &= !found || afdo_same_function (found, symbol);
	  found = symbol;
	}
    }
  free (identifier);
  return found && unique ? found : name;
}

/* SIMD clones and parallel loops are made after annotation, but their symbols
   do not begin with that of their function.  If NAME is one of DEFINITION,
   return a new string with a name that does.  If not, return NULL.  CXX is as
   for definition_symbol.  */

static char *
name_after_origin (const struct function_names *names, const char *name,
		   const struct debug_definition *definition, bool cxx)
{
  unsigned lanes;
  const char *origin = simd_origin (name, definition, &lanes);

  if (origin)
    return afdo_format ("%.*s.simdclone.%u",
			(int) afdo_gcc_name_length (origin), origin, lanes);

  const char *loop = afdo_find_suffix (name, AFDO_SUFFIX_LOOP);
  if (!loop)
    return NULL;
  origin = definition->linkage_name ?: definition->name ?: name;
  if (cxx && !definition->external && !definition->linkage_name)
    origin = find_mangled (names, origin);

  /* With LTO, DWARF may not say whose loop it is.  */
  size_t length = (afdo_find_suffix (origin, AFDO_SUFFIX_LOOP)
		     ? afdo_stem_length (origin)
		     : afdo_gcc_name_length (origin));
  return afdo_format ("%.*s%s", (int) length, origin, loop);
}

/* As definition_symbol, for a NAME that is final.  */

static const struct afdo_symbol *
placed_symbol (const struct function_names *names,
	       struct afdo_profile *profile, const char *name,
	       const struct debug_definition *definition, bool cxx)
{
  if (definition->external && !has_stem (&names->shared, name))
    return afdo_profile_symbol (profile, name, NULL);
  if ((!cxx && definition->c_name) || definition->external
      || definition->linkage_name || !definition->file)
    return afdo_profile_symbol (profile, name, definition->file);

  /* DWARF gives all local overloads and lambdas the same name, and so it does
     the procedures that different Fortran procedures contain.  */
  char *place
    = afdo_format ("%s:%" PRIu32, definition->file, definition->line);
  const struct afdo_symbol *symbol
    = afdo_profile_symbol (profile, name, place);
  free (place);
  return symbol;
}

const struct afdo_symbol *
definition_symbol (const struct function_names *names,
		   struct afdo_profile *profile, const char *name,
		   const struct debug_definition *definition, bool cxx)
{
  char *renamed = name_after_origin (names, name, definition, cxx);
  const struct afdo_symbol *symbol
    = placed_symbol (names, profile, renamed ?: name, definition, cxx);

  free (renamed);
  return symbol;
}

const struct afdo_symbol *
undescribed_symbol (struct afdo_profile *profile,
		    const struct elf_function *function)
{
  return afdo_profile_symbol (profile, function->name,
			      function->has_namesake ? function->file : NULL);
}

/* Return true if DEFINITION has the symbol NAME from an asm label.  A suffix
   may also be that of a version, if NAMES have a resolver to choose it.  */

static bool
has_asm_label (const struct function_names *names,
	       const struct debug_definition *definition, const char *name)
{
  size_t length = afdo_stem_length (name);

  if (!definition->c_name || definition->artificial || afdo_is_mangled (name))
    return false;
  if (strncmp (definition->name, name, length) != 0
      || definition->name[length] != '\0')
    return true;
  if (has_stem (&names->dispatched, name)
      || has_stem (&names->multiversioned, name))
    return false;

  /* DWARF has the label of an external function even if it is just the name,
     and never that of a local one.  */
  return (
    definition->linkage_name
    || (length != afdo_gcc_name_length (name) && !afdo_is_nested (name)));
}

/* Return true if target_clones made the symbol NAME of DEFINITION.  DWARF has
   the suffix of a version only if that was written by itself.  */

static bool
is_target_clone (const struct function_names *names,
		 const struct debug_definition *definition, const char *name)
{
  const char *described = definition->linkage_name ?: definition->name;
  char *version = afdo_default_version (name);
  bool found
    = (version && described && !described[afdo_stem_length (described)]
       && has_stem (&names->multiversioned, name));

  free (version);
  return found;
}

/* ROOT is a SIMD clone, which does the work of so many LANES of calls at once.
   Count its entries as its statements are: once for each lane, unless GCC made
   vector code of them.  */

static void
count_lanes (struct afdo_instance *root, unsigned lanes)
{
  uint64_t calls = root->head;
  struct afdo_counts *arrays[] = { &root->counts, &root->lines };

  root->head
    = MIN (afdo_count_scale (calls, lanes, 1), afdo_instance_max_count (root));
  root->head = MAX (root->head, calls);
  for (size_t i = 0; i < ARRAY_SIZE (arrays); i++)
    AFDO_VEC_FOR_EACH (entry, *arrays[i])
      if (entry->position.line == 0)
	entry->count = MAX (entry->count, root->head);
}

/* COUNTS are those of a loop that was outlined for several threads.  Its first
   line has only the code that sets it up, and its new test has no line.  Give
   the line the count of the body.  */

static void
count_loop_test (struct afdo_counts *counts)
{
  uint64_t body = 0;

  AFDO_VEC_FOR_EACH (entry, *counts)
    if (body == 0 && entry->position.line != counts->items->position.line)
      body = entry->count;
  AFDO_VEC_FOR_EACH (entry, *counts)
    if (entry->position.line == counts->items->position.line)
      entry->count = MAX (entry->count, body);
}

void
body_apply_names (const struct body *body, const struct function_names *names)
{
  const struct debug_function *function = body->debug;
  const struct debug_definition *own = function->scopes[0].definition;
  struct afdo_instance *root = body->scopes.items[0].instance;
  unsigned lanes;

  for (size_t i = 0; i < function->n_scopes; i++)
    {
      const struct debug_definition *definition
	= function->scopes[i].definition;
      struct afdo_instance *instance = body->scopes.items[i].instance;

      if ((i == 0 || definition->linkage_name)
	  && has_asm_label (names, definition, instance->symbol->name))
	instance->naming |= AFDO_ASM_LABEL;
    }
  if (is_target_clone (names, own, function->name))
    root->naming |= AFDO_TARGET_CLONE;
  if (body->cxx && own->external && own->c_name && !own->linkage_name)
    root->naming |= AFDO_C_LINKAGE;
  if (body->counted->symbol->versioned)
    root->naming |= AFDO_SYMBOL_VERSION;
  if (simd_origin (function->name, own, &lanes))
    count_lanes (root, lanes);
  if (afdo_find_suffix (function->name, AFDO_SUFFIX_LOOP))
    {
      struct afdo_instance *loop = AFDO_VEC_LAST (body->scopes).instance;

      /* With no entries, its first count would be taken for them.  */
      loop->head = MAX (loop->head, afdo_instance_max_count (loop) != 0);
      count_loop_test (&loop->counts);
      count_loop_test (&loop->lines);
    }
}

/* Return true if the out-of-line FUNCTION ran, and is local to a main file. */

static bool
is_static_that_ran (const struct afdo_instance *function)
{
  return (function->unit != 0 && *function->symbol->file
	  && afdo_instance_max_count (function) != 0);
}

void
mark_same_base_names (struct afdo_profile *profile)
{
  struct afdo_instance **functions = profile->functions.items;
  size_t n = profile->functions.length;

  for (size_t i = 0; i < n; i++)
    for (size_t j = i + 1; functions[i]->unit != 0 && j < n; j++)
      {
	const struct afdo_symbol *a = functions[i]->symbol;
	const struct afdo_symbol *b = functions[j]->symbol;
	size_t length = afdo_gcc_name_length (a->name);

	if (strncmp (a->name, b->name, length) != 0
	    || (unsigned char) b->name[length] > '.')
	  break;
	if (strcmp (lbasename (a->file), lbasename (b->file)) == 0
	    && strcmp (a->file, b->file) != 0
	    && afdo_same_function (a->name, b->name)
	    && is_static_that_ran (functions[i])
	    && is_static_that_ran (functions[j]))
	  {
	    functions[i]->naming |= AFDO_SAME_BASE_NAME;
	    functions[j]->naming |= AFDO_SAME_BASE_NAME;
	  }
      }
}
