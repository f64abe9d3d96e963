/* Joining clones and parts, under the consumer's positions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower_plan.h"

#include "support/parallel.h"
#include "support/symbol_name.h"

/* The counts of a part answer for any number of entries: the rest of the
   function rightly lacks those positions.  */
#define PART_ENTRIES (UINT64_C (1) << 62)

/* A factor for counts.  */

struct ratio
{
  uint64_t numerator;
  uint64_t denominator;
};

/* A tree of the source that goes into the out-of-line tree of its
   function.  */

struct piece
{
  const struct afdo_instance *from;
  bool part;
  struct ratio ratio;
};

typedef AFDO_VEC (struct piece) piece_vec;

struct gatherer
{
  const struct lowering *lowering;
  const struct release_rules *rules;

  /* By the id of a symbol of the source.  */
  const struct afdo_symbol **symbols;

  /* Other tools name no producer, but do write for the consumer's numbering if
     they write its version.  */
  bool foreign_is_exact;

  /* By shard: the pieces that it is to add, and those that it finds meanwhile,
     which may belong to another.  */
  piece_vec *pieces;
  piece_vec *found;
};

static uint64_t
scale (uint64_t count, struct ratio ratio)
{
  return afdo_count_scale (count, ratio.numerator, ratio.denominator);
}

/* Return how often INSTANCE was entered, which is at least once if it ran.
   Where the entry left no trace, its first position has to do.  */

static uint64_t
entry_count (const struct afdo_instance *instance)
{
  if (instance->head != 0 || instance->counts.length == 0)
    return instance->head;

  const struct afdo_count *first = instance->counts.items;
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    if (entry->count != 0)
      return MAX (first->count, 1);
  return 0;
}

/* Return what COUNTS have under LINE and DISCRIMINATOR, or 0.  */

static uint64_t
count_at (const struct afdo_counts *counts, int32_t line,
	  uint32_t discriminator)
{
  const struct afdo_count *entry
    = afdo_counts_find (counts, (struct afdo_position){ line, discriminator });
  return entry ? entry->count : 0;
}

/* Where the counts of one instance go.  */

struct destination
{
  struct afdo_instance *to;
  struct ratio ratio;

  /* How many entries of TO they answer for.  */
  uint64_t entries;
};

/* Add COUNT at POSITION to DESTINATION.  */

static void
add_count (const struct destination *destination,
	   struct afdo_position position, uint64_t count)
{
  bool part = destination->entries == PART_ENTRIES;
  if (part && position.line == 0 && position.discriminator == 0)
    return;

  uint64_t *sum = afdo_counts_slot (&destination->to->counts, position);
  uint64_t *cover = afdo_counts_slot (lower_cover (destination->to), position);

  /* The call of a part has the position of the part's first statement.  */
  if (part && *cover < PART_ENTRIES)
    *sum = 0;
  afdo_count_add (sum, scale (count, destination->ratio));
  afdo_count_add (cover, destination->entries);
}

/* Add the counts of FROM to DESTINATION, for a consumer with discriminators.
   Unless those are EXACT, only 0 is known: it is a line's first block.  */

static void
add_positions (const struct destination *destination,
	       const struct afdo_instance *from, bool exact)
{
  const struct afdo_counts *counts = exact ? &from->counts : &from->lines;

  AFDO_VEC_FOR_EACH (entry, *counts)
    {
      int32_t line = entry->position.line;
      uint32_t discriminator = exact ? entry->position.discriminator : 0;
      bool last
	= entry == &AFDO_VEC_LAST (*counts) || entry[1].position.line != line;
      uint64_t unreliable
	= count_at (&from->unreliable_counts, line, discriminator);

      /* GCC 16 gives an empty block the count of any assignment whose value
	 passes through it, so a count that is not needed is best not given. */
      if (last)
	afdo_count_add (&unreliable,
			count_at (&from->line_facts, line, AFDO_RUNS_ON));
      if ((exact || last) && unreliable <= entry->count / 2)
	add_count (destination, (struct afdo_position){ line, discriminator },
		   entry->count);
    }
}

/* Likewise for a consumer that has one count for a line.  GCC 12 divides by
   zero when it vectorizes a loop in which a block has a count of 0, or none.
 */

