/* Spreading independent tasks over threads.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/parallel.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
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
  sem_t *turns;
};

/* Within afdo_parallel_nest, how many more threads may be at work, and else
   NULL.  A thread that waits for others gives up its turn.  */
static _Thread_local sem_t *turns;

static void
begin_turn (void)
{
  while (turns && sem_wait (turns) != 0)
    continue;
}

static void
end_turn (void)
{
  if (turns)
    sem_post (turns);
}

/* Return the number of the next task of QUEUE, which may be past its last.  */

static size_t
take_task (struct task_queue *queue)
{
  return queue->failed ? queue->n_tasks : queue->next_task++;
}

/* As WORKER, do task number INDEX of QUEUE, and whichever come next.  */

static void
run_worker (struct task_queue *queue, unsigned worker, size_t index)
{
  for (; index < queue->n_tasks; index = take_task (queue))
    if (!queue->task (queue->context, worker, index))
      queue->failed = true;
  end_turn ();
}

static void *
run_thread (void *argument)
{
  struct task_queue *queue = argument;

  turns = queue->turns;
  begin_turn ();
  run_worker (queue, queue->next_worker++, take_task (queue));
  return NULL;
}

bool
afdo_parallel_for (unsigned jobs, size_t n_tasks, afdo_task_fn *task,
		   void *context)
{
  struct task_queue queue = { .task = task,
			      .context = context,
			      .n_tasks = n_tasks,
			      .next_task = 1,
			      .next_worker = 1,
			      .turns = turns };
  pthread_t threads[AFDO_MAX_JOBS];
  size_t wanted = MIN (MIN (jobs, n_tasks), AFDO_MAX_JOBS);
  size_t started = 0;

  /* If the system refuses a thread, the others do its share.  */
  while (started + 1 < wanted
	 && pthread_create (&threads[started], NULL, run_thread, &queue) == 0)
    started++;
  run_worker (&queue, 0, 0);
  while (started > 0)
    pthread_join (threads[--started], NULL);
  begin_turn ();
  return !queue.failed;
}

bool
afdo_parallel_nest (unsigned jobs, size_t n_tasks, afdo_task_fn *task,
		    void *context)
{
  sem_t spare;

  assert (!turns);
  sem_init (turns = &spare, false, jobs - 1);
  bool ok = afdo_parallel_for (jobs, n_tasks, task, context);
  sem_destroy (&spare);
  turns = NULL;
  return ok;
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
