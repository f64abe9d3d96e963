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
#include "profile/tuning.h"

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
  struct afdo_merge_result *result;
  bool has_newest;

  /* By input.  Only one that can be read just once stays open.  */
  struct afdo_profile_file *files;

  AFDO_VEC (struct weight_group) groups;

  /* Those of the sum at hand.  */
  struct afdo_schemas schemas;

  /* By release of GCC, the functions that are taken only as it compiled them.
     Those under NEWEST_INPUTS are taken from the newest inputs alone.  */
  afdo_edits choices[AFDO_MAX_PRODUCER + 1];

  /* What holds their symbols.  */
  struct afdo_profile *edited_names;
};

#define NEWEST_INPUTS 0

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
   to SUM, but leave out the versions of functions that MERGER has rejected. */

static bool
add_profile (struct merger *merger, struct afdo_profile *sum,
	     const struct afdo_profile_file *file,
	     const struct afdo_merge_input *input, uint64_t divisor)
{
  const struct afdo_metadata *stored = &file->section.metadata;
  struct afdo_metadata earlier = sum->metadata;
  bool has_edits = merger->edited_names->symbols.length > 0;
  struct afdo_profile *part = has_edits ? afdo_profile_new () : sum;

  if (stored->consumer != 0)
    merger->result->consumers |= UINT64_C (1) << MIN (stored->consumer, 63);

  /* Another tool's profile has no metadata until it is added.  */
  sum->metadata = (struct afdo_metadata){ 0 };
  bool ok
    = ((file->has_section && !has_edits
	  ? afdo_section_add (sum, &merger->schemas, &file->section,
			      input->weight, divisor, merger->options->jobs,
			      merger->diag)
	  : afdo_profile_file_add (part, file, input->weight, divisor,
				   merger->options->jobs, merger->diag))
       && ((input->weighted && input->weight == 1)
	   || afdo_scale_admit (scale_of_weight (merger, input->weight),
				file->has_section ? stored : &part->metadata,
				file->name, merger->diag)));
  afdo_metadata_add (&sum->metadata, &earlier, 1, 1);
  if (!has_edits)
    return ok;

  for (unsigned i = 0; i <= AFDO_MAX_PRODUCER; i++)
    if (merger->choices[i].length > 0
	&& !(i == NEWEST_INPUTS && input->newest))
      afdo_remove_edited (part, &merger->choices[i], i);
  afdo_profile_add (sum, part, 1, 1);

  /* The key of a graph already tells its version.  */
  afdo_graphs_absorb (&sum->graphs, &part->graphs, 1, 1);
  afdo_profile_free (part);
  return ok;
}

/* Add all the profiles of input number INDEX, divided by DIVISOR, to SUM.  */

static bool
add_input (struct merger *merger, struct afdo_profile *sum, size_t index,
	   uint64_t divisor)
{
  const struct afdo_merge_input *input = &merger->inputs[index];
  struct afdo_profile_file *file
    = (index == 0 ? merger->options->opened : NULL) ?: &merger->files[index];
  bool ok = (file->name ? afdo_profile_file_seek (file, 0, merger->diag)
			: afdo_profile_file_open_joined (file, input->path,
							 merger->diag));

  while (ok && (ok = add_profile (merger, sum, file, input, divisor))
	 && !afdo_profile_file_at_last (file))
    ok = afdo_profile_file_seek (file, file->contents.offset, merger->diag);
  if (file->mapping)
    afdo_profile_file_close (file);
  return ok;
}

/* Add the inputs of MERGER, divided by DIVISOR, to SUM.  Take the OLDER ones,
   the NEWEST, or both.  */

static bool
add_inputs (struct merger *merger, struct afdo_profile *sum, bool older,
	    bool newest, uint64_t divisor)
{
  bool ok = true;

  for (size_t i = 0; ok && i < merger->n_inputs; i++)
    if (merger->inputs[i].newest ? newest : older)
      {
	afdo_progress_update (merger->options->progress, _ ("merging"), i,
			      merger->n_inputs);
	ok = add_input (merger, sum, i, divisor);
      }
  afdo_schemas_settle (&merger->schemas, sum);
  return ok;
}

/* Add to *TOTAL every number of the tree INSTANCE that grows in a sum.  */

