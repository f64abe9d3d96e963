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

/* The most of the counts, in percent, that may be left out with functions that
   differ although nobody edited them, and in a lenient merge with any.  These
   are not tuned: past them, a sum does not stand for its inputs.  */
#define MAX_UNEDITED_PERCENT 50
#define MAX_EDITED_PERCENT 10

/* The scale of the inputs that have WEIGHT.  */

struct weight_group
{
  uint64_t weight;
  struct afdo_scale scale;
};

struct merger
{
  const struct afdo_merge_input *inputs;
  size_t n_inputs;
  const struct afdo_merge_options *options;
  struct afdo_diagnostics *diag;

  /* For each input that can be read only once, its contents.  */
  struct afdo_profile_file **streams;

  AFDO_VEC (struct weight_group) groups;

  /* The functions that are taken from the newest inputs alone.  */
  afdo_edits superseded;

  /* By release of GCC, those that are taken only as it compiled them.  */
  afdo_edits by_release[AFDO_MAX_PRODUCER + 1];

  /* What holds the symbols of both.  */
  struct afdo_profile *edited_names;
};

static void
close_file (struct afdo_profile_file *file)
{
  afdo_profile_file_close (file);
  free (file);
}

/* Add the profile that FILE stands at, which is of INPUT, divided by DIVISOR,
   to SUM, but leave out the versions of functions that MERGER has rejected. */

static bool
add_current (struct merger *merger, struct afdo_profile *sum,
	     const struct afdo_profile_file *file,
	     const struct afdo_merge_input *input, uint64_t divisor)
{
  bool has_edits = merger->edited_names->symbols.length > 0;
  struct afdo_profile *part = has_edits ? afdo_profile_new () : sum;
  bool ok = afdo_profile_file_add (part, file, input->weight, divisor,
				   merger->options->jobs, merger->diag);

  if (has_edits)
    {
      if (!input->newest)
	afdo_remove_edited (part, &merger->superseded);
      for (unsigned i = 0; i <= AFDO_MAX_PRODUCER; i++)
	if (merger->by_release[i].length > 0)
	  afdo_remove_other_releases (part, &merger->by_release[i], i);
      afdo_profile_add (sum, part, 1, 1);

      /* The key of a graph already tells its version.  */
      afdo_graphs_absorb (&sum->graphs, &part->graphs, 1, 1);
      afdo_profile_free (part);
    }
  return ok;
}

/* Return the scale that MERGER has for its inputs of WEIGHT.  */

