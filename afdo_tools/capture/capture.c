/* Reading captures into observations.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/capture.h"

#include "capture/collect/collector.h"
#include "capture/core/capture_reader.h"
#include "capture/core/moved_text.h"
#include "capture/perf/trace_decoder.h"
#include "capture/text/text_reader.h"
#include "support/parallel.h"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file up to this size is read by one thread, beside others like it.  */
#define SMALL_CAPTURE (4 << 20)

/* What follows the first byte of LLVM's binary sample profiles.  */
#define LLVM_MAGIC "\xe4\xd0\xb1\xf4\xc9\x94\xa8S"

static const char llvm_profile[]
  = N_ ("this is a profile for Clang, whose lines GCC numbers differently; "
	"give the capture, or what llvm-profgen --skip-symbolization writes");

static const struct capture_reader *const readers[] = { &perf_capture_reader };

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
  const struct capture_options *options;
  struct afdo_diagnostics *diag;
  struct collector *collector;

  AFDO_VEC (const char *) small;
  AFDO_VEC (const char *) large;

  _Atomic uint64_t bytes_done;
  uint64_t bytes_total;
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

/* Return the reader for the text that begins with HEAD, or NULL.  */

static const struct text_reader *
find_text_reader (struct text_lines head)
{
  head.diag = NULL;
  for (size_t i = 0; i < ARRAY_SIZE (text_readers); i++)
    if (text_readers[i]->recognize (head))
      return text_readers[i];
  return NULL;
}

/* Count the lines of SCANNER, which has just been opened, into SESSION.  */

static bool
read_lines (struct capture_session *session, struct text_scanner *scanner)
{
  const struct text_reader *reader = find_text_reader (scanner->lines);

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

/* Count INPUT, which can only be text, into SESSION.  */

static bool
read_text (struct capture_session *session, struct capture_input *input)
{
  struct text_scanner scanner;
  bool ok = text_scanner_open (&scanner, session, input)
	    && read_lines (session, &scanner);

  text_scanner_close (&scanner);
  return ok;
}

/* Count INPUT, of whatever format, into SESSION.  */

static bool
read_any (struct capture_session *session, struct capture_input *input)
{
  for (size_t i = 0; i < ARRAY_SIZE (readers); i++)
    if (readers[i]->recognize (input))
      return readers[i]->read (session, input);

  const char *kind = foreign_kind (input);
  return kind ? afdo_fail (session->diag, "%s: %s", input->name, _ (kind))
	      : read_text (session, input);
}

/* Start *SESSION, in which READING reads INPUT on JOBS threads.  */

static void
start_session (struct capture_session *session, struct reading *reading,
	       const struct capture_input *input, unsigned jobs)
{
  *session = (struct capture_session){ .name = input->name,
				       .written = input->written,
				       .options = reading->options,
				       .diag = reading->diag,
				       .collector = reading->collector,
				       .find_image = collector_find_image,
				       .revise_memory = moved_text_revise,
				       .decoders = decoders,
				       .jobs = jobs,
				       .bytes_done = &reading->bytes_done,
				       .bytes_total = reading->bytes_total };
  capture_session_start (session);
}

/* Read INPUT, on JOBS threads, into the collector of READING.  */

static bool
read_input (struct reading *reading, struct capture_input *input,
	    unsigned jobs)
{
  struct capture_session session;

  start_session (&session, reading, input, jobs);

  bool ok = read_any (&session, input)
	    && collector_add (reading->collector, &session);
  capture_session_free (&session);
  return ok;
}

static bool
read_path (struct reading *reading, const char *path, unsigned jobs)
{
  struct capture_input input;
  bool ok = capture_input_open (&input, path, reading->diag)
	    && read_input (reading, &input, jobs);

  while (ok && input.followed)
    ok = capture_input_next (&input, reading->diag)
	 && read_input (reading, &input, jobs);
  capture_input_close (&input);
  return ok;
}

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
	return capture_input_missing (paths[i], reading->diag);
      if (is_used_up (paths[i], &status, paths, i))
	return afdo_fail (reading->diag,
			  _ ("%s: standard input or a pipe is named twice, "
			     "but can be read only once; name it once"),
			  paths[i]);

      bool sized = S_ISREG (status.st_mode);
      all_sized &= sized;
      reading->bytes_total += status.st_size;
      if (sized && status.st_size <= SMALL_CAPTURE)
	AFDO_VEC_PUSH (reading->small, paths[i]);
      else
	AFDO_VEC_PUSH (reading->large, paths[i]);
    }
  if (!all_sized)
    reading->bytes_total = 0;
  return true;
}

bool
capture_read (struct capture_result *result, const char *const *paths,
	      size_t n_paths, const struct capture_options *options,
	      struct afdo_diagnostics *diag)
{
  struct reading reading = { .options = options,
			     .diag = diag,
			     .collector = collector_new (options) };

  bool ok = survey (&reading, paths, n_paths)
	    && afdo_parallel_for (options->jobs, reading.small.length,
				  read_small, &reading);
  AFDO_VEC_FOR_EACH (path, reading.large)
    ok = ok && read_path (&reading, *path, options->jobs);

  *result = (struct capture_result){ 0 };
  collector_finish (reading.collector, result);
  AFDO_VEC_FREE (reading.small);
  AFDO_VEC_FREE (reading.large);
  return ok;
}

bool
capture_list (struct capture_input *input,
	      const struct capture_options *options,
	      struct afdo_diagnostics *diag)
{
  struct reading reading = { .options = options,
			     .diag = diag,
			     .collector = collector_new (options) };
  struct capture_result result = { 0 };
  struct capture_session session;

  start_session (&session, &reading, input, options->jobs);

  bool ok = perf_capture_reader.read (&session, input);
  collector_finish (reading.collector, &result);
  capture_result_free (&result);
  capture_session_free (&session);
  return ok;
}
