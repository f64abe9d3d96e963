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

#include "binary/symbol_dirs.h"
#include "machine/disassembler.h"
#include "support/name_table.h"
#include "support/sorted_search.h"

#include <fnmatch.h>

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

/* Return PATH, a new string, if it leads to the other file of the pair that
   IMAGE belongs to.  Otherwise free it and return NULL.  */

static char *
try_path (const struct elf_image *image, char *path)
{
  struct elf_file file;

  if (elf_file_try_open (&file, path))
    {
      bool found = are_related (&image->file, &file)
		   || are_related (&file, &image->file);
      elf_file_close (&file);
      if (found)
	return path;
    }
  free (path);
  return NULL;
}

/* Return a new string with the path of the other file of IMAGE's pair, or
   NULL. It may be in DIRS, with the flipped ID or else the base name of PATH;
   at PATH, which if relative may start in any directory that IMAGE is under;
   or beside IMAGE with that base name.  */

static char *
find_partner (const struct elf_image *image, const char *path,
	      const struct symbol_dirs *dirs)
{
  size_t size = image->file.build_id_size;
  const char *listed
    = size == 0 && dirs ? symbol_dirs_find_name (dirs, path) : NULL;

  if (size != 0)
    {
      uint8_t *id = xmemdup (image->file.build_id, size, size);
      id[size - 1] ^= 1;
      listed = symbol_dirs_find_binary (dirs, id, size);
      free (id);
    }

  char *found = try_path (image, xstrdup (listed ?: ""))
		  ?: try_path (image, xstrdup (path));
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
  /* DIRS come first, since the copy that ran may be stripped.  */
  return bolt_wrote (&original->file) ? NULL
	 : known		      ? find_partner (original, path, dirs)
				      : try_path (original, xstrdup (path));
}

char *
bolt_find_input (const struct elf_image *rewritten,
		 const struct symbol_dirs *dirs)
{
  char **words = bolt_command (&rewritten->file);
  char *found = find_partner (rewritten, "", dirs);

  for (char **word = words; !found && *word; word++)
    if (**word != '-')
      found = find_partner (rewritten, *word, dirs);
  freeargv (words);
  return found;
}

/* Return true if the command that wrote IMAGE let BOLT inline functions.  */

static bool
has_inlined_code (const struct elf_image *image)
{
  static const char option[]
    = "+(-)@(inline-all|inline-small-functions|force-inline)?(=!(0|false))";
  char **words = bolt_command (&image->file);
  bool found = false;

  for (char **word = words; *word; word++)
    found |= fnmatch (option, *word, FNM_EXTMATCH) == 0;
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

/* Set *ADDRESSES to those of the functions of IMAGE, each under its number in
   NAMES and its rank among the symbols of that name.  */

static void
list_functions (struct afdo_count_table *addresses,
		const struct elf_image *image, struct afdo_name_table *names)
{
  struct afdo_count_table ranks = { 0 };
  struct elf_symbol symbol;

  *addresses = ranks;
  for (size_t i = 1; i < image->symbols.count; i++)
    if (elf_symbols_get (&image->symbols, i, &symbol) && symbol.section
	&& (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
      {
	uint32_t name
	  = afdo_name_number (names, symbol.name, strlen (symbol.name), true);
	afdo_count_table_bump (addresses, name,
			       afdo_count_table_get (&ranks, name, 0),
			       symbol.address);
	afdo_count_table_bump (&ranks, name, 0, 1);
      }
  afdo_count_table_free (&ranks);
}

/* Return the fragment of REWRITTEN that starts at ADDRESS, or NULL.  */

static const struct bolt_fragment *
fragment_at (const struct elf_image *rewritten, uint64_t address)
{
  size_t n = COUNT_UP_TO (rewritten->bolt.fragments, address, address);
  const struct bolt_fragment *fragments = rewritten->bolt.fragments.items;

  return n != 0 && fragments[n - 1].address == address ? &fragments[n - 1]
						       : NULL;
}

/* Fill in the functions of MAP, for those that the tables of REWRITTEN have.
   Aliases give a pair more than once.  */

static void
pair_functions (struct bolt_map *map, const struct elf_image *rewritten,
		const struct elf_image *original)
{
  struct afdo_name_table names = { 0 };
  struct afdo_count_table now, before, pairs = { 0 };

  list_functions (&now, rewritten, &names);
  list_functions (&before, original, &names);
  AFDO_FOR_EACH_COUNT (symbol, now)
    {
      uint64_t origin
	= afdo_count_table_get (&before, symbol->from, symbol->to);
      if (origin != 0 && fragment_at (rewritten, symbol->weight))
	afdo_count_table_bump (&pairs, symbol->weight, origin, 1);
    }

  struct afdo_count_entry *sorted = afdo_count_table_sorted (&pairs);
  for (size_t i = 0; i < pairs.n_entries; i++)
    AFDO_VEC_PUSH (map->functions,
		   (struct moved_address){ sorted[i].from, sorted[i].to });
  free (sorted);
  afdo_count_table_free (&pairs);
  afdo_count_table_free (&now);
  afdo_count_table_free (&before);
  afdo_name_table_free (&names);
}

static int
compare_moves (const void *left, const void *right)
{
  const struct moved_address *a = left, *b = right;

  return AFDO_COMPARE (a->now, b->now);
}

/* Add ENTRY, of REWRITTEN, to MAP.  Deleted blocks are listed at the end of
   their fragment, and emptied ones before the block that has their address. */

static void
add_entry (struct bolt_map *map, const struct elf_image *rewritten,
	   const struct bolt_entry *entry)
{
  const struct moved_address *function = moved_to (
    &map->functions, fragment_at (rewritten, entry->fragment)->function);
  const struct elf_function *part
    = elf_image_function_at (rewritten, entry->fragment);
  moved_vec *moves = entry->is_branch ? &map->branches : &map->blocks;

  if (!function || !part || entry->address >= part->end)
    return;
  if (moves->length != 0 && AFDO_VEC_LAST (*moves).now == entry->address)
    moves->length--;
  AFDO_VEC_PUSH (*moves, (struct moved_address){
			   entry->address, function->before + entry->offset });
}

/* Return true if MAP leads from the branches of REWRITTEN to branches of
   ORIGINAL.  Jumps may be BOLT's own.  */

static bool
has_same_branches (const struct bolt_map *map,
		   const struct elf_image *rewritten,
		   const struct elf_image *original,
		   struct afdo_diagnostics *diag)
{
  struct disassembler *new_code = disassembler_new (rewritten, diag);
  struct disassembler *old_code = disassembler_new (original, diag);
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
  size_t n_unpaired = 0;

  *map = (struct bolt_map){ 0 };
  pair_functions (map, rewritten, original);
  AFDO_VEC_FOR_EACH (entry, rewritten->bolt.entries)
    add_entry (map, rewritten, entry);
  AFDO_VEC_SORT (map->blocks, compare_moves);
  AFDO_VEC_SORT (map->branches, compare_moves);

  AFDO_VEC_FOR_EACH (fragment, rewritten->bolt.fragments)
    n_unpaired += !moved_to (&map->functions, fragment->function);
  if (n_unpaired > rewritten->bolt.fragments.length / 10)
    return afdo_fail (
      diag,
      _ ("%s: the functions that BOLT has moved cannot be found in %s; give "
	 "both files as they were before they were stripped"),
      rewritten->file.path, original->file.path);
  if (original->file.build_id)
    return true;
  return instruction_set_of (original, diag)
	 && (has_same_branches (map, rewritten, original, diag)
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