static struct afdo_scale *
scale_of_weight (struct merger *merger, uint64_t weight)
{
  AFDO_VEC_FOR_EACH (group, merger->groups)
    if (group->weight == weight)
      return &group->scale;
  AFDO_VEC_PUSH (merger->groups, (struct weight_group){ .weight = weight });
  return &AFDO_VEC_LAST (merger->groups).scale;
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
	    && ((input->weighted && input->weight == 1)
		|| afdo_scale_admit (
		  scale_of_weight (merger, input->weight),
		  file->has_section ? &file->section.metadata : metadata,
		  file->name, merger->diag));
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

/* Append EDIT to EDITS, with symbols that last as long as MERGER.  */

static void
keep_edit (struct merger *merger, afdo_edits *edits, struct afdo_edit edit)
{
  for (int i = 0; i < 2; i++)
    edit.symbols[i] = afdo_profile_symbol (
      merger->edited_names, edit.symbols[i]->name, edit.symbols[i]->file);
  AFDO_VEC_PUSH (*edits, edit);
}

/* Return true if some input of MERGER is of the newest sources.  */

static bool
has_newest (const struct merger *merger)
{
  for (size_t i = 0; i < merger->n_inputs; i++)
    if (merger->inputs[i].newest)
      return true;
  return false;
}

/* Have MERGER take the functions of FOUND from its newest inputs alone. Return
   false if that changes nothing.  */

static bool
supersede (struct merger *merger, const afdo_edits *found)
{
  size_t n_known = merger->edited_names->symbols.length;

  if (has_newest (merger))
    AFDO_VEC_FOR_EACH (edit, *found)
      keep_edit (merger, &merger->superseded, *edit);
  return merger->edited_names->symbols.length > n_known;
}

/* In a large program, a function that did not run has no fingerprint.  Have
   MERGER supersede those whose size says that they were edited.  */

static bool
supersede_resized (struct merger *merger)
{
  struct afdo_merge_result sums[2] = { { .profile = afdo_profile_new () },
				       { .profile = afdo_profile_new () } };
  afdo_edits found = { 0 };
  bool ok = true;

  for (size_t i = 0; ok && i < merger->n_inputs; i++)
    ok = add_input (merger, &sums[merger->inputs[i].newest], i, 1);
  if (ok)
    afdo_find_resized (&found, sums[0].profile, sums[1].profile);
  supersede (merger, &found);
  AFDO_VEC_FREE (found);
  afdo_profile_free (sums[0].profile);
  afdo_profile_free (sums[1].profile);
  return ok;
}

/* Return the release of GCC, of the set RELEASES, whose headers are most like
   those of CONSUMER: the newest that is not newer, or else the oldest.  */

static unsigned
nearest_release (uint32_t releases, unsigned consumer)
{
  unsigned nearest = 0;

  for (unsigned i = 1; i <= AFDO_MAX_PRODUCER; i++)
    if ((releases >> i & 1) && (nearest == 0 || i <= consumer))
      nearest = i;
  return nearest;
}

/* Each compiler has its own headers and macros.  Where that explains the
   versions of a function of FOUND in SUM, have MERGER take the one that the
   consumer will see.  Return false if it explains none.  */

static bool
choose_releases (struct merger *merger, const afdo_edits *found,
		 const struct afdo_profile *sum)
{
  unsigned consumer
    = merger->options->consumer ?: sum->metadata.consumer ?: AFDO_MAX_PRODUCER;
  bool chosen = false;

  AFDO_VEC_FOR_EACH (edit, *found)
    if (edit->other_producers && (edit->is_system || merger->options->lenient))
      {
	unsigned release = nearest_release (edit->producers, consumer);

	keep_edit (merger, &merger->by_release[release], *edit);
	chosen = true;
      }
  return chosen;
}

/* Return the sum of the counts of PROFILE.  */

static uint64_t
profile_total (const struct afdo_profile *profile)
{
  uint64_t total = 0;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    total += afdo_instance_total (*function);
  return total;
}

/* Return true if no edit of the user's explains the versions of EDIT.  */

static bool
is_unedited (const struct afdo_edit *edit)
{
  return edit->unrelated || edit->is_system;
}

/* Remove from SUM the functions of FOUND, of which no version is to be
   preferred, or fail if the user of MERGER should choose one.  */

static bool
leave_out (struct merger *merger, struct afdo_profile *sum,
	   const afdo_edits *found)
{
  const struct afdo_edit *example = &found->items[0];
  unsigned percent = MAX_UNEDITED_PERCENT;

  AFDO_VEC_FOR_EACH (edit, *found)
    if (is_unedited (example) && !is_unedited (edit))
      example = edit;
  if (!is_unedited (example))
    percent = MAX_EDITED_PERCENT;

  double total = profile_total (sum);
  afdo_remove_edited (sum, found);

  char *names = afdo_name_edits (found);
  bool ok = ((is_unedited (example) || merger->options->lenient)
	     && (total - profile_total (sum)) * 100 <= total * percent);
  if (ok)
    afdo_warn (merger->diag,
	       _ ("leaving out functions whose lines differ between the "
		  "inputs, as one profile cannot serve both: %s"),
	       names);
  else
    afdo_error (
      merger->diag,
      _ ("%s: it is of other sources or macros than %s; the inputs have "
	 "different versions of %s; give afdo_merge --newest before just the "
	 "profiles of the version to be compiled"),
      example->origins[1], example->origins[0], names);
  free (names);
  return ok;
}

/* Say which functions MERGER took from only some of its inputs.  */

static void
warn_of_choices (const struct merger *merger)
{
  if (merger->superseded.length > 0)
    {
      char *names = afdo_name_edits (&merger->superseded);
      afdo_warn (merger->diag,
		 _ ("only the profiles after --newest count for the functions "
		    "that were edited: %s"),
		 names);
      free (names);
    }
  for (unsigned i = 0; i <= AFDO_MAX_PRODUCER; i++)
    if (merger->by_release[i].length > 0)
      {
	char *names = afdo_name_edits (&merger->by_release[i]);
	afdo_warn (merger->diag,
		   _ ("only the code from GCC %u counts for the functions "
		      "that differ between compilers: %s"),
		   i, names);
	free (names);
      }
}

/* Fill RESULT with a sum that has at most one version of each function.  */

static bool
find_sum_of_one_version (struct merger *merger,
			 struct afdo_merge_result *result)
{
  afdo_edits found = { 0 };
  bool ok = true;

  if (has_newest (merger) && !supersede_resized (merger))
    return false;
  do
    {
      found.length = 0;
      ok = find_sum (merger, result);
      if (ok)
	afdo_find_edits (&found, result->profile);
    }
  while (supersede (merger, &found)
	 || choose_releases (merger, &found, result->profile));

  ok
    = ok && (found.length == 0 || leave_out (merger, result->profile, &found));
  if (ok)
    warn_of_choices (merger);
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
  AFDO_VEC_FREE (merger.groups);
  AFDO_VEC_FREE (merger.superseded);
  for (unsigned i = 0; i <= AFDO_MAX_PRODUCER; i++)
    AFDO_VEC_FREE (merger.by_release[i]);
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
