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

/* Whether calling contexts are used.  On most programs they gain nothing for
   GCC and add a little code, so by default only the format that llvm-profgen
   has for them gets them.  */

enum context_use
{
  CONTEXTS_BY_FORMAT,
  CONTEXTS_USED,
  CONTEXTS_IGNORED
};

/* What the user asked for.  */

struct conversion_options
{
  const struct output_format *format;

  /* The GCC that will use the profile, and the version of the file format.
     Either may be 0.  */
  unsigned release;
  unsigned gcov_version;

  enum context_use contexts;

  unsigned jobs;
  const struct afdo_progress *progress;
};

struct conversion
{
  const struct conversion_options *options;
  const struct elf_image *image;
  struct debug_info *debug_info;

  /* If not NULL, the output is added to this, for a format that allows it.  */
  FILE *joint_stream;

  /* Where the binary has several kinds of capture: the source sections that
     the earlier ones gave, and their scale.  */
  AFDO_VEC (afdo_buffer) earlier;
  struct afdo_scale scale;

  /* The rest is set by conversion_run.  The arrays of COUNTS may be gone by
     its end.  */
  struct block_counts counts;
  size_t n_functions;

  /* The profiles that were written for GCC, or NULL.  Freeing those of a
     compiler takes a tenth of the run, so a command may take them over.  */
  struct afdo_profile *source, *lowered;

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

  /* The calling contexts that were written.  */
  size_t n_contexts;
};

struct output_format
{
  const char *name;

  /* What the names of its files end in.  */
  const char *suffix;

  /* Write the counts of CONVERSION, which came from BINARY, to the
     file called NAME.  */
  bool (*write) (struct conversion *conversion,
		 const struct capture_binary *binary, const char *name,
		 struct afdo_diagnostics *diag);

  /* How many callers of each range it can use, and whether it gets them
     unasked.  */
  unsigned context_depth;
  bool contexts_by_default;

  bool needs_debug_info;

  /* True if it can add up captures of several kinds.  */
  bool adds_up;
};

/* Return how many callers of each range a conversion with OPTIONS can use.  */
extern unsigned
conversion_context_depth (const struct conversion_options *options);

/* Set up *CONVERSION for IMAGE, and return false if IMAGE cannot serve.  That
   is better known before the captures are read.  The caller frees
   *CONVERSION in any case.  */
extern bool conversion_init (struct conversion *conversion,
			     const struct conversion_options *options,
			     const struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Infer counts from what the captures say of BINARY, and write them to the
   file called NAME.  If BINARY is continued, keep them for the next call.  */
extern bool conversion_run (struct conversion *conversion,
			    const struct capture_binary *binary,
			    const char *name, struct afdo_diagnostics *diag);

extern void conversion_free (struct conversion *conversion);

#endif /* AFDO_CONVERSION_H */
