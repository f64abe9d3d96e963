/* Looking at a thread with ptrace.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/bursts/tracee.h"

#ifdef HAVE_BURSTS

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

bool
tracee_get_registers (pid_t tid, size_t set, struct registers *registers)
{
  struct iovec room = { registers->words, sizeof registers->words };
  long type = host.sets[set].type;
  bool read = type != 0 && ptrace (PTRACE_GETREGSET, tid, type, &room) == 0;

  registers->size = read ? room.iov_len : 0;
  return read || type == 0 || (host.sets[set].optional && errno != ESRCH);
}

bool
tracee_set_registers (pid_t tid, size_t set, const struct registers *registers)
{
  struct iovec contents = { (void *) registers->words, registers->size };

  return (
    registers->size == 0
    || ptrace (PTRACE_SETREGSET, tid, (long) host.sets[set].type, &contents)
	 == 0);
}

size_t
tracee_read (pid_t tid, uint64_t address, void *buffer, size_t size)
{
  /* Unlike /proc/TID/mem, this keeps away from devices' memory.  */
  ssize_t done
    = process_vm_readv (tid, &(struct iovec){ buffer, size }, 1,
			&(struct iovec){ (void *) address, size }, 1, 0);

  return MAX (done, 0);
}

bool
tracee_attach (pid_t tid)
{
  return ptrace (PTRACE_SEIZE, tid, NULL, NULL) == 0;
}

int
tracee_hold (pid_t tid)
{
  siginfo_t info = { 0 };

  ptrace (PTRACE_INTERRUPT, tid, NULL, NULL);

  /* It may stop for a signal instead.  If we took the report of that, and were
     then killed, the signal would be lost.  */
  TEMP_FAILURE_RETRY (
    waitid (P_PID, tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL));
  if (info.si_code != CLD_TRAPPED)
    return -1;
  return info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;
}

void
tracee_release (pid_t tid, int held)
{
  ptrace (PTRACE_DETACH, tid, NULL, (long) held);
}

#endif /* HAVE_BURSTS */
