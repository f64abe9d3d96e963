/* Saying how a function was matched.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "annotate/annotate.h"

void
dump_match (const description &function)
{
  const afdo_match &match = function.function.match;
  const char *symbol = function.function.name.symbol;

  if (match.method == AFDO_MISMATCH && dump_enabled_p ())
    dump_printf_loc (
      MSG_MISSED_OPTIMIZATION,
      dump_user_location_t::from_function_decl (function.node->decl),
      "the profile of %s no longer fits it\n", symbol);
  if (!dump_file)
    return;

  fprintf (dump_file, "Function %s: %s", symbol,
	   afdo_method_name (match.method));
  if (match.method != AFDO_ABSENT)
    fprintf (dump_file, ", fit %.0f%%", 100 * match.fit);
  if (match.source && strcmp (match.source, symbol) != 0)
    fprintf (dump_file, ", from %s", match.source);
  fputc ('\n', dump_file);
  if (match.method <= AFDO_NEVER_EXECUTED)
    return;

  const afdo_cfg *cfg = &function.function.body.cfg;
  for (unsigned block = 0; block < cfg->n_blocks; block++)
    {
      fprintf (dump_file, "  bb %d: %" PRIu64 "%s",
	       function.blocks[block]->index, match.counts[block],
	       match.never[block] ? " (cold)" : "");
      AFDO_FOR_EACH_EDGE (index, cfg, block)
	fprintf (dump_file, ", to %d: %" PRIu64,
		 function.edges[index]->dest->index,
		 match.counts[afdo_edge_slot (cfg, index)]);
      fputc ('\n', dump_file);
    }
  for (unsigned i = 0; i < match.n_targets; i++)
    fprintf (dump_file, "  call %u: %" PRIu64 " to %s\n",
	     match.targets[i].call, match.targets[i].count,
	     match.targets[i].symbol);
}
