/* Huge pages for a heap that grows fast.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

/* Advice is given once for so many bytes, and reaches so far beyond the block,
   where malloc is likely to put the next.  It is harmless where that is wrong.
 */
#define ADVICE_INTERVAL (2 << 20)
#define ADVICE_REACH (32 << 20)

void *
afdo_note_allocation (void *block, size_t size)
{
  static _Thread_local size_t unadvised;

  unadvised += size;
  if (unadvised >= ADVICE_INTERVAL)
    {
      size_t before = (uintptr_t) block % getpagesize ();
      madvise ((char *) block - before, before + size + ADVICE_REACH,
	       MADV_HUGEPAGE);
      unadvised = 0;
    }
  return block;
}
