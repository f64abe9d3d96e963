/* Writing machine counts as AutoFDO text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The format has three lists by file offset, each after its length: ranges,
   lone addresses and taken branches.  Here each block that ran is a range,
   and the branches are the jumps within functions and the calls between
   them.  A trace needs no inference, so its ranges and branches are given as
   they were seen, as by simpleperf inject.  Comments at the end identify the
   binary, in simpleperf's way.  */

#include "export/autofdo_text_writer.h"

#include "binary/elf_image.h"
#include "support/escape.h"

/* simpleperf pads a build ID to this size, and gives zeros for none.  */
#define PRINTED_ID_SIZE 20

/* Add COUNT to TABLE under the file offsets of FROM and TO in IMAGE.  That of
   a target outside is 0.  */

static void
add_pair (struct afdo_count_table *table, const struct elf_image *image,
	  uint64_t from, uint64_t to, uint64_t count)
{
  if (count > 0 && elf_image_address_to_offset (image, from, &from)
      && (to == ADDRESS_OUTSIDE
	  || elf_image_address_to_offset (image, to, &to)))
    afdo_count_table_add (table, from, to == ADDRESS_OUTSIDE ? 0 : to, count,
			  0);
}

/* The same for each entry of SEEN that starts in IMAGE.  */

static void
add_table (struct afdo_count_table *table, const struct elf_image *image,
	   const struct afdo_count_table *seen)
{
  afdo_count_table_reserve (table, seen->n_entries);
  for (size_t i = 0; i < seen->n_slots; i++)
    add_pair (table, image, seen->slots[i].from, seen->slots[i].to,
	      seen->slots[i].weight);
}

static void
add_function (struct afdo_count_table *ranges,
	      struct afdo_count_table *branches, const struct elf_image *image,
	      const struct counted_function *function)
{
  const struct counted_block *blocks = function->blocks.items;

  AFDO_VEC_FOR_EACH (block, function->blocks)
    add_pair (ranges, image, block->start, block->last, block->count);
  AFDO_VEC_FOR_EACH (edge, function->edges)
    if (edge->taken)
      add_pair (branches, image, blocks[edge->from].last,
		blocks[edge->to].start, edge->count);
  AFDO_VEC_FOR_EACH (call, function->calls)
    add_pair (branches, image, call->address, call->callee->start,
	      call->count);
}

/* Print the list TABLE, with SEPARATOR inside each pair, and release it.  */

static void
print_list (FILE *stream, struct afdo_count_table *table,
	    const char *separator)
{
  struct afdo_count_entry *entries = afdo_count_table_sorted (table);

  fprintf (stream, "%zu\n", table->n_entries);
  for (size_t i = 0; i < table->n_entries; i++)
    fprintf (stream, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", entries[i].from,
	     separator, entries[i].to, entries[i].weight);
  free (entries);
  afdo_count_table_free (table);
}

/* Print the comments for IMAGE, which ran as PATH.  */

static void
print_identity (FILE *stream, const struct elf_image *image, const char *path)
{
  size_t size;
  const uint8_t *id = elf_image_build_id (image, &size);

  fputs ("// build_id: 0x", stream);
  for (size_t i = 0; i < PRINTED_ID_SIZE; i++)
    fprintf (stream, "%02x", i < size ? id[i] : 0);
  fputs ("\n// ", stream);
  afdo_print_text (stream, path);
  fputs ("\n\n", stream);
}

void
autofdo_text_print (FILE *stream, const struct block_counts *counts,
		    const struct observations *observations,
		    const struct elf_image *image, const char *path)
{
  struct afdo_count_table ranges = { 0 }, branches = { 0 };

  if (observations->evidence == EVIDENCE_TRACE)
    {
      add_table (&ranges, image, &observations->ranges);
      add_table (&branches, image, &observations->taken);
    }
  else
    {
      AFDO_VEC_FOR_EACH (function, counts->functions)
	add_function (&ranges, &branches, image, function);
      AFDO_VEC_FOR_EACH (block, counts->loose_blocks)
	add_pair (&ranges, image, block->start, block->last, block->count);
    }

  print_list (stream, &ranges, "-");
  fputs ("0\n", stream);
  print_list (stream, &branches, "->");
  print_identity (stream, image, path);
}
