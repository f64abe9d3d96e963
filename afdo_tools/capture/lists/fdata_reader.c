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

#include "binary/bolt_names.h"
#include "capture/lists/fdata.h"
#include "capture/text/text_reader.h"

#define N_CODE_KINDS 3

/* What BOLT calls the parts of the PLT that are no stubs.  */
#define PSEUDO_PREFIX "__BOLT_PSEUDO_"

struct parser
{
  struct fdata fdata;

  /* NULL while the format is being recognized.  */
  const struct capture_options *options;

  /* Room for the names of a line without their escapes.  */
  text_bytes names;
};

/* Move LINE past a location, which is a load's if MEMORY, and set *PLACE.  Its
   name is added to those of PARSER.  */

static bool
parse_location (struct parser *parser, struct text_line *line, bool memory,
		struct named_place *place)
{
  text_skip_blanks (line);
  unsigned kind = *line->at - '0' - (memory ? N_CODE_KINDS : 0);
  if (kind >= N_CODE_KINDS || text_is_digit (line->at[1]))
    return text_expected (line, memory ? _ ("a kind from 3 to 5")
				       : _ ("a kind from 0 to 2"));
  line->at++;
  if (!text_skip_blanks (line))
    return text_expected (line, _ ("a name"));

  char *end = parser->names.items + parser->names.length;
  place->name = kind != 0 ? end : NULL;
  for (; !text_at_end (line) && !text_is_blank (*line->at);
       *end++ = *line->at++)
    line->at += *line->at == '\\' && line->at + 1 != line->end;
  *end++ = '\0';
  parser->names.length = end - parser->names.items;
  return text_hex (line, &place->offset);
}

/* Return the location of PLACE in FDATA.  */

static uint64_t
location_of (struct fdata *fdata, struct named_place place)
{
  const char *name = place.name;

  if (!name || strcmp (strrchr (name, '@') ?: "", BOLT_STUB_SUFFIX) == 0
      || strncmp (name, PSEUDO_PREFIX, strlen (PSEUDO_PREFIX)) == 0)
    return 0;
  return FDATA_LOCATION (
    afdo_name_number (&fdata->names, name, strlen (name), true),
    MIN (place.offset, UINT32_MAX));
}

/* Give PARSER the edge, sample or load on LINE.  */

static bool
parse_record (struct parser *parser, struct text_line *line)
{
  const struct capture_options *options = parser->options;
  struct fdata *fdata = &parser->fdata;
  bool memory = *line->at >= '0' + N_CODE_KINDS && *line->at <= '5';
  struct named_record record = { .kind = (memory	  ? NAMED_LOAD
					  : fdata->events ? NAMED_SAMPLE
							  : NAMED_BRANCH) };

  parser->names.length = 0;
  AFDO_VEC_RESERVE (parser->names, (size_t) (line->end - line->at) + 1);
  if (!parse_location (parser, line, memory, &record.from)
      || (record.kind != NAMED_SAMPLE
	  && !parse_location (parser, line, memory, &record.to))
      || (record.kind == NAMED_BRANCH
	  && !text_decimal (line, &record.mispredicted))
      || !text_decimal (line, &record.count) || !text_end (line))
    return false;
  if (options && options->take_record)
    options->take_record (options->record_context, &record);
  if (memory)
    return true;

  uint64_t from = location_of (fdata, record.from);
  uint64_t to = location_of (fdata, record.to);
  afdo_count_table_bump (&fdata->counts, from, to, record.count);
  afdo_count_table_bump (&fdata->mispredicted, from, to,
			 record.count ? record.mispredicted : 0);
  return true;
}

/* The same for any LINE.  Files that were joined repeat their headers.  */

static bool
parse_line (struct parser *parser, struct text_line *line)
{
  struct fdata *fdata = &parser->fdata;
  bool repeated;

  if (text_accept (line, "no_lbr"))
    {
      char *events = text_rest (line);
      if (!events)
	return false;
      repeated = fdata->events && strcmp (events, fdata->events) == 0;
      free (fdata->events);
      fdata->events = events;
    }
  else if (text_accept (line, "boltedcollection"))
    {
      repeated = fdata->translated;
      fdata->translated = true;
    }
  else
    return parse_record (parser, line);

  if (repeated || fdata->counts.n_entries == 0)
    return text_end (line);
  line->at = line->start;
  return text_error (line, _ ("the lines before this header count another "
			      "thing; give each profile as its own file"));
}

static void
parser_free (struct parser *parser)
{
  afdo_name_table_free (&parser->fdata.names);
  afdo_count_table_free (&parser->fdata.counts);
  afdo_count_table_free (&parser->fdata.mispredicted);
  free (parser->fdata.events);
  AFDO_VEC_FREE (parser->names);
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

/* Count FDATA into SESSION.  */

static bool
count_fdata (struct capture_session *session, const struct fdata *fdata)
{
  const char *format = fdata_text_reader.name;
  struct text_counts counts;

  if (!text_given_file (session, format, &counts.file, &counts.image))
    return false;
  if (fdata->events)
    text_counts_start (&counts, session, format, fdata->events,
		       EVIDENCE_SAMPLES);
  else
    text_counts_start (&counts, session, format, "", EVIDENCE_EDGES)->recorded
      |= RECORDED_NOT_TAKEN;
  if (counts.image)
    return fdata_match (fdata, &counts);

  AFDO_FOR_EACH_COUNT (line, fdata->counts)
    text_counts_add (&counts, ITEM_NOTHING, 0, 0, line->weight, NULL);
  return true;
}

static bool
read_fdata (struct capture_session *session, struct text_scanner *scanner)
{
  struct parser parser = { .options = session->options };
  struct text_line line;
  bool ok = true;

  while (ok && text_scanner_next (scanner, &line))
    ok = parse_line (&parser, &line);
  ok = ok && !scanner->failed && count_fdata (session, &parser.fdata);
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

  return text_lines_next (&head, &line)
	 && (!text_accept (&line, "---") || text_lines_next (&head, &line))
	 && text_accept (&line, "header:");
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
