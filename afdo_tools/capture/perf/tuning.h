/* The tuning numbers of the reader of perf.data.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_TUNING_H
#define AFDO_PERF_TUNING_H

/* None of these changes a profile.  They trade time against memory, and decide
   how late a record may come in a pipe.  */

/* The bytes of memory in a block of records.  It must hold several of the
   longest, which has 64 KiB.  Not tuned.  */
#define PERF_BLOCK_SIZE (256 * 1024)

/* How much to read after stepping over a payload, since another one may well
   come next: a page.  */
#define SMALL_READ 4096

/* Everything waits for at least this many more bytes, whatever the round
   markers say, which makes small captures immune to wrong ones.  That is four
   of perf's default buffers.  */
#define SHORTEST_WAIT (2 << 20)

/* The most blocks that wait in their own memory.  Not tuned.  */
#define WINDOW_BLOCKS 32

/* A pipe that has gone this far without a marker has none; that is a round of
   512 of perf's default buffers.  Nothing in it then waits for more than
   MARKERLESS_WAIT bytes, which can stay in memory.  */
#define LONGEST_ROUND (256 << 20)
#define MARKERLESS_WAIT (12 << 20)

/* Payloads are decoded when the decoder has been given this many records, and
   those of a pipe also when this many of their bytes are due.  Not tuned.  */
#define TRACE_RECORD_BATCH 16384
#define PAYLOAD_BATCH (8 << 20)

/* One thread reads at a time, and cannot keep more than these busy.  Not
   tuned; a bare read takes a sixth of the time of a whole conversion.  */
#define MAX_COUNTING_THREADS 8

#endif /* AFDO_PERF_TUNING_H */
