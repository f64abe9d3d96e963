/* What a conversion makes of calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "convert/use_contexts.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"

/* Set *TREE to the contexts that OBSERVATIONS have for
   CONVERSION.  The caller gives it to context_tree_free even on failure.  */

static bool
build_tree (struct context_tree *tree, const struct conversion *conversion,
	    const struct observations *observations,
	    struct afdo_diagnostics *diag)
{
  const struct context_table *table = &observations->contexts;
  struct context_table chains = { 0 };
  bool named = contexts_have_names (table);

  *tree = (struct context_tree){
    .image = conversion->image,
    .sites = call_sites_new (conversion->image, &conversion->counts, diag)
  };
  if (!tree->sites
      || (named
	  && !contexts_resolve_names (&chains, table, tree->image, tree->sites,
				      conversion->debug_info,
				      conversion->options->jobs, diag)))
    return false;
  context_tree_build (tree, named ? &chains : table);
  context_table_free (&chains);
  return true;
}

bool
conversion_name_contexts (struct conversion *conversion,
			  const struct observations *observations,
			  text_contexts *contexts,
			  struct afdo_diagnostics *diag)
{
  struct context_tree tree;
  struct afdo_diagnostics why_not = { 0 };

  if (observations->contexts.n_runs == 0
      || conversion->counts.functions.length == 0)
    return true;
  conversion->debug_info = debug_info_open (conversion->image, &why_not);
  afdo_diagnostics_clear (&why_not);
  if (!conversion->debug_info)
    {
      afdo_warn (diag,
		 _ ("%s: calling contexts are left out, as there is no debug "
		    "information to name them by; build it with -g"),
		 elf_image_path (conversion->image));
      return true;
    }

  /* A text with contexts has no runs but theirs.  */
  bool ok
    = build_tree (&tree, conversion, observations, diag)
      && text_contexts_make (
	contexts, &tree,
	contexts_have_names (&observations->contexts) ? NULL : observations,
	conversion->debug_info, conversion->options->jobs, diag);
  conversion->n_contexts = contexts->length;
  conversion->broken_share = tree.broken_share;
  context_tree_free (&tree);
  return ok;
}
