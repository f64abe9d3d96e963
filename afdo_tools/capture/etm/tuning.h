/* The tuning numbers for reading ETM traces.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_TUNING_H
#define AFDO_ETM_TUNING_H

/* The bytes of a long span that make one task, and those read at a time.  */
#define ETM_TASK_SIZE (256 * 1024)
#define ETM_CHUNK_SIZE (16 * 1024)

/* How far past a cut to look for a frame that names its source.  A task that
   has passed its cut also reads this much at a time, as it may soon be done.
 */
#define ETM_SEARCH_SIZE 1024

/* The most branches that wait for an address to bear them out.  */
#define ETM_MAX_PENDING 1024

/* The most events that wait for speculation to end.  */
#define MAX_WAITING_EVENTS 4096

#endif /* AFDO_ETM_TUNING_H */
