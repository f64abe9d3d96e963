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

/* The most markers that one place stands for.  This only bounds the size of
   the table.  */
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

  if (!(bb->flags & BB_RTL))
    {
      for (gimple *stmt : statements_of (bb))
	if (gimple_debug_begin_stmt_p (stmt))
	  gimple_set_location (stmt, changed (gimple_location (stmt)));
    }
  else if (bb->index >= NUM_FIXED_BLOCKS)
    FOR_BB_INSNS (bb, insn)
      if (DEBUG_MARKER_INSN_P (insn))
	INSN_LOCATION (insn) = changed (INSN_LOCATION (insn));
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

std::vector<marker_set>
markers_in (basic_block bb, marker::kind_type kind)
{
  std::vector<marker_set> found;

  for_each_marker (bb, [&] (location_t location) {
    if (marker_set set = markers_at (location); set.kind () == kind)
      found.push_back (set);
    return location;
  });
  return found;
}

marker_set
closing_condition (basic_block bb)
{
  if (gcond *cond = last_statement<gcond> (bb))
    if (auto sets = markers_in (bb, marker::CONDITION); !sets.empty ())
      if (sets.back ().members[0].place == place_of (gimple_location (cond)))
	return sets.back ();
  return {};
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
remove_marker (gimple *stmt)
{
  gimple_stmt_iterator gsi = gsi_for_stmt (stmt);
  gsi_remove (&gsi, true);
}
