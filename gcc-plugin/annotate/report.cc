/* Saying how functions were matched, in the dump and the report.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "annotate/annotate.h"

void
dump_match (const description &function)
{
  const afdo_match &match = function.match;
  const char *symbol = function.name.symbol;

  if (match.method == AFDO_MISMATCH && dump_enabled_p ())
    dump_printf_loc (
      MSG_MISSED_OPTIMIZATION,
      dump_user_location_t::from_function_decl (function.node->decl),
      "the profile of %s no longer fits it\n", symbol);
  if (!dump_file)
    return;

  fprintf (dump_file, "Function %s: %s", symbol,
	   afdo_method_name (match.method));
  if (match.method != AFDO_ABSENT)
    fprintf (dump_file, ", fit %.0f%%", 100 * match.fit);
  if (match.source && strcmp (match.source, symbol) != 0)
    fprintf (dump_file, ", from %s", match.source);
  fputc ('\n', dump_file);
  if (match.method <= AFDO_NEVER_EXECUTED)
    return;

  const afdo_cfg *cfg = &function.body.cfg;
  for (unsigned block = 0; block < cfg->n_blocks; block++)
    {
      fprintf (dump_file, "  bb %d: %" PRIu64 "%s",
	       function.blocks[block]->index, match.counts[block],
	       match.never[block] ? " (cold)" : "");
      AFDO_FOR_EACH_EDGE (index, cfg, block)
	fprintf (dump_file, ", to %d: %" PRIu64,
		 function.edges[index]->dest->index,
		 match.counts[afdo_edge_slot (cfg, index)]);
      fputc ('\n', dump_file);
    }
  for (unsigned i = 0; i < match.n_targets; i++)
    fprintf (dump_file, "  call %u: %" PRIu64 " to %s\n",
	     match.targets[i].call, match.targets[i].count,
	     match.targets[i].symbol);
}

/* The report is never written into another file.  This is how each of its
   lines begins.  */
static const char REPORT_START[] = "{\"unit\":";

/* Return true if the file with STATUS is the one that has the OTHER.  */

static bool
same_file_p (const struct stat &status, const struct stat &other)
{
  return status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

/* Likewise if it is the one called NAME, which may be NULL.  */

static bool
is_named_p (const struct stat &status, const char *name)
{
  struct stat other;
  return name && stat (name, &other) == 0 && same_file_p (status, other);
}

bool
same_file_p (const char *a, const char *b)
{
  struct stat status;
  return stat (a, &status) == 0 && is_named_p (status, b);
}

/* Return the argument of the driver's -o, or an empty string.  */

static std::string
driver_output ()
{
  const char *options = getenv ("COLLECT_GCC_OPTIONS");
  char **words = buildargv (options ? options : "");
  std::string name;

  for (char **word = words; word[0] && word[1]; word++)
    if (strcmp (word[0], "-o") == 0)
      name = word[1];
  freeargv (words);
  return name;
}

/* Return true if the file with STATUS is a source or an output of the unit. */

static bool
part_of_unit_p (const struct stat &status)
{
  for (unsigned i = 0; i < LINEMAPS_ORDINARY_USED (line_table); i++)
    if (const line_map_ordinary *map
	= LINEMAPS_ORDINARY_MAP_AT (line_table, i);
	map->reason == LC_ENTER && is_named_p (status, LINEMAP_FILE (map)))
      return true;
  return (is_named_p (status, asm_file_name)
	  || is_named_p (status, driver_output ().c_str ()));
}

/* Return true if a report may be added to the file that is open as FD.  */

static bool
may_append_p (int fd)
{
  char start[sizeof REPORT_START - 1];
  struct stat status, log;

  if (fstat (fd, &status) != 0 || !S_ISREG (status.st_mode))
    return true;
  if (part_of_unit_p (status))
    return false;

  /* It may be the log of a build, as /dev/stderr.  */
  for (int stream : { STDOUT_FILENO, STDERR_FILENO })
    if (fstat (stream, &log) == 0 && same_file_p (status, log))
      return true;

  /* The compiler is not told of most files of a build, not even of the other
     sources in its command, so go by the contents.  */
  ssize_t length = read (fd, start, sizeof start);
  return length >= 0 && memcmp (start, REPORT_START, length) == 0;
}

void
write_report (const afdo_unit *unit, const char *path)
{
  /* Create it, to see whether it is an output that is yet to be written.  */
  int fd = open (path, O_RDONLY | O_CREAT | O_NONBLOCK, 0666);

  if (fd >= 0 && !may_append_p (fd))
    error_at (UNKNOWN_LOCATION,
	      "cannot write the report %qs: that file is used for something "
	      "else; name a new one",
	      path);
  else if (!afdo_unit_report (unit, path))
    error_at (UNKNOWN_LOCATION, "cannot write the report %qs: %m", path);
  if (fd >= 0)
    close (fd);
}
