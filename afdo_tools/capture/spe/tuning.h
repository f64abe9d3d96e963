/* The tuning numbers for reading SPE data.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SPE_TUNING_H
#define AFDO_SPE_TUNING_H

/* These bear on speed and memory, and never on a count.  They are round
   guesses.  */

/* The bytes of a run that make one task, and those read at a time.  */
#define SPE_TASK_SIZE (1024 * 1024)
#define SPE_READ_SIZE (256 * 1024)

/* The records that are decoded, and then counted, at a time.  */
#define SPE_BATCH_SIZE 256

/* How far past a cut to look for the start of a record.  */
#define BOUNDARY_SEARCH_SIZE 2048

/* The layouts of records that are remembered.  */
#define MAX_LAYOUTS 64

/* The distinct records that a thread holds back, and the bits of their hash.
 */
#define MAX_BUCKETS 8192
#define SLOT_BITS 15

#endif /* AFDO_SPE_TUNING_H */
