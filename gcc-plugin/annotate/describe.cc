/* Describing a function to the matching code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The description of a CFG must come out the same in the build that is sampled
   and in the one that uses the profile, with or without -g.  So it leaves out
   debug statements, line numbers, and every name or number that GCC makes
   up.  */

#include "annotate/annotate.h"

/* How many definitions deep a test's operands are followed.  This is part of
   the format: other values give other hashes.  */
static const int TEST_DEPTH = 3;

bool
describable_p (cgraph_node *node)
{
  return (node->has_gimple_body_p () && gimple_has_body_p (node->decl)
	  && !node->inlined_to && opt_for_fn (node->decl, optimize)
	  && gimple_in_ssa_p (DECL_STRUCT_FUNCTION (node->decl))
	  && DECL_SOURCE_LOCATION (node->decl) != BUILTINS_LOCATION);
}

const char *
symbol_name (tree decl)
{
  const char *name = IDENTIFIER_POINTER (DECL_ASSEMBLER_NAME (decl));
  return name + (*name == '*');
}

std::vector<gimple *>
statements_of (basic_block bb)
{
  std::vector<gimple *> statements;

  if (bb->index >= NUM_FIXED_BLOCKS && !(bb->flags & BB_RTL))
    for (auto gsi = gsi_start_bb (bb); !gsi_end_p (gsi); gsi_next (&gsi))
      statements.push_back (gsi_stmt (gsi));
  return statements;
}

static afdo_name
name_of (tree decl)
{
  return { symbol_name (decl),
	   DECL_NAME (decl) ? IDENTIFIER_POINTER (DECL_NAME (decl)) : "" };
}

static hashval_t
combine (hashval_t a, hashval_t b)
{
  return iterative_hash_hashval_t (a, b);
}

/* Return a hash of the name that the source gives DECL, which may be NULL.  */

static hashval_t
hash_decl (tree decl)
{
  if (!decl || !DECL_NAME (decl)
      || (DECL_ARTIFICIAL (decl) && TREE_CODE (decl) != FUNCTION_DECL))
    return 1;

  const char *name = IDENTIFIER_POINTER (DECL_NAME (decl));
  return iterative_hash (name, afdo_stem_length (name), 0) | 1;
}

static hashval_t hash_statement (gimple *, int);

/* Return a hash of OPERAND.  A temporary stands for its definition, up to
   DEPTH of them.  */

static hashval_t
hash_operand (tree operand, int depth)
{
  if (!operand)
    return 0;
  if (DECL_P (operand))
    return hash_decl (operand);
  if (TREE_CODE (operand) == INTEGER_CST)
    return TREE_INT_CST_LOW (operand);
  if (TREE_CODE (operand) == SSA_NAME)
    {
      hashval_t name = hash_decl (SSA_NAME_VAR (operand));
      return (name == 1 && depth > 0
		? hash_statement (SSA_NAME_DEF_STMT (operand), depth - 1)
		: name);
    }

  hashval_t hash = TREE_CODE (operand);
  if (EXPR_P (operand))
    for (int i = 0; i < MIN (TREE_OPERAND_LENGTH (operand), 2); i++)
      hash = combine (hash_operand (TREE_OPERAND (operand, i), depth), hash);
  return hash;
}

/* Return a hash of the operation CODE on LEFT and RIGHT that does not depend
   on their order, which GCC takes from the numbers of SSA names.  */

static hashval_t
hash_binary (tree_code code, tree left, tree right, int depth)
{
  hashval_t a = hash_operand (left, depth), b = hash_operand (right, depth);

  if (TREE_CODE_CLASS (code) == tcc_comparison && a > b)
    code = swap_tree_comparison (code), std::swap (a, b);
  else if (commutative_tree_code (code) && a > b)
    std::swap (a, b);
  return combine (combine (a, b), code);
}

/* A test, which is NEGATED or not.  */

struct comparison
{
  tree_code code;
  tree left, right;
  bool negated;
};

/* If TEST only asks for the truth of what another statement computed, make it
   ask that statement's question, and return true.  */

