/* The script language of mkperf.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef MKPERF_SCRIPT_H
#define MKPERF_SCRIPT_H

#include "support/system.h"

/* KEY=VALUE, or a bare word, whose VALUE is null.  */
struct argument
{
  char *key;
  const char *value;
  bool used;
};

/* A directive with its arguments.  */
struct statement
{
  char *name;
  unsigned int line;
  struct argument *arguments;
  size_t count;
};

/* A name for some bits.  A table of these ends in a null NAME.  */
struct flag_name
{
  const char *name;
  uint64_t bits;
};

/* Read the script in STREAM and call EXECUTE for each statement in turn,
   taking care of "repeat" and "let".  */
void script_run (FILE *stream, void (*execute) (struct statement *));

/* Complain about the statement being run, and exit.  */
void script_fail (const char *format,
		  ...) ATTRIBUTE_PRINTF_1 ATTRIBUTE_NORETURN;

/* Whether S has the bare word KEY.  */
bool arg_flag (struct statement *s, const char *key);

/* The value of KEY in S, or FALLBACK.  */
const char *arg_string (struct statement *s, const char *key,
			const char *fallback);
uint64_t arg_number (struct statement *s, const char *key, uint64_t fallback);

/* The value of KEY in S, which must be there.  */
const char *arg_required (struct statement *s, const char *key);

/* The next bare word of S that nothing has used, or null.  */
const char *arg_word (struct statement *s);

/* The same, but it must be there.  */
const char *arg_required_word (struct statement *s);

/* The value of the expression TEXT.  */
uint64_t evaluate (const char *text);

/* The value of the first item of the list *TEXT, which is an expression or
   one of NAMES, if those are not null.  Step *TEXT over it.  */
uint64_t evaluate_item (const char **text, const struct flag_name *names);

/* The union of the items of the list TEXT.  */
uint64_t evaluate_flags (const char *text, const struct flag_name *names);

/* Give the variable NAME, which must outlive the script, a VALUE.  */
void set_variable (const char *name, uint64_t value);

#endif
