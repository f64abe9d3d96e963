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
		    scanner->position + (at - start));
}

/* Add more of its input to the window of SCANNER.  */

static bool
read_more (struct text_scanner *scanner)
{
  struct capture_session *session = scanner->session;
  text_bytes *window = &scanner->window;
  uint64_t offset = scanner->position + window->length;
  size_t n;

  if (window->length > MAX_LINE_BYTES)
    return afdo_fail (session->diag,
		      _ ("%s:%" PRIu64 ": the line is longer than %d bytes "
			 "(MAX_LINE_BYTES); give the file that perf wrote"),
		      scanner->lines.name, scanner->lines.number + 1,
		      MAX_LINE_BYTES);
  AFDO_VEC_RESERVE (*window, READ_SIZE + 1 + TEXT_PADDING);
  if (!capture_input_read (scanner->input, offset,
			   (uint8_t *) window->items + window->length,
			   READ_SIZE, &n, session->diag))
    return false;
  scanner->ended = n < READ_SIZE;
  window->length += n;
  session->counters[COUNTER_BYTES] = offset + n;
  capture_session_advance (session, n);

  /* Carriage returns end the lines if the text starts with some that no
     newline goes with.  The last line may have no end at all.  */
  char *at = window->items, *end = at + window->length;
  if (scanner->position == 0 && end - at > 1 && !memchr (at, '\n', end - at))
    scanner->ends_in_returns = memchr (at, '\r', end - at - 1);
  while (scanner->ends_in_returns && (at = memchr (at, '\r', end - at)))
    *at = '\n';
  if (scanner->ended && window->length != 0 && end[-1] != '\n')
    AFDO_VEC_PUSH (*window, '\n');
  memset (window->items + window->length, 0, TEXT_PADDING);
  return offset == scanner->input->head_size || text_scanner_check (scanner);
}

/* Drop the lines of SCANNER from its window, and read until that holds whole
   ones again.  Return false if there are no more.  */

static bool
slide (struct text_scanner *scanner)
{
  size_t used = scanner->lines.end - scanner->window.items;
  const char *last = NULL;

  AFDO_VEC_DROP_FIRST (scanner->window, used);
  scanner->position += used;
  while (!last && !scanner->ended && !scanner->failed)
    if (read_more (scanner))
      last = memrchr (scanner->window.items, '\n', scanner->window.length);
    else
      scanner->failed = true;
  scanner->lines.next = scanner->window.items;
  scanner->lines.end = last ? last + 1 : scanner->lines.next;
  return last != NULL;
}

/* Put the SIZE BYTES in the window of SCANNER in place of all that it has.  */

static void
start_window (struct text_scanner *scanner, const void *bytes, size_t size)
{
  scanner->window.length = 0;
  AFDO_VEC_RESERVE (scanner->window, size + 1);
  scanner->window.length = size;
  scanner->lines.next = scanner->lines.end
    = memcpy (scanner->window.items, bytes, size);
}

bool
text_scanner_open (struct text_scanner *scanner,
		   struct capture_session *session,
		   struct capture_input *input)
{
  *scanner = (struct text_scanner){
    session, input, .lines = { .name = input->name, .diag = session->diag }
  };
  start_window (scanner, input->head, input->head_size);
  slide (scanner);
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
  scanner->window = block->bytes;
  *block = (struct text_block){ full, *lines, scanner->position };
  block->lines.end = end;
  scanner->position += end - full.items;
  lines->number += text_count_lines (lines->next, end);
  start_window (scanner, end, full.items + full.length - end);
  return true;
}
