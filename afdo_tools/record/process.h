/* Starting and waiting for other programs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROCESS_H
#define AFDO_PROCESS_H

#include "record/recording.h"

#include <signal.h>
#include <sys/types.h>

struct process_setup
{
  /* The descriptors that become its standard output and error, or 0 for
     ours.  */
  int output, messages;

  /* Descriptors that it inherits, or 0.  They no longer close on exec.  */
  int inherited[3];

  /* The signals that it starts with blocked.  */
  sigset_t blocked;
};

/* Return, in new memory, the file that the command NAME would run.  If there
   is none, set errno and return NULL.  */
extern char *process_find (const char *name);

/* Append to WORDS, which run perf, this program as its child in ROLE.  */
extern void process_add_self (command_words *words, const char *role);

/* Start WORDS, looking on the path for the first, and set *PID.  Return 0 or
   an error number.  */
extern int process_start (pid_t *pid, const command_words *words,
			  const struct process_setup *setup);

/* Wait for the child PID to end, and return its status as waitpid does.  */
extern int process_wait (pid_t pid);

/* Make a pipe whose ENDS close on exec.  */
extern bool process_pipe (int ends[2], struct afdo_diagnostics *diag);

/* Block the signals that are passed on, so that none is lost before there is
   a process to take it.  */
extern void process_hold_signals (void);

/* Pass those signals on to PID: as they are, or as INSTEAD if that is not 0.
 */
extern void process_forward_signals (pid_t pid, int instead);

#endif /* AFDO_PROCESS_H */
