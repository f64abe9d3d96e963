/* How long work reports its progress.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PROGRESS_H
#define AFDO_PROGRESS_H

#include "support/system.h"

/* Whoever shows the progress.  A null pointer to one means nobody.  */

struct afdo_progress
{
  /* Note that DONE of the TOTAL units of ACTIVITY, a translated phrase, are
     done.  If TOTAL is zero it is unknown, and DONE counts bytes.  Any
     thread may call this.  */
  void (*update) (const char *activity, uint64_t done, uint64_t total);
};

/* Call the UPDATE of PROGRESS, if any.  Otherwise the arguments, with their
   translation, are not even evaluated.  */
#define afdo_progress_update(progress, ...) \
  ((progress) ? (progress)->update (__VA_ARGS__) : (void) 0)

#endif /* AFDO_PROGRESS_H */
