/* The events of perf script's samples, and how each is printed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Any choice of fields is allowed, so a line by itself can hardly be told from
   a sample: a number is an address, or a count, and a word before a colon is
   an event.  But one run of perf prints all its samples alike.  A line that
   differs is other output, half of a line, or from a run whose weights would
   be on another scale.  */

#include "capture/script/script_reader.h"

#include <elf.h>

/* What perf may print for one event and not for another.  */
#define TRAITS_OF_EVENT (TRAIT_PERIOD | TRAIT_IP | TRAIT_STACK)

/* The event that perf 6.12 and older make of SPE's branches.  */
static const char mispredictions[] = "branch-miss";

/* Return the index of the event of READER with NAME, adding it if it is new.
 */

static size_t
find_event (struct script_reader *reader, const char *name)
{
  size_t index
    = afdo_name_number (&reader->event_names, name, strlen (name), true) - 1;

  if (index < reader->events.length)
    return index;

  const char *modifiers = strrchr (name, '/') ?: strrchr (name, ':');
  char *plain = perf_event_plain_name (name);
  struct script_event event
    = { .name = reader->event_names.list.items[index],
	.first_source
	= capture_session_add_source (reader->session, EVIDENCE_SAMPLES),
	.user_only
	= modifiers && strchr (modifiers, 'u') && !strchr (modifiers, 'k'),
	.period_unit = perf_event_name_period_unit (name),
	.like_spe = strcmp (plain, "instructions") == 0
		    || strcmp (plain, "branch") == 0
		    || strcmp (plain, mispredictions) == 0 };
  capture_session_add_source (reader->session, EVIDENCE_STACKS);
  capture_session_add_source (reader->session, EVIDENCE_OPERATIONS);
  capture_session_add_source (reader->session, EVIDENCE_OPERATIONS);
  AFDO_VEC_PUSH (reader->events, event);
  free (plain);
  return index;
}

/* Return the number of the first line of SAMPLE of CHUNK.  */

static uint64_t
line_number (const struct script_chunk *chunk,
	     const struct script_sample *sample)
{
  const struct text_lines *lines = &chunk->block.lines;
  size_t offset = sample->position - script_position (chunk, lines->next);

  return lines->number + text_count_lines (lines->next, lines->next + offset)
	 + 1;
}

/* Add the traits that SAMPLE of WORKER HAS and LACKS to FORM.  Fail if that is
   otherwise.  */

static bool
conform (const struct script_worker *worker,
	 const struct script_sample *sample, unsigned has, unsigned lacks,
	 struct script_form *form)
{
  static const char *const names[N_TRAITS]
    = { N_ ("a count for the sample"),
	N_ ("an event"),
	N_ ("a time"),
	N_ ("a process"),
	N_ ("a period"),
	N_ ("the field ip"),
	N_ ("the name of a file"),
	N_ ("the blanks that pad an address"),
	N_ ("a blank before its stack"),
	N_ ("a branch stack"),
	N_ ("words before its call chain"),
	N_ ("the end of a sample before it") };

  if (((has & ~form->has) | (lacks & ~form->lacks)) == 0)
    return true;

  uint64_t line = line_number (&worker->chunk, sample);
  for (unsigned i = 0; i < N_TRAITS; i++)
    if (form->lines[i] == 0 && (has | lacks) >> i & 1)
      form->lines[i] = line;
  form->has |= has;
  form->lacks |= lacks;
  if ((form->has & form->lacks) == 0)
    return true;

  const struct capture_session *session = worker->reader->session;
  unsigned i = __builtin_ctz (form->has & form->lacks);
  return afdo_fail (session->diag,
		    _ ("%s:%" PRIu64 ":1: the samples are not alike, as line "
		       "%" PRIu64 " has %s and line %" PRIu64 " has not; "
		       "remove any other output, mend lines that were cut or "
		       "wrapped, and give text with other fields as its own "
		       "file"),
		    session->name, line, has >> i & 1 ? line : form->lines[i],
		    _ (names[i]), has >> i & 1 ? form->lines[i] : line);
}

/* Note SAMPLE of WORKER in its EVENT.  Fail unless it is printed like those
   before it.  */

static bool
note_sample (struct script_worker *worker, struct script_sample *sample,
	     struct script_event *event)
{
  const struct script_chunk *chunk = &worker->chunk;
  size_t second_entry = sample->first_word + sample->n_frames + ENTRY_WORDS;

  /* Of an SPE record, perf makes one entry, and maybe one with no source.  */
  event->has_stacks
    |= sample->n_branches > 2
       || (sample->n_branches == 2 && chunk->words.items[second_entry] != 0);
  event->has_arrows |= sample->has_arrow;
  event->lacks_periods
    |= sample->period <= (event->like_spe && !sample->has_arrow);
  event->n_samples = afdo_saturating_add (event->n_samples, sample->repeats);
  event->last_position = sample->position;
  if (event->first_line == 0)
    {
      event->first_line = line_number (chunk, sample);
      event->first_position = event->last_position;
    }

