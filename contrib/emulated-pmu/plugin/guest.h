/* What the plugin needs to know of a guest's instruction set.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_GUEST_H
#define PMU_GUEST_H

#include "block.h"

struct guest
{
  /* QEMU's name for it.  */
  const char *name;

  /* The most bytes by which an instruction can cross into the next page.  */
  unsigned max_overhang;

  /* Return what the instruction of SIZE BYTES at ADDRESS does.  If it is a
     direct branch, set *TARGET.  */
  enum operation (*decode) (const uint8_t *bytes, size_t size,
			    uint64_t address, uint64_t *target);

  /* The numbers of some system calls.  */
  int64_t mmap;
  int64_t munmap;
  int64_t mremap;
  int64_t execve;
};

extern const struct guest aarch64_guest;
extern const struct guest x86_64_guest;

#define AARCH64_INSTRUCTION_SIZE 4

#endif /* PMU_GUEST_H */
