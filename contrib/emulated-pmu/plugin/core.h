/* The processor that one guest thread runs on, and its PMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_CORE_H
#define PMU_CORE_H

#include "frames.h"
#include "predictor.h"
#include "records.h"

/* The model of time.  Each instruction waits for the one before, and takes
   one cycle unless it is named here.  One load in SLOW_LOAD_SHARE, chosen by
   its place in the file, always misses the cache.  */
#define LOAD_CYCLES 2
#define SLOW_LOAD_CYCLES 30
#define SLOW_LOAD_SHARE 16
#define DIVIDE_CYCLES 12
#define MISPREDICT_CYCLES 12

#define NEVER UINT64_MAX

struct core
{
  struct session *session;
  struct task *task;

  /* A copy of the session's settings, for speed.  */
  struct settings settings;

  /* The cycles run so far, and how many of them the session's clock has.  */
  uint64_t cycles;
  uint64_t cycles_reported;

  /* The cycle at which the task moves to its other CPU.  */
  uint64_t slice_end;

  /* The events until the next sample, that one included.  */
  int64_t countdown;
  uint64_t random_state;

  /* For SPE: where the last taken branch went, and for how many operations
     past the next sample the last one stays in flight.  */
  uint64_t previous_target;
  int64_t in_flight;

  /* For the others: the cycle at which a pending interrupt arrives, and a
     ring of the last of the N_BRANCHES taken branches.  */
  uint64_t interrupt_cycle;
  uint64_t n_branches;
  struct perf_branch_entry branches[MAX_STACK_DEPTH];

  /* The cycle at which the last of those was taken.  */
  uint64_t branch_cycle;

  struct predictor predictor;
  struct frames frames;
};

/* How a block ended.  */

struct outcome
{
  /* The address that ran next, and the one that the predictor expected.  */
  uint64_t next;
  uint64_t predicted;

  bool taken;
  bool mispredicted;
};

/* Return a core for a new task, or NULL on failure.  PID and PARENT are as
   for task_start, and the caller holds the lock of SESSION.  */
extern struct core *core_start (struct session *session, uint32_t pid,
				uint32_t parent);

/* Return the next random number after *STATE, by SplitMix64.  */
extern uint64_t next_random (uint64_t *state);

/* Add the next sampling interval to CORE's countdown, and return it.  */
extern int64_t core_reload (struct core *core);

/* Take the session's lock, and bring its clock up to date with CORE.  */
extern void core_lock (struct core *core);

/* Return how BLOCK ended, given that CORE went on to NEXT, and learn from it.
   If a signal or its end came between the two, no branch is seen: forget the
   earlier ones too, so that no run of code is made up.  */

static inline struct outcome
core_resolve (struct core *core, const struct block *block, uint64_t next)
{
  bool falls = next == block->end && block->exit <= OP_CONDITIONAL;
  bool taken = !falls && (next == block->target || is_indirect (block->exit));

  if (!falls && !taken)
    {
      core->n_branches = core->previous_target = 0;
      return (struct outcome){ .next = block->end };
    }

  uint64_t predicted = predictor_guess (&core->predictor, block->exit,
					block->end, block->target);
  predictor_learn (&core->predictor, block->exit, block->end, next);
  return (struct outcome){ next, predicted, taken, predicted != next };
}

/* Let CORE's SPE unit, or its counter and branch stack, see BLOCK retire
   and execution go on at NEXT.  */

typedef void retire_fn (struct core *core, const struct block *block,
			uint64_t next);

extern retire_fn spe_retire;
extern retire_fn counter_retire;

#endif /* PMU_CORE_H */
