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

#include "capture/script/script_parse.h"

/* The words that are looked at.  Any more belong to a symbol.  */
#define MOST_WORDS 32

/* The widths of these fields, with the blank before an address.  */
#define COMM_WIDTH 16
#define ADDRESS_WIDTH 17

#define NANOSECOND_DIGITS 9

enum word_kind
{
  /* Numbers, with digits alone or not.  */
  WORD_DECIMAL,
  WORD_HEX,

  WORD_IDS,
  WORD_CPU,
  WORD_TIME,

  /* Any other word that ends in a colon.  */
  WORD_LABEL,

  WORD_ARROW,
  WORD_OTHER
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

/* The words of a line up to any branch stack.  */

struct fields
{
  /* Two empty ones follow, from END on, where the last word ends.  */
  struct word words[MOST_WORDS + 2];
  const struct word *end;

  /* The fields with punctuation, or NULL, and the word after the last.  */
  const struct word *ids, *cpu, *time, *event, *rest;
};

/* Return the end of the digits at TEXT, which may start with -1 as IDs do.  */

static const char *
skip_digits (const char *text)
{
  text += text[0] == '-' && text[1] == '1';
  for (unsigned n = sizeof (text_lanes); n == sizeof (text_lanes); text += n)
    n = text_first_lane ((text_lanes) (text_load_lanes (text) - '0') > 9);
  return text;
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

/* Return the kind of WORD, and set its value.  */

static enum word_kind
classify (struct word *word)
{
  const char *start = word->start, *end = word->end;
  const char *digits = text_skip_hex_prefix (start),
	     *after = skip_digits (start);

  if (text_hex_digits (digits, &word->value) == end && digits != end)
    return after == end ? WORD_DECIMAL : WORD_HEX;
  if (end[-1] == ':')
    return after != start && *after == '.'
	       && skip_digits (after + 1) == end - 1
	     ? WORD_TIME
	     : WORD_LABEL;
  if (after != start && *after == '/' && skip_digits (after + 1) == end)
    return WORD_IDS;
  if (after == end && *start == '-')
    return WORD_DECIMAL;
  if (*start == '[' && end[-1] == ']' && skip_digits (start + 1) == end - 1)
    return WORD_CPU;
  return end - start == 2 && memcmp (start, "=>", 2) == 0 ? WORD_ARROW
							  : WORD_OTHER;
}

/* Give FIELDS the words of LINE up to any branch stack, and move LINE there.
 */

static void
split (struct text_line *line, struct fields *fields)
{
  struct text_line rest = *line;
  const char *end = line->start;
  struct word *word = fields->words;

  for (size_t length; (length = text_word (&rest)) != 0; end = rest.at)
    {
      *word
	= (struct word){ rest.at - length, rest.at, .width = rest.at - end };
      word->kind = classify (word);
      if (word->kind == WORD_OTHER && script_is_entry (word->start, rest.at))
	{
	  rest.at = word->start;
	  break;
	}
      word += word < fields->words + MOST_WORDS;
    }
  line->at = rest.at;
  word[0] = word[1] = (struct word){ end, end, .kind = WORD_OTHER };
  fields->end = word;
}

static bool
is_number (const struct word *word)
{
  return word->kind <= WORD_HEX;
}

/* Return true if WORD is a number, and no word like "add".  */

static bool
is_figure (const struct word *word)
{
  return is_number (word)
	 && word->start + strcspn (word->start, "0123456789 \t\n") < word->end;
}

/* Return true if WORD is padded as an address is.  */

static bool
is_padded (const struct word *word)
{
  return is_number (word) && word->width >= ADDRESS_WIDTH;
}

/* Return the first such from WORD on, or else END.  */

static const struct word *
find_padded (const struct word *word, const struct word *end)
{
  while (word < end && !is_padded (word))
    word++;
  return word;
}

/* Find those of FIELDS that have punctuation.  Their line begins at START.  */

static void
find_punctuated (struct fields *fields, const char *start)
{
  fields->ids = fields->cpu = fields->time = fields->event = NULL;
  fields->rest = fields->words;
  for (const struct word *word = fields->words, *next = word + 1;
       word < fields->end && !is_padded (word); word = next++)
    {
      /* A label may be part of a command's name, as in "tmux: server".  */
      if (word->kind < WORD_IDS || word->kind > WORD_LABEL
	  || (word->kind == WORD_LABEL && word->end - start < COMM_WIDTH
	      && next < fields->end && !is_number (next)
	      && next->start == word->end + 1))
	continue;

      fields->rest = next;
      fields->event = word->kind == WORD_LABEL ? word : NULL;
      if (word->kind == WORD_IDS)
	{
	  fields->ids = word;
	  fields->cpu = fields->time = NULL;
	}
      else if (word->kind != WORD_LABEL)
	*(word->kind == WORD_CPU ? &fields->cpu : &fields->time) = word;

      /* What a tracepoint prints after its name can be anything.  */
      else if (fields->time || word->end - start > COMM_WIDTH)
	break;
    }
}

/* Return the field ip among FIELDS, or their end.  LINE is where that is.  */

static const struct word *
find_ip (const struct fields *fields, const struct text_line *line)
{
  const struct word *ip = NULL;

  for (const struct word *word = fields->rest;
       word < fields->end && word->kind != WORD_ARROW; word++)
    if (is_padded (word))
      ip = word;
  if (ip)
    return ip;

  /* With no padding, it ends the first run of numbers.  */
  for (ip = fields->rest;
       ip < fields->end && (!is_figure (ip) || is_figure (ip + 1));)
    ip++;
  if (ip + 1 != fields->end || text_at_end (line) || ip->kind != WORD_DECIMAL)
    return ip;

  /* Before a stack, that may be an ID instead.  */
  struct text_line stack = *line;
  uint64_t from = 0;
  stack.diag = NULL;
  return line->at - ip->end == 1 && text_hex (&stack, &from)
	     && ip->value - from + NEAR_BRANCH < 2 * NEAR_BRANCH
	   ? ip
	   : fields->end;
}

/* Return WORD of FIELDS as an address of CHUNK.  What belongs to it ends
   before NEXT.  */

static struct script_address
address_of (struct script_chunk *chunk, const struct fields *fields,
	    const struct word *word, const struct word *next)
{
  struct script_address address = { word->value, 0 };

  script_find_dso (chunk, word->end,
		   next < fields->end ? next[-1].end : next->end, &address);
  return address;
}

/* Give SAMPLE of CHUNK the addresses among FIELDS, which have IP.  Return the
   first of them.  */

static const struct word *
take_addresses (struct script_chunk *chunk, const struct fields *fields,
		const struct word *ip, struct script_sample *sample)
{
  const struct word *first = find_padded (fields->rest, ip), *arrow = ip;

  while (arrow < fields->end && arrow->kind != WORD_ARROW)
    arrow++;
  if (ip < fields->end)
    {
      sample->ip = address_of (chunk, fields, ip, arrow);
      sample->symbol = ip->end;
      sample->symbol_length = fields->end->end - ip->end;
    }
  if (fields->event && first == ip && ip > fields->rest && is_number (ip - 1)
      && !is_padded (ip))
    first--;

  sample->has_arrow = is_number (arrow + 1);
  sample->has_addr = sample->has_arrow || (fields->event && first < ip);
  if (sample->has_arrow)
    sample->addr = address_of (chunk, fields, arrow + 1, fields->end);
  else if (sample->has_addr)
    sample->addr
      = address_of (chunk, fields, first, find_padded (first + 1, ip));
  return first;
}

/* Give SAMPLE the task, time and period among the FIELDS before END.  */

static void
take_numbers (const struct fields *fields, const struct word *end,
	      struct script_sample *sample)
{
  const struct word *words = fields->words, *marked = fields->ids ?: fields->cpu ?: fields->time;
  bool has_period = end > words && end[-1].kind == WORD_DECIMAL
		    && (marked || end[-1].width >= PERIOD_WIDTH
			|| (end == words + 2 && words->kind == WORD_DECIMAL));

  script_note_trait (sample, TRAIT_PERIOD, has_period);
  if (has_period)
    sample->period = decimal_at ((--end)->start);
  if (fields->time)
    {
      const char *digit = skip_digits (fields->time->start) + 1;
      sample->time = decimal_at (fields->time->start);
      for (int i = 0; i < NANOSECOND_DIGITS; i++)
	sample->time
	  = 10 * sample->time + (text_is_digit (*digit) ? *digit++ - '0' : 0);
    }

  for (end = fields->ids ? fields->ids + 1 : marked ?: end; end > words; end--)
    if (end[-1].kind == WORD_DECIMAL || end[-1].kind == WORD_IDS)
      {
	/* A command and a thread are what perf prints by default.  */
	sample->task = MIN (decimal_at (end[-1].start), TASK_ANYONE);
	sample->maybe_thread = end[-1].kind == WORD_DECIMAL && end - 1 > words;
	break;
      }

  /* A number after a command may be part of its name.  */
  if (!sample->maybe_thread)
    script_note_trait (sample, TRAIT_TASK, end > words);
}

/* Note the other traits of SAMPLE, whose FIELDS have IP and end at LINE.  */

static void
note_traits (const struct fields *fields, const struct word *ip,
	     const struct text_line *line, struct script_sample *sample)
{
  script_note_trait (sample, TRAIT_EVENT, fields->event);
  script_note_trait (sample, TRAIT_TIME, fields->time);
  if (ip < fields->end)
    {
      /* A tracepoint prints numbers of its own, and the longest addresses
	 need no padding.  */
      sample->has |= TRAIT_IP;
      if (ip->end - ip->start < ADDRESS_WIDTH - 1
	  && !script_may_be_trimmed (line, ip->start)
	  && (is_padded (ip) || !fields->time || !fields->event))
	script_note_trait (sample, TRAIT_PADDING, is_padded (ip));
    }
  else if (!text_at_end (line) && line->at - ip->end == 1 && ip > fields->words
	   && is_number (ip - 1))
    {
      /* With no padding, an address may have been taken for another field.  */
      sample->has &= ~(TRAIT_TASK | TRAIT_PERIOD);
      sample->lacks &= ~(TRAIT_TASK | TRAIT_PERIOD);
    }
  else if (!text_at_end (line))
    sample->lacks |= TRAIT_IP;
}

bool
script_parse_fields (struct script_chunk *chunk, struct text_line *line,
		     bool before_chain, struct script_sample *sample)
{
  struct fields fields;

  split (line, &fields);
  find_punctuated (&fields, line->start);

  const struct word *event = fields.event,
		    *ip = before_chain ? fields.end : find_ip (&fields, line);
  const struct word *first = take_addresses (chunk, &fields, ip, sample);
  take_numbers (&fields, event ?: first, sample);
  note_traits (&fields, ip, line, sample);
  if (event)
    sample->event = script_name_number (&chunk->events, event->start,
					event->end - event->start - 1);
  if (before_chain || fields.time || !text_at_end (line)
      || (event && (event > fields.words || sample->has_addr)))
    return true;

  /* Without its padding, an address may be a number in a sentence.  */
  return is_padded (ip) || ip->value >= LOWEST_SURE_ADDRESS
	 || (ip->value >= LOWEST_BARE_ADDRESS
	     && (fields.end - ip <= 2 || fields.end->end[-1] == ')'));
}
