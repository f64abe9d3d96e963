/* Write a perf.data file from a script.  README describes the language.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "mkperf.h"

#include <error.h>

static void
run_flush (struct statement *s)
{
  update_context (s);
  flush_buffers ();
}

/* The directives that records.c does not know.  */
static const struct
{
  const char *name;
  void (*run) (struct statement *);
} directives[] = {
  { "spe", run_spe },
  { "spe_bytes", run_spe_bytes },
  { "etm", run_etm },
  { "etm_run", run_etm_run },
  { "aux", run_aux },
  { "auxtrace", run_auxtrace },
  { "auxtrace_info", run_auxtrace_info },
  { "time_conv", run_time_conv },
  { "flush", run_flush },
  { "format", run_format },
  { "event", run_event },
  { "feature", run_feature },
  { "build_id", run_build_id },
  { "bytes", run_bytes },
};

static void
execute (struct statement *s)
{
  for (size_t i = 0; i < ARRAY_SIZE (directives); i++)
    if (strcmp (directives[i].name, s->name) == 0)
      {
	directives[i].run (s);
	return;
      }
  if (spe_event ())
    start_spe ();
  if (!run_record (s))
    script_fail ("there is no directive '%s'", s->name);
}

int
main (int argc, char **argv)
{
  if (argc < 2 || argc > 3)
    error (2, 0, "usage: mkperf OUTPUT [SCRIPT]");
  if (argc == 3 && strcmp (argv[2], "-") != 0
      && !freopen (argv[2], "r", stdin))
    error (EXIT_FAILURE, errno, "%s", argv[2]);

  container_open (argv[1]);
  script_run (stdin, execute);
  flush_buffers ();
  container_close ();
  return EXIT_SUCCESS;
}
