/* The command that shows what a profile or a capture holds.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command_line.h"
#include "report/dump_capture.h"
#include "report/dump_profile.h"
#include "support/output_file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* How a profile begins.  */
static const char profile_magic[] = { 'a', 'd', 'c', 'g' };

static const char help[] = N_ ("\
Usage: afdo_dump [OPTION]... FILE\n\
Show what a profile or a capture holds.\n\
\n\
The kind of FILE is found from its contents, and - is standard input.\n\
A profile is shown as it was measured, hottest function first.  Its lines are\n\
counted from the line that declares the function.  The \"events\" of a line are\n\
its mispredictions, and the cache misses and cycles of its loads.\n\
A capture is summed up.  For a BOLT .fdata, its functions, branches and memory\n\
records follow.\n\
\n\
  --json            print one JSON object\n\
  --annotate        show a profile's counts beside the source; needs --binary\n\
  --html[=PAGE]     write a profile as one web page, by default to standard\n\
                      output; with --binary it includes the source\n\
  --binary=FILE     the program that the profile is of, built with -g\n\
  --source-dir=DIR  where its sources are, if they have moved\n\
  --lowered         show a profile as GCC reads it\n\
  --function=NAME   show only the functions of a profile with this symbol name\n\
  --demangle        show the C++ names of a profile as the source has them\n\
  --packets[=LEVEL] list the SPE or ETM packets of a capture, or bare SPE bytes;\n\
                      for ETM, LEVEL is raw, packet (the default), or element\n\
                      for the path through the code of --binary\n\
  --help            print this help and exit\n\
  --version         print the version and exit\n\
\n\
The flags of dump_gcov are accepted too, with one dash or two.\n\
\n\
Examples:\n\
  afdo_dump --function=main fbdata.afdo\n\
  afdo_dump --annotate --binary=program fbdata.afdo | less\n\
  afdo_dump --html=profile.html --binary=program fbdata.afdo\n\
  afdo_dump --json perf.data\n\
  afdo_dump --packets perf.data | less\n");

/* What --packets asks for, or 0.  */
static enum listing_level packets;

static void
set_packets (const char *text)
{
  if (strcmp (text, "packet") == 0)
    packets = LIST_PACKETS;
  else if (strcmp (text, "raw") == 0)
    packets = LIST_RAW;
  else if (strcmp (text, "element") == 0)
    packets = LIST_ELEMENTS;
  else
    command_usage_error (
      _ ("--packets takes raw, packet or element, not '%s'"), text);
}

/* Set *OPTIONS from ARGV, and return the name of the file.  */

static const char *
parse_arguments (struct dump_profile_options *options, char **argv)
{
  static string_vec operands;
  const struct command_option table[]
    = { { "json", no_argument, .flag = &options->json },
	{ "annotate", no_argument, .flag = &options->annotate },
	{ "html", optional_argument, "-", .text = &options->html },
	{ "binary", required_argument, .input = &options->binary },
	{ "source-dir", required_argument, .once = &options->source_dir },
	{ "lowered", no_argument, .flag = &options->lowered },
	{ "function", required_argument, .once = &options->function },
	{ "demangle", no_argument, .flag = &options->demangle },
	{ "packets", optional_argument, "packet", .handler = set_packets },
	{ 0 } };

  command_line_parse (argv, table, true, help, &operands);
  if (operands.length != 1)
    command_usage_error (_ ("name one profile or capture"));

  bool shows_source = options->annotate || options->html;
  if (packets && options->json)
    command_usage_error (_ ("--packets has no JSON form; leave out --json"));
  if (shows_source && (packets || options->json))
    command_usage_error (
      _ ("--annotate and --html go with neither --json nor --packets"));
  if ((options->annotate || options->source_dir) && !options->binary)
    command_usage_error (_ ("to find the source, name the program that was "
			    "recorded with --binary"));
  if (options->binary && !shows_source && packets != LIST_ELEMENTS)
    command_usage_error (
      _ ("--binary is only for --annotate, --html and --packets=element"));
  return operands.items[0];
}

/* Copy up to SIZE of the next bytes of FD to BUFFER, and leave them there for
   the real reader.  Return their number, or -1.  */

static ssize_t
peek (int fd, void *buffer, size_t size)
{
  ssize_t n = pread (fd, buffer, size, lseek (fd, 0, SEEK_CUR));
  int copy[2];

  if (n < 0)
    n = recv (fd, buffer, size, MSG_PEEK);
  if (n < 0 && pipe (copy) == 0)
    {
      n = tee (fd, copy[1], size, 0);
      if (n > 0)
	n = read (copy[0], buffer, n);
      close (copy[0]);
      close (copy[1]);
    }
  return n;
}

/* Return true if *PATH holds a profile.  A named pipe may not open a second
   time, so make it standard input and change *PATH.  */

static bool
is_profile (const char **path)
{
  int fd
    = strcmp (*path, "-") == 0 ? dup (STDIN_FILENO) : open (*path, O_RDONLY);
  char head[sizeof profile_magic];
  struct stat status;

  if (fd < 0)
    return false;
  if (fstat (fd, &status) == 0 && S_ISFIFO (status.st_mode)
      && dup2 (fd, STDIN_FILENO) >= 0)
    *path = "-";

  ssize_t size = peek (fd, head, sizeof head);
  if (fd != STDIN_FILENO)
    close (fd);
  return size > 0 && memcmp (head, profile_magic, size) == 0;
}

int
main (int argc ATTRIBUTE_UNUSED, char **argv)
{
  struct dump_profile_options options = { 0 };
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_dump");

  const char *path = parse_arguments (&options, argv);
  afdo_note_input (path);
  afdo_note_input (options.binary);
  if (!afdo_output_claim (options.html ?: "-", &diag))
    return command_finish (&diag);

  if (strcmp (path, "-") != 0 && access (path, R_OK) != 0)
    afdo_error (
      &diag,
      _ ("%s: cannot read the file: %s; check its name and permissions"), path,
      xstrerror (errno));
  else if (packets && is_profile (&path))
    afdo_error (&diag, _ ("%s: a profile has no packets; leave out --packets"),
		path);
  else if (packets)
    dump_capture_packets (path, packets, options.binary, &diag);
  else if (options.lowered || options.function || options.demangle
	   || options.annotate || options.html || is_profile (&path))
    dump_profile (path, &options, &diag);
  else
    dump_capture (path, options.json, &diag);
  return command_finish (&diag);
}
