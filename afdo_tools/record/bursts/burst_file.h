/* The capture that bursts make.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BURST_FILE_H
#define AFDO_BURST_FILE_H

#include "record/bursts/ticks.h"
#include "record/bursts/translation.h"

struct burst_file
{
  struct perf_writer writer;
  const char *name;
  FILE *stream;

  /* The bytes of records so far, and the first error in writing, or 0.  */
  uint64_t data_size;
  int error;
};

/* Start FILE, which is all zeros, under NAME, for the records of TICKS.  */
extern bool burst_file_open (struct burst_file *file, const char *name,
			     const struct ticks *ticks,
			     struct afdo_diagnostics *diag);

/* Move RECORDS to FILE.  */
extern void burst_file_write (struct burst_file *file, afdo_buffer *records);

/* Finish FILE, and return true if it is whole.  */
extern bool burst_file_close (struct burst_file *file,
			      struct afdo_diagnostics *diag);

/* Put in RECORDS some branch stacks of BURST, which began at TICK and stands
   for N_TICKS in each of which BYTES_PER_TICK of code ran.  */
extern void burst_put_stacks (afdo_buffer *records, const struct burst *burst,
			      const struct tick *tick, uint64_t n_ticks,
			      double bytes_per_tick);

#endif /* AFDO_BURST_FILE_H */
