/* What an edge of BOLT's graph says about machine instructions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FDATA_EDGE_H
#define AFDO_FDATA_EDGE_H

#include "machine/machine_code.h"

/* The most jumps that BOLT is taken to have cut out of one edge.  */
#define FDATA_SKIPPED_JUMPS 3

struct fdata_edge
{
  /* ELF addresses.  TO may be ADDRESS_OUTSIDE.  */
  uint64_t from;
  uint64_t to;

  /* If TO is an offset from another name than FROM, that name and offset.
     Otherwise NULL.  TO is then only a guess, or is outside if the binary
     lacks the name.  */
  const char *to_name;
  uint64_t to_offset;

  /* As in struct fdata.  */
  bool translated;
};

/* The branches that an edge passes, in order.  There are none if it just runs
   on into the next block, or is a return.  */

struct fdata_path
{
  struct fdata_step
  {
    uint64_t from;
    uint64_t to;
    bool taken;
  } steps[1 + FDATA_SKIPPED_JUMPS];
  size_t n_steps;
};

/* Set *PATH to the way that EDGE goes from an instruction of CODE.  Return
   false if CODE has no such way.  */
extern bool fdata_edge_trace (struct fdata_path *path,
			      const struct fdata_edge *edge,
			      const struct machine_code *code);

#endif /* AFDO_FDATA_EDGE_H */
