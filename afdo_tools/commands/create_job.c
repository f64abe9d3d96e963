/* One run of afdo_create, from its captures to its outputs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/create_job.h"

#include "binary/elf_image.h"
#include "binary/symbol_dirs.h"
#include "capture/core/mapped_file.h"
#include "convert/empty_profile.h"
#include "convert/rewritten_binaries.h"
#include "report/create_report.h"
#include "support/output_file.h"

#include <unistd.h>

/* Of a name that a capture gives, an output's name takes at most this.  */
#define LONGEST_STEM 200

/* What a run works with.  */

struct job
{
  const struct create_request *request;
  struct afdo_diagnostics *diag;
  struct symbol_dirs *dirs;

  /* This owns all the images.  */
  struct rewritten_binaries rewritten;

  /* Those of the request's binaries, which are set up before the captures are
     read.  */
  AFDO_VEC (struct conversion) prepared;

  struct create_report report;

  /* What the profile of each binary of the captures is named after.  */
  string_vec stems;
};

/* Move the warnings of ABOUT to DIAG, and its error too, as one more.  A
   binary that was merely found must not keep the others from a profile.  */

static void
pass_on (struct afdo_diagnostics *about, struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (warning, about->warnings)
    afdo_warn (diag, "%s", *warning);
  if (about->error)
    afdo_warn (diag, _ ("passed over %s"), about->error);
  afdo_diagnostics_clear (about);
}

/* Return the binary in the directories of the job CONTEXT that ran as PATH and
   has ID, if that is known.  Return NULL if there is none.  */

static const struct elf_image *
find_binary (void *context, const char *path, const struct build_id *id)
{
  struct job *job = context;

  if (!create_report_seeks (&job->report, path))
    return NULL;
  if (strcmp (path, KERNEL_FILE_NAME) == 0)
    path = "vmlinux";
  path = id->size != 0
	   ? symbol_dirs_find_binary (job->dirs, id->bytes, id->size)
	   : symbol_dirs_find_name (job->dirs, path);

  struct afdo_diagnostics about = { 0 };
  const struct elf_image *image
    = path ? rewritten_binaries_open (&job->rewritten, path, &about) : NULL;
  pass_on (&about, job->diag);
  return image;
}

/* Likewise for what BOLT made of one of the job's binaries.  */

static const struct elf_image *
find_rewritten (void *context, const char *path, const struct build_id *id)
{
  return rewritten_binaries_find (&((struct job *) context)->rewritten, path,
				  id);
}

/* Give JOB the binary NAME, unless it has that already.  */

static bool
give_binary (struct job *job, const char *name)
{
  const char *found = (job->dirs && access (name, F_OK) != 0
			 ? symbol_dirs_find_name (job->dirs, name)
			 : NULL);
  const struct elf_image *image
    = rewritten_binaries_open (&job->rewritten, found ?: name, job->diag);

  if (!image || rewritten_binaries_has (&job->rewritten, image))
    return image != NULL;
  AFDO_VEC_PUSH (job->prepared, (struct conversion){ 0 });
  return ((image = rewritten_binaries_give (&job->rewritten, image))
	  && conversion_init (&AFDO_VEC_LAST (job->prepared),
			      &job->request->conversion, image, job->diag));
}

/* Likewise for one that counts as found in the directories, and so may be
   unfit.  */

static void
give_replaced (struct job *job, const char *name)
{
  struct afdo_diagnostics about = { 0 };
  const struct elf_image *image
    = rewritten_binaries_open (&job->rewritten, name, &about);

  if (image && !rewritten_binaries_has (&job->rewritten, image))
    rewritten_binaries_give (&job->rewritten, image);
  pass_on (&about, job->diag);
}

/* Get everything of JOB ready but the captures.  */

static bool
prepare (struct job *job)
{
  const struct create_request *request = job->request;

  if (request->symbol_dirs.length != 0
      && !(job->dirs
	   = symbol_dirs_scan (request->symbol_dirs.items,
			       request->symbol_dirs.length, job->diag)))
    return false;
  job->rewritten = (struct rewritten_binaries){
    .options = &request->conversion, .dirs = job->dirs, .diag = job->diag
  };

  bool ok = !request->binary || give_binary (job, request->binary);
  AFDO_VEC_FOR_EACH (name, request->more_binaries)
    ok = ok && give_binary (job, *name);
  AFDO_VEC_FOR_EACH (name, request->replaced)
    give_replaced (job, *name);
  return ok && !job->diag->error;
}

/* Read the captures of JOB.  */

