/* From the lines of perf script to samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Most samples are one line.  One with a call chain has its first fields on a
   line that may be blank, then a line for each frame, which starts with a tab,
   and then any branch stack on a line of its own.  The field srcline puts a
   line after each address.  In llvm-profgen's aggregated form, a line with a
   count comes before each sample.  */

#include "capture/script/script_parse.h"

/* The lines of a sample with as many frames as perf records by default.  */
#define LONGEST_SAMPLE 260

/* What a process ID is padded to, by older and by newer releases.  */
#define ID_WIDTH 5
#define NEW_ID_WIDTH 7

/* The fields before the type of a record take no more bytes than this.  */
#define RECORD_FIELDS_SIZE 128

struct parser
{
  struct script_chunk *chunk;
  struct text_lines lines;

  /* The last sample, if more frames or a stack may follow.  */
  struct script_sample *open;

  /* True if that began with a frame, so that only blank lines can end it.  */
  bool headless;

  /* How many of the last samples are lone addresses, with no blank line
     between them.  If a stack follows, they were frames without their tabs. */
  size_t n_lone;

  /* The blank lines since the last one of use.  */
  unsigned n_blank;

  /* The count for the next sample, and its line, or NULL if it has none.  */
  const char *count_line;
  uint64_t repeats;

  /* Whether there has been a sample with no first line, and if so whether the
     lines have any branch stack.  */
  bool has_headless;
  bool has_stacks;
};

/* Move LINE past its indentation, and return true if nothing of use follows.
   LLVM's samples have comments of their own.  */

static bool
is_void (struct text_line *line)
{
  if (*line->start == '#')
    return true;
  text_skip_blanks (line);
  return text_at_end (line) || *line->at == ';'
	 || memcmp (line->at, "//", 2) == 0;
}

/* Set *LINE to the next of LINES that is not void, or return false.  */

static bool
next_useful (struct text_lines *lines, struct text_line *line)
{
  while (text_lines_next_raw (lines, line))
    if (!is_void (line))
      return true;
  return false;
}

/* Each of these tests a LINE that is at its first word.  */

/* Return true if LINE is one of a call chain.  */

static bool
is_frame (const struct text_line *line)
{
  uint64_t value;
  const char *digits = text_skip_hex_prefix (line->at);

  if (line->start[*line->start == ' '] != '\t')
    return false;

  const char *end = text_hex_digits (digits, &value);
  return end != digits && (end == line->end || text_is_blank (*end))
	 && !script_holds_stack (end, line->end);
}

/* Return true if LINE goes on with an entry of a stack.  */

static bool
at_entry (struct text_line line)
{
  size_t length = text_word (&line);

  return length != 0 && script_is_entry (line.at - length, line.at);
}

/* Return true if LINE is the field srcline.  That is FILE:LINE or
   FILE[ADDRESS], after two spaces.  */

static bool
is_source_line (struct text_line line)
{
  if (line.at != line.start + 2 || *line.start != ' ')
    return false;

  const char *word = line.at, *colon = memrchr (word, ':', text_word (&line));
  if (!(line.at[-1] == ']' && memchr (word + 1, '[', line.at - word - 1))
      && !(colon && (text_is_digit (colon[1]) || colon[1] == '?')))
    return false;
  text_skip_blanks (&line);
  return text_at_end (&line) || *line.at == '(' || at_entry (line);
}

/* Return true if LINE is a number that may be a count.  A process ID or a
   period stands alone too before a call chain, but perf pads those.  */

static bool
may_be_count (const struct text_line *line)
{
  size_t width = line->end - line->start, n_digits = line->end - line->at;

  for (const char *at = line->at; at < line->end; at++)
    if (!text_is_digit (*at))
      return false;
  if (n_digits == width)
    return width < ID_WIDTH || *line->end != ' ';
  return n_digits < ID_WIDTH - 1 && width != ID_WIDTH && width != NEW_ID_WIDTH
	 && width < PERIOD_WIDTH;
}

/* If LINE is a record other than a sample, move it to the type and return
   true.  Only the fields up to the time come before that, or what is left of a
   line that was cut short, where another text was appended.  */

