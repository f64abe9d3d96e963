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

/* The largest switch whose edges are marked.  This only bounds the time to
   compile.  */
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

/* Return the low bits of the first value of case number INDEX of SWTCH.  */

static unsigned
case_value (gswitch *swtch, unsigned index)
{
  return TREE_INT_CST_LOW (CASE_LOW (gimple_switch_label (swtch, index)));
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
      insert_marker (gsi_for_stmt (swtch),
		     marker_location ({ marker::CASE, key, function.slot (e),
					case_value (swtch, i),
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

      if (gswitch *swtch = last_statement<gswitch> (bb))
	insert_case_markers (function, key, swtch);
      if (gcond *cond = last_statement<gcond> (bb))
	insert_marker (
	  gsi_for_stmt (cond),
	  marker_location ({ marker::CONDITION, key,
			     function.slot (EDGE_SUCC (bb, 0)),
			     function.slot (EDGE_SUCC (bb, 1)),
			     place_of (gimple_location (cond)) }));
    }

  for (unsigned i = 0; i < function.calls.size (); i++)
    if (gcall *call = function.calls[i]; !gimple_call_fndecl (call))
      insert_marker (gsi_for_stmt (call),
		     marker_location ({ marker::CALL, key, i, 0,
					place_of (gimple_location (call)) }));
}

/* Return the assembly for the description that is the SIZE BYTES, and free
   those.  */

static std::string
graph_record (uint8_t *bytes, size_t size)
{
  std::string assembly = ("\n\t.byte " + std::to_string (AFDO_RECORD_GRAPH)
			  + "\n\t.uleb128 " + std::to_string (size));

  for (size_t i = 0; i < size; i++)
    assembly += (i % 32 ? "," : "\n\t.byte ") + std::to_string (bytes[i]);
  free (bytes);
  return assembly;
}

/* Return the assembly that puts RECORDS into the table of tags.  */

static std::string
in_table (const std::string &records)
{
  return ("\t.pushsection " AFDO_TAG_SECTION ",\"\",%progbits" + records
	  + "\n\t.popsection");
}

/* Tag NODE, and append the record of its graph to ASSEMBLY.  */

static void
tag_function (cgraph_node *node, std::string &assembly)
{
  function_scope scope (node);
  description function (node);
  size_t size;
  uint64_t key;

  function.read_cfg ();
  uint8_t *bytes
    = afdo_function_describe (&function, main_input_filename, &size, &key);
  assembly += graph_record (bytes, size);

  cfun->debug_nonbind_markers = true;
  insert_markers (function, key);
}

void
tag_blocks ()
{
  std::string graphs;
  cgraph_node *node;

  if (debug_info_level != DINFO_LEVEL_NONE)
    {
      enable_tag_markers ();
      FOR_EACH_DEFINED_FUNCTION (node)
	if (describable_p (node) && may_have_markers_p (node->decl))
	  tag_function (node, graphs);
    }

  /* Unlike what we could print ourselves, an asm reaches an LTO link.  It is
     numbered among the symbols, and -fcompare-debug compares the numbers of
     later ones, so use up a number in any case.  */
  std::string assembly = in_table (graphs);
  if (graphs.empty ())
    symtab->order++;
  else
    symtab->finalize_toplevel_asm (
      build_string (assembly.size () + 1, assembly.c_str ()));
}

void
tag_machine_blocks (const afdo_unit *profile)
{
  if (!has_tags_p ())
    return;

  description function (cgraph_node::get (current_function_decl));
  size_t size;
  uint64_t key;
  basic_block bb;

  function.read_cfg ();
  uint8_t *bytes = afdo_machine_describe (profile, &function, &size, &key);
  fprintf (asm_out_file, "%s\n",
	   in_table (graph_record (bytes, size)).c_str ());

  FOR_EACH_BB_FN (bb, cfun)
    INSN_LOCATION (emit_debug_insn_after_noloc (
      GEN_RTX_DEBUG_MARKER_BEGIN_STMT_PAT (), bb_note (bb)))
      = marker_location ({ marker::BLOCK, key, function.slot (bb), 0, 0 });
}

/* The marker of a case is lost if its block becomes empty, as when all that is
   left of it is a constant for a PHI.  Give the cases of SWTCH the tags of
   their edges in its place.  */

static void
mark_switch_cases (gswitch *swtch)
{
  std::map<unsigned, basic_block> by_value;
  std::map<basic_block, std::vector<marker> > by_block;

  for (unsigned i = 1; i < gimple_switch_num_labels (swtch); i++)
    by_value.emplace (case_value (swtch, i),
		      gimple_switch_label_bb (cfun, swtch, i));
  for (const marker_set &set : markers_in (gimple_bb (swtch), marker::CASE))
    if (set.members[0].place == place_of (gimple_location (swtch)))
      by_block[by_value[set.members[0].second]].push_back (set.members[0]);

  /* Cases that have been merged may hide others that are not marked.  */
  for (edge e : gimple_bb (swtch)->succs)
    if (auto &cases = by_block[e->dest];
	cases.size () == 1 && single_pred_p (e->dest)
	&& markers_in (e->dest, marker::BLOCK).empty ())
      insert_marker (gsi_after_labels (e->dest),
		     marker_location (
		       { marker::BLOCK, cases[0].key, cases[0].first, 0, 0 }));
}

void
mark_cases ()
{
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    if (gswitch *swtch = last_statement<gswitch> (bb))
      mark_switch_cases (swtch);
}
