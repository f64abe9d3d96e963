/* Saving only the registers that are worth it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A callee-saved register costs a save and a restore at every entry.  Before
   release 15, GCC spends one on each value that lives across a call, however
   rare the call.  So we hide from its allocator those that the counts do not
   pay for.  It then saves values around the rare calls, as it does with
   -ffixed-REG.  */

#include "optimize/optimize.h"

/* Return the general registers that the allocator may use.  */

static HARD_REG_SET
general_registers ()
{
  return (reg_class_contents[GENERAL_REGS]
	  & ~this_target_ira_int->x_no_unit_alloc_regs);
}

/* Return how many general registers the values in LIVE would fill.  */

static int
pressure (bitmap live)
{
  bitmap_iterator iterator;
  unsigned regno;
  int total = 0;

  EXECUTE_IF_SET_IN_BITMAP (live, FIRST_PSEUDO_REGISTER, regno, iterator)
  if (machine_mode mode = PSEUDO_REGNO_MODE (regno); SCALAR_INT_MODE_P (mode))
    total += CEIL (GET_MODE_SIZE (mode).to_constant (), UNITS_PER_WORD);
  return total;
}

/* Return how many scratch registers CALL is known to leave alone.  */

static int
spared_registers (rtx_insn *call)
{
  HARD_REG_SET spared
    = (general_registers () & crtl->abi->full_reg_clobbers ()
       & ~insn_callee_abi (call).full_and_partial_reg_clobbers ());
  int n = 0;

  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    n += TEST_HARD_REG_BIT (spared, regno);
  return n;
}

/* Add to element N of SAVINGS how often BB would spill a value for want of the
   callee-saved register N, beside N_SCRATCH others.  Return false if it may
   need particular registers, or all of them.  */

static bool
add_savings (basic_block bb, int n_scratch, std::vector<double> &savings)
{
  auto add = [&] (int n_wanted, double count) {
    for (int i = 0; i < MIN (n_wanted, (int) savings.size ()); i++)
      savings[i] += count;
  };
  double count = executions (bb->count);
  auto_bitmap live (&reg_obstack);
  rtx_insn *insn;
  int most = 0;

  bitmap_copy (live, df_get_live_out (bb));
  df_simulate_initialize_backwards (bb, live);
  FOR_BB_INSNS_REVERSE (bb, insn)
    if (NONDEBUG_INSN_P (insn))
      {
	if (extract_asm_operands (PATTERN (insn))
	    || volatile_insn_p (PATTERN (insn)))
	  return false;

	/* A value cannot be saved just around a call that may throw.  */
	df_simulate_defs (insn, live);
	if (CALL_P (insn))
	  add (pressure (live) - spared_registers (insn),
	       can_throw_internal (insn) ? __builtin_inf () : count);
	df_simulate_uses (insn, live);
	if (count > 0)
	  most = MAX (most, pressure (live));
      }

  /* Reloads take one more.  */
  add (most + 1 - n_scratch, count);
  return true;
}

/* The registers that are hidden for CFUN.  */
static HARD_REG_SET hidden;

void
hide_registers ()
{
  profile_count entries = ENTRY_BLOCK_PTR_FOR_FN (cfun)->count;
  std::vector<int> saved;
  int n_scratch = 0;
  basic_block bb;

  if (GCCPLUGIN_VERSION_MAJOR >= 15 || !flag_caller_saves
      || !entries.ipa ().nonzero_p () || !maybe_hot_count_p (cfun, entries)
      || cfun->calls_setjmp || cfun->has_nonlocal_label)
    return;
  for (int regno = 0; regno < FIRST_PSEUDO_REGISTER; regno++)
    if (!TEST_HARD_REG_BIT (general_registers (), regno))
      continue;
    else if (crtl->abi->clobbers_full_reg_p (regno))
      n_scratch++;
    else if (!df_hard_reg_used_p (regno)
	     && (regno != HARD_FRAME_POINTER_REGNUM
		 || flag_omit_frame_pointer))
      saved.push_back (regno);
  if (n_scratch < MIN_SCRATCH_REGISTERS)
    return;

  std::vector<double> savings (saved.size ());
  df_analyze ();
  FOR_EACH_BB_FN (bb, cfun)
    if (!add_savings (bb, n_scratch, savings))
      return;
  for (size_t i = 0; i < saved.size (); i++)
    if (savings[i] < executions (entries) * SAVE_COST)
      SET_HARD_REG_BIT (hidden, saved[i]);
  this_target_ira_int->x_no_unit_alloc_regs |= hidden;
}

void
reveal_registers ()
{
  this_target_ira_int->x_no_unit_alloc_regs &= ~hidden;
  CLEAR_HARD_REG_SET (hidden);
}
