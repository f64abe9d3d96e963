/* From the code that BOLT wrote to the code that it read.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* BOLT's tables give offsets in the original functions, but not where those
   were.  It keeps the symbols and their order, so the Nth function of a name
   in one file is the Nth in the other.

   The two files have build IDs that differ in the last bit.  Without IDs, the
   original is known by the name in BOLT's command, and by having a branch
   wherever the tables say so.  */

#include "machine/bolt_map.h"

#include "binary/elf_image_internal.h"
#include "binary/symbol_dirs.h"
#include "machine/disassembler.h"
#include "support/sorted_search.h"

bool
bolt_is_output (const struct elf_image *image)
{
  return bolt_wrote (&image->file);
}

/* Return true if FILE has the ID of SIZE bytes at ID, but for the last bit. */

static bool
has_flipped_id (const struct elf_file *file, const uint8_t *id, size_t size)
{
  return size != 0 && size == file->build_id_size
	 && memcmp (id, file->build_id, size - 1) == 0
	 && (id[size - 1] ^ file->build_id[size - 1]) == 1;
}

bool
bolt_gives_id (const struct elf_image *original, const uint8_t *id,
	       size_t size)
{
  return has_flipped_id (&original->file, id, size);
}

/* Return true if BOLT seems to have made OUTPUT of INPUT.  */

static bool
are_related (const struct elf_file *input, const struct elf_file *output)
{
  if (!bolt_wrote (output) || bolt_wrote (input) || elf_file_lacks_code (input)
      || input->header.e_machine != output->header.e_machine)
    return false;
  if (input->build_id || output->build_id)
    return has_flipped_id (input, output->build_id, output->build_id_size);

  char **words = bolt_command (output);
  bool named = strcmp (lbasename (input->path), lbasename (output->path)) == 0;
  for (char **word = words; *word; word++)
    named |= strcmp (lbasename (*word), lbasename (input->path)) == 0;
  freeargv (words);
  return named;
}

/* Return PATH, a new string or NULL, if it leads to the other file of the pair
   that IMAGE belongs to.  Otherwise free it and return NULL.  */

static char *
try_path (const struct elf_image *image, char *path)
{
  struct elf_file file;
  bool found = path && elf_file_try_open (&file, path);

  if (found)
    {
      found = are_related (&image->file, &file)
	      || are_related (&file, &image->file);
      elf_file_close (&file);
    }
  if (found)
    return path;
  free (path);
  return NULL;
}

/* Return a new string with the path of the other file of IMAGE's pair, if that
   is in DIRS and has the flipped ID or else the base name of PATH.  */

static char *
try_dirs (const struct elf_image *image, const char *path,
	  const struct symbol_dirs *dirs)
{
  size_t size = image->file.build_id_size;
  const char *found = NULL;

  if (size != 0)
    {
      uint8_t *id = xmemdup (image->file.build_id, size, size);
      id[size - 1] ^= 1;
      found = symbol_dirs_find_binary (dirs, id, size);
      free (id);
    }
  else if (dirs)
    found = symbol_dirs_find_name (dirs, path);
  return found ? try_path (image, xstrdup (found)) : NULL;
}

/* Likewise if it is at PATH, which if relative may start in any directory that
   IMAGE is under, or if it lies beside IMAGE with that base name.  */

static char *
try_nearby (const struct elf_image *image, const char *path)
{
  char *found = try_path (image, xstrdup (path));
  char *directory = lrealpath (image->file.path), *slash;

  for (bool beside = true; !found && (slash = strrchr (directory, '/'));
       beside = false)
    {
      *slash = '\0';
      if (beside)
	found
	  = try_path (image, concat (directory, "/", lbasename (path), NULL));
      if (!found && *path != '/')
	found = try_path (image, concat (directory, "/", path, NULL));
    }
  free (directory);
  return found;
}

char *
bolt_find_output (const struct elf_image *original, const char *path,
		  bool known, const struct symbol_dirs *dirs)
{
  if (bolt_is_output (original))
    return NULL;

  if (!known)
    return try_path (original, xstrdup (path));

  /* The copy that ran may be stripped.  */
  return try_dirs (original, path, dirs) ?: try_nearby (original, path);
}

