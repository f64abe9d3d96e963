/* What the kernel says about the hardware that can take samples.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_H
#define AFDO_MACHINE_H

#include "record/recording.h"

#include <sched.h>

/* A set of CPUs, with room for as many as Linux allows.  */

struct cpu_list
{
  cpu_set_t sets[8192 / CPU_SETSIZE];
};

/* The counters or the SPE of one kind of core.  */

struct pmu
{
  char *name;

  /* Its CPUs, as in "0-3,8", or "" if the kernel does not say.  */
  char *cpus;

  /* On x86, the raw code of its event for taken branches, or 0 if that is not
     known.  */
  unsigned taken_code;
};

typedef AFDO_VEC (struct pmu) pmu_vec;

struct machine
{
  /* The counters, which most virtual machines lack, and those among them that
     can keep branch stacks.  */
  pmu_vec counters;
  pmu_vec stack_counters;

  bool is_arm;

  /* The name of the hardware that keeps branch stacks, or NULL.  */
  const char *stacks;

  /* An event that counts taken branches on such hardware, and true if it can
     be asked to be precise.  */
  const char *taken_branches;
  bool precise;

  /* True for AMD's BRS, which samples only that event, at a fixed period.  */
  bool has_brs;

  /* The SPE units, and the lowest period that suits them all.  */
  pmu_vec spe_units;
  uint64_t min_spe_period;

  struct cpu_list online;

  /* Whether it can trace with CoreSight.  */
  bool has_etm;

  /* The value of kernel.perf_event_paranoid.  */
  long paranoia;
};

/* Return true if the unit NAME is one of SPE.  */

static inline bool
is_spe_unit (const char *name)
{
  return strncmp (name, "arm_spe", strlen ("arm_spe")) == 0;
}

/* Fill *MACHINE from /sys and /proc, or from their copies under the directory
   that AFDO_KERNEL_ROOT names.  */
extern void machine_read (struct machine *machine);

extern void machine_free (struct machine *machine);

/* Return true if MACHINE has a CPU that none of UNITS serves.  */
extern bool machine_lacks_on_some (const struct machine *machine,
				   const pmu_vec *units);

/* Take UNIT, which is one of its SPE units, out of MACHINE.  */
extern void machine_drop_spe_unit (struct machine *machine,
				   const struct pmu *unit);

/* Add to LIST the CPUs that TEXT names, in the kernel's notation.  */
extern void cpu_list_add (struct cpu_list *list, const char *text);

/* Return true if LIST has CPU.  */

static inline bool
cpu_list_has (const struct cpu_list *list, uint32_t cpu)
{
  return CPU_ISSET_S (cpu, sizeof list->sets, list->sets);
}

#endif /* AFDO_MACHINE_H */