static bool
look_through (comparison *test)
{
  if ((test->code != EQ_EXPR && test->code != NE_EXPR)
      || !integer_zerop (test->right) || TREE_CODE (test->left) != SSA_NAME)
    return false;

  gimple *stmt = SSA_NAME_DEF_STMT (test->left);
  if (gimple_call_builtin_p (stmt, BUILT_IN_EXPECT)
      || gimple_call_internal_p (stmt, IFN_BUILTIN_EXPECT))
    {
      test->left = gimple_call_arg (stmt, 0);
      return true;
    }
  if (!is_gimple_assign (stmt))
    return false;

  tree_code code = gimple_assign_rhs_code (stmt);
  tree operand = gimple_assign_rhs1 (stmt);
  if (TREE_CODE_CLASS (code) == tcc_comparison)
    *test = { code, operand, gimple_assign_rhs2 (stmt),
	      test->negated != (test->code == EQ_EXPR) };
  else if ((CONVERT_EXPR_CODE_P (code) || code == BIT_NOT_EXPR)
	   && TREE_CODE (TREE_TYPE (operand)) == BOOLEAN_TYPE)
    *test = { test->code, operand, test->right,
	      test->negated != (code == BIT_NOT_EXPR) };
  else
    return false;
  return true;
}

/* Return a hash of COND that is the same for its negation.  Set *NEGATED for
   just one of the two.  */

static hashval_t
hash_condition (gcond *cond, int depth, bool *negated)
{
  comparison test = { gimple_cond_code (cond), gimple_cond_lhs (cond),
		      gimple_cond_rhs (cond), false };

  while (look_through (&test))
    ;
  if (hash_operand (test.left, depth) > hash_operand (test.right, depth))
    test = { swap_tree_comparison (test.code), test.right, test.left,
	     test.negated };

  tree_code inverse = invert_tree_comparison (test.code, false);
  *negated = test.negated != (inverse < test.code);
  return hash_binary (MIN (test.code, inverse), test.left, test.right, depth);
}

static hashval_t
hash_statement (gimple *stmt, int depth)
{
  bool negated;

  if (gcond *cond = dyn_cast<gcond *> (stmt))
    return hash_condition (cond, depth, &negated);
  if (gswitch *swtch = dyn_cast<gswitch *> (stmt))
    return combine (hash_operand (gimple_switch_index (swtch), depth),
		    GIMPLE_SWITCH);
  if (gassign *assign = dyn_cast<gassign *> (stmt))
    return combine (hash_operand (gimple_assign_lhs (assign), 0),
		    hash_binary (gimple_assign_rhs_code (assign),
				 gimple_assign_rhs1 (assign),
				 gimple_assign_rhs2 (assign), depth));

  hashval_t hash = gimple_code (stmt);
  if (gcall *call = dyn_cast<gcall *> (stmt))
    {
      hash = combine (hash_operand (gimple_call_fn (call), depth), hash);
      for (unsigned i = 0; i < gimple_call_num_args (call); i++)
	hash = combine (hash_operand (gimple_call_arg (call, i), 0), hash);
    }
  return hash;
}

/* Return true if STMT stands for no code.  */

static bool
codeless_p (gimple *stmt)
{
  return (is_gimple_debug (stmt) || gimple_clobber_p (stmt)
	  || gimple_code (stmt) == GIMPLE_LABEL
	  || gimple_code (stmt) == GIMPLE_NOP
	  || gimple_code (stmt) == GIMPLE_PREDICT);
}

/* Return STMT if it calls a function, or else NULL.  */

static gcall *
as_real_call (gimple *stmt)
{
  gcall *call = dyn_cast<gcall *> (stmt);
  return call && !gimple_call_internal_p (call) ? call : nullptr;
}

description::description (cgraph_node *described, const unit_description *unit)
    : afdo_function (), node (described), m_unit (unit)
{
  tree decl = node->decl;
  expanded_location place = expand_location (DECL_SOURCE_LOCATION (decl));

  name = name_of (decl);
  file = place.file ? place.file : "";
  line = place.line;
  shared
    = (TREE_PUBLIC (decl) && (DECL_COMDAT (decl) || DECL_EXTERNAL (decl)));
  local = !TREE_PUBLIC (decl);
  if (local && DECL_NAME (decl) && !DECL_ARTIFICIAL (decl)
      && symtab->state < EXPANSION)
    m_debug_name = lang_hooks.dwarf_name (decl, 0) ?: "";
  debug_name = m_debug_name.c_str ();

  /* A part is local, but its name and its origin are its function's.  */
  if (node->split_part && DECL_ABSTRACT_ORIGIN (decl))
    {
      tree origin = DECL_ABSTRACT_ORIGIN (decl);
      local = !TREE_PUBLIC (origin);
      shared = TREE_PUBLIC (origin) && DECL_COMDAT (origin);
    }
}

