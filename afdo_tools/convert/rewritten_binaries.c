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
#include "machine/bolt_map.h"
#include "support/output_file.h"

struct opened_binary
{
  struct elf_image *image;
  char *real_path;

  /* The given binary, if this was found as what BOLT made of one.  */
  const struct elf_image *made_of;
};

const struct elf_image *
rewritten_binaries_open (struct rewritten_binaries *binaries, const char *path,
			 struct afdo_diagnostics *diag)
{
  char *real_path = lrealpath (path);
  struct elf_image *image = NULL;

  afdo_note_input (path);
  AFDO_VEC_FOR_EACH (opened, binaries->opened)
    if (strcmp (opened->real_path, real_path) == 0)
      image = opened->image;
  if (!image && (image = elf_image_open (path, binaries->dirs, diag)))
    AFDO_VEC_PUSH (binaries->opened,
		   (struct opened_binary){ image, real_path, NULL });
  else
    free (real_path);
  return image;
}

/* Return the binary that BOLT made IMAGE of, or NULL.  */

static const struct elf_image *
find_original (struct rewritten_binaries *binaries,
	       const struct elf_image *image, struct afdo_diagnostics *diag)
{
  char *path = bolt_find_input (image, binaries->dirs);
  const struct elf_image *original
    = path ? rewritten_binaries_open (binaries, path, diag) : NULL;

  if (!path)
    afdo_error (diag,
		_ ("%s: BOLT has rewritten it, and the file that it was "
		   "made of is not found; give that with --binary, or "
		   "name its directory with --symdir"),
		elf_image_path (image));
  free (path);
  return original;
}

/* Return true if the profile of IMAGE, which was given or found by itself, is
   to be that of another binary.  Plain lists of addresses are not.  */

static bool
needs_original (const struct rewritten_binaries *binaries,
		const struct elf_image *image)
{
  const struct output_format *format = binaries->options->format;

  return bolt_wrote (&image->file)
	 && (format->needs_debug_info
	     || format == output_format_find ("fdata"));
}

/* Return true if A and B are one build.  */

static bool
is_same_build (const struct elf_image *a, const struct elf_image *b)
{
  struct build_id first = build_id_of_image (a),
		  second = build_id_of_image (b);

  return a == b || build_id_equal (&first, &second);
}

bool
rewritten_binaries_has (const struct rewritten_binaries *binaries,
			const struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (given, binaries->given)
    if (is_same_build (*given, image))
      return true;
  return false;
}

const struct elf_image *
rewritten_binaries_give (struct rewritten_binaries *binaries,
			 const struct elf_image *image)
{
  AFDO_VEC_PUSH (binaries->given, image);
  if (!needs_original (binaries, image))
    return image;
  return bolt_check_output (image, binaries->diag)
	   ? find_original (binaries, image, binaries->diag)
	   : NULL;
}

/* Return true if ID is that of what BOLT makes of GIVEN.  */

static bool
is_id_of_output (const struct elf_image *given, const struct build_id *id)
{
  return !bolt_wrote (&given->file)
	 && bolt_gives_id (given, id->bytes, id->size);
}

const struct elf_image *
rewritten_binaries_find (void *context, const char *path,
			 const struct build_id *id)
{
  struct rewritten_binaries *binaries = context;

  AFDO_VEC_FOR_EACH (given, binaries->given)
    {
      char *found
	= (id->size == 0 || is_id_of_output (*given, id)
	     ? bolt_find_output (*given, path, id->size != 0, binaries->dirs)
	     : NULL);
      if (!found)
	continue;

      const struct elf_image *image
	= rewritten_binaries_open (binaries, found, binaries->diag);
      AFDO_VEC_FOR_EACH (opened, binaries->opened)
	if (opened->image == image)
	  opened->made_of = *given;
      free (found);
      return image;
    }
  return NULL;
}

/* Return the given one of BINARIES that IMAGE was found to be made of, or
   NULL.  */

static const struct elf_image *
made_of (const struct rewritten_binaries *binaries,
	 const struct elf_image *image)
{
  AFDO_VEC_FOR_EACH (opened, binaries->opened)
    if (opened->image == image)
      return opened->made_of;
  return NULL;
}

/* Turn the observations of BINARY, which BOLT wrote, into edges of the
   original.  That is GIVEN, or if this is NULL, is looked for in BINARIES.  */

