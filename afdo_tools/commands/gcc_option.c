/* The option --gcc, which takes a release or a compiler.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/gcc_option.h"

#include "commands/command.h"
#include "lower/lower.h"
#include "profile/source_profile.h"
#include "record/process.h"

#include <fcntl.h>
#include <unistd.h>

/* Return the number that COMPILER prints for OPTION, or 0 if it fails.  */

static unsigned
ask (const char *compiler, const char *option)
{
  command_words words = { 0 };
  int ends[2];
  int nowhere = open ("/dev/null", O_WRONLY | O_CLOEXEC);

  words_add (&words, compiler, option, NULL);
  pid_t pid = (nowhere >= 0 && pipe2 (ends, O_CLOEXEC) == 0
		 ? process_start (&words, ends[1], nowhere, false)
		 : -errno);
  AFDO_VEC_FREE (words);
  if (pid < 0)
    command_usage_error (_ ("%s: cannot run this compiler: %s; give --gcc its "
			    "path, or the number of its release"),
			 compiler, xstrerror (-pid));
  close (ends[1]);
  close (nowhere);

  unsigned long answer
    = strtoul (keep_contents (fdopen (ends[0], "r")), NULL, 10);
  return process_wait (pid) == 0 ? MIN (answer, UINT32_MAX) : 0;
}

unsigned
gcc_option_release (const char *text)
{
  if (!text)
    return 0;
  if (text[strspn (text, "0123456789.")] == '\0')
    return command_parse_number ("--gcc", text, AFDO_OLDEST_RELEASE,
				 AFDO_NEWEST_RELEASE);

  /* Clang answers -dumpversion too, but not this.  */
  struct afdo_metadata wanted = { .consumer = ask (text, "-dumpfullversion") };
  if (wanted.consumer < AFDO_OLDEST_RELEASE)
    command_usage_error (_ ("%s: this is not GCC %u or later; give --gcc the "
			    "compiler that will use the profile"),
			 text, AFDO_OLDEST_RELEASE);

  /* GCC can tell from 16 on.  Its answer goes before our table, since the
     format may change while a release is in development.  */
  unsigned version = ask (text, "--print-autofdo-gcov-version");
  unsigned release = afdo_default_release (&wanted, version);
  if (release == 0)
    command_usage_error (_ ("%s: this compiler reads profiles of version %u, "
			    "which is too new; upgrade afdo-tools"),
			 text, version);
  return release;
}
