/* Spreading independent tasks over threads.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PARALLEL_H
#define AFDO_PARALLEL_H

#include "support/system.h"

/* The most threads that one piece of work may use.  */
#define AFDO_MAX_JOBS 1024

/* Do task number INDEX.  WORKER is below the number of jobs, and no two
   tasks with the same WORKER run at once.  Return false on failure.  */
typedef bool afdo_task_fn (void *context, unsigned worker, size_t index);

/* Run TASK for each index below N_TASKS on up to JOBS threads, the caller's
   included, which has the first.  Tasks are taken in order, and none after one
   has failed.  Return true if none failed.  */
extern bool afdo_parallel_for (unsigned jobs, size_t n_tasks,
			       afdo_task_fn *task, void *context);

/* Likewise for tasks that call afdo_parallel_for themselves.  No more than
   JOBS threads are at work in all, and one that is done joins those loops.  */
extern bool afdo_parallel_nest (unsigned jobs, size_t n_tasks,
				afdo_task_fn *task, void *context);

/* Return the number of processors that this process may use, or fewer if its
   address space is too small for so many threads.  */
extern unsigned afdo_default_jobs (void);

#endif /* AFDO_PARALLEL_H */
