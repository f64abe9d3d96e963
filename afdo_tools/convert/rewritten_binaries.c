/* Profiles of original binaries from samples of what BOLT made of them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The user may give either file.  Captures are read for the one that ran, and
   the profile is made from the original, which has the debug information.  The
   DWARF of BOLT's --update-debug-sections is no substitute, as it lacks the
   statement markers.  */

#include "convert/rewritten_binaries.h"

#include "convert/bolt_edges.h"
#include "convert/calibration.h"
#include "infer/inference.h"
#include "support/output_file.h"

/* Open PATH, a new string, for BINARIES.  Return NULL if that fails.  */

static const struct elf_image *
open_image (struct rewritten_binaries *binaries, char *path,
	    struct afdo_diagnostics *diag)
{
  char *real_path = lrealpath (path);
  struct elf_image *image = NULL;

  AFDO_VEC_FOR_EACH (opened, binaries->opened)
    {
      char *other = lrealpath (elf_image_path (*opened));
      if (strcmp (other, real_path) == 0)
	image = *opened;
      free (other);
    }
  afdo_note_input (path);
  if (!image && (image = elf_image_open (path, binaries->dirs, diag)))
    AFDO_VEC_PUSH (binaries->opened, image);
  free (real_path);
  free (path);
  return image;
}

/* Return the entry of BINARIES for IMAGE, which BOLT wrote, or NULL if it
   cannot be mapped back.  The ORIGINAL is looked for if that is NULL.  */

static const struct rewritten_binary *
intern (struct rewritten_binaries *binaries, const struct elf_image *image,
	const struct elf_image *original, struct afdo_diagnostics *diag)
{
  struct rewritten_binary added = { .image = image, .original = original };

  AFDO_VEC_FOR_EACH (known, binaries->list)
    if (known->image == image)
      return known;
  if (!bolt_check_output (image, diag))
    return NULL;
  if (!original)
    {
      char *path = bolt_find_input (image, binaries->dirs);
      if (!path)
	afdo_error (diag,
		    _ ("%s: BOLT has rewritten it, and the file that it was "
		       "made of is not found; give that with --binary, or "
		       "name its directory with --symdir"),
		    elf_image_path (image));
      if (!path || !(added.original = open_image (binaries, path, diag)))
	return NULL;
    }
  if (!bolt_map_make (&added.map, image, added.original, diag))
    {
      bolt_map_free (&added.map);
      return NULL;
    }
  AFDO_VEC_PUSH (binaries->list, added);
  return &AFDO_VEC_LAST (binaries->list);
}

/* Return true if the profile of IMAGE, which was given or found by itself, is
   to be that of another binary.  Plain lists of addresses are not.  */

static bool
needs_original (const struct rewritten_binaries *binaries,
		const struct elf_image *image)
{
  const struct output_format *format = binaries->options->format;

  return bolt_is_output (image)
	 && (format->needs_debug_info
	     || format == output_format_find ("fdata"));
}

const struct elf_image *
rewritten_binaries_give (struct rewritten_binaries *binaries,
			 const struct elf_image *image)
{
  binaries->given = image;
  if (!needs_original (binaries, image))
    return image;

  const struct rewritten_binary *pair
    = intern (binaries, image, NULL, binaries->diag);
  return pair ? pair->original : NULL;
}

/* Return true if ID is that of what BOLT makes of the given one of
   BINARIES.  */

static bool
is_id_of_output (const struct rewritten_binaries *binaries,
		 const struct build_id *id)
{
  return binaries->given && !bolt_is_output (binaries->given)
	 && bolt_gives_id (binaries->given, id->bytes, id->size);
}

const struct elf_image *
rewritten_binaries_find (void *context, const char *path,
			 const struct build_id *id)
{
  struct rewritten_binaries *binaries = context;

  if (!binaries->given || (id->size != 0 && !is_id_of_output (binaries, id)))
    return NULL;

  char *found
    = bolt_find_output (binaries->given, path, id->size != 0, binaries->dirs);
  return found ? open_image (binaries, found, binaries->diag) : NULL;
}

/* Return true if IMAGE was found as what BOLT made of the given one of
   BINARIES.  */

static bool
is_made_of_given (const struct rewritten_binaries *binaries,
		  const struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (opened, binaries->opened)
    if (*opened == image)
      return bolt_is_output (image);
  return false;
}

/* Turn the observations of BINARY into edges of PAIR's original.  */

static bool
restore (const struct rewritten_binaries *binaries,
	 struct capture_binary *binary, const struct rewritten_binary *pair,
	 struct afdo_diagnostics *diag)
{
  struct observations *seen = &binary->observations;
  struct observations edges
    = { .evidence = EVIDENCE_EDGES,
	.recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN };
  struct block_counts counts;
  double lost_share = 0;

