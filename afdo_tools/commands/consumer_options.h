/* The options that say which GCC a profile is for.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONSUMER_OPTIONS_H
#define AFDO_CONSUMER_OPTIONS_H

#include "commands/command.h"
#include "lower/lower.h"

/* Return TEXT, the argument of --gcc, as a number.  */

static inline unsigned
parse_release (const char *text)
{
  return command_parse_number ("--gcc", text, AFDO_OLDEST_RELEASE,
			       AFDO_NEWEST_RELEASE);
}

/* Likewise for the last --gcov_version, or return 0 if TEXT is null.  An
   earlier one is not looked at: a wrapper may be there to override it.  */

static inline unsigned
parse_gcov_version (const char *text)
{
  if (!text)
    return 0;
  return command_parse_number (
    "--gcov_version", text, 1,
    afdo_release_gcov_version (AFDO_NEWEST_RELEASE));
}

/* Exit for wrong usage if RELEASE and GCOV_VERSION, each 0 if it was not
   given, contradict each other.  */

static inline void
check_release_reads_version (unsigned release, unsigned gcov_version)
{
  if (release && gcov_version
      && afdo_release_gcov_version (release) != gcov_version)
    command_usage_error (
      _ ("GCC %u does not read version %u; leave out --gcov_version"), release,
      gcov_version);
}

#endif /* AFDO_CONSUMER_OPTIONS_H */
