/* The pass that optimizes a unit with its profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_USE_PROFILE_H
#define AFDO_USE_PROFILE_H

#include "annotate/annotate.h"
#include "arguments.h"

struct annotation_job
{
  /* The open profile.  It is NULL once the pass has run.  */
  afdo_unit *unit;

  plugin_arguments arguments;
};

/* Return the pass that does JOB, which must outlast it.  */
extern opt_pass *make_pass_annotate (annotation_job *job);

#endif /* AFDO_USE_PROFILE_H */
