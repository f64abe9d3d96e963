/* A process in which a copy of a thread can do no harm.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SANDBOX_H
#define AFDO_SANDBOX_H

#include "record/bursts/tracee.h"

struct sandbox
{
  /* Its process, or 0 if that has ended, and the clock of its CPU time.  */
  pid_t pid;
  clockid_t clock;

  /* The file that holds its home and then the chunks, and our view of it.  */
  int memory;
  struct home *home;
  uint8_t *chunks;

  /* The address of each chunk of the program's memory that it has.  */
  uint64_t addresses[MAX_CHUNKS];
  size_t n_chunks, chunk_size;

  /* The thread that it copies, and the process of that.  */
  pid_t thread, process;

  /* Where it makes system calls for us, with what other registers; and where
     its address space ends.  */
  uint64_t gate;
  struct registers blank;
  uint64_t top;
};

/* Start SANDBOX, which is all zeros.  The first 8 bytes of the code in its
   home are its own.  On failure set errno.  */
extern bool sandbox_start (struct sandbox *sandbox);

/* Only one of our threads can use SANDBOX, at first the one that started it.
   Give it up, or take it over.  */
extern void sandbox_leave (struct sandbox *sandbox);
extern void sandbox_adopt (struct sandbox *sandbox);

/* Release SANDBOX, even if it did not start.  */
extern void sandbox_free (struct sandbox *sandbox);

/* Make SANDBOX a copy of THREAD, which is held, in PROCESS.  Set *PC to where
   that has stopped.  */
extern bool sandbox_copy (struct sandbox *sandbox, pid_t process, pid_t thread,
			  uint64_t *pc);

/* Run SANDBOX from CODE, and give it the memory that it asks for.  Return true
   if it comes to a trap, and false if it cannot go on.  */
extern bool sandbox_run (struct sandbox *sandbox, const uint8_t *code);

#endif /* AFDO_SANDBOX_H */
