/* Running a program under QEMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "emulator.h"

#include "record/process.h"

#include <elf.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell adds this to the number of a fatal signal.  */
#define SIGNAL_STATUS 128

/* The Neoverse N1 has SPE, and runs much faster in QEMU than its default,
   which computes pointer authentication codes.  */
static const struct emulator emulators[] = {
  { EM_AARCH64, "aarch64", "qemu-aarch64", "neoverse-n1",
    "/usr/aarch64-linux-gnu" },
  { EM_X86_64, "x86_64", "qemu-x86_64", "max", "/usr/x86_64-linux-gnu" },
};

/* The process of QEMU, once it has started.  */
static volatile pid_t child;

char *
emulator_find_program (const char *name, struct afdo_diagnostics *diag)
{
  char *file = strchr (name, '/') ? xstrdup (name) : process_find (name);

  if (!file)
    afdo_error (
      diag, _ ("%s: not found on PATH; give the program's folder too"), name);
  return file;
}

const struct emulator *
emulator_for (const char *program, struct afdo_diagnostics *diag)
{
  FILE *stream = access (program, X_OK) == 0 ? fopen (program, "rb") : NULL;
  Elf64_Ehdr header;

  if (!stream)
    {
      afdo_error (diag, _ ("%s: cannot run: %s"), program, xstrerror (errno));
      return NULL;
    }
  bool is_elf = fread (&header, sizeof header, 1, stream) == 1
		&& memcmp (header.e_ident, ELFMAG, SELFMAG) == 0
		&& header.e_ident[EI_CLASS] == ELFCLASS64;
  fclose (stream);

  for (size_t i = 0; is_elf && i < ARRAY_SIZE (emulators); i++)
    if (header.e_machine == emulators[i].machine)
      return &emulators[i];
  afdo_error (
    diag,
    _ ("%s: not an AArch64 or x86-64 program; for a script, name its "
       "interpreter first"),
    program);
  return NULL;
}

/* Return, in new memory, QEMU's option that loads the plugin from beside this
   program and has it join SESSION.  */

static char *
plugin_option (const char *session)
{
  char *self = lrealpath ("/proc/self/exe");
  char *file = XNEWVEC (char, 2 * strlen (self) + 1), *end = file;

  /* A doubled comma is a plain one.  */
  for (const char *c = self; *c; c++)
    if ((*end++ = *c) == ',')
      *end++ = ',';
  *end = '\0';

  free (self);
  return reconcat (file, "file=", file, ".so,session=", session, NULL);
}

/* Pass the signal NUMBER, described by INFO, on to the guest, unless it came
   from the terminal and so has reached the guest already.  */

static void
forward_signal (int number, siginfo_t *info, void *context ATTRIBUTE_UNUSED)
{
  if (child != 0 && info->si_code != SI_KERNEL)
    kill (child, number);
}

/* Run the command ARGV to its end; DIVERT and the result are as for
   emulator_run.  A request to stop goes to the guest, so that the capture is
   still finished.  */

static int
run_to_end (char **argv, bool divert, struct afdo_diagnostics *diag)
{
  static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
  const struct sigaction forward
    = { .sa_sigaction = forward_signal, .sa_flags = SA_SIGINFO | SA_RESTART };
  struct sigaction saved[ARRAY_SIZE (signals)];
  posix_spawn_file_actions_t actions;
  pid_t pid;
  int status = 0;

  posix_spawn_file_actions_init (&actions);
  if (divert)
    posix_spawn_file_actions_adddup2 (&actions, STDERR_FILENO, STDOUT_FILENO);
  int error = posix_spawnp (&pid, argv[0], &actions, NULL, argv, environ);
  posix_spawn_file_actions_destroy (&actions);
  if (error != 0)
    {
      afdo_error (diag, _ ("%s: cannot run: %s; install qemu-user"), argv[0],
		  xstrerror (error));
      return -1;
    }

  child = pid;
  for (size_t i = 0; i < ARRAY_SIZE (signals); i++)
    sigaction (signals[i], &forward, &saved[i]);
  waitpid (pid, &status, 0);
  for (size_t i = 0; i < ARRAY_SIZE (signals); i++)
    sigaction (signals[i], &saved[i], NULL);

  return WIFSIGNALED (status) ? SIGNAL_STATUS + WTERMSIG (status)
			      : WEXITSTATUS (status);
}

int
emulator_run (const struct emulator *emulator, const char *program,
	      char **command, const char *session, bool divert,
	      struct afdo_diagnostics *diag)
{
  char *plugin = plugin_option (session);
  AFDO_VEC (const char *) argv = { 0 };

  /* The seed fixes the random bytes that a process starts with.  */
  const char *const options[][2] = {
    { "-plugin", plugin },
    { "-seed", "1" },
    { "-0", command[0] },
    { "-cpu", getenv ("QEMU_CPU") ?: emulator->cpu },
    { "-L", getenv ("QEMU_LD_PREFIX") ?: emulator->library_prefix },
    { "--", program },
  };

  AFDO_VEC_PUSH (argv, emulator->command);
  for (size_t i = 0; i < ARRAY_SIZE (options); i++)
    {
      AFDO_VEC_PUSH (argv, options[i][0]);
      AFDO_VEC_PUSH (argv, options[i][1]);
    }
  for (char **argument = command + 1; *argument; argument++)
    AFDO_VEC_PUSH (argv, *argument);
  AFDO_VEC_PUSH (argv, NULL);

  int status = run_to_end ((char **) argv.items, divert, diag);
  AFDO_VEC_FREE (argv);
  free (plugin);
  return status;
}
