/* Branch stacks as perf script prints them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An entry is FROM/TO/PREDICTION/TRANSACTION/ABORT/CYCLES/TYPE/SPECULATION.
   Older releases of perf end it sooner, and with the field dso each address is
   followed by a path in parentheses.

   Entries are nearly all of the text, so the usual kind has a loop of its own,
   which takes sixteen bytes at a time.  Whatever that does not expect is left
   to code that goes byte by byte, and can say what is wrong.  */

#include "capture/core/branch_stack.h"
#include "capture/script/script_parse.h"

#define UNLIKELY(condition) __builtin_expect ((condition) != 0, false)

/* A flag that no entry has.  */
#define BAD_FLAGS (UINT64_C (1) << 63)

/* The fewest bytes in an entry of the usual kind.  */
#define SHORTEST_ENTRY strlen ("0x0/0x0/P/-/-/0")

bool
script_holds_stack (const char *start, const char *end)
{
  for (; (start = memchr (start, '/', end - start)); start++)
    if (memcmp (start, "/-/-", 4) == 0
	|| (memcmp (start, "/0x", 3) == 0 && text_hex_digit (start[3]) < 16))
      return true;
  return false;
}

bool
script_is_entry (const char *start, const char *end)
{
  uint64_t value;
  const char *digits = text_skip_hex_prefix (start);
  const char *after = text_hex_digits (digits, &value);

  /* A path is no entry, whatever is in it.  */
  return after != end
	 && ((digits != start && after < end
	      && (*after == '/' || *after == '('))
	     || (after != digits && after[0] == '('
		 && (after[1] == '/' || after[1] == '['))
	     || (*start != '(' && script_holds_stack (start, end)));
}

/* Return the flags for the type and speculation of an entry, from the slash at
   TEXT to END.  Only exceptions and wrong paths make a difference.  */

static uint64_t __attribute__ ((noinline))
flags_of_ending (const char *text, const char *end)
{
  static const struct
  {
    const char *prefix;
    uint64_t flags;
  } words[]
    = { { "/SYSCALL", TYPE_SYSCALL << TYPE_SHIFT },
	{ "/SYSRET", TYPE_SYSRET << TYPE_SHIFT },
	{ "/ERET", TYPE_EXCEPTION_RETURN << TYPE_SHIFT },
	{ "/IRQ", TYPE_INTERRUPT << TYPE_SHIFT },
	{ "/SERROR", TYPE_SYSTEM_ERROR << TYPE_SHIFT },
	{ "/FAULT_", TYPE_FAULT << TYPE_SHIFT },
	{ "/ARCH_", TYPE_FAULT << TYPE_SHIFT },
	{ "/ARM64_", TYPE_FAULT << TYPE_SHIFT },
	{ "/SPEC_WRONG_PATH", SPECULATION_WRONG_PATH << SPECULATION_SHIFT } };
  uint64_t flags = 0;

  for (; (text = memchr (text, '/', end - text)); text++)
    for (size_t i = 0; i < ARRAY_SIZE (words); i++)
      if ((text[1] & ~0x20) == words[i].prefix[1]
	  && strncasecmp (text, words[i].prefix, strlen (words[i].prefix))
	       == 0)
	flags |= words[i].flags;
  return flags;
}

/* Return the flags of an entry, from TEXT to END.  They include BAD_FLAGS
   unless it is an ordinary one.  */

static inline __attribute__ ((always_inline)) uint64_t
scan_flags (const char *text, const char *end)
{
  const uint64_t mask = (UINT64_C (1) << 56) - 1;
  uint64_t head = afdo_load_le64 (text) & mask;
  bool predicted = head == (afdo_load_le64 ("/P/-/-/") & mask);
  bool unknown = head == (afdo_load_le64 ("/-/-/-/") & mask);
  bool mispredicted = head == (afdo_load_le64 ("/M/-/-/") & mask);
  unsigned first = text[7] - '0', second = text[8] - '0';

  if (UNLIKELY (!(predicted | mispredicted | unknown)) || UNLIKELY (first > 9))
    return BAD_FLAGS;

  /* Whether there is a second digit is as good as random.  */
  unsigned has_second = second < 10;
  uint64_t cycles = first + (-has_second & (9 * first + second));
  const char *ending = text + 8 + has_second;
  for (; UNLIKELY (text_is_digit (*ending)) && cycles < UINT16_MAX / 10;
       ending++)
    cycles = 10 * cycles + (*ending - '0');
  if (UNLIKELY (ending > end) || UNLIKELY ((ending != end) & (*ending != '/')))
    return BAD_FLAGS;

  /* These letters, in either case, tell the words that matter.  */
  uint64_t flags = mispredicted * FLAG_MISPREDICTED | cycles << CYCLES_SHIFT;
  if (UNLIKELY ((ending[1] | 0x20) == 's')
      || UNLIKELY ((ending[1] | 0x20) == 'f')
      || UNLIKELY ((ending[2] | 0x20) == 'r')
      || UNLIKELY ((end[-(int) strlen ("G_PATH")] | 0x20) == 'g'))
    flags |= flags_of_ending (ending, end);
  return flags;
}

