/* Bringing each function's counts by line together.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MERGED_INSTANCES_H
#define AFDO_MERGED_INSTANCES_H

#include "match/unit.h"

/* Append to INSTANCES the out-of-line ones of UNIT's profile whose names begin
   with the first LENGTH characters of NAME.  If WHOLE, that must be all of
   the stem.  */
extern void afdo_find_instances (struct afdo_unit *unit, const char *name,
				 size_t length, bool whole,
				 afdo_instances *instances);

/* Add the tree INSTANCE, which must not change, to the merged instance of
   ENTRY.  */
extern void afdo_entry_merge (struct afdo_unit *unit, struct afdo_entry *entry,
			      const struct afdo_instance *instance);

#endif /* AFDO_MERGED_INSTANCES_H */
