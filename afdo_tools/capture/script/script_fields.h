/* The fields of a sample as perf script prints them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_FIELDS_H
#define AFDO_SCRIPT_FIELDS_H

#include "capture/script/script_chunk.h"

/* What perf pads the field period to.  */
#define PERIOD_WIDTH 10

/* Return true if WORD of LINE starts the text, so that it lacks any blanks
   that perf put before it if a script has trimmed that.  */

static inline bool
script_may_be_trimmed (const struct text_line *line, const char *word)
{
  return line->number == 1 && word == line->start;
}

/* Fill in SAMPLE of CHUNK from LINE, up to any branch stack, and leave LINE at
   that or at its end.  If BEFORE_CHAIN, a call chain follows in place of the
   field ip.  Return false if the line has none of the fields.  */
extern bool script_parse_fields (struct script_chunk *chunk,
				 struct text_line *line, bool before_chain,
				 struct script_sample *sample);

/* If the text from START to END, which follows ADDRESS and any symbol, ends in
   a path in parentheses, make that its owner in CHUNK.  */
extern void script_parse_owner (struct script_chunk *chunk, const char *start,
				const char *end,
				struct script_address *address);

#endif /* AFDO_SCRIPT_FIELDS_H */
