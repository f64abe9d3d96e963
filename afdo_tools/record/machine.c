/* What the kernel says about the hardware that can take samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/machine.h"

#include <glob.h>
#include <unistd.h>

/* Return the number in the file NAME of DIRECTORY, or 0.  */

static long
read_number (const char *directory, const char *name)
{
  char *path = concat (directory, "/", name, NULL);
  FILE *stream = fopen (path, "r");
  long number = 0;

  free (path);
  if (!stream)
    return 0;
  if (fscanf (stream, "%ld", &number) != 1)
    number = 0;
  fclose (stream);
  return number;
}

static bool
has_file (const char *directory, const char *name)
{
  char *path = concat (directory, "/", name, NULL);
  bool found = access (path, F_OK) == 0;

  free (path);
  return found;
}

/* Add the counters of a kind of core, which the directory UNIT describes, to
   MACHINE.  */

static void
add_counters (struct machine *machine, const char *unit)
{
  machine->has_counters = true;
  if (read_number (unit, "caps/branches") <= 0)
    return;

  /* On x86 the units are called cpu, cpu_core and cpu_atom, and only Intel's
     driver names its model.  Arm has no event for all taken branches that
     every core counts.  */
  if (strncmp (lbasename (unit), "cpu", 3) != 0)
    machine->stacks = "BRBE";
  else if (has_file (unit, "events/branch-brs"))
    {
      machine->stacks = "BRS";
      machine->taken_branches = "branch-brs";
    }
  else
    {
      machine->stacks = "LBR";
      machine->precise = has_file (unit, "caps/pmu_name");
      machine->taken_branches
	= machine->precise ? "br_inst_retired.near_taken" : "ex_ret_brn_tkn";
    }
}

void
machine_read (struct machine *machine)
{
  const char *root = getenv ("AFDO_KERNEL_ROOT") ?: "";
  char *pattern = concat (root, "/sys/bus/event_source/devices/*", NULL);
  glob_t units = { 0 };

  *machine = (struct machine){
    .paranoia = read_number (root, "proc/sys/kernel/perf_event_paranoid")
  };
  glob (pattern, 0, NULL, &units);
  for (size_t i = 0; i < units.gl_pathc; i++)
    {
      const char *unit = units.gl_pathv[i], *name = lbasename (unit);

      if (strncmp (name, "arm_spe", strlen ("arm_spe")) == 0)
	{
	  uint64_t least = read_number (unit, "caps/min_interval");
	  machine->min_spe_period = MAX (machine->min_spe_period, least);
	  words_add (&machine->spe_units, "%s", name);
	}
      else if (strcmp (name, "cs_etm") == 0)
	machine->has_etm = true;
      else if (strcmp (name, "cpu") == 0 || has_file (unit, "cpus"))
	add_counters (machine, unit);
    }
  globfree (&units);
  free (pattern);
}

void
machine_free (struct machine *machine)
{
  words_free (&machine->spe_units);
}
