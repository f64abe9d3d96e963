/* Branch stacks as perf script prints them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_STACK_H
#define AFDO_SCRIPT_STACK_H

#include "capture/script/script_chunk.h"

/* Return true if the text from START to END has an entry of a stack.  */
extern bool script_holds_stack (const char *start, const char *end);

/* Return true if the word from START to END is, or is meant to be, an entry of
   a branch stack.  With a file name in it, it may be only the first part.  */
extern bool script_is_entry (const char *start, const char *end);

/* Add the entries in the rest of LINE to the words of CHUNK, and set *N to
   their number.  */
extern bool script_parse_stack (struct script_chunk *chunk,
				struct text_line *line, uint32_t *n);

#endif /* AFDO_SCRIPT_STACK_H */
