/* Writing counts where the consumer will look for them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* First the bodies that were inlined, but will not be again, are moved to
   their routines' out-of-line trees.  Then those trees are copied to the
   lowered profile, and each call that is to be inlined gets its share of its
   callee's tree.  A last pass adapts the counts to the release.  */

#include "profile/lower_plan.h"

/* The least share of its counts, as a divisor, that a routine keeps when all
   its calls are inlined.  Its own tree orders the inlining within it.  */
#define MIN_KEPT_SHARE 32

/* The most instances that may be added to those of the source, for each of
   those and in all.  Real programs stay far below.  */
#define MAX_GROWTH 16
#define MAX_GROWTH_BASE 100000

/* The highest discriminator that an inlined call is guessed to have, and
   the same where its line's discriminators are not known.  */
#define MAX_REPLAY_DISCRIMINATOR 8
#define BLIND_REPLAY_DISCRIMINATOR 2

/* A count is kept if it answers for this percentage of its body's entries.  */
#define MIN_COVER 75

/* How many positions on either side of a hot one are never made cold.  */
#define WARM_MARGIN 2

/* Code outside loops is hot from a count that is this many times lower.  */
#define STRAIGHT_DISCOUNT 2

/* A position that no statement has.  */
#define NOWHERE ((struct afdo_position){ INT16_MAX, 0 })

struct emitter
{
  struct lowering *lowering;
  const struct release_rules *rules;

  /* How many more instances may be made up.  */
  uint64_t allowance;
};

static struct routine *
routine_of (const struct emitter *emitter, const struct afdo_symbol *symbol)
{
  return &emitter->lowering->routines[symbol->id];
}

static struct afdo_instance *
outlined_tree (struct routine *routine)
{
  if (!routine->outlined)
    routine->outlined = afdo_instance_new (routine->symbol);
  return routine->outlined;
}

/* Return true if INSTANCE has an indirect call at POSITION.  */

static bool
has_targets_at (const struct afdo_instance *instance,
		struct afdo_position position)
{
  AFDO_VEC_FOR_EACH (target, instance->targets)
    if (afdo_position_equal (target->position, position))
      return true;
  return false;
}

/* Move out of the tree INSTANCE the bodies that are not to be inlined.  */

static void
outline_bodies (struct emitter *emitter, struct afdo_instance *instance)
{
  const struct routine *caller = routine_of (emitter, instance->symbol);
  bool exact = lower_shares_discriminators (emitter->rules, instance->flags);
  uint32_t n_kept = 0;

  emitter->allowance += MAX_GROWTH;
  for (uint32_t i = 0; i < instance->callsites.length; i++)
    {
      struct afdo_callsite call = instance->callsites.items[i];
      const struct site *site
	= lower_find_site (caller, call.position, call.callee->symbol);

      /* A call that was promoted to its likely targets is still indirect.  Of
	 several bodies at one call, the consumer would keep the first.  */
      bool several
	= (exact && i + 1 < instance->callsites.length
	   && afdo_position_equal (instance->callsites.items[i + 1].position,
				   call.position));
      bool promoted
	= (emitter->rules->call_discriminators
	   && (several || has_targets_at (instance, call.position)));

      outline_bodies (emitter, call.callee);
      if (site->inline_it && !promoted)
	{
	  instance->callsites.items[n_kept++] = call;
	  continue;
	}
      if (promoted)
	afdo_count_add (afdo_targets_slot (&instance->targets, call.position,
					   call.callee->symbol),
			call.callee->head);
      afdo_instance_add (emitter->lowering->gathered,
			 outlined_tree (site->callee), call.callee, 1, 1);
      afdo_instance_free (call.callee);
    }
  instance->callsites.length = n_kept;
}

/* Give each routine the sum of its out-of-line copies.  */

static void
outline_all (struct emitter *emitter)
{
  struct afdo_profile *gathered = emitter->lowering->gathered;

  AFDO_VEC_FOR_EACH (function, gathered->functions)
    outline_bodies (emitter, *function);
  for (size_t i = 0; i < emitter->lowering->n_routines; i++)
    {
      struct routine *routine = &emitter->lowering->routines[i];
      struct afdo_instance *moved = routine->outlined;

      if (moved)
	{
	  afdo_instance_add (gathered,
			     afdo_profile_function (gathered, routine->symbol),
			     moved, 1, 1);
	  afdo_instance_free (moved);
	}
    }
}

/* Return the instance for the inlined call SITE of TO, a lowered instance.  */

static struct afdo_instance *
lowered_callee (struct afdo_instance *to, const struct site *site)
{
  return afdo_instance_inline (to, site->position, site->callee->inline_name);
}

/* Likewise, but return NULL if there is none.  */

