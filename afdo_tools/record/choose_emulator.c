/* Setting up the emulated PMU as a recorder.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/recording_internal.h"

#include "binary/elf_file.h"

#include <unistd.h>

/* Return true if the file that COMMAND runs is for AArch64.  */

static bool
is_for_aarch64 (const char *command)
{
  struct elf_file file;
  bool found
    = (elf_file_try_open (&file, keep_string (process_find (command)) ?: "")
       && file.header.e_machine == EM_AARCH64);

  elf_file_close (&file);
  return found;
}

/* Return the name of the emulated PMU.  It is beside this program in a build
   directory, and an installation may have been moved.  */

static const char *
find_emulator (void)
{
  const char *self = process_self ();
  const char *beside
    = keep_format ("%.*semulated-pmu", (int) (lbasename (self) - self), self);
  const char *moved
    = keep_string (make_relative_prefix (self, BINDIR "/", PKGLIBEXECDIR "/"));

  return access (beside, X_OK) == 0
	   ? beside
	   : keep_format ("%semulated-pmu", moved ?: PKGLIBEXECDIR "/");
}

void
recorder_choose_emulator (struct recording *recording,
			  struct afdo_diagnostics *diag)
{
  enum record_source source = recording->source;
  command_words *words = &recording->recorder;

  if (recording->kernel)
    afdo_warn (diag, _ ("only user code is sampled, as no kernel is emulated; "
			"leave out --all"));

  /* SPE has no call chains.  */
  if (source == RECORD_BEST)
    source = !recording->call_chains && is_for_aarch64 (recording->command[0])
	       ? RECORD_SPE
	       : RECORD_STACKS;

  const char *name = source == RECORD_SPE      ? "spe"
		     : source == RECORD_STACKS ? "branch-stack"
					       : "samples";
  unsigned long long period = recording_period (
    recording, source == RECORD_SPE ? EMULATED_SPE_PERIOD : EMULATED_PERIOD);

  words_add (words, find_emulator (), keep_format ("--record=%s", name),
	     keep_format ("--period=%llu", period), NULL);
  if (source == RECORD_CYCLES)
    AFDO_VEC_PUSH (*words, "--event=cycles");
  if (recording->call_chains)
    AFDO_VEC_PUSH (*words, "--call-chains");
  words_format (&recording->notes,
		_ ("recording emulated %s, with a period of %llu"), name,
		period);
}
