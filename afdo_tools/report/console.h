/* Messages and progress on standard error.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONSOLE_H
#define AFDO_CONSOLE_H

#include "support/progress.h"
#include "support/system.h"

/* The name of the command, with which each line begins.  */
extern const char *command_name;

/* Set that to NAME.  */
extern void console_start (const char *name);

/* Print one line to standard error, after the command's name.  */
extern void console_say (const char *format, ...) ATTRIBUTE_PRINTF_1;
extern void console_vsay (const char *format, va_list args)
  ATTRIBUTE_PRINTF (1, 0);

/* Return what shows progress, or NULL if standard error is no terminal.  */
extern const struct afdo_progress *console_progress (void);

/* Remove the line of progress, if one is shown.  */
extern void console_erase_progress (void);

#endif /* AFDO_CONSOLE_H */
