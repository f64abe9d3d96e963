/* The command lines of create_gcov, profile_merger and dump_gcov.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Most flags of those tools tell them what we find out from the input, or
   tune what we do in another way.  They are taken out before getopt runs, so
   that they never make an abbreviation of one of our options ambiguous.  */

#include "commands/incumbent_flags.h"

#include "support/output_file.h"

/* Flag files may name others, but not for ever.  */
#define MAX_FLAGFILE_DEPTH 16

enum flag_kind
{
  /* --NAME, --noNAME or --NAME=BOOLEAN.  */
  FLAG_BOOLEAN,

  /* --NAME=VALUE or --NAME VALUE.  */
  FLAG_VALUE
};

struct flag
{
  const char *name;
  enum flag_kind kind;

  /* True if its user expects another profile than the one that we write.  */
  bool missed;

  /* Our option that it stands for when it is true, or NULL.  */
  const char *equivalent;
};

static const struct flag flags[] = {
  { "alsologtostderr", FLAG_BOOLEAN, false, NULL },
  { "colorlogtostderr", FLAG_BOOLEAN, false, NULL },
  { "cutoff_percent", FLAG_VALUE, false, NULL },
  { "debug_dump", FLAG_BOOLEAN, false, NULL },
  { "demangle_symbol_names", FLAG_BOOLEAN, false, "--demangle" },
  { "dump_cutoff_percent", FLAG_VALUE, false, NULL },
  { "flagfile", FLAG_VALUE, false, NULL },
  { "focus_binary_re", FLAG_VALUE, true, NULL },
  { "gcov_version", FLAG_VALUE, false, NULL },
  { "helpfull", FLAG_BOOLEAN, false, "--help" },
  { "helpshort", FLAG_BOOLEAN, false, "--help" },
  { "llc_misses", FLAG_BOOLEAN, true, NULL },
  { "log_dir", FLAG_VALUE, false, NULL },
  { "logtostderr", FLAG_BOOLEAN, false, NULL },
  { "max_ggc_memory", FLAG_VALUE, false, NULL },
  { "minloglevel", FLAG_VALUE, false, NULL },
  { "profiler", FLAG_VALUE, false, NULL },
  { "sample_threshold_frac", FLAG_VALUE, false, NULL },
  { "stderrthreshold", FLAG_VALUE, false, NULL },
  { "strip_dup_backedge_stride_limit", FLAG_VALUE, false, NULL },
  { "suffix_elision_policy", FLAG_VALUE, false, NULL },
  { "undefok", FLAG_VALUE, false, NULL },
  { "use_discriminator_encoding", FLAG_BOOLEAN, false, NULL },
  { "use_discriminator_multiply_factor", FLAG_BOOLEAN, false, NULL },
  { "use_lbr", FLAG_BOOLEAN, false, NULL },
  { "v", FLAG_VALUE, false, NULL },
  { "vmodule", FLAG_VALUE, false, NULL },
};

/* The new arguments, and the lines of flag files.  */
static AFDO_VEC (char *) translated, lines;

static void translate (char **word, const struct option *own, unsigned depth);

/* Return true if TEXT, up to any equals sign, spells NAME.  */

static bool
spells (const char *text, const char *name)
{
  for (; *name; text++, name++)
    if (*text != *name
	&& !(*text && strchr ("-_", *text) && strchr ("-_", *name)))
      return false;
  return *text == '\0' || *text == '=';
}

static const struct option *
find_option (const struct option *options, const char *text)
{
  for (; options->name; options++)
    if (spells (text, options->name))
      return options;
  return NULL;
}

static const struct flag *
find_flag (const char *text)
{
  for (size_t i = 0; i < ARRAY_SIZE (flags); i++)
    if (spells (text, flags[i].name)
	|| (flags[i].kind == FLAG_BOOLEAN && strncmp (text, "no", 2) == 0
	    && spells (text + 2, flags[i].name)))
      return &flags[i];
  return NULL;
}

/* Translate the flags in the file PATH, which has one on each line.  */

static void
read_flagfile (const char *path, const struct option *own, unsigned depth)
{
  AFDO_VEC (char *) words = { 0 };
  char *line = NULL;
  size_t size = 0;

  if (depth == MAX_FLAGFILE_DEPTH)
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
      if (length == 0 || *start == '#')
	continue;
      AFDO_VEC_PUSH (lines, xstrndup (start, length));
      AFDO_VEC_PUSH (words, AFDO_VEC_LAST (lines));
    }
  if (!stream || ferror (stream))
    command_usage_error (_ ("%s: cannot read the flag file: %s"), path,
			 xstrerror (errno));
  fclose (stream);
  free (line);

  AFDO_VEC_PUSH (words, NULL);
  translate (words.items, own, depth + 1);
  AFDO_VEC_FREE (words);
}

/* Translate FLAG, which is spelled as TEXT.  NEXT is the following word, or
   NULL.  Return true if that belongs to FLAG.  */

static bool
translate_flag (const struct flag *flag, const char *text, const char *next,
		const struct option *own, unsigned depth)
{
  const char *equals = strchr (text, '=');
  bool takes_next
    = !equals
      && (flag->kind == FLAG_VALUE
	  || (next
	      && (strcmp (next, "true") == 0 || strcmp (next, "false") == 0)));
  const char *value = equals ? equals + 1 : takes_next ? next : "true";

  if (!value)
    command_usage_error (_ ("--%s needs a value"), flag->name);

  /* The words for false are 0, f, false, n and no.  */
  bool set = *value && spells (text, flag->name)
	     && (flag->kind == FLAG_VALUE || !strchr ("0fFnN", *value));
  if (set && strcmp (flag->name, "flagfile") == 0)
    read_flagfile (value, own, depth);
  else if (set && flag->missed)
    console_say (_ ("warning: --%s has no effect here; leave it out"),
		 flag->name);
  else if (set && flag->equivalent && find_option (own, flag->equivalent + 2))
    AFDO_VEC_PUSH (translated, (char *) flag->equivalent);
  return takes_next;
}

/* Translate the arguments from WORD up to a null pointer.  They come from
   inside DEPTH flag files.  */

static void
translate (char **word, const struct option *own, unsigned depth)
{
  for (bool operands_only = false; *word; word++)
    {
      size_t dashes = strspn (*word, "-");
      char *text = *word + dashes;

      operands_only |= strcmp (*word, "--") == 0;
      bool is_option = !operands_only && (dashes == 1 || dashes == 2);
      const struct option *option = is_option ? find_option (own, text) : NULL;
      const struct flag *flag = is_option && !option ? find_flag (text) : NULL;

      if (flag)
	{
	  word += translate_flag (flag, text, word[1], own, depth);
	  continue;
	}
      AFDO_VEC_PUSH (translated, *word);
      if (!option)
	continue;

      /* getopt knows only our own spelling of hyphens and underscores.  */
      memcpy (text, option->name, strlen (option->name));
      if (option->has_arg == required_argument && !strchr (text, '=')
	  && word[1])
	AFDO_VEC_PUSH (translated, *++word);
    }
}

void
incumbent_flags_translate (int *argc, char ***argv, const struct option *own)
{
  AFDO_VEC_PUSH (translated, (*argv)[0]);
  translate (*argv + 1, own, 0);
  *argc = translated.length;
  AFDO_VEC_PUSH (translated, NULL);
  *argv = translated.items;
}
