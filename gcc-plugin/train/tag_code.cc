/* Turning markers into a table of addresses.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Just before a function is printed, each of our markers becomes a label and
   an entry in the table of tags.  So none of them reaches the line table.

   Counts of blocks are not enough.  Many edges lead straight to a block with
   other predecessors, and the empty blocks on others have been removed with
   their markers.  So the two edges out of each branch are tagged too, and
   for that we must know which is which.  The GIMPLE passes keep the order of a
   condition's successors even when they invert it, but the RTL passes keep
   nothing.  Hence a second set of markers, put into every block when the
   GIMPLE passes are done: the one that each path out of a branch comes to
   first says which successor that is.  */

#include "train/train.h"

/* How many empty blocks or jumps are followed from a branch.  This only keeps
   us out of an empty loop.  */
static const int MAX_HOPS = 4;

/* Our labels are numbered from here, far above GCC's own of their kind.  */
static const int FIRST_LABEL = 1 << 30;

static const unsigned NO_BLOCK = -1;

/* A block of the optimized function.  */

struct final_block
{
  /* The markers of the condition that ends it, if that is known.  */
  marker_set condition;

  /* The indices of its successors, if it has no more than two.  */
  unsigned successors[2] = { NO_BLOCK, NO_BLOCK };
};

/* Those of the current function, by index.  Empty if it has no tags.  */
static std::vector<final_block> final_blocks;

bool
has_tags_p ()
{
  return !final_blocks.empty ();
}

void
share_final_condition (unsigned index)
{
  gcc_assert (index < final_blocks.size ());
  final_blocks[index].condition.share_with ({});
}

/* Return the location of the marker for the final block INDEX.  All functions
   share these.  */

static location_t
final_block_location (unsigned index)
{
  static std::vector<location_t> locations;

  while (locations.size () <= index)
    locations.push_back (marker_location (
      { marker::FINAL_BLOCK, 0, (unsigned) locations.size (), 0, 0 }));
  return locations[index];
}

/* Return true if STMT starts a loop that -ftree-parallelize-loops has
   outlined.  That drops the loop's markers.  */

static bool
starts_parallel_loop_p (gimple *stmt)
{
  tree body = (is_gimple_call (stmt) && gimple_call_num_args (stmt) > 0
		 ? gimple_call_addr_fndecl (gimple_call_arg (stmt, 0))
		 : NULL_TREE);

  return (body && DECL_NAME (body)
	  && afdo_find_suffix (IDENTIFIER_POINTER (DECL_NAME (body)),
			       AFDO_SUFFIX_LOOP));
}

void
mark_final_blocks ()
{
  std::vector<gimple *> markers;
  bool outlined = false;
  basic_block bb;

  FOR_EACH_BB_FN (bb, cfun)
    for (gimple *stmt : statements_of (bb))
      if (gimple_debug_begin_stmt_p (stmt)
	  && marker_at (gimple_location (stmt)).kind != marker::NONE)
	markers.push_back (stmt);
      else if (flag_tree_parallelize_loops > 1)
	outlined |= starts_parallel_loop_p (stmt);

  /* Tags would show an outlined loop as never run.  Its lines have counts.  */
  final_blocks.clear ();
  if (outlined)
    std::for_each (markers.begin (), markers.end (), remove_marker);
  if (outlined || markers.empty ())
    return;

  final_blocks.resize (last_basic_block_for_fn (cfun));
  FOR_EACH_BB_FN (bb, cfun)
    {
      final_block &block = final_blocks[bb->index];

      block.condition = closing_condition (bb);
      if (EDGE_COUNT (bb->succs) <= 2)
	for (unsigned i = 0; i < EDGE_COUNT (bb->succs); i++)
	  block.successors[i] = EDGE_SUCC (bb, i)->dest->index;
      insert_marker (gsi_after_labels (bb), final_block_location (bb->index));
    }
}

/* Return true if INSN is printed as at least one instruction.  */

static bool
code_p (rtx_insn *insn)
{
  return (NONDEBUG_INSN_P (insn) && GET_CODE (PATTERN (insn)) != USE
	  && GET_CODE (PATTERN (insn)) != CLOBBER);
}

/* Where one path out of a branch leads.  */

struct branch_path
{
  /* Bit N is set if it can be successor N of the branch's block.  */
  unsigned successors;

  /* True if it branches again before it leaves the block.  */
  bool unfinished;
};

/* Return true if the final block FROM is TO, or runs straight on into it.  */

