/* Errors and warnings on their way from the library to a command.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DIAGNOSTIC_H
#define AFDO_DIAGNOSTIC_H

#include "support/vec.h"

/* What went wrong.  All zeros is a clean slate.  Several threads may add to
   one of these at once.  A message is lower case, has no final full stop,
   and reads "FILE: cause; what to do".  */

struct afdo_diagnostics
{
  /* The first error, or NULL.  */
  char *error;

  /* The distinct warnings, oldest first.  */
  AFDO_VEC (char *) warnings;
};

/* Record an error unless DIAG holds one already.  */
extern void afdo_error (struct afdo_diagnostics *diag, const char *format,
			...) ATTRIBUTE_PRINTF_2;

/* The same, as an expression that is false: return afdo_fail (...).  */
#define afdo_fail(...) (afdo_error (__VA_ARGS__), false)

/* Record a warning unless DIAG holds the same text already.  */
extern void afdo_warn (struct afdo_diagnostics *diag, const char *format,
		       ...) ATTRIBUTE_PRINTF_2;

/* Release the messages of DIAG and leave it clean.  */
extern void afdo_diagnostics_clear (struct afdo_diagnostics *diag);

#endif /* AFDO_DIAGNOSTIC_H */
