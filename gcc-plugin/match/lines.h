/* What the steps of matching by line share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LINES_H
#define AFDO_LINES_H

#include "match/unit.h"

/* Some statements of a body, for AFDO_VEC_FOR_EACH.  */

struct afdo_statements
{
  const struct afdo_statement *items;
  size_t length;
};

/* The fields by which statements are sorted.  */

enum afdo_statement_key
{
  AFDO_SCOPE,
  AFDO_LINE,
  AFDO_DISCRIMINATOR,
  AFDO_COLUMN
};

/* Move to *GROUP those statements at the start of *REST that agree in KEY.
   Return false if there are none.  */
extern bool afdo_take_group (struct afdo_statements *rest,
			     enum afdo_statement_key key,
			     struct afdo_statements *group);

/* Return the first entry of ARRAY, one of those of an instance, that is not
   before LINE, or NULL.  */
#define AFDO_FIRST_FROM_LINE(array, line)                                     \
  afdo_first_from_line ((array).items, (array).length, sizeof *(array).items, \
			line)
extern void *afdo_first_from_line (void *items, uint32_t n, size_t size,
				   int32_t line);

/* Loop with ITEM, a new variable, pointing to each such entry on line AT.  */
#define AFDO_FOR_EACH_ON_LINE(item, array, at)                               \
  for (__typeof__ (*(array).items) *item = AFDO_FIRST_FROM_LINE (array, at); \
       item && item < (array).items + (array).length                         \
       && item->position.line == (at);                                       \
       item++)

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
  struct afdo_instances unpaired;

  /* True if some lines have moved.  */
  bool shifted;

  /* The weight of the lines and calls that were looked for, and found.  */
  double wanted;
  double found;
};

/* align_runs.c */

/* Give the STATEMENTS of one scope of BODY the lines that they have in
   INSTANCE.  Note those in PAIRING, with how much was found.  */
extern void afdo_align_runs (struct afdo_pairing *pairing,
			     const struct afdo_body *body,
			     struct afdo_statements statements,
			     const struct afdo_instance *instance);

/* align_lines.c */

/* Return how the tree ROOT lies over BODY.  */
extern struct afdo_pairing afdo_pair_lines (const struct afdo_body *body,
					    const struct afdo_instance *root);

extern void afdo_pairing_free (struct afdo_pairing *pairing);

/* merged_instances.c */

/* Add the tree INSTANCE, which must not change, to the merged instance of
   FUNCTION in UNIT.  */
extern void afdo_merge_instance (struct afdo_unit *unit,
				 struct afdo_function *function,
				 const struct afdo_instance *instance);

#endif /* AFDO_LINES_H */
