/* From the lines of perf script to samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_PARSE_H
#define AFDO_SCRIPT_PARSE_H

#include "capture/script/script_chunk.h"

/* Return true if HEAD, the first lines of a text, look like perf script's.  */
extern bool script_recognize (struct text_lines head);

/* Move LINES, the first of a text, past what a wrapper of perf or a shell said
   before perf's own output.  */
extern void script_skip_banner (struct text_lines *lines);

/* Return the end of the last sample in LINES that is surely whole.  */
extern const char *script_find_cut (struct text_lines lines);

/* Fill in CHUNK, which is clear, from its block.  An error is recorded in the
   chunk's own diagnostics.  */
extern void script_parse_chunk (struct script_chunk *chunk);

/* The parts of a sample, in script_fields.c and script_stack.c.  */

/* Fill in SAMPLE of CHUNK from LINE, up to any branch stack, and leave LINE at
   that or at its end.  If BEFORE_CHAIN, a call chain follows in place of the
   field ip.  Return false if the line has none of the fields.  */
extern bool script_parse_fields (struct script_chunk *chunk,
				 struct text_line *line, bool before_chain,
				 struct script_sample *sample);

/* Return true if the text from START to END has an entry of a stack.  */
extern bool script_holds_stack (const char *start, const char *end);

/* Return true if the word from START to END is, or is meant to be, an entry of
   a branch stack.  With a file name in it, it may be only the first part.  */
extern bool script_is_entry (const char *start, const char *end);

/* Add the entries in the rest of LINE to the words of CHUNK, and set *N to
   their number.  */
extern bool script_parse_stack (struct script_chunk *chunk,
				struct text_line *line, uint32_t *n);

#endif /* AFDO_SCRIPT_PARSE_H */