static bool
read_captures (struct job *job)
{
  const struct create_request *request = job->request;
  struct create_report *report = &job->report;

  report->first_capture = request->captures.items[0];
  report->searched = job->dirs && (request->output_dir || !request->binary);
  report->only = request->only;

  struct capture_options options
    = { .jobs = request->conversion.jobs,
	.progress = request->conversion.progress,
	.context_depth = conversion_context_depth (&request->conversion),
	.binaries = job->rewritten.given.items,
	.n_binaries = job->rewritten.given.length,
	.find_context = job,
	.find_binary = report->searched ? find_binary : NULL,
	.find_rewritten = find_rewritten,
	.one_profile = request->output != NULL,
	.same_build = request->same_build,
	.pids = request->pids.items,
	.n_pids = request->pids.length };
  return (capture_read (&report->captures, request->captures.items,
			request->captures.length, &options, job->diag)
	  && rewritten_binaries_restore (&job->rewritten, &report->captures));
}

/* Return the name of BINARY's file.  In a tree of build IDs that says nothing,
   and a link is one name among several, so for those return the name that it
   ran under, by CAPTURES.  */

static const char *
stem_of (const struct capture_result *captures,
	 const struct capture_binary *binary)
{
  const char *path = elf_image_path (binary->image);
  struct build_id id = build_id_of_image (binary->image);
  char text[BUILD_ID_TEXT_SIZE];
  struct stat status;

  /* The first byte of the ID may name a directory.  */
  if ((id.size > 1 && strstr (path, build_id_format (&id, text) + 2))
      || (lstat (path, &status) == 0 && S_ISLNK (status.st_mode)))
    AFDO_VEC_FOR_EACH (file, captures->files)
      if (build_id_equal (&file->build_id, &id) && file->path[0] == '/')
	return lbasename (file->path);
  return lbasename (path);
}

/* Return a new name for the profile of binary number INDEX of JOB.  Namesakes
   get their build IDs added, or else their numbers.  */

static char *
output_name (const struct job *job, size_t index)
{
  const struct create_request *request = job->request;
  const struct capture_binary *binaries = job->report.captures.binaries.items;
  const char *stem = job->stems.items[index];
  struct build_id id = build_id_of_image (binaries[index].image);
  char text[BUILD_ID_TEXT_SIZE] = "";

  if (request->output)
    return xstrdup (request->output);
  for (size_t i = 0; i < job->stems.length; i++)
    if (binaries[i].image == binaries[index].image
	|| strncmp (job->stems.items[i], stem, LONGEST_STEM) != 0)
      continue;
    else if (id.size != 0)
      build_id_format (&id, text);
    else
      sprintf (text, "%zu", index + 1);
  return afdo_format ("%s/%.*s%s%s%s", request->output_dir, LONGEST_STEM, stem,
		      *text ? "-" : "", text,
		      request->conversion.format->suffix);
}

/* Add to JOB the conversion of its binary number INDEX.  It has no output if
   the binary is unfit.  */

static struct conversion *
add_conversion (struct job *job, size_t index)
{
  struct capture_binary *binary = &job->report.captures.binaries.items[index];
  struct conversion next = { 0 };
  struct afdo_diagnostics about = { 0 };

  AFDO_VEC_FOR_EACH (prepared, job->prepared)
    if (!next.image && prepared->image == binary->image)
      {
	next = *prepared;
	*prepared = (struct conversion){ 0 };
      }
  if (!next.image)
    conversion_init (&next, &job->request->conversion, binary->image, &about);
  next.binary = binary;
  next.output = about.error ? NULL : output_name (job, index);
  pass_on (&about, job->diag);
  AFDO_VEC_PUSH (job->report.conversions, next);
  return &AFDO_VEC_LAST (job->report.conversions);
}

/* Write the profile of each binary of JOB, to JOINT_STREAM if that is not
   NULL.  */

static void
write_profiles (struct job *job, FILE *joint_stream)
{
  const struct capture_result *captures = &job->report.captures;
  struct conversion *last = NULL;

  AFDO_VEC_FOR_EACH (binary, captures->binaries)
    AFDO_VEC_PUSH (job->stems, stem_of (captures, binary));

  /* The conversions point to each other, and so must not move.  */
  AFDO_VEC_RESERVE (job->report.conversions, job->stems.length);
  for (size_t i = 0; i < job->stems.length && !job->diag->error; i++)
    {
      const struct capture_binary *binary = &captures->binaries.items[i];

      /* One that is unfit is passed over once, with all its parts.  */
      if (i != 0 && binary[-1].continued
	  && (!last || last->binary != &binary[-1]))
	continue;

      struct conversion *next = add_conversion (job, i);
      if (!next->output)
	continue;
      if (last)
	{
	  last->continued = strcmp (last->output, next->output) == 0;
	  next->previous = last->continued ? last : NULL;
	  if (!conversion_finish (last, job->diag))
	    return;
	  conversion_release (last);
	}
      last = next;
      last->joint_stream = joint_stream;
      conversion_run (last, job->diag);
    }

  /* The very last is left to the end of the process, since to free the
     profiles of a compiler takes a tenth of the run.  */
  if (last && !job->diag->error)
    conversion_finish (last, job->diag);
}

