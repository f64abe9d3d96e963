/* Dividing a binary's code into functions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A symbol table is not a list of functions.  Several symbols may stand at
   one address, code in assembly language has symbols without a type or a
   size, and "strip -x" leaves static functions with no symbol at all.  So
   every symbol in code, and every entry of the unwind table, is a candidate.
   At each address the best candidate gives the name and the size.  A weak
   candidate inside a function of known size is only a label.

   The cold part of F is the symbol F.cold, which is always local.  A program
   may have many static functions called F, so the parent is looked for first
   among the symbols of the same source file.  */

#include "binary/elf_image.h"

#include "support/cursor.h"
#include "support/hashtab.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

#include <assert.h>
#include <dwarf.h>

/* The kinds of candidates, best first.  */

enum rank
{
  RANK_SIZED,

  /* The symbol of an indirect function stands at its resolver.  */
  RANK_INDIRECT,
  RANK_SIZELESS,
  RANK_LABEL,
  RANK_UNWIND
};

/* What may be a function.  */

struct candidate
{
  uint64_t start;

  /* Where it ends, or else where its section does.  */
  uint64_t end;
  const char *name;

  /* The length of NAME without any .cold suffix.  */
  uint32_t base_length;

  /* The length of NAME up to its first dot, and the hash of that much.  */
  uint32_t stem_length;
  uint32_t hash;

  /* For a static function, the index of the STT_FILE symbol before it, and
     that symbol's name.  Otherwise 0 and NULL.  */
  const char *file;
  uint32_t file_index;

  enum rank rank : 8;
  bool sized;
  bool cold;
};

typedef AFDO_VEC (struct candidate) candidate_vec;

/* Return true if SECTION is a PLT.  */

static bool
holds_stubs (const struct elf_section *section)
{
  return (strncmp (section->name, ".plt", strlen (".plt")) == 0
	  || strcmp (section->name, ".iplt") == 0);
}

/* Set *CANDIDATE from SYMBOL, and return true if that may be a function.  */

static bool
read_candidate (struct candidate *candidate, const struct elf_symbol *symbol)
{
  const struct elf_section *section = symbol->section;
  const char *name = symbol->name;
  enum rank rank;

  if (!section || !elf_section_is_code (section) || holds_stubs (section)
      || symbol->address - section->header.sh_addr >= section->header.sh_size)
    return false;

  if (symbol->type == STT_FUNC)
    rank = symbol->size ? RANK_SIZED : RANK_SIZELESS;
  else if (symbol->type == STT_GNU_IFUNC)
    rank = RANK_INDIRECT;
  else if (symbol->type == STT_NOTYPE && *name && *name != '$' && *name != '.')
    rank = RANK_LABEL;
  else
    return false;

  uint64_t room
    = section->header.sh_size - (symbol->address - section->header.sh_addr);
  size_t length = afdo_length_without_cold (name);
  *candidate = (struct candidate){
    .start = symbol->address,
    .end = symbol->address + (symbol->size ? MIN (symbol->size, room) : room),
    .name = name,
    .base_length = length,
    .rank = rank,
    .sized = symbol->size != 0,
    .cold = name[length] != '\0',
  };

  /* An empty cold part stands at whatever code comes next.  */
  return candidate->sized || !candidate->cold;
}

/* Add the symbols of IMAGE to CANDIDATES.  */

static void
add_symbols (candidate_vec *candidates, const struct elf_image *image)
{
  const char *file = NULL;
  size_t file_index = 0;

  for (size_t i = 1; i < image->symbols.count; i++)
    {
      struct elf_symbol symbol;
      struct candidate candidate;

      if (!elf_symbols_get (&image->symbols, i, &symbol))
	continue;
      if (symbol.type == STT_FILE)
	{
	  /* GNU ld lists the symbols that it made local under no name.  */
	  file = *symbol.name ? symbol.name : NULL;
	  file_index = file ? i : 0;
	}
      else if (read_candidate (&candidate, &symbol))
	{
	  if (symbol.binding == STB_LOCAL && symbol.visibility == STV_DEFAULT)
	    {
	      candidate.file = file;
	      candidate.file_index = file_index;
	    }
	  AFDO_VEC_PUSH (*candidates, candidate);
	}
    }
}

