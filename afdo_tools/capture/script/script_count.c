/* Counting the samples that perf script printed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/branch_stack.h"
#include "capture/script/script_reader.h"
#include "capture/text/text_counts.h"

#include <elf.h>

/* What a range weighs in a stack of cycles whose period is not printed.  This
   leaves room to weigh slow ones less.  */
#define SCALABLE_WEIGHT 1024

/* What the samples are said to be of if the text names no event.  */
static const char no_event[] = "perf script";

/* The event that perf 6.12 and older make of SPE's branches.  */
static const char mispredictions[] = "branch-miss";

static hashval_t
hash_event (const void *entry)
{
  return htab_hash_string (((const struct script_event *) entry)->name);
}

static int
equal_events (const void *left, const void *right)
{
  const struct script_event *a = left, *b = right;

  return strcmp (a->name, b->name) == 0;
}

static void
free_event (void *entry)
{
  free (((struct script_event *) entry)->name);
  free (entry);
}

htab_t
script_events_new (void)
{
  return htab_create (16, hash_event, equal_events, free_event);
}

/* Fill in EVENT, which has only its name, and add its sources to SESSION.  */

static void
start_event (struct capture_session *session, struct script_event *event)
{
  const char *last = strrchr (event->name, '/') ?: strrchr (event->name, ':');
  char *plain = perf_event_plain_name (event->name);

  event->user_only = last && strchr (last, 'u') && !strchr (last, 'k');
  event->by_cycles = perf_event_name_counts_cycles (event->name);
  event->like_spe = strcmp (plain, "instructions") == 0
		    || strcmp (plain, "branch") == 0
		    || strcmp (plain, mispredictions) == 0;
  free (plain);

  event->first_source = capture_session_add_source (session, EVIDENCE_SAMPLES);
  capture_session_add_source (session, EVIDENCE_STACKS);
  capture_session_add_source (session, EVIDENCE_OPERATIONS);
  capture_session_add_source (session, EVIDENCE_OPERATIONS);
}

/* Return the event of READER with NAME, adding it if it is new.  */

static struct script_event *
find_event (struct script_reader *reader, struct script_name name)
{
  struct script_event wanted = { .name = xstrndup (name.text, name.length) };
  void **slot = htab_find_slot (reader->events, &wanted, INSERT);

  if (*slot)
    free (wanted.name);
  else
    {
      start_event (reader->session, &wanted);
      *slot = XDUP (struct script_event, &wanted);
    }
  return *slot;
}

/* Return true if the stack of SAMPLE, of CHUNK, is more than what perf makes
   of one SPE record.  */

static bool
has_real_stack (const struct script_chunk *chunk,
		const struct script_sample *sample)
{
  size_t second = sample->first_word + sample->n_frames + ENTRY_WORDS;

  return sample->n_branches > 2
	 || (sample->n_branches == 2 && chunk->words.items[second] != 0);
}

bool
script_settle_events (struct script_worker *worker)
{
  struct script_reader *reader = worker->reader;
  const struct script_chunk *chunk = &worker->chunk;
  size_t n = chunk->events.list.length + 1;
  struct script_event **events = XNEWVEC (struct script_event *, n);
  bool ok = true;

  events[0] = find_event (reader, (struct script_name){ "", 0 });
  for (size_t i = 1; i < n; i++)
    events[i] = find_event (reader, chunk->events.list.items[i - 1]);
  AFDO_VEC_FOR_EACH (sample, chunk->samples)
    {
      struct script_event *event = events[sample->event];
      event->has_stacks |= has_real_stack (chunk, sample);
      event->has_arrows |= sample->has_arrow;
      event->lacks_periods
	|= sample->period <= (event->like_spe && !sample->has_arrow);
      event->n_samples
	= afdo_saturating_add (event->n_samples, sample->repeats);
      ok = ok && script_check_form (worker, sample, event);
    }

  worker->events.length = 0;
  for (size_t i = 0; i < n; i++)
    AFDO_VEC_PUSH (worker->events, *events[i]);
  free (events);
  if (ok && htab_elements (reader->events) > MAX_PERF_EVENTS)
    return afdo_fail (reader->session->diag,
		      _ ("%s: the text names more than %d events "
			 "(MAX_PERF_EVENTS); give it as perf script wrote it"),
		      reader->session->name, MAX_PERF_EVENTS);
  return ok;
}

static uint64_t
product (uint64_t a, uint64_t b)
{
  return __builtin_mul_overflow (a, b, &a) ? UINT64_MAX : a;
}

