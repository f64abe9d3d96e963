/* Running a copy of a thread, with a log of its branches.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRANSLATION_H
#define AFDO_TRANSLATION_H

#include "capture/core/tuning.h"
#include "record/bursts/sandbox.h"
#include "support/count_table.h"

/* A branch of the program.  */

struct site
{
  uint64_t from;

  /* If it is direct, its target, and the link that should lead there.  */
  uint64_t to;
  uint8_t *link;
};

/* A copy of a page of the program's code.  */

struct code_page
{
  uint8_t *bytes;

  /* The number of the last burst in which it was compared.  */
  uint64_t compared;
};

/* All zeros is one with nothing in it, and a sandbox yet to be started.  */

struct translation
{
  struct sandbox sandbox;
  struct emitter out;

  /* The trap to which a branch leads until its target is translated, and one
     that ends the burst.  */
  const uint8_t *miss, *stop;

  /* By address: where in the home each instruction is, and one more than the
     index of each page.  */
  struct afdo_count_table places, page_numbers;

  AFDO_VEC (struct code_page) pages;
  AFDO_VEC (struct site) sites;
  uint64_t n_bursts;
};

/* The branches that a thread at START is about to take, the first first.  */

struct burst
{
  uint64_t start;
  size_t length;
  struct burst_branch
  {
    uint64_t from, to;
  } branches[BURST_LENGTH];
};

/* Return the bytes of code that BURST runs between its branches FIRST and
   LAST.  */

static inline double
burst_bytes (const struct burst *burst, size_t first, size_t last)
{
  uint64_t bytes = 0;

  for (size_t i = first; i < last; i++)
    bytes
      += burst->branches[i + 1].from - burst->branches[i].to + BRANCH_BYTES;
  return bytes;
}

/* Set *BURST from THREAD of PROCESS, which is held and should be at PC.  */
extern bool translation_follow (struct translation *translation, pid_t process,
				pid_t thread, uint64_t pc,
				struct burst *burst);

#endif /* AFDO_TRANSLATION_H */
