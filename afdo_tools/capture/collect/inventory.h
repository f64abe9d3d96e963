/* The events, sources and files of all the captures.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INVENTORY_H
#define AFDO_INVENTORY_H

#include "capture/core/capture_session.h"

struct inventory
{
  size_t n_captures;
  uint64_t counters[N_COUNTERS];

  /* Of struct capture_event, capture_source, capture_file and
     capture_fit.  */
  htab_t events;
  htab_t sources;
  htab_t files;
  htab_t fits;
};

extern void inventory_start (struct inventory *inventory);

/* Add the counters, events and files of SESSION to INVENTORY.  RECORDS says,
   by file index, how many records touch each file.  */
extern void inventory_add_capture (struct inventory *inventory,
				   const struct capture_session *session,
				   const uint64_t *records);

/* Add SOURCE to the one of INVENTORY that is like it, and return that.  */
extern const struct capture_source *
inventory_add_source (struct inventory *inventory,
		      const struct capture_source *source);

/* Return the file of INVENTORY that stands for IDENTITY.  */
extern struct capture_file *
inventory_file (struct inventory *inventory,
		const struct file_identity *identity);

/* Move the contents of INVENTORY to RESULT, and point RESULT's binaries at
   them there.  */
extern void inventory_finish (struct inventory *inventory,
			      struct capture_result *result);

/* Order sources by how good a profile they give, best first.  */
extern int capture_source_compare_worth (const struct capture_source *a,
					 const struct capture_source *b);

/* The same, but with no ties between different sources.  */
extern int capture_source_compare (const void *left, const void *right);

/* Order files by path and build ID.  */
extern int capture_file_compare (const struct capture_file *a,
				 const struct capture_file *b);

#endif /* AFDO_INVENTORY_H */