  bool ok = block_counts_infer (&counts, binary->image, seen,
				binaries->options->jobs,
				binaries->options->progress, diag)
	    && calibrate_counts (&counts, binary, diag)
	    && bolt_edges_add (&edges, &counts, binary->image, pair->original,
			       &pair->map, &lost_share, diag);
  if (ok)
    {
      /* The edges are worth as many samples as they came from.  */
      edges.n_samples = seen->n_ranges ?: seen->n_samples;
      edges.n_gaps = seen->n_gaps;
      edges.total_period
	= MAX (afdo_count_scale (edges.n_samples, counts.sample_weight, 1),
	       edges.n_samples + (seen->total_period > seen->n_samples));
      binary->outside_code_share
	+= (1 - binary->outside_code_share)
	   * MIN (counts.impossible_share + counts.misaligned_share
		    + lost_share,
		  1);
      binary->image = pair->original;
      observations_free (seen);
      *seen = edges;
    }
  block_counts_free (&counts);
  return ok;
}

/* Fail if CAPTURES have samples of what BOLT made of the given one of
   BINARIES, and that file was not found.  */

static bool
check_all_found (const struct rewritten_binaries *binaries,
		 const struct capture_result *captures)
{
  AFDO_VEC_FOR_EACH (binary, captures->binaries)
    if (is_made_of_given (binaries, binary->image))
      return true;
  AFDO_VEC_FOR_EACH (file, captures->files)
    if (file->records != 0 && is_id_of_output (binaries, &file->build_id))
      return afdo_fail (binaries->diag,
			_ ("%s: what ran as %s is what BOLT made of it, and "
			   "that file is not found; name its directory with "
			   "--symdir, and write it with --enable-bat"),
			elf_image_path (binaries->given), file->path);
  return true;
}

/* Make BINARY its original if BOLT wrote it.  Set *PASSED_OVER, with a
   warning, if that fails for one that was merely found.  */

static bool
restore_if_rewritten (struct rewritten_binaries *binaries,
		      struct capture_binary *binary, bool *passed_over)
{
  bool of_given = is_made_of_given (binaries, binary->image);
  bool wanted = of_given || binary->image == binaries->given;
  struct afdo_diagnostics about = { 0 };

  if (of_given && !binary->source)
    *passed_over = true;
  else if (of_given || needs_original (binaries, binary->image))
    {
      struct afdo_diagnostics *diag = wanted ? binaries->diag : &about;
      const struct rewritten_binary *pair = intern (
	binaries, binary->image, of_given ? binaries->given : NULL, diag);
      *passed_over = !pair || !restore (binaries, binary, pair, diag);
      if (about.error)
	afdo_warn (binaries->diag, _ ("passed over %s"), about.error);
      afdo_diagnostics_clear (&about);
      return !*passed_over || !wanted;
    }
  return true;
}

/* Return true if A and B are parts of the profile of one build.  */

static bool
is_same_build (const struct capture_binary *a, const struct capture_binary *b)
{
  struct build_id first = build_id_of_image (a->image),
		  second = build_id_of_image (b->image);

  return a->image == b->image || build_id_equal (&first, &second);
}

/* Release what PART holds.  */

static void
free_part (struct capture_binary *part)
{
  observations_free (&part->observations);
  AFDO_VEC_FREE (part->unused);
}

/* Add PART to the N parts in ALL, and return how many there are then.  If its
   build is there already, it continues that.  */

static size_t
insert_part (struct capture_binary *all, size_t n, struct capture_binary part)
{
  size_t at = n;

  while (at > 0 && !is_same_build (&all[at - 1], &part))
    at--;
  part.continued = false;
  if (at == 0)
    {
      all[n] = part;
      return n + 1;
    }

  struct capture_binary *last = &all[at - 1];
  part.image = last->image;
  if (!last->source || !part.source)
    {
      free_part (part.source ? last : &part);
      part.other_build = last->other_build ?: part.other_build;
      if (part.source)
	*last = part;
      return n;
    }
  last->continued = true;
  memmove (all + at + 1, all + at, (n - at) * sizeof *all);
  all[at] = part;
  return n + 1;
}

bool
rewritten_binaries_restore (struct rewritten_binaries *binaries,
			    struct capture_result *captures)
{
  struct capture_binary *all = captures->binaries.items;
  bool ok = !binaries->diag->error && check_all_found (binaries, captures);
  size_t n_kept = 0;

  AFDO_VEC_FOR_EACH (binary, captures->binaries)
    {
      bool passed_over = false;

      ok = ok && restore_if_rewritten (binaries, binary, &passed_over);
      if (passed_over)
	free_part (binary);
      else if (binaries->list.length != 0)
	n_kept = insert_part (all, n_kept, *binary);
      else
	all[n_kept++] = *binary;
    }
  captures->binaries.length = n_kept;
  return ok;
}

void
rewritten_binaries_free (struct rewritten_binaries *binaries)
{
  AFDO_VEC_FOR_EACH (pair, binaries->list)
    bolt_map_free (&pair->map);
  AFDO_VEC_FOR_EACH (image, binaries->opened)
    elf_image_close (*image);
  AFDO_VEC_FREE (binaries->list);
  AFDO_VEC_FREE (binaries->opened);
}
