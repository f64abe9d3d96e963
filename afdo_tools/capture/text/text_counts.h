/* Counts that a text gives for the addresses of one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_COUNTS_H
#define AFDO_TEXT_COUNTS_H

#include "capture/core/capture_session.h"

/* The period that plain samples are given.  A block's count is its samples
   over its instructions, which at a period of 1 would often round to 0.  */
#define TEXT_SAMPLE_PERIOD 1000

/* The way in for a format that has been added up already, and has no processes
   or mappings.  Addresses are those of the ELF file.  Any that is not in its
   code, such as ADDRESS_OUTSIDE, is outside the binary, and a range or lone
   address there goes towards the warning that the counts do not fit.  A count
   of 0 adds nothing.  */

struct text_counts
{
  /* The binary that the user named.  NULL if the capture is only being
     described: then the counts are tallied, whatever the addresses.  */
  const struct elf_image *image;

  struct capture_session *session;
  enum evidence evidence;
  struct source_counts *counts;
  uint32_t file;

  /* True if the addresses are offsets in FILE instead, which need not be the
     binary that the user named.  */
  bool by_offset;
};

/* Set *FILE to the index of a file of SESSION that stands for the binary that
   the user named, and *IMAGE to that, which may be NULL.  Fail if binaries are
   to be searched for, since a text of FORMAT does not name its own.  */
extern bool text_given_file (struct capture_session *session,
			     const char *format, uint32_t *file,
			     const struct elf_image **image);

/* Start *COUNTS as a new source of EVIDENCE in SESSION, for the binary that
   the user named.  FORMAT is the name of the source in the summary, and only
   sources of one name are added up.  RECORDED is as in struct observations.
   There is nothing to free.  */
extern bool text_counts_start (struct text_counts *counts,
			       struct capture_session *session,
			       const char *format, enum evidence evidence,
			       unsigned recorded);

/* The same, but leave the file to the caller, who may change it at will.  */
extern void text_counts_add_source (struct text_counts *counts,
				    struct capture_session *session,
				    const char *format, enum evidence evidence,
				    unsigned recorded);

/* The code from START to the instruction at END ran straight N times.  */
extern void text_counts_range (struct text_counts *counts, uint64_t start,
			       uint64_t end, uint64_t n);

/* The branch at FROM went to TO N times, and was MISPREDICTED in so many.  */
extern void text_counts_branch (struct text_counts *counts, uint64_t from,
				uint64_t to, uint64_t n,
				uint64_t mispredicted);

/* The conditional branch at ADDRESS fell through N times.  */
extern void text_counts_not_taken (struct text_counts *counts,
				   uint64_t address, uint64_t n);

/* The instruction at ADDRESS was sampled N times.  */
extern void text_counts_address (struct text_counts *counts, uint64_t address,
				 uint64_t n);

/* N of the branches from FROM to TO, which have been counted and may be
   fall-throughs, were mispredicted.  */
extern void text_counts_mispredicted (struct text_counts *counts,
				      uint64_t from, uint64_t to, uint64_t n);

/* Note the context of RUN, which has been counted.  That must be one of the
   table of COUNTS.  */
extern void text_counts_in_context (struct text_counts *counts,
				    const struct context_run *run);

/* Count N items that tell nothing, or that are left out for REASON.  */
extern void text_counts_pass_over (struct text_counts *counts, uint64_t n);
extern void text_counts_drop (struct text_counts *counts,
			      enum drop_reason reason, uint64_t n);

/* Say that COUNTS, which has just been started, is of the event NAME.  */
extern void text_counts_name_event (struct text_counts *counts,
				    const char *name);

#endif /* AFDO_TEXT_COUNTS_H */
