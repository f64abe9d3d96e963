/* Writing profile files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/gcov_writer.h"

#include "profile/file_format.h"
#include "profile/section_writer.h"
#include "profile/symbol_order.h"
#include "support/count_table.h"
#include "support/output_file.h"
#include "support/parallel.h"

/* The share of all counts, in millionths, that GCC treats as hot.  */
#define HOT_CUTOFF 990000

/* The rows of the summary.  GCC has room for exactly these.  */
static const uint32_t cutoffs[]
  = { 10000,  100000, 200000, 300000,	  400000, 500000, 600000, 700000,
      800000, 900000, 950000, HOT_CUTOFF, 999000, 999900, 999990, 999999 };

/* How the counts of a profile are distributed.  */

struct distribution
{
  /* For each count but 0, in rising order, that count in FROM and the number
     of positions that have it in WEIGHT.  */
  struct afdo_count_entry *steps;
  size_t n_steps;

  uint64_t n_counts;
  uint64_t total;
};

/* The largest counts of a distribution, taken until they make up some share
   of its total.  All zeros is none of them.  */

struct hottest
{
  size_t n_steps;
  uint64_t n_counts;
  uint64_t total;
  uint64_t min_count;
};

struct writer
{
  afdo_buffer *buffer;
  unsigned version;
  const struct afdo_profile *profile;
  struct afdo_symbol_order order;
  struct distribution distribution;
};

static void
collect_counts (struct distribution *distribution,
		struct afdo_count_table *table,
		const struct afdo_instance *instance)
{
  distribution->n_counts += instance->counts.length;
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    if (entry->count != 0)
      {
	afdo_count_add (&distribution->total, entry->count);
	afdo_count_table_add (table, entry->count, 0, 1, 0);
      }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    collect_counts (distribution, table, site->callee);
}

static struct distribution
find_distribution (const struct afdo_profile *profile)
{
  struct distribution distribution = { 0 };
  struct afdo_count_table table = { 0 };

  AFDO_VEC_FOR_EACH (function, profile->functions)
    collect_counts (&distribution, &table, *function);
  distribution.steps = afdo_count_table_sorted (&table);
  distribution.n_steps = table.n_entries;
  afdo_count_table_free (&table);
  return distribution;
}

/* Add the next smaller count of DISTRIBUTION to HOTTEST.  */

static void
take_step (struct hottest *hottest, const struct distribution *distribution)
{
  const struct afdo_count_entry *step
    = &distribution->steps[distribution->n_steps - ++hottest->n_steps];

  hottest->n_counts += step->weight;
  hottest->min_count = step->from;
  afdo_count_add (&hottest->total,
		  afdo_count_scale (step->from, step->weight, 1));
}

/* Extend HOTTEST to NUMERATOR / DENOMINATOR of DISTRIBUTION's total.  */

static void
take_share (struct hottest *hottest, const struct distribution *distribution,
	    uint64_t numerator, uint64_t denominator)
{
  uint64_t wanted
    = afdo_count_scale (distribution->total, numerator, denominator);

  while (hottest->total < wanted)
    take_step (hottest, distribution);
}

/* Return the hottest counts of DISTRIBUTION down to MIN_COUNT.  */

static struct hottest
take_down_to (const struct distribution *distribution, uint64_t min_count)
{
  struct hottest hottest = { 0 };

  for (size_t i = distribution->n_steps;
       i > 0 && distribution->steps[i - 1].from >= min_count; i--)
    take_step (&hottest, distribution);
  hottest.min_count = min_count;
  return hottest;
}

/* Write the rows of the summary.  If lowering has chosen the hot threshold,
   it goes into the row that GCC reads, and the others stay in order.  */

static void
put_summary_rows (struct writer *writer)
{
  uint64_t hot_count = writer->profile->hot_count;
  struct hottest hot
    = take_down_to (&writer->distribution, hot_count ? hot_count : UINT64_MAX);
  struct hottest hottest = { 0 };

  afdo_put_u64 (writer->buffer, ARRAY_SIZE (cutoffs));
  for (size_t i = 0; i < ARRAY_SIZE (cutoffs); i++)
    {
      take_share (&hottest, &writer->distribution, cutoffs[i], 1000000);

      const struct hottest *row = &hottest;
      if (hot_count != 0
	  && ((cutoffs[i] <= HOT_CUTOFF && hottest.min_count < hot_count)
	      || (cutoffs[i] >= HOT_CUTOFF && hottest.min_count > hot_count)))
	row = &hot;
      afdo_put_u32 (writer->buffer, cutoffs[i]);
      afdo_put_u64 (writer->buffer, row->min_count);
      afdo_put_u64 (writer->buffer, row->n_counts);
    }
}

