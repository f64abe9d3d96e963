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
  /* All but its binaries.  Its lists are in no order yet, and their items
     move, but the strings in those do not.  */
  struct capture_result *result;

  /* The indices of the items in three of those lists, by name.  */
  htab_t events;
  htab_t files;
  htab_t fits;
};

/* Start *INVENTORY, which fills in RESULT.  */
extern void inventory_start (struct inventory *inventory,
			     struct capture_result *result);

/* Add the counters, events, files and fits of SESSION to INVENTORY.  */
extern void inventory_add_capture (struct inventory *inventory,
				   const struct capture_session *session);

/* Add SOURCE to the one of INVENTORY that is like it.  Return the unit of
   that, whose address identifies it.  */
extern const char *inventory_add_source (struct inventory *inventory,
					 const struct capture_source *source);

/* Return the index of the file of INVENTORY that stands for IDENTITY.  */
extern size_t inventory_file (struct inventory *inventory,
			      const struct file_identity *identity);

/* Put the lists of INVENTORY's result in order, and release the rest.  */
extern void inventory_finish (struct inventory *inventory);

/* Order sources by how good a profile they give, best first.  */
extern int capture_source_compare_worth (const struct capture_source *a,
					 const struct capture_source *b);

/* Order files by path and build ID.  */
extern int capture_file_compare (const struct capture_file *a,
				 const struct capture_file *b);

#endif /* AFDO_INVENTORY_H */
