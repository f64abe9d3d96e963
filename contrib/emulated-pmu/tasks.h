/* The life of a guest thread, as the kernel would report it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_TASKS_H
#define PMU_TASKS_H

#include "session.h"

/* The callers of all these hold the lock of SESSION.  */

/* Start a task in this QEMU process.  It is a thread of the guest process
   PID, or if that is 0 a new process, forked from PARENT unless that is 0
   too.  Return NULL if there are too many.  */
extern struct task *task_start (struct session *session, uint32_t pid,
				uint32_t parent);

/* Move TASK to its other CPU, unless it has a stream of its own.  */
extern void task_migrate (struct session *session, struct task *task);

/* Add the SIZE bytes at RECORD to the SPE data of TASK.  */
extern void task_add_aux (struct session *session, struct task *task,
			  const void *record, size_t size);

/* End TASK and free its slot.  */
extern void task_finish (struct session *session, struct task *task);

/* End every task, and add all the SPE data that is left to the output.  */
extern void task_finish_all (struct session *session);

#endif /* PMU_TASKS_H */