static struct afdo_instance *
find_callee (const struct afdo_instance *to, const struct site *site)
{
  int64_t key = afdo_position_key (site->position);
  uint32_t low = 0, high = to->callsites.length;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      const struct afdo_callsite *call = &to->callsites.items[middle];
      int order = AFDO_COMPARE (afdo_position_key (call->position), key);

      if (order == 0 && call->callee->symbol == site->callee->inline_name)
	return call->callee;
      if (order == 0)
	order = afdo_symbol_compare (call->callee->symbol,
				     site->callee->inline_name);
      if (order < 0)
	low = middle + 1;
      else
	high = middle;
    }
  return NULL;
}

/* Add the counts FROM, times NUMERATOR / DENOMINATOR, to TO.  */

static void
copy_counts (struct afdo_counts *to, const struct afdo_counts *from,
	     uint64_t numerator, uint64_t denominator)
{
  if (to->length == 0 && from->length != 0)
    afdo_counts_reserve (to, from->length);
  AFDO_VEC_FOR_EACH (entry, *from)
    afdo_count_add (afdo_counts_slot (to, entry->position),
		    afdo_count_scale (entry->count, numerator, denominator));
}

/* Add the gathered tree FROM, times NUMERATOR / DENOMINATOR, to the lowered
   instance TO, which is DEPTH calls deep.  */

static void
copy_tree (struct emitter *emitter, struct afdo_instance *to,
	   const struct afdo_instance *from, uint64_t numerator,
	   uint64_t denominator, unsigned depth)
{
  const struct routine *caller = routine_of (emitter, from->symbol);

  afdo_instance_add_scalars (to, from, numerator, denominator);
  copy_counts (&to->counts, &from->counts, numerator, denominator);
  copy_counts (lower_cover (to), &from->lines, numerator, denominator);
  AFDO_VEC_FOR_EACH (target, from->targets)
    {
      const struct routine *callee = routine_of (emitter, target->callee);
      afdo_count_add (
	afdo_targets_slot (&to->targets, target->position, callee->plain_name),
	afdo_count_scale (target->count, numerator, denominator));
    }
  if (depth + 1 >= AFDO_MAX_PROFILE_DEPTH)
    return;

  AFDO_VEC_FOR_EACH (call, from->callsites)
    copy_tree (emitter,
	       lowered_callee (to, lower_find_site (caller, call->position,
						    call->callee->symbol)),
	       call->callee, numerator, denominator, depth + 1);

  AFDO_VEC_FOR_EACH (call, from->calls)
    {
      const struct site *site
	= lower_find_site (caller, call->position, call->callee);
      const struct afdo_instance *body = call->callee->function;
      uint64_t count = afdo_count_scale (call->count, numerator, denominator);

      if (emitter->rules->call_discriminators
	  && has_targets_at (from, call->position))
	afdo_count_add (afdo_targets_slot (&to->targets, call->position,
					   site->callee->plain_name),
			count);
      else if (site->inline_it && body && emitter->allowance > 0)
	{
	  emitter->allowance--;
	  copy_tree (emitter, lowered_callee (to, site), body, count,
		     MAX (MAX (body->head, call->count), 1), depth + 1);
	}
    }
}

/* Add the gathered tree FROM to the lowered out-of-line tree of ROUTINE, if it
   is to have one.  */

static void
copy_as (struct emitter *emitter, const struct routine *routine,
	 const struct afdo_instance *from)
{
  struct afdo_profile *lowered = emitter->lowering->lowered;

  if (routine->own_name)
    copy_tree (emitter, afdo_profile_function (lowered, routine->own_name),
	       from, 1, 1, 0);
}

/* Return the number of instances in the tree INSTANCE.  */

static uint64_t
count_instances (const struct afdo_instance *instance)
{
  uint64_t n = 1;

  AFDO_VEC_FOR_EACH (call, instance->callsites)
    n += count_instances (call->callee);
  return n;
}

/* Return true if the allowance of EMITTER has room for a copy of the tree
   INSTANCE, and take that from it.  */

static bool
afford_copy (struct emitter *emitter, const struct afdo_instance *instance)
{
  uint64_t n = emitter->allowance ? count_instances (instance) : 1;
  bool affordable = n <= emitter->allowance;

  emitter->allowance = affordable ? emitter->allowance - n : 0;
  return affordable;
}

/* Give the tree FROM of ROUTINE to those that were folded into it too.  */

static void
copy_to_folded (struct emitter *emitter, const struct routine *routine,
		const struct afdo_instance *from)
{
  for (const struct routine *folded = routine->first_folded; folded;
       folded = folded->next_folded)
    if (afford_copy (emitter, from))
      copy_as (emitter, folded, from);
}

/* Copy the out-of-line tree of ROUTINE.  The consumer may be unable to inline
   its calls as planned.  If it then moves their bodies back, leave out their
   share here.  */

static void
copy_function (struct emitter *emitter, const struct routine *routine)
{
  const struct afdo_instance *function = routine->symbol->function;
  uint64_t head = function->head;

  if (emitter->rules->offlines && routine->calls_inlined != 0 && head != 0
      && routine->own_name == routine->inline_name)
    copy_tree (
      emitter,
      afdo_profile_function (emitter->lowering->lowered, routine->own_name),
      function,
      MAX (head - MIN (routine->calls_inlined, head),
	   afdo_count_scale (head, 1, MIN_KEPT_SHARE)),
      head, 0);
  else
    copy_as (emitter, routine, function);
}

