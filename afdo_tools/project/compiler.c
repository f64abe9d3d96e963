/* Giving a compiler options that its build system knows nothing of.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* No variable reaches every build.  A makefile may set CFLAGS itself, CMake
   and Meson keep the flags and the compiler that they first saw, and libtool
   drops options from a link.  But GCC's driver reads a file "specs" from its
   library path, to which the environment can add.  Under the compiler's target
   and version, no other compiler finds that file.

   A compiler that has such a file itself, as conda's do, looks there first.
   It is told that it has moved to where ours is, and where its parts are.  */

#include "project/compiler.h"

#include <sys/stat.h>
#include <unistd.h>

/* Return what COMPILER prints for OPTION, without the last newline.  It is
   empty on failure.  */

static const char *
ask (const struct compiler *compiler, const char *option)
{
  FILE *stream = popen (
    keep_format ("LC_ALL=C %s %s 2> /dev/null", compiler->command, option),
    "re");
  char *text = NULL;
  size_t size = 0;
  ssize_t length = stream ? getdelim (&text, &size, '\0', stream) : 0;
  bool ok = stream && pclose (stream) == 0 && length > 0;

  keep_string (text);
  if (ok && text[length - 1] == '\n')
    text[length - 1] = '\0';
  return ok ? text : "";
}

/* Return the plugin for COMPILER, or NULL.  It is beside this program in a
   build directory, and an installation may have been moved.  */

static const char *
find_plugin (const struct compiler *compiler)
{
  const char *self = process_self ();
  const char *name
    = keep_format ("%s/%s/afdo.so", compiler->machine, compiler->version);
  const char *moved
    = keep_string (make_relative_prefix (self, BINDIR "/", PKGLIBDIR "/"));
  const char *const places[]
    = { keep_format ("%.*sgcc-plugin/%s", (int) (lbasename (self) - self),
		     self, name),
	keep_format ("%s%s", moved ?: PKGLIBDIR "/", name),
	ask (compiler, "-print-file-name=plugin/afdo.so") };

  for (size_t i = 0; i < ARRAY_SIZE (places); i++)
    if (places[i][0] == '/' && access (places[i], R_OK) == 0)
      return keep_string (lrealpath (places[i]));
  return NULL;
}

bool
compiler_identify (struct compiler *compiler, const char *command,
		   struct afdo_diagnostics *diag)
{
  *compiler = (struct compiler){ .command = command };

  /* Clang does not answer this.  */
  compiler->version = ask (compiler, "-dumpfullversion");
  if (!*compiler->version)
    return afdo_fail (diag,
		      _ ("%s: this does not answer as GCC does; give --gcc "
			 "the compiler that the build runs"),
		      command);
  compiler->machine = ask (compiler, "-dumpmachine");
  compiler->plugin = find_plugin (compiler);
  return true;
}

command_words
compiler_options (const struct compiler *compiler, const char *profile,
		  bool train)
{
  command_words options = { 0 };

  if (!compiler->plugin)
    {
      if (profile)
	words_format (&options, "-fauto-profile=%s", profile);

      /* See "Short loops" in docs/gcc-releases.md.  */
      if (profile && atoi (compiler->version) == 12)
	words_add (&options, "-fno-unroll-loops", NULL);
      return options;
    }
  words_format (&options, "-fplugin=%s", compiler->plugin);
  if (train)
    words_add (&options, "-fplugin-arg-afdo-train", NULL);

  /* A tree has programs that its training does not run.  */
  if (profile)
    words_add (&options, keep_format ("-fplugin-arg-afdo-profile=%s", profile),
	       "-Wno-missing-profile", NULL);
  return options;
}

/* Write TEXT to STREAM as one word of a spec.  */

static void
put_spec_word (FILE *stream, const char *text)
{
  putc (' ', stream);
  for (; *text; text++)
    fprintf (stream, strchr (" \t%|\\", *text) ? "\\%c" : "%c", *text);
}

/* Fail if TEXT, which is or has a path, has one of the CHARACTERS.  */

static bool
check_characters (const char *text, const char *characters,
		  struct afdo_diagnostics *diag)
{
  return (!strpbrk (text, characters)
	  || afdo_fail (diag,
			_ ("%s: GCC cannot be given this path through its "
			   "specs; use one without '#', ':' or a newline"),
			text));
}

