/* Which parts of a profile belong to which parts of a body.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PAIRING_H
#define AFDO_PAIRING_H

#include "match/unit.h"

/* What stands for a line that the profile does not have.  */
#define AFDO_NO_LINE INT32_MIN

/* Which parts of a tree belong to which parts of a body.  */

struct afdo_pairing
{
  /* By scope: its instance, or NULL.  */
  const struct afdo_instance **instances;

  /* By statement: the line that it had when it was sampled.  */
  int32_t *lines;

  /* By statement: what the sampled build inlined at a direct call, or NULL. */
  const struct afdo_instance **inlined;

  /* The inlined calls that belong to no scope and no direct call.  */
  afdo_instances unpaired;

  /* True if some lines have moved.  */
  bool shifted;

  /* The weight of the lines and calls that were looked for, and found.  */
  double wanted;
  double found;
};

/* Loop with ITEM, a new variable, pointing to each entry of ARRAY, one of
   those of an instance, that is on line AT.  */
#define AFDO_FOR_EACH_ON_LINE(item, array, at)                      \
  for (__typeof__ (*(array).items) *item = afdo_first_on_line (     \
	 (array).items, (array).length, sizeof *(array).items, at); \
       item && item < (array).items + (array).length                \
       && item->position.line == (at);                              \
       item++)

/* Return the first of the N items at ITEMS, each of SIZE bytes and beginning
   with a position, that is not before LINE, or NULL.  */
extern void *afdo_first_on_line (void *items, uint32_t n, size_t size,
				 int32_t line);

#endif /* AFDO_PAIRING_H */
