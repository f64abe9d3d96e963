/* Making command lines, and running them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROCESS_H
#define AFDO_PROCESS_H

#include "support/diagnostic.h"

#include <signal.h>

/* A command line.  It does not own its words.  */
typedef AFDO_VEC (const char *) command_words;

/* Take over TEXT, and return it.  Recording makes a few short strings, which
   all last as long as the process.  */
extern char *keep_string (char *text);

/* Return such a string, printed by FORMAT.  */
#define keep_format(...) keep_string (afdo_format (__VA_ARGS__))

/* Return such a string with all of STREAM, and close that.  It is empty if
   STREAM is null.  */
extern char *keep_contents (FILE *stream);

/* Append the words that follow, up to a null pointer, to WORDS.  */
extern void words_add (command_words *words, ...) ATTRIBUTE_SENTINEL;

/* Append one word, printed as by printf.  */
#define words_format(words, ...) \
  AFDO_VEC_PUSH (*(words), keep_format (__VA_ARGS__))

/* Return, in new memory, the file that the command NAME would run.  If there
   is none, set errno and return NULL.  */
extern char *process_find (const char *name);

/* Return the name of this program's file.  */
extern const char *process_self (void);

/* Start WORDS, looking on the path for the first.  OUTPUT and MESSAGES become
   its standard output and error, unless they are 0.  If SHIELDED, a hangup or
   a quit cannot kill it.  Return its ID, or a negated error number.  */
extern pid_t process_start (command_words *words, int output, int messages,
			    bool shielded);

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
