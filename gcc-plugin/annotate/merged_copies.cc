/* The counts of a function that many units define, at an LTO link.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each unit gives its copy of a COMDAT function the counts of the whole
   program, and GCC adds up the copies.  What is left of such a function after
   inlining would seem hot, and would take all the counts of its callees with
   it.  So each copy says what the sum should be.  */

#include "annotate/annotate.h"

/* The attribute for that, which no source can spell.  */
static const char ENTRIES[] = "afdo entries";

void
note_entries (const description &function)
{
  tree decl = function.node->decl;
  profile_count count = function.node->count.ipa ();

  if (flag_generate_lto && count.nonzero_p ()
      && (function.shared || DECL_EXTERNAL (decl)))
    DECL_ATTRIBUTES (decl) = tree_cons (
      get_identifier (ENTRIES),
      build_tree_list (NULL_TREE, build_int_cst (long_long_integer_type_node,
						 count.to_gcov_type ())),
      DECL_ATTRIBUTES (decl));
}

/* Scale the counts of NODE down to ENTRIES.  GCC does so for its body when it
   applies its inlining.  */

static void
scale_counts (cgraph_node *node, gcov_type entries)
{
  gcov_type sum = executions (node->count);

  if (sum <= entries)
    return;
  if (dump_file)
    fprintf (dump_file,
	     "%s has %" PRId64 " entries, not the %" PRId64 " of its copies\n",
	     symbol_name (node->decl), (int64_t) entries, (int64_t) sum);
  node->count = node->count.apply_scale (entries, sum);
  for (cgraph_edge *first : { node->callees, node->indirect_calls })
    for (cgraph_edge *e = first; e; e = e->next_callee)
      e->count = e->count.apply_scale (entries, sum);
}

void
count_copies_once ()
{
  cgraph_node *node;

  FOR_EACH_DEFINED_FUNCTION (node)
    if (tree note = lookup_attribute (ENTRIES, DECL_ATTRIBUTES (node->decl)))
      {
	scale_counts (node, tree_to_shwi (TREE_VALUE (TREE_VALUE (note))));

	/* It would keep equal functions from being merged.  */
	DECL_ATTRIBUTES (node->decl)
	  = remove_attribute (ENTRIES, DECL_ATTRIBUTES (node->decl));
      }
}