static void
add_everything (uint64_t *total, const struct afdo_instance *instance)
{
  for (const struct afdo_field *field = afdo_instance_fields; field->key;
       field++)
    {
      const struct afdo_counts *counts = field_address (instance, field);
      const struct afdo_targets *targets = field_address (instance, field);

      if (field->kind == FIELD_ADDED)
	afdo_count_add (total, field_number (instance, field));
      else if (field->kind == FIELD_COUNTS)
	AFDO_VEC_FOR_EACH (entry, *counts)
	  afdo_count_add (total, entry->count);
      else if (field->kind == FIELD_TARGETS)
	AFDO_VEC_FOR_EACH (target, *targets)
	  afdo_count_add (total, target->count);
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    add_everything (total, site->callee);
}

/* Return true if PROFILE passes AFDO_MAX_MERGED_TOTAL.  */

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

/* Make the largest sum that fits the result of MERGER.  */

static bool
find_sum (struct merger *merger)
{
  for (uint64_t divisor = 1; divisor != 0; divisor *= DIVISOR_STEP)
    {
      afdo_profile_free (merger->result->profile);

      struct afdo_profile *sum = merger->result->profile = afdo_profile_new ();
      if (!add_inputs (merger, sum, true, true, divisor))
	return false;
      if (is_too_large (sum))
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

/* Have MERGER take the function of EDIT only from the RELEASE of GCC, which
   may be NEWEST_INPUTS.  */

static void
choose (struct merger *merger, struct afdo_edit edit, unsigned release)
{
  for (int i = 0; i < 2; i++)
    edit.symbols[i] = afdo_profile_symbol (
      merger->edited_names, edit.symbols[i]->name, edit.symbols[i]->file);
  AFDO_VEC_PUSH (merger->choices[release], edit);
}

/* Have MERGER take the functions of FOUND from its newest inputs alone. Return
   false if that changes nothing.  */

static bool
supersede (struct merger *merger, const afdo_edits *found)
{
  size_t n_known = merger->edited_names->symbols.length;

  if (merger->has_newest)
    AFDO_VEC_FOR_EACH (edit, *found)
      choose (merger, *edit, NEWEST_INPUTS);
  return merger->edited_names->symbols.length > n_known;
}

/* In a large program, a function that did not run has no fingerprint.  Have
   MERGER supersede those whose size says that they were edited.  */

static bool
supersede_resized (struct merger *merger)
{
  struct afdo_profile *older = afdo_profile_new (),
		      *newest = afdo_profile_new ();
  afdo_edits found = { 0 };
  bool ok = (add_inputs (merger, older, true, false, 1)
	     && add_inputs (merger, newest, false, true, 1));

  if (ok)
    afdo_find_resized (&found, older, newest);
  supersede (merger, &found);
  AFDO_VEC_FREE (found);
  afdo_profile_free (older);
  afdo_profile_free (newest);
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
   versions of a function of FOUND, have MERGER take the one that the consumer
   will see.  Return false if it explains none.  */

static bool
choose_releases (struct merger *merger, const afdo_edits *found)
{
  unsigned consumer
    = merger->options->consumer ?: merger->result->profile->metadata.consumer ?: AFDO_MAX_PRODUCER;
  bool chosen = false;

  AFDO_VEC_FOR_EACH (edit, *found)
    if (edit->other_producers && (edit->is_system || merger->options->lenient))
      {
	choose (merger, *edit, nearest_release (edit->producers, consumer));
	chosen = true;
      }
  return chosen;
}

/* Remove from the sum of MERGER the functions of FOUND, of which no version is
   to be preferred, or fail if the user should choose one.  */

static bool
leave_out (struct merger *merger, const afdo_edits *found)
{
  struct afdo_profile *sum = merger->result->profile;
  double total = afdo_profile_total (sum);
  const struct afdo_edit *example = found->items;
  bool edited = false;

  /* Look for one that only an edit of the user's explains.  */
  AFDO_VEC_FOR_EACH (edit, *found)
    if (!edited && (edited = !edit->unrelated && !edit->is_system))
      example = edit;
  afdo_remove_edited (sum, found, 0);

  char *names = afdo_name_edits (found);
  bool ok
    = ((!edited || merger->options->lenient)
       && (total - afdo_profile_total (sum)) * 100
	    <= total * (edited ? MAX_EDITED_PERCENT : MAX_UNEDITED_PERCENT));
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

/* Say which functions MERGER took only from RELEASE.  */

static void
warn_of_choice (const struct merger *merger, unsigned release)
{
  char *names = afdo_name_edits (&merger->choices[release]);

  if (release == NEWEST_INPUTS)
    afdo_warn (merger->diag,
	       _ ("only the profiles after --newest count for the functions "
		  "that were edited: %s"),
	       names);
  else
    afdo_warn (merger->diag,
	       _ ("only the code from GCC %u counts for the functions "
		  "that differ between compilers: %s"),
	       release, names);
  free (names);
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
	.result = result,
	.edited_names = afdo_profile_new (),
	.files = XCNEWVEC (struct afdo_profile_file, n_inputs) };
  afdo_edits found = { 0 };

  *result = (struct afdo_merge_result){ 0 };
  for (size_t i = 0; i < n_inputs; i++)
    merger.has_newest |= inputs[i].newest;

  /* Add up the inputs until no more versions can be chosen.  */
  bool ok = !merger.has_newest || supersede_resized (&merger);
  while (ok && (ok = find_sum (&merger)))
    {
      found.length = 0;
      afdo_find_edits (&found, result->profile);
      if (!supersede (&merger, &found) && !choose_releases (&merger, &found))
	break;
    }
  ok = ok && (found.length == 0 || leave_out (&merger, &found));

  for (unsigned i = 0; i <= AFDO_MAX_PRODUCER; i++)
    {
      if (ok && merger.choices[i].length > 0)
	warn_of_choice (&merger, i);
      AFDO_VEC_FREE (merger.choices[i]);
    }
  for (size_t i = 0; i < n_inputs; i++)
    afdo_profile_file_close (&merger.files[i]);
  free (merger.files);
  AFDO_VEC_FREE (found);
  AFDO_VEC_FREE (merger.groups);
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