static bool
find_record (struct text_line *line)
{
  const char *end = line->at + MIN (line->end - line->at, RECORD_FIELDS_SIZE);
  const size_t length = strlen (RECORD_PREFIX);

  for (const char *at = line->at; (at = memchr (at, '_', end - at)); at++)
    {
      const char *start = at - MIN (at - line->at, (int) strlen ("PERF"));
      if (memcmp (start, RECORD_PREFIX, length) == 0
	  && (start == line->at || text_is_blank (start[-1])
	      || memcmp (start + length, "MMAP", 4) == 0
	      || memcmp (start + length, "COMM", 4) == 0))
	{
	  line->at = start + length;
	  return true;
	}
    }
  return false;
}

/* Let no more be added to the last sample of PARSER.  */

static void
end_sample (struct parser *parser)
{
  parser->open = NULL;
  parser->n_lone = 0;
}

/* Start a sample of PARSER at LINE, and return it.  */

static struct script_sample *
start_sample (struct parser *parser, const struct text_line *line)
{
  struct script_chunk *chunk = parser->chunk;
  uint64_t position
    = script_position (chunk, parser->count_line ?: line->start);

  AFDO_VEC_PUSH (chunk->samples,
		 (struct script_sample){
		   .position = position,
		   .repeats = parser->count_line ? parser->repeats : 1,
		   .task = TASK_ANYONE,
		   .first_word = chunk->words.length });
  parser->open = &AFDO_VEC_LAST (chunk->samples);
  script_note_trait (parser->open, TRAIT_COUNT, parser->count_line);
  parser->count_line = NULL;
  parser->headless = false;
  return parser->open;
}

/* Return true if PARSER had no sample for the chain or stack on LINE, and so
   has started one with no other field.  */

static bool
start_headless_sample (struct parser *parser, const struct text_line *line)
{
  if (parser->open && !(parser->open->has & TRAIT_IP))
    return false;
  start_sample (parser, line)->lacks |= TRAIT_EVENT | TRAIT_TIME | TRAIT_TASK
					| TRAIT_PERIOD | TRAIT_IP | TRAIT_HEAD;
  return true;
}

/* Add to the open sample of PARSER the frames that come next with no other
   field.  Most lines of a text with call chains are such, and it takes a
   quarter longer without this.  */

static void
scan_bare_frames (struct parser *parser)
{
  /* A tab, an address that is padded to sixteen digits, and a newline.  */
  const size_t length = 1 + sizeof (text_lanes) + 1;
  const char *at = parser->lines.next;
  uint64_t frame;

  for (; (size_t) (parser->lines.end - at) >= length && at[0] == '\t'
	 && at[length - 1] == '\n';
       at += length)
    {
      /* The padding reads as zeros.  */
      text_lanes lanes = text_load_lanes (at + 1);
      uint16_t blanks = text_lane_bits (lanes == ' ');
      if ((uint16_t) text_hex_lanes (lanes, &frame) != blanks
	  || (blanks & (blanks + 1)) != 0 || blanks == UINT16_MAX)
	break;
      AFDO_VEC_PUSH (parser->chunk->words, frame);
      parser->open->n_frames++;
      parser->lines.number++;
    }
  parser->lines.next = at;
}

/* Add the frame on LINE to the open sample of PARSER, or to a new one.  */

static bool
parse_frame (struct parser *parser, struct text_line *line)
{
  static const char inlined[] = " (inlined)";
  struct script_address frame = { 0 };

  if (start_headless_sample (parser, line))
    {
      if (!parser->has_headless)
	parser->has_stacks = script_holds_stack (line->end, parser->lines.end);
      parser->headless = parser->has_headless = true;
    }
  parser->n_lone = 0;
  if (!text_hex (line, &frame.value))
    return false;

  /* The function that it was inlined into comes next, at the same address.  */
  size_t length = line->end - line->at;
  if (length >= strlen (inlined)
      && memcmp (line->end - strlen (inlined), inlined, strlen (inlined)) == 0)
    return true;

  script_find_dso (parser->chunk, line->at, line->end, &frame);
  script_add_word (parser->chunk, frame);
  if (parser->open->n_frames++ == 0)
    {
      parser->open->ip = frame;
      parser->open->symbol = line->at;
      parser->open->symbol_length = length;
    }
  scan_bare_frames (parser);
  return true;
}

