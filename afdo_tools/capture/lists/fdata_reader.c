/* Reading BOLT's .fdata.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A location is KIND NAME OFFSET.  Kinds 1 and 2 have a symbol for a name, and
   0 has none.  A line is an edge, taken or not:

	LOCATION LOCATION MISPREDICTIONS COUNT

   or after the header no_lbr a sample, LOCATION COUNT.  Loads from memory have
   kinds that are higher by 3, and say nothing of how often code ran.

   Which function a name stands for may depend on all of its lines, so they are
   added up by name first.  */

#include "capture/lists/fdata.h"

#include "binary/bolt_names.h"
#include "capture/text/text_reader.h"

#define N_CODE_KINDS 3

/* The format is recognized if one of so many first lines is sound.  */
#define TRIAL_LINES 4

struct parser
{
  struct fdata fdata;

  /* The events that the header no_lbr lists, or NULL.  */
  char *events;

  /* Of struct known_name.  NULL when parsing on trial.  */
  htab_t known;

  /* The latest name.  */
  AFDO_VEC (char) name;
};

struct known_name
{
  const char *text;
  uint32_t index;
};

static hashval_t
hash_name (const void *entry)
{
  return htab_hash_string (((const struct known_name *) entry)->text);
}

static int
equal_names (const void *left, const void *right)
{
  const struct known_name *a = left, *b = right;

  return strcmp (a->text, b->text) == 0;
}

/* Return true if BOLT made NAME up for a part of the PLT.  */

static bool
is_stub (const char *name)
{
  const char *suffix = strrchr (name, '@');

  return (suffix && strcmp (suffix, BOLT_STUB_SUFFIX) == 0)
	 || strncmp (name, "__BOLT_PSEUDO_", strlen ("__BOLT_PSEUDO_")) == 0;
}

/* Return the index of the latest name of PARSER.  */

static uint32_t
intern_name (struct parser *parser)
{
  struct known_name wanted
    = { parser->name.items, parser->fdata.names.length };
  void **slot = htab_find_slot (parser->known, &wanted, INSERT);

  if (!*slot)
    {
      AFDO_VEC_PUSH (parser->fdata.names, xstrdup (wanted.text));
      wanted.text = AFDO_VEC_LAST (parser->fdata.names);
      *slot = XDUP (struct known_name, &wanted);
    }
  return ((struct known_name *) *slot)->index;
}

/* Move LINE past a name, and make that the latest of PARSER.  */

static bool
parse_name (struct parser *parser, struct text_line *line)
{
  if (!text_skip_blanks (line))
    return text_expected (line, _ ("a name"));

  parser->name.length = 0;
  AFDO_VEC_RESERVE (parser->name, (size_t) (line->end - line->at) + 1);
  for (; !text_at_end (line) && !text_is_blank (*line->at); line->at++)
    {
      if (*line->at == '\\' && line->at + 1 != line->end)
	line->at++;
      parser->name.items[parser->name.length++] = *line->at;
    }
  parser->name.items[parser->name.length] = '\0';
  return true;
}

/* Move LINE past a location, which is a load's if MEMORY, and set *PLACE.  */

static bool
parse_location (struct parser *parser, struct text_line *line, bool memory,
		uint64_t *place)
{
  uint64_t offset;

  text_skip_blanks (line);
  unsigned kind = *line->at - '0' - (memory ? N_CODE_KINDS : 0);
  if (kind >= N_CODE_KINDS || text_is_digit (line->at[1]))
    return text_expected (line, memory ? _ ("a kind from 3 to 5")
				       : _ ("a kind from 0 to 2"));
  line->at++;
  if (!parse_name (parser, line) || !text_hex (line, &offset))
    return false;

  *place = FDATA_OUTSIDE;
  if (kind != 0 && !memory && parser->known && !is_stub (parser->name.items))
    *place = FDATA_PLACE (intern_name (parser), MIN (offset, UINT32_MAX));
  return true;
}

static bool
parse_record (struct parser *parser, struct text_line *line)
{
  struct fdata *fdata = &parser->fdata;
  bool memory = *line->at >= '0' + N_CODE_KINDS && *line->at <= '5';
  bool is_edge = !memory && !fdata->samples;
  uint64_t from, to = FDATA_OUTSIDE, mispredicted = 0, count;

  if (!parse_location (parser, line, memory, &from)
      || ((memory || is_edge) && !parse_location (parser, line, memory, &to))
      || (is_edge && !text_decimal (line, &mispredicted))
      || !text_decimal (line, &count) || !text_end (line))
    return false;

  if (parser->known && !memory && count != 0)
    {
      afdo_count_table_add (&fdata->counts, from, to, count, 0);
      if (mispredicted != 0)
	afdo_count_table_add (&fdata->mispredicted, from, to, mispredicted, 0);
    }
  return true;
}

