/* Handing counts to GCC.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A matched function is left as -fprofile-use would leave it, except for the
   zeros that the samples do not make sure of.  Those are marked as guesses,
   so their code is optimized for size but stays where it is.  */

#include "annotate/annotate.h"

/* The most targets of one call that GCC is told of.  It promotes one only
   if that takes over half of the calls that the earlier ones leave.  */
static const unsigned MAX_TARGETS = 4;

/* Return the number by which GCC is to know the function SYMBOL.  Its own
   depend on the unit of a local function, which the caller cannot know.  */

static int
profile_id (const char *symbol)
{
  return MAX (afdo_hash_function (symbol) & 0x7fffffff, 1);
}

void
set_profile_ids ()
{
  cgraph_node *node;

  /* A direct call of a nested function would lack its static chain.  */
  FOR_EACH_DEFINED_FUNCTION (node)
    if ((node->has_gimple_body_p () || node->thunk) && !node->split_part
	&& !DECL_STATIC_CHAIN (node->decl))
      node->profile_id = profile_id (symbol_name (node->decl));
}

/* GCC takes just the hottest 99% there.  Where one loop has most of that, the
   rest of the program would be optimized for size.  */

void
limit_hot_threshold (gcov_type max_count)
{
  if (profile_info && param_hot_bb_count_fraction != 0
      && !global_options_set.x_param_hot_bb_count_ws_permille)
    set_hot_bb_threshold (
      MIN (get_hot_bb_threshold (), max_count / param_hot_bb_count_fraction));
}

/* Give CALL the N TARGETS, from which the "ipa-profile" pass will make it
   speculative, in this unit or at link time.  */

static void
attach_targets (gcall *call, const afdo_call_target *targets, unsigned n)
{
  gcov_type total = 0;

  for (unsigned i = 0; i < n; i++)
    total = MIN (total + (gcov_type) targets[i].count, INT64_MAX / 4);

  /* The rest of the calls went to other binaries.  */
  profile_count calls = gimple_bb (call)->count.ipa ();
  if (total == 0 || !calls.nonzero_p ())
    return;
  total = MAX (total, calls.to_gcov_type ());
  n = MIN (n, MAX_TARGETS);

  histogram_value histogram = gimple_alloc_histogram_value (
    cfun, HIST_TYPE_INDIR_CALL, call, gimple_call_fn (call));
  gcov_type *counters = XNEWVEC (gcov_type, 2 + 2 * n);
  histogram->n_counters = 2 + 2 * n;
  histogram->hvalue.counters = counters;
  *counters++ = total;
  *counters++ = n;
  for (unsigned i = 0; i < n; i++)
    {
      *counters++ = profile_id (targets[i].symbol);
      *counters++ = targets[i].count;
    }
  gimple_add_histogram_value (cfun, call, histogram);
}

/* Give the indirect calls of FUNCTION their targets.  */

static void
apply_targets (const description &function)
{
  const afdo_match &match = function.match;

  for (unsigned i = 0, end; i < match.n_targets; i = end)
    {
      unsigned call = match.targets[i].call;
      for (end = i; end < match.n_targets && match.targets[end].call == call;)
	end++;
      if (call < function.calls.size ()
	  && !gimple_call_fndecl (function.calls[call]))
	attach_targets (function.calls[call], &match.targets[i], end - i);
    }
}

/* Set the probabilities of the edges out of BLOCK of FUNCTION, which ran.  */

static void
apply_probabilities (const description &function, unsigned block)
{
  const afdo_cfg *cfg = &function.body.cfg;
  const afdo_match &match = function.match;
  uint64_t total = 0;
  bool uncertain = false;

  AFDO_FOR_EACH_EDGE (index, cfg, block)
    {
      unsigned slot = afdo_edge_slot (cfg, index);
      total += match.counts[slot];
      uncertain |= match.counts[slot] == 0 && !match.never[slot];
    }

  /* The last block of an endless loop can have more than its edges.  */
  if (total == 0)
    return;
  AFDO_FOR_EACH_EDGE (index, cfg, block)
    {
      profile_probability probability
	= profile_probability::probability_in_gcov_type (
	  match.counts[afdo_edge_slot (cfg, index)], total);
      function.edges[index]->probability
	= uncertain ? probability.guessed () : probability;
    }
}

/* Record how often each loop of FUNCTION goes round, before optimization
   blurs the counts.  */

static void
record_iterations (const description &function)
{
  const uint64_t *counts = function.match.counts;

  for (auto loop : loops_list (cfun, 0))
    {
      uint64_t entries = 0, repeats = 0;

      if (!loop->header)
	continue;
      for (edge e : loop->header->preds)
	(flow_bb_inside_loop_p (loop, e->src) ? repeats : entries)
	  += counts[function.slot (e)];
      if (entries == 0)
	continue;
      loop->any_estimate = false;
      record_niter_bound (loop, (repeats + entries - 1) / entries, true,
			  false);
    }
}

/* Give the blocks, edges, loops and calls of FUNCTION, which ran, the counts
   of its match.  */

