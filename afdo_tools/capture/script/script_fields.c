/* The fields of a sample as perf script prints them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The text does not say which fields were chosen, but their order is fixed:

     comm pid/tid [cpu] misc time: period event: flags addr ip sym (dso)

   Some are known by their punctuation, and the rest by where they stand among
   those.  The names of commands and symbols can look like anything.  What
   tells numbers apart then is the width that perf pads them to.  Text that
   has lost its padding is read by position alone.  */

#include "capture/script/script_fields.h"

#include "capture/script/script_stack.h"

/* The words that are looked at.  Any more belong to a symbol.  */
#define MOST_WORDS 32

/* The widths of these fields, with the blank before an address.  */
#define COMM_WIDTH 16
#define ADDRESS_WIDTH 17

/* A sample's address is taken to be this near to its newest branch.  */
#define NEAR_BRANCH 0x10000

/* With no padding, a number below the first is taken for no address, and one
   below the second only if the rest of the line suits that.  */
#define LOWEST_BARE_ADDRESS 0x1000
#define LOWEST_SURE_ADDRESS 0x200000

#define NANOSECOND_DIGITS 9

enum word_kind
{
  WORD_OTHER,
  WORD_DECIMAL,

  /* A number that is not decimal.  */
  WORD_HEX,

  WORD_IDS,
  WORD_CPU,
  WORD_TIME,

  /* Any other word that ends in a colon.  */
  WORD_LABEL,

  WORD_ARROW
};

struct word
{
  const char *start;
  const char *end;
  enum word_kind kind;

  /* Its length, with the blanks before it.  */
  uint32_t width;

  /* For a number, its value as a hexadecimal one.  */
  uint64_t value;
};

struct words
{
  /* The last is only room for those that are not kept.  */
  struct word list[MOST_WORDS + 1];
  int n;

  /* Where the last word ends, even if it is not in LIST.  */
  const char *end;
};

static const char *
skip_digits (const char *text)
{
  for (unsigned n = sizeof (text_lanes); n == sizeof (text_lanes); text += n)
    n = text_first_lane ((text_lanes) (text_load_lanes (text) - '0') > 9);
  return text;
}

/* The same for a process or thread ID, which may be -1.  */

static const char *
skip_id (const char *text)
{
  return skip_digits (text + (text[0] == '-' && text[1] == '1'));
}

/* Return the value of the digits at TEXT.  One with a sign, or too large,
   is merely very large.  */

static uint64_t
decimal_at (const char *text)
{
  uint64_t value = *text == '-' ? UINT64_MAX : 0;

  for (; text_is_digit (*text); text++)
    if (__builtin_expect (value < UINT64_MAX / 10, true))
      value = 10 * value + (*text - '0');
  return value;
}

static enum word_kind
classify (struct word *word)
{
  const char *start = word->start, *end = word->end;
  const char *digits = text_skip_hex_prefix (start);

  if (text_hex_digits (digits, &word->value) == end && digits != end)
    return skip_digits (start) == end ? WORD_DECIMAL : WORD_HEX;

  const char *after = skip_id (start);
  if (end[-1] == ':')
    return after != start && *after == '.'
	       && skip_digits (after + 1) == end - 1
	     ? WORD_TIME
	     : WORD_LABEL;
  if (after != start && *after == '/' && skip_id (after + 1) == end)
    return WORD_IDS;
  if (after == end && *start == '-')
    return WORD_DECIMAL;
  if (*start == '[' && end[-1] == ']' && skip_id (start + 1) == end - 1)
    return WORD_CPU;
  return end - start == 2 && memcmp (start, "=>", 2) == 0 ? WORD_ARROW
							  : WORD_OTHER;
}

/* Set *WORDS to those of LINE up to any branch stack, and move LINE there.  */

static void
split (struct text_line *line, struct words *words)
{
  struct text_line rest = *line;
  const char *end = line->start;
  int n = 0;

  for (size_t length; (length = text_word (&rest)) != 0; end = rest.at)
    {
      struct word *word = &words->list[n];
      word->start = rest.at - length;
      word->end = rest.at;
      word->width = rest.at - end;
      word->kind = classify (word);
      if (word->kind == WORD_OTHER && script_is_entry (word->start, rest.at))
	{
	  rest.at = word->start;
	  break;
	}
      n += n < MOST_WORDS;
    }
  line->at = rest.at;
  words->n = n;
  words->end = end;
}

static bool
is_number (const struct words *words, int i)
{
  return i < words->n
	 && (words->list[i].kind == WORD_DECIMAL
	     || words->list[i].kind == WORD_HEX);
}

/* Return true if word I of WORDS is a number, and no word like "add".  */

static bool
is_figure (const struct words *words, int i)
{
  if (!is_number (words, i))
    return false;

  const struct word *word = &words->list[i];
  return word->start + strcspn (word->start, "0123456789 \t\n") < word->end;
}

/* Return true if word I of WORDS is padded as an address is.  */

static bool
is_padded (const struct words *words, int i)
{
  return is_number (words, i) && words->list[i].width >= ADDRESS_WIDTH;
}

