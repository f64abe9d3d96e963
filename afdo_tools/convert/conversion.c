/* From the observations of one binary to its output file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "convert/conversion.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "infer/inference.h"
#include "machine/instruction.h"

unsigned
conversion_context_depth (const struct conversion_options *options)
{
  return (options->format->has_contexts && !options->flat ? MAX_CONTEXT_DEPTH
							  : 0);
}

bool
conversion_init (struct conversion *conversion,
		 const struct conversion_options *options,
		 const struct elf_image *image, struct afdo_diagnostics *diag)
{
  *conversion = (struct conversion){ .options = options, .image = image };
  if (!instruction_set_of (image, diag))
    return false;
  if (!options->format->needs_debug_info)
    return true;
  conversion->debug_info = debug_info_open (image, diag);
  if (conversion->debug_info)
    return true;
  diag->error = reconcat (
    diag->error, diag->error,
    _ ("; afdo_create --format=autofdo-text needs no debug information"),
    NULL);
  return false;
}

bool
conversion_run (struct conversion *conversion, struct afdo_diagnostics *diag)
{
  const struct conversion_options *options = conversion->options;
  const struct capture_binary *binary = conversion->binary;

  if (binary->stranded)
    return afdo_fail (diag,
		      _ ("%s: some captures have only %s, and others a better "
			 "source beside it; make a profile of each kind, and "
			 "join them with afdo_merge"),
		      elf_image_path (binary->image), binary->stranded->name);
  if (binary->source && binary->source->rank == RANK_BIASED
      && options->format->needs_debug_info)
    return afdo_fail (diag,
		      _ ("%s: the samples of %s would have the compiler take "
			 "hot code for cold; record cycles, instructions, "
			 "branches or unfiltered SPE"),
		      elf_image_path (binary->image), binary->source->name);
  if (binary->continued && !options->format->finish)
    return afdo_fail (
      diag,
      _ ("%s: the format %s cannot add up captures of several "
	 "kinds, such as %s and %s; convert each kind by itself"),
      elf_image_path (binary->image), options->format->name,
      binary[0].source->name, binary[1].source->name);
  if (!block_counts_infer (&conversion->counts, conversion->image,
			   &binary->observations, options->jobs,
			   options->progress, diag))
    return false;
  conversion->n_functions = conversion->counts.functions.length;
  conversion->has_counts = conversion->n_functions != 0
			   || conversion->counts.loose_blocks.length != 0;
  return options->format->write (conversion, diag);
}

bool
conversion_finish (struct conversion *conversion,
		   struct afdo_diagnostics *diag)
{
  const struct output_format *format = conversion->options->format;

  return !format->finish || format->finish (conversion, diag);
}

void
conversion_release (struct conversion *conversion)
{
  afdo_profile_free (conversion->source);
  afdo_profile_free (conversion->lowered);
  block_counts_free (&conversion->counts);
  debug_info_close (conversion->debug_info);
  conversion->source = conversion->lowered = NULL;
  conversion->debug_info = NULL;
}