/* Give the rest of LINE, if any, to the open sample of PARSER as its stack. */

static bool
parse_stack (struct parser *parser, struct text_line *line)
{
  struct script_sample *sample = parser->open;

  if (text_at_end (line))
    return true;

  /* Frames that a stack follows are no stray lines.  */
  if (parser->headless)
    sample->lacks &= ~TRAIT_IP;
  end_sample (parser);
  return script_parse_stack (parser->chunk, line, &sample->n_branches);
}

/* Parse LINE, which has a stack and nothing before it.  Any lone addresses
   before that become its call chain.  */

static bool
parse_bare_stack (struct parser *parser, struct text_line *line)
{
  struct script_chunk *chunk = parser->chunk;

  if (parser->n_lone != 0)
    {
      chunk->samples.length -= parser->n_lone - 1;
      struct script_sample *first = parser->open
	= &AFDO_VEC_LAST (chunk->samples);
      while (first->n_frames < parser->n_lone)
	script_add_word (chunk, first[first->n_frames++].ip);
      first->has &= ~(TRAIT_IP | TRAIT_PADDING);
      first->lacks &= ~TRAIT_PADDING;
    }
  start_headless_sample (parser, line);
  if (!script_may_be_trimmed (line, line->at))
    script_note_trait (parser->open, TRAIT_INDENT, line->at != line->start);
  return parse_stack (parser, line);
}

/* Parse LINE, which starts a sample or gives the count of the next.  */

static bool
parse_first_line (struct parser *parser, struct text_line *line)
{
  struct script_chunk *chunk = parser->chunk;
  struct text_line next = { 0 }, whole = *line;
  struct text_lines ahead = parser->lines;

  /* Most lines are followed by one that starts with spaces and a word.  */
  bool is_number = may_be_count (line);
  bool has_next
    = (is_number || *ahead.next != ' ') && next_useful (&ahead, &next);
  bool before_chain = has_next && is_frame (&next);
  if (has_next && is_number && !parser->count_line
      && (next.at != next.start || script_holds_stack (next.at, next.end)))
    {
      end_sample (parser);
      parser->count_line = line->start;
      return text_decimal (line, &parser->repeats);
    }

  /* perf ends a call chain with a stack or a blank line.  */
  const struct script_sample *open = parser->open;
  bool in_chain = parser->n_blank == 0 && open && !(open->has & TRAIT_IP)
		  && (open->n_frames != 0 || open->time == 0);
  bool after_end = parser->n_blank != 0
		   || (chunk->samples.length != 0
		       && AFDO_VEC_LAST (chunk->samples).n_branches != 0);
  struct script_sample *sample = start_sample (parser, line);
  if (!script_parse_fields (chunk, line, before_chain, sample))
    return text_expected (&whole, _ ("a sample with the field ip or brstack"));

  if (before_chain)
    {
      sample->has |= TRAIT_HEAD;
      if (in_chain || after_end)
	script_note_trait (sample, TRAIT_GAP, !in_chain);

      /* Where a tracepoint's chain is empty, it may seem to have an address.
       */
      if (sample->lacks & (TRAIT_TIME | TRAIT_EVENT))
	sample->lacks |= TRAIT_IP;
    }
  parser->n_lone = text_word (&whole) && whole.at == sample->symbol
		     ? parser->n_lone + 1
		     : 0;
  return parse_stack (parser, line);
}

/* Parse LINE, which is not void.  */

