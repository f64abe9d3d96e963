/* Finding out where a binary was loaded, with no record of it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LOAD_BIAS_H
#define AFDO_LOAD_BIAS_H

#include "machine/disassembler.h"

/* Any bias is a multiple of this.  */
#define SMALLEST_PAGE 4096

/* A bias is a run-time address less the ELF address.  Oldest first.  */
typedef AFDO_VEC (uint64_t) bias_vec;

/* All zeros but for IMAGE is a finder that has found nothing.  */

struct bias_finder
{
  const struct elf_image *image;
  bias_vec biases;

  /* The direct branches of the binary, by their offset in a page and the
     distance that they go.  The weight is how many there are, and the time is
     the address of one.  Both are made when they are first needed.  */
  struct afdo_count_table branches;
  struct disassembler *disassembler;
};

/* Add to FINDER the biases at which BRANCHES, a table of run-time sources and
   targets, are those of its binary.  */
extern void bias_finder_try_branches (struct bias_finder *finder,
				      const struct afdo_count_table *branches);

/* The same for SOURCES, whose targets are 0 since they are not known.  Nothing
   comes of it if they are not all branch instructions.  */
extern void bias_finder_try_sources (struct bias_finder *finder,
				     const struct afdo_count_table *sources);

/* Add to FINDER the bias at which ADDRESS is what perf calls it in the LENGTH
   bytes at SYMBOL, such as main+0x10.  Return false if that settles nothing.
 */
extern bool bias_finder_try_symbol (struct bias_finder *finder,
				    uint64_t address, const char *symbol,
				    size_t length);

/* Return true if FINDER has a bias that puts ADDRESS inside its binary.  */
extern bool bias_finder_explains (const struct bias_finder *finder,
				  uint64_t address);

extern void bias_finder_free (struct bias_finder *finder);

/* Return the piece of IMAGE's code that holds ADDRESS at one of BIASES, and
   set *BIAS to that.  Return NULL if there is none.  */
extern const struct elf_code_segment *
biased_segment (const struct elf_image *image, const bias_vec *biases,
		uint64_t address, uint64_t *bias);

#endif /* AFDO_LOAD_BIAS_H */
