/* What perf record puts around the kernel's records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_PERF_FILE_H
#define PMU_PERF_FILE_H

#include "record/core/perf_writer.h"
#include "session.h"

struct perf_file
{
  struct session *session;

  /* The guest's machine, as ELF numbers it and as uname names it.  */
  unsigned machine;
  const char *architecture;

  /* The caller says whether this is piped.  */
  struct perf_writer writer;
};

/* Write all of FILE that comes before the guest's records.  */
extern void perf_file_start (struct perf_file *file);

/* Write the rest, once the session's tasks have been ended.  */
extern void perf_file_finish (struct perf_file *file);

#endif /* PMU_PERF_FILE_H */
