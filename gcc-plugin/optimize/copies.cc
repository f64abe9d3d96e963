/* Copying and clearing small blocks of memory in hot code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Two of GCC's ways with these take tens of cycles for one instruction.  Both
   remedies have been timed on x86 alone, so other targets are left as they
   are.  */

#include "optimize/optimize.h"

#ifdef I386_OPTS_H

/* Places in an object: bit N stands for the start of byte N.  */
typedef uint64_t cut_set;

/* Set up *REF for EXPRESSION.  Return true if its place and size within its
   base are constant.  */

static bool
fixed_reference_p (ao_ref *ref, tree expression)
{
  ao_ref_init (ref, expression);
  ao_ref_base (ref);
  return ref->max_size_known_p () && known_eq (ref->size, ref->max_size);
}

/* If STMT stores at most a word in SOURCE, return where that begins and ends.
 */

static cut_set
cuts_of_store (ao_ref *source, gimple *stmt)
{
  ao_ref part;

  if (!gimple_assign_single_p (stmt) || gimple_clobber_p (stmt)
      || !fixed_reference_p (&part, gimple_assign_lhs (stmt))
      || !operand_equal_p (part.base, source->base)
      || known_gt (part.size, BITS_PER_WORD)
      || !known_subrange_p (part.offset, part.size, source->offset,
			    source->size))
    return 0;

  int begin = (part.offset - source->offset).to_constant ();
  int end = begin + part.size.to_constant ();
  return ((cut_set) 1 << begin / BITS_PER_UNIT
	  | (cut_set) 1 << CEIL (end, BITS_PER_UNIT));
}

/* Return the state of memory that most often comes before DEFINITION.  */

static tree
usual_vuse (gimple *definition)
{
  if (!is_a<gphi *> (definition))
    return gimple_vuse (definition);

  edge usual = EDGE_PRED (gimple_bb (definition), 0);
  for (edge e : gimple_bb (definition)->preds)
    if (e->count () > usual->count ())
      usual = e;
  return PHI_ARG_DEF_FROM_EDGE (definition, usual);
}

/* Return the cuts of all the stores in SOURCE that come just before COPY.  */

static cut_set
recent_cuts (ao_ref *source, gimple *copy)
{
  cut_set cuts = 0;
  gimple *stmt = copy;

  for (int n = 0; n < RECENT_STORES; n += !gimple_clobber_p (stmt))
    {
      stmt = SSA_NAME_DEF_STMT (usual_vuse (stmt));
      if (gimple_nop_p (stmt) || is_gimple_call (stmt))
	break;
      cuts |= cuts_of_store (source, stmt);
    }
  return cuts;
}

/* Put in front of COPY a copy of just its LENGTH bytes at OFFSET.  */

static void
copy_piece (gassign *copy, int offset, int length)
{
  tree type = build_nonstandard_integer_type (length * BITS_PER_UNIT, true);
  auto piece = [&] (tree whole) {
    return build3 (BIT_FIELD_REF, type, unshare_expr (whole), TYPE_SIZE (type),
		   bitsize_int (offset * BITS_PER_UNIT));
  };
  tree value = make_ssa_name (type);
  gassign *load
    = gimple_build_assign (value, piece (gimple_assign_rhs1 (copy)));
  gassign *store
    = gimple_build_assign (piece (gimple_assign_lhs (copy)), value);
  gimple_stmt_iterator gsi = gsi_for_stmt (copy);

  gimple_set_vdef (store, make_ssa_name (gimple_vop (cfun), store));
  for (gassign *stmt : { load, store })
    {
      gimple_set_location (stmt, gimple_location (copy));
      gimple_set_vuse (stmt, gimple_vuse (copy));
      gsi_insert_before (&gsi, stmt, GSI_SAME_STMT);
    }
  SET_USE (gimple_vuse_op (copy), gimple_vdef (store));
}

/* A load waits until a store has reached the cache, unless it lies within that
   store.  So if parts of the source of COPY have just been stored, copy it in
   pieces that match them, and not in vectors.  */