static void
apply_flow (const description &function)
{
  const afdo_match &match = function.match;

  for (unsigned block = 0; block < function.blocks.size (); block++)
    {
      /* Two estimates may be equal by chance, so their difference must not
	 be a precise zero.  */
      profile_count count = profile_count::from_gcov_type (
	match.counts[block], match.never[block] ? PRECISE : ADJUSTED);

      /* Optimization can take a count that was only made up to connect others
	 down to a zero, which must not pass for a certain one.  */
      bool certain
	= (match.never[block]
	   || (match.counts[block] > 1 && match.method < AFDO_BY_CALLEES));
      function.blocks[block]->count = certain ? count : count.guessed ();
      apply_probabilities (function, block);
    }
  record_iterations (function);
  apply_targets (function);
}

/* Mark FUNCTION as one that did not run, for CERTAIN or not.  It keeps its
   static estimates.  */

static void
apply_never_executed (const description &function, bool certain)
{
  for (basic_block bb : function.blocks)
    if (!bb->count.initialized_p ())
      bb->count
	= certain ? profile_count::zero () : profile_count::guessed_zero ();
    else if (!(bb->count == profile_count::zero ()))
      bb->count
	= certain ? bb->count.global0 () : bb->count.global0adjusted ();
}

/* Give FUNCTION the counts that were guessed for it, and the odds by which
   they were.  */

static void
apply_guesses (const description &function)
{
  const afdo_match &match = function.match;

  for (basic_block bb : function.blocks)
    bb->count
      = profile_count::from_gcov_type (match.counts[function.slot (bb)])
	  .guessed ();
  for (unsigned index = 0; index < function.edges.size (); index++)
    if (unsigned slot = afdo_edge_slot (&function.body.cfg, index);
	match.odds[slot] != function.body.guesses[slot])
      function.edges[index]->probability
	= profile_probability::from_reg_br_prob_base (
	  MAX (match.odds[slot] * REG_BR_PROB_BASE, 1));
}

void
tidy_function ()
{
  /* Callees may have turned out not to return or throw since the early
     optimization of this function.  */
  execute_fixup_cfg ();
  cleanup_tree_cfg (TODO_update_ssa);
  if (need_ssa_update_p (cfun))
    update_ssa (TODO_update_ssa);
  free_dominance_info (CDI_DOMINATORS);
  free_dominance_info (CDI_POST_DOMINATORS);
  cgraph_edge::rebuild_edges ();
}

bool
apply_counts (const description &function, bool unexecuted_is_cold)
{
  gcc_assert (function.blocks.size ()
	      == (size_t) n_basic_blocks_for_fn (cfun));
  if (function.match.method > AFDO_NEVER_EXECUTED)
    apply_flow (function);
  else if (function.match.counts)
    apply_guesses (function);
  else if (function.match.method == AFDO_NEVER_EXECUTED
	   && !function.has_unknown_thunk
	   && !opt_for_fn (function.node->decl, flag_profile_partial_training))
    apply_never_executed (function, unexecuted_is_cold);
  else
    return false;

  function.node->count = ENTRY_BLOCK_PTR_FOR_FN (cfun)->count;
  profile_status_for_fn (cfun) = PROFILE_READ;
  update_max_bb_count ();
  compute_function_frequency ();
  return true;
}

bool
apply_late_flow (const description &function)
{
  if (function.match.method <= AFDO_NEVER_EXECUTED)
    return false;
  for (unsigned block = 0; block < function.blocks.size (); block++)
    {
      basic_block bb = function.blocks[block];
      uint64_t count = function.match.counts[block];

      /* As in apply_flow, a zero is only as certain as it was.  */
      if (count > 1)
	bb->count = profile_count::from_gcov_type (count, ADJUSTED);
      else if (count != 0 || !(bb->count == profile_count::zero ()))
	bb->count = profile_count::from_gcov_type (count).guessed ();
      apply_probabilities (function, block);
      if (bb->flags & BB_RTL && block >= NUM_FIXED_BLOCKS)
	update_br_prob_note (bb);
    }
  update_max_bb_count ();
  return true;
}

void
apply_machine_counts (afdo_unit *profile)
{
  description function (cgraph_node::get (current_function_decl));

  function.read_cfg ();
  afdo_match_machine (profile, &function);
  if (const char *message = afdo_unit_error (profile))
    fatal_error (UNKNOWN_LOCATION, "%s", message);
  if (apply_late_flow (function))
    {
      /* The first round may have missed it.  */
      if (function.node->frequency == NODE_FREQUENCY_UNLIKELY_EXECUTED)
	function.node->frequency = NODE_FREQUENCY_NORMAL;
      decide_function_section (current_function_decl);
      if (dump_enabled_p ())
	dump_printf_loc (
	  MSG_OPTIMIZED_LOCATIONS,
	  dump_user_location_t::from_function_decl (current_function_decl),
	  "laying out %s by its counts by machine block\n",
	  function.name.symbol);
    }
  afdo_match_clear (&function.match);
}
