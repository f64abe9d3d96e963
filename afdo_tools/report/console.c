/* Messages and progress on standard error.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/console.h"

#include "report/tuning.h"
#include "support/clock.h"
#include "support/escape.h"

#include <unistd.h>

const char *command_name;

/* These two are guarded by the lock of stderr.  */
static uint64_t next_progress_time;
static bool progress_shown;

/* Return the time.  */

static uint64_t
milliseconds (void)
{
  return read_clock (CLOCK_MONOTONIC) * 1000;
}

void
console_start (const char *name)
{
  static char buffer[1 << 16];

  command_name = name;
  next_progress_time = milliseconds () + PROGRESS_DELAY;

  /* A line is one write, so that those of a parallel build do not mix.  */
  setvbuf (stderr, buffer, _IOLBF, sizeof buffer);
}

void
console_erase_progress (void)
{
  if (progress_shown)
    fputs ("\r\033[K", stderr);
  progress_shown = false;
  fflush (stderr);
}

/* The update function of struct afdo_progress.  */

static void
show_progress (const char *activity, uint64_t done, uint64_t total)
{
  uint64_t now = milliseconds ();

  flockfile (stderr);
  if (now >= next_progress_time)
    {
      console_erase_progress ();
      if (total != 0)
	fprintf (stderr, "%s: %s: %.0f%%", command_name, activity,
		 100.0 * done / total);
      else
	fprintf (stderr, _ ("%s: %s: %.0f MB"), command_name, activity,
		 done / 1e6);
      fflush (stderr);
      progress_shown = true;
      next_progress_time = now + PROGRESS_INTERVAL;
    }
  funlockfile (stderr);
}

const struct afdo_progress *
console_progress (void)
{
  static const struct afdo_progress terminal = { show_progress };

  return isatty (STDERR_FILENO) ? &terminal : NULL;
}

void
console_vsay (const char *format, va_list args)
{
  char *text = afdo_vformat (format, args);

  console_erase_progress ();
  fprintf (stderr, "%s: ", command_name);
  afdo_print_text (stderr, text);
  putc ('\n', stderr);
  free (text);
}

void
console_say (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  console_vsay (format, args);
  va_end (args);
}
