/* emulated-pmu: record a program as hardware that we lack would.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command.h"
#include "emulator.h"
#include "exact_counts.h"
#include "options.h"
#include "perf_file.h"
#include "support/output_file.h"
#include "tasks.h"

#include <fcntl.h>
#include <libelf.h>
#include <sys/mman.h>
#include <unistd.h>

/* One run of a program.  */

struct run
{
  struct options options;
  char *program;
  const struct emulator *emulator;

  struct session *session;
  char session_name[PATH_MAX];

  /* The program's exit status.  */
  int status;
};

/* Set NAME to a name by which other processes can open our FD.  */

static void
name_descriptor (char name[PATH_MAX], int fd)
{
  sprintf (name, "/proc/%ld/fd/%d", (long) getpid (), fd);
}

/* Find the program of RUN and its emulator.  */

static bool
find_program (struct run *run, struct afdo_diagnostics *diag)
{
  run->program = emulator_find_program (run->options.command[0], diag);
  run->emulator = run->program ? emulator_for (run->program, diag) : NULL;
  if (!run->emulator)
    return false;
  if (run->options.settings.source == SOURCE_SPE
      && run->emulator->machine != EM_AARCH64)
    return afdo_fail (
      diag, _ ("%s: only AArch64 has SPE; use --record=branch-stack"),
      run->program);
  return true;
}

static bool
create_session (struct run *run, struct afdo_diagnostics *diag)
{
  int fd = memfd_create ("emulated-pmu", MFD_CLOEXEC);
  pthread_mutexattr_t attributes;

  if (fd < 0 || ftruncate (fd, sizeof *run->session) != 0
      || !(run->session = session_map (fd))
      || !realpath (run->program, run->session->program))
    return afdo_fail (diag, _ ("cannot set up shared memory: %s"),
		      xstrerror (errno));

  name_descriptor (run->session_name, fd);
  run->session->settings = run->options.settings;
  pthread_mutexattr_init (&attributes);
  pthread_mutexattr_setpshared (&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust (&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init (&run->session->lock, &attributes);
  pthread_mutexattr_destroy (&attributes);
  return true;
}

/* Return true if the session of RUN saw the whole program.  */

static bool
check_session (const struct run *run, struct afdo_diagnostics *diag)
{
  static const char *const limits[] = {
    [FAILURE_TASKS] = "MAX_LIVE_TASKS",
    [FAILURE_FILES] = "MAX_MAPPED_FILES",
    [FAILURE_PAYLOADS] = "MAX_AUX_PAYLOADS",
    [FAILURE_BLOCKS] = "MAX_BLOCK_BYTES",
  };
  const struct session *session = run->session;

  if (session->failure == FAILURE_WRITE)
    return afdo_fail (diag, _ ("%s: cannot write: %s"), run->options.output,
		      xstrerror (session->failure_errno));
  if (session->failure == FAILURE_MAPS)
    return afdo_fail (diag, _ ("%s: cannot read its memory map in /proc: %s"),
		      run->program, xstrerror (session->failure_errno));
  if (session->failure != FAILURE_NONE)
    return afdo_fail (diag,
		      _ ("%s: went past the limit %s; record less of it"),
		      run->program, limits[session->failure]);
  if (session->block_bytes == 0)
    return afdo_fail (diag, _ ("%s: %s could not start it; see its message"),
		      run->program, run->emulator->command);

  if (session->n_execs != 0)
    afdo_warn (diag,
	       _ ("%s: programs that it started with exec were not emulated"),
	       run->program);
  return true;
}

/* Run the program of RUN, and leave its session locked against any process
   that it left behind.  DIVERT is as for emulator_run.  */

static bool
run_program (struct run *run, bool divert, struct afdo_diagnostics *diag)
{
  run->status
    = emulator_run (run->emulator, run->program, run->options.command,
		    run->session_name, divert, diag);
  session_lock (run->session);
  return run->status >= 0;
}

/* Likewise, and write its capture.  */

static bool
record_program (struct run *run, struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!afdo_output_open (&output, run->options.output, diag))
    return false;

  int fd = fileno (output.stream);
  bool standard = strcmp (output.name, "-") == 0;
  struct perf_file file
    = { .session = run->session,
	.machine = run->emulator->machine,
	.architecture = run->emulator->architecture,
	.writer.piped = standard || lseek (fd, 0, SEEK_CUR) < 0 };
  fcntl (fd, F_SETFD, FD_CLOEXEC);
  name_descriptor (run->session->output, fd);
  perf_file_start (&file);

  bool ok = run_program (run, standard, diag);
  task_finish_all (run->session);
  perf_file_finish (&file);
  ok = ok && check_session (run, diag);
  return afdo_output_close (&output, diag) && ok;
}

/* Unless NAME is NULL, have PRINT write that file from RUN's session.  */

static bool
write_counts (const struct run *run, const char *name,
	      void (*print) (const struct session *, FILE *),
	      struct afdo_diagnostics *diag)
{
  struct afdo_output output;

  if (!name)
    return true;
  if (!afdo_output_open (&output, name, diag))
    return false;
  print (run->session, output.stream);
  return afdo_output_close (&output, diag);
}

/* Run the program of RUN and write all that its options ask for.  */

static void
measure (struct run *run, struct afdo_diagnostics *diag)
{
  const struct options *options = &run->options;
  bool recording = options->settings.source != SOURCE_NONE;

  if (!afdo_output_claim_capture (recording ? options->output : NULL, diag)
      || !afdo_output_claim (options->counts, diag)
      || !afdo_output_claim (options->totals, diag))
    return;

  if (recording ? record_program (run, diag)
		: run_program (run, false, diag) && check_session (run, diag))
    {
      if (!recording && !options->counts && !options->totals)
	exact_totals_print (run->session, stderr);
      else if (write_counts (run, options->counts, exact_counts_print, diag))
	write_counts (run, options->totals, exact_totals_print, diag);
    }
  run->session->closed = true;
}

int
main (int argc, char **argv)
{
  struct afdo_diagnostics diag = { 0 };
  struct run run = { 0 };

  command_start ("emulated-pmu");
  options_parse (&run.options, argc, argv);
  elf_version (EV_CURRENT);

  if (find_program (&run, &diag) && create_session (&run, &diag))
    measure (&run, &diag);
  free (run.program);

  int status = command_finish (&diag);
  return status != EXIT_SUCCESS ? status : run.status;
}
