/* Testing for the usual case of a switch first.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC makes a jump table whatever the counts are, and then forgets them: all
   its cases become equally likely, and the default one unlikely.  So a loop
   over characters takes an indirect jump, or two direct ones, for each plain
   letter.  Where most executions of a hot switch take one edge, a test in
   front of it lets them run straight on.  */

#include "optimize/optimize.h"

namespace
{

/* Some of the values of a switch.  */

struct value_set
{
  widest_int low, high;

  /* How many there are.  */
  widest_int size = 0;

  /* Bit N stands for LOW + N, as far as that goes.  */
  uint64_t mask = 0;

  void add (tree label);

  widest_int
  span () const
  {
    return high - low + 1;
  }
};

/* Add the values of the case LABEL, which are above all so far.  */

void
value_set::add (tree label)
{
  widest_int first = wi::to_widest (CASE_LOW (label));

  high
    = wi::to_widest (CASE_HIGH (label) ? CASE_HIGH (label) : CASE_LOW (label));
  if (size == 0)
    low = first;
  size += high - first + 1;
  if (wi::leu_p (span (), 64))
    mask |= ((UINT64_C (2) << (high - low).to_uhwi ())
	     - (UINT64_C (1) << (first - low).to_uhwi ()));
}

} // namespace

/* Return true if the case LABEL leads along the edge E.  */

static bool
leads_along_p (tree label, edge e)
{
  return label_to_block (cfun, CASE_LABEL (label)) == e->dest;
}

/* Return the values of the cases of SWTCH that lead along E if ALONG, or
   else of the others.  */

static value_set
values_of (gswitch *swtch, edge e, bool along)
{
  value_set values;

  for (unsigned i = 1; i < gimple_switch_num_labels (swtch); i++)
    if (leads_along_p (gimple_switch_label (swtch, i), e) == along)
      values.add (gimple_switch_label (swtch, i));
  return values;
}

/* Put CODE, and a test of LEFT against RIGHT by RELATION, before SWTCH.
   Return the edge from that to SWTCH, which is for a false test.  */

static edge
add_test (gswitch *swtch, gimple_seq code, tree_code relation, tree left,
	  tree right)
{
  gimple_stmt_iterator gsi = gsi_for_stmt (swtch);
  gcond *test = gimple_build_cond (relation, left, right, nullptr, nullptr);

  gimple_seq_add_stmt (&code, test);
  gimple_seq_set_location (code, gimple_location (swtch));
  gsi_insert_seq_before (&gsi, code, GSI_SAME_STMT);

  edge onward = split_block (gimple_bb (test), test);
  onward->flags = EDGE_FALSE_VALUE;
  return onward;
}

/* Make the test that ONWARD leaves go to BB if true, with PROBABILITY.  */

static void
add_true_edge (edge onward, basic_block bb, profile_probability probability)
{
  make_edge (onward->src, bb, EDGE_TRUE_VALUE)->probability = probability;
  onward->probability = probability.invert ();
}

/* Append to CODE the distance of the index of SWTCH from LOW, which wraps
   round for those below that, and return it.  */

static tree
build_offset (gimple_seq *code, gswitch *swtch, const widest_int &low)
{
  tree index = gimple_switch_index (swtch);
  tree type
    = build_nonstandard_integer_type (TYPE_PRECISION (TREE_TYPE (index)), 1);

  return gimple_build (code, MINUS_EXPR, type,
		       gimple_convert (code, type, index),
		       wide_int_to_tree (type, low));
}

/* Make SWTCH go to ARM at once, with PROBABILITY, if its index is in the span
   of VALUES.  If not INSIDE, it is the other way round.  */

static void
test_span (gswitch *swtch, const value_set &values, bool inside,
	   basic_block arm, profile_probability probability)
{
  gimple_seq code = nullptr;
  tree offset = build_offset (&code, swtch, values.low);
  tree last = wide_int_to_tree (TREE_TYPE (offset), values.span () - 1);

  add_true_edge (
    add_test (swtch, code, inside ? LE_EXPR : GT_EXPR, offset, last), arm,
    probability);
}

/* Likewise if it is one of VALUES, which fit in a word.  */

static void
test_bits (gswitch *swtch, value_set values, basic_block arm,
	   profile_probability probability)
{
  if (!wi::neg_p (values.low) && wi::ltu_p (values.high, BITS_PER_WORD))
    {
      values.mask <<= values.low.to_uhwi ();
      values.low = 0;
    }

  gimple_seq code = nullptr;
  tree offset = build_offset (&code, swtch, values.low);
  edge in_span
    = add_test (swtch, code, GT_EXPR, offset,
		wide_int_to_tree (TREE_TYPE (offset), values.span () - 1));

  code = nullptr;
  tree word = build_nonstandard_integer_type (BITS_PER_WORD, 1);
  tree bits = gimple_build (
    &code, RSHIFT_EXPR, word, build_int_cstu (word, values.mask),
    gimple_convert (&code, unsigned_type_node, offset));
  tree bit
    = gimple_build (&code, BIT_AND_EXPR, word, bits, build_one_cst (word));
  edge missed = add_test (swtch, code, NE_EXPR, bit, build_zero_cst (word));

  /* Nothing says which of the two tests the other values fail.  */
  add_true_edge (in_span, missed->dest,
		 probability.invert ().apply_scale (1, 2));
  add_true_edge (missed, arm, probability / in_span->probability);
  missed->src->count = in_span->count ();
}