bool
compiler_set_options (const struct compiler *compiler,
		      const command_words *options, bool train,
		      struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (option, *options)
    if (!check_characters (*option, "#\n", diag))
      return false;

  FILE *stream = fopen (compiler->specs, "we");
  if (stream)
    {
      /* GCC takes just one blank line between two specs.  */
      int length = strlen (compiler->own_specs);
      while (length > 0 && compiler->own_specs[length - 1] == '\n')
	length--;
      fprintf (stream, "%.*s\n\n*self_spec:\n+ ", length, compiler->own_specs);
      if (compiler->home)
	{
	  fputs (" -iprefix", stream);
	  put_spec_word (stream, compiler->home);
	}
      AFDO_VEC_FOR_EACH (option, *options)
	put_spec_word (stream, *option);

      /* Lower no level of -g, and do not strip.  */
      if (train)
	fputs (" %{g0:-g1;g|g2|g3|ggdb*|gdwarf*:;:-g1} %<s", stream);
      fputs ("\n\n", stream);
    }
  return (
    (stream && fclose (stream) == 0)
    || afdo_fail (
      diag,
      _ ("%s: cannot write: %s; check its folder and the free space there"),
      compiler->specs, xstrerror (errno)));
}

/* Return the value of the line of TEXT that begins with NAME.  */

static const char *
value_in (const char *text, const char *name)
{
  const char *line = strstr (text, name);

  text = line ? line + strlen (name) : "";
  return keep_string (xstrndup (text, strcspn (text, "\n")));
}

/* Have COMPILER take PREFIX for the folder lib/gcc of its installation, and
   find all its parts as before.  */

static void
move_compiler (struct compiler *compiler, const char *prefix)
{
  const char *folders = ask (compiler, "-print-search-dirs");
  const char *wrapper = ask (compiler, "-print-prog-name=lto-wrapper");

  /* gcc-ar has no search path for the linker's plugin.  */
  if (symlink (keep_format ("%.*s../../..",
			    (int) (lbasename (wrapper) - wrapper), wrapper),
	       keep_format ("%s../libexec", prefix))
      != 0)
    return;
  compiler->home = value_in (folders, "install: ");
  setenv ("COMPILER_PATH", value_in (folders, "\nprograms: ="), true);
  setenv ("LIBRARY_PATH", value_in (folders, "\nlibraries: ="), true);
  setenv ("GCC_EXEC_PREFIX", prefix, true);
}

/* Make the folder NAME in PARENT, which ends in a slash, and return it in the
   same form.  A failure shows when it is written to.  */

static const char *
make_folder (const char *parent, const char *name)
{
  const char *path = keep_format ("%s%s/", parent, name);

  mkdir (path, 0777);
  return path;
}

bool
compiler_intercept (struct compiler *compiler, const char *folder,
		    struct afdo_diagnostics *diag)
{
  const char *others = getenv ("LIBRARY_PATH");
  const char *own = ask (compiler, "-print-file-name=specs");
  const char *prefix = make_folder (make_folder (folder, "/lib"), "gcc");

  compiler->specs = keep_format (
    "%sspecs", make_folder (make_folder (prefix, compiler->machine),
			    ask (compiler, "-dumpversion")));
  if (*own == '/')
    {
      compiler->own_specs = keep_contents (fopen (own, "re"));
      move_compiler (compiler, prefix);
    }
  else
    {
      compiler->own_specs = ask (compiler, "-dumpspecs");
      setenv ("LIBRARY_PATH",
	      others ? keep_format ("%s:%s", prefix, others) : prefix, true);
    }

  /* ccache would not see the options.  */
  setenv ("CCACHE_DISABLE", "1", true);

  if (!check_characters (folder, "#:\n", diag)
      || !compiler_set_options (compiler, &(command_words){ 0 }, false, diag))
    return false;
  return (
    (strcmp (ask (compiler, "-print-file-name=specs"), compiler->specs) == 0
     && *ask (compiler, "-print-libgcc-file-name") == '/')
    || afdo_fail (diag,
		  _ ("%s: this compiler ignores LIBRARY_PATH, as a cross "
		     "compiler does; build with the options of --print-flags"),
		  compiler->command));
}
