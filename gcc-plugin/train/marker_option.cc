/* Having debug markers where GCC would have none.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC keeps markers under -gstatement-frontiers.  That is an option of each
   function: it follows from -g2 and -O, is derived again for each "optimize"
   attribute or pragma, and passes through LTO with the function.

   A profile by line needs the markers of the source's statements, the same
   ones at any level of -g, so it sets the option as a user would.  Tags need
   only their own markers, and must leave no trace.  So they leave each
   function's options alone, and override this one while it is compiled.  */

#include "train/train.h"

/* Whether the front end marks statements, and the hook of the target, as they
   were before enable_tag_markers.  The hook is NULL until then.  */
static bool front_end_marks;
static void (*set_target_function) (tree);

bool
may_have_markers_p (tree decl)
{
  /* Selective scheduling would let them change the code.  */
  return (opt_for_fn (decl, optimize)
	  && !opt_for_fn (decl, flag_selective_scheduling)
	  && !opt_for_fn (decl, flag_selective_scheduling2));
}

void
enable_statement_markers ()
{
  if (!lang_hooks.emits_begin_stmt)
    return;
  debug_nonbind_markers_p = true;
  global_options_set.x_debug_nonbind_markers_p = true;

  /* An attribute or pragma has GCC go through these again.  */
  for (cl_decoded_option &option : *save_opt_decoded_options)
    if (option.opt_index == OPT_gstatement_frontiers)
      option.value = true;
}

/* Remove the markers of CFUN if it is to have none.  Otherwise give each a
   lexical block.  GCC takes that of a marker away when it prunes the block,
   which it does sooner without -g, and once such a marker has been inlined
   nothing says which function it is from.  */

void
tidy_statement_markers ()
{
  bool wanted = may_have_markers_p (cfun->decl);
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    for (gimple *stmt : statements_of (bb))
      if (!wanted && gimple_debug_nonbind_marker_p (stmt))
	remove_marker (stmt);
      else if (gimple_debug_begin_stmt_p (stmt) && !gimple_block (stmt))
	gimple_set_block (stmt, DECL_INITIAL (cfun->decl));
  cfun->debug_nonbind_markers = wanted;
}

/* Unless it tracks variables, GCC leaves this to its last pass.  Until then
   some of the targets' passes would take a marker for an instruction, as does
   that for AArch64's BTI.  */

void
turn_markers_into_notes ()
{
  if (!flag_var_tracking)
    delete_vta_debug_insns (true);
}

/* GCC calls this when it has taken on the options of DECL, which is NULL
   between functions.  */

static void
set_current_function (tree decl)
{
  set_target_function (decl);
  debug_nonbind_markers_p
    = (decl ? (opt_for_fn (decl, debug_nonbind_markers_p)
	       || may_have_markers_p (decl))
	    : TREE_OPTIMIZATION (optimization_default_node)
		->x_debug_nonbind_markers_p);
}

void
enable_tag_markers ()
{
  set_target_function = targetm.set_current_function;
  targetm.set_current_function = set_current_function;

  /* Otherwise a clone would lose its markers.  */
  front_end_marks = lang_hooks.emits_begin_stmt;
  lang_hooks.emits_begin_stmt = true;
}

/* Return true if CFUN, whose tags have been taken out, would have had markers
   without them.  */

static bool
has_own_markers_p ()
{
  if (!opt_for_fn (cfun->decl, debug_nonbind_markers_p))
    return false;
  if (front_end_marks)
    return true;

  /* At link time, a function has them if it was read in with some, and a clone
     has none.  */
  cgraph_node *node = cgraph_node::get (cfun->decl);
  if (in_lto_p && !node->former_clone_of && !node->simdclone)
    for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
      if (location_if_marker (insn) != UNKNOWN_LOCATION)
	return true;
  return false;
}

void
restore_own_markers ()
{
  if (!set_target_function || !cfun->debug_nonbind_markers
      || has_own_markers_p ())
    return;

  for (rtx_insn *insn = get_insns (), *next; insn; insn = next)
    {
      next = NEXT_INSN (insn);
      if (DEBUG_MARKER_INSN_P (insn)
	  || (NOTE_P (insn) && NOTE_MARKER_P (insn)))
	remove_insn (insn);
    }
  cfun->debug_nonbind_markers = false;
}
