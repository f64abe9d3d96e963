/* Debug markers that carry tags.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GCC lets no debug statement change the code, keeps a marker where it is
   when it moves the code around it, and copies it with its block.  All that a
   marker holds is a location, so ours hold their meaning as its file name,
   which also survives link-time optimization.  Their line is 0, for which GCC
   writes no row, in case one should reach the end without the plugin.  */

#include "train/train.h"

#define MARKER_PREFIX "/<afdo> "
#define MARKER_FORMAT MARKER_PREFIX "%c %" PRIx64 " %x %x %x"

/* The most markers that one place stands for.  */
static const size_t MAX_SHARED_MARKERS = 64;

static std::vector<marker_set> shared_sets;

void
marker_set::share_with (const marker_set &other)
{
  for (const marker &member : other.members)
    if (members.size () < MAX_SHARED_MARKERS)
      members.push_back (member);
  n_merged = MIN (n_merged + other.n_merged, MAX_SHARED_MARKERS);
}

location_t
marker_location (const marker &marker)
{
  /* The line table keeps the name.  */
  char *name = xasprintf (MARKER_FORMAT, marker.kind, marker.key, marker.first,
			  marker.second, marker.place);

  /* -H would list it as a header.  */
  bool tracing = line_table->trace_includes;
  line_table->trace_includes = false;
  location_t location
    = linemap_add (line_table,
		   line_table->depth ? LC_RENAME_VERBATIM : LC_ENTER, false,
		   name, 0)
	->start_location;
  line_table->trace_includes = tracing;
  return location;
}

marker
marker_at (location_t location)
{
  expanded_location place = expand_location (location);
  marker found = {};
  char kind;

  /* -ffile-prefix-map may have put something in front.  */
  const char *name
    = (place.line == 0 && place.file ? strstr (place.file, &MARKER_PREFIX[1])
				     : nullptr);
  if (name
      && sscanf (name, &MARKER_FORMAT[1], &kind, &found.key, &found.first,
		 &found.second, &found.place)
	   == 5)
    found.kind = (marker::kind_type) kind;
  return found;
}

location_t
shared_location (const marker_set &set)
{
  shared_sets.push_back (set);
  return marker_location (
    { marker::SHARED, 0, (unsigned) shared_sets.size () - 1, 0, 0 });
}

marker_set
markers_at (location_t location)
{
  marker found = marker_at (location);
  marker_set set;

  if (found.kind == marker::SHARED)
    {
      gcc_assert (found.first < shared_sets.size ());
      return shared_sets[found.first];
    }
  if (found.kind != marker::NONE)
    set.members.push_back (found);
  return set;
}

void
for_each_marker (basic_block bb,
		 const std::function<location_t (location_t)> &change)
{
  auto changed = [&] (location_t old) {
    location_t now = change (old);
    return now == old ? old : set_block (now, LOCATION_BLOCK (old));
  };
  rtx_insn *insn;

  if (bb->index < NUM_FIXED_BLOCKS)
    return;
  if (bb->flags & BB_RTL)
    {
      FOR_BB_INSNS (bb, insn)
	if (DEBUG_MARKER_INSN_P (insn))
	  INSN_LOCATION (insn) = changed (INSN_LOCATION (insn));
      return;
    }

  for (gimple_stmt_iterator gsi = gsi_start_bb (bb); !gsi_end_p (gsi);
       gsi_next (&gsi))
    if (gimple *stmt = gsi_stmt (gsi); gimple_debug_begin_stmt_p (stmt))
      gimple_set_location (stmt, changed (gimple_location (stmt)));
}

location_t
location_if_marker (rtx_insn *insn)
{
  /* Variable tracking makes notes of the debug instructions, where it runs. */
  if (NOTE_P (insn) && NOTE_KIND (insn) == NOTE_INSN_BEGIN_STMT)
    return NOTE_MARKER_LOCATION (insn);
  return (DEBUG_MARKER_INSN_P (insn)
	      && INSN_DEBUG_MARKER_KIND (insn) == NOTE_INSN_BEGIN_STMT
	    ? INSN_LOCATION (insn)
	    : UNKNOWN_LOCATION);
}

std::vector<location_t>
markers_in (basic_block bb, marker::kind_type kind)
{
  std::vector<location_t> found;

  for_each_marker (bb, [&] (location_t location) {
    if (markers_at (location).kind () == kind)
      found.push_back (location);
    return location;
  });
  return found;
}

marker_set
closing_condition (basic_block bb)
{
  gimple_stmt_iterator last = gsi_last_bb (bb);
  marker_set found;

  if (gsi_end_p (last) || !is_a<gcond *> (gsi_stmt (last)))
    return found;

  for_each_marker (bb, [&] (location_t location) {
    marker_set set = markers_at (location);
    if (set.kind () == marker::CONDITION)
      found = set;
    return location;
  });
  if (!found.members.empty ()
      && found.members[0].place
	   != place_of (gimple_location (gsi_stmt (last))))
    found = {};
  return found;
}

void
insert_marker (gimple_stmt_iterator gsi, location_t location)
{
  /* The inliner drops a marker that is in no lexical block.  */
  gdebug *marker
    = gimple_build_debug_begin_stmt (DECL_INITIAL (cfun->decl), location);

  /* Ours must not bring a function over GCC's limit on them.  */
  cfun->debug_marker_count--;
  gsi_insert_before (&gsi, marker, GSI_SAME_STMT);
}

void
remove_markers (basic_block bb)
{
  for (gimple_stmt_iterator gsi = gsi_start_bb (bb); !gsi_end_p (gsi);)
    if (gimple *stmt = gsi_stmt (gsi);
	gimple_debug_begin_stmt_p (stmt)
	&& marker_at (gimple_location (stmt)).kind != marker::NONE)
      gsi_remove (&gsi, true);
    else
      gsi_next (&gsi);
}

unsigned
place_of (location_t location)
{
  expanded_location place = expand_location (location);
  return place.line * 4099u + place.column;
}

unsigned
case_value (tree label)
{
  return TREE_INT_CST_LOW (CASE_LOW (label));
}

namespace
{

template <typename base, opt_pass_type kind> class marker_pass : public base
{
public:
  marker_pass (const char *pass_name, void (*work) ())
      : base (
	{ kind, pass_name, OPTGROUP_NONE, TV_NONE, PROP_cfg, 0, 0, 0, 0 }, g),
	m_work (work)
  {
  }

  bool
  gate (function *fun) final
  {
    return fun->debug_nonbind_markers;
  }

  unsigned int
  execute (function *) final
  {
    m_work ();
    return 0;
  }

private:
  void (*m_work) ();
};

} // namespace

opt_pass *
make_marker_pass (const char *name, void (*work) ())
{
  return new marker_pass<gimple_opt_pass, GIMPLE_PASS> (name, work);
}

opt_pass *
make_rtl_marker_pass (const char *name, void (*work) ())
{
  return new marker_pass<rtl_opt_pass, RTL_PASS> (name, work);
}
