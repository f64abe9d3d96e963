/* Parsing a command line by a table of options.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COMMAND_LINE_H
#define AFDO_COMMAND_LINE_H

#include "commands/command.h"
#include "lower/lower.h"

typedef AFDO_VEC (const char *) string_vec;

/* An option.  One of the pointers says what becomes of it.  */

struct command_option
{
  /* As for getopt.  A table ends with a null NAME.  */
  const char *name;
  int has_arg;

  /* What stands for the argument when there is none.  */
  const char *implied;

  /* Set to true.  */
  bool *flag;

  /* Set to the last argument; and as by command_set_once and
     command_set_input.  */
  const char **text, **once, **input;

  /* Given every argument.  */
  string_vec *list;
  void (*handler) (const char *argument);

  /* Set to the last argument, which must be from LOWEST to HIGHEST.  */
  unsigned *number;
  unsigned lowest, highest;
};

/* Apply ARGV to OPTIONS, in order, and add the other words to OPERANDS.  HELP
   is the untranslated text of --help.  If DROP_IN, also accept the flags of
   AutoFDO's tools.  The strings last as long as the process.  */
extern void command_line_parse (char **argv,
				const struct command_option *options,
				bool drop_in, const char *help,
				string_vec *operands);

/* Exit for wrong usage if some @FILE was empty.  A command calls this when it
   has no operand, since the list was then meant to give some.  */
extern void command_line_refuse_empty (void);

/* Return TEXT, the last argument of --gcov_version, as a number that suits
   RELEASE if that is not 0.  Return 0 if TEXT is null.  An earlier argument is
   not looked at: a wrapper may be there to override it.  */
extern unsigned command_line_gcov_version (const char *text, unsigned release);

#endif /* AFDO_COMMAND_LINE_H */
