/* Where branches went that go through a thunk.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_THUNK_TARGETS_H
#define AFDO_THUNK_TARGETS_H

#include "infer/function_evidence.h"

/* Replace the thunks among the targets in EVIDENCE, which is of CODE, by where
   the observations in INDEX show them to have gone.  */
extern void thunk_targets_resolve (struct function_evidence *evidence,
				   struct machine_code *code,
				   const struct observation_index *index);

#endif /* AFDO_THUNK_TARGETS_H */
