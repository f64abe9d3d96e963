/* Adapting a lowered tree to the quirks of a release.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "lower/lower_emit.h"

#include "support/sorted_search.h"

/* A position that no statement has.  */
#define NOWHERE ((struct afdo_position){ INT16_MAX, 0 })

/* A search for the inlined call SITE among CALLS.  */

struct callee_search
{
  const struct afdo_callsite *calls;
  const struct site *site;
};

/* Order call INDEX of SEARCH and the one that is sought.  */

static int
compare_callee (const struct callee_search *search, size_t index)
{
  const struct afdo_callsite *call = &search->calls[index];
  const struct afdo_symbol *name = search->site->callee->inline_name;

  return (AFDO_COMPARE (afdo_position_key (call->position),
			afdo_position_key (search->site->position))
	    ?: call->callee->symbol == name
	       ? 0
	       : afdo_symbol_compare (call->callee->symbol, name));
}

static bool
is_callee_before (size_t index, const void *search)
{
  return compare_callee (search, index) < 0;
}

/* Return the instance for the inlined call SITE of TO, or NULL.  */

static struct afdo_instance *
find_callee (const struct afdo_instance *to, const struct site *site)
{
  struct callee_search search = { to->callsites.items, site };
  size_t n = to->callsites.length;
  size_t index = partition_point (n, is_callee_before, &search);

  return (index < n && compare_callee (&search, index) == 0
	    ? search.calls[index].callee
	    : NULL);
}

/* Complete the counts of INSTANCE that answer for most of its entries, and
   drop the others.  Raise zeros if the consumer would ignore them.  */

static void
finish_counts (const struct emitter *emitter, struct afdo_instance *instance)
{
  struct afdo_counts *cover = lower_cover (instance);
  uint32_t n_kept = 0;

  assert (cover->length <= instance->counts.length);
  for (uint32_t i = 0; i < cover->length; i++)
    {
      struct afdo_count *entry = &instance->counts.items[i];
      uint64_t entries = cover->items[i].count;

      if (entries < afdo_count_scale (instance->head, MIN_COVER, 100))
	continue;
      if (entries != 0 && entries < instance->head)
	entry->count
	  = afdo_count_scale (entry->count, instance->head, entries);
      instance->counts.items[n_kept] = *entry;
      if (entry->count == 0 && emitter->rules->zero_is_unknown)
	instance->counts.items[n_kept].count = 1;
      n_kept++;
    }
  instance->counts.length = n_kept;
  AFDO_VEC_FREE (*cover);

  /* The format keeps targets with a count.  */
  AFDO_VEC_FOR_EACH (target, instance->targets)
    afdo_counts_slot (&instance->counts, target->position);
}

/* Make the consumer inline the call of NAME at POSITION of CALLER.  */

static void
add_replay_order (struct afdo_instance *caller, struct afdo_position position,
		  const struct afdo_symbol *name, uint64_t count)
{
  struct afdo_instance *order = afdo_instance_inline (caller, position, name);

  if (order->counts.length == 0 && order->callsites.length == 0)
    *afdo_counts_slot (&order->counts, NOWHERE) = count;
}

/* The consumer looks for the inlined call SITE of INSTANCE under other keys
   when it decides to inline than when it counts.  Add what it needs for the
   first, if the body ran COUNT times.  */

static void
add_replay_orders (const struct emitter *emitter,
		   struct afdo_instance *instance, const struct site *site,
		   uint64_t count)
{
  const struct source_function *callee = site->callee;
  struct afdo_position position = site->position;
  uint32_t last = 0;

  /* DWARF does not give the call's discriminator, but those after a call are
     higher than its own.  */
  if (emitter->rules->numbering != 0)
    {
      if (!lower_shares_discriminators (emitter->rules, instance->flags))
	last = BLIND_REPLAY_DISCRIMINATOR;
      AFDO_VEC_FOR_EACH (entry, instance->counts)
	if (entry->position.line == position.line)
	  last = MAX (last, entry->position.discriminator);
      last = MIN (last, MAX_REPLAY_DISCRIMINATOR);
    }

  for (; position.discriminator <= last; position.discriminator++)
    {
      if (position.discriminator != 0 || callee->replay_name)
	add_replay_order (instance, position, callee->plain_name, count);
      if (callee->replay_name)
	add_replay_order (instance, position, callee->replay_name, count);
    }
}

/* Give BODY, which is inlined at SITE of CALLER, the names of the functions
   that were folded into it as well.  The source may be calling any of
   them.  */

