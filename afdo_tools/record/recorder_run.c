/* Running a recorder over a command.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* perf makes a poor parent.  Its exit status mixes the command's with its own,
   it answers a request to stop by terminating the command, and when it writes
   to a pipe it takes the command's standard output away.  So perf is given
   this program to run, as a supervisor.  That starts the command with the
   right output, and writes two numbers to a pipe: its process ID, so that
   signals can go straight there, and later its status.  */

#include "record/process.h"
#include "record/trial.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first argument of a supervisor.  The descriptors for its reports and for
   the command's output and messages follow, and then the command.  */
#define SUPERVISE "--supervise-for-afdo_record"

/* The first argument of a child that only lets the seconds in the next one go
   by.  */
#define KEEP_TIME "--keep-time-for-afdo_record"

/* The statuses of a shell for a command that it could not start.  */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static bool
send_number (int fd, int number)
{
  return write (fd, &number, sizeof number) == sizeof number;
}

static bool
receive_number (int fd, int *number)
{
  /* Wait here rather than in read, where ThreadSanitizer holds signals back.
   */
  struct pollfd readable = { .fd = fd, .events = POLLIN };

  TEMP_FAILURE_RETRY (poll (&readable, 1, -1));
  return read (fd, number, sizeof *number) == sizeof *number;
}

/* perf takes a pause of its child for the end.  So the child has a process
   group of its own, which is not stopped with the job.  */

static void
leave_job (void)
{
  setpgid (0, 0);
}

static void ATTRIBUTE_NORETURN
keep_time (const char *seconds)
{
  /* Do not outlive a job that is killed.  */
  prctl (PR_SET_PDEATHSIG, SIGKILL);
  leave_job ();
  execlp ("sleep", "sleep", seconds, (char *) NULL);
  perror ("sleep");
  _exit (STATUS_NOT_FOUND);
}

static void ATTRIBUTE_NORETURN
supervise (int argc, char **argv)
{
  int reports = atoi (argv[2]);
  struct process_setup setup
    = { .output = atoi (argv[3]), .messages = atoi (argv[4]) };
  const command_words command = { .items = argv + 5, .length = argc - 5 };
  pid_t pid;

  process_hold_signals ();
  fcntl (reports, F_SETFD, FD_CLOEXEC);
  if (setup.output)
    fcntl (setup.output, F_SETFD, FD_CLOEXEC);
  if (setup.messages)
    fcntl (setup.messages, F_SETFD, FD_CLOEXEC);

  int error = process_start (&pid, &command, &setup);
  leave_job ();

  bool sent = send_number (reports, error ? -error : pid)
	      && (error || send_number (reports, process_wait (pid)));
  _exit (sent ? EXIT_SUCCESS : EXIT_FAILURE);
}

void
recorder_supervise (int argc, char **argv)
{
  if (argc == 3 && strcmp (argv[1], KEEP_TIME) == 0)
    keep_time (argv[2]);
  if (argc == 3 && strcmp (argv[1], KEEP_BUSY) == 0)
    trial_keep_busy (argv[2]);
  if (argc >= 6 && strcmp (argv[1], SUPERVISE) == 0)
    supervise (argc, argv);
}

/* Start the recorder WORDS as SETUP says, with signals held.  */

static bool
start (pid_t *pid, const command_words *words,
       const struct process_setup *setup, struct afdo_diagnostics *diag)
{
  process_hold_signals ();

  int error = process_start (pid, words, setup);
  return error == 0
	 || afdo_fail (diag,
		       _ ("%s: cannot start the recorder: %s; reinstall it"),
		       words->items[0], xstrerror (error));
}

static bool
recorder_failed (const char *name, struct afdo_diagnostics *diag)
{
  return afdo_fail (
    diag, _ ("%s: the recording did not finish; see its message above"), name);
}

/* Wait for perf, which is PID.  When asked to stop, it finishes the capture
   and then dies of the signal.  */

static bool
wait_for_perf (pid_t pid, struct afdo_diagnostics *diag)
{
  int status = process_wait (pid);

  process_hold_signals ();
  return status == 0
	 || (WIFSIGNALED (status)
	     && (WTERMSIG (status) == SIGINT || WTERMSIG (status) == SIGTERM))
	 || recorder_failed ("perf", diag);
}

/* Run perf, which is WORDS and SETUP, for DURATION or until a signal.  */

static bool
watch (command_words *words, const struct process_setup *setup,
       const char *duration, struct afdo_diagnostics *diag)
{
  pid_t perf;

  if (duration)
    {
      process_add_self (words, KEEP_TIME);
      words_add (words, "%s", duration);
    }
  if (!start (&perf, words, setup, diag))
    return false;
  process_forward_signals (perf, SIGINT);
  return wait_for_perf (perf, diag);
}

/* Fail, and set *OUTCOME, as the command NAME met ERROR at its start.  */

static bool
cannot_run (const char *name, int error, struct record_outcome *outcome,
	    struct afdo_diagnostics *diag)
{
  outcome->status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
  return afdo_fail (
    diag, _ ("%s: cannot run the command: %s; check its name and permissions"),
    name, xstrerror (error));
}

/* Follow the command NAME through its supervisor's REPORTS to its end, and set
 *OUTCOME.  */

static bool
follow_command (const char *name, int reports, struct record_outcome *outcome,
		struct afdo_diagnostics *diag)
{
  int pid, status;

  if (!receive_number (reports, &pid))
    return recorder_failed ("perf", diag);
  if (pid < 0)
    return cannot_run (name, -pid, outcome, diag);

