/* Huge pages for a heap that grows fast.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_HUGE_PAGES_H
#define AFDO_HUGE_PAGES_H

#include "support/system.h"

/* Note that this thread has just allocated the SIZE bytes at BLOCK, and return
   BLOCK.  Once it has allocated a lot, the kernel is asked for huge pages
   there, which makes a compiler's conversion an eighth faster.  */
extern void *afdo_note_allocation (void *block, size_t size);

#endif /* AFDO_HUGE_PAGES_H */
