/* Parsing a command line by a table of options.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* This takes three passes.  The first replaces each @FILE with its words.
   libiberty's expandargv will not do for that: it reads no pipe, takes a null
   byte for the end of the file, and does not say which files it has read.

   The second takes out the flags of create_gcov, profile_merger and dump_gcov,
   so that they never make an abbreviation of ours ambiguous.  Most tell those
   tools what we find out from the input, or tune what we do in another way.

   The third is getopt_long_only, since GCC's build writes one dash.  */

#include "commands/command_line.h"

#include "support/output_file.h"

/* Lists and flag files may name others, but not for ever.  */
#define MAX_FILE_DEPTH 16

/* AutoFDO's flags that are written --NAME, --noNAME or --NAME=BOOLEAN.  */
static const char boolean_flags[] = "\
alsologtostderr colorlogtostderr debug_dump demangle_symbol_names helpfull \
helpshort llc_misses logtostderr use_discriminator_encoding \
use_discriminator_multiply_factor use_lbr";

/* Those that are written --NAME=VALUE or --NAME VALUE.  */
static const char value_flags[] = "\
cutoff_percent dump_cutoff_percent flagfile focus_binary_re gcov_version \
log_dir max_ggc_memory minloglevel profiler sample_threshold_frac \
stderrthreshold strip_dup_backedge_stride_limit suffix_elision_policy \
undefok v vmodule";

/* The words after the first pass and after the second.  */
static AFDO_VEC (char *) expanded, translated;

/* The name of the first @FILE that was empty.  */
static const char *empty_list;

/* Add WORD, which comes from inside DEPTH lists, to the expanded words.  A
   list that cannot be opened stays as it is, as for GCC.  */

static void
expand (const char *word, unsigned depth)
{
  const char *name = word + 1;
  FILE *stream = *word == '@' ? fopen (name, "r") : NULL;
  char *text = NULL;
  size_t size = 0;

  if (!stream)
    {
      AFDO_VEC_PUSH (expanded, xstrdup (word));
      return;
    }
  if (depth == MAX_FILE_DEPTH)
    command_usage_error (_ ("%s: the lists name each other in a circle"),
			 name);
  afdo_note_input (name);

  ssize_t length = getdelim (&text, &size, '\0', stream);
  if (ferror (stream))
    command_usage_error (_ ("%s: cannot read the list of arguments: %s"), name,
			 xstrerror (errno));
  if (length > 0 && text[length - 1] == '\0')
    command_usage_error (_ ("%s: the list has null bytes, as from UTF-16 or "
			    "find -print0; give plain text, a name on each "
			    "line"),
			 name);
  fclose (stream);

  const char *start = length > 0 ? text : "";
  if (strncmp (start, BYTE_ORDER_MARK, strlen (BYTE_ORDER_MARK)) == 0)
    start += strlen (BYTE_ORDER_MARK);
  start += strspn (start, " \t\r\n\f\v");
  if (!*start && !empty_list)
    empty_list = xstrdup (name);

  char **words = *start ? buildargv (start) : NULL;
  for (size_t i = 0; words && words[i]; i++)
    expand (words[i], depth + 1);
  freeargv (words);
  free (text);
}

/* Return true if TEXT, up to any equals sign, spells one of NAMES, which have
   spaces between them.  A hyphen is as good as an underscore.  */

static bool
spells (const char *text, const char *names)
{
  size_t i = 0, length = strcspn (names, " ");

  while (i < length && text[i]
	 && (text[i] == names[i]
	     || (strchr ("-_", text[i]) && strchr ("-_", names[i]))))
    i++;
  return ((i == length && (text[i] == '\0' || text[i] == '='))
	  || (names[length] && spells (text, names + length + 1)));
}

/* Return the one of OPTIONS that TEXT spells, or NULL.  */

static const struct option *
find_option (const struct option *options, const char *text)
{
  for (; options->name; options++)
    if (spells (text, options->name))
      return options;
  return NULL;
}

static void translate (char **word, const struct option *own, unsigned depth);

/* Translate the flags in the file PATH, which has one on each line.  OWN and
   DEPTH are as for translate.  */

static void
read_flagfile (const char *path, const struct option *own, unsigned depth)
{
  AFDO_VEC (char *) words = { 0 };
  char *line = NULL;
  size_t size = 0;

  if (depth == MAX_FILE_DEPTH)
    command_usage_error (_ ("%s: the flag files name each other in a circle"),
			 path);
  afdo_note_input (path);

  FILE *stream = fopen (path, "r");
  while (stream && getline (&line, &size, stream) >= 0)
    {
      const char *start = line + strspn (line, BYTE_ORDER_MARK " \t");
      size_t length = strlen (start);

      while (length > 0 && strchr (" \t\r\n", start[length - 1]))
	length--;
      if (length != 0 && *start != '#')
	AFDO_VEC_PUSH (words, xstrndup (start, length));
    }
  if (!stream || ferror (stream))
    command_usage_error (_ ("%s: cannot read the flag file: %s"), path,
			 xstrerror (errno));
  fclose (stream);
  free (line);

  AFDO_VEC_PUSH (words, NULL);
  translate (words.items, own, depth + 1);
  freeargv (words.items);
}

/* Translate TEXT, one of AutoFDO's flags.  NEXT is the following word, or
   NULL.  Return true if that belongs to the flag.  OWN and DEPTH are as for
   translate.  */

