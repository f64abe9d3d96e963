/* Counts that a text gives for the addresses of one binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/text/text_counts.h"

#include "binary/elf_image.h"
#include "capture/core/perf_event.h"
#include "support/count_math.h"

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
			 "name just that with --binary"),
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

struct capture_source *
text_counts_start (struct text_counts *counts, struct capture_session *session,
		   const char *format, const char *event,
		   enum evidence evidence)
{
  unsigned index = capture_session_add_source (session, evidence);
  struct capture_source *source = &session->sources.items[index];

  source->rank = RANK_UNKNOWN;
  if (*event)
    perf_event_describe_name (event, source);
  else
    source->name = xstrdup (format);
  source->unit
    = reconcat (source->unit, format, *event ? " " : "", source->unit, NULL);
  source->period_unit = PERIOD_UNKNOWN;
  if (evidence == EVIDENCE_OPERATIONS || evidence == EVIDENCE_EDGES)
    source->recorded = RECORDED_TAKEN;
  source->listed_branches = evidence == EVIDENCE_OPERATIONS;
  counts->evidence = evidence;
  counts->counts
    = capture_worker_counts (capture_session_worker (session, 0), index);
  return source;
}

/* Return the place of ADDRESS in the binary of COUNTS.  */

static uint64_t
place_of (const struct text_counts *counts, uint64_t address)
{
  uint64_t offset = address;

  if (counts->image
      && !elf_image_address_to_offset (counts->image, address, &offset))
    offset = NO_OFFSET;
  return PLACE (counts->file, MIN (offset, NO_OFFSET));
}

/* Count N more items of COUNTS, which have WEIGHT in all.  The text no longer
   shows which came in one record, so each is taken for a record of its own. */

static void
credit (struct text_counts *counts, uint64_t n, uint64_t weight)
{
  struct source_counts *source = counts->counts;
  struct file_share *share = source_counts_share (source, counts->file);
  enum capture_counter counter = counts->evidence == EVIDENCE_SAMPLES
				   ? COUNTER_SAMPLES
				   : COUNTER_BRANCH_ENTRIES;

  afdo_count_add (&source->session->counters[counter], n);
  afdo_count_add (&source->records, n);
  afdo_count_add (&source->items, n);
  afdo_count_add (&share->records, n);
  afdo_count_add (&share->items, n);
  afdo_count_add (&share->period, weight);
}

void
text_counts_add (struct text_counts *counts, enum text_item item,
		 uint64_t from, uint64_t to, uint64_t n,
		 const struct calling_context *context)
{
  struct source_counts *source = counts->counts;
  struct observations *places = &source->places;
  struct afdo_count_table *const tables[]
    = { &places->ranges, &places->addresses, &places->taken,
	&places->not_taken, &places->mispredicted };
  uint64_t weight
    = item == ITEM_ADDRESS ? afdo_count_scale (n, TEXT_SAMPLE_PERIOD, 1) : n;

  /* In a stack, the range that a branch ends stands for it.  */
  if (item != ITEM_MISPREDICTED
      && (item != ITEM_TAKEN || counts->evidence != EVIDENCE_STACKS))
    credit (counts, n, weight);
  if (item == ITEM_MISMATCH)
    afdo_count_add (&source->drops[DROP_MISMATCH], n);
  else if (item == ITEM_RANGE && from > to)
    afdo_count_add (&source->drops[DROP_REVERSED_RANGE], n);
  else if (item != ITEM_NOTHING)
    {
      uint64_t first = item >= ITEM_TAKEN && from == ADDRESS_OUTSIDE
			 ? from
			 : place_of (counts, from);
      uint64_t second = item == ITEM_ADDRESS || item == ITEM_NOT_TAKEN
			  ? 0
			  : place_of (counts, to);
      struct context_run run = { context, RUN_LACKS, first, second, n };

      afdo_count_table_bump (tables[item], first, second, weight);
      if (item == ITEM_RANGE)
	{
	  afdo_count_add (&source_counts_share (source, counts->file)->ranges,
			  n);
	  run = (struct context_run){ context, first, second, RUN_LACKS, n };
	}
      if (context)
	context_table_add (&places->contexts, &run);
    }
}
