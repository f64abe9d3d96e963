/* The formats that a conversion can write.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "convert/conversion.h"

#include "binary/elf_image.h"
#include "convert/calibration.h"
#include "convert/empty_profile.h"
#include "convert/refinement.h"
#include "convert/short_paths.h"
#include "convert/use_contexts.h"
#include "dwarf/debug_info.h"
#include "export/llvm_profile.h"
#include "export/writers.h"
#include "lower/lower.h"
#include "profile/section_reader.h"
#include "profile/section_writer.h"
#include "support/output_file.h"
#include "symbolize/symbolize.h"

/* Fill in what METADATA says about the origin and the purpose of the profile
   of CONVERSION.  */

static void
set_metadata (struct afdo_metadata *metadata,
	      const struct conversion *conversion)
{
  static const uint32_t evidence_flags[] = {
    [EVIDENCE_SAMPLES] = AFDO_EVIDENCE_SAMPLES,
    [EVIDENCE_OPERATIONS] = AFDO_EVIDENCE_SPE,
    [EVIDENCE_EDGES] = AFDO_EVIDENCE_BRANCH_STACKS,
    [EVIDENCE_STACKS] = AFDO_EVIDENCE_BRANCH_STACKS,
    [EVIDENCE_TRACE] = AFDO_EVIDENCE_TRACE,
  };
  const struct capture_binary *binary = conversion->binary;
  const struct observations *observations = &binary->observations;
  const struct conversion_options *options = conversion->options;

  if (metadata->producers == 0)
    {
      const struct debug_producer *producer
	= debug_info_main_producer (conversion->debug_info);
      bool is_gcc
	= producer->compiler == DEBUG_COMPILER_GCC && producer->release < 64;
      metadata->producers = UINT64_C (1) << (is_gcc ? producer->release : 0);
    }
  metadata->consumer
    = options->release
	? options->release
	: afdo_default_release (metadata, options->gcov_version);

  /* Each range of a stack is a sample of its own.  */
  metadata->evidence
    = binary->source ? evidence_flags[binary->source->evidence] : 0;
  metadata->samples = observations->n_ranges ? observations->n_ranges
					     : observations->n_samples;
  metadata->units = binary->source ? calibrated_unit (binary) : 0;
  if (metadata->units & (AFDO_UNIT_SAMPLES | AFDO_UNIT_EVENTS)
      && observations->evidence != EVIDENCE_TRACE)
    metadata->event = htab_hash_string (binary->source->unit) | 1;
  metadata->gaps = observations->n_gaps;
  metadata->weight = afdo_count_scale (metadata->samples,
				       conversion->counts.sample_weight, 1);
}

/* Make the source profile of CONVERSION from its counts.  */

static bool
make_source_profile (struct conversion *conversion,
		     struct afdo_diagnostics *diag)
{
  const struct conversion_options *options = conversion->options;
  const struct capture_binary *binary = conversion->binary;
  struct afdo_profile *source = conversion->source = afdo_profile_new ();

  if (conversion->previous)
    conversion->scale = conversion->previous->scale;
  block_counts_add_events (&conversion->counts, &binary->observations);
  observations_free (&conversion->binary->observations);
  if (!calibrate_counts (&conversion->counts, binary, diag)
      || !symbolize (source, &conversion->counts, conversion->image,
		     conversion->debug_info, options->jobs, options->progress,
		     &conversion->undescribed_share, diag))
    return false;

  /* That a binary has no samples does not make its functions cold.  */
  if (conversion->n_functions == 0 && !options->refined)
    afdo_graphs_free (&source->graphs);
  if (!options->refined)
    {
      struct afdo_graphs unwanted = afdo_graphs_take_machine (&source->graphs);
      afdo_graphs_free (&unwanted);
    }
  AFDO_VEC_FOR_EACH (graph, source->graphs)
    conversion->n_tagged
      += (*graph)->state == AFDO_GRAPH_RAN && !afdo_is_machine_graph (*graph);
  set_metadata (&source->metadata, conversion);
  if (options->short_paths)
    note_unit_paths (conversion);

  /* Lowering needs as much memory as these took.  */
  block_counts_free (&conversion->counts);
  debug_info_close (conversion->debug_info);
  conversion->debug_info = NULL;
  elf_image_release (conversion->image);
  return !binary->source
	 || afdo_scale_admit (&conversion->scale, &source->metadata,
			      binary->source->name, diag);
}

/* Add to SOURCE what the conversions up to EARLIER gave, just as afdo_merge
   would.  */

