/* What the kernel says about the hardware that can take samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/recording_internal.h"

#include <glob.h>
#include <unistd.h>

/* PMCx0C4, on every AMD core that has LBR or BRS.  */
#define AMD_TAKEN_BRANCHES 0xc4

/* BR_INST_RETIRED.NEAR_TAKEN on the big and the small cores of each Intel
   model, by the start of the kernel's name for it.  The codes are those of
   perf's event tables.  They are not architectural: on Panther Lake, 0x20c4
   counts direct calls.  So nothing is assumed of a model that is not here.  */

static const struct
{
  const char *name;
  unsigned big, small;
} intel_models[] = {
  { "sandybridge", 0x20c4, 0 },	     { "ivybridge", 0x20c4, 0 },
  { "haswell", 0x20c4, 0 },	     { "broadwell", 0x20c4, 0 },
  { "skylake", 0x20c4, 0 },	     { "icelake", 0x20c4, 0 },
  { "sapphire_rapids", 0x20c4, 0 },  { "granite_rapids", 0x20c4, 0 },
  { "gracemont", 0, 0xc0c4 },	     { "crestmont", 0, 0xc0c4 },
  { "alderlake", 0x20c4, 0xc0c4 },   { "meteorlake", 0x20c4, 0xc0c4 },
  { "lunarlake", 0x20c4, 0xc0c4 },   { "arrowlake", 0x20c4, 0xc0c4 },
  { "pantherlake", 0xfbc4, 0xfbc4 },
};

/* Return the first line of the file NAME in DIRECTORY, or "".  */

static const char *
read_line (const char *directory, const char *name)
{
  char *text
    = keep_contents (fopen (keep_format ("%s/%s", directory, name), "r"));

  return strsep (&text, "\n");
}

/* Return true if there is a file NAME in DIRECTORY.  */

static bool
has_file (const char *directory, const char *name)
{
  return access (keep_format ("%s/%s", directory, name), F_OK) == 0;
}

void
cpu_list_add (struct cpu_list *list, const char *text)
{
  for (char *end;; text = end + 1)
    {
      unsigned long first = strtoul (text, &end, 10), last = first;
      if (end == text)
	return;
      if (*end == '-')
	last = strtoul (end + 1, &end, 10);
      for (; first <= last && first < 8 * sizeof list->sets; first++)
	CPU_SET_S (first, sizeof list->sets, list->sets);
      if (*end != ',')
	return;
    }
}

/* Return the raw code for taken branches on the x86 cores that have the unit
   NAME, and are of Intel's MODEL or else AMD's.  Return 0 if it is unknown. */

static unsigned
find_taken_code (const char *name, const char *model)
{
  bool small = strcmp (name, "cpu") != 0 && strcmp (name, "cpu_core") != 0;

  for (size_t i = 0; i < ARRAY_SIZE (intel_models); i++)
    if (strncmp (model, intel_models[i].name, strlen (intel_models[i].name))
	== 0)
      return (small || !intel_models[i].big ? intel_models[i].small
					    : intel_models[i].big);
  return *model ? 0 : AMD_TAKEN_BRANCHES;
}

/* Add UNIT, the counters of a kind of core that DIRECTORY describes, to
   MACHINE.  */

static void
add_counters (struct machine *machine, struct pmu unit, const char *directory)
{
  /* On x86 the units are called cpu, cpu_core and cpu_atom, and only Intel's
     driver names its model.  */
  const char *model = read_line (directory, "caps/pmu_name");
  bool has_stacks = atol (read_line (directory, "caps/branches")) > 0;

  machine->is_arm = strncmp (unit.name, "cpu", 3) != 0;
  if (has_stacks && !machine->is_arm)
    unit.taken_code = find_taken_code (unit.name, model);
  AFDO_VEC_PUSH (machine->counters, unit);
  if (!has_stacks)
    return;

  AFDO_VEC_PUSH (machine->stack_counters, unit);
  machine->has_brs = has_file (directory, "events/branch-brs");
  machine->precise = !machine->is_arm && *model;
  machine->stacks = machine->is_arm    ? "BRBE"
		    : machine->has_brs ? "BRS"
				       : "LBR";

  /* Few releases of perf know Arm's BRB_FILTRATE by name.  */
  machine->taken_branches = (machine->is_arm	? "r811f"
			     : machine->has_brs ? "branch-brs"
			     : *model		? "br_inst_retired.near_taken"
						: "ex_ret_brn_tkn");
}

void
machine_read (struct machine *machine)
{
  const char *root = getenv ("AFDO_KERNEL_ROOT") ?: "";
  glob_t units = { 0 };

#ifdef __aarch64__
  machine->is_arm = *root == '\0';
#endif
  machine->paranoia
    = atol (read_line (root, "proc/sys/kernel/perf_event_paranoid"));
  machine->ptrace_scope
    = atol (read_line (root, "proc/sys/kernel/yama/ptrace_scope"));
  cpu_list_add (&machine->online,
		read_line (root, "sys/devices/system/cpu/online"));
  glob (keep_format ("%s/sys/bus/event_source/devices/*", root), 0, NULL,
	&units);
  for (size_t i = 0; i < units.gl_pathc; i++)
    {
      const char *directory = units.gl_pathv[i];
      struct pmu unit = { .name = keep_format ("%s", lbasename (directory)),
			  .cpus = read_line (directory, "cpus") };

      if (strncmp (unit.name, "arm_spe", strlen ("arm_spe")) == 0)
	{
	  uint64_t least = atol (read_line (directory, "caps/min_interval"));

	  machine->min_spe_period = MAX (machine->min_spe_period, least);
	  unit.cpus = read_line (directory, "cpumask");
	  AFDO_VEC_PUSH (machine->spe_units, unit);
	}
      else if (strcmp (unit.name, "cs_etm") == 0)
	machine->has_etm = true;
      else if (strcmp (unit.name, "cpu") == 0 || has_file (directory, "cpus"))
	add_counters (machine, unit, directory);
    }
  globfree (&units);
}

bool
machine_lacks_some_spe (const struct machine *machine)
{
  struct cpu_list served = { 0 };
  const size_t size = sizeof served.sets;

  AFDO_VEC_FOR_EACH (unit, machine->spe_units)
    {
      if (*unit->cpus == '\0')
	return false;
      cpu_list_add (&served, unit->cpus);
    }
  CPU_AND_S (size, served.sets, served.sets, machine->online.sets);
  return !CPU_EQUAL_S (size, served.sets, machine->online.sets);
}
