/* The command that shows what a profile or a capture holds.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "commands/command.h"
#include "commands/dump_profile.h"

static const char help[] = N_ ("\
Usage: afdo_dump [OPTION]... FILE\n\
Show what a profile or a capture holds.\n\
\n\
The kind of FILE is found from its contents, and - is standard input.\n\
A profile is shown as it was measured, hottest function first.  Its lines are\n\
counted from the line that declares the function.\n\
\n\
  --json           print one JSON object\n\
  --lowered        show a profile as GCC reads it\n\
  --function=NAME  show only the functions of a profile with this symbol name\n\
  --demangle       show the C++ names of a profile as the source has them\n\
  --help           print this help and exit\n\
  --version        print the version and exit\n\
\n\
Examples:\n\
  afdo_dump --function=main fbdata.afdo\n\
  afdo_dump --json perf.data\n");

struct request
{
  const char *path;
  struct dump_profile_options profile;
};

enum
{
  OPTION_JSON = 256,
  OPTION_LOWERED,
  OPTION_FUNCTION,
  OPTION_DEMANGLE,
  OPTION_HELP,
  OPTION_VERSION
};

static const struct option long_options[] = {
  { "json", no_argument, NULL, OPTION_JSON },
  { "lowered", no_argument, NULL, OPTION_LOWERED },
  { "function", required_argument, NULL, OPTION_FUNCTION },
  { "demangle", no_argument, NULL, OPTION_DEMANGLE },
  { "help", no_argument, NULL, OPTION_HELP },
  { "version", no_argument, NULL, OPTION_VERSION },
  { NULL, 0, NULL, 0 },
};

static void
parse_arguments (struct request *request, int argc, char **argv)
{
  for (int option;
       (option = getopt_long_only (argc, argv, "", long_options, NULL)) != -1;)
    switch (option)
      {
      case OPTION_JSON:
	request->profile.json = true;
	break;
      case OPTION_LOWERED:
	request->profile.lowered = true;
	break;
      case OPTION_FUNCTION:
	request->profile.function = optarg;
	break;
      case OPTION_DEMANGLE:
	request->profile.demangle = true;
	break;
      case OPTION_HELP:
	command_help (_ (help));
      case OPTION_VERSION:
	command_version ();
      default:
	command_usage_exit ();
      }

  if (argc - optind != 1)
    command_usage_error (_ ("name one profile or capture"));
  request->path = argv[optind];
}

int
main (int argc, char **argv)
{
  struct request request = { 0 };
  struct afdo_diagnostics diag = { 0 };

  command_start ("afdo_dump", &argc, &argv);
  parse_arguments (&request, argc, argv);
  dump_profile (request.path, &request.profile, &diag);
  return command_finish (&diag);
}