unsigned
description::slot (edge e) const
{
  unsigned index = m_blocks[slot (e->src)].first_edge;

  while (edges[index] != e)
    index++;
  return blocks.size () + index;
}

/* Add CALL to the description.  */

void
description::add_call (gcall *call)
{
  tree decl = gimple_call_fndecl (call);
  cgraph_node *callee = m_unit && decl ? cgraph_node::get (decl) : nullptr;

  calls.push_back (call);
  m_calls.push_back (decl ? hash_decl (decl) : AFDO_INDIRECT_CALL);
  callees.push_back (
    callee ? afdo_callee{ symbol_name (decl), m_unit->find (callee) }
	   : afdo_callee{});
}

/* Add the statements and edges of BB to the description.  */

void
description::add_block (basic_block bb)
{
  afdo_cfg_block block
    = { 0, 0, (uint32_t) edges.size (), (uint32_t) calls.size () };
  bool negated = false;
  rtx_insn *insn;

  if (bb->flags & BB_RTL && bb->index >= NUM_FIXED_BLOCKS)
    FOR_BB_INSNS (bb, insn)
      if (NONDEBUG_INSN_P (insn))
	block.content = combine (recog_memoized (insn), block.content) | 1;
  for (gimple *stmt : statements_of (bb))
    {
      if (codeless_p (stmt))
	continue;

      block.content = combine (hash_statement (stmt, 0), block.content) | 1;
      if (gcond *cond = dyn_cast<gcond *> (stmt))
	block.test = hash_condition (cond, TEST_DEPTH, &negated) | 1;
      else if (is_a<gswitch *> (stmt))
	block.test = hash_statement (stmt, TEST_DEPTH) | 1;
      if (gcall *call = as_real_call (stmt))
	add_call (call);
    }

  for (unsigned i = 0; i < EDGE_COUNT (bb->succs); i++)
    edges.push_back (EDGE_SUCC (bb, i));
  if (EDGE_COUNT (bb->succs) == 2
      && (edges.back ()->flags
	  & (negated ? EDGE_FALSE_VALUE : EDGE_TRUE_VALUE)))
    std::swap (edges[block.first_edge], edges.back ());
  m_blocks.push_back (block);
}

/* Note GCC's static estimates.  Without any, all edges are alike.  */

void
description::read_guesses ()
{
  profile_count entry = ENTRY_BLOCK_PTR_FOR_FN (cfun)->count;

  m_guesses.clear ();
  for (basic_block bb : blocks)
    m_guesses.push_back (entry.nonzero_p () && bb->count.initialized_p ()
			   ? bb->count.to_sreal_scale (entry).to_double ()
			   : 1);
  for (edge e : edges)
    {
      profile_probability probability = e->probability;
      double guess = 1.0 / EDGE_COUNT (e->src->succs);

      if (probability == profile_probability::never ())
	guess = 0;
      else if (probability.initialized_p ())
	guess = (double) MAX (probability.to_reg_br_prob_base (), 1)
		/ REG_BR_PROB_BASE;
      m_guesses.push_back (guess);
    }
  body.guesses = m_guesses.data ();
}

void
description::read_cfg ()
{
  basic_block bb;

  blocks = { ENTRY_BLOCK_PTR_FOR_FN (cfun), EXIT_BLOCK_PTR_FOR_FN (cfun) };
  FOR_EACH_BB_FN (bb, cfun)
    blocks.push_back (bb);

  edges.clear ();
  calls.clear ();
  callees.clear ();
  m_blocks.clear ();
  m_edges.clear ();
  m_calls.clear ();
  m_numbers.assign (last_basic_block_for_fn (cfun), 0);
  for (unsigned i = 0; i < blocks.size (); i++)
    {
      m_numbers[blocks[i]->index] = i;
      add_block (blocks[i]);
    }
  m_blocks.push_back (
    { 0, 0, (uint32_t) edges.size (), (uint32_t) calls.size () });
  for (edge e : edges)
    m_edges.push_back (slot (e->dest));

  body.cfg = { (uint32_t) blocks.size (), (uint32_t) edges.size (),
	       (uint32_t) calls.size (),  m_blocks.data (),
	       m_edges.data (),		  m_calls.data () };
  body.callees = callees.data ();
  read_guesses ();
}