/* Fail if the output NAME of JOB has no counts, and must have some.  */

static void
check_for_counts (const struct job *job, const char *name)
{
  bool written = job->request->conversion.format->concatenates;

  AFDO_VEC_FOR_EACH (conversion, job->report.conversions)
    if (conversion->output && strcmp (conversion->output, name) == 0)
      {
	if (conversion->has_counts)
	  return;
	written = true;
      }
  if (!written)
    afdo_error (job->diag,
		_ ("%s: not written, as --symdir has no binary for it; put "
		   "those that were recorded there, built with -g"),
		name);
  else if (job->request->needs_samples)
    afdo_error (job->diag,
		_ ("%s: not written, as there are no samples for it; "
		   "for a short run, raise --rate"),
		name);
  else
    empty_profile_may_replace (name, job->diag);
}

void
create_set_binaries (struct create_request *request, const string_vec *names)
{
  AFDO_VEC_FOR_EACH (name, *names)
    if (request->binary
	&& (request->symbol_dirs.length != 0
	    || access (request->binary, F_OK) == 0))
      AFDO_VEC_PUSH (request->more_binaries, *name);
    else
      command_set_input ("--binary", &request->binary, *name);
}

bool
create_claim_outputs (const struct create_request *request,
		      struct afdo_diagnostics *diag)
{
  const char *directory = request->output_dir;

  afdo_note_input (request->binary);
  AFDO_VEC_FOR_EACH (name, request->more_binaries)
    afdo_note_input (*name);
  AFDO_VEC_FOR_EACH (capture, request->captures)
    afdo_note_input (*capture);
  if (directory)
    {
      char *inside = concat (directory, "/.", NULL);

      if ((mkdir (directory, 0777) != 0 && errno != EEXIST)
	  || access (inside, W_OK | X_OK) != 0)
	afdo_error (diag,
		    _ ("%s: cannot write profiles there: %s; name another "
		       "directory with --output-dir"),
		    directory, xstrerror (errno));
      free (inside);
    }
  return (!diag->error && afdo_output_claim (request->output, diag)
	  && afdo_output_claim (request->report, diag));
}

bool
create_check (const struct create_request *request,
	      struct afdo_diagnostics *diag)
{
  struct afdo_diagnostics about = { 0 };
  struct job job = { .request = request, .diag = &about };

  /* The conversion itself will give the warnings.  */
  bool ok = prepare (&job) || afdo_fail (diag, "%s", about.error);
  AFDO_VEC_FOR_EACH (conversion, job.prepared)
    conversion_release (conversion);
  AFDO_VEC_FREE (job.prepared);
  rewritten_binaries_free (&job.rewritten);
  symbol_dirs_free (job.dirs);
  afdo_diagnostics_clear (&about);
  return ok;
}

void
create_run (const struct create_request *request,
	    struct afdo_diagnostics *diag)
{
  /* The end of the process frees this.  */
  static struct job job;
  struct afdo_output joint;

  job = (struct job){ .request = request, .diag = diag };
  if (!prepare (&job) || !read_captures (&job))
    return;
  if (!request->output || !request->conversion.format->concatenates)
    write_profiles (&job, NULL);
  else if (afdo_output_open (&joint, request->output, diag))
    {
      write_profiles (&job, joint.stream);
      afdo_output_close (&joint, diag);
    }

  if (!diag->error)
    {
      create_report_warn (&job.report, diag);
      if (request->output)
	check_for_counts (&job, request->output);
      else
	AFDO_VEC_FOR_EACH (conversion, job.report.conversions)
	  if (conversion->output)
	    check_for_counts (&job, conversion->output);
      if (request->report && !diag->error)
	create_report_write_json (&job.report, request->report, diag);
    }

  /* These may say why there is no profile, or why it is empty.  */
  command_print_warnings (diag);
  if (afdo_outputs_commit (diag) && !request->quiet)
    create_report_print (&job.report);
}