/* Return the size that the frame description at ADDRESS of IMAGE gives to the
   code at START.  Return 0 for a PLT, or if it is not encoded as compilers do
   it.  */

static uint32_t
unwound_size (const struct elf_image *image, uint64_t address, uint64_t start)
{
  struct afdo_cursor cursor = { .big_endian = elf_image_big_endian (image) };

  AFDO_VEC_FOR_EACH (section, image->file.sections)
    if (start - section->header.sh_addr < section->header.sh_size
	&& holds_stubs (section))
      return 0;

  /* Step over the length and the pointer to the common entry.  */
  address += 8;
  cursor.data = elf_image_bytes (image, address, &cursor.size);
  if (address + (int32_t) afdo_cursor_u32 (&cursor) != start)
    return 0;
  return afdo_cursor_u32 (&cursor);
}

/* Add the entries of IMAGE's .eh_frame_hdr to CANDIDATES.  */

static void
add_unwind_entries (candidate_vec *candidates, const struct elf_image *image)
{
  static const uint8_t usual_header[]
    = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
	DW_EH_PE_datarel | DW_EH_PE_sdata4 };
  const struct elf_section *table
    = elf_file_section (&image->file, ".eh_frame_hdr");
  struct afdo_cursor cursor = { .big_endian = elf_image_big_endian (image) };

  if (!table)
    return;
  uint64_t base = table->header.sh_addr;
  cursor.data = elf_image_bytes (image, base, &cursor.size);
  const uint8_t *header = afdo_cursor_take (&cursor, 8);
  if (!header || memcmp (header, usual_header, sizeof usual_header) != 0)
    return;

  for (uint32_t n = afdo_cursor_u32 (&cursor); n > 0 && !cursor.overrun; n--)
    {
      uint64_t start = base + (int32_t) afdo_cursor_u32 (&cursor);
      uint64_t entry = base + (int32_t) afdo_cursor_u32 (&cursor);
      uint32_t size;

      if (!elf_image_function_at (image, start)

	  && (size = unwound_size (image, entry, start)) != 0)
	AFDO_VEC_PUSH (*candidates, (struct candidate){ .start = start,
							.end = start + size,
							.name = "",
							.rank = RANK_UNWIND,
							.sized = true });
    }
}

/* Order by address and rank, and then in a way that no linker can change.  */

static int
compare_places (const void *left, const void *right)
{
  const struct candidate *a = left;
  const struct candidate *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->rank, b->rank)
	    ?: AFDO_COMPARE (b->end, a->end)
	    ?: AFDO_COMPARE (a->cold, b->cold)
	    ?: strcmp (a->name, b->name)
	    ?: AFDO_COMPARE (a->file_index, b->file_index));
}

/* Return true if the first of the N PEERS, which are sorted by name, only
   repeats a name that the compiler defined.  */

static bool
is_redundant (const struct candidate *peers, size_t n)
{
  /* A C2 comes after its C1, with only overloads between them.  The bound is
     not tuned; it keeps thousands of folded functions from taking long.  */
  const size_t max_overloads = 64;
  const char *name = peers->name;
  size_t length = afdo_gcc_name_length (name);

  if (afdo_find_suffix (name, AFDO_SUFFIX_ALIAS) || strchr (name, '@'))
    return true;
  for (size_t i = 1; i < MIN (n, max_overloads); i++)
    if (afdo_same_function (name, peers[i].name)
	&& strcmp (name + length, peers[i].name + length) == 0)
      return true;
  return false;
}

/* Add to IMAGE the function that the N equally good PEERS all name.  */

