/* Adding up profile files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Files are read one after another, straight into the sum, while threads share
   the functions of each.  So memory follows the result, however many inputs
   and threads there are.

   Whether a sum is too large is known only at its end.  That is rare enough
   to start again with a divisor, which keeps the result independent of the
   order of the inputs.  The same goes for functions that were edited.  */

#include "profile/merge.h"

#include "profile/count_scale.h"
#include "profile/fingerprint.h"
#include "profile/profile_file.h"

/* Each new attempt divides the counts by this much more.  */
#define DIVISOR_STEP 256

struct merger
{
  const struct afdo_merge_input *inputs;
  size_t n_inputs;
  const struct afdo_merge_options *options;
  struct afdo_diagnostics *diag;

  /* For each input that can be read only once, its contents.  */
  struct afdo_profile_file **streams;

  /* That of the inputs that have no weight of the user's.  */
  struct afdo_scale scale;

  /* The functions that are taken from the newest inputs alone, and what holds
     their symbols.  */
  afdo_edits edits;
  struct afdo_profile *edited_names;
};

static void
close_file (struct afdo_profile_file *file)
{
  afdo_profile_file_close (file);
  free (file);
}

/* Add the profile that FILE stands at, which is of INPUT, divided by DIVISOR,
   to SUM, but leave out the functions that newer inputs supersede.  */

static bool
add_current (struct merger *merger, struct afdo_profile *sum,
	     const struct afdo_profile_file *file,
	     const struct afdo_merge_input *input, uint64_t divisor)
{
  bool superseded = merger->edits.length > 0 && !input->newest;
  struct afdo_profile *part = superseded ? afdo_profile_new () : sum;
  bool ok = afdo_profile_file_add (part, file, input->weight, divisor,
				   merger->options->jobs, merger->diag);

  if (superseded)
    {
      afdo_remove_edited (part, &merger->edits);
      afdo_profile_add (sum, part, 1, 1);

      /* The key of a graph already tells its version.  */
      afdo_graphs_absorb (&sum->graphs, &part->graphs, 1, 1);
      afdo_profile_free (part);
    }
  return ok;
}

/* Add the profile that FILE stands at, which is of INPUT, divided by DIVISOR,
   to RESULT.  */

static bool
add_profile (struct merger *merger, struct afdo_merge_result *result,
	     const struct afdo_profile_file *file,
	     const struct afdo_merge_input *input, uint64_t divisor)
{
  uint32_t consumer = file->section.metadata.consumer;
  struct afdo_metadata *metadata = &result->profile->metadata,
		       earlier = *metadata;

  if (consumer != 0)
    result->consumers |= UINT64_C (1) << MIN (consumer, 63);

  /* Another tool's profile has no metadata until it is added.  */
  *metadata = (struct afdo_metadata){ 0 };
  bool ok = add_current (merger, result->profile, file, input, divisor)
	    && (input->weighted
		|| afdo_scale_admit (&merger->scale, metadata, file->name,
				     merger->diag));
  afdo_metadata_add (metadata, &earlier, 1, 1);
  return ok;
}

/* Add all the profiles of input number INDEX, divided by DIVISOR, to RESULT.
 */

static bool
add_input (struct merger *merger, struct afdo_merge_result *result,
	   size_t index, uint64_t divisor)
{
  const struct afdo_merge_input *input = &merger->inputs[index];
  struct afdo_profile_file *lent = index == 0 ? merger->options->opened : NULL;
  struct afdo_profile_file *file = lent ?: merger->streams[index];
  bool ok = true;

  if (file)
    ok = afdo_profile_file_seek (file, 0, merger->diag);
  else
    {
      file = XNEW (struct afdo_profile_file);
      if (!afdo_profile_file_open_joined (file, input->path, merger->diag))
	{
	  free (file);
	  return false;
	}
    }

  while (ok && (ok = add_profile (merger, result, file, input, divisor))
	 && !afdo_profile_file_at_last (file))
    ok = afdo_profile_file_seek (file, file->contents.offset, merger->diag);

  if (lent)
    return ok;
  if (file->mapping)
    close_file (file);
  else
    merger->streams[index] = file;
  return ok;
}

static bool
add_inputs (struct merger *merger, struct afdo_merge_result *result,
	    uint64_t divisor)
{
  for (size_t i = 0; i < merger->n_inputs; i++)
    {
      afdo_progress_update (merger->options->progress, _ ("merging"), i,
			    merger->n_inputs);
      if (!add_input (merger, result, i, divisor))
	return false;
    }
  return true;
}

/* Add to *TOTAL every number of the tree INSTANCE that grows in a sum.  */

