/* What all the commands share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COMMAND_H
#define AFDO_COMMAND_H

#include "report/console.h"
#include "support/diagnostic.h"

#include <getopt.h>

/* The exit status for wrong usage.  */
#define EXIT_USAGE 2

/* Set up the command called NAME: its locale and its signals.  */
extern void command_start (const char *name);

/* What getopt returns for the options that every command has.  A command's
   own begin at FIRST_OPTION, and its table ends with COMMON_OPTIONS.  */

enum
{
  OPTION_HELP = 256,
  OPTION_VERSION,
  FIRST_OPTION
};

/* clang-format off */
#define COMMON_OPTIONS \
  { "help", no_argument, NULL, OPTION_HELP }, \
  { "version", no_argument, NULL, OPTION_VERSION }, \
  { NULL, 0, NULL, 0 }
/* clang-format on */

/* Obey OPTION, which is one of those or else wrong, and exit.  HELP is not
   translated yet.  */
extern void command_common_option (int option,
				   const char *help) ATTRIBUTE_NORETURN;

/* Put the outputs in place, print and clear DIAG, and return the exit status:
   a failure if it held an error or if an output could not be written.  */
extern int command_finish (struct afdo_diagnostics *diag);

/* Print and clear the warnings of DIAG.  */
extern void command_print_warnings (struct afdo_diagnostics *diag);

/* Exit for wrong usage, with a message.  */
extern void command_usage_error (const char *format,
				 ...) ATTRIBUTE_PRINTF_1 ATTRIBUTE_NORETURN;

/* Set *VALUE to TEXT, the argument of OPTION, which says what to work on.  To
   give it two values is wrong usage, since the user would expect both.  */
extern void command_set_once (const char *option, const char **value,
			      const char *text);

/* Likewise for the *NAME of an input.  As with create_gcov, a script may
   override a default that is no file.  */
extern void command_set_input (const char *option, const char **name,
			       const char *text);

/* Return TEXT, the argument of OPTION, as a number from LOWEST to HIGHEST.
   Anything else is wrong usage.  */
extern uint64_t command_parse_number (const char *option, const char *text,
				      uint64_t lowest, uint64_t highest);

/* Likewise for a number that may have a fraction.  */
extern double command_parse_real (const char *option, const char *text,
				  double lowest, double highest);

#endif /* AFDO_COMMAND_H */