/* Return the first white space from SHORTEST_ENTRY bytes after ENTRY on.  This
   does not wait for the entry to be parsed, so the processor can work on the
   next one meanwhile.  */

static inline const char *
find_end (const char *entry)
{
  for (const char *at = entry + SHORTEST_ENTRY;; at += 32)
    {
      uint64_t bits
	= (text_lane_bits (text_load_lanes (at) <= ' ')
	   | text_lane_bits (text_load_lanes (at + 16) <= ' ') << 16);
      if (bits != 0)
	return at + __builtin_ctzll (bits);
    }
}

/* What the two addresses of an entry have in common, and so those of the next
   are likely to: their length, and all but their last eight digits.  Those of
   both fit in one set of lanes.  */

struct region
{
  /* Zero if they have nothing in common.  */
  size_t length;

  /* The text of the first digits, under its mask, and their value.  */
  uint64_t text;
  uint64_t text_mask;
  uint64_t base;

  /* For addresses of fewer than eight digits, the lanes that have any, and the
     bits that those give.  */
  uint64_t lanes;
  uint64_t value_mask;
};

/* Return the region of the ADDRESS whose LENGTH digits are at TEXT.  */

static inline struct region
region_of (const char *text, size_t length, uint64_t address)
{
  size_t n_low = MIN (length, 8), n_high = length - n_low;
  uint64_t mask = n_high == 8 ? UINT64_MAX : (UINT64_C (1) << 8 * n_high) - 1;

  /* The lanes must not start before the entry does.  */
  return (struct region){ .length = length + strlen ("0x") >= 8 ? length : 0,
			  .text = afdo_load_le64 (text) & mask,
			  .text_mask = mask,
			  .base = address >> 32 << 32,
			  .lanes = (uint8_t) (0xff00 >> n_low) * 0x101,
			  .value_mask = (UINT64_C (1) << 4 * n_low) - 1 };
}

/* If both addresses of the entry at TEXT are in REGION, put them in ENTRY and
   return their end.  Otherwise return NULL.  */

static inline const char *
scan_in_region (const char *text, const struct region *region, uint64_t *entry)
{
  typedef uint64_t halves_type __attribute__ ((vector_size (16)));
  const char *middle = text + 2 + region->length;
  const char *end = middle + 3 + region->length;
  uint64_t first, second, digits;

  if (region->length == 0)
    return NULL;
  memcpy (&first, middle - 8, sizeof first);
  memcpy (&second, end - 8, sizeof second);
  if (UNLIKELY (
	(text_hex_lanes ((text_lanes) (halves_type){ first, second }, &digits)
	 & region->lanes)
	| (((afdo_load_le64 (text + 2) ^ region->text)
	    | (afdo_load_le64 (middle + 3) ^ region->text))
	   & region->text_mask)
	| (afdo_load_le32 (middle) ^ afdo_load_le32 ("/0x")) << 8
	| (*end ^ '/')))
    return NULL;
  entry[0] = region->base + (digits >> 32 & region->value_mask);
  entry[1] = region->base + (digits & region->value_mask);
  return end;
}

/* The same for any addresses.  Set *REGION to that of the source, since the
   next entry is older and went there.  */

static inline const char *
scan_addresses (const char *text, struct region *region, uint64_t *entry)
{
  const char *middle = text_hex_digits (text + 2, &entry[0]);
  const char *end = text_hex_digits (middle + 3, &entry[1]);

  if (middle == text + 2 || memcmp (middle, "/0x", 3) != 0
      || end == middle + 3)
    return NULL;
  *region = region_of (text + 2, middle - text - 2, entry[0]);
  return end;
}

/* Add the entries from AT on to CHUNK, for as long as they are ordinary and
   start before END.  Return where that stops.  */

static const char *__attribute__ ((noinline))
scan_entries (struct script_chunk *chunk, const char *at, const char *end)
{
  AFDO_VEC_RESERVE (chunk->words,
		    ENTRY_WORDS * ((end - at) / SHORTEST_ENTRY + 1));
  uint64_t *entry = chunk->words.items + chunk->words.length;
  struct region region = { 0 };

  for (; at < end && memcmp (at, "0x", 2) == 0; entry += ENTRY_WORDS)
    {
      const char *after = find_end (at);
      const char *flags = scan_in_region (at, &region, entry);
      if ((UNLIKELY (!flags) && !(flags = scan_addresses (at, &region, entry)))
	  || UNLIKELY ((entry[2] = scan_flags (flags, after)) & BAD_FLAGS)
	  || UNLIKELY (*after != ' ' && after != end))
	break;
      at = after + (after[1] == ' ' ? 2 : 1);
    }
  chunk->words.length = entry - chunk->words.items;
  return MIN (at, end);
}

