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

    /* The edge FIRST, which a switch takes for a case that begins with the
       value SECOND.  */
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

/* Return the markers in BB that are of KIND.  */
extern std::vector<marker_set> markers_in (basic_block bb,
					   marker::kind_type kind);

/* Return the markers of the GIMPLE condition that ends BB, if it is still the
   one that was marked.  */
extern marker_set closing_condition (basic_block bb);

/* Insert a debug marker with LOCATION before GSI, or remove the one STMT.  */
extern void insert_marker (gimple_stmt_iterator gsi, location_t location);
extern void remove_marker (gimple *stmt);

/* Return a hash of the line and column of LOCATION.  */

inline unsigned
place_of (location_t location)
{
  expanded_location place = expand_location (location);
  return place.line * 4099u + place.column;
}

/* marker_option.cc */

/* Return true if the options of the function DECL allow for markers.  */
extern bool may_have_markers_p (tree decl);

/* Make the front end mark statements, at any level of -g.  Call the first
   before GCC has saved its options, and the second when CFUN has had its early
   optimization.  */
extern void enable_statement_markers ();
extern void tidy_statement_markers ();

/* Make notes of the markers of CFUN, whose code is nearly final.  */
extern void turn_markers_into_notes ();

/* Make GCC keep markers from now on, in each function that may have them.  */
extern void enable_tag_markers ();

/* Undo that for CFUN, which is about to be printed and has no tags left.  */
extern void restore_own_markers ();

/* Most of the rest are the work of passes, which plugin.cc puts in order.  */

/* tag_blocks.cc */

/* Give the unit's functions their markers, and describe their graphs.  */
extern void tag_blocks ();

/* Mark the edges of the switches of CFUN afresh, before they are lowered.  */
extern void mark_cases ();

/* Mark and describe the blocks of CFUN, which is machine code that was made
   with PROFILE.  */
extern void tag_machine_blocks (const afdo_unit *profile);

/* tag_code.cc */

/* Return true if CFUN, whose GIMPLE passes are done, is to get tags.  */
extern bool has_tags_p ();

/* Note and mark the blocks that CFUN has when the GIMPLE passes are done.  */
extern void mark_final_blocks ();

/* Say that the branch of the final block INDEX now serves others too.  */
extern void share_final_condition (unsigned index);

/* Turn the markers of CFUN, which is about to be printed, into tags.  */
extern void emit_tags ();

/* tag_repairs.cc */

/* Make the markers in each vectorized loop of CFUN count for all its lanes. */
extern void scale_vector_loops ();

/* These go around "sched1", and keep each marker in its block.  */
extern void record_marker_blocks ();
extern void restore_marker_blocks ();

/* tag_merges.cc */

/* Keep the markers true while "pre" or "jump2" merges equal code, and stop
   doing so.  */
extern void watch_tail_merging ();
extern void watch_cross_jumping ();
extern void stop_watching ();

#endif /* AFDO_TRAIN_H */
