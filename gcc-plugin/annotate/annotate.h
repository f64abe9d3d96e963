/* Reading GCC's functions, and setting their counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ANNOTATE_H
#define AFDO_ANNOTATE_H

#include "gcc_api.h"

extern "C"
{
#include "match/match.h"
}

/* describe.cc */

struct unit_description;

/* A function as the matching code sees it, with a map back to GCC's terms.  */

class description : public afdo_function
{
public:
  /* Describe NODE, but not yet its body.  Its callees are those in UNIT, if
     that is given.  */
  explicit description (cgraph_node *node,
			const unit_description *unit = nullptr);

  /* Describe the body, which is that of CFUN, by its CFG alone or with its
     statements too.  Do so again after any change.  */
  void read_cfg ();
  void read_statements ();

  /* Return the slot of block BB, or of edge E.  */
  unsigned
  slot (basic_block bb) const
  {
    return m_numbers[bb->index];
  }
  unsigned slot (edge e) const;

  cgraph_node *const node;

  /* By their indices in the CFG.  */
  std::vector<basic_block> blocks;
  std::vector<edge> edges;
  std::vector<gcall *> calls;
  std::vector<afdo_callee> callees;

private:
  void add_block (basic_block bb);
  void add_call (gcall *call);
  void read_guesses ();
  unsigned scope_of (tree block);
  void add_scopes (basic_block bb);
  bool live_marker_p (gimple *stmt) const;
  void add_statement (afdo_statement statement, location_t location);
  void add_statements (basic_block bb);

  const unit_description *m_unit;
  std::string m_debug_name;
  std::vector<unsigned> m_numbers;
  std::vector<afdo_cfg_block> m_blocks;
  std::vector<uint32_t> m_edges, m_calls;
  std::vector<double> m_guesses;
  std::vector<afdo_statement> m_statements;

  /* The function of each scope, and the scope of each inlined BLOCK.  */
  std::vector<tree> m_scopes;
  std::map<tree, unsigned> m_scope_numbers;
};

/* The unit that is being compiled, with its profile.  */

struct unit_description
{
  afdo_unit *profile;
  afdo_summary summary = {};

  /* Callers come first.  */
  std::list<description> functions = {};
  std::map<cgraph_node *, description *> by_node = {};

  ~unit_description () { afdo_unit_finish (profile); }

  /* Return the function that NODE is or is an alias of, or NULL.  */
  description *
  find (cgraph_node *node) const
  {
    auto found = by_node.find (node->ultimate_alias_target ());
    return found == by_node.end () ? nullptr : found->second;
  }
};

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

/* Return the statements of BB, which the caller may then change.  */
extern std::vector<gimple *> statements_of (basic_block bb);

/* Return the statement that ends BB if it is of TYPE, or else NULL.  */

template <typename type>
type *
last_statement (basic_block bb)
{
  return safe_dyn_cast<type *> (gsi_stmt (gsi_last_bb (bb)));
}

/* counts.cc */

/* Return COUNT in executions, or 0 if it is not in those.  */

inline double
executions (profile_count count)
{
  return count.ipa ().initialized_p () ? count.ipa ().to_gcov_type () : 0;
}

/* Bring the CFG, SSA form and call graph edges of CFUN up to date.  */
extern void tidy_function ();

/* Give FUNCTION, which is CFUN, the counts of its match, and return true if it
   has any.  If UNEXECUTED_IS_COLD, one that never ran is never expected to. */
extern bool apply_counts (const description &function,
			  bool unexecuted_is_cold);

/* Give FUNCTION, which is CFUN and has been optimized, the flow of its match,
   and return true if there is one.  */
extern bool apply_late_flow (const description &function);

/* Give the blocks of CFUN, which is machine code, the counts that PROFILE has
   for them, if any.  */
extern void apply_machine_counts (afdo_unit *profile);

/* At an LTO link, keep hot all that would be hot without one in a profile
   whose largest count is MAX_COUNT.  */
extern void limit_hot_threshold (gcov_type max_count);

/* Give each function the number by which indirect calls refer to it.  */
extern void set_profile_ids ();

/* merged_copies.cc */

/* Tell an LTO link how often FUNCTION ran, if other units may define it.  */
extern void note_entries (const description &function);

/* Undo the adding up of the copies of such functions.  */
extern void count_copies_once ();

/* unseen_calls.cc */

/* Note the calls that FUNCTION has gained since PROFILE was made.  */
extern void note_new_calls (const afdo_unit *profile,
			    const description &function);

/* Keep from being cold the functions that those lead to, and those that lead
   to one that ran.  */
extern void follow_unseen_calls ();

/* report.cc */

/* Say in the dump, and to -fopt-info, how FUNCTION was matched.  */
extern void dump_match (const description &function);

/* Return true if the files called A and B exist, and are the same.  */
extern bool same_file_p (const char *a, const char *b);

/* Append the report on UNIT to the file PATH, or give an error.  */
extern void write_report (const afdo_unit *unit, const char *path);

#endif /* AFDO_ANNOTATE_H */
