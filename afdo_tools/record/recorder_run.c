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

#include "record/recording_internal.h"

#include "record/bursts/bursts.h"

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

/* Be the supervisor with the words ARGV.  */

static void ATTRIBUTE_NORETURN
supervise (char **argv)
{
  command_words command = { 0 };
  int reports = atoi (argv[2]), output = atoi (argv[3]),
      messages = atoi (argv[4]);

  process_hold_signals ();
  for (int i = 2; i <= 4; i++)
    if (atoi (argv[i]) != 0)
      fcntl (atoi (argv[i]), F_SETFD, FD_CLOEXEC);
  for (int i = 5; argv[i]; i++)
    AFDO_VEC_PUSH (command, argv[i]);

  int number = process_start (&command, output, messages, false);

  /* perf takes a pause of its child for the end.  So the child has a process
     group of its own, which is not stopped with the job.  */
  setpgid (0, 0);
  bool sent = write (reports, &number, sizeof number) > 0;
  if (sent && number > 0)
    {
      number = process_wait (number);
      sent = write (reports, &number, sizeof number) > 0;
    }
  _exit (sent ? EXIT_SUCCESS : EXIT_FAILURE);
}

void
recorder_supervise (int argc, char **argv)
{
  if (argc >= 6 && strcmp (argv[1], SUPERVISE) == 0)
    supervise (argv);
  if (argc == 3)
    trial_keep_busy (argv);
  if (argc == 3 && strcmp (argv[1], KEEP_TIME) == 0)
    {
      /* Leave the job as a supervisor does, but do not outlive it.  */
      prctl (PR_SET_PDEATHSIG, SIGKILL);
      setpgid (0, 0);
      execlp ("sleep", "sleep", argv[2], (char *) NULL);
      perror ("sleep");
      _exit (STATUS_NOT_FOUND);
    }
}

/* Fail as the command of RECORDING met ERROR at its start.  */

static bool
cannot_run (struct recording *recording, int error,
	    struct afdo_diagnostics *diag)
{
  recording->status
    = W_EXITCODE (error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, 0);
  return afdo_fail (
    diag, _ ("%s: cannot run the command: %s; check its name and permissions"),
    recording->command[0], xstrerror (error));
}

/* Start the recorder of RECORDING over its command, if it has one, with
   signals held.  OUTPUT and MESSAGES are as for process_start.  Return its
   process ID, or 0.  */

static pid_t
start (struct recording *recording, int output, int messages,
       struct afdo_diagnostics *diag)
{
  for (char **word = recording->command; word && *word; word++)
    AFDO_VEC_PUSH (recording->recorder, *word);
  process_hold_signals ();

  /* A hangup would kill perf in the middle of its file.  */
  pid_t pid = process_start (&recording->recorder, output, messages,
			     !recording->emulate);
  if (pid < 0)
    afdo_error (diag, _ ("%s: cannot start the recorder: %s; reinstall it"),
		recording->recorder.items[0], xstrerror (-pid));
  return MAX (pid, 0);
}

bool
recorder_serve_bursts (int argc, char **argv, bool *failed,
		       struct afdo_diagnostics *diag)
{
  static struct recording supervisor;

  if (argc < 7 || strcmp (argv[1], RECORD_BURSTS_WORD) != 0)
    return false;

  /* The signals stay held: we end with the command, whatever is sent.  */
  supervisor.command = argv + 6;
  pid_t child = (bursts_begin (atof (argv[2]), argv[4], diag)
		   ? start (&supervisor, 0, 0, diag)
		   : 0);
  *failed = child == 0 || !bursts_record (child, diag);
  return true;
}

/* Read *NUMBER from the pipe FD.  */

static bool
receive_number (int fd, int *number)
{
  /* Wait here rather than in read, where ThreadSanitizer holds signals back.
   */
  TEMP_FAILURE_RETRY (poll (&(struct pollfd){ fd, POLLIN, 0 }, 1, -1));
  return read (fd, number, sizeof *number) == sizeof *number;
}

/* Follow the command of RECORDING to its end through its supervisor's REPORTS.
 */

static bool
follow_command (struct recording *recording, int reports,
		struct afdo_diagnostics *diag)
{
  int pid;

  if (!receive_number (reports, &pid))
    return false;
  if (pid < 0)
    return cannot_run (recording, -pid, diag);
  process_forward_signals (pid, 0);

  bool ended = receive_number (reports, &recording->status);
  process_hold_signals ();
  return ended;
}

/* Make RECORDING with perf or the like, writing to OUTPUT or STREAM.  REPORTS
   is a pipe for the supervisor, whose second end this closes.  */

