/* Writing profile files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/gcov_writer.h"

#include "profile/file_format.h"
#include "profile/symbol_order.h"
#include "support/count_table.h"
#include "support/output_file.h"
#include "support/sorted_search.h"

/* The share of all counts, in millionths, that GCC treats as hot.  */
#define HOT_CUTOFF 990000

/* The rows of the summary.  GCC has room for exactly these.  */
static const uint32_t cutoffs[]
  = { 10000,  100000, 200000, 300000,	  400000, 500000, 600000, 700000,
      800000, 900000, 950000, HOT_CUTOFF, 999000, 999900, 999990, 999999 };

/* The counts of a profile that are at least MIN_COUNT: their number and sum.
 */

struct hottest
{
  uint64_t min_count, n_counts, total;
};

struct writer
{
  afdo_buffer *buffer;
  unsigned version;
  const struct afdo_profile *profile;
  struct afdo_symbol_order order;

  /* The number of counts, zeros included.  */
  uint64_t n_counts;

  /* All zeros, and then an item for each count but 0, in falling order.  */
  AFDO_VEC (struct hottest) distribution;
};

/* Count in TABLE how often each count occurs in the tree INSTANCE.  */

static void
collect_counts (struct writer *writer, struct afdo_count_table *table,
		const struct afdo_instance *instance)
{
  writer->n_counts += instance->counts.length;
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    if (entry->count != 0)
      afdo_count_table_add (table, entry->count, 0, 1, 0);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    collect_counts (writer, table, site->callee);
}

/* Fill in the distribution of WRITER.  */

static void
find_distribution (struct writer *writer)
{
  struct afdo_count_table table = { 0 };
  struct hottest hottest = { 0 };

  AFDO_VEC_FOR_EACH (function, writer->profile->functions)
    collect_counts (writer, &table, *function);

  struct afdo_count_entry *rising = afdo_count_table_sorted (&table);
  AFDO_VEC_PUSH (writer->distribution, hottest);
  for (size_t i = table.n_entries; i-- > 0;)
    {
      hottest.min_count = rising[i].from;
      hottest.n_counts += rising[i].weight;
      afdo_count_add (&hottest.total,
		      afdo_count_scale (rising[i].from, rising[i].weight, 1));
      AFDO_VEC_PUSH (writer->distribution, hottest);
    }
  free (rising);
  afdo_count_table_free (&table);
}

/* Return the fewest counts that make up NUMERATOR / DENOMINATOR of all.  */

static struct hottest
hottest_share (const struct writer *writer, uint64_t numerator,
	       uint64_t denominator)
{
  uint64_t wanted = afdo_count_scale (
    AFDO_VEC_LAST (writer->distribution).total, numerator, denominator);

  return writer->distribution
    .items[COUNT_BELOW (writer->distribution, total, wanted)];
}

/* Write the summary.  If lowering has chosen the hot threshold, it goes into
   the row that GCC reads, and the others stay in order.  */

static void
put_summary (struct writer *writer)
{
  const struct afdo_profile *profile = writer->profile;
  struct hottest hot = { .min_count = profile->hot_count };
  uint64_t max_count = 0, max_head = 0;

  AFDO_VEC_FOR_EACH (step, writer->distribution)
    {
      max_count = MAX (max_count, step->min_count);
      if (step->min_count >= hot.min_count)
	hot.n_counts = step->n_counts;
    }
  AFDO_VEC_FOR_EACH (function, profile->functions)
    max_head = MAX (max_head, (*function)->head);

  afdo_put_u32 (writer->buffer, GCOV_TAG_SUMMARY);
  afdo_put_u64 (writer->buffer, AFDO_VEC_LAST (writer->distribution).total);
  afdo_put_u64 (writer->buffer, max_count);
  afdo_put_u64 (writer->buffer, max_head);
  afdo_put_u64 (writer->buffer, writer->n_counts);
  afdo_put_u64 (writer->buffer, profile->functions.length);
  afdo_put_u64 (writer->buffer, ARRAY_SIZE (cutoffs));
  for (size_t i = 0; i < ARRAY_SIZE (cutoffs); i++)
    {
      struct hottest row = hottest_share (writer, cutoffs[i], 1000000);

      if (hot.min_count != 0
	  && ((cutoffs[i] <= HOT_CUTOFF && row.min_count < hot.min_count)
	      || (cutoffs[i] >= HOT_CUTOFF && row.min_count > hot.min_count)))
	row = hot;
      afdo_put_u32 (writer->buffer, cutoffs[i]);
      afdo_put_u64 (writer->buffer, row.min_count);
      afdo_put_u64 (writer->buffer, row.n_counts);
    }
}