/* Add the bodies inlined in the tree INSTANCE to their routines' own profiles
   too, where those would be empty.  A consumer that does not offline loses the
   body of a call that it cannot inline, and only finds a nested call to inline
   in time if the callee's own profile has it.  */

static void
copy_fallbacks (struct emitter *emitter, const struct afdo_instance *instance)
{
  AFDO_VEC_FOR_EACH (call, instance->callsites)
    {
      const struct routine *callee
	= routine_of (emitter, call->callee->symbol);
      const struct afdo_instance *own = callee->symbol->function;

      if (!emitter->rules->offlines && call->callee->head != 0
	  && (!own || own->head == 0 || callee->unmangled)
	  && afford_copy (emitter, call->callee))
	copy_as (emitter, callee, call->callee);
      copy_to_folded (emitter, callee, call->callee);
      copy_fallbacks (emitter, call->callee);
    }
}

/* Complete the counts of INSTANCE that answer for most of its entries, and
   drop the others.  Raise zeros if the consumer would ignore them.  */

static void
finish_counts (const struct emitter *emitter, struct afdo_instance *instance)
{
  struct afdo_counts *cover = lower_cover (instance);
  uint32_t n_kept = 0;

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
  cover->length = 0;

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
  const struct routine *callee = site->callee;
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

/* Give BODY, which is inlined at SITE of CALLER, the names of the routines
   that were folded into it as well.  The source may be calling any of them. */

static void
add_folded_callees (struct emitter *emitter, struct afdo_instance *caller,
		    const struct site *site, const struct afdo_instance *body)
{
  for (const struct routine *folded = site->callee->first_folded; folded;
       folded = folded->next_folded)
    if (folded->inline_name != body->symbol && afford_copy (emitter, body))
      afdo_instance_add (
	emitter->lowering->lowered,
	afdo_instance_inline (caller, site->position, folded->inline_name),
	body, 1, 1);
}

/* Return true if another site of ROUTINE has the position of number INDEX.  */

static bool
shares_position (const struct routine *routine, size_t index)
{
  const struct site *site = &routine->sites[index];

  return (
    (index > 0 && afdo_position_equal (site[-1].position, site->position))
    || (index + 1 < routine->n_sites
	&& afdo_position_equal (site[1].position, site->position)));
}

/* Adapt the lowered tree INSTANCE of ROUTINE, DEPTH calls deep, to the
   release.  */

static void
finish_tree (struct emitter *emitter, struct afdo_instance *instance,
	     const struct routine *routine, unsigned depth)
{
  if (depth + 1 >= AFDO_MAX_PROFILE_DEPTH)
    return;

  for (size_t i = 0; i < routine->n_sites; i++)
    {
      const struct site *site = &routine->sites[i];
      if (!site->inline_it)
	continue;

      struct afdo_instance *callee = find_callee (instance, site);

      /* When the consumer merges two copies of a body, it discards the calls
	 that only one of them inlined.  */
      if (!callee && emitter->rules->offlines && emitter->allowance > 0
	  && !has_targets_at (instance, site->position)
	  && !shares_position (routine, i))
	{
	  emitter->allowance--;
	  callee = lowered_callee (instance, site);
	}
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

/* Adapt FUNCTION, the lowered tree of ROUTINE, to the release.  */

static void
finish_function (struct emitter *emitter, struct afdo_instance *function,
		 const struct routine *routine)
{
  const struct release_rules *rules = emitter->rules;

  finish_tree (emitter, function, routine, 0);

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

/* Return true if the consumer of RULES is better off with FUNCTION than
   without. One that ran but has no counts should be left to static guesses. */

static bool
is_worth_writing (const struct release_rules *rules,
		  const struct afdo_instance *function)
{
  if (afdo_instance_total (function) != 0)
    return true;
  return rules->absent_is_cold == (function->head != 0);
}

void
lower_emit (struct lowering *lowering)
{
  struct emitter emitter = { lowering, lowering->rules, MAX_GROWTH_BASE };

  outline_all (&emitter);
  for (size_t i = 0; i < lowering->n_routines; i++)
    {
      const struct routine *routine = &lowering->routines[i];
      const struct afdo_instance *function = routine->symbol->function;

      if (!function)
	continue;
      if (is_worth_writing (lowering->rules, function))
	copy_function (&emitter, routine);
      copy_to_folded (&emitter, routine, function);
      copy_fallbacks (&emitter, function);
    }

  for (size_t i = 0; i < lowering->n_routines; i++)
    {
      const struct routine *routine = &lowering->routines[i];
      if (routine->own_name && routine->own_name->function)
	finish_function (&emitter, routine->own_name->function, routine);
    }

  if (!lowering->rules->all_is_hot)
    lowering->lowered->hot_count = lowering->hot_count;
}