static bool
translate_flag (const char *text, const char *next, const struct option *own,
		unsigned depth)
{
  const char *equals = strchr (text, '=');
  bool boolean = !spells (text, value_flags);
  bool takes_next
    = (!equals
       && (!boolean
	   || (next && (!strcmp (next, "true") || !strcmp (next, "false")))));
  const char *value = equals ? equals + 1 : takes_next ? next : "true";

  if (!value)
    command_usage_error (_ ("--%s needs a value"), text);

  /* The words for false are 0, f, false, n and no.  */
  if (!*value || (boolean && strchr ("0fFnN", *value)))
    return takes_next;
  if (spells (text, "flagfile"))
    read_flagfile (value, own, depth);
  else if (spells (text, "focus_binary_re llc_misses"))
    console_say (_ ("warning: --%.*s has no effect here; leave it out"),
		 (int) strcspn (text, "="), text);
  else if (spells (text, "helpfull helpshort"))
    AFDO_VEC_PUSH (translated, xstrdup ("--help"));
  else if (spells (text, "demangle_symbol_names")
	   && find_option (own, "demangle"))
    AFDO_VEC_PUSH (translated, xstrdup ("--demangle"));
  return takes_next;
}

/* Add the arguments from WORD up to a null pointer to the translated words,
   for a command whose options are OWN.  They are inside DEPTH flag files.  */

static void
translate (char **word, const struct option *own, unsigned depth)
{
  for (bool operands_only = false; *word; word++)
    {
      size_t dashes = strspn (*word, "-");

      operands_only |= strcmp (*word, "--") == 0;
      const char *text
	= !operands_only && (dashes == 1 || dashes == 2) ? *word + dashes : "";
      const struct option *option = find_option (own, text);
      if (!option
	  && (spells (text, value_flags) || spells (text, boolean_flags)
	      || (!strncmp (text, "no", 2)
		  && spells (text + 2, boolean_flags))))
	{
	  word += translate_flag (text, word[1], own, depth);
	  continue;
	}
      AFDO_VEC_PUSH (translated, xstrdup (*word));
      if (!option)
	continue;

      /* getopt knows only our own spelling of hyphens and underscores.  */
      memcpy (AFDO_VEC_LAST (translated) + dashes, option->name,
	      strlen (option->name));
      if (option->has_arg == required_argument && !strchr (text, '=')
	  && word[1])
	AFDO_VEC_PUSH (translated, xstrdup (*++word));
    }
}

/* Apply OPTION with ARGUMENT.  */

static void
apply (const struct command_option *option, const char *argument)
{
  char name[32];

  snprintf (name, sizeof name, "--%s", option->name);
  if (option->flag)
    *option->flag = true;
  else if (option->text)
    *option->text = argument;
  else if (option->once)
    command_set_once (name, option->once, argument);
  else if (option->input)
    command_set_input (name, option->input, argument);
  else if (option->list)
    AFDO_VEC_PUSH (*option->list, argument);
  else if (option->handler)
    option->handler (argument);
  else
    *option->number
      = command_parse_number (name, argument, option->lowest, option->highest);
}

void
command_line_parse (char **argv, const struct command_option *options,
		    bool drop_in, const char *help, string_vec *operands)
{
  static const struct option common[] = { COMMON_OPTIONS };
  AFDO_VEC (struct option) table = { 0 };

  for (int i = 0; options[i].name; i++)
    AFDO_VEC_PUSH (table, (struct option){ options[i].name, options[i].has_arg,
					   NULL, FIRST_OPTION + i });
  for (size_t i = 0; i < ARRAY_SIZE (common); i++)
    AFDO_VEC_PUSH (table, common[i]);

  AFDO_VEC_PUSH (expanded, argv[0]);
  for (int i = 1; argv[0] && argv[i]; i++)
    expand (argv[i], 0);
  AFDO_VEC_PUSH (expanded, NULL);
  if (drop_in)
    translate (expanded.items, table.items, 0);
  AFDO_VEC_PUSH (translated, NULL);
  argv = drop_in ? translated.items : expanded.items;

  /* The "-" has getopt return each operand in its turn, as 1.  */
  int argc = countargv (argv);
  for (int found;
       (found = getopt_long_only (argc, argv, "-", table.items, NULL)) != -1;)
    if (found == 1)
      AFDO_VEC_PUSH (*operands, optarg);
    else if (found < FIRST_OPTION)
      command_common_option (found, help);
    else
      apply (&options[found - FIRST_OPTION],
	     optarg ?: options[found - FIRST_OPTION].implied);
  for (; optind < argc; optind++)
    AFDO_VEC_PUSH (*operands, argv[optind]);
  AFDO_VEC_FREE (table);
}

void
command_line_refuse_empty (void)
{
  if (empty_list)
    command_usage_error (_ ("%s: the list is empty, and nothing else names an "
			    "input; see what was to fill it"),
			 empty_list);
}

unsigned
command_line_gcov_version (const char *text, unsigned release)
{
  if (!text)
    return 0;

  unsigned version
    = command_parse_number ("--gcov_version", text, 1,
			    afdo_release_gcov_version (AFDO_NEWEST_RELEASE));
  if (release && afdo_release_gcov_version (release) != version)
    command_usage_error (
      _ ("GCC %u does not read version %u; leave out --gcov_version"), release,
      version);
  return version;
}
