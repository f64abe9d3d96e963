/* The life of a guest thread, as the kernel would report it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "tasks.h"

#include "records.h"

#include <signal.h>
#include <unistd.h>

#define FIRST_PID 4001

/* The room for a task's name, with its terminator.  */
#define COMM_SIZE 16

/* Tell of the SPE data that TASK has produced since this was last done.  */

static void
announce_aux (struct session *session, struct task *task)
{
  struct aux_buffer *aux = &session->aux[task->cpu];
  uint64_t words[]
    = { aux->offset + aux->announced, aux->size - aux->announced,
	aux->collided ? PERF_AUX_FLAG_COLLISION : 0 };

  if (aux->size == aux->announced)
    return;
  record_side_band (session, task, PERF_RECORD_AUX, 0, words,
		    ARRAY_SIZE (words), NULL);
  aux->announced = aux->size;
  aux->collided = false;
}

/* Move the contents of AUX to the output.  TID is the thread that it serves,
   if it does not serve a CPU.  */

static void
drain_aux (struct session *session, struct aux_buffer *aux, uint32_t tid)
{
  if (aux->size == 0)
    return;

  bool per_thread = session->settings.attribution == ATTRIBUTION_THREAD;
  uint64_t header[AUXTRACE_RECORD_SIZE / 8]
    = { PAIR (RECORD_AUXTRACE, AUXTRACE_RECORD_SIZE << 16),
	aux->size,
	aux->offset,
	START_TICKS + session->clock,
	PAIR (aux->index, per_thread ? tid : UINT32_MAX),
	per_thread ? UINT32_MAX : aux->index };
  uint8_t *place = session_reserve (session, sizeof header + aux->size);

  memcpy (place, header, sizeof header);
  memcpy (place + sizeof header, aux->data, aux->size);
  if (session->n_payloads < MAX_AUX_PAYLOADS)
    session->payloads[session->n_payloads++]
      = session->written + session->buffered;
  else
    session_fail (session, FAILURE_PAYLOADS);
  session_commit (session, sizeof header + aux->size);

  aux->offset += aux->size;
  aux->size = aux->announced = 0;
  record_raw (session, RECORD_FINISHED_ROUND, 0, "", 0);
}

void
task_add_aux (struct session *session, struct task *task, const void *record,
	      size_t size)
{
  struct aux_buffer *aux = &session->aux[task->cpu];

  if (size > sizeof aux->data - aux->size)
    {
      announce_aux (session, task);
      drain_aux (session, aux, task->tid);
    }
  memcpy (aux->data + aux->size, record, size);
  aux->size += size;
}

/* Record that TASK takes its CPU from the idle task, or if MISC says so that
   it gives it back.  */

static void
record_switch (struct session *session, const struct task *task, uint16_t misc)
{
  const struct task idle = { .cpu = task->cpu };
  const uint64_t idle_ids = 0, task_ids = PAIR (task->pid, task->tid);

  if (session->settings.source != SOURCE_SPE)
    return;
  if (session->settings.attribution == ATTRIBUTION_SWITCH)
    record_side_band (session, task, PERF_RECORD_SWITCH, misc, &task_ids, 0,
		      NULL);
  else if (session->settings.attribution == ATTRIBUTION_CPU_WIDE)
    {
      /* Each side writes a record that names the other.  */
      bool out = misc & PERF_RECORD_MISC_SWITCH_OUT;
      record_side_band (
	session, out ? task : &idle, PERF_RECORD_SWITCH_CPU_WIDE,
	PERF_RECORD_MISC_SWITCH_OUT, out ? &idle_ids : &task_ids, 1, NULL);
      record_side_band (session, out ? &idle : task,
			PERF_RECORD_SWITCH_CPU_WIDE, 0,
			out ? &task_ids : &idle_ids, 1, NULL);
    }
}

static void
switch_out (struct session *session, struct task *task)
{
  announce_aux (session, task);
  record_switch (session, task, PERF_RECORD_MISC_SWITCH_OUT);
}

void
task_migrate (struct session *session, struct task *task)
{
  uint32_t choice = task->cpu % CPUS_PER_TASK;

  if (session->settings.attribution == ATTRIBUTION_THREAD)
    return;

  switch_out (session, task);
  task->cpu += (choice + 1) % CPUS_PER_TASK - choice;
  record_switch (session, task, 0);
}

/* Add a record of TYPE, FORK or EXIT, for TASK.  */

static void
record_task (struct session *session, const struct task *task, uint32_t type)
{
  uint64_t words[]
    = { PAIR (task->pid, task->parent), PAIR (task->tid, task->parent),
	START_TIME + session->clock + 1 };

  record_side_band (session, task, type, 0, words, ARRAY_SIZE (words), NULL);
}

/* Record how TASK came to be.  */

static void
record_birth (struct session *session, const struct task *task)
{
  uint64_t ids = PAIR (task->pid, task->tid);

  if (task->parent != 0)
    record_task (session, task, PERF_RECORD_FORK);
  else
    {
      char comm[COMM_SIZE] = "";
      strncat (comm, strrchr (session->program, '/') + 1, sizeof comm - 1);
      record_side_band (session, task, PERF_RECORD_COMM,
			PERF_RECORD_MISC_COMM_EXEC, &ids, 1, comm);
    }

  record_switch (session, task, 0);
  if (session->settings.source == SOURCE_SPE)
    record_side_band (session, task, PERF_RECORD_ITRACE_START, 0, &ids, 1,
		      NULL);
}

/* Return a free slot of SESSION, or NULL.  On the way, end the tasks of
   processes that have gone.  */

static struct task *
find_slot (struct session *session)
{
  for (uint32_t i = 0; i < session->n_slots; i++)
    {
      struct task *task = &session->tasks[i];
      if (task->host_pid != 0 && kill (task->host_pid, 0) != 0)
	task_finish (session, task);
      if (task->host_pid == 0)
	return task;
    }
  if (session->n_slots < MAX_LIVE_TASKS)
    return &session->tasks[session->n_slots++];
  return NULL;
}

struct task *
task_start (struct session *session, uint32_t pid, uint32_t parent)
{
  struct task *task = find_slot (session);
  if (!task)
    return NULL;

  uint32_t number = session->n_started++;
  task->host_pid = getpid ();
  task->tid = FIRST_PID + number;
  task->pid = pid ? pid : task->tid;
  task->parent = pid ? pid : parent;
  task->cpu = (task - session->tasks) * CPUS_PER_TASK;

  /* A CPU's stream goes on from one task to the next; a thread's is new.  */
  struct aux_buffer *aux = &session->aux[task->cpu];
  for (unsigned i = 0; i < CPUS_PER_TASK; i++)
    aux[i].index = task->cpu + i;
  if (session->settings.attribution == ATTRIBUTION_THREAD)
    {
      aux->index = number;
      aux->offset = 0;
    }

  record_birth (session, task);
  return task;
}

void
task_finish (struct session *session, struct task *task)
{
  switch_out (session, task);
  if (session->settings.attribution == ATTRIBUTION_THREAD)
    drain_aux (session, &session->aux[task->cpu], task->tid);
  record_task (session, task, PERF_RECORD_EXIT);
  task->host_pid = 0;
}

void
task_finish_all (struct session *session)
{
  for (uint32_t i = session->n_slots; i-- > 0;)
    if (session->tasks[i].host_pid != 0)
      task_finish (session, &session->tasks[i]);
  for (uint32_t cpu = 0; cpu < session->n_slots * CPUS_PER_TASK; cpu++)
    drain_aux (session, &session->aux[cpu], 0);
}