static bool
restore (struct rewritten_binaries *binaries, struct capture_binary *binary,
	 const struct elf_image *given, struct afdo_diagnostics *diag)
{
  struct observations *seen = &binary->observations;
  struct observations edges
    = { .evidence = EVIDENCE_EDGES,
	.recorded = RECORDED_TAKEN | RECORDED_NOT_TAKEN };
  struct block_counts counts;
  double lost_share;

  if (!bolt_check_output (binary->image, diag))
    return false;

  const struct elf_image *original
    = given ?: find_original (binaries, binary->image, diag);
  if (!original)
    return false;

  bool ok = block_counts_infer (&counts, binary->image, seen,
				binaries->options->jobs,
				binaries->options->progress, diag)
	    && calibrate_counts (&counts, binary, diag)
	    && bolt_edges_add (&edges, &counts, binary->image, original,
			       &lost_share, diag);
  if (ok)
    {
      /* The edges are worth as many samples as they came from.  */
      edges.n_samples = seen->n_ranges ?: seen->n_samples;
      edges.n_gaps = seen->n_gaps;
      edges.stack_bias = seen->stack_bias;
      edges.total_period
	= MAX (afdo_count_scale (edges.n_samples, counts.sample_weight, 1),
	       edges.n_samples + (seen->total_period > seen->n_samples));
      binary->outside_code_share
	+= (1 - binary->outside_code_share)
	   * MIN (counts.impossible_share + counts.misaligned_share
		    + lost_share,
		  1);
      binary->image = original;
      observations_free (seen);
      *seen = edges;

      /* Only blocks and branches can be traced back to the original.  */
      AFDO_VEC_FOR_EACH (source, binary->load_sources)
	AFDO_VEC_PUSH (binary->unused, *source);
      binary->load_sources.length = 0;
    }
  block_counts_free (&counts);
  return ok;
}

/* Fail if CAPTURES have samples of what BOLT made of GIVEN, one of
   BINARIES, and that file was not found.  */

static bool
check_all_found (const struct rewritten_binaries *binaries,
		 const struct elf_image *given,
		 const struct capture_result *captures)
{
  AFDO_VEC_FOR_EACH (binary, captures->binaries)
    if (made_of (binaries, binary->image) == given)
      return true;
  AFDO_VEC_FOR_EACH (file, captures->files)
    if (file->records != 0 && is_id_of_output (given, &file->build_id))
      return afdo_fail (binaries->diag,
			_ ("%s: what ran as %s is what BOLT made of it, and "
			   "that file is not found; name its directory with "
			   "--symdir, and write it with --enable-bat"),
			elf_image_path (given), file->path);
  return true;
}

/* Release what PART holds.  */

static void
free_part (struct capture_binary *part)
{
  observations_free (&part->observations);
  AFDO_VEC_FREE (part->unused);
  AFDO_VEC_FREE (part->load_sources);
}

/* Add PART to the N parts in ALL, and return how many there are then.  If its
   build is there already, it continues that.  */

static size_t
insert_part (struct capture_binary *all, size_t n, struct capture_binary part)
{
  size_t at = n;

  while (at > 0 && !is_same_build (all[at - 1].image, part.image))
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
  bool ok = !binaries->diag->error;
  bool any_restored = false;
  size_t n_kept = 0;

  AFDO_VEC_FOR_EACH (given, binaries->given)
    ok = ok && check_all_found (binaries, *given, captures);
  AFDO_VEC_FOR_EACH (binary, captures->binaries)
    {
      const struct elf_image *of_given = made_of (binaries, binary->image);
      bool kept = !of_given || binary->source;

      if (ok && kept && (of_given || needs_original (binaries, binary->image)))
	{
	  /* One that was merely found must not keep the others from a profile.
	   */
	  struct afdo_diagnostics about = { 0 };
	  bool wanted
	    = of_given || rewritten_binaries_has (binaries, binary->image);
	  kept = restore (binaries, binary, of_given,
			  wanted ? binaries->diag : &about);
	  ok = kept || !wanted;
	  any_restored = true;
	  if (about.error)
	    afdo_warn (binaries->diag, _ ("passed over %s"), about.error);
	  afdo_diagnostics_clear (&about);
	}
      if (!kept)
	free_part (binary);
      else if (any_restored)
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
  AFDO_VEC_FOR_EACH (opened, binaries->opened)
    {
      elf_image_close (opened->image);
      free (opened->real_path);
    }
  AFDO_VEC_FREE (binaries->opened);
  AFDO_VEC_FREE (binaries->given);
}