/* Return the lexical block of the innermost inlined call that BLOCK is in.
   Either may be NULL.  */

static tree
inlined_call_of (tree block)
{
  for (; block && TREE_CODE (block) == BLOCK;
       block = BLOCK_SUPERCONTEXT (block))
    if (inlined_function_outer_scope_p (block))
      return block;
  return NULL_TREE;
}

/* Return the scope that the lexical BLOCK, which may be NULL, is in.  */

unsigned
description::scope_of (tree block)
{
  block = inlined_call_of (block);
  if (!block)
    return 0;

  auto known = m_scope_numbers.find (block);
  if (known != m_scope_numbers.end ())
    return known->second;

  unsigned parent = scope_of (BLOCK_SUPERCONTEXT (block));
  tree callee = block_ultimate_origin (block);
  if (!callee || TREE_CODE (callee) != FUNCTION_DECL)
    return m_scope_numbers[block] = parent;

  location_t location = BLOCK_SOURCE_LOCATION (block);
  unsigned scope = m_scopes.size ();
  m_scopes.push_back (callee);

  afdo_statement call = {};
  call.kind = AFDO_STATEMENT_INLINED;
  call.scope = parent;
  call.line = (int16_t) (LOCATION_LINE (location)
			 - DECL_SOURCE_LINE (m_scopes[parent]));
  call.discriminator = inlined_call_discriminator (location);
  call.index = scope;
  call.callee = name_of (callee);
  m_statements.push_back (call);
  return m_scope_numbers[block] = scope;
}

/* Add the scopes that have code in BB.  */

void
description::add_scopes (basic_block bb)
{
  for (gimple *stmt : statements_of (bb))
    if (!codeless_p (stmt))
      scope_of (gimple_block (stmt));
  for (gphi_iterator gpi = gsi_start_nonvirtual_phis (bb); !gsi_end_p (gpi);
       gsi_next_nonvirtual_phi (&gpi))
    for (unsigned i = 0; i < gimple_phi_num_args (gpi.phi ()); i++)
      scope_of (LOCATION_BLOCK (gimple_phi_arg_location (gpi.phi (), i)));
}

/* Return true if STMT marks a statement in a scope that has code.  Whether GCC
   still has the markers of any other depends on -g.  */

bool
description::live_marker_p (gimple *stmt) const
{
  /* Those that carry tags are in no line.  */
  if (!gimple_debug_begin_stmt_p (stmt) || gimple_lineno (stmt) == 0)
    return false;

  tree call = inlined_call_of (gimple_block (stmt));
  return !call || m_scope_numbers.count (call);
}

/* Add STATEMENT, which is at LOCATION, unless that is in no line.  */

void
description::add_statement (afdo_statement statement, location_t location)
{
  expanded_location place = expand_location (location);

  if (place.line == 0)
    return;
  statement.scope = scope_of (LOCATION_BLOCK (location));

  /* A profile has 16 bits for the difference.  */
  statement.line
    = (int16_t) (place.line - DECL_SOURCE_LINE (m_scopes[statement.scope]));
  statement.discriminator = location_discriminator (location);
  statement.column = place.column;
  if (!statement.callee.symbol)
    statement.callee = { "", "" };
  m_statements.push_back (statement);
}

/* Return true if the source has the statement A before B.  */

static bool
written_before_p (gimple *a, gimple *b)
{
  expanded_location first = expand_location (gimple_location (a));
  expanded_location second = expand_location (gimple_location (b));

  return (first.file == second.file
	  && (std::tie (first.line, first.column)
	      < std::tie (second.line, second.column)));
}

/* Return true if a computed goto leads to BB.  */

static bool
computed_goto_target_p (basic_block bb)
{
  for (edge e : bb->preds)
    if (ggoto *jump = last_statement<ggoto> (e->src))
      if (computed_goto_p (jump))
	return true;
  return false;
}

