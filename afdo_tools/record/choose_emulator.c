/* Setting up the emulated PMU as a recorder.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/process.h"

#include <elf.h>
#include <unistd.h>

/* Emulated runs are short, and a sample costs them nothing, so these are far
   below the periods for hardware.  */
#define SPE_PERIOD 1024
#define COUNTER_PERIOD 10007

/* Return true if the file that COMMAND runs is for AArch64.  */

static bool
is_for_aarch64 (const char *command)
{
  char *path = process_find (command);
  FILE *stream = path ? fopen (path, "rb") : NULL;
  Elf64_Ehdr header;

  free (path);
  if (!stream)
    return false;
  bool found = fread (&header, sizeof header, 1, stream) == 1
	       && header.e_machine == EM_AARCH64;
  fclose (stream);
  return found;
}

/* Return, in new memory, the name of the emulated PMU.  It is beside this
   program in a build directory, and an installation may have been moved.  */

static char *
find_emulator (void)
{
  char *self = lrealpath ("/proc/self/exe");
  char *path
    = afdo_format ("%.*semulated-pmu", (int) (lbasename (self) - self), self);

  if (access (path, X_OK) != 0)
    {
      char *moved = make_relative_prefix (self, BINDIR "/", PKGLIBEXECDIR "/");
      path = reconcat (path, moved ? moved : PKGLIBEXECDIR "/", "emulated-pmu",
		       NULL);
      free (moved);
    }
  free (self);
  return path;
}

void
recorder_choose_emulator (struct recorder *recorder,
			  const struct recording *recording,
			  struct afdo_diagnostics *diag)
{
  enum record_source source = recording->source;
  command_words *words = &recorder->words;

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
  uint64_t period = recording_period (
    recording, source == RECORD_SPE ? SPE_PERIOD : COUNTER_PERIOD);

  AFDO_VEC_PUSH (*words, find_emulator ());
  words_add (words, "--record=%s", name);
  words_add (words, "--period=%" PRIu64, period);
  if (source == RECORD_CYCLES)
    words_add (words, "--event=cycles");
  if (recording->call_chains)
    words_add (words, "--call-chains");
  words_add (&recorder->notes,
	     _ ("recording emulated %s, with a period of %llu"), name,
	     (unsigned long long) period);
}
