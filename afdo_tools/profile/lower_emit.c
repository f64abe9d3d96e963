/* Writing counts where the consumer will look for them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* First the bodies that were inlined, but will not be again, are moved to
   their routines' out-of-line trees.  Then those trees are copied to the
   lowered profile, and each call that is to be inlined takes its share of its
   callee's tree with it.  A last pass adapts the counts to the release.  */

#include "profile/lower_plan.h"

/* A count is hot if it is at least the highest one divided by this, as with
   instrumented profiles.  */
#define HOT_FRACTION 10000

/* The least share of its counts, as a divisor, that a routine keeps when all
   its calls are inlined.  Its own tree orders the inlining within it.  */
#define MIN_KEPT_SHARE 1000

/* The most instances that may be added to those of the source, for each of
   those and in all.  Real programs stay far below.  */
#define MAX_GROWTH 8
#define MAX_GROWTH_BASE 100000

/* The highest discriminator that an inlined call is guessed to have.  */
#define MAX_REPLAY_DISCRIMINATOR 8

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
  uint32_t n_kept = 0;

  emitter->allowance += MAX_GROWTH;
  for (uint32_t i = 0; i < instance->callsites.length; i++)
    {
      struct afdo_callsite call = instance->callsites.items[i];
      const struct site *site
	= lower_find_site (caller, call.position, call.callee->symbol);

      /* A call that was promoted to its likely target is still indirect.  */
      bool promoted = (emitter->rules->call_discriminators
		       && has_targets_at (instance, call.position));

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
  const struct afdo_callsite *call = to->callsites.items;
  int64_t key = afdo_position_key (site->position);
  uint32_t low = 0, high = to->callsites.length;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      if (afdo_position_key (call[middle].position) < key)
	low = middle + 1;
      else
	high = middle;
    }
  for (; low < to->callsites.length
	 && afdo_position_key (call[low].position) == key;
       low++)
    if (call[low].callee->symbol == site->callee->inline_name)
      return call[low].callee;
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
  copy_counts (&to->doubts, &from->doubts, numerator, denominator);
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

/* Copy the out-of-line tree of ROUTINE, less what its inlined calls take.  */

static void
copy_function (struct emitter *emitter, const struct routine *routine)
{
  const struct afdo_instance *function = routine->symbol->function;
  uint64_t head = MAX (function->head, 1), kept = head;

  if (emitter->rules->offlines)
    kept = MAX (head - MIN (routine->calls_inlined, head),
		(head + MIN_KEPT_SHARE - 1) / MIN_KEPT_SHARE);
  copy_tree (
    emitter,
    afdo_profile_function (emitter->lowering->lowered, routine->own_name),
    function, kept, head, 0);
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

      if (callee->own_name && callee->total != 0
	  && (!own || own->head == 0 || callee->unmangled))
	copy_tree (
	  emitter,
	  afdo_profile_function (emitter->lowering->lowered, callee->own_name),
	  call->callee, 1, 1, 0);
      copy_fallbacks (emitter, call->callee);
    }
}

/* Drop the counts of INSTANCE that are mostly doubt, and raise zeros if the
   consumer would ignore them.  */

static void
finish_counts (const struct emitter *emitter, struct afdo_instance *instance)
{
  uint32_t n_kept = 0;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      const struct afdo_count *doubt
	= afdo_counts_find (&instance->doubts, entry->position);

      if (doubt && doubt->count > entry->count / 2
	  && !has_targets_at (instance, entry->position))
	continue;
      instance->counts.items[n_kept] = *entry;
      if (entry->count == 0 && emitter->rules->zero_is_unknown)
	instance->counts.items[n_kept].count = 1;
      n_kept++;
    }
  instance->counts.length = n_kept;
  instance->doubts.length = 0;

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
    AFDO_VEC_FOR_EACH (entry, instance->counts)
      if (entry->position.line == position.line)
	last = MIN (entry->position.discriminator, MAX_REPLAY_DISCRIMINATOR);

  for (; position.discriminator <= last; position.discriminator++)
    {
      if (position.discriminator != 0 || callee->replay_name)
	add_replay_order (instance, position, callee->plain_name, count);
      if (callee->replay_name)
	add_replay_order (instance, position, callee->replay_name, count);
    }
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
	  && !has_targets_at (instance, site->position))
	{
	  emitter->allowance--;
	  callee = lowered_callee (instance, site);
	}
      if (!callee)
	continue;

      if (!emitter->rules->call_discriminators && callee->head > 1)
	add_replay_orders (emitter, instance, site, callee->head);
      finish_tree (emitter, callee, site->callee, depth + 1);
    }
  finish_counts (emitter, instance);
}

/* Adapt FUNCTION, the lowered tree of ROUTINE, to the release.  */

static void
finish_function (struct emitter *emitter, struct afdo_instance *function,
		 const struct routine *routine)
{
  finish_tree (emitter, function, routine, 0);

  /* A function that was entered before sampling began has no head.  */
  if (emitter->rules->needs_head && routine->total != 0)
    function->head = MAX (function->head, emitter->lowering->sample_count);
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
      if (routine->own_name
	  && (!lowering->rules->absent_is_cold
	      || afdo_instance_total (function) != 0))
	copy_function (&emitter, routine);
      if (!lowering->rules->offlines)
	copy_fallbacks (&emitter, function);
    }

  for (size_t i = 0; i < lowering->n_routines; i++)
    {
      const struct routine *routine = &lowering->routines[i];
      if (routine->own_name && routine->own_name->function)
	finish_function (&emitter, routine->own_name->function, routine);
    }

  if (!lowering->rules->all_is_hot)
    lowering->lowered->hot_count
      = MAX (lowering->highest_count / HOT_FRACTION, 2);
}
