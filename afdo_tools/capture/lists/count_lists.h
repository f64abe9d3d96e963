/* The lists of counts in AutoFDO text and llvm-profgen's profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COUNT_LISTS_H
#define AFDO_COUNT_LISTS_H

#include "capture/core/capture_session.h"

enum list_kind
{
  LIST_RANGES,
  LIST_ADDRESSES,
  LIST_BRANCHES,
  N_LIST_KINDS
};

/* A line of a list.  For a lone address, TO is 0.  */

struct list_entry
{
  uint64_t from;
  uint64_t to;
  uint64_t count;

  /* NULL if it has none.  */
  const struct calling_context *context;
};

typedef AFDO_VEC (struct list_entry) list_entry_vec;

/* What the numbers in some lists are measured from.  */

struct list_base
{
  /* True if they are offsets in the file.  Otherwise they are the ELF
     addresses less ADDRESS.  */
  bool by_offset;
  uint64_t address;
};

/* Set *BASE to the one at which LISTS best fit the code of IMAGE.  FROM_LLVM
   says whose bases to prefer.  Return the share of the entries that fit.  */
extern double count_lists_find_base (const list_entry_vec lists[N_LIST_KINDS],
				     const struct elf_image *image,
				     bool from_llvm, struct list_base *base);

/* Return the address in the code of IMAGE that NUMBER has by BASE, or
   ADDRESS_OUTSIDE.  */
extern uint64_t list_base_address (const struct list_base *base,
				   const struct elf_image *image,
				   uint64_t number);

#endif /* AFDO_COUNT_LISTS_H */