/* Return the index of the first address that is padded among WORDS, from
   FIRST on, or their number.  */

static int
find_padded (const struct words *words, int first)
{
  while (first < words->n && !is_padded (words, first))
    first++;
  return first;
}

/* Where the fields with punctuation are among the words, or -1.  */

struct landmarks
{
  int ids;
  int cpu;
  int time;
  int event;

  /* The word after the last of them.  */
  int rest;
};

/* Return true if word I of WORDS, a label, is part of the name of a command
   that starts at LINE_START, as in "tmux: server".  */

static bool
is_in_comm (const struct words *words, int i, const char *line_start)
{
  return words->list[i].end - line_start < COMM_WIDTH && i + 1 < words->n
	 && !is_number (words, i + 1)
	 && words->list[i + 1].width
	      <= 1
		   + (size_t) (words->list[i + 1].end
			       - words->list[i + 1].start);
}

static struct landmarks
find_landmarks (const struct words *words, const char *line_start)
{
  struct landmarks marks = { -1, -1, -1, -1, 0 };

  for (int i = 0; i < words->n && !is_padded (words, i); i++)
    {
      enum word_kind kind = words->list[i].kind;
      if (kind == WORD_IDS)
	marks = (struct landmarks){ i, -1, -1, -1, i + 1 };
      else if (kind == WORD_CPU || kind == WORD_TIME)
	{
	  *(kind == WORD_CPU ? &marks.cpu : &marks.time) = i;
	  marks.event = -1;
	  marks.rest = i + 1;
	}
      else if (kind == WORD_LABEL && !is_in_comm (words, i, line_start))
	{
	  marks.event = i;
	  marks.rest = i + 1;

	  /* What a tracepoint prints after its name can be anything.  */
	  if (marks.time >= 0 || words->list[i].end - line_start > COMM_WIDTH)
	    break;
	}
    }
  return marks;
}

void
script_parse_owner (struct script_chunk *chunk, const char *start,
		    const char *end, struct script_address *address)
{
  if (start == end || end[-1] != ')')
    return;

  /* Symbols have parentheses too, and so may paths.  */
  const char *last = NULL;
  for (const char *open = start; (open = memchr (open, '(', end - open));
       open++)
    if (text_is_blank (open[-1]))
      {
	last = open;
	if (open[1] == '/' || open[1] == '[')
	  break;
      }
  if (last)
    script_chunk_name_owner (chunk, last + 1, end - last - 2, address);
}

/* Set *ADDRESS of CHUNK to word I of WORDS.  What belongs to it ends where
   word NEXT begins.  */

static void
take_address (struct script_chunk *chunk, const struct words *words, int i,
	      int next, struct script_address *address)
{
  *address = (struct script_address){ words->list[i].value, 0, true };
  script_parse_owner (chunk, words->list[i].end,
		      next < words->n ? words->list[next - 1].end : words->end,
		      address);
}

/* Return true if word I of WORDS, which is a decimal number and is not padded,
   is the field ip and not an ID.  The branch stack in LINE follows it.  */

static bool
is_address_before_stack (const struct words *words, int i,
			 struct text_line line)
{
  const struct word *word = &words->list[i];
  uint64_t from = 0;

  line.diag = NULL;
  return line.at - word->end == 1 && text_hex (&line, &from)
	 && word->value - from + NEAR_BRANCH < 2 * NEAR_BRANCH;
}

/* Return the index of the field ip among WORDS, from FIRST on, or their number
   if it is not there.  LINE is where they end.  */

static int
find_ip (const struct words *words, int first, const struct text_line *line)
{
  int ip = words->n;

  for (int i = first; i < words->n && words->list[i].kind != WORD_ARROW; i++)
    if (is_padded (words, i))
      ip = i;
  if (ip < words->n)
    return ip;

  /* With no padding, it ends the first run of numbers.  */
  for (ip = first; ip < words->n && !is_figure (words, ip);)
    ip++;
  while (is_figure (words, ip + 1))
    ip++;
  if (ip == words->n - 1 && !text_at_end (line)
      && words->list[ip].kind == WORD_DECIMAL
      && !is_address_before_stack (words, ip, *line))
    return words->n;
  return ip;
}

/* Return true if WORDS, which have no time, event or stack, show that word IP
   is an address.  Without its padding, it may be a number in a sentence.  */

static bool
is_credible_address (const struct words *words, int ip)
{
  if (ip == words->n || is_padded (words, ip))
    return ip < words->n;

  uint64_t value = words->list[ip].value;
  return value >= LOWEST_SURE_ADDRESS
	 || (value >= LOWEST_BARE_ADDRESS
	     && (ip + 2 >= words->n || words->end[-1] == ')'));
}

/* Give SAMPLE of CHUNK the addresses among WORDS, which have MARKS, and IP.
   Return the index of the first.  */

static int
take_addresses (struct script_chunk *chunk, const struct words *words,
		const struct landmarks *marks, int ip,
		struct script_sample *sample)
{
  int first = MIN (find_padded (words, marks->rest), ip), arrow = ip;

