/* The processor that one guest thread runs on, and its PMU.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "core.h"

#include "tasks.h"

/* The cycles that a task stays on one CPU.  */
#define TIME_SLICE 4000000

/* The most by which jitter changes an interval, either way.  SPE has a
   random byte for this.  */
#define MAX_JITTER 128

/* SPE's driver rounds the period down to a multiple of this, and leaves the
   one that was asked for in the file.  */
#define SPE_PERIOD_STEP 256

uint64_t
next_random (uint64_t *state)
{
  uint64_t value = *state += 0x9e3779b97f4a7c15;

  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

int64_t
core_reload (struct core *core)
{
  uint64_t interval = core->settings.period;

  if (core->settings.jitter)
    {
      uint64_t reach = MIN (interval / 2, MAX_JITTER);
      interval += next_random (&core->random_state) % (2 * reach + 1) - reach;
    }
  core->countdown += interval;
  return interval;
}

struct core *
core_start (struct session *session, uint32_t pid, uint32_t parent)
{
  struct task *task = task_start (session, pid, parent);
  struct core *core = task ? calloc (1, sizeof *core) : NULL;

  if (!core)
    {
      session_fail (session, FAILURE_TASKS);
      return NULL;
    }
  core->session = session;
  core->task = task;
  core->settings = session->settings;
  if (core->settings.source == SOURCE_SPE
      && core->settings.period > SPE_PERIOD_STEP)
    core->settings.period &= -SPE_PERIOD_STEP;
  core->slice_end = TIME_SLICE;
  core->interrupt_cycle = NEVER;
  core->random_state = session->settings.seed ^ (uint64_t) task->tid << 32;
  core_reload (core);
  return core;
}

void
core_lock (struct core *core)
{
  session_lock (core->session);
  core->session->clock += core->cycles - core->cycles_reported;
  core->cycles_reported = core->cycles;

  if (core->cycles >= core->slice_end)
    {
      task_migrate (core->session, core->task);
      core->slice_end = core->cycles + TIME_SLICE;
    }
}