static void
add_lines (const struct destination *destination,
	   const struct afdo_instance *from)
{
  AFDO_VEC_FOR_EACH (entry, from->lines)
    {
      int32_t line = entry->position.line;
      if (entry->position.discriminator == AFDO_LINE_START)
	continue;

      uint64_t loop = count_at (&from->line_facts, line, AFDO_IN_TIGHT_LOOP);
      uint64_t count = afdo_saturating_add (
	entry->count, count_at (&from->line_hints, line, AFDO_HINT_RAISE));
      uint64_t unreliable = afdo_saturating_add (
	count_at (&from->unreliable_counts, line,
		  entry->position.discriminator),
	count_at (&from->line_hints, line, AFDO_HINT_OMIT));

      if (loop != 0 || unreliable <= count / 2)
	add_count (destination, (struct afdo_position){ line, 0 },
		   MAX (count, afdo_count_scale (loop, 1, TIGHT_LOOP_FLOOR)));
    }

  /* The arm of a branch that is now a conditional move may be taken or not. */
  AFDO_VEC_FOR_EACH (fact, from->line_facts)
    if (fact->position.discriminator == AFDO_IN_TIGHT_LOOP
	&& !afdo_counts_find (
	  &from->lines,
	  (struct afdo_position){ fact->position.line, AFDO_WHOLE_LINE }))
      add_count (destination, (struct afdo_position){ fact->position.line, 0 },
		 afdo_count_scale (fact->count, 1, 2));
}

/* Add the counts of FROM, times RATIO, to TO, by line unless EXACT.  Leave out
   the entry if FROM is only a PART of the function.  */

static void
add_counts (const struct gatherer *gatherer, struct afdo_instance *to,
	    const struct afdo_instance *from, bool exact, bool part,
	    struct ratio ratio)
{
  struct destination destination
    = { to, ratio, part ? PART_ENTRIES : scale (entry_count (from), ratio) };
  uint32_t length = exact ? from->counts.length : from->lines.length;

  if (to->counts.length == 0)
    {
      afdo_counts_reserve (&to->counts, length);
      afdo_counts_reserve (lower_cover (to), length);
    }
  if (gatherer->rules->numbering == 0)
    add_lines (&destination, from);
  else
    add_positions (&destination, from, exact);
}

/* Return where the consumer looks for what the source has at POSITION.  */

static struct afdo_position
consumer_position (struct afdo_position position, bool exact)
{
  position.discriminator
    = exact ? position.discriminator % AFDO_DUPLICATE_STEP : 0;
  return position;
}

/* Add the call targets FROM, times RATIO, to TO.  */

static void
add_targets (const struct gatherer *gatherer, struct afdo_targets *to,
	     const struct afdo_targets *from, bool exact, struct ratio ratio)
{
  AFDO_VEC_FOR_EACH (target, *from)
    if (!afdo_is_split_part (target->callee->name)
	&& !afdo_position_equal (target->position, AFDO_FOLDED_INTO))
      afdo_count_add (
	afdo_targets_slot (to, consumer_position (target->position, exact),
			   gatherer->symbols[target->callee->id]),
	scale (target->count, ratio));
}

/* Return true if INSTANCE is only the top of a function, and calls the rest.
   The consumer will see the function whole.  */

static bool
is_split (const struct gatherer *gatherer,
	  const struct afdo_instance *instance)
{
  const char *name = gatherer->symbols[instance->symbol->id]->name;

  AFDO_VEC_FOR_EACH (call, instance->calls)
    if (afdo_is_split_part (call->callee->name)
	&& strcmp (gatherer->symbols[call->callee->id]->name, name) == 0)
      return true;
  return false;
}

/* Return RATIO, lowered if the consumer cannot tell SITE of CALLER from
   others. It gives each of them their sum, which should be no more than the
   largest.  */

static struct ratio
share_among_duplicates (const struct afdo_instance *caller,
			const struct afdo_callsite *site, bool exact,
			struct ratio ratio)
{
  const struct afdo_callsite *first = caller->callsites.items;
  const struct afdo_callsite *end = first + caller->callsites.length;
  const struct afdo_callsite *duplicate = site;
  struct afdo_position position = consumer_position (site->position, exact);
  uint64_t sum = 0, largest = 0;

