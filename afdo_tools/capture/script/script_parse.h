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
extern bool script_parse_chunk (struct script_chunk *chunk);

#endif /* AFDO_SCRIPT_PARSE_H */
