/* Looking at a thread with ptrace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRACEE_H
#define AFDO_TRACEE_H

#include "record/bursts/host.h"

#include <sys/types.h>

/* A set of registers, with room for AMX or the longest vectors of SVE.  */

struct registers
{
  size_t size;
  uint64_t words[2048];
};

/* Read set number SET of the host from the stopped thread TID into *REGISTERS,
   or write it.  One that the processor lacks is empty.  */
extern bool tracee_get_registers (pid_t tid, size_t set,
				  struct registers *registers);
extern bool tracee_set_registers (pid_t tid, size_t set,
				  const struct registers *registers);

/* Copy to BUFFER as much as can be read of the SIZE bytes at ADDRESS in the
   thread TID, and return how much that is.  */
extern size_t tracee_read (pid_t tid, uint64_t address, void *buffer,
			   size_t size);

/* Attach to the thread TID, which runs on undisturbed.  That lasts until it is
   held and released, or until the calling thread ends.  */
extern bool tracee_attach (pid_t tid);

/* Stop TID.  Return a number for tracee_release, or -1 if it has ended.  */
extern int tracee_hold (pid_t tid);

/* Detach from TID, which was HELD.  If we are killed first, the kernel does
   the same.  */
extern void tracee_release (pid_t tid, int held);

#endif /* AFDO_TRACEE_H */