  /* A symbol may end in parentheses too, and what a tracepoint prints may look
     like an address.  */
  uint32_t dso = sample->ip.dso & ~DSO_OF_OFFSET;
  const char *path = dso ? chunk->files.table.list.items[dso - 1] : NULL;
  if ((sample->n_frames != 0 || sample->has & TRAIT_PADDING)
      && (!path || *path == '/' || *path == '['))
    script_note_trait (sample, TRAIT_DSO, path);

  /* A stack that is empty looks like none.  */
  if (sample->n_branches != 0)
    {
      event->n_stackless = 0;
      sample->has |= event->has_stacks ? TRAIT_STACK : 0;
    }
  else if (sample->ip.value < KERNEL_HALF
	   && ++event->n_stackless == MAX_EMPTY_STACKS)
    sample->lacks |= TRAIT_STACK;

  return conform (worker, sample, sample->has & ~TRAITS_OF_EVENT,
		  sample->lacks & ~TRAITS_OF_EVENT, &worker->reader->form)
	 && conform (worker, sample, sample->has & TRAITS_OF_EVENT,
		     sample->lacks & TRAITS_OF_EVENT, &event->form);
}

bool
script_settle_events (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  const struct afdo_name_table *names = &worker->chunk.events.table;
  size_t *indices = XNEWVEC (size_t, names->list.length + 1);
  bool ok = true;

  for (size_t i = 0; i <= names->list.length; i++)
    indices[i] = find_event (reader, i == 0 ? "" : names->list.items[i - 1]);
  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    ok = ok
	 && note_sample (worker, sample,
			 &reader->events.items[indices[sample->event]]);
  worker->events.length = 0;
  for (size_t i = 0; i <= names->list.length; i++)
    AFDO_VEC_PUSH (worker->events, reader->events.items[indices[i]]);
  free (indices);

  if (ok && reader->events.length > MAX_PERF_EVENTS)
    return afdo_fail (reader->session->diag,
		      _ ("%s: the text names more than %d events "
			 "(MAX_PERF_EVENTS); give it as perf script wrote it"),
		      reader->session->name, MAX_PERF_EVENTS);
  return ok;
}

/* Name the sources of EVENT in SESSION, and list it there.  */

static void
describe_event (struct capture_session *session,
		const struct script_event *event)
{
  struct capture_source *sources
    = &session->sources.items[event->first_source];
  const char *name = *event->name ? event->name : "perf script";

  for (int i = 0; i < N_SCRIPT_SOURCES; i++)
    {
      perf_event_describe_name (name, &sources[i]);

      /* Numbers of samples cannot be added to periods.  */
      if (event->lacks_periods || i == SCRIPT_PAIRS)
	sources[i].unit
	  = reconcat (sources[i].unit, sources[i].unit,
		      i == SCRIPT_PAIRS ? " pairs" : " samples", NULL);
      if (event->lacks_periods || i >= SCRIPT_ENTRIES)
	sources[i].period_unit = PERIOD_UNKNOWN;
      if (strcmp (name, mispredictions) == 0)
	sources[i].machine = EM_AARCH64;
    }
  sources[SCRIPT_ADDRESSES].leftover = event->has_stacks;
  sources[SCRIPT_ADDRESSES].incomplete = event->like_spe || !*event->name;
  sources[SCRIPT_ENTRIES].recorded = RECORDED_TAKEN;
  sources[SCRIPT_PAIRS].incomplete = true;
  sources[SCRIPT_PAIRS].listed_branches = event->has_arrows;
  AFDO_VEC_PUSH (session->events,
		 (struct capture_event){ xstrdup (name), event->n_samples });
}

bool
script_describe_events (struct script_reader *reader)
{
  struct capture_session *session = reader->session;
  const struct capture_source *sources = session->sources.items;
  bool has_mispredictions = false, has_unbiased = false;

  /* Of the events that follow execution, the first to end and the last to
     begin.  */
  const struct script_event *early = NULL, *late = NULL;

  AFDO_VEC_FOR_EACH (event, reader->events)
    if (event->n_samples != 0)
      {
	describe_event (session, event);
	has_mispredictions |= strcmp (event->name, mispredictions) == 0;
	if (sources[event->first_source].rank == RANK_BIASED)
	  continue;
	has_unbiased = true;
	if (event->n_samples >= LEAST_RUN_SAMPLES
	    && (!early || event->last_position < early->last_position))
	  early = event;
	if (event->n_samples >= LEAST_RUN_SAMPLES
	    && (!late || event->first_position > late->first_position))
	  late = event;
      }

  if (!capture_wants_binaries (session->options))
    return true;
  if (has_mispredictions && !has_unbiased)
    return afdo_fail (
      session->diag,
      _ ("%s: of the SPE records, perf script printed only those that "
	 "missed, which are no guide to the rest; add --itrace=i1i to it, "
	 "or better give the perf.data"),
      session->name);

  /* Of one capture only the best event is used, as all saw the same run.  */
  if (early && early->last_position < late->first_position
      && (early->has_stacks != late->has_stacks
	  || strcmp (sources[early->first_source].unit,
		     sources[late->first_source].unit)
	       != 0))
    return afdo_fail (session->diag,
		      _ ("%s:%" PRIu64 ":1: a run that was sampled by %s "
			 "follows one by %s; give each as its own file"),
		      session->name, late->first_line, late->name,
		      early->name);
  return true;
}