static bool
parse_line (struct parser *parser, struct text_line *line)
{
  if (is_frame (line))
    return parse_frame (parser, line);
  if (at_entry (*line))
    return parse_bare_stack (parser, line);
  if (parser->open && is_source_line (*line))
    {
      while (!text_at_end (line) && !at_entry (*line))
	text_word (line);
      text_skip_blanks (line);
      return parse_stack (parser, line);
    }
  if (!find_record (line))
    return parse_first_line (parser, line);

  AFDO_VEC_PUSH (parser->chunk->records, *line);
  end_sample (parser);
  return true;
}

void
script_parse_chunk (struct script_chunk *chunk)
{
  struct parser parser = { .chunk = chunk, .lines = chunk->block.lines };
  struct text_line line;

  parser.lines.diag = &chunk->diag;
  while (text_lines_next_raw (&parser.lines, &line))
    if (!is_void (&line))
      {
	if (!parse_line (&parser, &line))
	  return;
	parser.n_blank = 0;
      }
    else if (text_at_end (&line))
      {
	/* perf leaves two blank lines between chains, and none before a stack.
	 */
	if (parser.headless && (parser.n_blank != 0 || !parser.has_stacks))
	  parser.open = NULL;
	if (parser.n_blank++ != 0)
	  parser.n_lone = 0;
      }
}

/* Going back from the end, that is the end of a stack, or else the start of a
   first line that follows no count, or else a blank line.  */

const char *
script_find_cut (struct text_lines lines)
{
  const char *first = lines.next, *end = lines.end;
  const char *blank = NULL, *cut = NULL, *later = NULL;
  struct text_line line;

  for (size_t n = 0; end > first && (!cut || n < LONGEST_SAMPLE); n++)
    {
      const char *newline = memrchr (first, '\n', end - 1 - first);
      const char *start = lines.next = newline ? newline + 1 : first;
      text_lines_next_raw (&lines, &line);
      if (is_void (&line))
	blank = !blank && text_at_end (&line) ? end : blank;
      else if (script_holds_stack (line.at, line.end))
	return end;
      else
	{
	  cut = !cut && !may_be_count (&line) ? later : cut;
	  later = is_frame (&line) || is_source_line (line) ? NULL : start;
	}
      end = start;
    }
  return cut ?: blank ?: lines.end;
}

/* How much a line looks like one of perf script.  */

enum likeness
{
  UNLIKELY,
  POSSIBLE,
  TELLING
};

/* Return that for LINE, which is at its first word.  */

static enum likeness
likeness_of (struct text_line line)
{
  struct script_chunk chunk = { 0 };
  struct script_sample sample = { 0 };
  const char *word = line.at;

  if (is_frame (&line) || find_record (&line))
    return TELLING;

  bool parsed = script_parse_fields (&chunk, &line, false, &sample);
  bool has_ip = parsed && (sample.has & TRAIT_IP);
  script_chunk_free (&chunk);
  if (has_ip && text_at_end (&line)
	? sample.ip.value >= LOWEST_LIKELY_ADDRESS
	    && (sample.event != 0 || sample.symbol - line.start >= 16
		|| !memchr (word, ' ', line.end - word))
	: parsed && (sample.time != 0 || !text_at_end (&line)))
    return TELLING;
  return has_ip || text_is_digit (*word) || script_holds_stack (word, line.end)
	   ? POSSIBLE
	   : UNLIKELY;
}

void
script_skip_banner (struct text_lines *lines)
{
  struct text_lines rest = *lines;
  struct text_line line;

  for (int i = 0; i < RECOGNIZED_WITHIN && next_useful (&rest, &line)
		  && likeness_of (line) == UNLIKELY;
       i++)
    {
      /* The first line of a call chain may have nothing but a command.  */
      struct text_lines ahead = rest;
      if (text_lines_next_raw (&ahead, &line) && !is_void (&line)
	  && is_frame (&line))
	return;
      *lines = rest;
    }
}

bool
script_recognize (struct text_lines head)
{
  static const char header[] = "# captured on";
  struct text_line line;
  bool found = memmem (head.next, MIN (head.end - head.next, 256), header,
		       strlen (header));

  for (int i = 0;
       !found && i < RECOGNIZED_WITHIN && next_useful (&head, &line); i++)
    found = likeness_of (line) == TELLING;
  return found;
}
