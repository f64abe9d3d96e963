/* Messages and progress on standard error.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/console.h"

#include "support/escape.h"

#include <time.h>
#include <unistd.h>

/* Milliseconds before progress is first shown, and between updates.  */
#define PROGRESS_DELAY 1000
#define PROGRESS_INTERVAL 100

const char *command_name;

/* These two are guarded by the lock of stderr.  */
static uint64_t next_progress_time;
static bool progress_shown;

/* Return the time.  */

static uint64_t
milliseconds (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C (1000) + now.tv_nsec / 1000000;
}

void
console_start (const char *name)
{
  command_name = name;
  next_progress_time = milliseconds () + PROGRESS_DELAY;
}

void
console_erase_progress (void)
{
  if (progress_shown)
    fputs ("\r\033[K", stderr);
  progress_shown = false;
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
  char *line;
  size_t length;

  /* One write, so that the lines of a parallel build do not mix.  */
  FILE *buffer = open_memstream (&line, &length);
  if (!buffer)
    xmalloc_failed (BUFSIZ);
  fprintf (buffer, "%s: ", command_name);
  afdo_print_text (buffer, text);
  putc ('\n', buffer);
  fclose (buffer);

  console_erase_progress ();
  fputs (line, stderr);
  free (line);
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
