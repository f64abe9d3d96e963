/* What all the commands share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command.h"

#include "support/output_file.h"

#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each capture takes the same buffers again, and so does each function.  Left
   to itself, malloc would give them back to the kernel in between, and grow a
   thread's heap by steps.  These sizes are not tuned.  On 1,000 captures of
   Lua they save a tenth of the time, and four page faults in five.  */
#define KEPT_MEMORY (4 << 20)
#define HEAP_STEP (64 << 20)

/* Handle the fatal signal NUMBER.  */

static void
clean_up_and_die (int number)
{
  afdo_outputs_discard ();
  signal (number, SIG_DFL);
  raise (number);
}

void
command_start (const char *name)
{
  static const int fatal[] = { SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM };

  console_start (name);

  /* Numbers keep their C form, since other programs read them.  */
  setlocale (LC_CTYPE, "");
  setlocale (LC_MESSAGES, "");
  bindtextdomain (PACKAGE_TARNAME, LOCALEDIR);

  xmalloc_set_program_name (name);
  xatexit (afdo_outputs_discard);
  for (size_t i = 0; i < ARRAY_SIZE (fatal); i++)
    if (signal (fatal[i], clean_up_and_die) == SIG_IGN)
      signal (fatal[i], SIG_IGN);

  /* Make a file size limit an ordinary write error.  */
  signal (SIGXFSZ, SIG_IGN);
  mallopt (M_MMAP_THRESHOLD, KEPT_MEMORY);
  mallopt (M_TRIM_THRESHOLD, KEPT_MEMORY);

  /* Under "ulimit -v", room that is never touched is not free.  */
  struct rlimit room;
  if (getrlimit (RLIMIT_AS, &room) == 0 && room.rlim_cur == RLIM_INFINITY)
    mallopt (M_TOP_PAD, HEAP_STEP);
}

void
command_print_warnings (struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (warning, diag->warnings)
    {
      console_say (_ ("warning: %s"), *warning);
      free (*warning);
    }
  AFDO_VEC_FREE (diag->warnings);
}

int
command_finish (struct afdo_diagnostics *diag)
{
  console_erase_progress ();
  if (fflush (stdout) != 0 || ferror (stdout))
    afdo_error (diag, _ ("cannot write to standard output: %s"),
		xstrerror (errno));

  int status = afdo_outputs_commit (diag) ? EXIT_SUCCESS : EXIT_FAILURE;

  /* A failure gets one message: warnings would only hide it.  */
  if (diag->error)
    console_say (_ ("error: %s"), diag->error);
  else
    command_print_warnings (diag);
  afdo_diagnostics_clear (diag);
  return status;
}

/* Exit for wrong usage, which has been explained.  */

static void ATTRIBUTE_NORETURN
usage_exit (void)
{
  fprintf (stderr, _ ("Try '%s --help' for more information.\n"),
	   command_name);
  exit (EXIT_USAGE);
}

void
command_common_option (int option, const char *help)
{
  if (option == OPTION_HELP)
    fputs (_ (help), stdout);
  else if (option == OPTION_VERSION)
    printf ("%s (%s) %s\n%s", command_name, PACKAGE_NAME, PACKAGE_VERSION,
	    _ ("Copyright (C) 2026 The afdo-tools authors.\n"
	       "This is free software under the GNU General Public License,\n"
	       "version 3 or later.  It comes with no warranty.\n"));
  else
    usage_exit ();
  exit (command_finish (&(struct afdo_diagnostics){ 0 }));
}

void
command_usage_error (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  console_vsay (format, args);
  va_end (args);
  usage_exit ();
}

void
command_set_once (const char *option, const char **value, const char *text)
{
  if (*value && strcmp (*value, text) != 0)
    command_usage_error (_ ("%s is given twice, and '%s' would be left out; "
			    "give it once"),
			 option, *value);
  *value = text;
}

void
command_set_input (const char *option, const char **name, const char *text)
{
  if (*name && strcmp (*name, "-") != 0 && access (*name, F_OK) != 0)
    {
      console_say (
	_ ("warning: %s=%s names no file, and a later one takes its "
	   "place; leave it out"),
	option, *name);
      *name = NULL;
    }
  command_set_once (option, name, text);
}

uint64_t
command_parse_number (const char *option, const char *text, uint64_t lowest,
		      uint64_t highest)
{
  char *end;

  errno = 0;
  uint64_t value = strtoull (text, &end, strncmp (text, "0x", 2) ? 10 : 16);
  if (*text < '0' || *text > '9' || *end || errno || value < lowest
      || value > highest)
    command_usage_error (_ ("%s takes a number from %llu to %llu, not '%s'"),
			 option, (unsigned long long) lowest,
			 (unsigned long long) highest, text);
  return value;
}

double
command_parse_real (const char *option, const char *text, double lowest,
		    double highest)
{
  char *end;
  double value = strtod (text, &end);

  if (end == text || *end || !(value >= lowest && value <= highest))
    command_usage_error (_ ("%s takes a number from %g to %g, not '%s'"),
			 option, lowest, highest, text);
  return value;
}
