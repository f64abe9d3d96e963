/* The tuning numbers for counting samples and placing them in binaries.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CORE_TUNING_H
#define AFDO_CORE_TUNING_H

/* Speed.  None of these changes a profile.  Figures are CPU time on x86-64,
   for the emulated captures of contrib/benchmarks/speed.py.  */

/* A file up to this size is read by one thread, beside others like it, since
   half of it would pass before any block was due; see perf/tuning.h.  Without
   this, 1,000 captures of 270 KB take a fifth longer.  */
#define SMALL_CAPTURE (4 << 20)

/* A pipe of this size lets the recorder run well ahead of us.  It is the most
   that Linux allows a user by default.  */
#define PIPE_SIZE (1 << 20)

/* A group of changes to an address space has 1 << GROUP_BITS of them, or as
   many smaller groups.  Not tuned.  */
#define GROUP_BITS 5

/* A longer chain of forks with nothing mapped between them gets shortcuts,
   which cost memory and a lock.  Not tuned; shells nest less deeply.  */
#define SHORT_FORK_CHAIN 8

/* A table of runs that outgrows a few stacks goes straight to the size that a
   small capture needs.  That saves about 5% on the same 1,000.  */
#define FEW_RUN_SLOTS 256
#define USUAL_RUN_SLOTS 4096

/* The branches whose effect on the frames the unwinder remembers, in 1 MiB.
   With none, reading call chains takes three times as long.  */
#define TRANSFER_SLOTS (1 << 15)

/* Branch stacks.  */

/* A longer loop does not run without another taken branch, unless the stack
   shows it doing so again and again.  Not tuned: a page.  */
#define LONGEST_LIKELY_LOOP 4096

/* The cycles up to which a range is nothing out of the ordinary.  With stacks
   sampled on cycles under emulation, the mean overlap of six programs is 0.857
   with no correction, 0.942 at 16, 0.964 at 8 and 0.965 at 4 or 2.  Correcting
   all stacks made a real Skylake capture of a fast loop worse.  */
#define USUAL_RANGE_CYCLES 8

/* The most cycles that are believed of a range.  A longer one was away in the
   kernel or a hypervisor.  Emulation has neither, and gives 0.966 with no
   limit.  */
#define MOST_RANGE_CYCLES 1023

/* The bytes of a range that weighs its plain share of a period of
   instructions.  That only sets the scale; to weigh by bytes at all raises the
   mean overlap from 0.869 to 0.960.  A branch is taken to have the second
   number.  */
#define USUAL_RANGE_BYTES 32
#define BRANCH_BYTES 4

/* Two entries that are further apart have something missing between them.  Not
   tuned.  */
#define LONGEST_RANGE (1 << 16)

/* The most frames of a call chain that are looked at: twice what the kernel
   gives by default.  */
#define MAX_CHAIN_FRAMES 256

/* The most branches that a thunk takes: a jump to a retpoline, its call, the
   jump from that to a return thunk, and the return.  */
#define MAX_THUNK_BRANCHES 4

/* The longest range in a thunk, which is all that Linux gives one on x86.  In
   one whose code cannot be read, it is less than the 5 bytes of the hook at
   the start of a function of the kernel.  */
#define LONGEST_THUNK_RANGE 32
#define LONGEST_UNSEEN_THUNK_RANGE 4

/* Whose code it is.  */

/* Old recorders say that the kernel starts at 0 or never ends.  Its code is
   taken to start at most the first distance before its anchor symbol, and to
   be no longer than the second, which is the reach of a call on x86.  Some
   kernels have code below _stext, where simpleperf says that they start; it
   is within the third.  The first and the third are not tuned.  */
#define KERNEL_HEAD_SIZE (UINT64_C (1) << 24)
#define KERNEL_CODE_SIZE (UINT64_C (1) << 31)
#define KERNEL_EARLY_SIZE (UINT64_C (1) << 21)

/* The most files of mere memory that are looked through for the binary that
   was at an address.  Not tuned; moving text once takes one.  */
#define MAX_LAYERS 8

/* The share of the samples of the right code that may fail to fit it, and the
   same for Linux, which patches its code.  Not tuned.  */
#define MOST_MISMATCHES 0.02
#define MOST_KERNEL_MISMATCHES 0.1

/* Samples with less than this share of their file's weight are not worth an
   error.  Not tuned.  */
#define LEAST_SHARE 0.001

/* At most one byte in three starts an instruction of x86, or one instruction
   in three is a branch.  So this many places fit by chance once in 243 times.
   One branch with its very target is rarer than that.  */
#define ENOUGH_PROOFS 5

/* Functions whose sizes differ by less than this may take the same room.  It
   is how GCC aligns them on x86.  */
#define USUAL_ALIGNMENT 16

/* With fewer bursts a run is called short.  Lua has an overlap of 0.94 with
   250, on AArch64, and of 0.96 with 1,000.  */
#define ENOUGH_BURSTS 500

/* A source is passed over, whatever its kind, if another has this many times
   as many items in the binary.  Not tuned; its sampling noise is then ten
   times the other's.  */
#define OVERWHELMING 100

#endif /* AFDO_CORE_TUNING_H */
