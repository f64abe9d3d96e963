/* From the observations of one binary to its output file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONVERSION_H
#define AFDO_CONVERSION_H

#include "capture/capture.h"
#include "infer/block_counts.h"
#include "profile/count_scale.h"
#include "support/byte_buffer.h"

struct debug_info;
struct output_format;

/* What the user asked for.  */

struct conversion_options
{
  const struct output_format *format;

  /* The GCC that will use the profile, and the version of the file format.
     Either may be 0.  */
  unsigned release;
  unsigned gcov_version;

  /* True to leave calling contexts out of a format that has them.  */
  bool flat;

  /* True to leave out of GCC's profile where the sources were.  */
  bool short_paths;

  /* If not NULL, the profile that the sampled build used, and that is written
     again with counts by machine block.  */
  const char *refined;

  unsigned jobs;
  const struct afdo_progress *progress;
};

/* What one kind of capture gives of one binary.  */

struct conversion
{
  const struct conversion_options *options;
  const struct elf_image *image;

  /* The caller sets these before conversion_run.  OUTPUT is the name of a
     file, or NULL if the binary is passed over.  Of BINARY's observations only
     the totals may be left afterwards.  */
  struct capture_binary *binary;
  char *output;

  /* If not NULL, that file is open as this, and other binaries go there too.
   */
  FILE *joint_stream;

  /* The conversion with the same output that this one continues, or NULL; and
     true if another continues this one.  */
  const struct conversion *previous;
  bool continued;

  /* If it is continued: its source section, and the scale of the counts.  */
  afdo_buffer section;
  struct afdo_scale scale;

  /* The main files of its units, each ending in a zero.  */
  afdo_buffer unit_paths;

  /* conversion_release frees these, but for the totals of COUNTS.  The
     profiles are those for GCC.  */
  struct debug_info *debug_info;
  struct block_counts counts;
  struct afdo_profile *source, *lowered;

  /* The functions that ran.  */
  size_t n_functions;

  /* False if the output is an empty profile.  */
  bool has_counts;

  /* The GCC that the profile is for, or 0 if the format is not GCC's.  */
  unsigned release;

  /* The compilers that built the sampled code, as in struct afdo_metadata.  */
  uint64_t producers;

  /* True if RELEASE cannot use their discriminators.  */
  bool by_line;

  /* The share of the executed code that has no debug information.  */
  double undescribed_share;

  /* The functions that ran and have the GCC plugin's block tags.  */
  size_t n_tagged;

  /* Those that a refined profile got counts by machine block for.  */
  size_t n_refined;

  /* The calling contexts that were written, and the share of their counts that
     has lost callers to a return address that fits no call.  */
  size_t n_contexts;
  double broken_share;
};

struct output_format
{
  const char *name;

  /* What the names of its files end in.  */
  const char *suffix;

  /* Write the counts of CONVERSION.  A format that can add up several kinds of
     capture, and several binaries, has FINISH, and only that writes.  */
  bool (*write) (struct conversion *conversion, struct afdo_diagnostics *diag);
  bool (*finish) (struct conversion *conversion,
		  struct afdo_diagnostics *diag);

  /* True if it can hold calling contexts.  */
  bool has_contexts;

  bool needs_debug_info;

  /* True if a file can hold several binaries, one after another.  */
  bool concatenates;
};

/* Return the format called NAME, or NULL.  */
extern const struct output_format *output_format_find (const char *name);

/* Return how many callers of each range a conversion with OPTIONS can use.  */
extern unsigned
conversion_context_depth (const struct conversion_options *options);

/* Set up *CONVERSION for IMAGE, and return false if IMAGE cannot serve.  That
   is better known before the captures are read.  */
extern bool conversion_init (struct conversion *conversion,
			     const struct conversion_options *options,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Infer counts from what the captures say of CONVERSION's binary.  */
extern bool conversion_run (struct conversion *conversion,
			    struct afdo_diagnostics *diag);

/* Complete the output of CONVERSION, which has run, or if that is continued,
   keep its counts for the next.  */
extern bool conversion_finish (struct conversion *conversion,
			       struct afdo_diagnostics *diag);

/* Free what CONVERSION worked with, and keep what is to be reported.  */
extern void conversion_release (struct conversion *conversion);

#endif /* AFDO_CONVERSION_H */
