/* Writing machine counts as llvm-profgen's unsymbolized profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The format has two lists, each after its length: straight runs and taken
   branches, as branch stacks would add up to.  llvm-profgen takes the counts
   of lines from the first, and those of calls and entries from the second.
   Addresses count from the page where the first executable segment begins.  */

#include "export/unsymbolized_writer.h"

#include "binary/elf_image.h"
#include "export/machine_branches.h"
#include "support/output_file.h"

/* llvm-profgen takes pages to be of this size on every machine.  */
#define PAGE_BYTES 4096

/* The address that it gives to any place outside the binary.  */
#define EXTERNAL_ADDRESS 1

static uint64_t
offset_from (uint64_t base, uint64_t address)
{
  return (address == ADDRESS_OUTSIDE ? EXTERNAL_ADDRESS : address) - base;
}

/* Print TABLE, by offsets from BASE with SEPARATOR between them, after INDENT
   spaces.  */

static void
print_list (FILE *stream, const struct afdo_count_table *table, uint64_t base,
	    const char *separator, int indent)
{
  struct afdo_count_entry *entries = afdo_count_table_sorted (table);

  fprintf (stream, "%*s%zu\n", indent, "", table->n_entries);
  for (size_t i = 0; i < table->n_entries; i++)
    fprintf (stream, "%*s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent, "",
	     offset_from (base, entries[i].from), separator,
	     offset_from (base, entries[i].to), entries[i].weight);
  free (entries);
}

/* Print the RANGES and the TAKEN branches of IMAGE after INDENT spaces.  */

static void
print_counts (FILE *stream, const struct elf_image *image,
	      const struct afdo_count_table *ranges,
	      const struct afdo_count_table *taken, int indent)
{
  size_t n;
  uint64_t base = elf_image_code_segments (image, &n)->address & -PAGE_BYTES;

  print_list (stream, ranges, base, "-", indent);
  print_list (stream, taken, base, "->", indent);
}

bool
unsymbolized_write (const char *name, const struct block_counts *counts,
		    const struct elf_image *image,
		    struct afdo_diagnostics *diag)
{
  struct machine_branches found;
  struct afdo_output output;
  bool ok = machine_branches_find (&found, counts, image, diag)
	    && afdo_output_open (&output, name, diag);

  if (ok)
    {
      struct afdo_count_table taken = { 0 };

      AFDO_VEC_FOR_EACH (branch, found.branches)
	if (branch->kind != BRANCH_FALL_THROUGH
	    && branch->kind != BRANCH_UNMARKED_FALL_THROUGH)
	  afdo_count_table_add (&taken, branch->from, branch->to,
				branch->count, 0);
      print_counts (output.stream, image, &found.runs, &taken, 0);
      afdo_count_table_free (&taken);
      ok = afdo_output_close (&output, diag);
    }
  machine_branches_free (&found);
  return ok;
}

bool
unsymbolized_write_contexts (const char *name, const text_contexts *contexts,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;
  AFDO_VEC_FOR_EACH (context, *contexts)
    {
      fprintf (output.stream, "[%s]\n", (*context)->name);
      print_counts (output.stream, image, &(*context)->ranges,
		    &(*context)->taken, 2);
    }
  return afdo_output_close (&output, diag);
}
