/* Writing AutoFDO text and llvm-profgen's unsymbolized profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Both are lists of ranges and of taken branches, each after its length.

   AutoFDO text has file offsets, a list of lone addresses between the two, and
   comments that identify the binary in simpleperf's way.  Here each block is a
   range.  A trace needs no inference, so it is given as it was seen.

   An unsymbolized profile has what branch stacks would add up to, measured
   from the page where the first executable segment begins.  */

#include "binary/elf_image.h"
#include "export/machine_branches.h"
#include "export/writers.h"
#include "support/escape.h"
#include "support/output_file.h"

/* simpleperf pads a build ID to this size, and gives zeros for none.  */
#define PRINTED_ID_SIZE 20

/* llvm-profgen's page on every machine, and its address for other files.  */
#define PAGE_BYTES 4096
#define EXTERNAL_ADDRESS 1

/* Print TABLE after INDENT spaces, with SEPARATOR inside each pair, and BASE
   taken off its addresses.  */

static void
print_list (FILE *stream, const struct afdo_count_table *table,
	    const char *separator, uint64_t base, int indent)
{
  struct afdo_count_entry *all = afdo_count_table_sorted (table);

  fprintf (stream, "%*s%zu\n", indent, "", table->n_entries);
  for (const struct afdo_count_entry *entry = all;
       entry < all + table->n_entries; entry++)
    fprintf (
      stream, "%*s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent, "",
      (entry->from == ADDRESS_OUTSIDE ? EXTERNAL_ADDRESS : entry->from) - base,
      separator,
      (entry->to == ADDRESS_OUTSIDE ? EXTERNAL_ADDRESS : entry->to) - base,
      entry->weight);
  free (all);
}

/* Add COUNT to TABLE under the file offsets of FROM and TO in IMAGE.  That of
   a target outside is 0.  */

static void
add_offsets (struct afdo_count_table *table, const struct elf_image *image,
	     uint64_t from, uint64_t to, uint64_t count)
{
  uint64_t target = 0;

  if (elf_image_address_to_offset (image, from, &from)
      && (to == ADDRESS_OUTSIDE
	  || elf_image_address_to_offset (image, to, &target)))
    afdo_count_table_bump (table, from, target, count);
}

/* Add the blocks of COUNTS, of IMAGE, to RANGES, and their jumps and calls to
   TAKEN.  */

static void
add_blocks (struct afdo_count_table *ranges, struct afdo_count_table *taken,
	    const struct elf_image *image, const struct block_counts *counts)
{
  AFDO_VEC_FOR_EACH (function, counts->functions)
    {
      const struct counted_block *blocks = function->blocks.items;
      AFDO_VEC_FOR_EACH (block, function->blocks)
	add_offsets (ranges, image, block->start, block->last, block->count);
      AFDO_VEC_FOR_EACH (edge, function->edges)
	if (edge->taken)
	  add_offsets (taken, image, blocks[edge->from].last,
		       blocks[edge->to].start, edge->count);
      AFDO_VEC_FOR_EACH (call, function->calls)
	add_offsets (taken, image, call->address, call->callee->start,
		     call->count);
    }
  AFDO_VEC_FOR_EACH (block, counts->loose_blocks)
    add_offsets (ranges, image, block->start, block->last, block->count);
}

void
autofdo_text_print (FILE *stream, const struct block_counts *counts,
		    const struct observations *observations,
		    const struct elf_image *image, const char *path)
{
  struct afdo_count_table ranges = { 0 }, taken = { 0 };
  size_t id_size;
  const uint8_t *id = elf_image_build_id (image, &id_size);

  if (observations->evidence == EVIDENCE_TRACE)
    {
      AFDO_FOR_EACH_COUNT (seen, observations->ranges)
	add_offsets (&ranges, image, seen->from, seen->to, seen->weight);
      AFDO_FOR_EACH_COUNT (seen, observations->taken)
	add_offsets (&taken, image, seen->from, seen->to, seen->weight);
    }
  else
    add_blocks (&ranges, &taken, image, counts);

  print_list (stream, &ranges, "-", 0, 0);
  fputs ("0\n", stream);
  print_list (stream, &taken, "->", 0, 0);
  fputs ("// build_id: 0x", stream);
  for (size_t i = 0; i < PRINTED_ID_SIZE; i++)
    fprintf (stream, "%02x", i < id_size ? id[i] : 0);
  fputs ("\n// ", stream);
  afdo_print_text (stream, path);
  fputs ("\n\n", stream);
  afdo_count_table_free (&ranges);
  afdo_count_table_free (&taken);
}

bool
unsymbolized_write_contexts (const char *name, const text_contexts *contexts,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag)
{
  size_t n;
  uint64_t base = elf_image_code_segments (image, &n)->address & -PAGE_BYTES;
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;
  AFDO_VEC_FOR_EACH (context, *contexts)
    {
      int indent = context->name ? 2 : 0;
      if (context->name)
	fprintf (output.stream, "[%s]\n", context->name);
      print_list (output.stream, &context->ranges, "-", base, indent);
      print_list (output.stream, &context->taken, "->", base, indent);
    }
  return afdo_output_close (&output, diag);
}

bool
unsymbolized_write (const char *name, const struct block_counts *counts,
		    const struct elf_image *image,
		    struct afdo_diagnostics *diag)
{
  struct machine_branches found;

  if (!machine_branches_find (&found, counts, image, diag))
    return false;

  struct text_context all = { NULL, found.runs, found.taken };
  bool ok = unsymbolized_write_contexts (name, &(text_contexts){ &all, 1, 1 },
					 image, diag);
  machine_branches_free (&found);
  return ok;
}
