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

#include "capture/script/script_fields.h"
#include "capture/script/script_stack.h"

/* How many lines of a text may come before the first that is perf's.  */
#define RECOGNIZED_WITHIN 20

/* A smaller number is no sign that a text is perf's.  */
#define LOWEST_LIKELY_ADDRESS 0x100

/* The lines of a sample with as many frames as perf records by default.  */
#define LONGEST_SAMPLE 260

/* What a process ID is padded to, by older and by newer releases.  */
#define ID_WIDTH 5
#define NEW_ID_WIDTH 7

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

/* Set *LINE to the next of LINES that is not void, and return true if there is
   one.  */

static bool
next_useful (struct text_lines *lines, struct text_line *line)
{
  while (text_lines_next_raw (lines, line))
    if (!is_void (line))
      return true;
  return false;
}

/* Return true if LINE, which is at its first word, is one of a call chain.  */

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

/* Return true if LINE, which is at its first word, is the field srcline.  That
   is FILE:LINE or FILE[ADDRESS], after two spaces.  */

static bool
is_source_line (struct text_line line)
{
  if (line.at != line.start + 2 || *line.start != ' ')
    return false;

  size_t length = text_word (&line);
  const char *word = line.at - length, *colon = memrchr (word, ':', length);
  if (!(line.at[-1] == ']' && memchr (word + 1, '[', length - 1))
      && !(colon && (text_is_digit (colon[1]) || colon[1] == '?')))
    return false;
  length = text_word (&line);
  return length == 0 || *(line.at - length) == '('
	 || script_is_entry (line.at - length, line.at);
}

/* Return true if LINE is a number that may be a count.  A process ID or a
   period stands alone too before a call chain, but perf pads those.  */

static bool
may_be_count (const struct text_line *line)
{
  size_t width = line->end - line->start;
  size_t n_digits = line->end - line->at;

  for (const char *at = line->at; at < line->end; at++)
    if (!text_is_digit (*at))
      return false;
  if (n_digits == width)
    return width < ID_WIDTH || *line->end != ' ';
  return n_digits < ID_WIDTH - 1 && width != ID_WIDTH && width != NEW_ID_WIDTH
	 && width < PERIOD_WIDTH;
}

/* Start a sample of PARSER at LINE.  */

static struct script_sample *
start_sample (struct parser *parser, const struct text_line *line)
{
  struct script_chunk *chunk = parser->chunk;

  AFDO_VEC_PUSH (chunk->samples, (struct script_sample){
				   .start = parser->count_line ?: line->start,
				   .repeats = parser->repeats,
				   .task = TASK_ANYONE,
				   .first_word = chunk->words.length });
  parser->open = &AFDO_VEC_LAST (chunk->samples);
  script_note_trait (&parser->open->traits, TRAIT_COUNT, parser->count_line);
  parser->count_line = NULL;
  parser->repeats = 1;
  parser->headless = false;
  return parser->open;
}

/* The same for a sample that has no field before its chain or its stack.  */

static void
start_headless_sample (struct parser *parser, const struct text_line *line)
{
  start_sample (parser, line)->traits.lacks |= TRAIT_EVENT | TRAIT_TIME
					       | TRAIT_TASK | TRAIT_PERIOD
					       | TRAIT_IP | TRAIT_HEAD;
}

/* Add to the open sample of PARSER the frames that come next with no other
   field.  Most lines of a text with call chains are such.  */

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

  if (!parser->open || parser->open->ip.present)
    {
      start_headless_sample (parser, line);
      if (!parser->has_headless)
	parser->has_stacks = script_holds_stack (line->end, parser->lines.end);
      parser->headless = parser->has_headless = true;
    }
  parser->n_lone = 0;
  if (!text_hex (line, &frame.value))
    return false;

  /* The function that it was inlined into comes next, at the same address.  */
  if ((size_t) (line->end - line->at) >= strlen (inlined)
      && memcmp (line->end - strlen (inlined), inlined, strlen (inlined)) == 0)
    return true;

  script_parse_owner (parser->chunk, line->at, line->end, &frame);
  script_chunk_add_address (parser->chunk, &frame);
  if (parser->open->n_frames++ == 0)
    parser->open->after_ip
      = (struct script_name){ line->at, line->end - line->at };
  scan_bare_frames (parser);
  return true;
}

/* Make the last lone addresses of PARSER the call chain of one sample.  */