  process_forward_signals (pid, 0);
  bool ended = receive_number (reports, &status);
  process_hold_signals ();
  if (!ended)
    return recorder_failed ("perf", diag);
  if (WIFSIGNALED (status))
    outcome->signal = WTERMSIG (status);
  else
    outcome->status = WEXITSTATUS (status);
  return true;
}

/* Return a copy of the descriptor FD, or 0 if it is closed.  */

static int
copy_descriptor (int fd)
{
  int copy = fcntl (fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

  return MAX (copy, 0);
}

/* Run perf, which is WORDS and SETUP, over COMMAND.  That writes its output to
   our descriptor OUTPUT.  */

static bool
run_perf (command_words *words, struct process_setup *setup, char **command,
	  int output, struct record_outcome *outcome,
	  struct afdo_diagnostics *diag)
{
  int reports[2];
  pid_t perf;

  if (!process_pipe (reports, diag))
    return false;
  setup->inherited[0] = reports[1];
  setup->inherited[1] = copy_descriptor (output);
  setup->inherited[2] = copy_descriptor (STDERR_FILENO);

  process_add_self (words, SUPERVISE);
  for (size_t i = 0; i < ARRAY_SIZE (setup->inherited); i++)
    words_add (words, "%d", setup->inherited[i]);
  words_append (words, command, countargv (command));

  bool ok = start (&perf, words, setup, diag);
  for (size_t i = 0; i < ARRAY_SIZE (setup->inherited); i++)
    if (setup->inherited[i])
      close (setup->inherited[i]);
  if (ok)
    {
      ok = follow_command (command[0], reports[0], outcome, diag);
      ok &= wait_for_perf (perf, diag);
    }
  close (reports[0]);
  return ok;
}

/* Append to WORDS the OPTION with a name for our descriptor FD.  The emulated
   program does not inherit what is opened by name.  */

static void
add_descriptor (command_words *words, const char *option, int fd)
{
  words_add (words, "%s=/proc/%ld/fd/%d", option, (long) getpid (), fd);
}

/* Run the emulated PMU, which is WORDS, over COMMAND.  It exits with the
   command's status, and writes its totals only if the capture is whole.  */

static bool
run_emulator (command_words *words, char **command,
	      struct record_outcome *outcome, struct afdo_diagnostics *diag)
{
  int totals[2];
  char byte;
  pid_t pid;

  if (!process_pipe (totals, diag))
    return false;
  add_descriptor (words, "--totals", totals[1]);
  words_add (words, "--");
  words_append (words, command, countargv (command));

  bool ok = start (&pid, words, &(struct process_setup){ 0 }, diag);
  if (ok)
    {
      process_forward_signals (pid, 0);
      outcome->status = WEXITSTATUS (process_wait (pid));
      process_hold_signals ();
    }
  close (totals[1]);
  ok = ok
       && (read (totals[0], &byte, 1) == 1
	   || recorder_failed ("emulated-pmu", diag));
  close (totals[0]);
  return ok;
}

/* Make RECORDING with perf, which is WORDS, writing to OUTPUT or STREAM.  */

static bool
record_with_perf (command_words *words, const struct recording *recording,
		  const char *output, int stream,
		  struct record_outcome *outcome,
		  struct afdo_diagnostics *diag)
{
  /* Its own --quiet would keep perf from saying why it failed.  */
  FILE *held = recording->quiet ? tmpfile () : NULL;
  struct process_setup setup
    = { .output = MAX (stream, 0), .messages = held ? fileno (held) : 0 };
  bool shares_output = stream < 0 && strcmp (output, "-") == 0;

  if (held)
    fcntl (setup.messages, F_SETFD, FD_CLOEXEC);

  /* These would kill perf in the middle of its file.  */
  sigaddset (&setup.blocked, SIGHUP);
  sigaddset (&setup.blocked, SIGQUIT);

  words_add (words, "-o");
  words_add (words, "%s", stream < 0 ? output : "-");
  bool ok = recording->command
	      ? run_perf (words, &setup, recording->command,
			  shares_output ? STDERR_FILENO : STDOUT_FILENO,
			  outcome, diag)
	      : watch (words, &setup, recording->duration, diag);

  if (held)
    {
      rewind (held);
      for (int c; !ok && (c = getc (held)) != EOF;)
	putc (c, stderr);
      fclose (held);
    }
  return ok;
}

/* Return true if the command NAME exists.  */

static bool
check_command (const char *name, struct record_outcome *outcome,
	       struct afdo_diagnostics *diag)
{
  char *path = process_find (name);
  bool ok = path || cannot_run (name, errno, outcome, diag);

  free (path);
  return ok;
}

bool
recorder_run (const struct recorder *recorder,
	      const struct recording *recording, const char *output,
	      int stream, struct record_outcome *outcome,
	      struct afdo_diagnostics *diag)
{
  command_words words = { 0 };

  *outcome = (struct record_outcome){ 0 };
  if (recording->command
      && !check_command (recording->command[0], outcome, diag))
    return false;
  words_append (&words, recorder->words.items, recorder->words.length);
  if (recording->emulate && stream >= 0)
    add_descriptor (&words, "--output", stream);
  else if (recording->emulate)
    words_add (&words, "--output=%s", output);

  bool ok
    = recording->emulate
	? run_emulator (&words, recording->command, outcome, diag)
	: record_with_perf (&words, recording, output, stream, outcome, diag);
  words_free (&words);
  return ok;
}
