/* Where the guest's code came from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_MAPPINGS_H
#define PMU_MAPPINGS_H

#include "session.h"

#define GUEST_PAGE_SIZE 4096

/* A range of guest addresses that holds code.  */

struct mapping
{
  uint64_t start;
  uint64_t end;

  /* Where START is in QEMU's memory, in the file, and among the addresses
     of the file if that is ELF.  */
  const uint8_t *code;
  uint64_t offset;
  uint64_t elf_address;

  bool is_program;
  _Atomic bool unmapped;
  struct mapping *next;
};

/* Return the known mapping that holds ADDRESS, or NULL.  */
extern const struct mapping *mapping_find (uint64_t address);

/* Return a new mapping for ADDRESS, which is at CODE in QEMU's memory, or
   NULL on failure.  Report it on behalf of TASK, unless that is NULL.  The
   caller holds the lock of SESSION.  */
extern const struct mapping *mapping_add (struct session *session,
					  const struct task *task,
					  uint64_t address,
					  const uint8_t *code);

/* Forget the mappings that overlap the SIZE bytes at START.  */
extern void mapping_forget (uint64_t start, uint64_t size);

#endif /* PMU_MAPPINGS_H */
