/* Reading captures into observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/capture.h"

#include "capture/collect/collector.h"

#include "capture/core/moved_text.h"
#include "capture/core/tuning.h"
#include "capture/perf/perf_reader.h"
#include "capture/text/text_reader.h"
#include "support/parallel.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

/* What follows the first byte of LLVM's binary sample profiles.  */
#define LLVM_MAGIC "\xe4\xd0\xb1\xf4\xc9\x94\xa8S"

static const char llvm_profile[]
  = N_ ("this is a profile for Clang, whose lines GCC numbers differently; "
	"give the capture, or what llvm-profgen --skip-symbolization writes");

static const struct trace_decoder *const decoders[] = {
  &spe_trace_decoder,
#ifdef HAVE_OPENCSD
  &etm_trace_decoder,
#endif
  NULL,
};

/* The first that knows a text reads it.  */
static const struct text_reader *const text_readers[] = {
  &fdata_text_reader,	    &bolt_yaml_text_reader, &preaggregated_text_reader,
  &count_lists_text_reader, &script_text_reader,
};

/* One call of capture_read.  */

struct reading
{
  /* What the sessions of all its captures start with.  */
  struct capture_session model;
  _Atomic uint64_t bytes_done;

  /* The paths of the captures that take one thread each, and of the rest.  */
  AFDO_VEC (const char *) small;
  AFDO_VEC (const char *) large;
};

/* Return what INPUT is, if its head shows that no reader can use it.  */

static const char *
foreign_kind (const struct capture_input *input)
{
  static const struct
  {
    const char *magic;
    const char *text;
  } kinds[] = {
    { ELFMAG, N_ ("this is a binary, not a capture; give it with --binary") },
    { "adcg", N_ ("this is a profile, not a capture; afdo_merge and afdo_dump "
		  "read those") },
    { "\x84" LLVM_MAGIC, llvm_profile },
    { "\xff" LLVM_MAGIC, llvm_profile },
    { "\x1f\x8b",
      N_ ("the file is compressed by gzip; pipe it in with zcat") },
    { "\x28\xb5\x2f\xfd",
      N_ ("the file is compressed by zstd; pipe it in with zstdcat") },
    { "\xfd"
      "7zXZ",
      N_ ("the file is compressed by xz; pipe it in with xzcat") },
    { "BZh", N_ ("the file is compressed by bzip2; pipe it in with bzcat") },
    { "\x04\x22\x4d\x18",
      N_ ("the file is compressed by lz4; pipe it in with lz4cat") },
    { "PK\x03\x04",
      N_ ("the file is compressed by zip; pipe it in with unzip -p") }
  };
  const uint8_t *head = input->head;

  if (input->head_size == 0)
    return N_ ("the capture is empty; see whether perf record failed");
  for (size_t i = 0; i < ARRAY_SIZE (kinds); i++)
    if (memcmp (head, kinds[i].magic, strlen (kinds[i].magic)) == 0)
      return kinds[i].text;

  /* With or without a byte-order mark, every other byte of ASCII is zero.  */
  bool wide = input->head_size >= 8;
  for (size_t i = 2; i < 8; i += 2)
    wide &= (head[i] == 0) != (head[i + 1] == 0)
	    && (head[i] == 0) == (head[2] == 0) && head[i] + head[i + 1] < 128
	    && head[i] + head[i + 1] >= '\t';
  return wide ? N_ ("the text is in UTF-16; pipe it in with iconv -f UTF-16 "
		    "-t UTF-8")
	      : NULL;
}

/* Return true if HEAD starts as LLVM's sample profiles do: with a line that
   ends in two counts, and an indented one that starts with a position.  */

static bool
is_llvm_profile (struct text_lines head)
{
  struct text_line line;

  if (!text_lines_next (&head, &line))
    return false;
  for (int i = 0; i < 2; i++)
    {
      const char *colon = memrchr (line.at, ':', line.end - line.at);
      if (!colon || colon + 1 == line.end
	  || colon + 1 + strspn (colon + 1, "0123456789") != line.end)
	return false;
      line.end = colon;
    }
  return text_lines_next (&head, &line) && line.at != line.start
	 && line.at[strspn (line.at, "0123456789.")] == ':';
}

/* Count the lines of SCANNER, which has just been opened, into SESSION.  */

static bool
read_lines (struct capture_session *session, struct text_scanner *scanner)
{
  const struct text_reader *reader = NULL;
  struct text_lines head = scanner->lines;

  head.diag = NULL;
  for (size_t i = 0; !reader && i < ARRAY_SIZE (text_readers); i++)
    if (text_readers[i]->recognize (head))
      reader = text_readers[i];
  if (is_llvm_profile (scanner->lines))
    return afdo_fail (session->diag, "%s: %s", session->name,
		      _ (llvm_profile));
  if ((reader
       || capture_find_header ((const uint8_t *) scanner->window.items,
			       scanner->window.length))
      && !text_scanner_check (scanner))
    return false;
  if (!reader)
    return afdo_fail (
      session->diag,
      _ ("%s: this is not a perf.data capture, nor a profile, nor "
	 "text of a known format; give the file that perf "
	 "record wrote"),
      session->name);
  if (session->options->n_pids != 0 && !reader->has_processes)
    return afdo_fail (session->diag,
		      _ ("%s: this %s has no processes to choose among; leave "
			 "out --pid, or give the capture that it was made of"),
		      session->name, reader->name);
  return reader->read (session, scanner) && !scanner->failed;
}

/* Count INPUT, of whatever format, into SESSION.  */

