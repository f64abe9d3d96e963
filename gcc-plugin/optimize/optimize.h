/* The plugin's own transformations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_OPTIMIZE_H
#define AFDO_OPTIMIZE_H

#include "annotate/annotate.h"
#include "optimize/tuning.h"

/* inlining.cc */

/* Return true if we may inline into the function DECL.  */
extern bool may_inline_p (tree decl);

/* Return true if the call E may be inlined.  */
extern bool inlinable_p (cgraph_edge *e);

/* Return true if the callee of E is not needed once that is inlined.  */
extern bool last_call_p (cgraph_edge *e);

/* Mark the call E to be inlined, for a REASON.  */
extern void mark_call (cgraph_edge *e, const char *reason);

/* Inline the hot calls of FUNCTION, which is CFUN, that the sampled build had
   inlined.  */
extern void replay_inlining (description &function);

/* Keep FUNCTION, which is CFUN, out of its callers if it is seldom called and
   may run for long.  There its counts would be scaled to those of the call,
   which samples do not show well, and might be optimized for size.  */
extern void keep_out_of_line (const description &function);

/* hot_calls.cc */

/* Inline the calls that GCC has left, and that save enough in PROFILE.  */
extern void inline_hottest_calls (afdo_unit *profile);

/* switches.cc */

/* Put a test for the usual case in front of the hot switches of UNIT.  */
extern void peel_switches (const unit_description &unit);

/* switch_counts.cc */

/* Call these before and after GCC lowers the switches of CFUN.  */
extern void note_switches ();
extern void repair_switches ();

/* copies.cc, for x86 alone */

/* Split the hot copies of CFUN that would wait for a store.  */
extern void split_copies ();

/* Have GCC call memcpy and memset in CFUN if it is hot, and not use "rep".  */
extern void avoid_string_instructions ();

/* Undo that for the next function.  */
extern void restore_string_strategy ();

/* registers.cc */

/* Keep the allocator from the callee-saved registers that do not pay in CFUN.
 */
extern void hide_registers ();

/* Undo that for the next function.  */
extern void reveal_registers ();

/* layout.cc */

struct layout_options
{
  bool order_blocks, split_cold;
};

/* Do to CFUN, whose blocks GCC has just ordered, what OPTIONS ask for.  */
extern void lay_out_function (const layout_options &options);

/* function_order.cc */

/* Give each function that ran its place, once inlining is done.  */
extern void order_functions ();

/* Take the places back from GCC, which is about to compile the functions.  */
extern void keep_places ();

/* Have GCC put the functions that have a place in sections that tell it.  */
extern void use_sorted_sections ();

/* cold_code.cc */

/* A callback for PLUGIN_ALL_PASSES_END.  Undo what that did to the options. */
extern void finish_layout (void *, void *);

#endif /* AFDO_OPTIMIZE_H */