char *
bolt_find_input (const struct elf_image *rewritten,
		 const struct symbol_dirs *dirs)
{
  char **words = bolt_command (&rewritten->file);
  char *found
    = rewritten->file.build_id ? try_dirs (rewritten, "", dirs) : NULL;

  for (char **word = words; !found && *word; word++)
    if (**word != '-')
      found
	= try_nearby (rewritten, *word) ?: try_dirs (rewritten, *word, dirs);
  freeargv (words);
  return found;
}

/* Return true if the command that wrote IMAGE let BOLT inline functions.  */

static bool
has_inlined_code (const struct elf_image *image)
{
  static const char *const options[]
    = { "inline-all", "inline-small-functions", "force-inline" };
  char **words = bolt_command (&image->file);
  bool found = false;

  for (char **word = words; *word; word++)
    for (size_t i = 0; **word == '-' && i < ARRAY_SIZE (options); i++)
      {
	const char *name = *word + strspn (*word, "-");
	size_t length = strcspn (name, "=");
	found |= length == strlen (options[i])
		 && memcmp (name, options[i], length) == 0
		 && strcmp (name + length, "=0") != 0
		 && strcmp (name + length, "=false") != 0;
      }
  freeargv (words);
  return found;
}

bool
bolt_check_output (const struct elf_image *rewritten,
		   struct afdo_diagnostics *diag)
{
  const char *path = rewritten->file.path;

  if (!rewritten->bolt.present)
    return afdo_fail (diag,
		      _ ("%s: BOLT has rewritten it, and left no tables that "
			 "lead back to the original code; run llvm-bolt with "
			 "--enable-bat, or record the original"),
		      path);
  if (rewritten->bolt.fragments.length == 0)
    return afdo_fail (diag,
		      _ ("%s: the tables of BOLT's --enable-bat are empty, "
			 "damaged or in a newer form; record the original"),
		      path);
  if (has_inlined_code (rewritten))
    return afdo_fail (
      diag,
      _ ("%s: BOLT has inlined functions, which its tables do not show; run "
	 "llvm-bolt without its options for inlining, or record the original"),
      path);
  return true;
}

/* A symbol of a function, and its index.  */

struct named_address
{
  const char *name;
  size_t index;
  uint64_t address;
};

typedef AFDO_VEC (struct named_address) named_vec;

static int
compare_named (const void *left, const void *right)
{
  const struct named_address *a = left, *b = right;

  return strcmp (a->name, b->name) ?: AFDO_COMPARE (a->index, b->index);
}

/* Return the symbols of the functions of IMAGE, by name.  */

