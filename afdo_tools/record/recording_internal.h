/* What the files behind recording.h share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_RECORDING_INTERNAL_H
#define AFDO_RECORDING_INTERNAL_H

#include "record/core/cpu_list.h"
#include "record/recording.h"
#include "record/tuning.h"

/* The first argument with which this program records bursts.  Their rate
   follows, and then -o and the rest as for perf.  */
#define RECORD_BURSTS_WORD "--record-bursts"

/* Return the period of RECORDING, for a source whose own is USUAL.  */

static inline uint64_t
recording_period (const struct recording *recording, uint64_t usual)
{
  return recording->period
	   ?: MAX ((uint64_t) (usual / recording->rate + 0.5), 1);
}

/* The counters or the SPE of one kind of core.  */

struct pmu
{
  const char *name;

  /* Its CPUs, as in "0-3,8", or "" if the kernel does not say.  */
  const char *cpus;

  /* On x86, the raw code of its event for taken branches, or 0 if that is not
     known.  */
  unsigned taken_code;
};

typedef AFDO_VEC (struct pmu) pmu_vec;

/* What the kernel says about the hardware that can take samples.  */

struct machine
{
  /* The counters, which most virtual machines lack, those among them that can
     keep branch stacks, and the SPE units.  */
  pmu_vec counters, stack_counters, spe_units;

  bool is_arm, has_etm;

  /* The name of the hardware that keeps branch stacks, or NULL.  */
  const char *stacks;

  /* An event that counts taken branches on such hardware, and true if it can
     be asked to be precise.  */
  const char *taken_branches;
  bool precise;

  /* True for AMD's BRS, which samples only that event, at a fixed period.  */
  bool has_brs;

  /* The lowest period that suits all the SPE units.  */
  uint64_t min_spe_period;

  struct cpu_list online;

  /* The values of kernel.perf_event_paranoid and kernel.yama.ptrace_scope.  */
  long paranoia, ptrace_scope;
};

/* Fill *MACHINE, which is all zeros, from /sys and /proc, or from their copies
   under the directory that AFDO_KERNEL_ROOT names.  */
extern void machine_read (struct machine *machine);

/* Return true if MACHINE has a CPU that none of its SPE units serves.  */
extern bool machine_lacks_some_spe (const struct machine *machine);

/* Add to LIST the CPUs that TEXT names, in the kernel's notation.  */
extern void cpu_list_add (struct cpu_list *list, const char *text);

/* Return NULL if perf, which is WORDS, can record a command that does nothing.
   If not, return all that it said, and set *ERROR to 0 or to the error that
   kept it from starting.  */
extern const char *trial_refusal (command_words *words, int *error);

/* Return true if perf, which is WORDS, records a busy loop on the list of CPUS
   and gets no sample, branch stack or AUX data of those CPUs, whichever it
   asks for.  An empty list allows any.  */
extern bool trial_gets_nothing (command_words *words, const char *cpus);

/* If ARGV are the words with which perf runs that loop, be it and exit.  */
extern void trial_keep_busy (char **argv);

#endif /* AFDO_RECORDING_INTERNAL_H */
