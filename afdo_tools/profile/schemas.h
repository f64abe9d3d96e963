/* Adding counts to code that a sum has met before.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCHEMAS_H
#define AFDO_SCHEMAS_H

/* A file has each function and each graph in two pieces.  Its schema is what
   the binary says: its names and the slots that have counts, most of them 0.
   Its tally is what the samples say: the counts that are not 0.  The profiles
   of a fleet have the same schemas, so a sum knows each by a hash, decodes it
   once, and from then on reads only its tallies.  */

#include "profile/source_profile.h"
#include "support/count_table.h"

/* The counts of a tally, as they are written.  Each is a number that says how
   many slots it is after the one before, and if it is the same as that.  */

struct tally_writer
{
  afdo_buffer *buffer;
  uint64_t distance, count;
};

/* Give the next slot of WRITER the COUNT.  */

static inline void
tally_put (struct tally_writer *writer, uint64_t count)
{
  writer->distance++;
  if (count == 0)
    return;

  afdo_put_leb128 (writer->buffer,
		   writer->distance << 1 | (count == writer->count));
  if (count != writer->count)
    afdo_put_leb128 (writer->buffer, count);
  writer->distance = 0;
  writer->count = count;
}

/* A place in a function that has a count: POSITION in FIELD, which is a row of
   afdo_instance_fields, of its instance number INSTANCE.  */

struct afdo_place
{
  uint32_t instance, field;
  struct afdo_position position;
};

struct afdo_slot_sum
{
  uint64_t slot, count;
};

/* The count of an entry that only the samples gave rise to, or a number that
   they did.  CALLEE is NULL except in an array of targets.  */

struct afdo_entry_sum
{
  struct afdo_place place;
  const struct afdo_symbol *callee;
  uint64_t count;
};

/* A sum of the tallies of one schema.  It is kept in flat arrays until the
   end, since a walk of the trees for each file would mostly wait for memory.
 */

struct afdo_tally
{
  /* These rise.  */
  AFDO_VEC (struct afdo_slot_sum) counts;
  AFDO_VEC (struct afdo_entry_sum) entries;

  /* How many entries the tally at hand found, and has passed.  */
  size_t n_found, n_passed;

  /* What it is to be added to: a graph, each of whose slots stands for a count
     and a share, or else the slots of a function's instances.  */
  struct afdo_graph *graph;
  size_t n_slots;
  AFDO_VEC (struct afdo_instance *) instances;
  AFDO_VEC (struct afdo_place) slots;
};

/* Add the counts that begin the tally at CURSOR, times NUMERATOR /
   DENOMINATOR, to SUM.  */
extern void afdo_tally_add_counts (struct afdo_tally *sum,
				   struct afdo_cursor *cursor,
				   uint64_t numerator, uint64_t denominator);

/* Add the next entry of that tally to SUM.  */
extern void afdo_tally_add_entry (struct afdo_tally *sum,
				  struct afdo_place place,
				  const struct afdo_symbol *callee,
				  uint64_t count);

/* Add SUM to its graph or its instances, and release what it holds.  */
extern void afdo_tally_settle (struct afdo_tally *sum);

struct afdo_schema
{
  uint64_t key;

  /* One more than the number of the schema that came after this one in the
     last file, or 0.  */
  size_t follower;

  /* Each is NULL until it is decoded.  A graph has no symbol.  */
  const struct afdo_symbol *symbol;
  struct afdo_tally *tally;
};

struct afdo_schema_table
{
  /* In the order in which they were met, and one more than the number of each
     by its key.  */
  AFDO_VEC (struct afdo_schema) list;
  struct afdo_count_table numbers;
};

/* The schemas that a sum has met.  All zeros is an empty set.  */

struct afdo_schemas
{
  struct afdo_schema_table symbols, graphs;

  /* For each file, the graphs that it was the first to have.  */
  AFDO_VEC (struct afdo_graphs) new_graphs;
};

/* A tally is too short for the processor to see it coming.  So fetch in two
   steps those of the schemas with numbers NEAR and FAR in TABLE, which are
   about so many places and twice as many ahead.  */
#define AFDO_SCHEMAS_AHEAD 16

static inline __attribute__ ((always_inline)) void
afdo_schemas_prefetch (const struct afdo_schema_table *table, size_t near,
		       size_t far)
{
  const struct afdo_tally *tally = table->list.items[near].tally;

  __builtin_prefetch (table->list.items[far].tally);
  if (tally && tally->counts.items)
    {
      __builtin_prefetch (tally->counts.items);
      __builtin_prefetch (tally->counts.items + 4);
      __builtin_prefetch (tally->entries.items);
      __builtin_prefetch (&tally->n_slots);
    }
}

/* What comes before the first schema of a file.  */
#define AFDO_NO_SCHEMA SIZE_MAX

/* Return the number of the schema with KEY in TABLE, creating it if need be.
   It comes after number PREVIOUS.  Set *IS_NEW_PAIR if their order is yet to
   be checked.  */
extern size_t afdo_schema_find (struct afdo_schema_table *table,
				size_t previous, uint64_t key,
				bool *is_new_pair);

/* Add the counts of SCHEMAS to PROFILE, their sum, and leave them empty.  */
extern void afdo_schemas_settle (struct afdo_schemas *schemas,
				 struct afdo_profile *profile);

#endif /* AFDO_SCHEMAS_H */