/* Return the first block of the case of a computed goto that BB is in, unless
   it is in a loop there, or else the entry.  */

static basic_block
case_around (basic_block bb)
{
  if (dom_info_available_p (CDI_DOMINATORS))
    for (basic_block start = bb; start;
	 start = get_immediate_dominator (CDI_DOMINATORS, start))
      if (computed_goto_target_p (start)
	  && start->loop_father == bb->loop_father)
	return start;
  return ENTRY_BLOCK_PTR_FOR_FN (cfun);
}

/* Add the statements of BB.  */

void
description::add_statements (basic_block bb)
{
  unsigned next_call = m_blocks[slot (bb)].first_call;

  /* The label that no code has followed yet, if any.  */
  gimple *label = nullptr;
  unsigned case_block = slot (case_around (bb));
  bool begins_case = case_block == slot (bb);

  for (gimple *stmt : statements_of (bb))
    {
      afdo_statement statement = {};

      if (!is_gimple_debug (stmt))
	label = is_a<glabel *> (stmt) ? stmt : nullptr;
      statement.slot = slot (bb);
      statement.case_block = case_block;
      statement.displaced = label && written_before_p (stmt, label);
      if (live_marker_p (stmt))
	{
	  statement.kind = AFDO_STATEMENT_MARKER;
	  if (!statement.displaced)
	    statement.begins_case = std::exchange (begins_case, false);
	}
      else if (codeless_p (stmt))
	continue;
      else if (as_real_call (stmt))
	{
	  statement.kind = AFDO_STATEMENT_CALL;
	  statement.index = next_call++;
	  if (tree callee = gimple_call_fndecl (stmt))
	    statement.callee = name_of (callee);
	}
      else if (is_a<gcond *> (stmt) || is_a<gswitch *> (stmt))
	statement.kind = AFDO_STATEMENT_BRANCH;
      else
	statement.kind = AFDO_STATEMENT_OTHER;
      add_statement (statement, gimple_location (stmt));
    }

  /* The assignment of a constant survives only as an argument of a PHI.  */
  for (gphi_iterator gpi = gsi_start_phis (bb); !gsi_end_p (gpi);
       gsi_next (&gpi))
    for (unsigned i = 0; i < gimple_phi_num_args (gpi.phi ()); i++)
      if (is_gimple_min_invariant (gimple_phi_arg_def (gpi.phi (), i)))
	{
	  afdo_statement statement = {};
	  statement.kind = AFDO_STATEMENT_OTHER;
	  statement.slot = slot (EDGE_PRED (bb, i));
	  add_statement (statement, gimple_phi_arg_location (gpi.phi (), i));
	}
}

/* Return true if A sorts before B.  */

static bool
statement_before_p (const afdo_statement &a, const afdo_statement &b)
{
  return (std::tie (a.scope, a.line, a.discriminator, a.column)
	  < std::tie (b.scope, b.line, b.discriminator, b.column));
}

void
description::read_statements ()
{
  basic_block bb;

  m_statements.clear ();
  m_scope_numbers.clear ();
  m_scopes = { node->decl };
  free_dominance_info (CDI_DOMINATORS);
  FOR_EACH_BB_FN (bb, cfun)
    {
      add_scopes (bb);
      if (computed_goto_target_p (bb)
	  && !dom_info_available_p (CDI_DOMINATORS))
	calculate_dominance_info (CDI_DOMINATORS);
    }
  FOR_EACH_BB_FN (bb, cfun)
    add_statements (bb);
  free_dominance_info (CDI_DOMINATORS);

  /* The prologue and the epilogue have the lines of the braces.  */
  afdo_statement brace = {};
  brace.kind = AFDO_STATEMENT_OTHER;
  brace.slot = AFDO_ENTRY_BLOCK;
  add_statement (brace, LOCATION_LOCUS (cfun->function_start_locus));
  brace.slot = AFDO_EXIT_BLOCK;
  add_statement (brace, LOCATION_LOCUS (cfun->function_end_locus));

  std::stable_sort (m_statements.begin (), m_statements.end (),
		    statement_before_p);
  body.statements = m_statements.data ();
  body.n_statements = m_statements.size ();
  body.n_scopes = m_scopes.size ();
}