/* Remove from SWTCH the edge E, which is not the default, and its cases.  */

static void
remove_cases (gswitch *swtch, edge e)
{
  unsigned n_labels = 1;

  for (unsigned i = 1; i < gimple_switch_num_labels (swtch); i++)
    if (tree label = gimple_switch_label (swtch, i); !leads_along_p (label, e))
      gimple_switch_set_label (swtch, n_labels++, label);
  gimple_switch_set_num_labels (swtch, n_labels);
  remove_edge (e);
}

/* Take executions of the PROBABILITY of its edge USUAL away from the block
   that this leaves.  */

static void
take_executions (edge usual, profile_probability probability)
{
  basic_block bb = usual->src;
  profile_probability rest = probability.invert ();

  bb->count = bb->count.apply_probability (rest);
  usual->probability -= probability;
  for (edge e : bb->succs)
    if (rest.to_reg_br_prob_base () > 0)
      e->probability /= rest;
    else
      e->probability = profile_probability::guessed_always ().apply_scale (
	1, EDGE_COUNT (bb->succs));
}

/* Put a test for the usual edge of SWTCH in front of it, and return true, if
   that pays.  */

static bool
peel_switch (gswitch *swtch)
{
  edge usual = EDGE_SUCC (gimple_bb (swtch), 0);

  for (edge e : gimple_bb (swtch)->succs)
    if (e->probability > usual->probability)
      usual = e;
  if (!usual->probability.initialized_p () || usual->flags & EDGE_ABNORMAL)
    return false;

  bool is_default = usual == gimple_switch_default_edge (cfun, swtch);
  value_set values = values_of (swtch, usual, !is_default);
  if (values.size == 0 || !wi::ltu_p (values.span (), INT_MAX))
    return false;

  /* The default may also be reached through a gap between the cases.  */
  bool whole = values.size == values.span ();
  profile_probability probability = usual->probability;
  if (is_default)
    probability = probability.apply_scale (values.size.to_shwi (),
					   values.span ().to_shwi ());
  else if (!whole && wi::gtu_p (values.span (), BITS_PER_WORD))
    return false;
  if (probability.to_reg_br_prob_base ()
      < (REG_BR_PROB_BASE
	 * (is_default ? MIN_DEFAULT_PROBABILITY : MIN_CASE_PROBABILITY)))
    return false;

  if (dump_enabled_p ())
    dump_printf_loc (MSG_OPTIMIZED_LOCATIONS, swtch,
		     "testing for the usual case of a switch in %s first\n",
		     symbol_name (current_function_decl));

  /* A new block has no PHI nodes to keep up.  */
  basic_block arm = split_edge (usual);
  usual = single_pred_edge (arm);
  if (is_default || whole)
    test_span (swtch, values, !is_default, arm, probability);
  else
    test_bits (swtch, values, arm, probability);
  take_executions (usual, probability);
  if (!is_default)
    remove_cases (swtch, usual);
  return true;
}

/* Return true if SWTCH is hot and large, and has an index that we can test. */

static bool
hot_switch_p (gswitch *swtch)
{
  tree index = gimple_switch_index (swtch);

  return (gimple_bb (swtch)->count.ipa ().nonzero_p ()
	  && !optimize_bb_for_size_p (gimple_bb (swtch))
	  && gimple_switch_num_labels (swtch) > MIN_CASES
	  && TREE_CODE (index) == SSA_NAME
	  && TYPE_PRECISION (TREE_TYPE (index)) <= BITS_PER_WORD);
}

void
peel_switches (const unit_description &unit)
{
  for (const description &function : unit.functions)
    {
      function_scope scope (function.node);
      std::vector<gswitch *> switches;
      basic_block bb;
      bool any = false;

      if (function.match.method <= AFDO_NEVER_EXECUTED
	  || !flag_value_profile_transformations)
	continue;
      FOR_EACH_BB_FN (bb, cfun)
	if (gswitch *swtch = last_statement<gswitch> (bb);
	    swtch && hot_switch_p (swtch))
	  switches.push_back (swtch);

      free_dominance_info (CDI_DOMINATORS);
      for (gswitch *swtch : switches)
	any |= peel_switch (swtch);
      if (any)
	{
	  loops_state_set (LOOPS_NEED_FIXUP);
	  tidy_function ();
	}
    }
}
