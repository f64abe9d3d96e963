/* The tuning numbers of bursts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BURSTS_TUNING_H
#define AFDO_BURSTS_TUNING_H

/* Overlaps are means over the tuned programs of contrib/benchmarks.  They and
   the times are from a KVM guest on an AMD EPYC of family 25.  */

/* The budget.  T seconds into a run, a thread is held for the share
   STEADY_SHARE + (EARLY_SECONDS / (T + EARLY_SECONDS))^2 of the time.  That
   adds up to 4 seconds of the first 60, and leaves some of a slowdown of 10%
   for the clock, and for filling the caches again.  */
#define STEADY_SHARE 0.05
#define EARLY_SECONDS 1.0

/* The budget goes by the mean cost of about so many bursts, so that the time
   between two says little about the code.  Not tuned.  */
#define COSTS_IN_MEAN 32

/* Nanoseconds.  A tick and the switch to us take 12 microseconds.  */
#define TICK_PERIOD 1000003

/* Each CPU's buffer holds 8,000 context switches, and is emptied after so many
   nanoseconds.  */
#define RING_SIZE (256 << 10)
#define DRAIN_PERIOD 10000000

/* A thread was preempted at once if its delay is at most DELAY_SLACK times the
   least of LEAST_DELAYS or more.  Of such delays, 80% are within 15% of the
   median.  */
#define DELAY_SLACK 2
#define LEAST_DELAYS 8

/* After so many ticks with no such thread, a burst is given up.  Not tuned. */
#define MAX_FAILURES 32

/* The taken branches in a burst.  Its log fills whole pages.  For the same
   budget, 4,096 give 0.015 less overlap.  */
#define BURST_LENGTH (1 << 14)

/* Of a burst that ends early, the first of so many parts is used.  Not
   tuned.  */
#define CUT_BURST_PARTS 4

/* What is written of a burst: 26 KB, or more where bursts are rare.  That is
   about a megabyte a second, or 0.4 for each CPU.  Not tuned.  */
#define LEAST_STACKS 32
#define TICKS_PER_STACK 2
#define STACK_RANGES 32

/* Until a burst has been timed, code is taken to run at so many bytes a
   nanosecond, and it never runs at more than the second number.  To weigh all
   ranges alike loses 0.02 of overlap.  */
#define BYTES_PER_NANOSECOND 16
#define MAX_SPEED 64

/* A burst is timed if that takes at most so many hits of breakpoints, at 3.6
   microseconds each.  32 loses 0.03 of overlap.  */
#define MAX_HITS 256

/* In nanoseconds: how far the cost of a hit may be from what was measured, and
   how much longer other code in a breakpoint's line of the cache may take.  */
#define HIT_ERROR 150
#define LINE_DELAY 6
#define LINE_SIZE 64

/* A timed burst has so many branches, and its thread runs them within so many
   seconds.  The cost of a hit is known from so many.  Not tuned.  */
#define LEAST_TIMED_LENGTH 2048
#define TIMING_SECONDS 0.02
#define TRIAL_HITS 9

/* The program's memory is copied in chunks of this size, or in pages if those
   are larger.  With 4 KiB, bzip2 and pugixml fault 6 to 10 times as often.  Up
   to KEPT_CHUNKS are filled again for the next burst.  The last number bounds
   a burst's time, at 40 microseconds a fault.  */
#define CHUNK_SIZE 16384
#define KEPT_CHUNKS 256
#define MAX_CHUNKS 1024

/* The room for translated code.  AArch64's jumps reach four times as far.  */
#define CODE_SIZE (32 << 20)

/* The most runs of code that are translated at one trap.  On cc1, 1 gives 280
   traps a burst, 4 gives 175 and 16 gives 150.  */
#define RUNS_PER_TRAP 8

/* The sanitizers reserve at least so much address space.  */
#define SANITIZER_SIZE (UINT64_C (1) << 41)

#endif /* AFDO_BURSTS_TUNING_H */
