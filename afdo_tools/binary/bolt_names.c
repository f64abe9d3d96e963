/* The names by which BOLT knows the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* BOLT tells local symbols apart by numbering those of one name from 1, in
   order of address, whether they are code or data.  A local function has a
   second name with the source file in it, which is numbered by itself.  The
   file is that of the last STT_FILE symbol, even for a symbol that the linker
   made local.  */

#include "binary/bolt_names.h"

#include "binary/elf_image_internal.h"
#include "support/symbol_name.h"

/* A name that is still to be numbered.  */

struct local_name
{
  char *stem;
  uint64_t address;

  /* The index of its symbol.  */
  size_t index;
  bool has_file;
  bool is_code;
};

typedef AFDO_VEC (struct local_name) local_name_vec;

static int
compare_common_parts (const char *a, const char *b)
{
  size_t a_length = afdo_bolt_name_length (a),
	 b_length = afdo_bolt_name_length (b);

  return (memcmp (a, b, MIN (a_length, b_length))
	    ?: AFDO_COMPARE (a_length, b_length));
}

bool
bolt_names_related (const char *a, const char *b)
{
  return compare_common_parts (a, b) == 0;
}

static int
compare_texts (const void *text, const void *entry)
{
  const struct bolt_name *name = entry;

  return compare_common_parts (text, name->text) ?: strcmp (text, name->text);
}

static int
compare_names (const void *left, const void *right)
{
  const struct bolt_name *a = left, *b = right;

  return compare_texts (a->text, b) ?: AFDO_COMPARE (a->address, b->address);
}

static int
compare_locals (const void *left, const void *right)
{
  const struct local_name *a = left, *b = right;

  return (strcmp (a->stem, b->stem)
	    ?: AFDO_COMPARE (a->address, b->address)
	    ?: AFDO_COMPARE (a->index, b->index));
}

/* Add TEXT, a new string, to NAMES if ADDRESS is in a function.  If PREFERRED,
   it may be the one to write.  */

static void
add_name (struct bolt_names *names, char *text, uint64_t address,
	  bool preferred)
{
  const struct elf_function *function
    = elf_image_function_at (names->image, address);

  if (!function)
    {
      free (text);
      return;
    }
  AFDO_VEC_PUSH (names->names, (struct bolt_name){ text, address });

  const char **chosen
    = &names->of_function[function - names->image->functions.items];
  size_t length = strlen (function->name);
  if (preferred && address == function->start && !*chosen
      && (length == 0
	  || (strncmp (text, function->name, length) == 0
	      && (text[length] == '\0' || text[length] == '/'))))
    *chosen = text;
}

/* Add the global symbols of the image to NAMES, and the others to LOCALS.  */

static void
add_symbols (struct bolt_names *names, local_name_vec *locals)
{
  const struct elf_symbols *symbols = &names->image->symbols;
  const char *file = "";
  struct elf_symbol symbol;

  for (size_t i = 1; i < symbols->count; i++)
    {
      if (!elf_symbols_get (symbols, i, &symbol))
	continue;

      /* Clang makes this name up for link-time optimization.  */
      if (symbol.type == STT_FILE && strcmp (symbol.name, "ld-temp.o") != 0)
	file = symbol.name;
      if (!symbol.section || !(symbol.section->header.sh_flags & SHF_ALLOC)
	  || symbol.address == 0 || !*symbol.name || *symbol.name == '$')
	continue;

      bool is_code = elf_section_is_code (symbol.section);
      if (symbol.binding != STB_LOCAL && is_code)
	add_name (names, xstrdup (symbol.name), symbol.address, true);
      if (symbol.binding != STB_LOCAL)
	continue;
      AFDO_VEC_PUSH (*locals,
		     (struct local_name){ xstrdup (symbol.name),
					  symbol.address, i, false, is_code });
      if (symbol.type == STT_FUNC && *file)
	AFDO_VEC_PUSH (
	  *locals, (struct local_name){ concat (symbol.name, "/", file, NULL),
					symbol.address, i, true, is_code });
    }
}

/* Number LOCALS, add them to NAMES, and free them.  */

static void
add_locals (struct bolt_names *names, local_name_vec *locals)
{
  size_t number = 0;

  AFDO_VEC_SORT (*locals, compare_locals);
  AFDO_VEC_FOR_EACH (local, *locals)
    {
      bool repeated = number != 0 && strcmp (local[-1].stem, local->stem) == 0;

      number = repeated ? number + 1 : 1;
      if (local->is_code)
	add_name (names, afdo_format ("%s/%zu", local->stem, number),
		  local->address, !local->has_file);
    }
  AFDO_VEC_FOR_EACH (local, *locals)
    free (local->stem);
  AFDO_VEC_FREE (*locals);
}

void
bolt_names_start (struct bolt_names *names, const struct elf_image *image)
{
  local_name_vec locals = { 0 };

  *names = (struct bolt_names){
    .image = image,
    .of_function = XCNEWVEC (const char *, image->functions.length),
  };
  AFDO_VEC_FOR_EACH (function, image->functions)
    if (!*function->name)
      add_name (names,
		afdo_format (BOLT_UNWOUND_PREFIX "%" PRIx64, function->start),
		function->start, true);
  add_symbols (names, &locals);
  add_locals (names, &locals);
  AFDO_VEC_SORT (names->names, compare_names);
}

void
bolt_names_free (struct bolt_names *names)
{
  AFDO_VEC_FOR_EACH (name, names->names)
    free (name->text);
  AFDO_VEC_FREE (names->names);
  free (names->of_function);
}

const struct bolt_name *
bolt_names_find (const struct bolt_names *names, const char *text)
{
  return names->names.length == 0
	   ? NULL
	   : bsearch (text, names->names.items, names->names.length,
		      sizeof *names->names.items, compare_texts);
}

/* Return how many of NAMES have a common part that compares with that of TEXT
   as less than LIMIT.  */

static size_t
count_below (const struct bolt_names *names, const char *text, int limit)
{
  size_t low = 0, high = names->names.length;

  while (low < high)
    {
      size_t middle = low + (high - low) / 2;
      if (compare_common_parts (names->names.items[middle].text, text) < limit)
	low = middle + 1;
      else
	high = middle;
    }
  return low;
}

const struct bolt_name *
bolt_names_relatives (const struct bolt_names *names, const char *text,
		      size_t *n)
{
  size_t first = count_below (names, text, 0);

  *n = count_below (names, text, 1) - first;
  return *n ? &names->names.items[first] : NULL;
}
