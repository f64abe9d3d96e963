/* Fuzzing the decoders of Arm SPE packets and records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "harness.h"

#include "capture/spe/spe_decoder.h"
#include "report/dump_capture.h"

typedef AFDO_VEC (struct spe_record) record_list;

/* Return the records in the bytes of DATA from START to END, which reach the
   decoder STEP at a time.  */

static record_list
decode (const uint8_t *data, size_t start, size_t end, size_t step)
{
  struct spe_decoder *decoder = XCNEW (struct spe_decoder);
  struct spe_input input = { .offset = start };
  record_list records = { 0 };

  for (size_t limit = start; limit < end;)
    {
      /* A block of just the promised size lets the sanitizer see overruns.  */
      limit = MIN (limit + step, end);
      input.size = limit - input.offset;
      uint8_t *block = xmemdup (data + input.offset, input.size,
				input.size + SPE_DECODER_SLACK);
      input.data = block;

      size_t n;
      do
	{
	  AFDO_VEC_RESERVE (records, step);
	  n = spe_decode (decoder, &input, records.items + records.length,
			  step);
	  records.length += n;
	}
      while (n > 0);
      free (block);
    }
  free (decoder);
  return records;
}

/* Require that WHOLE is the records of HEAD and then of TAIL.  Release both.
 */

static void
require_parts (const record_list *whole, record_list head, record_list tail)
{
  REQUIRE (head.length + tail.length == whole->length);
  for (size_t i = 0; i < whole->length; i++)
    REQUIRE (
      !memcmp (&whole->items[i],
	       i < head.length ? &head.items[i] : &tail.items[i - head.length],
	       sizeof *whole->items));
  AFDO_VEC_FREE (head);
  AFDO_VEC_FREE (tail);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  /* Printing is slow, and its faults show in short inputs.  */
  struct named_input input = input_as_file (data, MIN (size, 256));
  struct afdo_diagnostics diag = { 0 };

  check_outcome (dump_capture_packets (input.path, LIST_PACKETS, NULL, &diag),
		 &diag);
  close (input.fd);

  /* Neither small reads nor a thread that starts midway may change the
     records.  */
  record_list whole = decode (data, 0, size, size);
  require_parts (&whole, (record_list){ 0 },
		 decode (data, 0, size, 1 + size % 97));

  size_t middle = size / 3;
  size_t skipped = spe_find_boundary (data + middle, size - middle, middle);
  if (skipped != 0)
    require_parts (&whole, decode (data, 0, middle + skipped, size),
		   decode (data, middle + skipped, size, size));
  AFDO_VEC_FREE (whole);
  return 0;
}
