/* Writing machine counts as a profile for BOLT.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A line of .fdata is an edge between two offsets from symbols, taken or not,
   with how often it was mispredicted and how often it ran.

   BOLT throws away all that it is told of a function if one edge is missing
   from its own graph.  So only edges that the code itself shows, or that the
   capture has seen, are written as such.  An indirect jump whose target is a
   guess goes by way of the outside.  */

#include "binary/bolt_names.h"
#include "binary/elf_image.h"
#include "export/machine_branches.h"
#include "export/writers.h"
#include "support/count_math.h"
#include "support/output_file.h"

/* Print ADDRESS to STREAM as an offset from one of NAMES.  */

static void
print_location (FILE *stream, const struct bolt_names *names, uint64_t address)
{
  const struct elf_function *function
    = elf_image_function_at (names->image, address);
  const char *name = function ? bolt_names_of (names, function)
			      : elf_image_import_name (names->image, address);

  fputs (name ? "1 " : "0 [unknown]", stream);
  for (const char *at = name ?: ""; *at; at++)
    {
      if (*at == ' ' || *at == '\\')
	putc_unlocked ('\\', stream);
      putc_unlocked (*at, stream);
    }
  fprintf (stream, "%s %" PRIx64 " ",
	   name && !function ? BOLT_STUB_SUFFIX : "",
	   name && function ? address - function->start : 0);
}

/* Print the edge from FROM to TO, by NAMES, that ran COUNT times and was
   MISSED in so many.  */

static void
print_edge (FILE *stream, const struct bolt_names *names, uint64_t from,
	    uint64_t to, uint64_t missed, uint64_t count)
{
  print_location (stream, names, from);
  print_location (stream, names, to);
  fprintf (stream, "%" PRIu64 " %" PRIu64 "\n", MIN (missed, INT64_MAX),
	   MIN (count, INT64_MAX));
}

/* Print the edges among FOUND by NAMES.  Inference gave their counts, and the
   samples in SEEN give their rates of misprediction.  */

static void
print_edges (FILE *stream, const struct bolt_names *names,
	     const struct machine_branches *found,
	     const struct observations *seen)
{
  struct afdo_count_entry *edges = afdo_count_table_sorted (&found->edges);

  for (size_t i = 0; i < found->edges.n_entries; i++)
    {
      uint64_t from = edges[i].from, to = edges[i].to, count = edges[i].weight;
      uint64_t missed = afdo_count_table_get (&seen->mispredicted, from, to);
      uint64_t sampled = afdo_count_table_get (&found->taken, from, to)
			   ? afdo_count_table_get (&seen->taken, from, to)
			   : afdo_count_table_get (&seen->not_taken, from, 0);

      if (sampled != 0)
	print_edge (stream, names, from, to,
		    afdo_count_scale (count, MIN (missed, sampled), sampled),
		    count);
      else if (!afdo_count_table_get (&found->guessed, from, to))
	print_edge (stream, names, from, to, 0, count);
      else
	{
	  print_edge (stream, names, from, ADDRESS_OUTSIDE, 0, count);
	  print_edge (stream, names, ADDRESS_OUTSIDE, to, 0, count);
	}
    }
  free (edges);
}

bool
fdata_write (const char *name, const struct block_counts *counts,
	     const struct observations *observations,
	     const struct elf_image *image, struct afdo_diagnostics *diag)
{
  struct machine_branches found;
  struct afdo_output output;
  struct bolt_names names;
  bool ok = machine_branches_find (&found, counts, image, diag)
	    && afdo_output_open (&output, name, diag);

  if (ok)
    {
      bolt_names_start (&names, image);
      print_edges (output.stream, &names, &found, observations);
      bolt_names_free (&names);
    }
  machine_branches_free (&found);
  return ok && afdo_output_close (&output, diag);
}
