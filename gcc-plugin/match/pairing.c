/* Which parts of a profile belong to which parts of a body.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "match/pairing.h"

#include "support/sorted_search.h"

struct line_search
{
  const char *items;
  size_t size;
  int32_t line;
};

/* Return true if item INDEX of the line_search DATA is before its line.  */

static bool
is_before_line (size_t index, const void *data)
{
  const struct line_search *search = data;
  const struct afdo_position *position
    = (const void *) (search->items + index * search->size);

  return position->line < search->line;
}

void *
afdo_first_on_line (void *items, uint32_t n, size_t size, int32_t line)
{
  struct line_search search = { items, size, line };
  size_t first = partition_point (n, is_before_line, &search);

  return first < n ? (char *) items + first * size : NULL;
}
