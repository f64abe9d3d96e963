/* The calls in a binary, and the paths from one function to another.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CALL_SITES_H
#define AFDO_CALL_SITES_H

#include "contexts/tuning.h"
#include "infer/block_counts.h"

/* A call or a tail call, with one of the functions that it reaches.  */

struct call_site
{
  /* The instruction, and the address after it.  */
  uint64_t address;
  uint64_t next;

  /* The main part of the function that holds it.  */
  const struct elf_function *caller;

  /* NULL stands for the targets of an indirect call that no sample shows.  */
  const struct elf_function *callee;

  uint64_t count;
  bool indirect;
  bool tail;
};

/* The calls that lead from a frame of a chain to the next newer one.  */

struct call_link
{
  /* The farthest from the callee first.  None if there is no path.  */
  const struct call_site *calls[MAX_LINK_CALLS];
  unsigned n_calls;

  /* True if all but the first are only the likeliest of several paths.  */
  bool guessed;
};

/* Decodes functions when they are first asked about.  */
struct call_sites;

/* Return the calls of IMAGE, whose COUNTS must outlast them, or NULL.  */
extern struct call_sites *call_sites_new (const struct elf_image *image,
					  const struct block_counts *counts,
					  struct afdo_diagnostics *diag);

extern void call_sites_free (struct call_sites *sites);

/* Return what SITES decodes with.  */
extern const struct disassembler *
call_sites_disassembler (const struct call_sites *sites);

/* Return the calls that FUNCTION makes, by address, and set *N to their
   number.  */
extern const struct call_site *
call_sites_of (struct call_sites *sites, const struct elf_function *function,
	       size_t *n);

/* Return how CALLEE came to run in a frame that returns to NEXT.  */
extern struct call_link call_sites_link (struct call_sites *sites,
					 const struct elf_function *callee,
					 uint64_t next);

#endif /* AFDO_CALL_SITES_H */
