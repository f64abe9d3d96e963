/* What the fuzzing harnesses share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_HARNESS_H
#define AFDO_HARNESS_H

#include "support/diagnostic.h"

#include <sys/mman.h>
#include <unistd.h>

/* libFuzzer calls this for each input.  */
extern int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

/* Report CONDITION as a finding unless it holds.  */
#define REQUIRE(condition)                                                    \
  ((condition) ? (void) 0                                                     \
	       : (fprintf (stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, \
			   #condition),                                       \
		  abort ()))

/* An input, under a name that the library can open.  */

struct named_input
{
  int fd;
  char path[32];
};

static inline struct named_input
name_descriptor (int fd)
{
  struct named_input input = { .fd = fd };

  sprintf (input.path, "/proc/self/fd/%d", fd);
  return input;
}

/* Return a regular file with the SIZE bytes at DATA.  The caller closes it. */

static inline struct named_input
input_as_file (const uint8_t *data, size_t size)
{
  int fd = memfd_create ("input", 0);

  REQUIRE (write (fd, data, size) == (ssize_t) size);
  return name_descriptor (fd);
}

/* Require that DIAG holds an error exactly if the work was not DONE.  Clear
   DIAG, and return DONE.  */

static inline bool
check_outcome (bool done, struct afdo_diagnostics *diag)
{
  REQUIRE (done == !diag->error);
  afdo_diagnostics_clear (diag);
  return done;
}

#endif /* AFDO_HARNESS_H */