/* Return true if TEXT, which is on LINE, starts with a slash and what follows
   an address in an entry.  A path may have any character, but hardly that.  */

static bool
follows_path (const char *text, const struct text_line *line)
{
  return text[0] == '/'
	 && (((text[1] == 'P' || text[1] == 'M' || text[1] == '-')
	      && text[2 + (text[2] == 'N')] == '/')
	     || (text_hex_digit (text[1]) < 16
		 && script_is_entry (text + 1, line->end)));
}

/* Move LINE past an address of an entry, and add it to CHUNK.  */

static bool
parse_address (struct script_chunk *chunk, struct text_line *line)
{
  struct script_address address = { 0 };

  if (text_is_blank (*line->at))
    return text_expected (line, _ ("a hexadecimal number"));
  if (!text_hex (line, &address.value))
    return false;
  if (text_accept (line, "("))
    {
      const char *path = line->at, *close = path;
      while ((close = memchr (close, ')', line->end - close))
	     && !follows_path (close + 1, line))
	close++;
      line->at = close ? close + 1 : line->end;
      if (!close)
	return text_expect (line, ")/");
      script_name_dso (chunk, path, close - path, &address);
    }
  script_add_word (chunk, address);
  return true;
}

/* Move LINE past the rest of an entry, from the slash before its prediction
   on, and set *FLAGS to what that says.  */

static bool
parse_flags (struct text_line *line, uint64_t *flags)
{
  struct text_line whole = *line;
  uint64_t cycles = 0;

  if (!text_accept (line, "/"))
    return text_expected (line, "'/'");

  text_word (&whole);
  *flags = scan_flags (line->at - 1, whole.at);
  if (!(*flags & BAD_FLAGS))
    {
      *line = whole;
      return true;
    }

  *flags = 0;
  if (text_accept (line, "M"))
    *flags |= FLAG_MISPREDICTED;
  else if (!text_accept (line, "P") && !text_accept (line, "-"))
    return text_expected (line, _ ("P, M or -"));
  if (text_accept (line, "N"))
    *flags |= FLAG_NOT_TAKEN;
  if (!text_accept (line, "/-") && !text_accept (line, "/X"))
    return text_expected (line, _ ("/- or /X"));
  if (text_accept (line, "/A"))
    *flags |= FLAG_ABORT;
  else if (!text_accept (line, "/-"))
    return text_expected (line, _ ("/- or /A"));
  if (line->at[0] == '/' && text_is_digit (line->at[1])
      && !(text_accept (line, "/") && text_decimal (line, &cycles)))
    return false;
  if (line->at != whole.at && *line->at != '/')
    return text_expected (line, _ ("the end of the entry"));
  *flags |= MIN (cycles, UINT16_MAX) << CYCLES_SHIFT
	    | flags_of_ending (line->at, whole.at);
  *line = whole;
  return true;
}

/* Return true if LINE is at an entry of the field brstacksym.  */

static bool
has_symbols (struct text_line line)
{
  size_t length = text_word (&line);
  const char *word = line.at - length, *sign = memmem (word, length, "+0x", 3);

  return (sign && !memchr (word, '(', sign - word))
	 || memmem (word, length, "[unknown]/", strlen ("[unknown]/"));
}

/* Move LINE past one entry, and add that to CHUNK.  */

static bool
parse_entry (struct script_chunk *chunk, struct text_line *line)
{
  const char *start = line->at;
  uint64_t flags = 0;

  if (!parse_address (chunk, line)
      || !(text_accept (line, "/") || text_expected (line, "'/'"))
      || !parse_address (chunk, line))
    return false;

  /* llvm-profgen does without the flags.  If other entries have them, the line
     has been cut.  */
  if ((text_at_end (line)
	 ? memmem (line->start, start - line->start, "/-/", 3) != NULL
	 : !text_is_blank (*line->at))
      && !parse_flags (line, &flags))
    return false;
  AFDO_VEC_PUSH (chunk->words, flags);
  return true;
}

bool
script_parse_stack (struct script_chunk *chunk, struct text_line *line,
		    uint32_t *n)
{
  size_t first = chunk->words.length;

  for (;;)
    {
      if (chunk->dsos.length <= first)
	line->at = scan_entries (chunk, line->at, line->end);
      text_skip_blanks (line);
      /* perf prints these fields after a stack.  */
      if (text_at_end (line) || text_accept (line, "ilen:")
	  || text_accept (line, "insn:") || text_accept (line, "IPC:"))
	break;
      if (chunk->words.length == first && has_symbols (*line))
	return text_error (line,
			   _ ("this branch stack has symbols in place of "
			      "addresses; print the field brstack, and not "
			      "brstacksym"));
      if (!parse_entry (chunk, line))
	return false;
      text_skip_blanks (line);
    }
  *n = (chunk->words.length - first) / ENTRY_WORDS;
  return *n <= MAX_STACK_ENTRIES
	 || text_error (line,
			_ ("the branch stack has more entries than perf can "
			   "record; see whether lines were joined"));
}