/* Replace the word that ends at the offset END with VALUE.  */

static void
patch_word (struct writer *writer, size_t end, uint32_t value)
{
  value = htole32 (value);
  memcpy (writer->buffer->items + end - sizeof value, &value, sizeof value);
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
  patch_word (writer, start, (writer->buffer->length - start + 3) / 4);
}

/* Write TEXT with its length, which version 1 gives in words.  */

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

/* Write an entry of the table of names, for NAME and FILE.  */

static void
put_name (struct writer *writer, const char *name, const char *file)
{
  put_string (writer, name);
  if (writer->version >= 3)
    afdo_put_u32 (writer->buffer,
		  *file ? afdo_symbol_order_file (&writer->order, file) - 1
			: GCOV_NO_FILE);
}

static void
put_names (struct writer *writer)
{
  size_t start = begin_part (writer, GCOV_TAG_NAMES);

  if (writer->version >= 3)
    {
      afdo_put_u32 (writer->buffer, writer->order.files.length - 1);
      for (size_t i = 1; i < writer->order.files.length; i++)
	put_string (writer, writer->order.files.items[i]);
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

/* Write the counts of INSTANCE, each with the targets at its position, and
   return their number.  Targets that have no count stand for one.  */

static uint32_t
put_counts (struct writer *writer, const struct afdo_instance *instance)
{
  const struct afdo_count *counts = instance->counts.items;
  const struct afdo_target *targets = instance->targets.items;
  uint32_t n_counts = instance->counts.length,
	   n_targets = instance->targets.length, n = 0;

  for (uint32_t i = 0, j = 0; i < n_counts || j < n_targets; n++)
    {
      bool has_count = (j == n_targets
			|| (i < n_counts
			    && afdo_position_key (counts[i].position)
				 <= afdo_position_key (targets[j].position)));
      struct afdo_position position
	= has_count ? counts[i].position : targets[j].position;
      uint32_t end = j;
      uint64_t calls = 0;

      while (end < n_targets
	     && afdo_position_equal (targets[end].position, position))
	afdo_count_add (&calls, targets[end++].count);
      put_position (writer, position);
      afdo_put_u32 (writer->buffer, end - j);
      afdo_put_u64 (writer->buffer, has_count ? counts[i++].count : calls);
      for (; j < end; j++)
	{
	  afdo_put_u32 (writer->buffer, GCOV_INDIRECT_CALL);
	  afdo_put_u64 (writer->buffer,
			name_index (writer, targets[j].callee));
	  afdo_put_u64 (writer->buffer, targets[j].count);
	}
    }
  return n;
}

/* Write the tree INSTANCE.  */

static void
put_body (struct writer *writer, const struct afdo_instance *instance)
{
  afdo_put_u32 (writer->buffer, name_index (writer, instance->symbol));
  afdo_put_u32 (writer->buffer, 0);

  size_t after_number = writer->buffer->length;
  afdo_put_u32 (writer->buffer, instance->callsites.length);
  patch_word (writer, after_number, put_counts (writer, instance));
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
  for (unsigned row = 1; row <= GCOV_WORKING_SET_ROWS; row++)
    {
      struct hottest hottest
	= hottest_share (writer, row, GCOV_WORKING_SET_ROWS);
      afdo_put_u32 (writer->buffer, hottest.n_counts);
      afdo_put_u64 (writer->buffer, hottest.min_count);
    }
  end_part (writer, start);
}

void
afdo_gcov_encode (afdo_buffer *buffer, unsigned version,
		  const struct afdo_profile *lowered)
{
  struct writer writer
    = { .buffer = buffer, .version = version, .profile = lowered };

  find_distribution (&writer);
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
  AFDO_VEC_FREE (writer.distribution);
}

bool
afdo_gcov_write (const char *name, unsigned version,
		 const struct afdo_profile *lowered, afdo_buffer section,
		 struct afdo_diagnostics *diag)
{
  struct afdo_output output;
  afdo_buffer stock = { 0 };
  bool ok = afdo_output_open (&output, name, diag);

  if (ok)
    {
      afdo_gcov_encode (&stock, version, lowered);
      fwrite (stock.items, 1, stock.length, output.stream);
      fwrite (section.items, 1, section.length, output.stream);
    }
  AFDO_VEC_FREE (stock);
  AFDO_VEC_FREE (section);
  return ok && afdo_output_close (&output, diag);
}