static void
add_everything (uint64_t *total, const struct afdo_instance *instance)
{
  afdo_count_add (total, instance->head);
  afdo_count_add (total, instance->gain);
  AFDO_VEC_FOR_EACH (entry, instance->counts)
    afdo_count_add (total, entry->count);
  AFDO_VEC_FOR_EACH (entry, instance->lines)
    afdo_count_add (total, entry->count);
  AFDO_VEC_FOR_EACH (entry, instance->column_deltas)
    afdo_count_add (total, entry->count);
  AFDO_VEC_FOR_EACH (entry, instance->unreliable_counts)
    afdo_count_add (total, entry->count);
  AFDO_VEC_FOR_EACH (target, instance->targets)
    afdo_count_add (total, target->count);
  AFDO_VEC_FOR_EACH (call, instance->calls)
    afdo_count_add (total, call->count);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    add_everything (total, site->callee);
}

static bool
is_too_large (const struct afdo_profile *profile)
{
  uint64_t total = profile->metadata.weight;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    add_everything (&total, *function);
  AFDO_VEC_FOR_EACH (graph, profile->graphs)
    afdo_count_add (&total, afdo_graph_max_count (*graph));
  return total > AFDO_MAX_MERGED_TOTAL;
}

/* Fill RESULT with the largest sum that fits.  */

static bool
find_sum (struct merger *merger, struct afdo_merge_result *result)
{
  for (uint64_t divisor = 1; divisor != 0; divisor *= DIVISOR_STEP)
    {
      afdo_profile_free (result->profile);
      result->profile = afdo_profile_new ();
      if (!add_inputs (merger, result, divisor))
	return false;
      if (is_too_large (result->profile))
	continue;

      if (divisor != 1)
	afdo_warn (merger->diag,
		   _ ("the counts were divided by %llu to fit "
		      "(AFDO_MAX_MERGED_TOTAL); give the result that weight "
		      "in a later merge"),
		   (unsigned long long) divisor);
      return true;
    }
  return afdo_fail (merger->diag,
		    _ ("the counts are too large to add up "
		       "(AFDO_MAX_MERGED_TOTAL); use smaller weights"));
}

/* Have MERGER take the functions of FOUND from its newest inputs alone. Return
   false if that changes nothing.  */

static bool
supersede (struct merger *merger, const afdo_edits *found)
{
  size_t n_known = merger->edited_names->symbols.length;
  bool has_newest = false;

  for (size_t i = 0; i < merger->n_inputs; i++)
    has_newest |= merger->inputs[i].newest;
  AFDO_VEC_FOR_EACH (edit, *found)
    {
      struct afdo_edit copy = *edit;
      for (int i = 0; i < 2; i++)
	copy.symbols[i]
	  = afdo_profile_symbol (merger->edited_names, edit->symbols[i]->name,
				 edit->symbols[i]->file);
      AFDO_VEC_PUSH (merger->edits, copy);
    }
  return has_newest && merger->edited_names->symbols.length > n_known;
}

/* Fill RESULT with a sum that has one version of each function.  */

static bool
find_sum_of_one_version (struct merger *merger,
			 struct afdo_merge_result *result)
{
  afdo_edits found = { 0 };
  bool ok = true;

  do
    {
      found.length = 0;
      ok = find_sum (merger, result);
      if (ok)
	afdo_find_edits (&found, result->profile);
    }
  while (found.length > 0 && supersede (merger, &found));

  char *names = afdo_name_edits (found.length > 0 ? &found : &merger->edits);
  if (found.length > 0)
    ok = afdo_fail (
      merger->diag,
      _ (
	"%s: it is of other sources than %s; the inputs have different "
	"versions of %s; give afdo_merge --newest before just the profiles of "
	"the newest sources"),
      found.items[0].origins[1], found.items[0].origins[0], names);
  else if (ok && merger->edits.length > 0)
    afdo_warn (merger->diag,
	       _ ("only the profiles after --newest count for the functions "
		  "that were edited: %s"),
	       names);
  free (names);
  AFDO_VEC_FREE (found);
  return ok;
}

bool
afdo_merge (struct afdo_merge_result *result,
	    const struct afdo_merge_input *inputs, size_t n_inputs,
	    const struct afdo_merge_options *options,
	    struct afdo_diagnostics *diag)
{
  struct merger merger
    = { .inputs = inputs,
	.n_inputs = n_inputs,
	.options = options,
	.diag = diag,
	.edited_names = afdo_profile_new (),
	.streams = XCNEWVEC (struct afdo_profile_file *, n_inputs) };

  *result = (struct afdo_merge_result){ 0 };
  bool ok = find_sum_of_one_version (&merger, result);
  for (size_t i = 0; i < n_inputs; i++)
    if (merger.streams[i])
      close_file (merger.streams[i]);
  free (merger.streams);
  AFDO_VEC_FREE (merger.edits);
  afdo_profile_free (merger.edited_names);

  if (ok)
    afdo_profile_sort (result->profile);
  else
    {
      afdo_profile_free (result->profile);
      result->profile = NULL;
    }
  return ok;
}
