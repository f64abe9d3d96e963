/* What the kernel says about the hardware that can take samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/machine.h"

#include <assert.h>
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

/* Return, in new memory, the first word in the file NAME of DIRECTORY, or "".
 */

static char *
read_word (const char *directory, const char *name)
{
  char *path = concat (directory, "/", name, NULL), *word = NULL;
  FILE *stream = fopen (path, "r");
  bool found = stream && fscanf (stream, "%ms", &word) == 1;

  free (path);
  if (stream)
    fclose (stream);
  return found ? word : xstrdup ("");
}

/* Likewise for a number, or 0.  */

static long
read_number (const char *directory, const char *name)
{
  char *word = read_word (directory, name);
  long number = strtol (word, NULL, 10);

  free (word);
  return number;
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

static bool
has_file (const char *directory, const char *name)
{
  char *path = concat (directory, "/", name, NULL);
  bool found = access (path, F_OK) == 0;

  free (path);
  return found;
}

/* Add to UNITS the one that the directory UNIT describes, whose file CPUS
   lists its CPUs.  */

static void
add_unit (pmu_vec *units, const char *unit, const char *cpus)
{
  AFDO_VEC_PUSH (*units, (struct pmu){ .name = xstrdup (lbasename (unit)),
				       .cpus = read_word (unit, cpus) });
}

static void
free_units (pmu_vec *units)
{
  AFDO_VEC_FOR_EACH (unit, *units)
    {
      free (unit->name);
      free (unit->cpus);
    }
  AFDO_VEC_FREE (*units);
}

/* Return the raw code for taken branches on the x86 cores that the directory
   UNIT describes, or 0.  */

static unsigned
find_taken_code (const char *unit)
{
  const char *name = lbasename (unit);
  bool small = strcmp (name, "cpu") != 0 && strcmp (name, "cpu_core") != 0;
  char *model = read_word (unit, "caps/pmu_name");
  unsigned code = *model ? 0 : AMD_TAKEN_BRANCHES;

  for (size_t i = 0; i < ARRAY_SIZE (intel_models); i++)
    if (strncmp (model, intel_models[i].name, strlen (intel_models[i].name))
	== 0)
      code = (small || !intel_models[i].big ? intel_models[i].small
					    : intel_models[i].big);
  free (model);
  return code;
}

/* Add the counters of a kind of core, which the directory UNIT describes, to
   MACHINE.  */

static void
add_counters (struct machine *machine, const char *unit)
{
  /* On x86 the units are called cpu, cpu_core and cpu_atom, and only Intel's
     driver names its model.  */
  machine->is_arm = strncmp (lbasename (unit), "cpu", 3) != 0;
  add_unit (&machine->counters, unit, "cpus");
  if (read_number (unit, "caps/branches") <= 0)
    return;

  if (!machine->is_arm)
    machine->counters.items[machine->counters.length - 1].taken_code
      = find_taken_code (unit);
  add_unit (&machine->stack_counters, unit, "cpus");
  if (machine->is_arm)
    {
      /* BRB_FILTRATE, which few releases of perf know by name.  */
      machine->stacks = "BRBE";
      machine->taken_branches = "r811f";
    }
  else if (has_file (unit, "events/branch-brs"))
    {
      machine->stacks = "BRS";
      machine->has_brs = true;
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
  char *online = read_word (root, "sys/devices/system/cpu/online");
  glob_t units = { 0 };

  *machine = (struct machine){
    .paranoia = read_number (root, "proc/sys/kernel/perf_event_paranoid")
  };
#ifdef __aarch64__
  machine->is_arm = *root == '\0';
#endif
  cpu_list_add (&machine->online, online);
  glob (pattern, 0, NULL, &units);
  for (size_t i = 0; i < units.gl_pathc; i++)
    {
      const char *unit = units.gl_pathv[i], *name = lbasename (unit);

      if (is_spe_unit (name))
	{
	  uint64_t least = read_number (unit, "caps/min_interval");
	  machine->min_spe_period = MAX (machine->min_spe_period, least);
	  add_unit (&machine->spe_units, unit, "cpumask");
	}
      else if (strcmp (name, "cs_etm") == 0)
	machine->has_etm = true;
      else if (strcmp (name, "cpu") == 0 || has_file (unit, "cpus"))
	add_counters (machine, unit);
    }
  globfree (&units);
  free (pattern);
  free (online);
}

void
machine_free (struct machine *machine)
{
  free_units (&machine->counters);
  free_units (&machine->stack_counters);
  free_units (&machine->spe_units);
}

void
machine_drop_spe_unit (struct machine *machine, const struct pmu *unit)
{
  pmu_vec *units = &machine->spe_units;
  size_t index = unit - units->items;

  assert (index < units->length);
  free (unit->name);
  free (unit->cpus);
  memmove (&units->items[index], unit + 1,
	   (--units->length - index) * sizeof *unit);
}

bool
machine_lacks_on_some (const struct machine *machine, const pmu_vec *units)
{
  struct cpu_list served = { 0 };
  const size_t size = sizeof served.sets;

  AFDO_VEC_FOR_EACH (unit, *units)
    {
      if (*unit->cpus == '\0')
	return false;
      cpu_list_add (&served, unit->cpus);
    }
  CPU_AND_S (size, served.sets, served.sets, machine->online.sets);
  return !CPU_EQUAL_S (size, served.sets, machine->online.sets);
}
