/* Numbering distinct strings.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_NAME_TABLE_H
#define AFDO_NAME_TABLE_H

#include "support/count_table.h"
#include "support/vec.h"

/* Names are numbered from 1 in the order in which they were added.  All zeros
   is an empty table.  */

struct afdo_name_table
{
  /* Its own copies, each at one less than its number.  */
  AFDO_VEC (char *) list;

  /* The numbers, under a hash and the count of earlier names that have it.  */
  struct afdo_count_table numbers;
};

/* Return the number that TABLE has for the LENGTH bytes at TEXT, none of which
   is null.  If they are new, add them if ADD, and otherwise return 0.  */
extern uint32_t afdo_name_number (struct afdo_name_table *table,
				  const char *text, size_t length, bool add);

/* Release TABLE's memory and leave it empty.  */
extern void afdo_name_table_free (struct afdo_name_table *table);

#endif /* AFDO_NAME_TABLE_H */