/* Add N times REPEATS to *SUM.  */

static void
add_times (uint64_t *sum, uint64_t n, uint64_t repeats)
{
  *sum = afdo_saturating_add (*sum, product (n, repeats));
}

/* Return which of the sources of EVENT suits SAMPLE.  */

static enum script_source
source_for (const struct script_event *event,
	    const struct script_sample *sample)
{
  if (sample->n_branches != 0)
    return event->has_stacks ? SCRIPT_STACKS : SCRIPT_ENTRIES;
  return sample->has_arrow || (sample->addr.present && event->like_spe)
	   ? SCRIPT_PAIRS
	   : SCRIPT_ADDRESSES;
}

/* Count PLACED, with the branch target or data address ADDR, into COUNTS.  The
   binary's code will tell which it is.  */

static void
count_pair (struct stack_sample placed, uint64_t addr,
	    struct source_counts *counts)
{
  const uint64_t entry[ENTRY_WORDS]
    = { htole64 (placed.fields.ip), htole64 (addr) };

  placed.fields.branches = (const uint8_t *) entry;
  placed.fields.n_branches = 1;
  if (addr == 0)
    sample_count_address (&placed, false, counts);
  else
    branch_stack_count_operation (&placed, counts);
}

/* Count SAMPLE, which has been PLACED, into COUNTS, which are of SOURCE.
   Return false if it has a stack that is too short.  */

static bool
count_once (const struct script_sample *sample,
	    const struct stack_sample *placed, enum script_source source,
	    struct source_counts *counts)
{
  if (sample->task == TASK_UNWANTED)
    source_counts_leave_out (counts,
			     source == SCRIPT_STACKS ? sample->n_branches : 1);
  else if (source == SCRIPT_STACKS)
    return branch_stack_count (placed, counts);
  else if (source == SCRIPT_ENTRIES)
    return branch_stack_count_operation (placed, counts);
  else if (source == SCRIPT_PAIRS)
    count_pair (*placed, sample->addr.value, counts);
  else if (sample->ip.present)
    sample_count_address (placed, false, counts);
  return true;
}

/* The same for a SAMPLE that stands for several, whose period is that of all.
   It is counted once with its counters apart, and those are multiplied.  */

static bool
count_repeated (const struct script_sample *sample,
		const struct stack_sample *placed, enum script_source source,
		struct source_counts *counts)
{
  const struct source_counts before = *counts;
  uint64_t n = sample->repeats;

  source_counts_start_counters (counts);
  bool counted = count_once (sample, placed, source, counts);
  const struct source_counts once = *counts;

  counts->shares = before.shares;
  counts->n_share_slots = before.n_share_slots;
  counts->n_shares = before.n_shares;
  counts->records = afdo_saturating_add (before.records, once.records * n);
  counts->items = afdo_saturating_add (before.items, product (once.items, n));
  for (size_t i = 0; i < N_DROP_REASONS; i++)
    counts->drops[i]
      = afdo_saturating_add (before.drops[i], product (once.drops[i], n));
  for (const struct file_share *own = once.shares;
       own < once.shares + once.n_share_slots; own++)
    if (own->file != NO_FILE)
      {
	struct file_share *share = source_counts_share (counts, own->file);
	add_times (&share->records, own->records, n);
	add_times (&share->items, own->items, n);
	add_times (&share->ranges, own->ranges, n);
	add_times (&share->period, own->period, 1);
      }
  free (once.shares);
  return counted;
}

/* Count SAMPLE of WORKER, which has been PLACED, as a SOURCE of EVENT.  Return
   as count_once does.  */

static bool
count_as (struct script_worker *worker, const struct script_sample *sample,
	  struct stack_sample *placed, const struct script_event *event,
	  enum script_source source)
{
  struct source_counts *counts
    = capture_worker_counts (worker->shared, event->first_source + source);
  uint64_t period = sample->period;

  /* With no period, each range counts once.  */
  if (period == 0 && source == SCRIPT_STACKS)
    period
      = (sample->n_branches - 1) * (event->by_cycles ? SCALABLE_WEIGHT : 1);

  /* perf says that the period of SPE is 1.  */
  else if (!sample->has_arrow
	   && period <= (event->like_spe || source == SCRIPT_ENTRIES))
    period = TEXT_SAMPLE_PERIOD;
  placed->fields.period = product (MAX (period, 1), sample->repeats);
  return (sample->repeats == 1 ? count_once : count_repeated) (sample, placed,
							       source, counts);
}

