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
#include "capture/text/text_counts.h"
#include "capture/text/text_reader.h"

#define MAX_PREAGGREGATED_EVENTS 256

/* The format is recognized if one of so many first lines is sound.  */
#define TRIAL_LINES 4

/* The addresses from this up say that there is none.  */
#define FIRST_MARKER ((uint64_t) -3)

/* Stands for any of those.  */
#define NO_ADDRESS FIRST_MARKER

struct record
{
  /* Those that the line lacks are NO_ADDRESS.  */
  uint64_t from;
  uint64_t start;
  uint64_t end;
  uint64_t sample;

  uint64_t count;
  uint64_t mispredicted;
};

/* What kind of evidence an event gives is known only at the end.  */

struct event
{
  /* Empty before the first E.  */
  char *name;
  struct observations seen;
};

struct parser
{
  /* That of the binary, if there is one.  */
  bool has_binary;
  struct build_id id;

  /* The latest other ID, and whether any address was the binary's.  */
  struct build_id other_id;
  bool touched;

  AFDO_VEC (struct event) events;
  size_t current;
};

/* Move LINE past the prefix that ends at COLON.  Set *OURS to whether that
   names the binary.  */

static bool
parse_prefix (struct parser *parser, struct text_line *line, const char *colon,
	      bool *ours)
{
  *ours = false;
  if (text_accept (line, "X:"))
    return true;

  const char *first = line->at;
  struct build_id id = text_build_id (line);
  if (line->at != colon || first == colon)
    return text_expected (line, _ ("a build ID"));
  line->at++;

  *ours = !parser->has_binary || build_id_equal (&id, &parser->id);
  if (!*ours)
    parser->other_id = id;
  return true;
}

static bool
parse_address (struct parser *parser, struct text_line *line,
	       uint64_t *address)
{
  if (!text_skip_blanks (line))
    return text_expected (line, _ ("an address"));

  struct text_line word = *line;
  const char *colon = memchr (line->at, ':', text_word (&word));
  bool ours = true;
  if (colon && !parse_prefix (parser, line, colon, &ours))
    return false;

  if (text_accept (line, "-1") || text_accept (line, "-2")
      || text_accept (line, "-3"))
    *address = NO_ADDRESS;
  else if (!text_hex (line, address))
    return false;
  else if (*address >= FIRST_MARKER)
    *address = NO_ADDRESS;
  else if (!ours || *address == 0)
    *address = ADDRESS_OUTSIDE;
  else
    parser->touched = true;
  return true;
}

/* Set *RECORD from LINE, which is no E.  */

static bool
parse_record (struct parser *parser, struct text_line *line,
	      struct record *record)
{
  char type = *line->at;
  bool has_branch = type == 'B' || type == 'T' || type == 'R';
  bool has_run = type != 'B' && type != 'S';

  *record
    = (struct record){ NO_ADDRESS, NO_ADDRESS, NO_ADDRESS, NO_ADDRESS, 0, 0 };
  if (type == '\0' || !strchr ("BFfrTRS", type))
    return text_expected (line, _ ("one of B, F, f, r, T, R, S and E"));
  line->at++;

  return (!has_branch || parse_address (parser, line, &record->from))
	 && parse_address (parser, line,
			   type == 'S' ? &record->sample : &record->start)
	 && (!has_run || parse_address (parser, line, &record->end))
	 && text_decimal (line, &record->count)
	 && (!has_branch || (type != 'B' && text_at_end (line))
	     || text_decimal (line, &record->mispredicted))
	 && text_end (line);
}

static bool
recognize (struct text_lines head)
{
  struct parser parser = { 0 };
  struct text_line line;
  struct record record;

  for (int i = 0; i < TRIAL_LINES && text_lines_next (&head, &line); i++)
    if (parse_record (&parser, &line, &record))
      return true;
  return false;
}

/* Make the event that the rest of LINE names the current one of PARSER.  */

static bool
choose_event (struct parser *parser, struct text_line *line)
{
  struct text_line rest = *line;

  /* A sentence may start with the same letter.  */
  text_word (&rest);
  char *name = text_end (&rest) ? text_rest (line) : NULL;
  if (!name)
    return false;

  for (parser->current = 0; parser->current < parser->events.length;
       parser->current++)
    if (strcmp (parser->events.items[parser->current].name, name) == 0)
      {
	free (name);
	return true;
      }
  AFDO_VEC_PUSH (parser->events, (struct event){ .name = name });
  return parser->events.length <= MAX_PREAGGREGATED_EVENTS
	 || text_error (line,
			_ ("the profile names more than %d events "
			   "(MAX_PREAGGREGATED_EVENTS); give fewer"),
			MAX_PREAGGREGATED_EVENTS);
}

