/* Writing machine counts as a profile for BOLT.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A line of .fdata is an edge between two offsets from symbols, taken or not,
   with how often it was mispredicted and how often it ran.  Returns are left
   out.

   BOLT throws away all that it is told of a function if one edge is missing
   from its own graph.  So only edges that the code itself shows, or that the
   capture has seen, are written as such.  An indirect jump whose target is a
   guess goes by way of the outside.  */

#include "export/fdata_writer.h"

#include "binary/bolt_names.h"
#include "binary/elf_image.h"
#include "export/machine_branches.h"
#include "profile/source_profile.h"
#include "support/output_file.h"

struct writer
{
  FILE *stream;
  const struct elf_image *image;
  const struct observations *observations;
  struct bolt_names names;
};

static void
print_name (FILE *stream, const char *name)
{
  for (; *name; name++)
    {
      if (*name == ' ' || *name == '\\')
	putc ('\\', stream);
      putc (*name, stream);
    }
}

static void
print_location (const struct writer *writer, uint64_t address)
{
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (writer->image, &n);
  const struct elf_function *function
    = elf_image_function_at (writer->image, address);
  const char *name = function ? writer->names.of_function[function - functions]
			      : elf_image_import_name (writer->image, address);

  if (!name)
    {
      fputs ("0 [unknown] 0 ", writer->stream);
      return;
    }
  fputs ("1 ", writer->stream);
  print_name (writer->stream, name);
  if (function)
    fprintf (writer->stream, " %" PRIx64 " ", address - function->start);
  else
    fputs (BOLT_STUB_SUFFIX " 0 ", writer->stream);
}

/* Return the weight with which BRANCH is in OBSERVATIONS.  */

static uint64_t
seen_weight (const struct observations *observations,
	     const struct machine_branch *branch)
{
  return branch->kind == BRANCH_FALL_THROUGH
	   ? afdo_count_table_get (&observations->not_taken, branch->from, 0)
	   : afdo_count_table_get (&observations->taken, branch->from,
				   branch->to);
}

static void
print_line (const struct writer *writer, uint64_t from, uint64_t to,
	    uint64_t mispredicted, uint64_t count)
{
  print_location (writer, from);
  print_location (writer, to);
  fprintf (writer->stream, "%" PRIu64 " %" PRIu64 "\n",
	   MIN (mispredicted, INT64_MAX), MIN (count, INT64_MAX));
}

static void
print_branch (const struct writer *writer, const struct machine_branch *branch)
{
  uint64_t seen = seen_weight (writer->observations, branch);
  uint64_t missed = afdo_count_table_get (&writer->observations->mispredicted,
					  branch->from, branch->to);

  if (branch->kind == BRANCH_RETURN
      || branch->kind == BRANCH_UNMARKED_FALL_THROUGH)
    return;
  if (branch->kind == BRANCH_DOUBTFUL && seen == 0)
    {
      print_line (writer, branch->from, ADDRESS_OUTSIDE, 0, branch->count);
      print_line (writer, ADDRESS_OUTSIDE, branch->to, 0, branch->count);
      return;
    }

  /* The samples give the rate of mispredictions, and inference the count.  */
  print_line (writer, branch->from, branch->to,
	      seen ? afdo_count_scale (branch->count, MIN (missed, seen), seen)
		   : 0,
	      branch->count);
}

bool
fdata_write (const char *name, const struct block_counts *counts,
	     const struct observations *observations,
	     const struct elf_image *image, struct afdo_diagnostics *diag)
{
  struct machine_branches found;
  struct afdo_output output;
  bool ok = machine_branches_find (&found, counts, image, diag)
	    && afdo_output_open (&output, name, diag);

  if (ok)
    {
      struct writer writer = { .stream = output.stream,
			       .image = image,
			       .observations = observations };

      bolt_names_start (&writer.names, image);
      AFDO_VEC_FOR_EACH (branch, found.branches)
	print_branch (&writer, branch);
      bolt_names_free (&writer.names);
      ok = afdo_output_close (&output, diag);
    }
  machine_branches_free (&found);
  return ok;
}
