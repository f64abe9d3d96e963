/* What it costs one guest thread to fetch its code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FRONT_END_H
#define AFDO_FRONT_END_H

#include "session.h"

struct front_end;

/* Return a front end, with empty caches, that adds its misses to SESSION.  The
   caller frees it.  Return NULL on failure.  */
extern struct front_end *front_end_new (struct session *session);

/* Let FRONT_END fetch BLOCK, which runs after LAST.  */
extern void front_end_fetch (struct front_end *front_end,
			     const struct block *last,
			     const struct block *block);

#endif /* AFDO_FRONT_END_H */
