/* BOLT's profile, between parsing and matching with a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FDATA_H
#define AFDO_FDATA_H

#include "capture/text/text_counts.h"

/* A place in the file is an offset from a name.  Name 0 is all that is outside
   the binary's functions.  */
#define FDATA_PLACE(name, offset) ((uint64_t) (name) << 32 | (offset))
#define FDATA_NAME(place) ((uint32_t) ((place) >> 32))
#define FDATA_OFFSET(place) ((uint32_t) (place))
#define FDATA_OUTSIDE 0

struct fdata
{
  /* True under the header no_lbr: the lines are samples, and have no TO.  */
  bool samples;

  /* True under the header boltedcollection.  The binary that ran had other
     branches, so that FROM may be anywhere before the end of its block.  */
  bool translated;

  /* Without escapes.  The first is NULL.  */
  AFDO_VEC (char *) names;

  /* By pairs of places.  */
  struct afdo_count_table counts;
  struct afdo_count_table mispredicted;
};

/* Add to COUNTS the lines of FDATA that fit its binary, and tell its session
   how well each function did.  Fail if FDATA is of another build.  */
extern bool fdata_match (const struct fdata *fdata,
			 struct text_counts *counts);

#endif /* AFDO_FDATA_H */
