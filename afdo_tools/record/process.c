/* Making command lines, and running them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/process.h"

#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[]
  = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };

/* The arguments of process_forward_signals.  */
static volatile pid_t receiver;
static volatile sig_atomic_t replacement;

char *
keep_string (char *text)
{
  /* A leak checker must be able to reach them.  */
  static AFDO_VEC (char *) kept;

  AFDO_VEC_PUSH (kept, text);
  return text;
}

char *
keep_contents (FILE *stream)
{
  char *text = NULL;
  size_t size = 0;

  if (stream)
    rewind (stream);
  if (!stream || getdelim (&text, &size, '\0', stream) < 0)
    text = reconcat (text, "", NULL);
  if (stream)
    fclose (stream);
  return keep_string (text);
}

void
words_add (command_words *words, ...)
{
  va_list args;

  va_start (args, words);
  for (const char *word; (word = va_arg (args, const char *));)
    AFDO_VEC_PUSH (*words, word);
  va_end (args);
}

char *
process_find (const char *name)
{
  if (strchr (name, '/'))
    return access (name, X_OK) == 0 ? xstrdup (name) : NULL;
  for (const char *folder = getenv ("PATH") ?: _PATH_DEFPATH;; folder++)
    {
      int length = strcspn (folder, ":");
      char *path
	= afdo_format ("%.*s%s/%s", length, folder, length ? "" : ".", name);

      if (access (path, X_OK) == 0)
	return path;
      free (path);
      folder += length;
      errno = ENOENT;
      if (*folder == '\0')
	return NULL;
    }
}

const char *
process_self (void)
{
  return keep_string (lrealpath ("/proc/self/exe"));
}

pid_t
process_start (command_words *words, int output, int messages, bool shielded)
{
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t restored, blocked;
  pid_t pid;

  posix_spawn_file_actions_init (&actions);
  if (output)
    posix_spawn_file_actions_adddup2 (&actions, output, STDOUT_FILENO);
  if (messages)
    posix_spawn_file_actions_adddup2 (&actions, messages, STDERR_FILENO);

  /* Our commands ignore this one.  */
  sigemptyset (&restored);
  sigaddset (&restored, SIGXFSZ);
  sigemptyset (&blocked);
  if (shielded)
    {
      sigaddset (&blocked, SIGHUP);
      sigaddset (&blocked, SIGQUIT);
    }
  posix_spawnattr_init (&attributes);
  posix_spawnattr_setsigdefault (&attributes, &restored);
  posix_spawnattr_setsigmask (&attributes, &blocked);
  posix_spawnattr_setflags (&attributes,
			    POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  AFDO_VEC_RESERVE (*words, 1);
  words->items[words->length] = NULL;
  int error = posix_spawnp (&pid, words->items[0], &actions, &attributes,
			    (char **) words->items, environ);
  posix_spawnattr_destroy (&attributes);
  posix_spawn_file_actions_destroy (&actions);
  return error ? -error : pid;
}

int
process_wait (pid_t pid)
{
  int status = 0;

  TEMP_FAILURE_RETRY (waitpid (pid, &status, 0));
  return status;
}

bool
process_pipe (int ends[2], struct afdo_diagnostics *diag)
{
  return pipe2 (ends, O_CLOEXEC) == 0
	 || afdo_fail (diag,
		       _ ("cannot make a pipe: %s; raise the limit on open "
			  "files"),
		       xstrerror (errno));
}

/* Block or unblock the signals that are passed on, as HOW says.  */

static void
mask_signals (int how)
{
  sigset_t set;

  sigemptyset (&set);
  for (size_t i = 0; i < ARRAY_SIZE (forwarded); i++)
    sigaddset (&set, forwarded[i]);
  sigprocmask (how, &set, NULL);
}

void
process_hold_signals (void)
{
  mask_signals (SIG_BLOCK);
}

/* Pass on the signal NUMBER, which INFO describes.  One from the terminal has
   reached the receiver already.  */

static void
forward (int number, siginfo_t *info, void *context ATTRIBUTE_UNUSED)
{
  int saved_errno = errno;

  if (replacement != 0)
    kill (receiver, replacement);
  else if (info->si_code != SI_KERNEL)
    kill (receiver, number);
  errno = saved_errno;
}

void
process_forward_signals (pid_t pid, int instead)
{
  /* In a wait that restarts, ThreadSanitizer would hold the signal back.  */
  const struct sigaction action
    = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO };
  struct sigaction hangup;

  receiver = pid;
  replacement = instead;

  /* Respect nohup.  */
  sigaction (SIGHUP, NULL, &hangup);
  for (size_t i = 0; i < ARRAY_SIZE (forwarded); i++)
    if (forwarded[i] != SIGHUP || hangup.sa_handler != SIG_IGN)
      sigaction (forwarded[i], &action, NULL);
  mask_signals (SIG_UNBLOCK);
}
