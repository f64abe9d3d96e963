/* Fuzzing profile files, through printing, merging and lowering.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "harness.h"

#include "lower/lower.h"
#include "profile/gcov_writer.h"
#include "profile/merge.h"
#include "profile/profile_file.h"
#include "profile/section_writer.h"
#include "report/dump_profile.h"

/* Lower SOURCE for RELEASE, and require that the file for it reads back, with
   counts that GCC can add up.  */

static void
lower_and_reread (const struct afdo_profile *source, unsigned release)
{
  struct afdo_diagnostics diag = { 0 };
  struct afdo_profile *lowered = afdo_lower (source, release, 1);
  struct afdo_profile *copy = afdo_profile_new ();
  struct afdo_profile_file file;
  afdo_buffer bytes = { 0 }, again = { 0 };

  afdo_gcov_encode (&bytes, afdo_release_gcov_version (release), lowered);
  afdo_section_encode (&bytes, source);
  afdo_profile_free (lowered);

  REQUIRE (afdo_profile_file_open_memory (&file, "copy", bytes.items,
					  bytes.length, &diag));
  REQUIRE (afdo_profile_file_add (copy, &file, 1, 1, 1, &diag));
  afdo_section_encode (&again, copy);
  REQUIRE (
    again.length == file.size - file.stock_size
    && !memcmp (again.items, file.data + file.stock_size, again.length));

  lowered = afdo_profile_file_lowered (&file, &diag);
  REQUIRE (lowered);
  AFDO_VEC_FOR_EACH (function, lowered->functions)
    REQUIRE ((*function)->head <= INT64_MAX
	     && afdo_instance_total (*function) <= INT64_MAX);

  afdo_profile_file_close (&file);
  afdo_profile_free (lowered);
  afdo_profile_free (copy);
  AFDO_VEC_FREE (bytes);
  AFDO_VEC_FREE (again);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  struct named_input input = input_as_file (data, size);
  struct afdo_diagnostics diag = { 0 };

  /* The size picks the options, so that every byte belongs to the file.  */
  struct dump_profile_options dump
    = { .json = size & 1,
	.lowered = size % 3 == 0,
	.demangle = true,
	.function = size % 5 == 0 ? "main" : NULL };
  check_outcome (dump_profile (input.path, &dump, &diag), &diag);

  struct afdo_merge_input inputs[] = { { .path = input.path, .weight = 1 },
				       { .path = input.path, .weight = 3 } };
  struct afdo_merge_options options = { .jobs = 1 };
  struct afdo_merge_result sum;
  if (check_outcome (afdo_merge (&sum, inputs, 1 + size % 2, &options, &diag),
		     &diag))
    {
      lower_and_reread (sum.profile, AFDO_OLDEST_RELEASE + size % 5);
      lower_and_reread (sum.profile, AFDO_NEWEST_RELEASE);
      afdo_profile_free (sum.profile);
    }
  close (input.fd);
  return 0;
}