static bool
leads_to_p (unsigned from, unsigned to)
{
  for (int hops = 0; hops < MAX_HOPS && from != NO_BLOCK && from != to; hops++)
    from = (final_blocks[from].successors[1] == NO_BLOCK
	      ? final_blocks[from].successors[0]
	      : NO_BLOCK);
  return from == to;
}

/* Follow the path out of BLOCK that begins at INSN.  */

static branch_path
follow_path (const final_block &block, rtx_insn *insn)
{
  for (int hops = 0; insn && hops < MAX_HOPS && !BARRIER_P (insn);
       insn = NEXT_INSN (insn))
    {
      marker found = marker_at (location_if_marker (insn));
      if (found.kind == marker::FINAL_BLOCK)
	return { (leads_to_p (block.successors[0], found.first) ? 1u : 0)
		   | (leads_to_p (block.successors[1], found.first) ? 2u : 0),
		 false };
      if (!JUMP_P (insn))
	continue;
      if (!simplejump_p (insn))
	return { 0, any_condjump_p (insn) != 0 };
      insn = JUMP_LABEL_AS_INSN (insn);
      hops++;
    }
  return { 0, false };
}

/* Return the successor, 0 or 1, that ONE path out of a branch is, given the
   OTHER.  Return -1 if that cannot be told.  */

static int
identify_successor (branch_path one, branch_path other)
{
  if (one.successors == 1 || one.successors == 2)
    return one.successors - 1;
  if (!one.unfinished && (other.successors == 1 || other.successors == 2))
    return 2 - other.successors;
  return -1;
}

/* Put a label BEFORE an instruction, and return its number.  */

static int
new_label (rtx_insn *before)
{
  static int next_label = FIRST_LABEL;
  rtx_insn *note = emit_note_before (NOTE_INSN_DELETED, before);

  NOTE_KIND (note) = NOTE_INSN_DELETED_DEBUG_LABEL;
  return CODE_LABEL_NUMBER (note) = next_label++;
}

/* Print the name of the label NUMBER, and then the character END.  */

static void
write_label (int number, char end)
{
  char name[64];

  ASM_GENERATE_INTERNAL_LABEL (name, "LDL", number);
  assemble_name_raw (asm_out_file, name);
  fputc (end, asm_out_file);
}

namespace
{

/* Writes the table for the current function.  */

class tag_writer
{
public:
  void write_function ();

private:
  void write_tag (afdo_tag_kind kind, uint64_t key, unsigned index, int label,
		  const marker_set &set = {});
  void end_record ();
  void write_pending (afdo_tag_kind kind, rtx_insn *insn);
  void write_branch (rtx_insn *jump);

  void visit (rtx_insn *insn);

  /* The label at the start of the function or its cold part, and that of the
     last tag.  The second is 0 until the record has begun.  */
  int m_base = 0, m_label = 0;
  uint64_t m_key = 0;

  /* The markers of blocks since the last instruction or label.  */
  std::vector<marker_set> m_pending;

  /* True if the last instruction runs on to here, with no label between.  */
  bool m_runs_on = false;

  /* The final block that control is in, if that is known.  */
  const final_block *m_block = nullptr;

