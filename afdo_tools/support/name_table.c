/* Numbering distinct strings.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/name_table.h"

#include "support/hashtab.h"

uint32_t
afdo_name_number (struct afdo_name_table *table, const char *text,
		  size_t length, bool add)
{
  hashval_t hash = iterative_hash (text, length, 0);
  uint64_t rank = 0;

  for (uint32_t number;
       (number = afdo_count_table_get (&table->numbers, hash, rank)); rank++)
    if (strncmp (table->list.items[number - 1], text, length) == 0
	&& table->list.items[number - 1][length] == '\0')
      return number;
  if (!add)
    return 0;
  AFDO_VEC_PUSH (table->list, xstrndup (text, length));
  afdo_count_table_add (&table->numbers, hash, rank, table->list.length, 0);
  return table->list.length;
}

void
afdo_name_table_free (struct afdo_name_table *table)
{
  AFDO_VEC_FOR_EACH (name, table->list)
    free (*name);
  AFDO_VEC_FREE (table->list);
  afdo_count_table_free (&table->numbers);
}