static void
add_function (struct elf_image *image, const struct candidate *peers, size_t n)
{
  const struct candidate *chosen = NULL;
  size_t first_alias = image->aliases.length;
  bool versioned = false;

  for (size_t i = 0; i < n; i++)
    versioned |= strchr (peers[i].name, '@') != NULL;
  for (size_t i = 0; i < n; i++)
    if (n > 1 && is_redundant (peers + i, n - i))
      continue;
    else if (!chosen)
      chosen = peers + i;
    else if (!peers[i].cold)
      image->aliases.items[image->aliases.length++] = peers[i].name;
  if (!chosen)
    chosen = peers;

  AFDO_VEC_PUSH (image->functions,
		 (struct elf_function){
		   .start = chosen->start,
		   .end = chosen->end,
		   .name = chosen->name,
		   .file = chosen->file,
		   .aliases = image->aliases.items + first_alias,
		   .n_aliases = image->aliases.length - first_alias,
		   .versioned = versioned,
		 });
}

/* Make the functions of IMAGE afresh from CANDIDATES.  */

static void
choose_functions (struct elf_image *image, candidate_vec *candidates)
{
  /* Where the code that sized candidates have claimed so far ends.  */
  uint64_t claimed = 0;

  AFDO_VEC_SORT (*candidates, compare_places);
  image->functions.length = image->starts.length = 0;
  image->aliases.length = 0;

  /* The functions point into this, so it must not move.  */
  AFDO_VEC_RESERVE (image->aliases, candidates->length + 1);

  for (size_t i = 0, next; i < candidates->length; i = next)
    {
      const struct candidate *best = &candidates->items[i];
      const struct elf_code_segment *code
	= elf_image_code_at (image, best->start);
      size_t n_peers = 0;

      for (next = i; next < candidates->length
		     && candidates->items[next].start == best->start;
	   next++)
	n_peers += (candidates->items[next].rank == best->rank
		    && candidates->items[next].end == best->end);
      if (!code || best->end <= best->start
	  || (best->start < claimed && best->rank != RANK_SIZED))
	continue;

      if (image->functions.length != 0)
	AFDO_VEC_LAST (image->functions).end
	  = MIN (AFDO_VEC_LAST (image->functions).end, best->start);
      add_function (image, best, n_peers);
      AFDO_VEC_PUSH (image->starts, best->start);

      /* A second entry point takes over the rest of its function.  */
      AFDO_VEC_LAST (image->functions).end
	= MIN (MAX (best->end, claimed), code->address + code->size);
      if (best->sized)
	claimed = AFDO_VEC_LAST (image->functions).end;
    }
}

/* Compare the names of A and B up to their first dots.  */

static int
compare_stems (const struct candidate *a, const struct candidate *b)
{
  return (AFDO_COMPARE (a->hash, b->hash)
	    ?: AFDO_COMPARE (a->stem_length, b->stem_length)
	    ?: memcmp (a->name, b->name, a->stem_length));
}

/* Compare the names of A and B without their .cold suffixes.  */

static int
compare_base_names (const struct candidate *a, const struct candidate *b)
{
  return (compare_stems (a, b)
	    ?: AFDO_COMPARE (a->base_length, b->base_length)
	    ?: memcmp (a->name, b->name, a->base_length));
}

/* Order so that a cold part follows the functions of its name and file.  */

static int
compare_names (const void *left, const void *right)
{
  const struct candidate *a = left;
  const struct candidate *b = right;

  return (compare_base_names (a, b)
	    ?: AFDO_COMPARE (a->file_index, b->file_index)
	    ?: AFDO_COMPARE (a->cold, b->cold)
	    ?: AFDO_COMPARE (a->start, b->start));
}

/* Return the function of IMAGE that starts at ADDRESS, or NULL.  */

static struct elf_function *
function_from (struct elf_image *image, uint64_t address)
{
  const struct elf_function *function = elf_image_function_at (image, address);

  return function && function->start == address
	   ? (struct elf_function *) function
	   : NULL;
}

/* Link the cold parts among the candidates from FIRST up to END, which have
   one base name, to their parents in IMAGE.  */

