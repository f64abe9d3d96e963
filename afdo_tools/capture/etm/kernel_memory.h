/* The copy of a running kernel that perf record --kcore keeps.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_KERNEL_MEMORY_H
#define AFDO_KERNEL_MEMORY_H

#include "support/system.h"

struct kernel_memory;

/* Return the copy that lies beside the file PATH of a capture, or NULL if
   there is none.  PATH may be NULL.  */
extern struct kernel_memory *kernel_memory_open (const char *path);

/* Release MEMORY, which may be NULL.  */
extern void kernel_memory_close (struct kernel_memory *memory);

/* Return what MEMORY has at ADDRESS, or NULL, and set *SIZE to the number of
   bytes there.  Any thread may call this.  */
extern const uint8_t *kernel_memory_bytes (const struct kernel_memory *memory,
					   uint64_t address, size_t *size);

#endif /* AFDO_KERNEL_MEMORY_H */
