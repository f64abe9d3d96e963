/* Running a program under QEMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_EMULATOR_H
#define PMU_EMULATOR_H

#include "support/diagnostic.h"

/* A kind of machine that we can emulate.  */

struct emulator
{
  /* Its number in ELF, and its name for uname.  */
  unsigned machine;
  const char *architecture;

  const char *command;

  /* The defaults for QEMU_CPU and QEMU_LD_PREFIX.  QEMU looks for a file in
     that folder first, and then in its usual place.  */
  const char *cpu;
  const char *library_prefix;
};

/* Return the file that the shell would run for NAME, in new memory, or NULL
   after an error.  */
extern char *emulator_find_program (const char *name,
				    struct afdo_diagnostics *diag);

/* Return the emulator for the file PROGRAM, or NULL after an error.  */
extern const struct emulator *emulator_for (const char *program,
					    struct afdo_diagnostics *diag);

/* Run the file PROGRAM with the arguments COMMAND under EMULATOR, whose plugin
   joins the session in the file SESSION.  With DIVERT, the program's output
   goes to standard error.  Return its exit status as a shell would give it,
   or -1 after an error.  */
extern int emulator_run (const struct emulator *emulator, const char *program,
			 char **command, const char *session, bool divert,
			 struct afdo_diagnostics *diag);

#endif /* PMU_EMULATOR_H */