static void
split_copy (gassign *copy)
{
  tree to = gimple_assign_lhs (copy);
  HOST_WIDE_INT size = int_size_in_bytes (TREE_TYPE (to));
  ao_ref source, target;

  /* A base class may be smaller than its type.  */
  ao_ref_init (&target, to);
  ao_ref_base (&target);
  if (!IN_RANGE (size, 2 * UNITS_PER_WORD, MAX_SPLIT_COPY)
      || !fixed_reference_p (&source, gimple_assign_rhs1 (copy))
      || maybe_ne (source.size, size * BITS_PER_UNIT)
      || maybe_ne (target.size, source.size))
    return;

  cut_set cuts = recent_cuts (&source, copy);
  if (cuts == 0)
    return;
  if (dump_enabled_p ())
    dump_printf_loc (MSG_OPTIMIZED_LOCATIONS, copy,
		     "copying in pieces what %s has just stored\n",
		     symbol_name (current_function_decl));
  cuts |= (cut_set) 1 << size;
  for (int offset = 0, length; offset < size; offset += length)
    {
      length
	= 1 << floor_log2 (MIN (ctz_hwi (cuts >> (offset + 1)) + 1,
				UNITS_PER_WORD - offset % UNITS_PER_WORD));
      copy_piece (copy, offset, length);
    }

  gimple_stmt_iterator gsi = gsi_for_stmt (copy);
  unlink_stmt_vdef (copy);
  gsi_remove (&gsi, true);
  release_defs (copy);
}

/* Return true if STMT is a plain copy of an aggregate in memory.  */

static bool
aggregate_copy_p (gimple *stmt)
{
  return (gimple_assign_load_p (stmt) && gimple_store_p (stmt)
	  && gimple_vdef (stmt) && !gimple_has_volatile_ops (stmt)
	  && !stmt_could_throw_p (cfun, stmt)
	  && TYPE_MODE (TREE_TYPE (gimple_assign_lhs (stmt))) == BLKmode);
}

void
split_copies ()
{
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    if (bb->count.ipa ().nonzero_p () && optimize_bb_for_speed_p (bb))
      for (gimple *stmt : statements_of (bb))
	if (aggregate_copy_p (stmt))
	  split_copy (as_a<gassign *> (stmt));
}

/* True while the strategy is ours.  */
static bool strategy_lent;

/* Return true if CFUN may gain a call of the library's function CODE.  It must
   not if it could be a part of that.  */

static bool
may_call_p (built_in_function code)
{
  if (!flag_tree_loop_distribute_patterns || !builtin_decl_implicit_p (code))
    return false;

  symtab_node *node = symtab_node::get_for_asmname (
    DECL_ASSEMBLER_NAME (builtin_decl_implicit (code)));
  for (; node; node = node->next_sharing_asm_name)
    if (node->definition || node->in_other_partition)
      return false;
  return true;
}

/* Before release 16, the generic tuning takes "rep" from 33 bytes on.  A call
   could clobber vector registers, and cannot copy an argument of 32-bit code.
 */

void
avoid_string_instructions ()
{
  if (GCCPLUGIN_VERSION_MAJOR < 16 && ix86_tune == PROCESSOR_GENERIC
      && TARGET_64BIT && TARGET_SSE2 && ix86_stringop_alg == no_stringop
      && !ix86_tune_memcpy_strategy && !ix86_tune_memset_strategy
      && !TARGET_INLINE_ALL_STRINGOPS && !TARGET_INLINE_STRINGOPS_DYNAMICALLY
      && ENTRY_BLOCK_PTR_FOR_FN (cfun)->count.ipa ().nonzero_p ()
      && optimize_function_for_speed_p (cfun) && may_call_p (BUILT_IN_MEMCPY)
      && may_call_p (BUILT_IN_MEMSET))
    ix86_stringop_alg = libcall, strategy_lent = true;
}

void
restore_string_strategy ()
{
  if (std::exchange (strategy_lent, false))
    ix86_stringop_alg = no_stringop;
}

#endif /* I386_OPTS_H */
