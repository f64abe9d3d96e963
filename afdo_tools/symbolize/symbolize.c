/* From machine block counts to a source profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each function is handled alone, by whichever thread reads its unit, and goes
   into that thread's own profile (symbolize_visit.c).  Calls wait until the
   end, when every callee has a name, and those profiles are joined
   (symbolize_join.c).  */

#include "symbolize/symbolize.h"

#include "profile/tag_format.h"
#include "support/parallel.h"
#include "support/symbol_name.h"
#include "symbolize/block_tags.h"
#include "symbolize/symbolize_workers.h"

/* Return the share of the executed bytes that were in no visited function.
   Thunks do not count, as no option makes GCC describe them.  */

static double
unvisited_share (const struct symbolizer *symbolizer)
{
  double total = 0, unvisited = 0;

  AFDO_VEC_FOR_EACH (function, symbolizer->counts->functions)
    {
      double bytes = executed_bytes (function);

      total += bytes;
      if (!symbolizer->symbols[function->symbol - symbolizer->names.functions]
	  && !elf_function_is_thunk (function->symbol))
	unvisited += bytes;
    }
  return total > 0 ? unvisited / total : 0;
}

/* Choose the functions that SYMBOLIZER visits: those that ran, and the
   unexecuted parts that were split off them.  Only the rows of such a part can
   tell which lines of the function never ran.  */

static void
choose_wanted (struct symbolizer *symbolizer)
{
  const struct function_names *names = &symbolizer->names;
  const struct counted_function **chosen
    = XCNEWVEC (const struct counted_function *, names->n_functions + 1);
  bool *called = XCNEWVEC (bool, names->n_functions + 1);

  AFDO_VEC_FOR_EACH (function, symbolizer->counts->functions)
    {
      chosen[function->symbol - names->functions] = function;
      AFDO_VEC_FOR_EACH (call, function->calls)
	if (call->count == 0)
	  called[call->callee - names->functions] = true;
    }
  for (size_t i = 0; i < names->n_functions; i++)
    {
      const struct elf_function *part = &names->functions[i];
      if (called[i] && !chosen[i] && !part->parent
	  && afdo_is_split_part (part->name))
	AFDO_VEC_PUSH (
	  symbolizer->unexecuted_parts,
	  (struct unexecuted_part){
	    .function.symbol = part,
	    .block = { part->start, part->end - 1, part->end, 0 } });
    }
  AFDO_VEC_FOR_EACH (part, symbolizer->unexecuted_parts)
    {
      part->function.blocks.items = &part->block;
      part->function.blocks.length = 1;
      chosen[part->function.symbol - names->functions] = &part->function;
    }
  for (size_t i = 0; i < names->n_functions; i++)
    if (chosen[i])
      AFDO_VEC_PUSH (symbolizer->wanted, chosen[i]);
  free (called);
  free (chosen);
}

/* Visit the wanted functions of SYMBOLIZER.  */

static bool
visit_wanted (struct symbolizer *symbolizer)
{
  size_t n = symbolizer->wanted.length;
  const struct elf_function **functions
    = XNEWVEC (const struct elf_function *, n + 1);

  for (size_t i = 0; i < n; i++)
    functions[i] = symbolizer->wanted.items[i]->symbol;
  bool ok = debug_info_visit (symbolizer->info, functions, n, symbolizer->jobs,
			      symbolizer_visit, symbolizer,
			      symbolizer->progress, symbolizer->diag);
  free (functions);
  return ok;
}

/* Another profile may have counts of the functions that SYMBOLIZER has not
   visited, so take their fingerprints if that is cheap.  */

static void
fingerprint_unexecuted (struct symbolizer *symbolizer)
{
  struct debug_info *info = symbolizer->info;
  const struct function_names *names = &symbolizer->names;
  struct afdo_diagnostics ignored = { 0 };

  if (debug_info_section (info, ".debug_line").size > SMALL_LINE_TABLES)
    return;
  for (size_t i = 0; i < names->n_functions; i++)
    if (!symbolizer->symbols[i] && !names->functions[i].parent)
      AFDO_VEC_PUSH (symbolizer->unexecuted, &names->functions[i]);

  /* No count needs these units, so a fault in them is no error.  */
  debug_info_visit (info, symbolizer->unexecuted.items,
		    symbolizer->unexecuted.length, symbolizer->jobs,
		    symbolizer_visit_unexecuted, symbolizer, NULL, &ignored);
  afdo_diagnostics_clear (&ignored);
  AFDO_VEC_FREE (symbolizer->unexecuted);
}

/* Return the count below which the blocks of COUNTS hardly matter.  */

static uint64_t
least_significant_count (const struct block_counts *counts)
{
  uint64_t highest = 0;

  AFDO_VEC_FOR_EACH (function, counts->functions)
    AFDO_VEC_FOR_EACH (block, function->blocks)
      highest = MAX (highest, block->count);
  return highest / SIGNIFICANT_FRACTION;
}

/* For the struct symbolizer CONTEXT, visit the functions if INDEX is 0, and
   else index the tags.  */

static bool
read_binary (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct symbolizer *symbolizer = context;

  if (index == 0)
    return visit_wanted (symbolizer);
  symbolizer->tags = block_tags_open (symbolizer->tag_table, symbolizer->image,
				      symbolizer->counts);
  return true;
}

/* Likewise count the tags, or else join the workers.  Lowering runs on this
   thread too, and can have the memory of the graphs.  */

static bool
finish (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct symbolizer *symbolizer = context;

  if (index == 0)
    block_tags_count (&symbolizer->graphs, symbolizer->tags, symbolizer->diag);
  else
    symbolizer_join (symbolizer);
  return true;
}

bool
symbolize (struct afdo_profile *profile, const struct block_counts *counts,
	   const struct elf_image *image, struct debug_info *info,
	   unsigned jobs, const struct afdo_progress *progress,
	   double *undescribed_share, struct afdo_diagnostics *diag)
{
  struct symbolizer symbolizer
    = { .counts = counts,
	.image = image,
	.info = info,
	.progress = progress,
	.diag = diag,
	.jobs = jobs,
	.tag_table = debug_info_section (info, AFDO_TAG_SECTION) };
  struct worker *workers = XCNEWVEC (struct worker, jobs);
  uint64_t least_significant = least_significant_count (counts);

  function_names_init (&symbolizer.names, image);
  symbolizer.symbols
    = XCNEWVEC (const struct afdo_symbol *, symbolizer.names.n_functions + 1);
  symbolizer.workers = workers;
  for (unsigned i = 0; i < jobs; i++)
    {
      workers[i].names = &symbolizer.names;
      workers[i].body.least_significant = least_significant;
      workers[i].profile = i ? afdo_profile_new () : profile;
    }

  choose_wanted (&symbolizer);
  bool ok = afdo_parallel_nest (jobs, 2, read_binary, &symbolizer);
  *undescribed_share = unvisited_share (&symbolizer);
  if (ok && counts->functions.length > 0)
    fingerprint_unexecuted (&symbolizer);
  debug_info_release (info);
  if (ok)
    afdo_parallel_for (jobs, 2, finish, &symbolizer);
  else
    symbolizer_join (&symbolizer);
  afdo_graphs_absorb (&profile->graphs, &symbolizer.graphs, 1, 1);

  block_tags_close (symbolizer.tags);
  function_names_free (&symbolizer.names);
  AFDO_VEC_FREE (symbolizer.wanted);
  AFDO_VEC_FREE (symbolizer.unexecuted_parts);
  free (symbolizer.symbols);
  free (workers);
  return ok && !diag->error;
}
