/* One run of afdo_record.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/record_job.h"

#include "commands/command.h"
#include "record/process.h"
#include "support/output_file.h"

#include <sys/stat.h>
#include <unistd.h>

/* Convert the capture NAME as REQUEST says.  */

static void
convert (struct create_request *request, const char *name,
	 struct afdo_diagnostics *diag)
{
  AFDO_VEC_PUSH (request->captures, name);
  create_run (request, diag);
  AFDO_VEC_FREE (request->captures);
}

/* Be the process that converts what comes through the pipe ENDS.  A request
   to stop is for the command; this ends when the capture does.  */

static void ATTRIBUTE_NORETURN
be_converter (struct create_request *request, const int ends[2])
{
  struct afdo_diagnostics diag = { 0 };

  dup2 (ends[0], STDIN_FILENO);
  close (ends[0]);
  close (ends[1]);
  convert (request, "-", &diag);
  _exit (command_finish (&diag));
}

/* Record with RECORDER straight into a conversion, as REQUEST says.  */

static void
record_and_convert (struct record_request *request,
		    const struct recorder *recorder,
		    struct record_outcome *outcome,
		    struct afdo_diagnostics *diag)
{
  int ends[2];

  if (!process_pipe (ends, diag))
    return;
  process_hold_signals ();
  pid_t converter = fork ();
  if (converter == 0)
    be_converter (&request->create, ends);
  if (converter < 0)
    afdo_error (diag,
		_ ("cannot start the conversion: %s; raise the limit on "
		   "processes"),
		xstrerror (errno));
  close (ends[0]);

  /* The converter sees no end of its input while we hold the pipe, so a failed
     recording cannot replace a good profile.  */
  if (converter > 0
      && !recorder_run (recorder, &request->recording, NULL, ends[1], outcome,
			diag))
    kill (converter, SIGKILL);
  close (ends[1]);
  if (converter > 0 && process_wait (converter) != 0 && outcome->status == 0)
    outcome->status = EXIT_FAILURE;
}

/* Return a new name under which to keep the earlier capture at OUTPUT, as perf
   does, or NULL if there is none.  perf itself looks after a directory.  */

static char *
name_for_old_capture (const char *output)
{
  struct stat status;

  return output && strcmp (output, "-") != 0 && stat (output, &status) == 0
	     && S_ISREG (status.st_mode) && status.st_size != 0
	   ? concat (output, ".old", NULL)
	   : NULL;
}

/* Record with RECORDER into the file of REQUEST.  The recorder writes it in
   place, so that even a killed one leaves its samples.  The earlier capture
   becomes OLD, unless that is NULL, or comes back after a failure.  */

static bool
record_to_file (const struct record_request *request, const char *old,
		const struct recorder *recorder,
		struct record_outcome *outcome, struct afdo_diagnostics *diag)
{
  const char *output = request->output;

  if (!old)
    return recorder_run (recorder, &request->recording, output, -1, outcome,
			 diag);

  char *older = afdo_format ("%s.%ld", old, (long) getpid ());
  process_hold_signals ();
  rename (old, older);

  bool ok = rename (output, old) == 0;
  if (!ok)
    afdo_error (
      diag,
      _ ("%s: cannot keep the earlier capture as %s: %s; move it, or "
	 "name another output"),
      output, old, xstrerror (errno));
  else if (!(ok = recorder_run (recorder, &request->recording, output, -1,
				outcome, diag)))
    rename (old, output);
  if (ok)
    unlink (older);
  else
    rename (older, old);
  free (older);
  return ok;
}

/* Claim the files that REQUEST writes, of which OLD may be one.  */

static bool
claim_outputs (const struct record_request *request, const char *old,
	       struct afdo_diagnostics *diag)
{
  char **command = request->recording.command;
  char *program = command ? process_find (command[0]) : NULL;
  struct stat status;

  /* The command may read any file that it is given.  */
  afdo_note_input ("-");
  afdo_note_input (program);
  free (program);
  for (size_t i = 1; command && command[i]; i++)
    afdo_note_input (command[i]);

  bool is_directory = request->output && stat (request->output, &status) == 0
		      && S_ISDIR (status.st_mode);
  return (!request->create.binary
	  || create_claim_outputs (&request->create, diag))
	 && (is_directory || afdo_output_claim_capture (request->output, diag))
	 && afdo_output_claim_capture (old, diag);
}

/* Return true if REQUEST can be met, and set *RECORDER to the means.  */

static bool
prepare (const struct record_request *request, struct recorder *recorder,
	 struct afdo_diagnostics *diag)
{
  if (request->create.binary && !create_check (&request->create, diag))
    return false;
  if (request->recording.emulate)
    recorder_choose_emulator (recorder, &request->recording, diag);
  else if (!recorder_choose_perf (recorder, &request->recording, diag))
    return false;

  if (!request->recording.quiet)
    AFDO_VEC_FOR_EACH (note, recorder->notes)
      console_say ("%s", *note);
  command_print_warnings (diag);
  return true;
}

void
record_run (struct record_request *request, struct record_outcome *outcome,
	    struct afdo_diagnostics *diag)
{
  struct recorder recorder = { 0 };
  char *old = name_for_old_capture (request->output);

  *outcome = (struct record_outcome){ 0 };
  if (!claim_outputs (request, old, diag)
      || !prepare (request, &recorder, diag))
    outcome->status = EXIT_FAILURE;
  else if (request->dry_run)
    AFDO_VEC_FOR_EACH (word, recorder.words)
      printf ("%s%c", *word,
	      word == &AFDO_VEC_LAST (recorder.words) ? '\n' : ' ');
  else if (!request->output)
    record_and_convert (request, &recorder, outcome, diag);
  else if (record_to_file (request, old, &recorder, outcome, diag)
	   && request->create.binary)
    convert (&request->create, request->output, diag);

  free (old);
  words_free (&recorder.words);
  words_free (&recorder.notes);
}