static void
add_record (struct observations *seen, const struct record *record)
{
  if (record->count == 0)
    return;
  if (record->sample < NO_ADDRESS)
    afdo_count_table_add (&seen->addresses, record->sample, 0, record->count,
			  0);
  if (record->start < NO_ADDRESS && record->end < NO_ADDRESS)
    afdo_count_table_add (&seen->ranges, record->start, record->end,
			  record->count, 0);
  if (record->from == NO_ADDRESS || record->start == NO_ADDRESS)
    return;
  afdo_count_table_add (&seen->taken, record->from, record->start,
			record->count, 0);
  if (record->mispredicted != 0)
    afdo_count_table_add (&seen->mispredicted, record->from, record->start,
			  record->mispredicted, 0);
}

/* Start *COUNTS as the EVIDENCE that EVENT gave to SESSION.  */

static bool
start_source (struct text_counts *counts, struct capture_session *session,
	      const struct event *event, enum evidence evidence)
{
  if (!text_counts_start (counts, session, preaggregated_text_reader.name,
			  evidence,
			  evidence == EVIDENCE_EDGES ? RECORDED_TAKEN : 0))
    return false;
  if (*event->name)
    text_counts_name_event (counts, event->name);
  return true;
}

/* Add the branches and the runs of EVENT to SESSION.  */

static bool
count_branches (struct capture_session *session, const struct event *event)
{
  const struct observations *seen = &event->seen;
  struct text_counts counts;

  if (seen->ranges.n_entries == 0 && seen->taken.n_entries == 0)
    return true;
  if (!start_source (&counts, session, event,
		     seen->ranges.n_entries ? EVIDENCE_STACKS
					    : EVIDENCE_EDGES))
    return false;

  for (size_t i = 0; i < seen->ranges.n_slots; i++)
    {
      const struct afdo_count_entry *run = &seen->ranges.slots[i];
      text_counts_range (&counts, run->from, run->to, run->weight);
    }
  for (size_t i = 0; i < seen->taken.n_slots; i++)
    {
      const struct afdo_count_entry *branch = &seen->taken.slots[i];
      text_counts_branch (
	&counts, branch->from, branch->to, branch->weight,
	afdo_count_table_get (&seen->mispredicted, branch->from, branch->to));
    }
  return true;
}

static bool
count_samples (struct capture_session *session, const struct event *event)
{
  const struct afdo_count_table *samples = &event->seen.addresses;
  struct text_counts counts;

  if (samples->n_entries == 0)
    return true;
  if (!start_source (&counts, session, event, EVIDENCE_SAMPLES))
    return false;
  for (size_t i = 0; i < samples->n_slots; i++)
    text_counts_address (&counts, samples->slots[i].from,
			 samples->slots[i].weight);
  return true;
}

/* Fail if PARSER has met only addresses of other files than IMAGE.  */

static bool
check_identity (const struct parser *parser, const struct elf_image *image,
		const struct capture_session *session)
{
  char ours[BUILD_ID_TEXT_SIZE], theirs[BUILD_ID_TEXT_SIZE];

  if (parser->touched || parser->other_id.size == 0)
    return true;
  return afdo_fail (session->diag,
		    _ ("%s: its addresses are in files with other build IDs, "
		       "such as %s, and %s has %s; give the binary that was "
		       "recorded"),
		    session->name, build_id_format (&parser->other_id, theirs),
		    elf_image_path (image),
		    parser->id.size ? build_id_format (&parser->id, ours)
				    : _ ("(none)"));
}

static bool
read_preaggregated (struct capture_session *session,
		    struct text_scanner *scanner)
{
  const struct elf_image *image;
  struct text_line line;
  struct record record;
  uint32_t file;

  if (!text_given_file (session, preaggregated_text_reader.name, &file,
			&image))
    return false;

  struct parser parser = { .has_binary = image != NULL };
  bool ok = true;
  if (image)
    parser.id = build_id_of_image (image);
  AFDO_VEC_PUSH (parser.events, (struct event){ .name = xstrdup ("") });
  while (ok && text_scanner_next (scanner, &line))
    if (*line.at == 'E' && text_is_blank (line.at[1])
	&& text_accept (&line, "E"))
      ok = choose_event (&parser, &line);
    else if ((ok = parse_record (&parser, &line, &record)))
      add_record (&parser.events.items[parser.current].seen, &record);

  ok = ok && check_identity (&parser, image, session);
  AFDO_VEC_FOR_EACH (event, parser.events)
    {
      ok = ok && count_branches (session, event)
	   && count_samples (session, event);
      observations_free (&event->seen);
      free (event->name);
    }
  AFDO_VEC_FREE (parser.events);
  return ok;
}

const struct text_reader preaggregated_text_reader
  = { .name = "pre-aggregated profile",
      .recognize = recognize,
      .read = read_preaggregated };
