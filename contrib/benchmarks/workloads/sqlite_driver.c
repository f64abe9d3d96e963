/* Run SQLite's own speedtest1, or with --sql FILE... some scripts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#define main speedtest1_main
#include "speedtest1.c"
#undef main

#include "driver.h"

/* Run STATEMENT to its end, and print how many rows it gave and their
   checksum, if there were any.  */

static void
run_statement (sqlite3_stmt *statement)
{
  unsigned long rows = 0, sum = 0;
  for (; sqlite3_step (statement) == SQLITE_ROW; rows++)
    for (int i = 0; i < sqlite3_column_count (statement); i++)
      {
	const char *text = (const char *) sqlite3_column_text (statement, i);
	sum = checksum (sum, text, sqlite3_column_bytes (statement, i));
      }
  if (rows > 0)
    printf ("%lu %lx\n", rows, sum);
}

/* Run the script in the file NAME on a new database.  */

static void
run_script (const char *name)
{
  size_t size;
  char *script = read_file (name, &size);
  sqlite3 *database;
  if (sqlite3_open (":memory:", &database) != SQLITE_OK)
    fail (name, "no database");

  for (const char *rest = script; *rest;)
    {
      sqlite3_stmt *statement;
      if (sqlite3_prepare_v2 (database, rest, -1, &statement, &rest)
	  != SQLITE_OK)
	fail (name, sqlite3_errmsg (database));
      if (statement)
	run_statement (statement);
      if (sqlite3_finalize (statement) != SQLITE_OK)
	fail (name, sqlite3_errmsg (database));
    }

  sqlite3_close (database);
  free (script);
}

int
main (int argc, char **argv)
{
  if (argc < 3 || strcmp (argv[1], "--sql") != 0)
    return speedtest1_main (argc, argv);
  for (int i = 2; i < argc; i++)
    run_script (argv[i]);
  return 0;
}