static bool
run_perf (struct recording *recording, const char *output, int stream,
	  const int reports[2], struct afdo_diagnostics *diag)
{
  command_words *words = &recording->recorder;
  bool shares_output = !stream && strcmp (output, "-") == 0;
  int given[] = { reports[1], shares_output ? STDERR_FILENO : STDOUT_FILENO,
		  STDERR_FILENO };
  size_t n_given = recording->command ? ARRAY_SIZE (given) : 0;

  /* Its own --quiet would keep perf from saying why it failed.  */
  FILE *held = recording->quiet && recording->source != RECORD_BURSTS
		 ? tmpfile ()
		 : NULL;
  if (held)
    fcntl (fileno (held), F_SETFD, FD_CLOEXEC);

  words_add (words, "-o", stream ? "-" : output, NULL);
  if (recording->command)
    words_add (words, "--", process_self (), SUPERVISE, NULL);
  else if (recording->duration)
    words_add (words, "--", process_self (), KEEP_TIME, recording->duration,
	       NULL);

  /* These copies are inherited.  One that is closed is given as 0.  */
  for (size_t i = 0; i < n_given; i++)
    {
      given[i] = fcntl (given[i], F_DUPFD, STDERR_FILENO + 1);
      words_format (words, "%d", MAX (given[i], 0));
    }
  pid_t perf = start (recording, stream, held ? fileno (held) : 0, diag);
  for (size_t i = 0; i < n_given; i++)
    close (given[i]);
  close (reports[1]);

  bool ok = perf != 0;
  if (ok && recording->command)
    ok = follow_command (recording, reports[0], diag);
  else if (ok)
    process_forward_signals (perf, SIGINT);

  /* When asked to stop, perf finishes the capture and dies of the signal.  */
  int status = perf ? process_wait (perf) : 0;
  ok &= status == 0
	|| (WIFSIGNALED (status)
	    && (WTERMSIG (status) == SIGINT || WTERMSIG (status) == SIGTERM));
  process_hold_signals ();

  const char *said = keep_contents (held);
  if (!ok)
    fputs (said, stderr);
  return ok;
}

/* Likewise with the emulated PMU.  It exits with the command's status, and
   writes to the pipe TOTALS only if the capture is whole.  */

static bool
run_emulator (struct recording *recording, const char *output, int stream,
	      const int totals[2], struct afdo_diagnostics *diag)
{
  /* The emulated program does not inherit what is opened by name.  */
  const char *ours = keep_format ("/proc/%ld/fd", (long) getpid ());
  char byte;

  if (stream)
    output = keep_format ("%s/%d", ours, stream);
  words_add (&recording->recorder, keep_format ("--output=%s", output),
	     keep_format ("--totals=%s/%d", ours, totals[1]), "--", NULL);

  pid_t pid = start (recording, 0, 0, diag);
  if (pid)
    {
      process_forward_signals (pid, 0);
      recording->status = W_EXITCODE (WEXITSTATUS (process_wait (pid)), 0);
      process_hold_signals ();
    }
  close (totals[1]);
  return read (totals[0], &byte, 1) == 1;
}

/* Run the recorder of RECORDING once, to OUTPUT or STREAM.  */

static bool
run_recorder (struct recording *recording, const char *output, int stream,
	      struct afdo_diagnostics *diag)
{
  int ends[2];

  if (!process_pipe (ends, diag))
    return false;

  bool ok = (recording->emulate ? run_emulator : run_perf) (
    recording, output, stream, ends, diag);
  close (ends[0]);
  return ok;
}

/* Likewise over the whole trees of the processes that it is attached to.  perf
   follows only the children that are yet to come, so it is given the others.
   It does not start if one has ended by then, and is given those that are
   left.  A new list would have the next short-lived child.  */

static bool
run_attached (struct recording *recording, const char *output, int stream,
	      struct afdo_diagnostics *diag)
{
  size_t n_words = recording->recorder.length;
  pid_vec tree = process_tree (&recording->attached);
  bool ok, again;
  unsigned attempts = 0;

  do
    {
      char *list = NULL;

      AFDO_VEC_FOR_EACH (pid, tree)
	list = reconcat (list, list ?: "-p",
			 keep_format (list ? ",%d" : "%d", *pid), NULL);

      /* perf takes the last list.  */
      recording->recorder.length = n_words;
      AFDO_VEC_PUSH (recording->recorder, keep_string (list));
      ok = run_recorder (recording, output, stream, diag);

      size_t n_left = recording->attached.length;
      for (size_t i = n_left; i < tree.length; i++)
	if (process_is_visible (tree.items[i]))
	  tree.items[n_left++] = tree.items[i];
      again = n_left < tree.length;
      tree.length = n_left;
    }
  while (!ok && again && !diag->error && ++attempts < MOST_ATTACHMENTS);
  AFDO_VEC_FREE (tree);
  return ok;
}

bool
recorder_run (struct recording *recording, const char *output, int stream,
	      struct afdo_diagnostics *diag)
{
  if (recording->command
      && !keep_string (process_find (recording->command[0])))
    return cannot_run (recording, errno, diag);

  bool ok = (recording->attached.length != 0 ? run_attached : run_recorder) (
    recording, output, stream, diag);
  return ok
	 || afdo_fail (
	   diag, _ ("%s: the recording did not finish; see its message above"),
	   recording->emulate			? "emulated-pmu"
	   : recording->source == RECORD_BURSTS ? "bursts"
						: "perf");
}
