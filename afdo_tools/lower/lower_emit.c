/* Writing counts where the consumer will look for them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* First the bodies that were inlined, but will not be again, are moved to
   their functions' out-of-line trees.  Then those trees are copied to the
   lowered profile, and each call that is to be inlined gets its share of its
   callee's tree.  A function's own tree comes last, so that it can be copied,
   finished and released while it is in the cache.  */

#include "lower/lower_emit.h"

#include "support/parallel.h"

/* A gathered tree that is to be added to a lowered one.  */

struct copy
{
  struct afdo_instance *to;
  const struct afdo_instance *from;
  uint64_t numerator;
  uint64_t denominator;
};

struct copy_plan
{
  struct emitter emitter;

  /* Each shard has its own part of the allowance, so that threads cannot
     change the result.  */
  struct emitter emitters[MAX_SHARDS];

  /* By the shard of their destination, the copies of other functions' trees.
   */
  AFDO_VEC (struct copy) copies[MAX_SHARDS];
};

static struct afdo_instance *
outlined_tree (struct source_function *node)
{
  if (!node->outlined)
    node->outlined = afdo_instance_new (node->symbol);
  return node->outlined;
}

/* Move out of the tree INSTANCE the bodies that are not to be inlined.  */

static void
outline_bodies (struct emitter *emitter, struct afdo_instance *instance)
{
  struct source_function *caller
    = lower_node (emitter->lowering, instance->symbol);
  bool exact = lower_shares_discriminators (emitter->rules, instance->flags);
  uint32_t n_kept = 0;

  emitter->allowance += MAX_GROWTH;
  for (uint32_t i = 0; i < instance->callsites.length; i++)
    {
      struct afdo_callsite call = instance->callsites.items[i];
      const struct site *site = lower_find_site (
	caller, call.position,
	lower_node (emitter->lowering, call.callee->symbol));

      /* A call that was promoted to its likely targets is still indirect.  Of
	 several bodies at one call, the consumer would keep the first.  */
      bool several
	= (exact && i + 1 < instance->callsites.length && !call.callee->context
	   && !instance->callsites.items[i + 1].callee->context
	   && afdo_position_equal (instance->callsites.items[i + 1].position,
				   call.position));
      bool promoted
	= (emitter->rules->call_discriminators
	   && (several || lower_has_targets_at (instance, call.position)));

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

/* Give each function the sum of its out-of-line copies.  */

static void
outline_all (struct emitter *emitter)
{
  struct afdo_profile *gathered = emitter->lowering->gathered;

  AFDO_VEC_FOR_EACH (function, gathered->functions)
    outline_bodies (emitter, *function);
  for (size_t i = 0; i < emitter->lowering->n_nodes; i++)
    {
      struct source_function *node = &emitter->lowering->nodes[i];
      struct afdo_instance *moved = node->outlined;

      if (moved)
	{
	  afdo_instance_add (gathered,
			     afdo_profile_function (gathered, node->symbol),
			     moved, 1, 1);
	  afdo_instance_free (moved);
	}
    }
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
  struct source_function *caller
    = lower_node (emitter->lowering, from->symbol);

  afdo_instance_add_scalars (to, from, numerator, denominator);
  copy_counts (&to->counts, &from->counts, numerator, denominator);
  copy_counts (lower_cover (to), &from->lines, numerator, denominator);
  AFDO_VEC_FOR_EACH (target, from->targets)
    {
      const struct source_function *callee
	= lower_node (emitter->lowering, target->callee);
      afdo_count_add (
	afdo_targets_slot (&to->targets, target->position, callee->plain_name),
	afdo_count_scale (target->count, numerator, denominator));
    }
  if (depth + 1 >= AFDO_MAX_PROFILE_DEPTH)
    return;

  AFDO_VEC_FOR_EACH (call, from->callsites)
    {
      const struct site *site = lower_find_site (
	caller, call->position,
	lower_node (emitter->lowering, call->callee->symbol));
      copy_tree (emitter, lower_callee (to, site), call->callee, numerator,
		 denominator, depth + 1);
    }

  AFDO_VEC_FOR_EACH (call, from->calls)
    {
      const struct site *site = lower_find_site (
	caller, call->position, lower_node (emitter->lowering, call->callee));
      const struct afdo_instance *body = call->callee->function;
      uint64_t count = afdo_count_scale (call->count, numerator, denominator);

      if (emitter->rules->call_discriminators
	  && lower_has_targets_at (from, call->position))
	afdo_count_add (afdo_targets_slot (&to->targets, call->position,
					   site->callee->plain_name),
			count);
      else if (site->inline_it && body && emitter->allowance > 0)
	{
	  emitter->allowance--;
	  copy_tree (emitter, lower_callee (to, site), body, count,
		     MAX (MAX (body->head, call->count), 1), depth + 1);
	}
    }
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

bool
lower_afford_copy (struct emitter *emitter,
		   const struct afdo_instance *instance)
{
  uint64_t n = emitter->allowance ? count_instances (instance) : 1;
  bool affordable = n <= emitter->allowance;

  emitter->allowance = affordable ? emitter->allowance - n : 0;
  return affordable;
}

/* Return the lowered out-of-line tree of NODE in LOWERING, creating it if need
   be.  NODE must have a name for that.  */

static struct afdo_instance *
own_tree (struct lowering *lowering, const struct source_function *node)
{
  return node->shared_tree
	   ?: afdo_profile_function (lowering->lowered, node->own_name);
}

/* Plan to add the gathered tree FROM, times NUMERATOR / DENOMINATOR, to the
   lowered out-of-line tree of NODE, if it is to have one.  */

static void
plan_copy (struct copy_plan *plan, const struct source_function *node,
	   const struct afdo_instance *from, uint64_t numerator,
	   uint64_t denominator)
{
  struct lowering *lowering = plan->emitter.lowering;

  if (node->own_name)
    AFDO_VEC_PUSH (plan->copies[lower_shard (lowering, node->symbol)],
		   (struct copy){ own_tree (lowering, node), from, numerator,
				  denominator });
}

/* Give the tree FROM of NODE to those that were folded into it too.  */

static void
plan_folded (struct copy_plan *plan, const struct source_function *node,
	     const struct afdo_instance *from)
{
  for (const struct source_function *folded = node->first_folded; folded;
       folded = folded->next_folded)
    if (lower_afford_copy (&plan->emitter, from))
      plan_copy (plan, folded, from, 1, 1);
}

/* Add the bodies inlined in the tree INSTANCE to their functions' own profiles
   too, where those would be empty.  A consumer that does not offline loses the
   body of a call that it cannot inline, and only finds a nested call to inline
   in time if the callee's own profile has it.  A calling context may be one
   that it cannot inline, so a little of each keeps its paths from going
   cold.  */

static void
plan_fallbacks (struct copy_plan *plan, const struct afdo_instance *instance)
{
  struct emitter *emitter = &plan->emitter;

  AFDO_VEC_FOR_EACH (call, instance->callsites)
    {
      const struct source_function *callee
	= lower_node (emitter->lowering, call->callee->symbol);
      const struct afdo_instance *own = callee->symbol->function;

      if (!emitter->rules->offlines && call->callee->head != 0
	  && (!own || own->head == 0 || callee->unmangled)
	  && lower_afford_copy (emitter, call->callee))
	plan_copy (plan, callee, call->callee, 1, 1);
      else if (!emitter->rules->offlines && call->callee->context
	       && lower_afford_copy (emitter, call->callee))
	plan_copy (plan, callee, call->callee, 1, MIN_KEPT_SHARE);
      plan_folded (plan, callee, call->callee);
      plan_fallbacks (plan, call->callee);
    }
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

/* Copy the out-of-line tree of NODE to TO.  The consumer may be unable to
   inline its calls as planned.  If it then moves their bodies back, leave out
   their share here.  */

static void
copy_function (struct emitter *emitter, struct afdo_instance *to,
	       const struct source_function *node)
{
  const struct afdo_instance *function = node->symbol->function;
  uint64_t head = function->head;

  if (emitter->rules->offlines && node->calls_inlined != 0 && head != 0
      && node->own_name == node->inline_name)
    copy_tree (emitter, to, function,
	       MAX (head - MIN (node->calls_inlined, head),
		    afdo_count_scale (head, 1, MIN_KEPT_SHARE)),
	       head, 0);
  else
    copy_tree (emitter, to, function, 1, 1, 0);
}

/* Make the planned copies of SHARD, by the copy_plan CONTEXT.  */

static bool
copy_shard (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t shard)
{
  struct copy_plan *plan = context;

  AFDO_VEC_FOR_EACH (copy, plan->copies[shard])
    copy_tree (&plan->emitters[shard], copy->to, copy->from, copy->numerator,
	       copy->denominator, 0);
  AFDO_VEC_FREE (plan->copies[shard]);
  return true;
}

/* Likewise complete the lowered trees of SHARD.  */

static bool
finish_shard (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t shard)
{
  struct copy_plan *plan = context;
  struct emitter *emitter = &plan->emitters[shard];
  const struct lowering *lowering = emitter->lowering;

  for (size_t i = shard; i < lowering->n_nodes; i += lowering->n_shards)
    {
      const struct source_function *node = &lowering->nodes[i];
      struct afdo_instance *tree
	= node->own_name ? node->shared_tree ?: node->own_name->function
			 : NULL;

      if (node->is_written)
	copy_function (emitter, tree, node);

      /* Only the calls that are inlined can still need it.  */
      if (node->symbol->function && !node->first_inlined)
	afdo_instance_clear (node->symbol->function);
      if (tree)
	lower_finish_function (emitter, tree, node);
    }
  return true;
}

void
lower_emit (struct lowering *lowering)
{
  struct copy_plan plan
    = { .emitter = { lowering, lowering->rules, MAX_GROWTH_BASE } };

  outline_all (&plan.emitter);
  for (size_t i = 0; i < lowering->n_nodes; i++)
    {
      struct source_function *node = &lowering->nodes[i];
      const struct afdo_instance *function = node->symbol->function;

      if (!function)
	continue;
      node->is_written
	= node->own_name && is_worth_writing (lowering->rules, function);
      if (node->is_written)
	own_tree (lowering, node);
      plan_folded (&plan, node, function);
      plan_fallbacks (&plan, function);
    }

  plan.emitter.allowance /= lowering->n_shards;
  for (size_t i = 0; i < lowering->n_shards; i++)
    plan.emitters[i] = plan.emitter;
  afdo_parallel_for (lowering->jobs, lowering->n_shards, copy_shard, &plan);
  afdo_parallel_for (lowering->jobs, lowering->n_shards, finish_shard, &plan);
  lower_join_namesakes (lowering);

  if (!lowering->rules->all_is_hot)
    lowering->lowered->hot_count = lowering->hot_count;
}
