/* Branch stacks as perf script prints them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An entry is FROM/TO/PREDICTION/TRANSACTION/ABORT/CYCLES/TYPE/SPECULATION.
   Older releases of perf end it sooner, and with the field dso each address is
   followed by a path in parentheses.

   Entries are nearly all of the text, so the usual kind has a loop of its own.
   It takes sixteen bytes at a time, and looks up what follows the cycles among
   the endings that it has seen.  Whatever it does not expect is left to code
   that goes byte by byte, and can say what is wrong.  */

#include "capture/script_stack.h"

#include "capture/branch_stack.h"

/* The fewest bytes in an entry of the usual kind.  */
#define SHORTEST_ENTRY strlen ("0x0/0x0/P/-/-/0")

/* Return true if TEXT starts with the prediction of an entry, between its
   slashes.  */

static bool
is_prediction (const char *text)
{
  return text[0] == '/' && (text[1] == 'P' || text[1] == 'M' || text[1] == '-')
	 && text[2 + (text[2] == 'N')] == '/';
}

bool
script_is_entry (const char *start, const char *end)
{
  uint64_t value;
  const char *digits = text_skip_hex_prefix (start);
  const char *after = text_hex_digits (digits, &value);

  if (digits != start && after < end && (*after == '/' || *after == '('))
    return true;
  if (after != digits && after[0] == '('
      && (after[1] == '/' || after[1] == '['))
    return true;
  for (const char *at = after; at < end; at++)
    if (is_prediction (at))
      return at[3 + (at[2] == 'N')] == '-' || at[3 + (at[2] == 'N')] == 'X';
  return false;
}

/* Return the flags for the LENGTH bytes at TEXT, which name a type of branch
   or its speculation.  */

static uint64_t
flags_of_word (const char *text, size_t length)
{
  static const char *const types[]
    = { "",	    "COND", "UNCOND",  "IND",	 "CALL",
	"IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
	"COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX" };
  static const char *const faults[] = { "FAULT_", "ARCH_", "ARM64_" };
  static const char wrong_path[] = "SPEC_WRONG_PATH";

  for (uint64_t i = 0; i < ARRAY_SIZE (types); i++)
    if (strncasecmp (text, types[i], length) == 0 && !types[i][length])
      return i << TYPE_SHIFT;
  for (size_t i = 0; i < ARRAY_SIZE (faults); i++)
    if (strncasecmp (text, faults[i], strlen (faults[i])) == 0)
      return (uint64_t) TYPE_FAULT << TYPE_SHIFT;
  return length == strlen (wrong_path)
	     && strncasecmp (text, wrong_path, length) == 0
	   ? SPECULATION_WRONG_PATH << SPECULATION_SHIFT
	   : 0;
}

/* Return the flags for the ending of an entry, from the slash at TEXT to END.
 */

static uint64_t
flags_of_ending (const char *text, const char *end)
{
  uint64_t flags = 0;

  while (text < end)
    {
      const char *word = text + 1;
      text = memchr (word, '/', end - word) ?: end;
      flags |= flags_of_word (word, text - word);
    }
  return flags;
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
      /* A path may have any character, but hardly this after it.  */
      const char *close = line->at;
      while ((close = memchr (close, ')', line->end - close))
	     && !is_prediction (close + 1)
	     && !(close[1] == '/' && script_is_entry (close + 2, line->end)
		  && text_hex_digit (close[2]) < 16))
	close++;
      if (!close)
	{
	  line->at = line->end;
	  return text_expect (line, ")/");
	}
      script_chunk_name_owner (chunk, line->at, close - line->at, &address);
      line->at = close + 1;
    }
  script_chunk_add_address (chunk, &address);
  return true;
}

/* Move LINE past the rest of an entry, from its prediction on, and set *FLAGS
   to what that says.  */

static bool
parse_flags (struct text_line *line, uint64_t *flags)
{
  uint64_t cycles = 0;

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
  *flags |= MIN (cycles, UINT16_MAX) << CYCLES_SHIFT;

  const char *ending = line->at;
  if (*ending == '/')
    line->at += strcspn (ending, " \t\r\n");
  *flags |= flags_of_ending (ending, line->at);
  return text_at_end (line) || text_is_blank (*line->at)
	 || text_expected (line, _ ("the end of the entry"));
}

/* Move LINE past one entry, and add that to CHUNK.  */