static bool
read_any (struct capture_session *session, struct capture_input *input)
{
  if (perf_file_recognize (input))
    return perf_read (session, input);
  if (foreign_kind (input))
    return afdo_fail (session->diag, "%s: %s", input->name,
		      _ (foreign_kind (input)));

  struct text_scanner scanner;
  bool ok = text_scanner_open (&scanner, session, input)
	    && read_lines (session, &scanner);
  text_scanner_close (&scanner);
  return ok;
}

/* Read INPUT, on JOBS threads, into the collector of READING.  */

static bool
read_input (struct reading *reading, struct capture_input *input,
	    unsigned jobs)
{
  struct capture_session session = reading->model;

  session.name = input->name;
  session.written = input->written;
  session.jobs = jobs;
  capture_session_start (&session);
  address_spaces_set_reviser (session.spaces, moved_text_revise, &session);

  bool ok = read_any (&session, input)
	    && (session.options->listing
		|| collector_add (session.collector, &session));
  if (address_spaces_too_deep (session.spaces))
    afdo_warn (session.diag,
	       _ ("%s: more than %d generations of processes mapped code "
		  "with no exec (MAX_FORK_DEPTH), so samples of the later "
		  "ones count as unmapped; record those with perf record -p"),
	       session.name, MAX_FORK_DEPTH);
  capture_session_free (&session);
  return ok;
}

/* The same for each of the captures that have been joined in PATH.  */

static bool
read_path (struct reading *reading, const char *path, unsigned jobs)
{
  struct capture_input input;
  bool ok = capture_input_open (&input, path, reading->model.diag)
	    && read_input (reading, &input, jobs);

  while (ok && input.followed)
    ok = capture_input_next (&input, reading->model.diag)
	 && read_input (reading, &input, jobs);
  capture_input_close (&input);
  return ok;
}

/* Read small capture number INDEX of the reading CONTEXT.  */

static bool
read_small (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct reading *reading = context;

  return read_path (reading, reading->small.items[index], 1);
}

/* Set *STATUS to that of the capture PATH, and return true if there is one. */

static bool
stat_capture (const char *path, struct stat *status)
{
  return (strcmp (path, "-") == 0 ? fstat (STDIN_FILENO, status)
				  : stat (path, status))
	 == 0;
}

/* Return true if PATH, with STATUS, is what one of the N captures EARLIER is
   too, and cannot be read again.  */

static bool
is_used_up (const char *path, const struct stat *status,
	    const char *const *earlier, size_t n)
{
  if (S_ISDIR (status->st_mode)
      || (S_ISREG (status->st_mode) && strcmp (path, "-") != 0))
    return false;
  for (size_t i = 0; i < n; i++)
    {
      struct stat other;
      if (strcmp (earlier[i], path) == 0
	  || (!S_ISREG (status->st_mode) && stat_capture (earlier[i], &other)
	      && afdo_same_file (&other, status)))
	return true;
    }
  return false;
}

/* Sort the N_PATHS captures PATHS into the small and the large of READING, and
   add up their sizes.  A missing one is better found out now than late.  */

static bool
survey (struct reading *reading, const char *const *paths, size_t n_paths)
{
  bool all_sized = true;

  for (size_t i = 0; i < n_paths; i++)
    {
      struct stat status;
      if (!stat_capture (paths[i], &status))
	return capture_input_missing (paths[i], reading->model.diag);
      if (is_used_up (paths[i], &status, paths, i))
	return afdo_fail (reading->model.diag,
			  _ ("%s: standard input or a pipe is named twice, "
			     "but can be read only once; name it once"),
			  paths[i]);

      bool sized = S_ISREG (status.st_mode);
      all_sized &= sized;
      reading->model.bytes_total += status.st_size;
      if (sized && status.st_size <= SMALL_CAPTURE)
	AFDO_VEC_PUSH (reading->small, paths[i]);
      else
	AFDO_VEC_PUSH (reading->large, paths[i]);
    }
  if (!all_sized)
    reading->model.bytes_total = 0;
  return true;
}

/* Start *READING, of what OPTIONS want into *RESULT, with messages to DIAG. */

static void
start_reading (struct reading *reading, struct capture_result *result,
	       const struct capture_options *options,
	       struct afdo_diagnostics *diag)
{
  *result = (struct capture_result){ 0 };
  *reading = (struct reading){ .model = {
				 .options = options,
				 .diag = diag,
				 .collector = collector_new (options, result),
				 .likely_binary = collector_likely_binary,
				 .decoders = decoders,
				 .bytes_done = &reading->bytes_done } };
}

bool
capture_read (struct capture_result *result, const char *const *paths,
	      size_t n_paths, const struct capture_options *options,
	      struct afdo_diagnostics *diag)
{
  struct reading reading;

  start_reading (&reading, result, options, diag);

  bool ok = survey (&reading, paths, n_paths)
	    && afdo_parallel_for (options->jobs, reading.small.length,
				  read_small, &reading);
  AFDO_VEC_FOR_EACH (path, reading.large)
    ok = ok && read_path (&reading, *path, options->jobs);
  collector_finish (reading.model.collector);
  AFDO_VEC_FREE (reading.small);
  AFDO_VEC_FREE (reading.large);
  return ok;
}

bool
capture_list (struct capture_input *input,
	      const struct capture_options *options,
	      struct afdo_diagnostics *diag)
{
  struct capture_result result;
  struct reading reading;

  start_reading (&reading, &result, options, diag);

  bool ok = read_input (&reading, input, options->jobs);
  collector_finish (reading.model.collector);
  capture_result_free (&result);
  return ok;
}
