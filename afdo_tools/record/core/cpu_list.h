/* Sets of CPUs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CPU_LIST_H
#define AFDO_CPU_LIST_H

#include "support/system.h"

#include <sched.h>

/* A set of CPUs, with room for as many as Linux allows.  */

struct cpu_list
{
  cpu_set_t sets[8192 / CPU_SETSIZE];
};

#endif /* AFDO_CPU_LIST_H */
