/* Giving a compiler options that its build system knows nothing of.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* No variable reaches every build.  A makefile may set CFLAGS itself, CMake
   and Meson keep the flags and the compiler that they first saw, and libtool
   drops options from a link.  But GCC's driver reads a file "specs" from its
   library path, to which the environment can add.  Under the compiler's target
   and version, no other compiler finds that file.  */

#include "project/compiler.h"

#include <sys/stat.h>
#include <unistd.h>

/* Return what COMPILER prints for OPTION, without the last newline.  It is
   empty on failure.  */

static const char *
ask (const struct compiler *compiler, const char *option)
{
  FILE *stream = popen (
    keep_format ("%s %s 2> /dev/null", compiler->command, option), "re");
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

bool
compiler_set_options (const struct compiler *compiler,
		      const command_words *options, bool train,
		      struct afdo_diagnostics *diag)
{
  /* A file in the library path takes the place of the built-in specs.  */
  unlink (compiler->specs);
  const char *built_in = ask (compiler, "-dumpspecs");

  AFDO_VEC_FOR_EACH (option, *options)
    if (strpbrk (*option, "#\n"))
      return afdo_fail (diag,
			_ ("%s: GCC's specs cannot hold a '#' or a newline; "
			   "use a path without them"),
			*option);

  FILE *stream = fopen (compiler->specs, "we");
  if (stream)
    {
      fprintf (stream, "%s\n*self_spec:\n+ ", built_in);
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

bool
compiler_intercept (struct compiler *compiler, const char *folder,
		    struct afdo_diagnostics *diag)
{
  const char *others = getenv ("LIBRARY_PATH");
  const char *target = keep_format ("%s/%s", folder, compiler->machine);
  const char *own
    = keep_format ("%s/%s", target, ask (compiler, "-dumpversion"));

  mkdir (target, 0777);
  mkdir (own, 0777);
  compiler->specs = keep_format ("%s/specs", own);
  setenv ("LIBRARY_PATH",
	  others ? keep_format ("%s:%s", folder, others) : folder, true);

  /* ccache would not see the options.  */
  setenv ("CCACHE_DISABLE", "1", true);

  return (
    compiler_set_options (compiler, &(command_words){ 0 }, false, diag)
    && (strcmp (ask (compiler, "-print-file-name=specs"), compiler->specs) == 0
	|| afdo_fail (diag,
		      _ ("%s: this compiler takes no specs from "
			 "LIBRARY_PATH, as it has its own or is a cross "
			 "compiler; build with the options of "
			 "--print-flags"),
		      compiler->command)));
}
