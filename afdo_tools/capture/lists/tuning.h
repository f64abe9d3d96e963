/* The tuning numbers of the readers of lists.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TUNING_H
#define AFDO_TUNING_H

/* A format is recognized if one of so many first lines is sound, so that a bad
   first line gets a message of its own.  Not tuned.  */
#define TRIAL_LINES 4

/* AutoFDO text and unsymbolized profiles.  */

/* About how many entries are tried at each base, and how many of
   llvm-profgen's contexts are held to find it.  These only bound time and
   memory.  */
#define ENTRIES_TRIED 2048
#define ENTRIES_FOR_BASE 65536

/* A profile is of another build if less than this share of it fits.  */
#define LEAST_FIT 0.5

/* BOLT's profiles.  */

/* A function is used if this share of its counts fits.  Real captures have
   stray branches, as where a signal arrived.  */
#define FITTING_SHARE 0.9

/* Leaving out more than this share of the counts is worth a warning.  */
#define NOTABLE_SHARE 0.01

/* The most jumps that BOLT is taken to have cut out of one edge.  */
#define SKIPPED_JUMPS 3

/* The most instructions that one edge is followed through, and the most
   relatives that a name is tried on.  These only bound time.  */
#define LONGEST_PATH 4096
#define RELATIVES_TRIED 256

#endif /* AFDO_TUNING_H */
