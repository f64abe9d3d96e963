/* Decoding and counting one part of an ETM trace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_TASK_H
#define AFDO_ETM_TASK_H

#include "capture/etm/etm_capture.h"

/* The part of SPAN from START on.  That of the next task starts at CUT.  */

struct etm_task
{
  struct etm_span span;
  uint64_t start;
  uint64_t cut;

  /* In frames, the source whose bytes come first.  */
  unsigned id;
};

/* What one thread keeps from task to task.  */
struct etm_worker;

extern struct etm_worker *etm_worker_new (struct etm_capture *capture);
extern void etm_worker_free (struct etm_worker *worker);

/* Do TASK with WORKER, and count on SHARED.  */
extern bool etm_worker_run (struct etm_worker *worker,
			    struct capture_worker *shared,
			    const struct etm_task *task);

/* Return where WORKER has counted.  */
extern const struct etm_counter *
etm_worker_counter (const struct etm_worker *worker);

#endif /* AFDO_ETM_TASK_H */
