/* What to record, and running a recorder.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_RECORDING_H
#define AFDO_RECORDING_H

#include "record/process_tree.h"

/* The sources of samples, best first.  */

enum record_source
{
  RECORD_STACKS,
  RECORD_SPE,
  RECORD_CYCLES,
  RECORD_BURSTS,
  RECORD_CLOCK,

  /* A trace is exact, but too large to take unasked.  */
  RECORD_ETM,

  /* The first of the others that works.  */
  RECORD_BEST
};

struct recording
{
  /* The command to run, ending in a null pointer, or NULL.  */
  char **command;

  /* With no command: the seconds to watch for, or NULL to go on until a
     signal.  */
  const char *duration;

  /* The arguments of -p, which is among the PERF_OPTIONS too.  */
  pid_vec attached;

  enum record_source source;
  bool emulate;
  bool call_chains;

  /* Whose code is sampled.  */
  bool user, kernel;

  /* True if whole processors are watched, and not tasks.  */
  bool whole_processors;

  /* The events between samples, or 0 for the source's own number divided by
     RATE.  With a FREQUENCY, perf chooses.  */
  uint64_t period;
  double rate;
  const char *frequency;

  /* Bursts go by the product of this and RATE.  */
  double burst_rate;

  /* More options for perf record, and true if only perf could follow them.  */
  command_words perf_options;
  bool needs_perf;

  bool quiet;

  /* Once it is chosen, perf record, the recorder of bursts or the emulated
     PMU, with all options but its output; and what that records and why, a
     sentence each.  SOURCE is then RECORD_BURSTS if it is the second.  */
  command_words recorder, notes;

  /* After the run, how the command ended, as waitpid gives it.  If it could
     not be run, the exit status is the one that a shell gives.  */
  int status;
};

/* Choose the recorder of RECORDING: from what perf can do on this machine, or
   the emulated PMU.  */
extern bool recorder_choose_perf (struct recording *recording,
				  struct afdo_diagnostics *diag);
extern void recorder_choose_emulator (struct recording *recording,
				      struct afdo_diagnostics *diag);

/* Make RECORDING.  Write the capture to the pipe STREAM, or if that is 0 to
   the file OUTPUT.  Return false if there is no whole capture; a command that
   fails still has one.  From then on, the signals that were passed on are
   blocked.  */
extern bool recorder_run (struct recording *recording, const char *output,
			  int stream, struct afdo_diagnostics *diag);

/* If the ARGC words of ARGV are those with which we have perf start this
   program, do that job and exit.  */
extern void recorder_supervise (int argc, char **argv);

/* If they are those with which we start it to record bursts, do that and
   return true.  Set *FAILED if the recording is not whole.  */
extern bool recorder_serve_bursts (int argc, char **argv, bool *failed,
				   struct afdo_diagnostics *diag);

#endif /* AFDO_RECORDING_H */
