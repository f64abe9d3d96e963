/* Compress each file named on the command line, and expand it again.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include <string.h>

#include "bzlib.h"
#include "driver.h"

/* The library calls this when one of its own checks, number CODE, fails.  */

void
bz_internal_error (int code)
{
  (void) code;
  fail ("libbz2", "internal error");
}

int
main (int argc, char **argv)
{
  for (int i = 1; i < argc; i++)
    {
      size_t size;
      char *original = read_file (argv[i], &size);
      unsigned int packed_size = 2 * size + 1000;
      unsigned int unpacked_size = size;
      char *packed = calloc (packed_size, 1);
      char *unpacked = calloc (unpacked_size, 1);

      int status = BZ2_bzBuffToBuffCompress (packed, &packed_size, original,
					     size, 9, 0, 0);
      if (status == BZ_OK)
	status = BZ2_bzBuffToBuffDecompress (unpacked, &unpacked_size, packed,
					     packed_size, 0, 0);
      if (status != BZ_OK || unpacked_size != size
	  || memcmp (original, unpacked, size) != 0)
	fail (argv[i], "did not survive the round trip");

      printf ("%s %u %lx\n", argv[i], packed_size,
	      checksum (0, packed, packed_size));
      free (unpacked);
      free (packed);
      free (original);
    }
  return 0;
}