static bool
add_earlier (struct afdo_profile *source, const struct conversion *earlier,
	     struct afdo_diagnostics *diag)
{
  struct afdo_section section = { 0 };
  bool ok
    = ((!earlier->previous || add_earlier (source, earlier->previous, diag))
       && afdo_section_open (&section, elf_image_path (earlier->image),
			     earlier->section.items, earlier->section.length,
			     diag)
       && afdo_section_add (source, NULL, &section, 1, 1,
			    earlier->options->jobs, diag));

  afdo_section_close (&section);
  return ok;
}

/* Return true if CONVERSION ends a sum of several binaries, and has no tags to
   keep their namesakes apart.  */

static bool
sums_namesakes (const struct conversion *conversion)
{
  bool several = false;

  for (const struct conversion *each = conversion; each; each = each->previous)
    {
      if (each->n_tagged != 0)
	return false;
      several |= each->image != conversion->image;
    }
  return several;
}

/* Each of these writes CONVERSION in one format.  */

static bool
write_gcov (struct conversion *conversion, struct afdo_diagnostics *diag)
{
  unsigned jobs = conversion->options->jobs;
  struct afdo_profile *source = conversion->source;

  if (conversion->previous && !conversion->continued)
    {
      if (!add_earlier (source, conversion->previous, diag))
	return false;
      afdo_profile_sort (source);
    }
  conversion->has_counts = !profile_is_empty (source);
  conversion->release = source->metadata.consumer;
  conversion->producers = source->metadata.producers;
  conversion->by_line = !afdo_release_shares_discriminators (
    &source->metadata, conversion->release);
  if (conversion->continued)
    {
      conversion->section = afdo_section_finish (source);
      return true;
    }

  if (conversion->options->refined)
    return write_refinement (conversion, diag);

  if (conversion->options->short_paths)
    shorten_paths (conversion);
  source = conversion->source;
  conversion->source = NULL;
  if (sums_namesakes (conversion))
    afdo_warn_of_namesakes (source, conversion->output, diag);
  afdo_warn_of_lost_functions (source, conversion->release,
			       elf_image_path (conversion->image), diag);
  return afdo_lower_to_file (conversion->output, source, conversion->release,
			     jobs, &conversion->lowered, diag);
}

static bool
write_autofdo_text (struct conversion *conversion,
		    struct afdo_diagnostics *diag)
{
  struct afdo_output output = { .stream = conversion->joint_stream };

  if (!conversion->joint_stream
      && !afdo_output_open (&output, conversion->output, diag))
    return false;
  autofdo_text_print (output.stream, &conversion->counts,
		      &conversion->binary->observations, conversion->image,
		      conversion->binary->recorded_path
			?: elf_image_path (conversion->image));
  return conversion->joint_stream || afdo_output_close (&output, diag);
}

static bool
write_unsymbolized (struct conversion *conversion,
		    struct afdo_diagnostics *diag)
{
  text_contexts contexts = { 0 };
  bool ok
    = conversion_name_contexts (conversion, &conversion->binary->observations,
				&contexts, diag)
      && (contexts.length != 0
	    ? unsymbolized_write_contexts (conversion->output, &contexts,
					   conversion->image, diag)
	    : unsymbolized_write (conversion->output, &conversion->counts,
				  conversion->image, diag));

  text_contexts_free (&contexts);
  return ok;
}

static bool
write_fdata (struct conversion *conversion, struct afdo_diagnostics *diag)
{
  return fdata_write (conversion->output, &conversion->counts,
		      &conversion->binary->observations, conversion->image,
		      diag);
}

static bool
write_llvm_text (struct conversion *conversion, struct afdo_diagnostics *diag)
{
  const struct conversion_options *options = conversion->options;
  struct afdo_profile *profile = afdo_profile_new ();
  bool ok = llvm_profile_make (profile, &conversion->counts, conversion->image,
			       conversion->debug_info, options->jobs,
			       options->progress,
			       &conversion->undescribed_share, diag)
	    && llvm_text_write (conversion->output, profile, diag);

  conversion->has_counts = !profile_is_empty (profile);
  afdo_profile_free (profile);
  return ok;
}

const struct output_format *
output_format_find (const char *name)
{
  static const struct output_format formats[] = {
    { "gcov", ".afdo", make_source_profile, write_gcov,
      .needs_debug_info = true },
    { "autofdo-text", ".txt", write_autofdo_text, .concatenates = true },
    { "unsymbolized", ".raw", write_unsymbolized, .has_contexts = true },
    { "fdata", ".fdata", write_fdata, .needs_debug_info = false },
    { "llvm-text", ".prof", write_llvm_text, .needs_debug_info = true },
  };

  for (size_t i = 0; i < ARRAY_SIZE (formats); i++)
    if (strcmp (formats[i].name, name) == 0)
      return &formats[i];
  return NULL;
}
