/* Tagging the blocks of the build that will be sampled.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* This runs where -fprofile-generate would add its counters, after early
   inlining, so the tagged graph is the very one that will get the counts.
   Each block, condition, case and indirect call gets a marker, and the graph's
   description goes to the table of tags.  */

#include "train/train.h"

/* The largest switch whose edges are marked.  */
static const unsigned MAX_MARKED_CASES = 512;

/* Return true if a marker may begin BB.  */

static bool
markable_p (basic_block bb)
{
  gimple_stmt_iterator gsi = gsi_start_nondebug_after_labels_bb (bb);

  /* The dispatcher of setjmp and nonlocal gotos is never really run.  */
  return (
    gsi_end_p (gsi)
    || !gimple_call_internal_p (gsi_stmt (gsi), IFN_ABNORMAL_DISPATCHER));
}

/* Mark the edges of SWTCH, a switch of FUNCTION, whose graph has KEY.  */

static void
insert_case_markers (const description &function, uint64_t key, gswitch *swtch)
{
  unsigned n_labels = gimple_switch_num_labels (swtch);
  hash_set<edge> marked;

  marked.add (gimple_switch_default_edge (cfun, swtch));
  for (unsigned i = 1; i < n_labels && n_labels <= MAX_MARKED_CASES; i++)
    if (edge e = gimple_switch_edge (cfun, swtch, i); !marked.add (e))
      insert_marker (
	gsi_for_stmt (swtch),
	marker_location ({ marker::CASE, key, function.slot (e),
			   case_value (gimple_switch_label (swtch, i)),
			   place_of (gimple_location (swtch)) }));
}

/* Insert the markers of FUNCTION, whose graph has KEY.  */

static void
insert_markers (const description &function, uint64_t key)
{
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    {
      if (markable_p (bb))
	insert_marker (
	  gsi_after_labels (bb),
	  marker_location ({ marker::BLOCK, key, function.slot (bb), 0, 0 }));

      gimple_stmt_iterator last = gsi_last_bb (bb);
      if (gswitch *swtch = safe_dyn_cast<gswitch *> (gsi_stmt (last)))
	insert_case_markers (function, key, swtch);
      if (!gsi_end_p (last) && is_a<gcond *> (gsi_stmt (last)))
	insert_marker (
	  last, marker_location (
		  { marker::CONDITION, key, function.slot (EDGE_SUCC (bb, 0)),
		    function.slot (EDGE_SUCC (bb, 1)),
		    place_of (gimple_location (gsi_stmt (last))) }));
    }

  for (unsigned i = 0; i < function.calls.size (); i++)
    if (gcall *call = function.calls[i]; !gimple_call_fndecl (call))
      insert_marker (gsi_for_stmt (call),
		     marker_location ({ marker::CALL, key, i, 0,
					place_of (gimple_location (call)) }));
}

/* Append a record with the SIZE BYTES of a description to ASSEMBLY.  */

static void
append_graph (std::string &assembly, const uint8_t *bytes, size_t size)
{
  assembly += "\n\t.byte " + std::to_string (AFDO_RECORD_GRAPH);
  assembly += "\n\t.uleb128 " + std::to_string (size);
  for (size_t i = 0; i < size; i++)
    assembly += (i % 32 ? "," : "\n\t.byte ") + std::to_string (bytes[i]);
}

/* Tag NODE, and append its graph to ASSEMBLY.  */

static void
tag_function (cgraph_node *node, std::string &assembly)
{
  function_scope scope (node);
  description function (node);
  size_t size;
  uint64_t key;

  function.read_cfg ();
  uint8_t *bytes = afdo_function_describe (&function.function,
					   main_input_filename, &size, &key);
  append_graph (assembly, bytes, size);
  free (bytes);

  cfun->debug_nonbind_markers = true;
  insert_markers (function, key);
}

/* Tag the unit's functions, and return the assembly of their graphs, which is
   empty if there are none.  */

static std::string
tag_functions ()
{
  std::string graphs;
  cgraph_node *node;

  enable_tag_markers ();
  FOR_EACH_DEFINED_FUNCTION (node)
    if (describable_p (node) && may_have_markers_p (node->decl))
      tag_function (node, graphs);
  if (graphs.empty ())
    return graphs;
  return ("\t.pushsection " AFDO_TAG_SECTION ",\"\",%progbits" + graphs
	  + "\n\t.popsection");
}

namespace
{

const pass_data pass_data_tag_blocks
  = { SIMPLE_IPA_PASS, "afdo_tag", OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0 };

class pass_tag_blocks : public simple_ipa_opt_pass
{
public:
  pass_tag_blocks () : simple_ipa_opt_pass (pass_data_tag_blocks, g) {}

  bool
  gate (function *) final
  {
    return !in_lto_p && !seen_error ();
  }
  unsigned int execute (function *) final;
};

unsigned int
pass_tag_blocks::execute (function *)
{
  std::string assembly;

  /* A bootstrap uses -gtoggle, and -Werror, to compare its stages.  */
  if (debug_info_level != DINFO_LEVEL_NONE)
    assembly = tag_functions ();
  else if (!global_options_set.x_flag_gtoggle)
    warning_at (UNKNOWN_LOCATION, 0,
		"%<-fplugin-arg-afdo-train%> has no effect without debug "
		"information; add %<-g%> or %<-g1%>");

  /* Unlike what we could print ourselves, an asm reaches an LTO link.  It is
     numbered among the symbols, and -fcompare-debug compares the numbers of
     later ones, so use up a number in any case.  */
  if (assembly.empty ())
    symtab->order++;
  else
    symtab->finalize_toplevel_asm (
      build_string (assembly.size () + 1, assembly.c_str ()));
  return 0;
}

} // namespace

opt_pass *
make_pass_tag_blocks ()
{
  return new pass_tag_blocks;
}
