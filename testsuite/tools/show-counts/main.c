/* Show the block counts that a capture gives for a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Usage: show-counts BINARY CAPTURE.  The output is a Tcl dictionary.  Under
   "blocks" are the first address, the last address and the count of each that
   ran; under "jumps" the source and the count of each taken edge; under
   "heads" each function's name and entry count; and under "unbalanced" the
   function of each
   block whose edges in do not add up to its count.  */

#include "binary/elf_image.h"
#include "capture/capture.h"
#include "commands/command.h"
#include "infer/block_counts.h"
#include "infer/inference.h"

static void
print_block (const struct counted_block *block)
{
  if (block->count != 0)
    printf ("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", block->start, block->last,
	    block->count);
}

static void
print_unbalanced (const struct counted_function *function)
{
  uint64_t *inflow = XCNEWVEC (uint64_t, function->blocks.length);

  inflow[function->entry_block] = function->head;
  AFDO_VEC_FOR_EACH (edge, function->edges)
    inflow[edge->to] += edge->count;
  for (size_t i = 0; i < function->blocks.length; i++)
    if (inflow[i] != function->blocks.items[i].count)
      printf ("%s\n", function->symbol->name);
  free (inflow);
}

static void
print_counts (const struct block_counts *counts)
{
  puts ("blocks {");
  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      print_block (block);
  AFDO_VEC_FOR_EACH (block, counts->loose_blocks)
    print_block (block);

  puts ("} jumps {");
  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (edge, function->edges)
      if (edge->taken && edge->count != 0)
	printf ("%" PRIu64 " %" PRIu64 "\n",
		function->blocks.items[edge->from].last, edge->count);

  puts ("} heads {");
  AFDO_VEC_FOR_EACH (function, counts->functions)
    printf ("{%s} %" PRIu64 "\n", function->symbol->name, function->head);

  puts ("} unbalanced {");
  AFDO_VEC_FOR_EACH (function, counts->functions)
    print_unbalanced (function);
  puts ("}");
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };

  command_start ("show-counts");
  if (argc != 3)
    command_usage_error ("give a binary and a capture");

  struct elf_image *image = elf_image_open (argv[1], NULL, &diag);
  if (image)
    {
      const struct elf_image *binary = image;
      const char *path = argv[2];
      struct capture_options options
	= { .jobs = 1, .binaries = &binary, .n_binaries = 1 };
      struct capture_result result;
      struct block_counts counts = { 0 };

      if (capture_read (&result, &path, 1, &options, &diag)
	  && block_counts_infer (&counts, image,
				 &result.binaries.items[0].observations, 1,
				 NULL, &diag))
	print_counts (&counts);
      block_counts_free (&counts);
      capture_result_free (&result);
      elf_image_close (image);
    }
  return command_finish (&diag);
}
