/* Errors and warnings on their way from the library to a command.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/diagnostic.h"

#include <pthread.h>

/* Messages are rare, so one lock serves every set of them.  */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void
afdo_error (struct afdo_diagnostics *diag, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  pthread_mutex_lock (&lock);
  if (!diag->error)
    diag->error = afdo_vformat (format, args);
  pthread_mutex_unlock (&lock);
  va_end (args);
}

static bool
has_warning (const struct afdo_diagnostics *diag, const char *text)
{
  AFDO_VEC_FOR_EACH (warning, diag->warnings)
    if (strcmp (*warning, text) == 0)
      return true;
  return false;
}

void
afdo_warn (struct afdo_diagnostics *diag, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  char *text = afdo_vformat (format, args);
  va_end (args);

  pthread_mutex_lock (&lock);
  if (has_warning (diag, text))
    free (text);
  else
    AFDO_VEC_PUSH (diag->warnings, text);
  pthread_mutex_unlock (&lock);
}

void
afdo_diagnostics_clear (struct afdo_diagnostics *diag)
{
  free (diag->error);
  diag->error = NULL;
  AFDO_VEC_FOR_EACH (warning, diag->warnings)
    free (*warning);
  AFDO_VEC_FREE (diag->warnings);
}
