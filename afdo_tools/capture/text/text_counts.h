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

/* What a count says about two addresses, FROM and TO.  */

enum text_item
{
  /* The code from one to the other ran straight.  */
  ITEM_RANGE,

  /* The instruction at FROM was sampled.  */
  ITEM_ADDRESS,

  /* The branch at FROM went to TO, or fell through.  */
  ITEM_TAKEN,
  ITEM_NOT_TAKEN,

  /* Some of those, which have been counted, were mispredicted.  */
  ITEM_MISPREDICTED,

  /* It says nothing of use, or does not fit the binary.  */
  ITEM_NOTHING,
  ITEM_MISMATCH
};

/* A source for a format that has been added up already, and has no processes
   or mappings.  Addresses are those of the ELF file.  Any that is not in its
   code, such as ADDRESS_OUTSIDE, is outside the binary, and a range or lone
   address there goes towards the warning that the counts do not fit.  */

struct text_counts
{
  struct source_counts *counts;
  enum evidence evidence;

  /* The caller sets these, and may change them at will.  With no IMAGE, the
     addresses are offsets in FILE.  */
  uint32_t file;
  const struct elf_image *image;
};

/* Set *FILE to the index of a file of SESSION that stands for the binary that
   the user named, and *IMAGE to that, which is NULL if the capture is only
   being described.  Fail if binaries are to be searched for, since a text of
   FORMAT does not name its own.  */
extern bool text_given_file (struct capture_session *session,
			     const char *format, uint32_t *file,
			     const struct elf_image **image);

/* Make *COUNTS a new source of EVIDENCE in SESSION, and return that.  It is
   named after EVENT, or after FORMAT if that is empty, and only sources that
   agree in both are added up.  There is nothing to free.  */
extern struct capture_source *
text_counts_start (struct text_counts *counts, struct capture_session *session,
		   const char *format, const char *event,
		   enum evidence evidence);

/* Add to COUNTS that ITEM held N times for FROM and TO.  Unless it is NULL,
   CONTEXT is one of their table under which it did.  */
extern void text_counts_add (struct text_counts *counts, enum text_item item,
			     uint64_t from, uint64_t to, uint64_t n,
			     const struct calling_context *context);

#endif /* AFDO_TEXT_COUNTS_H */
