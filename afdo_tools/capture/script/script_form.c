/* Checking that the samples of perf script all have one form.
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

/* What perf may print for one event and not for another.  */
#define TRAITS_OF_EVENT (TRAIT_PERIOD | TRAIT_IP | TRAIT_STACK)

/* The hardware leaves a stack empty now and then, but that of a program's own
   code not so many times in a row.  */
#define MAX_EMPTY_STACKS 100

/* Events that were recorded together take turns, if each has so many samples.
 */
#define LEAST_RUN_SAMPLES 20

/* Return the number of the line of CHUNK that starts at TEXT.  */

static uint64_t
line_number (const struct script_chunk *chunk, const char *text)
{
  const struct text_lines *lines = &chunk->block.lines;

  return lines->number + text_count_lines (lines->next, text) + 1;
}

/* Fail because the samples of READER on the lines WITH and WITHOUT differ in
   TRAIT.  */

static bool
differ (const struct script_reader *reader, unsigned trait, uint64_t with,
	uint64_t without)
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

  return afdo_fail (reader->session->diag,
		    _ ("%s:%" PRIu64 ":1: the samples are not alike, as line "
		       "%" PRIu64 " has %s and line %" PRIu64 " has not; "
		       "remove any other output, mend lines that were cut or "
		       "wrapped, and give text with other fields as its own "
		       "file"),
		    reader->session->name, MAX (with, without), with,
		    _ (names[__builtin_ctz (trait)]), without);
}

/* Add what SAMPLE, of WORKER, shows of the traits in MASK to FORM.  Fail if
   that is otherwise.  */

static inline bool
conform (const struct script_worker *worker,
	 const struct script_sample *sample, unsigned mask,
	 struct script_form *form)
{
  unsigned has = sample->traits.has & mask,
	   lacks = sample->traits.lacks & mask;

  if (((has & ~form->traits.has) | (lacks & ~form->traits.lacks)) == 0)
    return true;

  uint64_t line = line_number (&worker->chunk, sample->start);
  for (unsigned i = 0, trait = 1; i < N_TRAITS; i++, trait <<= 1)
    if (has & form->traits.lacks & trait)
      return differ (worker->reader, trait, line, form->lines[i]);
    else if (lacks & (form->traits.has | has) & trait)
      return differ (worker->reader, trait, form->lines[i] ?: line, line);
    else if (form->lines[i] == 0 && ((has | lacks) & trait))
      form->lines[i] = line;
  form->traits.has |= has;
  form->traits.lacks |= lacks;
  return true;
}

bool
script_check_form (struct script_worker *worker, struct script_sample *sample,
		   struct script_event *event)
{
  const struct script_chunk *chunk = &worker->chunk;
  struct script_address address = script_sample_address (chunk, sample);
  bool is_sure = sample->n_frames != 0 || sample->traits.has & TRAIT_PADDING;

  event->last_position = script_chunk_position (chunk, sample->start);
  if (event->first_line == 0)
    {
      event->first_line = line_number (chunk, sample->start);
      event->first_position = event->last_position;
    }

  /* A symbol may end in parentheses too, and what a tracepoint prints may look
     like an address.  */
  if (is_sure && address.owner != 0)
    {
      char first
	= *chunk->files.list.items[(address.owner & ~OWNER_OF_OFFSET) - 1]
	     .text;
      if (first == '/' || first == '[')
	sample->traits.has |= TRAIT_DSO;
    }
  else if (is_sure)
    sample->traits.lacks |= TRAIT_DSO;

  /* A stack that is empty looks like none.  */
  if (sample->n_branches != 0)
    {
      event->n_stackless = 0;
      if (event->has_stacks)
	sample->traits.has |= TRAIT_STACK;
    }
  else if (address.value < KERNEL_HALF
	   && ++event->n_stackless == MAX_EMPTY_STACKS)
    sample->traits.lacks |= TRAIT_STACK;

  return conform (worker, sample, ~TRAITS_OF_EVENT, &worker->reader->form)
	 && conform (worker, sample, TRAITS_OF_EVENT, &event->form);
}

/* Of the events that follow execution, the first to end and the last to
   begin.  */

struct extremes
{
  const struct capture_source *sources;
  const struct script_event *early;
  const struct script_event *late;
};

/* Let the event in SLOT count towards the extremes CONTEXT.  */

static int
find_extremes (void **slot, void *context)
{
  const struct script_event *event = *slot;
  struct extremes *found = context;

  if (event->n_samples < LEAST_RUN_SAMPLES
      || found->sources[event->first_source].rank == RANK_BIASED)
    return true;
  if (!found->early || event->last_position < found->early->last_position)
    found->early = event;
  if (!found->late || event->first_position > found->late->first_position)
    found->late = event;
  return true;
}

bool
script_check_runs (const struct script_reader *reader)
{
  const struct capture_session *session = reader->session;
  struct extremes found = { .sources = session->sources.items };

  htab_traverse_noresize (reader->events, find_extremes, &found);
  if (!found.early || found.early->last_position >= found.late->first_position)
    return true;

  /* Of one capture only the best event is used, as all saw the same run.  */
  return (found.early->has_stacks == found.late->has_stacks
	  && strcmp (found.sources[found.early->first_source].unit,
		     found.sources[found.late->first_source].unit)
	       == 0)
	 || afdo_fail (session->diag,
		       _ ("%s:%" PRIu64 ":1: a run that was sampled by %s "
			  "follows one by %s; give each as its own file"),
		       session->name, found.late->first_line, found.late->name,
		       found.early->name);
}