  while (arrow < words->n && words->list[arrow].kind != WORD_ARROW)
    arrow++;
  if (ip < words->n)
    {
      const char *after = words->list[ip].end;
      take_address (chunk, words, ip, arrow, &sample->ip);
      sample->after_ip = (struct script_name){ after, words->end - after };
    }
  if (marks->event >= 0 && first == ip && ip > marks->rest
      && is_number (words, ip - 1) && !is_padded (words, ip))
    first--;

  sample->has_arrow = is_number (words, arrow + 1);
  if (sample->has_arrow)
    take_address (chunk, words, arrow + 1, words->n, &sample->addr);
  else if (marks->event >= 0 && first < ip)
    take_address (chunk, words, first,
		  MIN (find_padded (words, first + 1), ip), &sample->addr);
  return first;
}

/* Return the nanoseconds that WORD, a time, stands for.  */

static uint64_t
time_of (const struct word *word)
{
  uint64_t time = decimal_at (word->start);
  const char *digit = skip_id (word->start) + 1;

  for (int i = 0; i < NANOSECOND_DIGITS; i++)
    time = 10 * time + (text_is_digit (*digit) ? *digit++ - '0' : 0);
  return time;
}

/* Give SAMPLE the task, time and period among the first N of WORDS, which have
   MARKS.  */

static void
take_numbers (const struct words *words, int n, const struct landmarks *marks,
	      struct script_sample *sample)
{
  const struct word *list = words->list;
  int mark = MAX (MAX (marks->ids, marks->cpu), marks->time);
  int i = n - 1;

  if (i > mark && list[i].kind == WORD_DECIMAL
      && (mark >= 0 || list[i].width >= PERIOD_WIDTH
	  || (i == 1 && list[0].kind == WORD_DECIMAL)))
    sample->period = decimal_at (list[i--].start);
  script_note_trait (&sample->traits, TRAIT_PERIOD, i != n - 1);
  if (marks->time >= 0)
    sample->time = time_of (&list[marks->time]);

  if (mark >= 0)
    i = marks->ids >= 0 ? marks->ids
			: (marks->cpu >= 0 ? marks->cpu : mark) - 1;
  while (i > 0 && list[i].kind != WORD_DECIMAL && list[i].kind != WORD_IDS)
    i--;
  if (i >= 0 && (list[i].kind == WORD_DECIMAL || list[i].kind == WORD_IDS))
    {
      sample->task = MIN (decimal_at (list[i].start), TASK_ANYONE);

      /* This is what perf prints unless it is told otherwise.  */
      sample->maybe_thread = list[i].kind == WORD_DECIMAL && i > 0;
    }
}

/* Note the traits of SAMPLE, whose WORDS have MARKS and IP, and end at LINE.
 */

static void
note_traits (const struct words *words, const struct landmarks *marks, int ip,
	     const struct text_line *line, struct script_sample *sample)
{
  struct script_traits *traits = &sample->traits;

  script_note_trait (traits, TRAIT_EVENT, marks->event >= 0);
  script_note_trait (traits, TRAIT_TIME, marks->time >= 0);

  /* A number after a command may be part of its name.  */
  if (!sample->maybe_thread)
    script_note_trait (traits, TRAIT_TASK, sample->task != TASK_ANYONE);
  if (ip < words->n)
    {
      const struct word *word = &words->list[ip];
      traits->has |= TRAIT_IP;

      /* A tracepoint prints numbers of its own, and the longest addresses
	 need no padding.  */
      if (word->end - word->start < ADDRESS_WIDTH - 1
	  && !script_may_be_trimmed (line, word->start)
	  && (is_padded (words, ip) || marks->time < 0 || marks->event < 0))
	script_note_trait (traits, TRAIT_PADDING, is_padded (words, ip));
    }
  else if (!text_at_end (line))
    {
      /* With no padding, an address may have been taken for another field.  */
      if (line->at - words->end == 1 && is_number (words, MAX (ip - 1, 0)))
	{
	  traits->has &= ~(TRAIT_TASK | TRAIT_PERIOD);
	  traits->lacks &= ~(TRAIT_TASK | TRAIT_PERIOD);
	}
      else
	traits->lacks |= TRAIT_IP;
    }
}

bool
script_parse_fields (struct script_chunk *chunk, struct text_line *line,
		     bool before_chain, struct script_sample *sample)
{
  struct words words;

  split (line, &words);

  struct landmarks marks = find_landmarks (&words, line->start);
  int ip = before_chain ? words.n : find_ip (&words, marks.rest, line);
  int first = take_addresses (chunk, &words, &marks, ip, sample);
  take_numbers (&words, marks.event >= 0 ? marks.event : first, &marks,
		sample);
  note_traits (&words, &marks, ip, line, sample);
  if (marks.event >= 0)
    {
      const struct word *event = &words.list[marks.event];
      sample->event = script_names_number (&chunk->events, event->start,
					   event->end - event->start - 1);
    }
  return before_chain || marks.time >= 0 || marks.event > 0
	 || !text_at_end (line) || (marks.event == 0 && sample->addr.present)
	 || is_credible_address (&words, ip);
}
