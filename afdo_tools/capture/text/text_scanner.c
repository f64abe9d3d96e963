/* Reading a file or pipe line by line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/text/text_scanner.h"

/* The bytes that are read at once.  They should stay in the cache.  */
#define READ_SIZE (256 << 10)

bool
text_lines_next_raw (struct text_lines *lines, struct text_line *line)
{
  const char *start = lines->next;

  if (start == lines->end)
    return false;

  const char *end = rawmemchr (start, '\n');
  lines->next = end + 1;
  while (end > start && (text_is_blank (end[-1]) || end[-1] == '\r'))
    end--;
  *line = (struct text_line){ .start = start,
			      .end = end,
			      .at = start,
			      .number = ++lines->number,
			      .name = lines->name,
			      .diag = lines->diag };

  /* Files that were joined have one each.  */
  if (text_accept (line, BYTE_ORDER_MARK))
    line->start = line->at;
  return true;
}

bool
text_lines_next (struct text_lines *lines, struct text_line *line)
{
  while (text_lines_next_raw (lines, line))
    if (!text_at_end (line) && *line->at != '#')
      {
	text_skip_blanks (line);
	return true;
      }
  return false;
}

/* Turn the carriage returns in the window of SCANNER into newlines, if the
   text starts with some that no newline goes with.  */

static void
mend_line_ends (struct text_scanner *scanner)
{
  char *at = scanner->window.items, *end = at + scanner->window.length;

  if (scanner->offset == scanner->window.length
      && !memchr (at, '\n', end - at))
    scanner->ends_in_returns
      |= end - at > 1 && memchr (at, '\r', end - at - 1);
  while (scanner->ends_in_returns && (at = memchr (at, '\r', end - at)))
    *at = '\n';
}

bool
text_scanner_check (const struct text_scanner *scanner)
{
  const char *start = scanner->window.items;
  const char *zero = memchr (start, 0, scanner->window.length);

  if (!zero)
    return true;

  const char *header = (const char *) capture_find_header (
    (const uint8_t *) start, scanner->window.length);
  const char *at = header && header < zero ? header : zero;
  return afdo_fail (scanner->session->diag,
		    _ ("%s:%" PRIu64 ": the text gives way to binary data at "
		       "byte %" PRIu64 "; keep other output out of a capture, "
		       "and give text and perf.data as separate files"),
		    scanner->lines.name,
		    scanner->lines.number + text_count_lines (start, at) + 1,
		    scanner->offset - scanner->window.length
		      + scanner->mended_end + (at - start));
}

/* Add more of its input to the window of SCANNER.  */

static bool
read_more (struct text_scanner *scanner)
{
  struct capture_session *session = scanner->session;
  bool is_first = scanner->offset == scanner->input->head_size;
  size_t n;

  AFDO_VEC_RESERVE (scanner->window, READ_SIZE + 1 + TEXT_PADDING);
  char *room = scanner->window.items + scanner->window.length;
  if (!capture_input_read (scanner->input, scanner->offset, (uint8_t *) room,
			   READ_SIZE, &n, session->diag))
    return false;
  scanner->ended = n < READ_SIZE;
  scanner->window.length += n;
  session->counters[COUNTER_BYTES] = scanner->offset += n;
  capture_session_advance (session, n);

  mend_line_ends (scanner);
  scanner->mended_end = scanner->ended && scanner->window.length != 0
			&& AFDO_VEC_LAST (scanner->window) != '\n';
  if (scanner->mended_end)
    AFDO_VEC_PUSH (scanner->window, '\n');
  memset (scanner->window.items + scanner->window.length, 0, TEXT_PADDING);
  return is_first || text_scanner_check (scanner);
}

/* Read until the window of SCANNER, which has no lines set, holds a whole line
   or the input ends, and set its lines.  */

static bool
fill (struct text_scanner *scanner)
{
  const char *last = NULL;

  while (!last && !scanner->ended && !scanner->failed)
    {
      if (scanner->window.length > MAX_LINE_BYTES)
	{
	  afdo_error (scanner->session->diag,
		      _ ("%s:%" PRIu64 ": the line is longer than %d bytes "
			 "(MAX_LINE_BYTES); give the file that perf wrote"),
		      scanner->lines.name, scanner->lines.number + 1,
		      MAX_LINE_BYTES);
	  scanner->failed = true;
	}
      else if (!read_more (scanner))
	scanner->failed = true;
      else
	last = memrchr (scanner->window.items, '\n', scanner->window.length);
    }
  scanner->lines.next = scanner->window.items;
  scanner->lines.end = last ? last + 1 : scanner->lines.next;
  return last != NULL;
}

/* Replace the lines of SCANNER, which are used up, by the next ones.  Return
   false if there are none.  */

static bool
slide (struct text_scanner *scanner)
{
  size_t used = scanner->lines.end - scanner->window.items;

  AFDO_VEC_DROP_FIRST (scanner->window, used);
  return fill (scanner);
}

bool
text_scanner_open (struct text_scanner *scanner,
		   struct capture_session *session,
		   struct capture_input *input)
{
  *scanner = (struct text_scanner){ .session = session,
				    .input = input,
				    .lines = { .name = input->name,
					       .diag = session->diag },
				    .offset = input->head_size };
  for (size_t i = 0; i < input->head_size; i++)
    AFDO_VEC_PUSH (scanner->window, input->head[i]);
  fill (scanner);
  return !scanner->failed;
}

void
text_scanner_close (struct text_scanner *scanner)
{
  AFDO_VEC_FREE (scanner->window);
}

bool
text_scanner_next (struct text_scanner *scanner, struct text_line *line)
{
  while (!text_lines_next (&scanner->lines, line))
    if (!slide (scanner))
      return false;
  return true;
}

uint64_t
text_count_lines (const char *start, const char *end)
{
  uint64_t n = 0;

  /* No lane of the sums may overflow.  */
  for (const size_t step = 128 * sizeof (text_lanes);
       (size_t) (end - start) >= step; start += step)
    {
      text_lanes sums = { 0 };
#pragma GCC unroll 8
      for (size_t i = 0; i < step; i += sizeof sums)
	sums -= (text_lanes) (text_load_lanes (start + i) == '\n');
      for (size_t i = 0; i < sizeof sums; i++)
	n += sums[i];
    }
  for (; start < end; start++)
    n += *start == '\n';
  return n;
}

bool
text_scanner_take (struct text_scanner *scanner,
		   const char *(*cut) (struct text_lines lines),
		   struct text_block *block)
{
  struct text_lines *lines = &scanner->lines;

  if (lines->next == lines->end && !slide (scanner))
    return false;

  /* The block gets the window, and gives its own memory for the next.  */
  text_bytes full = scanner->window;
  const char *end = scanner->ended ? lines->end : cut (*lines);
  size_t rest = full.items + full.length - end;
  scanner->window = block->bytes;
  *block
    = (struct text_block){ full, *lines,
			   scanner->offset + scanner->ended - full.length };
  block->lines.end = end;

  scanner->window.length = 0;
  AFDO_VEC_RESERVE (scanner->window, rest + 1);
  memcpy (scanner->window.items, end, rest);
  scanner->window.length = rest;
  lines->number += text_count_lines (lines->next, end);
  lines->next = lines->end = scanner->window.items;
  return true;
}
