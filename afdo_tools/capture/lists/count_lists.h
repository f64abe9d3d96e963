/* The lists of counts in AutoFDO text and llvm-profgen's profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COUNT_LISTS_H
#define AFDO_COUNT_LISTS_H

#include "capture/text/text_counts.h"

/* A line of a list of ranges, lone addresses or taken branches.  */

struct list_entry
{
  enum text_item item;
  uint64_t from;
  uint64_t to;
  uint64_t count;

  /* NULL if it has none.  */
  const struct calling_context *context;
};

typedef AFDO_VEC (struct list_entry) list_entry_vec;

/* A base is what the numbers of a list are measured from: an ELF address, or
   this for the start of the file.  */
#define BASE_OF_FILE UINT64_MAX

/* Set *BASE to the one at which ENTRIES best fit the code of IMAGE.  FROM_LLVM
   says whose bases to prefer.  Return the share of the entries that fit.  */
extern double count_lists_find_base (const list_entry_vec *entries,
				     const struct elf_image *image,
				     bool from_llvm, uint64_t *base);

/* Return the address in the code of IMAGE that NUMBER has by BASE, or
   ADDRESS_OUTSIDE.  */
extern uint64_t count_lists_address (const struct elf_image *image,
				     uint64_t base, uint64_t number);

#endif /* AFDO_COUNT_LISTS_H */