  /* The markers of indirect calls by their place: the latest, or else the
     first.  */
  std::map<unsigned, marker> m_calls;
};

/* Write the tag of KIND at LABEL for slot or call INDEX of the graph KEY, with
   the factors of SET.  */

void
tag_writer::write_tag (afdo_tag_kind kind, uint64_t key, unsigned index,
		       int label, const marker_set &set)
{
  if (m_label == 0)
    {
      /* If the linker drops the code of a group, this has to go too.  */
      tree group = DECL_COMDAT_GROUP (current_function_decl);
      fputs ("\t.pushsection " AFDO_TAG_SECTION, asm_out_file);
      if (group)
	fprintf (asm_out_file, ",\"G\",%%progbits,%s,comdat\n",
		 IDENTIFIER_POINTER (group));
      else
	fputs (",\"\",%progbits\n", asm_out_file);
      fprintf (asm_out_file, "\t.byte %d\n\t.dc.a ", AFDO_RECORD_TAGS);
      write_label (m_label = m_base, '\n');
      m_key = 0;
    }

  if (set.n_merged > 1)
    fprintf (asm_out_file, "\t.uleb128 %u\n",
	     set.n_merged << AFDO_TAG_KIND_BITS | AFDO_TAG_SHARED);
  if (set.times > 1)
    fprintf (asm_out_file, "\t.uleb128 %u\n",
	     set.times << AFDO_TAG_KIND_BITS | AFDO_TAG_TIMES);
  if (key != m_key)
    fprintf (asm_out_file, "\t.byte %d\n\t.8byte %#" PRIx64 "\n", AFDO_TAG_KEY,
	     m_key = key);
  fprintf (asm_out_file, "\t.uleb128 %u, ",
	   index << AFDO_TAG_KIND_BITS | kind);
  write_label (label, '-');
  write_label (std::exchange (m_label, label), '\n');
}

void
tag_writer::end_record ()
{
  if (m_label != 0)
    fprintf (asm_out_file, "\t.byte %d\n\t.popsection\n", AFDO_TAG_END);
  m_label = 0;
}

/* Write the pending markers as tags of KIND just before INSN.  */

void
tag_writer::write_pending (afdo_tag_kind kind, rtx_insn *insn)
{
  int label = m_pending.empty () ? 0 : new_label (insn);

  for (const marker_set &set : m_pending)
    for (const marker &block : set.members)
      write_tag (kind, block.key, block.first, label, set);
  m_pending.clear ();
}

/* Tag the edges out of the conditional JUMP.  */

void
tag_writer::write_branch (rtx_insn *jump)
{
  const marker_set &set = m_block->condition;
  branch_path onward = follow_path (*m_block, NEXT_INSN (jump));
  branch_path taken = follow_path (*m_block, JUMP_LABEL_AS_INSN (jump));
  int successors[] = { identify_successor (onward, taken),
		       identify_successor (taken, onward) };
  int label = new_label (NEXT_INSN (jump));

  for (const marker &condition : set.members)
    for (int i = 0; i < 2; i++)
      if (successors[i] >= 0)
	write_tag (i ? AFDO_TAG_TAKEN : AFDO_TAG_AFTER, condition.key,
		   successors[i] ? condition.second : condition.first, label,
		   set);

  /* One condition can take several branches, as for floating point.  */
  if (!onward.unfinished)
    m_block = nullptr;
}

/* Write the tags that INSN calls for, or note its markers.  */

void
tag_writer::visit (rtx_insn *insn)
{
  marker_set set = markers_at (location_if_marker (insn));
  bool switches
    = NOTE_P (insn) && NOTE_KIND (insn) == NOTE_INSN_SWITCH_TEXT_SECTIONS;

  if (LABEL_P (insn) || BARRIER_P (insn) || switches)
    {
      if (m_runs_on && LABEL_P (insn))
	write_pending (AFDO_TAG_AFTER, insn);
      m_pending.clear ();
      m_runs_on = false;
      m_block = nullptr;
      if (switches)
	{
	  end_record ();
	  m_base = 0;
	}
    }
  else if (code_p (insn))
    {
      if (m_base == 0)
	m_base = new_label (insn);
      write_pending (AFDO_TAG_AT, insn);
      m_runs_on = true;
      auto call
	= (CALL_P (insn) ? m_calls.find (place_of (INSN_LOCATION (insn)))
			 : m_calls.end ());
      if (call != m_calls.end ())
	write_tag (AFDO_TAG_CALL, call->second.key, call->second.first,
		   new_label (insn));
      else if (m_block && !m_block->condition.members.empty () && JUMP_P (insn)
	       && any_condjump_p (insn) && NEXT_INSN (insn)
	       && !returnjump_p (insn))
	write_branch (insn);
    }
  else if (set.kind () == marker::BLOCK)
    m_pending.push_back (set);
  else if (set.kind () == marker::CALL)
    m_calls[set.members[0].place] = set.members[0];
  else if (set.kind () == marker::FINAL_BLOCK)
    m_block = &final_blocks[set.members[0].first];
}

void
tag_writer::write_function ()
{
  std::vector<rtx_insn *> markers;

  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    {
      marker found = marker_at (location_if_marker (insn));
      if (found.kind != marker::NONE)
	markers.push_back (insn);
      if (found.kind == marker::CALL)
	m_calls.insert ({ found.place, found });
    }

  for (rtx_insn *insn = get_insns (); insn; insn = NEXT_INSN (insn))
    visit (insn);
  end_record ();

  for (rtx_insn *insn : markers)
    remove_insn (insn);
}

} // namespace

void
emit_tags ()
{
  if (has_tags_p ())
    tag_writer ().write_function ();
  final_blocks.clear ();
  restore_own_markers ();
}
