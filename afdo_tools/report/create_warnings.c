/* Why a profile is empty or not to be trusted, and what to change.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "binary/elf_image.h"
#include "report/create_report.h"
#include "report/tuning.h"

/* Return the most sampled file of CAPTURES, or NULL.  */

static const struct capture_file *
busiest_file (const struct capture_result *captures)
{
  return captures->files.length != 0 && captures->files.items[0].records != 0
	   ? &captures->files.items[0]
	   : NULL;
}

/* Warn that the captures hold another build of the binary of CONVERSION.  */

static void
warn_of_other_build (const struct conversion *conversion,
		     struct afdo_diagnostics *diag)
{
  const struct capture_binary *binary = conversion->binary;
  char ours[BUILD_ID_TEXT_SIZE], theirs[BUILD_ID_TEXT_SIZE];
  struct build_id id = build_id_of_image (binary->image);

  if (binary->other_build->build_id.size == 0)
    {
      afdo_warn (
	diag,
	_ ("%s: the %s that was recorded has other code, so its "
	   "samples are left out; give that file, or record this one"),
	elf_image_path (binary->image), binary->other_build->path);
      return;
    }
  afdo_warn (
    diag,
    binary->source || is_one_of_several (conversion)
      ? _ ("%s: some samples are left out: this file has build ID %s, "
	   "but the %s that they are from had %s; record those again")
      : _ ("%s: the profile is empty: this file has build ID %s, but "
	   "the %s that was recorded had %s; give the binary that was "
	   "recorded, or record this one"),
    elf_image_path (binary->image),
    id.size ? build_id_format (&id, ours) : _ ("(none)"),
    binary->other_build->path,
    build_id_format (&binary->other_build->build_id, theirs));
}

/* Return a new string that says why CAPTURES have nothing for BINARY.  */

static char *
why_unsampled (const struct capture_result *captures,
	       const struct capture_binary *binary)
{
  /* What a sound recording seldom drops.  */
  static const enum drop_reason unsound[]
    = { DROP_UNMAPPED, DROP_NOT_RETIRED, DROP_INCOMPLETE_RECORD,
	DROP_NO_ADDRESS };
  const struct capture_file *busiest = busiest_file (captures);

  if (captures->sources.length == 0
      && captures->counters[COUNTER_AUX_BYTES] != 0)
    return xstrdup (_ ("the capture's AUX data holds no whole record; copy it "
		       "again, or record a longer run"));
  if (captures->sources.length == 0
      && captures->counters[COUNTER_AUX_MISSING_BYTES] != 0)
    return xstrdup (_ ("the capture tells of AUX data but holds none; record "
		       "it again, with a larger buffer"));
  if (captures->sources.length == 0)
    return xstrdup (_ ("the capture has no samples at all; record a longer "
		       "run, or with a shorter period"));
  if (captures->files.length == 0)
    return xstrdup (_ ("the capture tells of no mapped files; record without "
		       "--no-mmap or --synth=no"));

  const struct capture_source *best = &captures->sources.items[0];
  if (best->drops[DROP_OTHER_PROCESS] != 0)
    return xstrdup (
      _ ("no process that --pid names has a sample in it; give "
	 "the ID of a process that ran it, and not of a thread"));

  for (size_t i = 0; i < ARRAY_SIZE (unsound); i++)
    if (binary->match != MATCH_NONE
	&& best->drops[unsound[i]] > best->items / 2)
      return afdo_format (
	_ ("it was loaded, but most of the capture is unusable, "
	   "with %" PRIu64 " %s; record it again, and give the "
	   "file as perf wrote it"),
	best->drops[unsound[i]], drop_reason_text (unsound[i]));
  if (binary->match != MATCH_NONE)
    return xstrdup (
      _ ("it was loaded, but no usable sample fell in it; record "
	 "a run that spends longer in it, or with a shorter "
	 "period"));
  if (!busiest)
    return xstrdup (_ ("no sample fell in a mapped file; record user code, as "
		       "with the event modifier :u"));
  return afdo_format (
    busiest->build_id.size
      ? _ ("nothing with its build ID or name ran, and most samples are in "
	   "%s; give the binary that was recorded")
      : _ ("nothing with its name ran, and most samples are in %s; give the "
	   "binary under the name that it ran by, or record with "
	   "--buildid-mmap"),
    busiest->path);
}