static void
put_summary (struct writer *writer)
{
  const struct distribution *distribution = &writer->distribution;
  size_t n_steps = distribution->n_steps;
  uint64_t max_head = 0;

  AFDO_VEC_FOR_EACH (function, writer->profile->functions)
    max_head = MAX (max_head, (*function)->head);

  afdo_put_u32 (writer->buffer, GCOV_TAG_SUMMARY);
  afdo_put_u64 (writer->buffer, distribution->total);
  afdo_put_u64 (writer->buffer,
		n_steps ? distribution->steps[n_steps - 1].from : 0);
  afdo_put_u64 (writer->buffer, max_head);
  afdo_put_u64 (writer->buffer, distribution->n_counts);
  afdo_put_u64 (writer->buffer, writer->profile->functions.length);
  put_summary_rows (writer);
}

/* Begin the part called TAG, and return what end_part needs.  */

static size_t
begin_part (struct writer *writer, uint32_t tag)
{
  afdo_put_u32 (writer->buffer, tag);
  afdo_put_u32 (writer->buffer, 0);
  return writer->buffer->length;
}

/* Fill in the length, in words, of the part whose contents begin at START.  */

static void
end_part (struct writer *writer, size_t start)
{
  uint32_t words = htole32 ((writer->buffer->length - start + 3) / 4);
  memcpy (writer->buffer->items + start - sizeof words, &words, sizeof words);
}

static void
put_string (struct writer *writer, const char *text)
{
  size_t length = strlen (text);
  size_t zeros = writer->version == 1 ? 4 - length % 4 : 1;

  afdo_put_u32 (writer->buffer,
		writer->version == 1 ? length / 4 + 1 : length + 1);
  afdo_put_bytes (writer->buffer, text, length);
  afdo_put_bytes (writer->buffer, "\0\0\0", zeros);
}

static void
put_name (struct writer *writer, const char *name, const char *file)
{
  put_string (writer, name);
  if (writer->version >= 3)
    afdo_put_u32 (writer->buffer,
		  *file ? afdo_symbol_order_file (&writer->order, file)
			: GCOV_NO_FILE);
}

static void
put_names (struct writer *writer)
{
  size_t start = begin_part (writer, GCOV_TAG_NAMES);

  if (writer->version >= 3)
    {
      afdo_put_u32 (writer->buffer, writer->order.files.length);
      AFDO_VEC_FOR_EACH (file, writer->order.files)
	put_string (writer, *file);
    }

  /* GCC takes name 0 to mean none.  */
  afdo_put_u32 (writer->buffer, writer->order.symbols.length + 1);
  put_name (writer, "", "");
  AFDO_VEC_FOR_EACH (symbol, writer->order.symbols)
    put_name (writer, (*symbol)->name, (*symbol)->file);
  end_part (writer, start);
}

static uint32_t
name_index (const struct writer *writer, const struct afdo_symbol *symbol)
{
  return writer->order.places[symbol->id] + 1;
}

static void
put_position (struct writer *writer, struct afdo_position position)
{
  afdo_put_u32 (writer->buffer, (uint32_t) position.line << 16
				  | (position.discriminator & 0xffff));
}

/* Write COUNT at POSITION with the targets there, which are those of TARGETS
   from *NEXT on, and advance *NEXT past them.  If COUNT is null, the targets
   stand for it.  */

static void
put_count (struct writer *writer, struct afdo_position position,
	   const uint64_t *count, const struct afdo_targets *targets,
	   uint32_t *next)
{
  uint32_t end = *next;
  uint64_t calls = 0;

  for (; end < targets->length
	 && afdo_position_equal (targets->items[end].position, position);
       end++)
    afdo_count_add (&calls, targets->items[end].count);

  put_position (writer, position);
  afdo_put_u32 (writer->buffer, end - *next);
  afdo_put_u64 (writer->buffer, count ? *count : calls);
  for (; *next < end; ++*next)
    {
      const struct afdo_target *target = &targets->items[*next];
      afdo_put_u32 (writer->buffer, GCOV_INDIRECT_CALL);
      afdo_put_u64 (writer->buffer, name_index (writer, target->callee));
      afdo_put_u64 (writer->buffer, target->count);
    }
}

/* Return the number of positions of INSTANCE with a count or a target.  */

