/* Spreading independent tasks over threads.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

/* A thread's stack and malloc arena reserve much that they never touch.  */
#define ADDRESS_SPACE_PER_JOB (256 << 20)

struct task_queue
{
  afdo_task_fn *task;
  void *context;
  size_t n_tasks;
  atomic_size_t next_task;
  atomic_uint next_worker;
  atomic_bool failed;
};

static void *
run_worker (void *argument)
{
  struct task_queue *queue = argument;
  unsigned worker = queue->next_worker++;

  while (!queue->failed)
    {
      size_t index = queue->next_task++;
      if (index >= queue->n_tasks)
	break;
      if (!queue->task (queue->context, worker, index))
	queue->failed = true;
    }
  return NULL;
}

bool
afdo_parallel_for (unsigned jobs, size_t n_tasks, afdo_task_fn *task,
		   void *context)
{
  struct task_queue queue
    = { .task = task, .context = context, .n_tasks = n_tasks };
  pthread_t threads[AFDO_MAX_JOBS];
  size_t wanted = MIN (MIN (jobs, n_tasks), AFDO_MAX_JOBS);
  size_t started = 0;

  /* If the system refuses a thread, the others do its share.  */
  while (started + 1 < wanted
	 && pthread_create (&threads[started], NULL, run_worker, &queue) == 0)
    started++;
  run_worker (&queue);
  while (started > 0)
    pthread_join (threads[--started], NULL);
  return !queue.failed;
}

unsigned
afdo_default_jobs (void)
{
  unsigned jobs = AFDO_MAX_JOBS;
  cpu_set_t allowed;
  struct rlimit space;

  /* This fails only where there are more processors than a set can hold.  */
  if (sched_getaffinity (0, sizeof allowed, &allowed) == 0)
    jobs = CPU_COUNT (&allowed);
  if (getrlimit (RLIMIT_AS, &space) == 0)
    jobs = MIN (jobs, MAX (space.rlim_cur / ADDRESS_SPACE_PER_JOB, 1));
  return jobs;
}