static void
count_sample (struct script_worker *worker, struct script_sample *sample)
{
  const struct script_event *event = &worker->events.items[sample->event];
  enum script_source source = source_for (event, sample);
  uint64_t *counters = worker->shared->counters;

  if (sample->task != TASK_UNWANTED)
    script_place_sample (worker, sample);

  struct stack_sample placed
    = { .fields = { .ip = sample->ip.value,
		    .pid = TASK_OF_PLACES,
		    .time = sample->time,
		    .n_branches = sample->n_branches,
		    .chain_length = sample->n_frames },
	.when = script_chunk_position (&worker->chunk, sample->start),
	.position = UINT64_MAX,
	.user_only = event->user_only,
	.by_cycles = event->by_cycles,
	.mappings = &worker->shared->mappings };
  if (worker->chunk.words.items)
    {
      const uint64_t *words = worker->chunk.words.items + sample->first_word;
      placed.fields.chain = (const uint8_t *) words;
      placed.fields.branches = (const uint8_t *) (words + sample->n_frames);
    }

  bool is_spe = source == SCRIPT_PAIRS && !sample->has_arrow;
  add_times (&counters[is_spe ? COUNTER_SPE_RECORDS : COUNTER_SAMPLES], 1,
	     sample->repeats);
  add_times (&counters[COUNTER_BRANCH_ENTRIES], sample->n_branches,
	     sample->repeats);
  if (!count_as (worker, sample, &placed, event, source))
    count_as (worker, sample, &placed, event, SCRIPT_ADDRESSES);
}

void
script_count_chunk (struct script_worker *worker)
{
  AFDO_VEC_FOR_EACH (sample, worker->chunk.samples)
    if (sample->repeats != 0)
      count_sample (worker, sample);
}

/* What the events of a text add up to.  */

struct survey
{
  struct capture_session *session;

  /* Whether there are SPE's mispredictions, and any event that follows
     execution.  */
  bool has_mispredictions;
  bool has_unbiased;
};

/* Name the sources of the event in SLOT, list it, and add it to SURVEY.  */

static int
describe_event (void **slot, void *context)
{
  const struct script_event *event = *slot;
  struct survey *survey = context;
  struct capture_session *session = survey->session;
  struct capture_source *sources
    = &session->sources.items[event->first_source];
  const char *name = *event->name ? event->name : no_event;

  if (event->n_samples == 0)
    return true;
  for (int i = 0; i < N_SCRIPT_SOURCES; i++)
    {
      perf_event_describe_name (name, &sources[i]);

      /* Numbers of samples cannot be added to periods.  */
      if (event->lacks_periods || i == SCRIPT_PAIRS)
	sources[i].unit
	  = reconcat (sources[i].unit, sources[i].unit,
		      i == SCRIPT_PAIRS ? " pairs" : " samples", NULL);
      if (event->lacks_periods || i == SCRIPT_PAIRS || i == SCRIPT_ENTRIES)
	sources[i].period_unit = PERIOD_UNKNOWN;
    }
  sources[SCRIPT_ADDRESSES].leftover = event->has_stacks;
  sources[SCRIPT_ADDRESSES].incomplete = event->like_spe || !*event->name;
  sources[SCRIPT_ENTRIES].recorded = RECORDED_TAKEN;
  sources[SCRIPT_PAIRS].incomplete = true;
  sources[SCRIPT_PAIRS].listed_branches = event->has_arrows;
  AFDO_VEC_PUSH (session->events,
		 (struct capture_event){ xstrdup (name), event->n_samples });

  if (strcmp (name, mispredictions) == 0)
    {
      survey->has_mispredictions = true;
      for (int i = 0; i < N_SCRIPT_SOURCES; i++)
	sources[i].machine = EM_AARCH64;
    }
  survey->has_unbiased |= sources->rank != RANK_BIASED;
  return true;
}

bool
script_describe_events (struct script_reader *reader)
{
  struct capture_session *session = reader->session;
  struct survey survey = { .session = session };

  htab_traverse_noresize (reader->events, describe_event, &survey);
  if (survey.has_mispredictions && !survey.has_unbiased
      && capture_wants_binaries (session->options))
    return afdo_fail (
      session->diag,
      _ ("%s: of the SPE records, perf script printed only those that "
	 "missed, which are no guide to the rest; add --itrace=i1i to it, "
	 "or better give the perf.data"),
      session->name);
  return true;
}