static void
gather_lone_addresses (struct parser *parser)
{
  struct script_chunk *chunk = parser->chunk;
  struct script_sample *first
    = &chunk->samples.items[chunk->samples.length - parser->n_lone];

  for (size_t i = 0; i < parser->n_lone; i++)
    script_chunk_add_address (chunk, &first[i].ip);
  first->n_frames = parser->n_lone;
  first->ip.present = false;
  first->traits.has &= ~(TRAIT_IP | TRAIT_PADDING);
  first->traits.lacks &= ~TRAIT_PADDING;
  chunk->samples.length -= parser->n_lone - 1;
  parser->open = first;
}

/* Give the rest of LINE to the open sample of PARSER as its stack.  */

static bool
parse_stack (struct parser *parser, struct text_line *line)
{
  struct script_sample *sample = parser->open;

  /* Frames that a stack follows are no stray lines.  */
  if (parser->headless)
    sample->traits.lacks &= ~TRAIT_IP;
  parser->open = NULL;
  parser->n_lone = 0;
  return script_parse_stack (parser->chunk, line, &sample->n_branches);
}

/* Return true if LINE is at an entry of a stack.  */

static bool
at_entry (struct text_line line)
{
  size_t length = text_word (&line);

  return length != 0 && script_is_entry (line.at - length, line.at);
}

/* Parse LINE, which has a stack and nothing before it.  */

static bool
parse_bare_stack (struct parser *parser, struct text_line *line)
{
  if (parser->n_lone != 0)
    gather_lone_addresses (parser);
  if (!parser->open || parser->open->ip.present)
    start_headless_sample (parser, line);
  if (!script_may_be_trimmed (line, line->at))
    script_note_trait (&parser->open->traits, TRAIT_INDENT,
		       line->at != line->start);
  return parse_stack (parser, line);
}

/* Pass over LINE, the field srcline, but for any stack that follows it.  */

static bool
parse_source_line (struct parser *parser, struct text_line *line)
{
  while (!text_at_end (line) && !at_entry (*line))
    text_word (line);
  text_skip_blanks (line);
  return text_at_end (line) || parse_stack (parser, line);
}

/* Parse LINE, which starts a sample or gives the count of the next.  */

static bool
parse_first_line (struct parser *parser, struct text_line *line)
{
  struct script_chunk *chunk = parser->chunk;
  struct text_line next = { 0 }, whole = *line;
  struct text_lines ahead = parser->lines;

  /* Most lines are followed by one that starts with spaces and a word.  */
  bool has_next = (may_be_count (line) || *ahead.next != ' ')
		  && next_useful (&ahead, &next);
  bool before_chain = has_next && is_frame (&next);
  if (has_next && may_be_count (line) && !parser->count_line
      && (next.at != next.start || script_holds_stack (next.at, next.end)))
    {
      parser->open = NULL;
      parser->n_lone = 0;
      parser->count_line = line->start;
      return text_decimal (line, &parser->repeats);
    }

  /* perf ends a call chain with a stack or a blank line.  */
  const struct script_sample *open = parser->open;
  bool in_chain = parser->n_blank == 0 && open && !open->ip.present
		  && (open->n_frames != 0 || open->time == 0);
  bool after_end = parser->n_blank != 0
		   || (chunk->samples.length != 0
		       && AFDO_VEC_LAST (chunk->samples).n_branches != 0);
  struct script_sample *sample = start_sample (parser, line);
  if (!script_parse_fields (chunk, line, before_chain, sample))
    return text_expected (&whole, _ ("a sample with the field ip or brstack"));

  if (before_chain)
    sample->traits.has |= TRAIT_HEAD;
  if (before_chain && (in_chain || after_end))
    script_note_trait (&sample->traits, TRAIT_GAP, !in_chain);

  /* Where a tracepoint's chain is empty, it may seem to have an address.  */
  if (before_chain && (sample->traits.lacks & (TRAIT_TIME | TRAIT_EVENT)))
    sample->traits.lacks |= TRAIT_IP;

  bool is_lone = sample->ip.present && text_word (&whole)
		 && whole.at == sample->after_ip.text;
  parser->n_lone = is_lone ? parser->n_lone + 1 : 0;
  return text_at_end (line) || parse_stack (parser, line);
}

/* If LINE is a record other than a sample, move it past "PERF_RECORD_" and
   return true.  Only the fields up to the time come before that, or what is
   left of a line that was cut short, where another text was appended.  */

