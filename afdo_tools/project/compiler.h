/* Giving a compiler options that its build system knows nothing of.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COMPILER_H
#define AFDO_COMPILER_H

#include "record/process.h"

struct compiler
{
  /* A command for the shell, which may have several words.  */
  const char *command;

  /* Its target, and its version in full.  */
  const char *machine, *version;

  /* The plugin for it, or NULL.  */
  const char *plugin;

  /* Once it is intercepted: the file by which it gets options, and the specs
     that it would have without that.  */
  const char *specs, *own_specs;

  /* If it has been told that it is installed elsewhere, the folder that it is
     in.  Otherwise NULL.  */
  const char *home;
};

/* Fill in *COMPILER for COMMAND, and fail if that is no GCC.  */
extern bool compiler_identify (struct compiler *compiler, const char *command,
			       struct afdo_diagnostics *diag);

/* Return the options with which COMPILER builds for PROFILE, unless that is
   NULL, and if TRAIN for sampling, apart from -g.  */
extern command_words compiler_options (const struct compiler *compiler,
				       const char *profile, bool train);

/* Make ready to give options to COMPILER wherever a child of this process runs
   it, through a file in the absolute FOLDER.  */
extern bool compiler_intercept (struct compiler *compiler, const char *folder,
				struct afdo_diagnostics *diag);

/* From now on give it OPTIONS, and if TRAIN have it keep debug
   information.  */
extern bool compiler_set_options (const struct compiler *compiler,
				  const command_words *options, bool train,
				  struct afdo_diagnostics *diag);

#endif /* AFDO_COMPILER_H */
