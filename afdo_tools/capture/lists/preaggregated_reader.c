/* Reading BOLT's pre-aggregated profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* This is what other recorders give to perf2bolt in place of a perf.data.  A
   line is a letter, some addresses, and a count:

	B FROM TO N MISPREDICTIONS		a taken branch
	F, f or r START END N			a straight run
	T or R FROM START END N [MISPREDICTIONS]	one after the other
	S ADDRESS N				a plain sample
	E EVENT					the event of what follows

   Addresses are those of the ELF file.  One in another file has that file's
   build ID or an X, and a colon, before it.  */

#include "binary/elf_image.h"
#include "capture/lists/tuning.h"
#include "capture/text/text_counts.h"
#include "capture/text/text_reader.h"
#include "support/name_table.h"

#define MAX_PREAGGREGATED_EVENTS 256

/* The addresses from this up say that there is none.  It stands for all.  */
#define NO_ADDRESS ((uint64_t) -3)

struct parser
{
  /* The binary, if there is one, and its ID.  */
  const struct elf_image *image;
  struct build_id id;

  /* The latest other ID, and whether any address was the binary's.  */
  struct build_id other_id;
  bool touched;

  /* The events, of which the first has an empty name, and the lines of each.
     What kind of evidence those give is known only at the end.  */
  struct afdo_name_table events;
  AFDO_VEC (struct observations) seen;
};

/* Move LINE past an address of PARSER's text, and set *ADDRESS.  */

static bool
parse_address (struct parser *parser, struct text_line *line,
	       uint64_t *address)
{
  if (!text_skip_blanks (line))
    return text_expected (line, _ ("an address"));

  struct text_line word = *line;
  const char *first = line->at,
	     *colon = memchr (first, ':', text_word (&word));
  bool ours = !text_accept (line, "X:");
  if (colon && ours)
    {
      struct build_id id = text_build_id (line);
      if (line->at != colon || first == colon)
	return text_expected (line, _ ("a build ID"));
      line->at++;
      ours = !parser->image || build_id_equal (&id, &parser->id);
      if (!ours)
	parser->other_id = id;
    }

  *address = NO_ADDRESS;
  if (!text_accept (line, "-1") && !text_accept (line, "-2")
      && !text_accept (line, "-3") && !text_hex (line, address))
    return false;
  if (*address >= NO_ADDRESS)
    *address = NO_ADDRESS;
  else if (!ours || *address == 0)
    *address = ADDRESS_OUTSIDE;
  else
    parser->touched = true;
  return true;
}

/* Add LINE of PARSER, which is no E, to SEEN.  */

static bool
parse_record (struct parser *parser, struct text_line *line,
	      struct observations *seen)
{
  char type = *line->at;
  bool has_branch = type == 'B' || type == 'T' || type == 'R';
  uint64_t from = NO_ADDRESS, start, end = NO_ADDRESS, count, missed = 0;

  if (type == '\0' || !strchr ("BFfrTRS", type))
    return text_expected (line, _ ("one of B, F, f, r, T, R, S and E"));
  line->at++;
  if ((has_branch && !parse_address (parser, line, &from))
      || !parse_address (parser, line, &start)
      || (type != 'B' && type != 'S' && !parse_address (parser, line, &end))
      || !text_decimal (line, &count)
      || (has_branch && (type == 'B' || !text_at_end (line))
	  && !text_decimal (line, &missed))
      || !text_end (line))
    return false;

  if (type == 'S' && start < NO_ADDRESS)
    afdo_count_table_bump (&seen->addresses, start, 0, count);
  if (start < NO_ADDRESS && end < NO_ADDRESS)
    afdo_count_table_bump (&seen->ranges, start, end, count);
  if (from != NO_ADDRESS && start != NO_ADDRESS)
    {
      afdo_count_table_bump (&seen->taken, from, start, count);
      afdo_count_table_bump (&seen->mispredicted, from, start,
			     MIN (missed, count));
    }
  return true;
}