/* Fail because the header on LINE does not suit what came before it.  */

static bool
counts_other_thing (struct text_line *line)
{
  line->at = line->start;
  return text_error (line, _ ("the lines before this header count another "
			      "thing; give each profile as its own file"));
}

/* Take in the rest of LINE, a header no_lbr.  Files that were joined repeat
   theirs.  */

static bool
parse_events (struct parser *parser, struct text_line *line)
{
  char *events = text_rest (line);
  if (!events)
    return false;

  bool ok = parser->fdata.counts.n_entries == 0
	    || (parser->events && strcmp (events, parser->events) == 0);

  free (parser->events);
  parser->events = events;
  parser->fdata.samples = true;
  return ok || counts_other_thing (line);
}

static bool
parse_line (struct parser *parser, struct text_line *line)
{
  if (text_accept (line, "no_lbr"))
    return parse_events (parser, line);
  if (!text_accept (line, "boltedcollection"))
    return parse_record (parser, line);
  if (parser->fdata.counts.n_entries != 0 && !parser->fdata.translated)
    return counts_other_thing (line);
  parser->fdata.translated = true;
  return text_end (line);
}

static void
parser_free (struct parser *parser)
{
  AFDO_VEC_FOR_EACH (name, parser->fdata.names)
    free (*name);
  AFDO_VEC_FREE (parser->fdata.names);
  afdo_count_table_free (&parser->fdata.counts);
  afdo_count_table_free (&parser->fdata.mispredicted);
  AFDO_VEC_FREE (parser->name);
  free (parser->events);
}

static bool
recognize_fdata (struct text_lines head)
{
  struct parser parser = { 0 };
  struct text_line line;
  bool found = false;

  for (int i = 0; i < TRIAL_LINES && !found && text_lines_next (&head, &line);
       i++)
    found = parse_line (&parser, &line);
  parser_free (&parser);
  return found;
}

/* Count what PARSER has read into SESSION.  */

static bool
count_fdata (struct capture_session *session, const struct parser *parser)
{
  const struct fdata *fdata = &parser->fdata;
  struct text_counts counts;

  if (!text_counts_start (
	&counts, session, fdata_text_reader.name,
	fdata->samples ? EVIDENCE_SAMPLES : EVIDENCE_EDGES,
	fdata->samples ? 0 : RECORDED_TAKEN | RECORDED_NOT_TAKEN))
    return false;
  if (parser->events && *parser->events)
    text_counts_name_event (&counts, parser->events);
  if (counts.image)
    return fdata_match (fdata, &counts);

  for (size_t i = 0; i < fdata->counts.n_slots; i++)
    text_counts_pass_over (&counts, fdata->counts.slots[i].weight);
  return true;
}

static bool
read_fdata (struct capture_session *session, struct text_scanner *scanner)
{
  struct parser parser
    = { .known = htab_create (1024, hash_name, equal_names, free) };
  struct text_line line;
  bool ok = true;

  AFDO_VEC_PUSH (parser.fdata.names, NULL);
  while (ok && text_scanner_next (scanner, &line))
    ok = parse_line (&parser, &line);
  ok = ok && !scanner->failed && count_fdata (session, &parser);
  htab_delete (parser.known);
  parser_free (&parser);
  return ok;
}

const struct text_reader fdata_text_reader = { .name = "BOLT profile",
					       .recognize = recognize_fdata,
					       .read = read_fdata };

/* BOLT's other format counts blocks by their indices in BOLT's own graph,
   which only BOLT can make.  Its files are often called .fdata too.  */

static bool
recognize_yaml (struct text_lines head)
{
  struct text_line line;

  if (!text_lines_next (&head, &line)
      || (text_accept (&line, "---") && !text_lines_next (&head, &line)))
    return false;
  return text_accept (&line, "header:");
}

static bool
refuse_yaml (struct capture_session *session,
	     struct text_scanner *scanner ATTRIBUTE_UNUSED)
{
  return afdo_fail (session->diag,
		    _ ("%s: this BOLT profile is in YAML, which has no "
		       "addresses; give the perf.data, or run perf2bolt with "
		       "--profile-format=fdata"),
		    session->name);
}

const struct text_reader bolt_yaml_text_reader = { .name = "BOLT profile",
						   .recognize = recognize_yaml,
						   .read = refuse_yaml };
