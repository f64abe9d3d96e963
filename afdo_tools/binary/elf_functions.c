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

#include "binary/elf_image_internal.h"

#include "support/cursor.h"
#include "support/hashtab.h"
#include "support/sorted_search.h"
#include "support/symbol_name.h"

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

/* Return true if ADDRESS is in one of the PLT sections listed in STUBS, of
   which there are N.  */

static bool
in_sections (const GElf_Shdr *stubs, size_t n, uint64_t address)
{
  for (size_t i = 0; i < n; i++)
    if (address - stubs[i].sh_addr < stubs[i].sh_size)
      return true;
  return false;
}

/* Return the size that the frame description at ADDRESS of IMAGE gives to the
   code at START, or 0 if it is not encoded as compilers do it.  */

static uint32_t
unwound_size (const struct elf_image *image, uint64_t address, uint64_t start)
{
  struct afdo_cursor cursor = { .big_endian = elf_image_big_endian (image) };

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

  /* No linker makes more than .plt, .plt.got, .plt.sec and .iplt.  */
  GElf_Shdr stubs[4];
  size_t n_stubs = 0;
  AFDO_VEC_FOR_EACH (section, image->file.sections)
    if (holds_stubs (section) && n_stubs < ARRAY_SIZE (stubs))
      stubs[n_stubs++] = section->header;

  for (uint32_t n = afdo_cursor_u32 (&cursor); n > 0 && !cursor.overrun; n--)
    {
      uint64_t start = base + (int32_t) afdo_cursor_u32 (&cursor);
      uint64_t entry = base + (int32_t) afdo_cursor_u32 (&cursor);
      uint32_t size;

      if (!elf_image_function_at (image, start)
	  && !in_sections (stubs, n_stubs, start)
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

/* Return true if A and B are one name, or those of two variants of a
   constructor or destructor.  */

static bool
is_same_or_variant (const char *a, const char *b)
{
  size_t length = afdo_gcc_name_length (a);

  return afdo_same_function (a, b) && strcmp (a + length, b + length) == 0;
}

/* Return true if the first of the N PEERS, which are sorted by name, only
   repeats a name that the compiler defined.  */

static bool
is_redundant (const struct candidate *peers, size_t n)
{
  /* A C2 comes after its C1, with only overloads between them.  */
  const size_t max_overloads = 64;

  if (afdo_find_suffix (peers->name, AFDO_SUFFIX_ALIAS)
      || strchr (peers->name, '@'))
    return true;
  for (size_t i = 1; i < MIN (n, max_overloads); i++)
    if (is_same_or_variant (peers->name, peers[i].name))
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

/* Return the end of the code segment of IMAGE that holds ADDRESS, or 0.  */

static uint64_t
code_end (const struct elf_image *image, uint64_t address)
{
  AFDO_VEC_FOR_EACH (segment, image->code)
    if (address - segment->address < segment->size)
      return segment->address + segment->size;
  return 0;
}

/* Make the functions of IMAGE afresh from CANDIDATES.  */

static void
choose_functions (struct elf_image *image, candidate_vec *candidates)
{
  /* Where the code that sized candidates have claimed so far ends.  */
  uint64_t claimed = 0;

  AFDO_VEC_SORT (*candidates, compare_places);
  image->functions.length = 0;
  image->aliases.length = 0;

  /* The functions point into this, so it must not move.  */
  AFDO_VEC_RESERVE (image->aliases, candidates->length + 1);

  for (size_t i = 0, next; i < candidates->length; i = next)
    {
      const struct candidate *best = &candidates->items[i];
      uint64_t limit = code_end (image, best->start);
      size_t n_peers = 0;

      for (next = i; next < candidates->length
		     && candidates->items[next].start == best->start;
	   next++)
	n_peers += (candidates->items[next].rank == best->rank
		    && candidates->items[next].end == best->end);
      if (limit == 0 || best->end <= best->start
	  || (best->start < claimed && best->rank != RANK_SIZED))
	continue;

      if (image->functions.length != 0)
	AFDO_VEC_LAST (image->functions).end
	  = MIN (AFDO_VEC_LAST (image->functions).end, best->start);
      add_function (image, best, n_peers);

      /* A second entry point takes over the rest of its function.  */
      AFDO_VEC_LAST (image->functions).end
	= MIN (MAX (best->end, claimed), limit);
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

/* Return the function of IMAGE that starts at CANDIDATE, or NULL.  */

static struct elf_function *
function_of (struct elf_image *image, const struct candidate *candidate)
{
  const struct elf_function *function
    = elf_image_function_at (image, candidate->start);

  if (!function || function->start != candidate->start)
    return NULL;
  return image->functions.items + (function - image->functions.items);
}

/* Link COLD to PARENT in IMAGE, unless either is spoken for.  */

static void
link_parts (struct elf_image *image, const struct candidate *parent,
	    const struct candidate *cold)
{
  struct elf_function *main_part = function_of (image, parent);
  struct elf_function *cold_part = function_of (image, cold);

  if (main_part && cold_part && main_part != cold_part && !main_part->cold
      && !main_part->parent && !cold_part->cold && !cold_part->parent)
    {
      main_part->cold = cold_part;
      cold_part->parent = main_part;
    }
}

/* Link the cold parts among the N NAMESAKES, in the order of compare_names,
   to their parents in IMAGE.  */

static void
link_namesakes (struct elf_image *image, const struct candidate *namesakes,
		size_t n)
{
  const struct candidate *latest = NULL;
  const struct candidate *exported = NULL;
  size_t n_functions = 0;

  for (const struct candidate *c = namesakes; c < namesakes + n; c++)
    if (!c->cold && (n_functions++ == 0 || c->file_index == 0))
      exported = c;

  /* A version script may have made the parent local, and the linker listed it
     under any file.  That is only safe to assume of a unique name.  */
  if (exported && exported->file_index != 0 && n_functions > 1)
    exported = NULL;

  for (const struct candidate *c = namesakes; c < namesakes + n; c++)
    if (!c->cold)
      latest = c;
    else if (latest && latest->file_index == c->file_index)
      link_parts (image, latest, c);
    else if (exported)
      link_parts (image, exported, c);
}

/* Mark the functions of IMAGE among the N RELATIVES, which have one stem, if
   they come from several functions of the source.  Parts and clones are no
   sign of that, but the statics that LTO renamed are.  */

static void
mark_namesakes (struct elf_image *image, const struct candidate *relatives,
		size_t n)
{
  const struct candidate *first = NULL;
  bool several = false;

  for (const struct candidate *c = relatives; c < relatives + n; c++)
    {
      const char *suffix = c->name + c->stem_length;

      if (c->cold
	  || (*suffix
	      && suffix != afdo_find_suffix (c->name, AFDO_SUFFIX_UNIQUE)))
	continue;
      first = first ?: c;
      several |= c->start != first->start;
    }

  for (size_t i = 0; several && i < n; i++)
    {
      struct elf_function *function = function_of (image, &relatives[i]);

      if (function)
	function->has_namesake = true;
    }
}

/* Call ACTION with IMAGE for each run of CANDIDATES that COMPARE finds
   equal.  */

static void
for_each_run (struct elf_image *image, const candidate_vec *candidates,
	      int compare (const struct candidate *, const struct candidate *),
	      void action (struct elf_image *, const struct candidate *,
			   size_t))
{
  for (size_t i = 0, n; i < candidates->length; i += n)
    {
      const struct candidate *first = &candidates->items[i];

      for (n = 1; i + n < candidates->length; n++)
	if (compare (first, first + n) != 0)
	  break;
      action (image, first, n);
    }
}

/* Relate the functions of IMAGE by their names.  This reorders CANDIDATES. */

static void
relate_functions (struct elf_image *image, candidate_vec *candidates)
{
  AFDO_VEC_FOR_EACH (candidate, *candidates)
    {
      candidate->stem_length = afdo_stem_length (candidate->name);
      candidate->hash
	= iterative_hash (candidate->name, candidate->stem_length, 0);
    }
  AFDO_VEC_SORT (*candidates, compare_names);
  for_each_run (image, candidates, compare_base_names, link_namesakes);
  for_each_run (image, candidates, compare_stems, mark_namesakes);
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

  relate_functions (image, &candidates);
  AFDO_VEC_FREE (candidates);
}

/* Return the function of IMAGE that starts at ADDRESS, or NULL.  */

static struct elf_function *
function_from (struct elf_image *image, uint64_t address)
{
  size_t above = COUNT_UP_TO (image->functions, start, address);

  return above != 0 && image->functions.items[above - 1].start == address
	   ? &image->functions.items[above - 1]
	   : NULL;
}

void
elf_link_bolt_parts (struct elf_image *image)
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