static bool
recognize (struct text_lines head)
{
  struct parser parser = { 0 };
  struct observations seen = { 0 };
  struct text_line line;
  bool found = false;

  for (int i = 0; i < TRIAL_LINES && !found && text_lines_next (&head, &line);
       i++)
    found = parse_record (&parser, &line, &seen);
  observations_free (&seen);
  return found;
}

/* Set *NUMBER to that of the event of PARSER which LINE, an E, names.  */

static bool
parse_event (struct parser *parser, struct text_line *line, uint32_t *number)
{
  line->at++;

  /* A sentence may start with the same letter.  */
  struct text_line rest = *line;
  text_word (&rest);
  char *name = text_end (&rest) ? text_rest (line) : NULL;
  if (!name)
    return false;

  *number = afdo_name_number (&parser->events, name, strlen (name), true);
  free (name);
  if (*number > parser->seen.length)
    AFDO_VEC_PUSH (parser->seen, (struct observations){ 0 });
  return *number <= MAX_PREAGGREGATED_EVENTS
	 || text_error (line,
			_ ("the profile names more than %d events "
			   "(MAX_PREAGGREGATED_EVENTS); give fewer"),
			MAX_PREAGGREGATED_EVENTS);
}

/* Add each entry of TABLE to COUNTS as an ITEM.  */

static void
count_table (struct text_counts *counts, enum text_item item,
	     const struct afdo_count_table *table)
{
  AFDO_FOR_EACH_COUNT (entry, *table)
    text_counts_add (counts, item, entry->from, entry->to, entry->weight,
		     NULL);
}

/* Add what has been SEEN of EVENT to SESSION, by way of COUNTS.  */

static void
count_event (struct capture_session *session, struct text_counts *counts,
	     const char *event, const struct observations *seen)
{
  const char *format = preaggregated_text_reader.name;

  text_counts_start (counts, session, format, event,
		     seen->ranges.n_entries ? EVIDENCE_STACKS
					    : EVIDENCE_EDGES);
  count_table (counts, ITEM_RANGE, &seen->ranges);
  count_table (counts, ITEM_TAKEN, &seen->taken);
  count_table (counts, ITEM_MISPREDICTED, &seen->mispredicted);
  text_counts_start (counts, session, format, event, EVIDENCE_SAMPLES);
  count_table (counts, ITEM_ADDRESS, &seen->addresses);
}

static bool
read_preaggregated (struct capture_session *session,
		    struct text_scanner *scanner)
{
  struct text_counts counts;
  struct text_line line;
  bool ok = true;

  if (!text_given_file (session, preaggregated_text_reader.name, &counts.file,
			&counts.image))
    return false;

  struct parser parser = { .image = counts.image };
  if (parser.image)
    parser.id = build_id_of_image (parser.image);
  AFDO_VEC_PUSH (parser.seen, (struct observations){ 0 });
  for (uint32_t event = afdo_name_number (&parser.events, "", 0, true);
       ok && text_scanner_next (scanner, &line);)
    ok = *line.at == 'E' && text_is_blank (line.at[1])
	   ? parse_event (&parser, &line, &event)
	   : parse_record (&parser, &line, &parser.seen.items[event - 1]);

  if (ok && !parser.touched && parser.other_id.size != 0)
    {
      char ours[BUILD_ID_TEXT_SIZE], theirs[BUILD_ID_TEXT_SIZE];
      ok = afdo_fail (
	session->diag,
	_ ("%s: its addresses are in files with other build IDs, "
	   "such as %s, and %s has %s; give the binary that was "
	   "recorded"),
	session->name, build_id_format (&parser.other_id, theirs),
	elf_image_path (parser.image),
	parser.id.size ? build_id_format (&parser.id, ours) : _ ("(none)"));
    }
  for (size_t i = 0; i < parser.seen.length; i++)
    {
      count_event (session, &counts, parser.events.list.items[i],
		   &parser.seen.items[i]);
      observations_free (&parser.seen.items[i]);
    }
  AFDO_VEC_FREE (parser.seen);
  afdo_name_table_free (&parser.events);
  return ok;
}

const struct text_reader preaggregated_text_reader
  = { .name = "pre-aggregated profile",
      .recognize = recognize,
      .read = read_preaggregated };