static bool
parse_entry (struct script_chunk *chunk, struct text_line *line)
{
  uint64_t flags = 0;

  if (!parse_address (chunk, line)
      || !(text_accept (line, "/") || text_expected (line, "'/'"))
      || !parse_address (chunk, line))
    return false;

  /* llvm-profgen does without the flags.  */
  if (!text_at_end (line) && !text_is_blank (*line->at)
      && !((text_accept (line, "/") || text_expected (line, "'/'"))
	   && parse_flags (line, &flags)))
    return false;
  AFDO_VEC_PUSH (chunk->words, flags);
  return true;
}

/* Return the flags for the ending at TEXT, of LENGTH bytes up to 16, by the
   memory of CHUNK.  */

static inline uint64_t
recall_ending (struct script_chunk *chunk, const char *text, unsigned length)
{
  static const uint8_t ones[32] = { [0 ... 15] = UINT8_MAX };
  uint64_t low = afdo_load_le64 (text) & afdo_load_le64 (ones + 16 - length);
  uint64_t high
    = afdo_load_le64 (text + 8) & afdo_load_le64 (ones + 24 - length);
  struct entry_ending *known
    = &chunk->endings[afdo_count_hash (low, high) / 0x100000
		      % ARRAY_SIZE (chunk->endings)];

  if (__builtin_expect (known->text[0] != low || known->text[1] != high,
			false))
    *known = (struct entry_ending){ { low, high },
				    flags_of_ending (text, text + length) };
  return known->flags;
}

/* If TEXT starts with the flags of an ordinary entry, set *FLAGS to them and
   return their end.  Otherwise return NULL.  */

static inline const char *
scan_flags (struct script_chunk *chunk, const char *text, uint64_t *flags)
{
  const uint64_t mask = (UINT64_C (1) << 56) - 1;
  uint64_t head = afdo_load_le64 (text) & mask;
  bool mispredicted = head == (afdo_load_le64 ("/M/-/-/") & mask);

  if (!((head == (afdo_load_le64 ("/P/-/-/") & mask)) | mispredicted
	| (head == (afdo_load_le64 ("/-/-/-/") & mask))))
    return NULL;

  /* Whether there is a second digit is as good as random.  */
  unsigned first = text[7] - '0', second = text[8] - '0';
  unsigned has_second = second < 10;
  uint64_t cycles = first + (-has_second & (9 * first + second));
  const char *ending = text + 8 + has_second;
  for (; text_is_digit (*ending) && cycles < UINT16_MAX / 10; ending++)
    cycles = 10 * cycles + (*ending - '0');

  unsigned length = text_first_lane (text_load_lanes (ending) <= ' ');
  if (first > 9 || (length != 0 && *ending != '/')
      || (length == sizeof (text_lanes) && ending[length] != ' '))
    return NULL;
  *flags = (mispredicted * FLAG_MISPREDICTED | cycles << CYCLES_SHIFT
	    | recall_ending (chunk, ending, length));
  return ending + length;
}

/* Add the entries from AT on to CHUNK, for as long as they are ordinary and
   start before END.  Return where that stops.  */

static const char *
scan_entries (struct script_chunk *chunk, const char *at, const char *end)
{
  AFDO_VEC_RESERVE (chunk->words,
		    ENTRY_WORDS * ((end - at) / SHORTEST_ENTRY + 1));
  uint64_t *entry = chunk->words.items + chunk->words.length;

  for (; at < end && memcmp (at, "0x", 2) == 0; entry += ENTRY_WORDS)
    {
      const char *middle = text_hex_digits (at + 2, &entry[0]);
      if (middle == at + 2 || memcmp (middle, "/0x", 3) != 0)
	break;

      const char *flags = text_hex_digits (middle + 3, &entry[1]);
      const char *after = scan_flags (chunk, flags, &entry[2]);
      if (flags == middle + 3 || !after || (*after != ' ' && after != end))
	break;
      at = after + 1;
      if (*at == ' ')
	at++;
    }
  chunk->words.length = entry - chunk->words.items;
  return MIN (at, end);
}

/* Return true if LINE goes on with a field that perf prints after a stack.  */

static bool
at_later_field (struct text_line line)
{
  return text_accept (&line, "ilen:") || text_accept (&line, "insn:")
	 || text_accept (&line, "IPC:");
}

bool
script_parse_stack (struct script_chunk *chunk, struct text_line *line,
		    uint32_t *n)
{
  size_t first = chunk->words.length;

  for (;;)
    {
      line->at = scan_entries (chunk, line->at, line->end);
      text_skip_blanks (line);
      if (text_at_end (line) || at_later_field (*line))
	break;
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
