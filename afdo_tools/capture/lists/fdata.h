/* BOLT's profile, between parsing and matching with a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FDATA_H
#define AFDO_FDATA_H

#include "capture/lists/tuning.h"
#include "capture/text/text_counts.h"
#include "machine/machine_code.h"
#include "support/name_table.h"

/* A location is an offset from the name with a number.  The number 0 is for
   all that is outside the binary's functions.  */
#define FDATA_LOCATION(name, offset) ((uint64_t) (name) << 32 | (offset))
#define FDATA_NAME(location) ((uint32_t) ((location) >> 32))
#define FDATA_OFFSET(location) ((uint32_t) (location))

struct fdata
{
  /* After the header no_lbr, the events that it lists, and otherwise NULL. The
     lines are then samples, and have no TO.  */
  char *events;

  /* True under the header boltedcollection.  The binary that ran had other
     branches, so that FROM may be anywhere before the end of its block.  */
  bool translated;

  /* Without escapes.  */
  struct afdo_name_table names;

  /* By pairs of locations.  */
  struct afdo_count_table counts;
  struct afdo_count_table mispredicted;
};

/* Add to COUNTS the lines of FDATA that fit its binary, and tell its session
   how well each function did.  Fail if FDATA is of another build.  */
extern bool fdata_match (const struct fdata *fdata,
			 struct text_counts *counts);

/* An edge of BOLT's graph that begins in CODE.  */

struct fdata_edge
{
  const struct machine_code *code;
  bool translated;

  /* ELF addresses.  TO may be ADDRESS_OUTSIDE.  */
  uint64_t from;
  uint64_t to;

  /* If TO is an offset from another name than FROM, that name and offset.
     Otherwise NULL.  TO is then only a guess, or is outside if the binary
     lacks the name.  */
  const char *to_name;
  uint64_t to_offset;
};

/* The branches that an edge passes, in order.  There are none if it just runs
   on into the next block, or is a return.  */

struct fdata_path
{
  size_t n_steps;
  struct fdata_step
  {
    enum text_item item;
    uint64_t from;
    uint64_t to;
  } steps[1 + SKIPPED_JUMPS];
};

/* Return the instruction of CODE, which may be NULL, that starts at ADDRESS,
   or NULL.  */
extern const struct instruction *
fdata_instruction (const struct machine_code *code, uint64_t address);

/* Set *PATH to the shortest that EDGE has in its code, or return false.  */
extern bool fdata_edge_trace (struct fdata_path *path,
			      const struct fdata_edge *edge);

#endif /* AFDO_FDATA_H */
