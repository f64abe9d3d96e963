/* What the plugin's C++ files share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AFDO_PLUGIN_H
#define AFDO_AFDO_PLUGIN_H

#include "gcc_api.h"

extern "C"
{
#include "match/match.h"
}
#include "profile/tag_format.h"

/* describe.cc */

/* A function as the matching code sees it, and the way back to GCC's terms. */

class description
{
public:
  /* Describe NODE, but not yet its body.  */
  explicit description (cgraph_node *node);

  /* Describe the body, which is that of CFUN, by its shape alone or with its
     statements too.  Do so again after any change.  */
  void read_shape ();
  void read_statements ();

  /* Return the slot of block BB, or of edge E.  */
  unsigned
  slot (basic_block bb) const
  {
    return m_numbers[bb->index];
  }
  unsigned slot (edge e) const;

  cgraph_node *const node;
  afdo_function function;

  /* By their indices in the shape.  */
  std::vector<basic_block> blocks;
  std::vector<edge> edges;
  std::vector<gcall *> calls;
  std::vector<afdo_callee> callees;

private:
  void add_block (basic_block bb);
  void read_guesses ();
  unsigned scope_of (tree block);
  void add_scopes (basic_block bb);
  bool live_marker_p (gimple *stmt) const;
  void add_statement (afdo_statement statement, location_t location);
  void add_statements (basic_block bb);

  std::string m_debug_name;
  std::vector<unsigned> m_numbers;
  std::vector<afdo_shape_block> m_blocks;
  std::vector<uint32_t> m_edges, m_calls;
  std::vector<double> m_guesses;
  std::vector<afdo_statement> m_statements;

  /* The function of each scope, and the scope of each inlined BLOCK.  */
  std::vector<tree> m_scopes;
  std::map<tree, unsigned> m_scope_numbers;
};

typedef std::vector<std::unique_ptr<description> > description_list;

/* Makes the function of a node the current one for as long as it lasts.  */

class function_scope
{
public:
  explicit function_scope (cgraph_node *node)
  {
    push_cfun (DECL_STRUCT_FUNCTION (node->decl));
  }
  ~function_scope () { pop_cfun (); }
};

/* Return true if NODE has a body that can be tagged and annotated.  */
extern bool describable_p (cgraph_node *node);

/* Return the assembler name of DECL.  */
extern const char *symbol_name (tree decl);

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
  unsigned ways = 1;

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
extern opt_pass *make_pass_note_homes ();
extern opt_pass *make_pass_return_markers ();

/* tag_merges.cc */

/* Keep the markers true from now on when GCC merges equal code.  */
extern void watch_merges ();

/* annotate.cc */

struct annotation_job
{
  /* The open profile.  It is NULL once the pass has run.  */
  afdo_unit *unit;

  /* The names of the profile, and of the report or NULL.  */
  const char *profile;
  const char *report;
};

/* Return the pass that does JOB, which must outlast it.  */
extern opt_pass *make_pass_annotate (annotation_job *job);

/* Say in the dump, and to -fopt-info, how FUNCTION was matched.  */
extern void dump_match (const description &function);

/* report.cc */

/* Append the report on UNIT to the file PATH, or give an error.  */
extern void write_report (const afdo_unit *unit, const char *path);

/* contexts.cc */

/* Inline the calls of FUNCTIONS, callers first, that gain by having the counts
   of their calling context in UNIT.  */
extern void inline_contexts (afdo_unit *unit,
			     const description_list &functions);

/* inlining.cc */

/* Return true if we may inline into CFUN.  */
extern bool may_inline_p ();

/* Return true if the call E may be inlined for its count.  */
extern bool candidate_p (cgraph_edge *e);

/* Return the instructions of NODE, by GCC's estimate.  */
extern int size_of (cgraph_node *node);

/* Mark the call E to be inlined, for a REASON.  */
extern void mark_call (cgraph_edge *e, const char *reason);

/* Inline the calls of NODE, which is CFUN, that have been marked.  */
extern void inline_marked_calls (cgraph_node *node);

/* Inline the hot calls of FUNCTION, which is CFUN, that the sampled build of
   UNIT had inlined.  */
extern void replay_inlining (afdo_unit *unit, description &function);

/* Inline the calls of NODES, callers first, that are hottest for their size in
   a profile whose counts add up to TOTAL.  */
extern void inline_hottest_calls (const std::vector<cgraph_node *> &nodes,
				  uint64_t total);

/* switches.cc */

/* Put a test for the usual case in front of the hot switches of CFUN.  */
extern void peel_switches ();

/* counts.cc */

/* Bring the CFG, SSA form and call graph edges of CFUN up to date.  */
extern void tidy_function ();

/* Give the blocks and calls of FUNCTION, which is CFUN and ran, the counts of
   its match.  */
extern void apply_flow (const description &function);

/* Give FUNCTION, which is CFUN, the counts of its match.  Its callers have
   theirs.  If IDLE_IS_COLD, a function that never ran is never expected to. */
extern void apply_counts (const description &function, bool idle_is_cold);

/* Give each function the number by which indirect calls refer to it.  */
extern void set_profile_ids ();

#endif /* AFDO_AFDO_PLUGIN_H */
