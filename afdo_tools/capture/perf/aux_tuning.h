/* The tuning numbers for reading AUX data.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_AUX_TUNING_H
#define AFDO_AUX_TUNING_H

/* The most threads, or processes, among which an address is looked for, and
   the most changes of mappings within a span that are gone back over.  Not
   tuned: they only bound the time that one search can take.  */
#define MAX_CANDIDATES 1024
#define MAX_STEPS_BACK 256

/* The answers of such searches that are remembered.  Not tuned: a thread
   seldom alternates among more files.  */
#define N_RECENT_OWNERS 8

/* So many tasks are done before more are planned, to bound their memory.  */
#define TASK_BATCH 65536

#endif /* AFDO_AUX_TUNING_H */