static void
link_cold_parts (struct elf_image *image, const struct candidate *first,
		 const struct candidate *end)
{
  const struct candidate *latest = NULL, *exported = NULL;
  size_t n_functions = 0;

  for (const struct candidate *c = first; c < end; c++)
    if (!c->cold && (n_functions++ == 0 || c->file_index == 0))
      exported = c;

  /* A version script may have made the parent local, and the linker listed it
     under any file.  That is only safe to assume of a unique name.  */
  if (exported && exported->file_index != 0 && n_functions > 1)
    exported = NULL;

  for (const struct candidate *c = first; c < end; c++)
    {
      latest = c->cold ? latest : c;

      const struct candidate *owner
	= latest && latest->file_index == c->file_index ? latest : exported;
      if (!c->cold || !owner)
	continue;

      struct elf_function *parent = function_from (image, owner->start);
      struct elf_function *part = function_from (image, c->start);
      if (parent && part && parent != part && !parent->cold && !parent->parent
	  && !part->cold && !part->parent)
	{
	  parent->cold = part;
	  part->parent = parent;
	}
    }
}

/* Mark the functions of IMAGE among the candidates from FIRST up to END, which
   have one stem, if they come from several functions of the source.  Parts and
   clones are no sign of that, but the statics that LTO renamed are.  */

static void
mark_namesakes (struct elf_image *image, const struct candidate *first,
		const struct candidate *end)
{
  const struct candidate *one = NULL;
  bool several = false;

  for (const struct candidate *c = first; c < end; c++)
    if (!c->cold
	&& (!c->name[c->stem_length]
	    || c->name + c->stem_length
		 == afdo_find_suffix (c->name, AFDO_SUFFIX_UNIQUE)))
      {
	one = one ?: c;
	several |= c->start != one->start;
      }
  for (const struct candidate *c = first; several && c < end; c++)
    {
      struct elf_function *function = function_from (image, c->start);

      if (function)
	function->has_namesake = true;
    }
}

/* Relate the functions of IMAGE by their names.  This reorders CANDIDATES. */

static void
relate_functions (struct elf_image *image, candidate_vec *candidates)
{
  const struct candidate *base = candidates->items, *stem = base;

  AFDO_VEC_FOR_EACH (c, *candidates)
    {
      c->stem_length = afdo_stem_length (c->name);
      c->hash = iterative_hash (c->name, c->stem_length, 0);
    }
  AFDO_VEC_SORT (*candidates, compare_names);
  AFDO_VEC_FOR_EACH (c, *candidates)
    {
      bool last = c == &AFDO_VEC_LAST (*candidates);

      if (last || compare_base_names (c, c + 1) != 0)
	{
	  link_cold_parts (image, base, c + 1);
	  base = c + 1;
	}
      if (last || compare_stems (c, c + 1) != 0)
	{
	  mark_namesakes (image, stem, c + 1);
	  stem = c + 1;
	}
    }
}

/* Make the first part that BOLT split from each function of IMAGE its cold
   part.  Names cannot tell that for static functions.  */

static void
link_bolt_parts (struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (fragment, image->bolt.fragments)
    if (fragment->function == 0)
      {
	const struct elf_function *part
	  = elf_image_function_at (image, fragment->address);
	fragment->function
	  = part && part->parent ? part->parent->start : fragment->address;
      }
  for (size_t i = image->bolt.fragments.length; i-- > 0;)
    {
      const struct bolt_fragment *fragment = &image->bolt.fragments.items[i];
      struct elf_function *part = function_from (image, fragment->address);
      struct elf_function *function
	= function_from (image, fragment->function);

      if (!part || !function || part == function || part->cold
	  || function->parent)
	continue;
      if (part->parent)
	function_from (image, part->parent->start)->cold = NULL;
      if (function->cold)
	function_from (image, function->cold->start)->parent = NULL;
      part->parent = function;
      function->cold = part;
    }
}

void
elf_find_functions (struct elf_image *image)
{
  candidate_vec candidates = { 0 };

  add_symbols (&candidates, image);
  choose_functions (image, &candidates);

  size_t n_symbols = candidates.length;
  add_unwind_entries (&candidates, image);
  if (candidates.length != n_symbols)
    choose_functions (image, &candidates);
  AFDO_VEC_FOR_EACH (function, image->functions)
    assert (function == image->functions.items
	    || function[-1].end <= function->start);

  relate_functions (image, &candidates);
  link_bolt_parts (image);
  AFDO_VEC_FREE (candidates);
}
