/* A model of how GCC 12 turns line counts into branch probabilities.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOLIZE_MODEL_H
#define AFDO_SYMBOLIZE_MODEL_H

#include "symbolize/symbolize_body.h"

/* A block in which a line has a statement.  */

struct line_member
{
  uint32_t line;
  uint32_t block;

  /* The block's share of all the copies of that statement.  */
  float share;

  /* False if only a marker says so, and GCC may have no statement there.  */
  bool sure;
};

/* A line of one scope.  */

struct model_line
{
  uint32_t scope;
  int32_t line;

  /* Its run of the model's members.  */
  uint32_t first_member;
  uint32_t n_members;

  /* The distinct counts of its source blocks, highest first.  */
  uint64_t candidates[MAX_CANDIDATES + 1];
  uint32_t n_candidates;

  /* The count of its hottest call that is not made each time, or 0.  */
  uint64_t arm_count;

  /* The count of the tight loop that holds it, or 0.  */
  uint64_t loop_count;

  /* True if its counts may mislead.  */
  bool unreliable;

  /* True if it has a branch, and if it has several statements at one column.
     Either way it may have blocks that left no trace.  */
  bool has_branch;
  bool repeats;

  /* True if the model is to choose what to say about it.  */
  bool open;

  /* For the model's own use: when it last chose, or 0.  */
  uint32_t considered;

  /* What is said: COUNT or, if SILENT, nothing.  */
  bool silent;
  uint64_t count;
};

struct line_model
{
  const struct body *body;
  AFDO_VEC (struct model_line) lines;
  AFDO_VEC (struct line_member) members;
};

/* Choose, for each open line of MODEL, what leads GCC closest to the truth. */
extern void line_model_choose (struct line_model *model);

#endif /* AFDO_SYMBOLIZE_MODEL_H */