static named_vec
list_functions (const struct elf_image *image)
{
  named_vec list = { 0 };
  struct elf_symbol symbol;

  for (size_t i = 1; i < image->symbols.count; i++)
    if (elf_symbols_get (&image->symbols, i, &symbol) && symbol.section
	&& (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
      AFDO_VEC_PUSH (list,
		     (struct named_address){ symbol.name, i, symbol.address });
  AFDO_VEC_SORT (list, compare_named);
  return list;
}

static int
compare_moves (const void *left, const void *right)
{
  const struct moved_address *a = left, *b = right;

  return AFDO_COMPARE (a->now, b->now) ?: AFDO_COMPARE (a->before, b->before);
}

/* Fill in the functions of MAP, for those that the tables of REWRITTEN
   have.  */

static void
pair_functions (struct bolt_map *map, const struct elf_image *rewritten,
		const struct elf_image *original)
{
  named_vec now = list_functions (rewritten),
	    before = list_functions (original);
  moved_vec pairs = { 0 };

  for (size_t i = 0, j = 0; i < now.length && j < before.length;)
    {
      int order = strcmp (now.items[i].name, before.items[j].name);
      size_t above = COUNT_UP_TO (rewritten->bolt.fragments, address,
				  now.items[i].address);

      if (order == 0 && above != 0
	  && rewritten->bolt.fragments.items[above - 1].address
	       == now.items[i].address)
	AFDO_VEC_PUSH (pairs,
		       (struct moved_address){ now.items[i].address,
					       before.items[j].address });
      i += order <= 0;
      j += order >= 0;
    }

  /* Aliases give a pair more than once.  */
  AFDO_VEC_SORT (pairs, compare_moves);
  AFDO_VEC_FOR_EACH (pair, pairs)
    if (pair == pairs.items || compare_moves (pair - 1, pair) != 0)
      AFDO_VEC_PUSH (map->functions, *pair);
  AFDO_VEC_FREE (pairs);
  AFDO_VEC_FREE (now);
  AFDO_VEC_FREE (before);
}

/* Add to MAP the entries of FRAGMENT, of REWRITTEN.  */

static void
add_entries (struct bolt_map *map, const struct elf_image *rewritten,
	     const struct bolt_fragment *fragment)
{
  const struct moved_address *function
    = moved_to (&map->functions, fragment->function);
  const struct elf_function *part
    = elf_image_function_at (rewritten, fragment->address);

  for (size_t i = 0; function && part && i < fragment->n_entries; i++)
    {
      const struct bolt_entry *entry
	= &rewritten->bolt.entries.items[fragment->first_entry + i];
      moved_vec *moves = entry->is_branch ? &map->branches : &map->blocks;

      /* Deleted blocks are listed at the end, and emptied ones before the
	 block that has their address.  */
      if (entry->address >= part->end)
	continue;
      if (moves->length != 0 && AFDO_VEC_LAST (*moves).now == entry->address)
	moves->length--;
      if (moves->length == 0 || AFDO_VEC_LAST (*moves).now < entry->address)
	AFDO_VEC_PUSH (
	  *moves, (struct moved_address){ entry->address,
					  function->before + entry->offset });
    }
}

/* Return true if MAP leads from the branches of REWRITTEN to branches of
   ORIGINAL.  Jumps may be BOLT's own.  */

static bool
has_same_branches (const struct bolt_map *map,
		   const struct elf_image *rewritten,
		   const struct elf_image *original)
{
  struct afdo_diagnostics ignored = { 0 };
  struct disassembler *new_code = disassembler_new (rewritten, &ignored);
  struct disassembler *old_code = disassembler_new (original, &ignored);
  size_t n_mismatches = 0;

  AFDO_VEC_FOR_EACH (branch, map->branches)
    {
      struct instruction now, before;
      disassembler_decode (new_code, branch->now, &now);
      disassembler_decode (old_code, branch->before, &before);
      n_mismatches += instruction_is_branch (&now)
		      && now.kind != INSTRUCTION_JUMP
		      && !instruction_is_branch (&before);
    }
  disassembler_free (new_code);
  disassembler_free (old_code);
  return n_mismatches == 0;
}

bool
bolt_map_make (struct bolt_map *map, const struct elf_image *rewritten,
	       const struct elf_image *original, struct afdo_diagnostics *diag)
{
  *map = (struct bolt_map){ 0 };
  if (!bolt_check_output (rewritten, diag))
    return false;
  pair_functions (map, rewritten, original);

  size_t n_unpaired = 0;
  AFDO_VEC_FOR_EACH (fragment, rewritten->bolt.fragments)
    {
      n_unpaired += !moved_to (&map->functions, fragment->function);
      add_entries (map, rewritten, fragment);
    }
  if (n_unpaired > rewritten->bolt.fragments.length / 10)
    return afdo_fail (
      diag,
      _ ("%s: the functions that BOLT has moved cannot be found in %s; give "
	 "both files as they were before they were stripped"),
      rewritten->file.path, original->file.path);
  if (original->file.build_id)
    return true;

  return instruction_set_of (original, diag)
	 && (has_same_branches (map, rewritten, original)
	     || afdo_fail (diag,
			   _ ("%s: BOLT made it of another build than %s; "
			      "give the one that it was given"),
			   rewritten->file.path, original->file.path));
}

void
bolt_map_free (struct bolt_map *map)
{
  AFDO_VEC_FREE (map->functions);
  AFDO_VEC_FREE (map->blocks);
  AFDO_VEC_FREE (map->branches);
}

const struct moved_address *
moved_to (const moved_vec *moves, uint64_t now)
{
  size_t below = COUNT_BELOW (*moves, now, now);

  return below < moves->length && moves->items[below].now == now
	   ? &moves->items[below]
	   : NULL;
}