/* Warn that the profile of CONVERSION, which has no function, is empty.  */

static void
warn_of_empty (const struct create_report *report,
	       const struct conversion *conversion,
	       struct afdo_diagnostics *diag)
{
  const struct capture_binary *binary = conversion->binary;
  char *why;

  if (!binary->source)
    why = why_unsampled (&report->captures, binary);
  else if (binary->outside_code_share > 0
	   || conversion->counts.impossible_share > 0)
    why = xstrdup (_ ("its samples do not fit its code; give the very build "
		      "that was recorded"));
  else if (conversion->counts.unknown_code_share > 0)
    why = xstrdup (_ ("its samples are in none of its functions; give a copy "
		      "that was not stripped, or record a longer run"));
  else
    why = xstrdup (_ ("all its samples were dropped; record a longer run"));
  afdo_warn (diag,
	     is_one_of_several (conversion)
	       ? _ ("%s: its part of the profile is empty: %s")
	       : _ ("%s: the profile is empty: %s"),
	     elf_image_path (binary->image), why);
  free (why);
}

/* Return the share of the samples of CONVERSION that its code rules out.  */

static double
mismatch_share (const struct conversion *conversion)
{
  double outside = conversion->binary->outside_code_share;

  return outside + (1 - outside) * conversion->counts.impossible_share;
}

/* Fail if no build ID vouches for the binary of CONVERSION, and its samples
   show that another build ran.  A kernel patches itself, so it may fit less.
 */

static bool
check_fit (const struct conversion *conversion, struct afdo_diagnostics *diag)
{
  const struct capture_binary *binary = conversion->binary;
  double mismatch
    = mismatch_share (conversion) + conversion->counts.misaligned_share;

  return !binary->unproven
	 || mismatch <= (elf_image_is_kernel (binary->image) ? NOTABLE_SHARE
							     : SUSPECT_SHARE)
	 || mismatch * binary->items < SUSPECT_SAMPLES
	 || afdo_fail (
	   diag,
	   _ ("%s: %.0f%% of its samples do not fit its instructions, so "
	      "it is another build than the one recorded; give "
	      "that one, or record this one"),
	   elf_image_path (binary->image), 100 * MIN (mismatch, 1));
}

/* Warn of each reason not to rely on the counts of CONVERSION.  */

static void
warn_of_unreliable_counts (const struct conversion *conversion,
			   struct afdo_diagnostics *diag)
{
  const struct capture_binary *binary = conversion->binary;
  const char *path = elf_image_path (binary->image);
  double mismatch = mismatch_share (conversion);

  if (mismatch > NOTABLE_SHARE && binary->source->evidence == EVIDENCE_TRACE
      && elf_image_is_kernel (binary->image))
    afdo_warn (
      diag,
      _ ("%s: %.0f%% of its trace does not fit its code, which the "
	 "kernel patches as it runs; record with perf record --kcore, "
	 "and give the directory"),
      path, 100 * mismatch);
  else if (mismatch > NOTABLE_SHARE)
    afdo_warn (diag,
	       _ ("%s: %.0f%% of its samples do not fit its code and are left "
		  "out; make sure that this is the build that was recorded"),
	       path, 100 * mismatch);
  if (conversion->counts.unknown_code_share > NOTABLE_SHARE)
    afdo_warn (diag,
	       _ ("%s: %.0f%% of its samples are in no known function; give a "
		  "copy that was not stripped"),
	       path, 100 * conversion->counts.unknown_code_share);
  if (conversion->undescribed_share > NOTABLE_SHARE)
    afdo_warn (diag,
	       _ ("%s: %.0f%% of the code that ran has no debug information "
		  "and is not in the profile; build all of it with -g"),
	       path, 100 * conversion->undescribed_share);

