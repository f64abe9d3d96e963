/* What is wanted of captures.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_OPTIONS_H
#define AFDO_CAPTURE_OPTIONS_H

#include "capture/core/build_id.h"
#include "support/diagnostic.h"
#include "support/progress.h"

/* How to list the AUX data of a capture.  SPE has only packets.  */

enum listing_level
{
  LIST_NOTHING,
  LIST_RAW,
  LIST_PACKETS,
  LIST_ELEMENTS
};

/* A line of a capture that goes by names, as it stands there.  */

struct named_record
{
  enum named_kind
  {
    NAMED_BRANCH,

    /* This has no TO.  */
    NAMED_SAMPLE,

    /* A load, by the instruction FROM, of the data at TO.  */
    NAMED_LOAD,
    N_NAMED_KINDS
  } kind;

  /* An offset from a symbol, or an address if NAME is NULL.  */
  struct named_place
  {
    const char *name;
    uint64_t offset;
  } from, to;

  uint64_t count;
  uint64_t mispredicted;
};

struct capture_options
{
  /* The most threads to use, at least 1.  */
  unsigned jobs;
  const struct afdo_progress *progress;

  /* How many callers of each range are wanted, up to MAX_CONTEXT_DEPTH.  */
  unsigned context_depth;

  /* The binaries that the user gave, which all differ.  */
  const struct elf_image *const *binaries;
  size_t n_binaries;

  /* If not NULL, this is asked for each sampled file that is none of
     BINARIES: once for each PATH and ID, which may not be known, and by one
     thread at a time.  It returns an image that outlasts the result, or NULL.
     A file on this machine must give the same image each time.  */
  const struct elf_image *(*find_binary) (void *context, const char *path,
					  const struct build_id *id);
  void *find_context;

  /* The same, if FIND_BINARY is NULL, for what BOLT made of one of BINARIES.
     Files that are known to be nothing of the kind may be left out.  */
  const struct elf_image *(*find_rewritten) (void *context, const char *path,
					     const struct build_id *id);

  /* True if the counts of all the binaries are to be added up.  */
  bool one_profile;

  /* True if the user vouches that BINARIES have the code that ran.  */
  bool same_build;

  /* What to list on LISTING while reading, which takes JOBS to be 1.  */
  enum listing_level listing_level;
  FILE *listing;

  /* If not NULL, this is given each such record, whose names last until it
     returns.  There must then be just one capture.  */
  void (*take_record) (void *context, const struct named_record *record);
  void *record_context;

  /* If there are any, only these processes are counted.  */
  const uint32_t *pids;
  size_t n_pids;
};

/* Return true if IMAGE is one of the binaries that OPTIONS give.  */

static inline bool
capture_is_given (const struct capture_options *options,
		  const struct elf_image *image)
{
  for (size_t i = 0; i < options->n_binaries; i++)
    if (options->binaries[i] == image)
      return true;
  return false;
}

/* Return true if OPTIONS want what process PID did.  */

static inline bool
capture_wants_pid (const struct capture_options *options, uint32_t pid)
{
  for (size_t i = 0; i < options->n_pids; i++)
    if (options->pids[i] == pid)
      return true;
  return options->n_pids == 0;
}

/* Return false if OPTIONS ask only what the captures hold.  */

static inline bool
capture_wants_binaries (const struct capture_options *options)
{
  return options->n_binaries != 0 || options->find_binary;
}

#endif /* AFDO_CAPTURE_OPTIONS_H */
