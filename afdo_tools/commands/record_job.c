/* One run of afdo_record.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/record_job.h"

#include "commands/command.h"
#include "record/process.h"
#include "support/output_file.h"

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

/* Return true if REQUEST can be met, and set *RECORDER to the means.  */

static bool
prepare (const struct record_request *request, struct recorder *recorder,
	 struct afdo_diagnostics *diag)
{
  if (request->create.binary && !create_check (&request->create, diag))
    return false;
  if (!afdo_output_spares (request->output, request->create.binary, diag))
    return false;
  if (request->recording.emulate)
    recorder_choose_emulator (recorder, &request->recording, diag);
  else if (!recorder_choose_perf (recorder, &request->recording, diag))
    return false;

  if (!request->recording.quiet)
    AFDO_VEC_FOR_EACH (note, recorder->notes)
      command_say ("%s", *note);
  command_print_warnings (diag);
  return true;
}

void
record_run (struct record_request *request, struct record_outcome *outcome,
	    struct afdo_diagnostics *diag)
{
  struct recorder recorder = { 0 };

  *outcome = (struct record_outcome){ 0 };
  if (!prepare (request, &recorder, diag))
    outcome->status = EXIT_FAILURE;
  else if (request->dry_run)
    AFDO_VEC_FOR_EACH (word, recorder.words)
      printf ("%s%c", *word,
	      word == &AFDO_VEC_LAST (recorder.words) ? '\n' : ' ');
  else if (!request->output)
    record_and_convert (request, &recorder, outcome, diag);
  else if (recorder_run (&recorder, &request->recording, request->output, -1,
			 outcome, diag)
	   && request->create.binary)
    convert (&request->create, request->output, diag);

  words_free (&recorder.words);
  words_free (&recorder.notes);
}