static bool
find_record (struct text_line *line)
{
  const char *end = line->at + MIN (line->end - line->at, 128);

  for (const char *at = line->at; (at = memchr (at, 'R', end - at)); at++)
    if (at - line->at >= 5 && at[1] == 'E'
	&& strncmp (at - 5, RECORD_PREFIX, strlen (RECORD_PREFIX)) == 0
	&& (at - 5 == line->at || text_is_blank (at[-6])
	    || strncmp (at - 5 + strlen (RECORD_PREFIX), "MMAP", 4) == 0
	    || strncmp (at - 5 + strlen (RECORD_PREFIX), "COMM", 4) == 0))
      {
	line->at = at - 5 + strlen (RECORD_PREFIX);
	return true;
      }
  return false;
}

/* Take note of LINE of PARSER, which is void.  */

static void
pass_void_line (struct parser *parser, const struct text_line *line)
{
  if (!text_at_end (line))
    return;

  /* perf leaves two between chains, and none before a stack.  */
  if (parser->headless && (parser->n_blank != 0 || !parser->has_stacks))
    parser->open = NULL;
  if (parser->n_blank++ != 0)
    parser->n_lone = 0;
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
    return parse_source_line (parser, line);
  if (!find_record (line))
    return parse_first_line (parser, line);

  AFDO_VEC_PUSH (parser->chunk->records, *line);
  parser->open = NULL;
  parser->n_lone = 0;
  return true;
}

bool
script_parse_chunk (struct script_chunk *chunk)
{
  struct parser parser
    = { .chunk = chunk, .lines = chunk->block.lines, .repeats = 1 };
  struct text_line line;

  parser.lines.diag = &chunk->diag;
  while (text_lines_next_raw (&parser.lines, &line))
    if (is_void (&line))
      pass_void_line (&parser, &line);
    else if (parse_line (&parser, &line))
      parser.n_blank = 0;
    else
      return false;
  return true;
}

/* Return true if LINE, which is at its first word, can only begin a sample or
   a record.  */

static bool
is_first_line (const struct text_line *line)
{
  return !is_frame (line) && !is_source_line (*line);
}

const char *
script_find_cut (struct text_lines lines)
{
  const char *first = lines.next, *blank = NULL, *cut = NULL, *later = NULL;
  const char *end = lines.end;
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
	  later = is_first_line (&line) ? start : NULL;
	}
      end = start;
    }
  return cut ?: blank ?: lines.end;
}

/* Parse the fields of LINE into *SAMPLE, keeping nothing else.  */

static bool
try_fields (struct text_line *line, struct script_sample *sample)
{
  struct script_chunk chunk = { 0 };
  bool parsed = script_parse_fields (&chunk, line, false, sample);

  script_chunk_free (&chunk);
  return parsed;
}

/* Return true if LINE, which is at its first word, is hardly from anything but
   perf script.  */

static bool
is_telling (struct text_line line)
{
  struct script_sample sample = { 0 };
  const char *word = line.at;

  if (is_frame (&line) || find_record (&line))
    return true;

  bool parsed = try_fields (&line, &sample);
  if (!parsed || !sample.ip.present || !text_at_end (&line))
    return parsed && (sample.time != 0 || !text_at_end (&line));
  return sample.ip.value >= LOWEST_LIKELY_ADDRESS
	 && (sample.event != 0 || sample.after_ip.text - line.start >= 16
	     || !memchr (word, ' ', line.end - word));
}

void
script_skip_banner (struct text_lines *lines)
{
  struct text_lines rest = *lines;
  struct text_line line, next;

  rest.diag = NULL;
  for (int i = 0; i < RECOGNIZED_WITHIN && next_useful (&rest, &line); i++)
    {
      struct script_sample sample = { 0 };
      if (is_telling (line) || text_is_digit (*line.at)
	  || script_holds_stack (line.at, line.end)
	  || (try_fields (&line, &sample) && sample.ip.present))
	return;

      /* The first line of a call chain may have nothing but a command.  */
      struct text_lines ahead = rest;
      if (text_lines_next_raw (&ahead, &next) && !is_void (&next)
	  && is_frame (&next))
	return;
      lines->next = rest.next;
      lines->number = rest.number;
    }
}

bool
script_recognize (struct text_lines head)
{
  static const char header[] = "# captured on";
  struct text_line line;

  if (memmem (head.next, MIN (head.end - head.next, 256), header,
	      strlen (header)))
    return true;
  for (int i = 0; i < RECOGNIZED_WITHIN && next_useful (&head, &line); i++)
    if (is_telling (line))
      return true;
  return false;
}
