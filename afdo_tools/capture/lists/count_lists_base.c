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
#include "machine/disassembler.h"

/* What llvm-profgen rounds a segment's address down to.  */
#define PAGE_BYTES 4096

/* About how many entries of each list are tried.  */
#define ENTRIES_TRIED 1024

/* The address by which llvm-profgen means another file.  AutoFDO has 0.  */
#define EXTERNAL_ADDRESS 1

struct trial
{
  const struct elf_image *image;

  /* NULL if the machine is unknown.  */
  struct disassembler *disassembler;

  struct list_base base;
};

/* How many entries of one list were tried, how many of those are in the code,
   and how many are at the right kind of instruction.  */

struct score
{
  size_t n_tried;
  size_t n_inside;
  size_t n_right;
};

uint64_t
list_base_address (const struct list_base *base, const struct elf_image *image,
		   uint64_t number)
{
  uint64_t address = number + base->address, offset;

  if (base->by_offset)
    return number > EXTERNAL_ADDRESS
	       && elf_image_offset_to_address (image, number, &address)
	     ? address
	     : ADDRESS_OUTSIDE;
  return address > EXTERNAL_ADDRESS
	     && elf_image_address_to_offset (image, address, &offset)
	   ? address
	   : ADDRESS_OUTSIDE;
}

/* Return true if, for TRIAL, ENTRY of a list of KIND is at an instruction that
   suits it.  FROM is its first address, which is in the code.  */

static bool
is_right (const struct trial *trial, enum list_kind kind,
	  const struct list_entry *entry, uint64_t from)
{
  uint64_t to = list_base_address (&trial->base, trial->image, entry->to);
  struct instruction insn;

  if (kind == LIST_ADDRESSES || !trial->disassembler)
    return elf_image_function_at (trial->image, from);

  /* A call may go through a stub that the text leaves out.  */
  if (kind == LIST_BRANCHES && to != ADDRESS_OUTSIDE
      && elf_image_function_at (trial->image, to)
	   == elf_image_function_at (trial->image, from))
    return disassembler_has_branch (trial->disassembler, from, to);
  return disassembler_decode (trial->disassembler,
			      kind == LIST_RANGES ? to : from, &insn)
	 && instruction_is_branch (&insn);
}

static struct score
score_list (const struct trial *trial, enum list_kind kind,
	    const list_entry_vec *list)
{
  struct score score = { 0 };

  for (size_t i = 0; i < list->length; i += list->length / ENTRIES_TRIED + 1)
    {
      const struct list_entry *entry = &list->items[i];
      uint64_t from
	= list_base_address (&trial->base, trial->image, entry->from);

      /* A branch from another file says nothing.  */
      if (kind == LIST_BRANCHES && from == ADDRESS_OUTSIDE
	  && list_base_address (&trial->base, trial->image, entry->to)
	       != ADDRESS_OUTSIDE)
	continue;
      score.n_tried++;
      score.n_inside += from != ADDRESS_OUTSIDE;
      score.n_right
	+= from != ADDRESS_OUTSIDE && is_right (trial, kind, entry, from);
    }
  return score;
}

double
count_lists_find_base (const list_entry_vec lists[N_LIST_KINDS],
		       const struct elf_image *image, bool from_llvm,
		       struct list_base *base)
{
  size_t n, best = 0;
  uint64_t code = elf_image_code_segments (image, &n)->address;
  const struct list_base bases[]
    = { { .by_offset = true },
	{ .address = code & -PAGE_BYTES },
	{ .address = elf_image_lowest_address (image) & -PAGE_BYTES },
	{ .address = 0 } };
  struct afdo_diagnostics ignored = { 0 };
  struct trial trial
    = { .image = image, .disassembler = disassembler_new (image, &ignored) };
  double share = 0;

  /* In a tie, the first wins.  */
  for (size_t i = 0; i < ARRAY_SIZE (bases); i++)
    {
      struct score scores[N_LIST_KINDS];
      size_t points = 1;
      trial.base = bases[(i + from_llvm) % ARRAY_SIZE (bases)];
      for (int kind = 0; kind < N_LIST_KINDS; kind++)
	{
	  scores[kind] = score_list (&trial, kind, &lists[kind]);
	  points += scores[kind].n_inside + 4 * scores[kind].n_right;
	}
      if (points <= best)
	continue;

      /* Ranges may be blocks, which end anywhere.  */
      const struct score *branches = &scores[LIST_BRANCHES];
      size_t n_others
	= scores[LIST_RANGES].n_tried + scores[LIST_ADDRESSES].n_tried;
      size_t n_inside
	= scores[LIST_RANGES].n_inside + scores[LIST_ADDRESSES].n_inside;
      best = points;
      *base = trial.base;
      share = branches->n_tried
		? (double) branches->n_right / branches->n_tried
	      : n_others ? (double) n_inside / n_others
			 : 1;
    }
  if (trial.disassembler)
    disassembler_free (trial.disassembler);
  afdo_diagnostics_clear (&ignored);
  return share;
}
