/* Reading a file or pipe line by line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_SCANNER_H
#define AFDO_TEXT_SCANNER_H

#include "capture/core/capture_input.h"
#include "capture/core/capture_session.h"
#include "capture/text/text_line.h"

/* The most bytes in one line.  */
#define MAX_LINE_BYTES (1 << 22)

/* Whole lines in memory.  Each ends in a newline.  A copy can look ahead.  */

struct text_lines
{
  const char *next;
  const char *end;

  /* As in struct text_line.  NUMBER is that of the line before NEXT.  */
  uint64_t number;
  const char *name;
  struct afdo_diagnostics *diag;
};

/* Set *LINE to the next of LINES, even if it is blank or a comment.  Return
   false if there is none.  */
extern bool text_lines_next_raw (struct text_lines *lines,
				 struct text_line *line);

/* The same, but pass over blank lines and those that begin with '#', and move
   past the line's indentation.  */
extern bool text_lines_next (struct text_lines *lines, struct text_line *line);

/* Return the number of newlines from START to END.  */
extern uint64_t text_count_lines (const char *start, const char *end);

typedef AFDO_VEC (char) text_bytes;

/* Lines that have been taken out of a scanner.  */

struct text_block
{
  text_bytes bytes;
  struct text_lines lines;

  /* Where BYTES start in the capture.  */
  uint64_t position;
};

/* A window on a capture that is text.  It counts the bytes, and reports the
   progress.  */

struct text_scanner
{
  struct capture_session *session;
  struct capture_input *input;

  /* The lines in the window that are still to come.  */
  struct text_lines lines;

  /* The window, and where it starts in the input.  What follows LINES in it is
     the start of a line.  */
  text_bytes window;
  uint64_t position;

  /* True if all of the input has been read.  */
  bool ended;

  /* True if a carriage return alone ends a line.  */
  bool ends_in_returns;

  /* True if reading failed.  The error has been recorded.  */
  bool failed;
};

/* Start *SCANNER on INPUT of SESSION, with the first lines in its window.  The
   caller closes it even on failure.  */
extern bool text_scanner_open (struct text_scanner *scanner,
			       struct capture_session *session,
			       struct capture_input *input);

/* Fail if the window of SCANNER has bytes that no text has.  The scanner sees
   to that itself, but for the first lines, which may be no text at all.  */
extern bool text_scanner_check (const struct text_scanner *scanner);

extern void text_scanner_close (struct text_scanner *scanner);

/* Like text_lines_next, for all the lines of SCANNER.  A line lasts until the
   next call.  Return false at the end, and also if reading fails.  */
extern bool text_scanner_next (struct text_scanner *scanner,
			       struct text_line *line);

/* Move the next lines of SCANNER to *BLOCK, which is all zeros or has been
   used like this before.  Unless they are the last, CUT says where they end,
   after at least one.  Return false as text_scanner_next does.  */
extern bool text_scanner_take (struct text_scanner *scanner,
			       const char *(*cut) (struct text_lines lines),
			       struct text_block *block);

#endif /* AFDO_TEXT_SCANNER_H */