  first = site - MIN (site - first, AFDO_MAX_DUPLICATES);
  end = site + MIN (end - site, AFDO_MAX_DUPLICATES);
  while (duplicate > first && duplicate[-1].position.line == position.line)
    duplicate--;
  for (; duplicate < end && duplicate->position.line == position.line;
       duplicate++)
    if (duplicate->callee->symbol == site->callee->symbol
	&& afdo_position_equal (consumer_position (duplicate->position, exact),
				position))
      {
	afdo_count_add (&sum, entry_count (duplicate->callee));
	largest = MAX (largest, entry_count (duplicate->callee));
      }

  if (sum > largest)
    ratio.numerator = afdo_count_scale (ratio.numerator, largest, sum);
  return ratio;
}

/* Add the tree FROM of the source, times RATIO, to TO.  Append to FOUND the
   bodies in it that belong out of line.  */

static void
add_tree (const struct gatherer *gatherer, piece_vec *found,
	  struct afdo_instance *to, const struct afdo_instance *from,
	  bool part, struct ratio ratio)
{
  bool exact
    = (from->flags ? lower_shares_discriminators (gatherer->rules, from->flags)
		   : gatherer->foreign_is_exact);
  bool exact_calls = exact && gatherer->rules->call_discriminators;
  uint64_t head = to->head;
  uint32_t size = to->size;

  afdo_instance_add_scalars (to, from, ratio.numerator, ratio.denominator);
  to->head = head;
  if (part)
    to->size = size + MIN (from->size, UINT32_MAX - size);
  else
    afdo_count_add (&to->head, scale (entry_count (from), ratio));
  add_counts (gatherer, to, from, exact, part, ratio);
  add_targets (gatherer, &to->targets, &from->targets, exact, ratio);
  add_targets (gatherer, &to->calls, &from->calls, exact_calls, ratio);

  AFDO_VEC_FOR_EACH (site, from->callsites)
    {
      const struct afdo_symbol *callee
	= gatherer->symbols[site->callee->symbol->id];
      struct afdo_position position
	= consumer_position (site->position, exact_calls);

      if (is_split (gatherer, site->callee))
	{
	  afdo_count_add (afdo_targets_slot (&to->calls, position, callee),
			  scale (entry_count (site->callee), ratio));
	  AFDO_VEC_PUSH (*found, (struct piece){ site->callee, false, ratio });
	}
      else
	add_tree (gatherer, found, afdo_instance_inline (to, position, callee),
		  site->callee, false,
		  share_among_duplicates (from, site, exact_calls, ratio));
    }
}

/* The tree LOOP is a loop that was outlined for several threads, and is now in
   TO.  It has a new test, so the counts on the line of its statement do not
   tell the blocks of that line apart.  Remove them, and the consumer will
   derive them from the body.  */

static void
drop_loop_control (const struct gatherer *gatherer, struct afdo_instance *to,
		   const struct afdo_instance *loop)
{
  struct afdo_counts *cover = lower_cover (to);

  AFDO_VEC_FOR_EACH (site, loop->callsites)
    AFDO_VEC_FOR_EACH (call, to->callsites)
      if (call->position.line == site->position.line
	  && call->callee->symbol
	       == gatherer->symbols[site->callee->symbol->id])
	drop_loop_control (gatherer, call->callee, site->callee);
  if (loop->callsites.length != 0 || loop->counts.length == 0)
    return;

  int32_t line = loop->counts.items->position.line;
  bool one_line = AFDO_VEC_LAST (loop->counts).position.line == line;
  uint64_t hottest = afdo_instance_max_count (to);
  uint32_t n_kept = 0;

  assert (cover->length == to->counts.length);
  for (uint32_t i = 0; i < cover->length; i++)
    if (cover->items[i].position.line != line
	|| (one_line && to->counts.items[i].count == hottest))
      {
	to->counts.items[n_kept] = to->counts.items[i];
	cover->items[n_kept++] = cover->items[i];
      }
  to->counts.length = cover->length = n_kept;
}

/* Add the pieces of SHARD for the gatherer CONTEXT.  */

static bool
add_pieces (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t shard)
{
  const struct gatherer *gatherer = context;

  AFDO_VEC_FOR_EACH (piece, gatherer->pieces[shard])
    {
      const struct afdo_symbol *symbol = piece->from->symbol;
      struct afdo_instance *to = gatherer->symbols[symbol->id]->function;

      add_tree (gatherer, &gatherer->found[shard], to, piece->from,
		piece->part, piece->ratio);
      if (piece->part && afdo_find_suffix (symbol->name, AFDO_SUFFIX_LOOP))
	drop_loop_control (gatherer, to, piece->from);
    }
  AFDO_VEC_FREE (gatherer->pieces[shard]);
  return true;
}