  /* The decoder of SPE knows better what skewed its branches.  */
  if (binary->source->rank == RANK_BIASED
      && (binary->source->machine == 0 || !binary->source->recorded))
    afdo_warn (
      diag,
      _ ("%s: the event %s does not follow how often code runs, so the "
	 "counts are skewed; record cycles, instructions or branches"),
      path, binary->source->name);
  if (binary->source->leftover)
    afdo_warn (diag,
	       _ ("%s: the branch stacks of %s are empty, so it counts as "
		  "plain samples; record on a machine that has LBR or BRBE, "
		  "and not in a guest"),
	       path, binary->source->name);
  if (conversion->counts.record_longer > 0
      && binary->source->evidence == EVIDENCE_TRACE)
    afdo_warn (
      diag,
      _ ("%s: the trace shows only parts of the run, which give about "
	 "%.0f%% of the true counts; record about %.0f times as many "
	 "snapshots or windows, or all of the run"),
      path, 100 * conversion->counts.expected_overlap,
      MAX (conversion->counts.record_longer, 2));
  else if (conversion->counts.record_longer > 0)
    afdo_warn (
      diag,
      _ ("%s: the capture is too thin to trust: %" PRIu64 " samples "
	 "give about %.0f%% of the true counts; record about %.0f times "
	 "as long, or with a period that much shorter"),
      path, binary->observations.n_samples,
      100 * conversion->counts.expected_overlap,
      MAX (conversion->counts.record_longer, 2));
}

/* Warn of what the recording lost, by its COUNTERS.  */

static void
warn_of_losses (const uint64_t *counters, struct afdo_diagnostics *diag)
{
  double lost = counters[COUNTER_LOST];

  if (lost > NOTABLE_SHARE * (lost + counters[COUNTER_SAMPLES]))
    afdo_warn (diag,
	       _ ("the kernel lost %" PRIu64 " records while recording; give "
		  "perf record larger buffers with -m, or a longer period"),
	       counters[COUNTER_LOST]);
  if (counters[COUNTER_AUX_TRUNCATED] != 0)
    afdo_warn (diag,
	       _ ("the AUX buffer was full %" PRIu64 " times, and what ran "
		  "meanwhile is missing; give perf record a larger one with "
		  "-m ,64M, or a longer period"),
	       counters[COUNTER_AUX_TRUNCATED]);
  if (counters[COUNTER_AUX_COLLISIONS] != 0)
    afdo_warn (diag,
	       _ ("SPE samples collided in %" PRIu64 " spans, so code after "
		  "slow operations is undercounted; record with a longer "
		  "period (-c)"),
	       counters[COUNTER_AUX_COLLISIONS]);
}

/* Warn that the search of REPORT has found no binary.  */

static void
warn_of_none_found (const struct create_report *report,
		    struct afdo_diagnostics *diag)
{
  const struct capture_result *captures = &report->captures;
  const struct capture_file *busiest = busiest_file (captures), *sought = NULL;

  AFDO_VEC_FOR_EACH (file, captures->files)
    if (!sought && file->records != 0
	&& create_report_seeks (report, file->path))
      sought = file;

  if (!busiest)
    {
      char *why = why_unsampled (captures, &(struct capture_binary){ 0 });
      afdo_warn (diag, _ ("no profile was written: %s"), why);
      free (why);
    }
  else if (!sought)
    afdo_warn (diag,
	       _ ("no profile was written: --only matches no sampled file, "
		  "such as %s; give a pattern for the path that it ran under"),
	       busiest->path);
  else if (sought->build_id.size == 0)
    afdo_warn (diag, _ ("no profile was written: the capture has no build IDs "
			"to search by, and no file has a sampled name; record "
			"with --buildid-mmap, or name the "
			"binary with --binary"));
  else
    afdo_warn (diag, _ ("no profile was written: no sampled file was found; "
			"put the binaries that were recorded under --symdir"));
}

void
create_report_warn (const struct create_report *report,
		    struct afdo_diagnostics *diag)
{
  warn_of_losses (report->captures.counters, diag);
  if (report->conversions.length == 0)
    warn_of_none_found (report, diag);

  uint64_t most = 0;
  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    most = MAX (most, conversion->output ? conversion->binary->items : 0);

  AFDO_VEC_FOR_EACH (conversion, report->conversions)
    {
      const struct capture_binary *binary = conversion->binary;
      if (!check_fit (conversion, diag))
	return;
      if (binary->other_build)
	warn_of_other_build (conversion, diag);

      /* In a tree, many programs only run for a moment.  */
      if (conversion->n_functions != 0
	  && (!is_one_of_several (conversion)
	      || binary->items > NOTABLE_SHARE * most))
	warn_of_unreliable_counts (conversion, diag);
      if (conversion->n_functions == 0 && conversion->output
	  && (binary->source ? binary->items != 0 : !binary->other_build))
	warn_of_empty (report, conversion, diag);
    }
}