static uint32_t
count_positions (const struct afdo_instance *instance)
{
  uint32_t n_positions = instance->counts.length;

  AFDO_VEC_FOR_EACH (target, instance->targets)
    if ((target == instance->targets.items
	 || !afdo_position_equal (target[-1].position, target->position))
	&& !afdo_counts_find (&instance->counts, target->position))
      n_positions++;
  return n_positions;
}

static void
put_body (struct writer *writer, const struct afdo_instance *instance)
{
  const struct afdo_targets *targets = &instance->targets;
  uint32_t next = 0;

  afdo_put_u32 (writer->buffer, name_index (writer, instance->symbol));
  afdo_put_u32 (writer->buffer, count_positions (instance));
  afdo_put_u32 (writer->buffer, instance->callsites.length);

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      while (next < targets->length
	     && afdo_position_key (targets->items[next].position)
		  < afdo_position_key (entry->position))
	put_count (writer, targets->items[next].position, NULL, targets,
		   &next);
      put_count (writer, entry->position, &entry->count, targets, &next);
    }
  while (next < targets->length)
    put_count (writer, targets->items[next].position, NULL, targets, &next);

  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      put_position (writer, site->position);
      put_body (writer, site->callee);
    }
}

static void
put_functions (struct writer *writer)
{
  size_t start = begin_part (writer, GCOV_TAG_FUNCTIONS);

  afdo_put_u32 (writer->buffer, writer->profile->functions.length);
  AFDO_VEC_FOR_EACH (symbol, writer->order.symbols)
    {
      const struct afdo_instance *function = (*symbol)->function;
      if (!function)
	continue;
      afdo_put_u64 (writer->buffer, function->head);
      if (writer->version >= 3)
	afdo_put_u64 (writer->buffer, function->first_seen);
      put_body (writer, function);
    }
  end_part (writer, start);
}

/* Write the parts that no GCC uses any more, but that readers expect.  */

static void
put_modules_and_working_set (struct writer *writer)
{
  begin_part (writer, GCOV_TAG_MODULES);
  afdo_put_u32 (writer->buffer, 0);

  size_t start = begin_part (writer, GCOV_TAG_WORKING_SET);
  struct hottest hottest = { 0 };
  for (unsigned row = 1; row <= GCOV_WORKING_SET_ROWS; row++)
    {
      take_share (&hottest, &writer->distribution, row, GCOV_WORKING_SET_ROWS);
      afdo_put_u32 (writer->buffer, hottest.n_counts);
      afdo_put_u64 (writer->buffer, hottest.min_count);
    }
  end_part (writer, start);
}

void
afdo_gcov_encode (afdo_buffer *buffer, unsigned version,
		  const struct afdo_profile *lowered)
{
  struct writer writer = { .buffer = buffer,
			   .version = version,
			   .profile = lowered,
			   .distribution = find_distribution (lowered) };

  afdo_symbol_order_init (&writer.order, lowered, false);
  afdo_put_u32 (buffer, GCOV_MAGIC);
  afdo_put_u32 (buffer, version);
  afdo_put_u32 (buffer, 0);
  if (version >= 3)
    put_summary (&writer);
  put_names (&writer);
  put_functions (&writer);
  put_modules_and_working_set (&writer);

  afdo_symbol_order_free (&writer.order);
  free (writer.distribution.steps);
}

/* The two parts of a file, as they are being made.  */

struct file_parts
{
  unsigned version;
  const struct afdo_profile *lowered;
  const struct afdo_profile *source;
  FILE *stream;
  afdo_buffer section;
};

/* For the file_parts CONTEXT, write the stock part if INDEX is 0, or else make
   the section that is to follow it.  */

static bool
make_part (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct file_parts *parts = context;
  afdo_buffer stock = { 0 };

  if (index != 0)
    afdo_section_encode (&parts->section, parts->source);
  else
    {
      afdo_gcov_encode (&stock, parts->version, parts->lowered);
      fwrite (stock.items, 1, stock.length, parts->stream);
      AFDO_VEC_FREE (stock);
    }
  return true;
}

bool
afdo_gcov_write (const char *name, unsigned version,
		 const struct afdo_profile *lowered,
		 const struct afdo_profile *source, unsigned jobs,
		 struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;

  struct file_parts parts = { version, lowered, source, output.stream, { 0 } };
  afdo_parallel_for (jobs, 2, make_part, &parts);
  fwrite (parts.section.items, 1, parts.section.length, output.stream);
  AFDO_VEC_FREE (parts.section);
  return afdo_output_close (&output, diag);
}
