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

#include "support/symbol_name.h"

/* A name that is still to be numbered, by its index in a table.  */

struct local_name
{
  uint64_t address;
  size_t order;
  uint32_t text;
  bool is_code;
};

static int
compare_locals (const void *left, const void *right)
{
  const struct local_name *a = left, *b = right;

  return AFDO_COMPARE (a->address, b->address)
	   ?: AFDO_COMPARE (a->order, b->order);
}

/* Add 1 to what TABLE has under KEY, and return the sum.  */

static uint64_t
count_one (struct afdo_count_table *table, uint32_t key)
{
  afdo_count_table_bump (table, key, 0, 1);
  return afdo_count_table_get (table, key, 0);
}

/* Add TEXT to NAMES if ADDRESS is in a function, and free it.  The first that
   is the function's own is the one to write.  */

static void
add_name (struct bolt_names *names, char *text, uint64_t address)
{
  const struct elf_function *function
    = elf_image_function_at (names->image, address);

  if (function)
    {
      uint32_t number
	= afdo_name_number (&names->texts, text, strlen (text), true);
      uint32_t stem = afdo_name_number (&names->texts, text,
					afdo_bolt_name_length (text), true);
      size_t length = strlen (function->name);

      if (!afdo_count_table_get (&names->addresses, number, 0))
	afdo_count_table_bump (&names->addresses, number, 0, address);
      afdo_count_table_bump (&names->addresses, stem,
			     count_one (&names->n_relatives, stem), address);
      if (address == function->start && !bolt_names_of (names, function)
	  && strncmp (text, function->name, length) == 0
	  && (length == 0 || text[length] == '\0' || text[length] == '/'))
	afdo_count_table_bump (&names->written, address, 0, number);
    }
  free (text);
}

void
bolt_names_start (struct bolt_names *names, const struct elf_image *image)
{
  AFDO_VEC (struct local_name) locals = { 0 };
  struct afdo_count_table n_namesakes = { 0 };
  const char *file = "";
  struct elf_symbol symbol;

  *names = (struct bolt_names){ .image = image };
  AFDO_VEC_FOR_EACH (function, image->functions)
    if (!*function->name)
      add_name (names,
		afdo_format ("__BOLT_FDE_FUNCat%" PRIx64, function->start),
		function->start);

  for (size_t i = 1; i < image->symbols.count; i++)
    {
      if (!elf_symbols_get (&image->symbols, i, &symbol))
	continue;

      /* Clang makes this name up for link-time optimization.  */
      if (symbol.type == STT_FILE && strcmp (symbol.name, "ld-temp.o") != 0)
	file = symbol.name;
      if (!symbol.section || !(symbol.section->header.sh_flags & SHF_ALLOC)
	  || symbol.address == 0 || !*symbol.name || *symbol.name == '$')
	continue;

      bool is_code = elf_section_is_code (symbol.section);
      if (symbol.binding != STB_LOCAL && is_code)
	add_name (names, xstrdup (symbol.name), symbol.address);
      for (int long_form = 0;
	   symbol.binding == STB_LOCAL
	   && long_form < (symbol.type == STT_FUNC && *file ? 2 : 1);
	   long_form++)
	{
	  char *text
	    = concat (symbol.name, long_form ? "/" : NULL, file, NULL);
	  struct local_name local
	    = { symbol.address, locals.length,
		afdo_name_number (&names->texts, text, strlen (text), true),
		is_code };
	  AFDO_VEC_PUSH (locals, local);
	  free (text);
	}
    }

  AFDO_VEC_SORT (locals, compare_locals);
  AFDO_VEC_FOR_EACH (local, locals)
    {
      const char *text = names->texts.list.items[local->text - 1];
      uint64_t number = count_one (&n_namesakes, local->text);
      if (local->is_code)
	add_name (names, afdo_format ("%s/%" PRIu64, text, number),
		  local->address);
    }
  AFDO_VEC_FREE (locals);
  afdo_count_table_free (&n_namesakes);
}

void
bolt_names_free (struct bolt_names *names)
{
  afdo_name_table_free (&names->texts);
  afdo_count_table_free (&names->addresses);
  afdo_count_table_free (&names->n_relatives);
  afdo_count_table_free (&names->written);
}

const char *
bolt_names_of (const struct bolt_names *names,
	       const struct elf_function *function)
{
  size_t number = afdo_count_table_get (&names->written, function->start, 0);

  return number ? names->texts.list.items[number - 1] : NULL;
}

uint64_t
bolt_names_address (struct bolt_names *names, const char *text, size_t index)
{
  size_t length = index == 0 ? strlen (text) : afdo_bolt_name_length (text);

  return afdo_count_table_get (
    &names->addresses, afdo_name_number (&names->texts, text, length, false),
    index);
}

bool
bolt_names_related (const char *a, const char *b)
{
  size_t length = afdo_bolt_name_length (a);

  return length == afdo_bolt_name_length (b) && memcmp (a, b, length) == 0;
}
