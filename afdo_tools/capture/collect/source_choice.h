/* Choosing the sources that a profile is to come from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SOURCE_CHOICE_H
#define AFDO_SOURCE_CHOICE_H

#include "capture/collect/evidence.h"

/* The sources that one capture has records of, by their units in the
   inventory.  */
typedef AFDO_VEC (const char *) source_set;

/* The sources that one binary can choose among.  All zeros is none.  */

struct source_choice
{
  AFDO_VEC (struct candidate *) candidates;

  /* The distinct sets of the captures that have items for it.  */
  AFDO_VEC (source_set) captures;
};

/* Return what CHOICE has so far from SOURCE, whose unit in the inventory is
   UNIT.  It does not move.  */
extern struct binary_evidence *
source_choice_evidence (struct source_choice *choice, const char *unit,
			const struct capture_source *source);

/* Note that a capture with the SOURCES has items for the binary of CHOICE.  */
extern void source_choice_add_capture (struct source_choice *choice,
				       const source_set *sources);

/* Add the amounts of evidence in CHOICE to SUM, which stands for several
   binaries.  */
extern void source_choice_add (struct source_choice *sum,
			       const struct source_choice *choice);

/* Return the unit of the best source of SUM, or NULL, and release SUM.  The
   sources of RESULT are in order.  */
extern const char *source_choice_best (struct source_choice *sum,
				       const struct capture_result *result);

/* Add a copy of BINARY to RESULT, whose sources are in order, for each source
   of CHOICE that it takes, or else for none.  It first takes the one with the
   unit COMMON, if its captures have that.  Release CHOICE.  */
extern void source_choice_finish (struct source_choice *choice,
				  const char *common,
				  const struct capture_binary *binary,
				  struct capture_result *result);

#endif /* AFDO_SOURCE_CHOICE_H */
