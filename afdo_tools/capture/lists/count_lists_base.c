/* Finding out what the numbers in lists of counts are measured from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* llvm-profgen measures from the first executable segment, from the first
   segment of all or from zero, as its options say, and its file does not tell.
   AutoFDO text has offsets in the file, except for a kernel.  But at a wrong
   base few of the branches are at branch instructions, and next to none go
   where those do.  */

#include "binary/elf_image.h"
#include "capture/lists/count_lists.h"
#include "capture/lists/tuning.h"
#include "machine/disassembler.h"

/* What llvm-profgen rounds a segment's address down to.  */
#define PAGE_BYTES 4096

/* The address by which llvm-profgen means another file.  AutoFDO has 0.  */
#define EXTERNAL_ADDRESS 1

uint64_t
count_lists_address (const struct elf_image *image, uint64_t base,
		     uint64_t number)
{
  uint64_t address = number + base, offset;
  bool inside = base == BASE_OF_FILE
		  ? number > EXTERNAL_ADDRESS
		      && elf_image_offset_to_address (image, number, &address)
		  : address > EXTERNAL_ADDRESS
		      && elf_image_address_to_offset (image, address, &offset);

  return inside ? address : ADDRESS_OUTSIDE;
}

/* Return true if an ITEM with FROM, which is in IMAGE, and TO suits the
   instructions there.  CODE decodes those, unless it is NULL.  */

static bool
suits_code (const struct elf_image *image, const struct disassembler *code,
	    enum text_item item, uint64_t from, uint64_t to)
{
  const struct elf_function *function = elf_image_function_at (image, from);
  struct instruction insn;

  if (item == ITEM_ADDRESS || !code)
    return function;

  /* A call may go through a stub that the text leaves out.  */
  if (item == ITEM_TAKEN && to != ADDRESS_OUTSIDE
      && elf_image_function_at (image, to) == function)
    return disassembler_has_branch (code, from, to);
  return disassembler_decode (code, item == ITEM_RANGE ? to : from, &insn)
	 && instruction_is_branch (&insn);
}

/* Return a score for how well ENTRIES fit IMAGE and its CODE at BASE, and set
   *SHARE to the share of them that do.  That goes by the branches if there are
   any, as ranges may be blocks, which end anywhere.  */

static size_t
score_base (const list_entry_vec *entries, const struct elf_image *image,
	    const struct disassembler *code, uint64_t base, double *share)
{
  double n_tried = 0, n_inside = 0, n_suiting = 0, n_branches = 0,
	 n_suiting_branches = 0;

  for (size_t i = 0; i < entries->length;
       i += entries->length / ENTRIES_TRIED + 1)
    {
      const struct list_entry *entry = &entries->items[i];
      uint64_t from = count_lists_address (image, base, entry->from);
      uint64_t to = count_lists_address (image, base, entry->to);
      bool is_branch = entry->item == ITEM_TAKEN,
	   inside = from != ADDRESS_OUTSIDE;

      /* A branch from another file says nothing.  */
      if (is_branch && !inside && to != ADDRESS_OUTSIDE)
	continue;

      bool suits = inside && suits_code (image, code, entry->item, from, to);
      n_tried++;
      n_inside += inside;
      n_suiting += suits;
      n_branches += is_branch;
      n_suiting_branches += is_branch && suits;
    }
  *share = n_branches ? n_suiting_branches / n_branches
	   : n_tried  ? n_inside / n_tried
		      : 1;
  return n_inside + 4 * n_suiting;
}

double
count_lists_find_base (const list_entry_vec *entries,
		       const struct elf_image *image, bool from_llvm,
		       uint64_t *base)
{
  size_t n, best = 0;
  const uint64_t bases[]
    = { BASE_OF_FILE,
	elf_image_code_segments (image, &n)->address & -PAGE_BYTES,
	elf_image_lowest_address (image) & -PAGE_BYTES, 0 };
  struct afdo_diagnostics ignored = { 0 };
  struct disassembler *code = disassembler_new (image, &ignored);
  double share, best_share = 0;

  /* In a tie, the first wins.  */
  for (size_t i = 0; i < ARRAY_SIZE (bases); i++)
    {
      uint64_t trial = bases[(i + from_llvm) % ARRAY_SIZE (bases)];
      size_t score = score_base (entries, image, code, trial, &share);
      if (i == 0 || score > best)
	{
	  best = score;
	  best_share = share;
	  *base = trial;
	}
    }
  if (code)
    disassembler_free (code);
  afdo_diagnostics_clear (&ignored);
  return best_share;
}
