/* Counts that a text gives for the addresses of one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/text/text_counts.h"

#include "binary/elf_image.h"
#include "capture/core/perf_event.h"

/* An offset that is in the code of no binary.  */
#define NO_OFFSET PLACE_OFFSET (UINT64_MAX)

bool
text_given_file (struct capture_session *session, const char *format,
		 uint32_t *file, const struct elf_image **image)
{
  const struct capture_options *options = session->options;

  if (options->n_binaries != 1 && capture_wants_binaries (options))
    return afdo_fail (session->diag,
		      _ ("%s: this %s does not say which binary it is of; "
			 "name that with --binary"),
		      session->name, format);

  *image = options->n_binaries ? options->binaries[0] : NULL;
  struct file_identity identity
    = { .path = *image ? elf_image_path (*image) : _ ("(not named)"),
	.given = true };
  struct mapped_file *given
    = mapped_files_intern (&session->files, &identity, options);
  *file = given ? given->index : NO_FILE;
  return true;
}

void
text_counts_add_source (struct text_counts *counts,
			struct capture_session *session, const char *format,
			enum evidence evidence, unsigned recorded)
{
  *counts = (struct text_counts){ .session = session, .evidence = evidence };

  unsigned index = capture_session_add_source (session, evidence);
  struct capture_source *source = &session->sources.items[index];
  source->name = xstrdup (format);
  source->unit = xstrdup (format);
  source->recorded = recorded;
  source->rank = RANK_UNKNOWN;
  source->listed_branches = evidence == EVIDENCE_OPERATIONS;
  counts->counts
    = capture_worker_counts (capture_session_worker (session, 0), index);
}

bool
text_counts_start (struct text_counts *counts, struct capture_session *session,
		   const char *format, enum evidence evidence,
		   unsigned recorded)
{
  text_counts_add_source (counts, session, format, evidence, recorded);
  return text_given_file (session, format, &counts->file, &counts->image);
}

/* Return the place of ADDRESS in the binary of COUNTS.  */

static uint64_t
place_of (const struct text_counts *counts, uint64_t address)
{
  uint64_t offset = address;

  if (!counts->by_offset
      && (!counts->image
	  || !elf_image_address_to_offset (counts->image, address, &offset)))
    offset = NO_OFFSET;
  return PLACE (counts->file, MIN (offset, NO_OFFSET));
}

/* Add N to *SUM.  */

static void
raise_by (uint64_t *sum, uint64_t n)
{
  *sum = afdo_saturating_add (*sum, n);
}

/* Count N more items of COUNTS under COUNTER.  The text no longer shows
   which came in one record, so each is taken for a record of its own.  */

static void
credit (struct text_counts *counts, enum capture_counter counter, uint64_t n)
{
  struct file_share *share
    = source_counts_share (counts->counts, counts->file);

  raise_by (&counts->session->counters[counter], n);
  raise_by (&counts->counts->records, n);
  raise_by (&counts->counts->items, n);
  raise_by (&share->records, n);
  raise_by (&share->items, n);
  raise_by (&share->period, n);
}

static void
add (struct afdo_count_table *table, uint64_t from, uint64_t to, uint64_t n)
{
  if (n != 0)
    afdo_count_table_add (table, from, to, n, 0);
}

void
text_counts_range (struct text_counts *counts, uint64_t start, uint64_t end,
		   uint64_t n)
{
  if (counts->evidence == EVIDENCE_STACKS)
    credit (counts, COUNTER_BRANCH_ENTRIES, n);
  if (start > end)
    {
      raise_by (&counts->counts->drops[DROP_REVERSED_RANGE], n);
      return;
    }
  raise_by (&source_counts_share (counts->counts, counts->file)->ranges, n);
  add (&counts->counts->places.ranges, place_of (counts, start),
       place_of (counts, end), n);
}

void
text_counts_branch (struct text_counts *counts, uint64_t from, uint64_t to,
		    uint64_t n, uint64_t mispredicted)
{
  struct observations *places = &counts->counts->places;
  uint64_t source = place_of (counts, from), target = place_of (counts, to);

  /* In a stack, the range that the branch ends is the item.  */
  if (counts->evidence != EVIDENCE_STACKS)
    credit (counts, COUNTER_BRANCH_ENTRIES, n);
  if (from == ADDRESS_OUTSIDE && to == ADDRESS_OUTSIDE)
    return;
  if (from == ADDRESS_OUTSIDE)
    source = ADDRESS_OUTSIDE;
  add (&places->taken, source, target, n);
  add (&places->mispredicted, source, target, MIN (mispredicted, n));
}

void
text_counts_not_taken (struct text_counts *counts, uint64_t address,
		       uint64_t n)
{
  credit (counts, COUNTER_BRANCH_ENTRIES, n);
  add (&counts->counts->places.not_taken, place_of (counts, address), 0, n);
}

void
text_counts_address (struct text_counts *counts, uint64_t address, uint64_t n)
{
  uint64_t weight = n;

  credit (counts, COUNTER_SAMPLES, n);
  if (counts->evidence == EVIDENCE_SAMPLES)
    {
      weight = MIN (n, UINT64_MAX / TEXT_SAMPLE_PERIOD) * TEXT_SAMPLE_PERIOD;
      raise_by (&source_counts_share (counts->counts, counts->file)->period,
		weight - MIN (n, weight));
    }
  add (&counts->counts->places.addresses, place_of (counts, address), 0,
       weight);
}

void
text_counts_mispredicted (struct text_counts *counts, uint64_t from,
			  uint64_t to, uint64_t n)
{
  add (&counts->counts->places.mispredicted, place_of (counts, from),
       place_of (counts, to), n);
}

void
text_counts_pass_over (struct text_counts *counts, uint64_t n)
{
  credit (counts,
	  counts->evidence == EVIDENCE_SAMPLES ? COUNTER_SAMPLES
					       : COUNTER_BRANCH_ENTRIES,
	  n);
}

void
text_counts_drop (struct text_counts *counts, enum drop_reason reason,
		  uint64_t n)
{
  text_counts_pass_over (counts, n);
  raise_by (&counts->counts->drops[reason], n);
}

void
text_counts_name_event (struct text_counts *counts, const char *name)
{
  struct capture_source *source = &AFDO_VEC_LAST (counts->session->sources);
  char *format = source->unit;

  free (source->name);
  perf_event_describe_name (name, source);
  source->unit = reconcat (source->unit, format, " ", source->unit, NULL);
  source->period_unit = PERIOD_UNKNOWN;
  free (format);
}

void
text_counts_in_context (struct text_counts *counts,
			const struct context_run *run)
{
  struct context_run placed = *run;
  uint64_t *const ends[] = { &placed.start, &placed.from, &placed.to };

  for (size_t i = 0; i < ARRAY_SIZE (ends); i++)
    if (*ends[i] != RUN_LACKS && *ends[i] != ADDRESS_OUTSIDE)
      *ends[i] = place_of (counts, *ends[i]);
  context_table_add (&counts->counts->places.contexts, &placed);
}
