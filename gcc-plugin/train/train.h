/* Tagging the blocks of a build that will be sampled.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRAIN_H
#define AFDO_TRAIN_H

#include "annotate/annotate.h"
#include "profile/tag_format.h"

/* marker.cc */

/* What one of our debug markers stands for.  */

struct marker
{
  enum kind_type : char
  {
    NONE = 0,

    /* The start of the block FIRST of the graph KEY.  */
    BLOCK = 'b',

    /* A condition, whose first and second successors are the edges FIRST and
       SECOND of that graph.  */
    CONDITION = 'c',

    /* The edge FIRST, which a switch takes for the case_value SECOND.  */
    CASE = 'v',

    /* Its indirect call number FIRST.  */
    CALL = 'i',

    /* The start of block number FIRST of the optimized function.  */
    FINAL_BLOCK = 'f',

    /* The marker_set number FIRST.  */
    SHARED = 's'
  };

  kind_type kind;
  uint64_t key;
  unsigned first, second;

  /* The place_of of the condition, switch or call.  */
  unsigned place;
};

/* The markers, all of one kind, that one place in the code stands for.  */

struct marker_set
{
  std::vector<marker> members;

  /* How many pieces of code have been merged there.  */
  unsigned n_merged = 1;

  /* How many executions one stands for, in a vectorized loop.  */
  unsigned times = 1;

  marker::kind_type
  kind () const
  {
    return members.empty () ? marker::NONE : members[0].kind;
  }

  /* Say that the code of OTHER has been merged into this.  */
  void share_with (const marker_set &other);
};

/* Return a new location that stands for MARKER.  */
extern location_t marker_location (const marker &marker);

/* Return the marker that LOCATION stands for.  Its kind may be NONE.  */
extern marker marker_at (location_t location);

/* Likewise for sets.  These locations cannot pass through LTO, but
   only arise after it.  */
extern location_t shared_location (const marker_set &set);
extern marker_set markers_at (location_t location);

/* Replace the location of each debug marker in BB, in GIMPLE or RTL, by what
   CHANGE returns for it.  */
extern void
for_each_marker (basic_block bb,
		 const std::function<location_t (location_t)> &change);

/* Return the location of INSN if it marks a statement or carries a tag, or
   else none.  */
extern location_t location_if_marker (rtx_insn *insn);

/* Return the locations of our markers in BB that are of KIND.  */
extern std::vector<location_t> markers_in (basic_block bb,
					   marker::kind_type kind);

/* Return the markers of the GIMPLE condition that ends BB, if it is still the
   one that was marked.  */
extern marker_set closing_condition (basic_block bb);

/* Insert a debug marker with LOCATION before GSI.  */
extern void insert_marker (gimple_stmt_iterator gsi, location_t location);

/* Remove our markers from BB, which is in GIMPLE.  */
extern void remove_markers (basic_block bb);

/* Return a hash of the line and column of LOCATION.  */
extern unsigned place_of (location_t location);

/* Return the low bits of the first value of the case LABEL.  */
extern unsigned case_value (tree label);

/* Return a GIMPLE pass called NAME that does WORK for each function that may
   have markers.  */
extern opt_pass *make_marker_pass (const char *name, void (*work) ());
extern opt_pass *make_rtl_marker_pass (const char *name, void (*work) ());

/* marker_option.cc */

/* Return true if the options of the function DECL allow for markers.  */
extern bool may_have_markers_p (tree decl);

/* Make the front end mark statements, at any level of -g.  Call this before
   GCC has saved its options, and run the pass when a function has had its
   early optimization.  */
extern void enable_statement_markers ();
extern opt_pass *make_pass_tidy_markers ();

/* Make GCC keep markers from now on, in each function that may have them.  */
extern void enable_tag_markers ();

/* Undo that for CFUN, which is about to be printed and has no tags left.  */
extern void restore_own_markers ();

/* tag_blocks.cc */

extern opt_pass *make_pass_tag_blocks ();

/* tag_code.cc */

extern opt_pass *make_pass_tag_branches ();
extern opt_pass *make_pass_emit_tags ();

/* Say that the branch of the final block INDEX now serves others too.  */
extern void share_final_condition (unsigned index);

/* tag_repairs.cc */

extern opt_pass *make_pass_scale_vector_loops ();
extern opt_pass *make_pass_mark_cases ();

/* Passes that go around "sched1", and keep each marker in its block.  */
extern opt_pass *make_pass_record_marker_blocks ();
extern opt_pass *make_pass_restore_marker_blocks ();

/* tag_merges.cc */

/* Passes that go around "pre" and "jump2", and keep the markers true when
   those merge equal code.  */
extern opt_pass *make_pass_watch_tail_merging ();
extern opt_pass *make_pass_unwatch_tail_merging ();
extern opt_pass *make_pass_watch_cross_jumping ();
extern opt_pass *make_pass_unwatch_cross_jumping ();

#endif /* AFDO_TRAIN_H */