/* Give PIECE to the shard of its function.  */

static void
queue_piece (const struct gatherer *gatherer, struct piece piece)
{
  const struct afdo_symbol *symbol = gatherer->symbols[piece.from->symbol->id];

  afdo_profile_function (gatherer->lowering->gathered, symbol);
  AFDO_VEC_PUSH (gatherer->pieces[lower_shard (gatherer->lowering, symbol)],
		 piece);
}

/* Add the pieces that are queued, and all that are found in them.  */

static void
add_queued (struct gatherer *gatherer)
{
  const struct lowering *lowering = gatherer->lowering;

  for (bool more = true; more;)
    {
      afdo_parallel_for (lowering->jobs, lowering->n_shards, add_pieces,
			 gatherer);
      more = false;
      for (size_t shard = 0; shard < lowering->n_shards; shard++)
	{
	  more |= gatherer->found[shard].length != 0;
	  AFDO_VEC_FOR_EACH (piece, gatherer->found[shard])
	    queue_piece (gatherer, *piece);
	  AFDO_VEC_FREE (gatherer->found[shard]);
	}
    }
}

/* Return the highest count in the tree INSTANCE.  */

static uint64_t
highest_count (const struct afdo_instance *instance)
{
  uint64_t highest = instance->head;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    highest = MAX (highest, entry->count);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      uint64_t inner = highest_count (site->callee);
      highest = MAX (highest, inner);
    }
  return highest;
}

uint64_t
lower_highest_count (const struct afdo_profile *profile)
{
  uint64_t highest = 0;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    {
      uint64_t count = highest_count (*function);
      highest = MAX (highest, count);
    }
  return highest;
}

/* Return the factor that brings the counts of LOWERING's source into the range
   that GCC handles well, and set its sample and hot counts.  */

static struct ratio
choose_scale (struct lowering *lowering)
{
  const struct afdo_metadata *metadata = &lowering->source->metadata;
  uint64_t sample
    = metadata->samples ? MAX (metadata->weight / metadata->samples, 1) : 1;
  uint64_t highest = lower_highest_count (lowering->source);

  /* The terms start large, to leave room for taking shares.  */
  struct ratio ratio = { 1 << 20, 1 << 20 };

  while (scale (sample, ratio) < MIN_SAMPLE_COUNT)
    ratio.numerator *= 2;
  while (scale (highest, ratio) > MAX_COUNT)
    ratio.denominator *= 2;

  lowering->sample_count = scale (sample, ratio);
  lowering->hot_count
    = MAX (scale (highest, ratio) / lowering->rules->hot_fraction, 2);
  return ratio;
}

void
lower_gather (struct lowering *lowering)
{
  uint32_t other_versions = lowering->source->metadata.foreign_versions
			    & ~(1u << lowering->rules->gcov_version);
  struct gatherer gatherer = {
    .lowering = lowering,
    .rules = lowering->rules,
    .symbols = lower_unify_names (lowering),
    .foreign_is_exact = lowering->rules->numbering != 0 && other_versions == 0,
    .pieces = XCNEWVEC (piece_vec, lowering->n_shards),
    .found = XCNEWVEC (piece_vec, lowering->n_shards),
  };
  struct ratio ratio = choose_scale (lowering);

  /* Parts come last, as their sizes add to that of the largest clone.  */
  for (int parts = 0; parts < 2; parts++)
    {
      AFDO_VEC_FOR_EACH (function, lowering->source->functions)
	if (afdo_is_split_part ((*function)->symbol->name) == parts)
	  queue_piece (&gatherer, (struct piece){ *function, parts, ratio });
      add_queued (&gatherer);
    }
  AFDO_VEC_FOR_EACH (function, lowering->source->functions)
    AFDO_VEC_FOR_EACH (call, (*function)->calls)
      if (afdo_position_equal (call->position, AFDO_FOLDED_INTO))
	AFDO_VEC_PUSH (
	  lowering->foldings,
	  (struct folding){ gatherer.symbols[(*function)->symbol->id],
			    gatherer.symbols[call->callee->id] });
  free (gatherer.found);
  free (gatherer.pieces);
  free (gatherer.symbols);
}