static void
add_folded_callees (struct emitter *emitter, struct afdo_instance *caller,
		    const struct site *site, const struct afdo_instance *body)
{
  for (const struct source_function *folded = site->callee->first_folded;
       folded; folded = folded->next_folded)
    if (folded->inline_name != body->symbol
	&& lower_afford_copy (emitter, body))
      afdo_instance_add (
	emitter->lowering->lowered,
	afdo_instance_inline (caller, site->position, folded->inline_name),
	body, 1, 1);
}

/* Adapt the lowered tree INSTANCE of NODE, DEPTH calls deep, to the
   release.  */

static void
finish_tree (struct emitter *emitter, struct afdo_instance *instance,
	     const struct source_function *node, unsigned depth)
{
  if (depth + 1 >= AFDO_MAX_PROFILE_DEPTH)
    return;

  AFDO_VEC_FOR_EACH (site, node->sites)
    {
      if (!site->inline_it)
	continue;

      struct afdo_instance *callee = find_callee (instance, site);
      if (!callee)
	continue;

      if (!emitter->rules->call_discriminators && callee->head > 1)
	add_replay_orders (emitter, instance, site, callee->head);
      finish_tree (emitter, callee, site->callee, depth + 1);

      if (!emitter->rules->offlines)
	add_folded_callees (emitter, instance, site, callee);
    }
  finish_counts (emitter, instance);
}

/* Return true if code of INSTANCE with COUNT is to be made fast.  A loop needs
   a count of HOT, but other code grows less by that, and needs less.  */

static bool
is_hot (const struct afdo_instance *instance, uint64_t count, uint64_t hot)
{
  return (count / 2 > instance->head
	    ? count >= hot
	    : count > 1 && count >= hot / STRAIGHT_DISCOUNT);
}

/* Bring down to 1 the counts in the tree INSTANCE that are not HOT, and are
   not close to one that is: those may be the arms of a loop, which must not be
   rounded to 0.  Return true if none in the tree is hot.  */

static bool
cool_tree (struct afdo_instance *instance, uint64_t hot)
{
  struct afdo_count *counts = instance->counts.items;
  uint32_t n = instance->counts.length, warm_until = 0;
  bool cold = true;

  AFDO_VEC_FOR_EACH (call, instance->callsites)
    cold &= cool_tree (call->callee, hot);
  for (uint32_t i = 0; i < n + WARM_MARGIN; i++)
    {
      if (i < n && is_hot (instance, counts[i].count, hot))
	{
	  warm_until = i + 2 * WARM_MARGIN + 1;
	  cold = false;
	}
      if (i >= WARM_MARGIN && i >= warm_until)
	counts[i - WARM_MARGIN].count = MIN (counts[i - WARM_MARGIN].count, 1);
    }
  return cold;
}

/* Remove from the tree INSTANCE the inlined bodies that never ran, unless
   their line did: only there must the consumer be told that it was not the
   body. Return true if any count in the tree is not 0.  */

static bool
drop_idle_bodies (struct afdo_instance *instance)
{
  const struct afdo_count *counts = instance->counts.items;
  uint32_t n = instance->counts.length, first = 0, n_kept = 0;
  bool ran = false;

  AFDO_VEC_FOR_EACH (call, instance->callsites)
    {
      int32_t line = call->position.line;
      bool body_ran = drop_idle_bodies (call->callee), line_ran = false;

      while (first < n && counts[first].position.line < line)
	first++;
      for (uint32_t i = first; i < n && counts[i].position.line == line; i++)
	line_ran |= counts[i].count != 0;
      if (body_ran || line_ran)
	instance->callsites.items[n_kept++] = *call;
      else
	afdo_instance_free (call->callee);
      ran |= body_ran;
    }
  instance->callsites.length = n_kept;
  for (uint32_t i = 0; i < n; i++)
    ran |= counts[i].count != 0;
  return ran;
}

void
lower_finish_function (struct emitter *emitter, struct afdo_instance *function,
		       const struct source_function *node)
{
  const struct release_rules *rules = emitter->rules;

  finish_tree (emitter, function, node, 0);

  /* The consumer reads the whole profile for each unit.  */
  if (!rules->zero_is_unknown)
    drop_idle_bodies (function);

  bool cold = (rules->all_is_hot
	       && cool_tree (function, emitter->lowering->hot_count));

  /* The consumer gives the head to the last block, which is wrong if that is
     not the return, as when it cleans up after an exception.  */
  if (!rules->needs_head || cold)
    {
      if (function->counts.length != 0 || cold)
	function->head = 0;
      return;
    }

  /* A function that was entered before sampling began has no head.  */
  function->head = MAX (function->head, emitter->lowering->sample_count);
}
