/* Fuzzing the readers of ELF and DWARF.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "harness.h"

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"

/* Require what debug_info.h promises of FUNCTION.  */

static bool
check_function (void *context ATTRIBUTE_UNUSED,
		unsigned worker ATTRIBUTE_UNUSED,
		size_t index ATTRIBUTE_UNUSED,
		const struct debug_function *function)
{
  REQUIRE (function->name && function->n_scopes > 0);
  for (size_t i = 1; i < function->n_scopes; i++)
    REQUIRE (function->scopes[i].parent < i);

  for (size_t i = 0; i < function->n_rows; i++)
    {
      const struct debug_row *row = &function->rows[i];

      REQUIRE (row->scope < function->n_scopes);
      REQUIRE (i == 0 || row[-1].address + row[-1].size <= row->address);
    }
  return true;
}

/* Describe all the functions of IMAGE.  */

static void
check_image (const struct elf_image *image)
{
  struct afdo_diagnostics diag = { 0 };
  size_t n;
  const struct elf_function *all = elf_image_functions (image, &n);
  const struct elf_function **wanted
    = XNEWVEC (const struct elf_function *, n);

  for (size_t i = 0; i < n; i++)
    {
      uint64_t pointer;

      REQUIRE (all[i].start < all[i].end);
      REQUIRE (i == 0 || all[i - 1].end <= all[i].start);
      REQUIRE (!all[i].cold || all[i].cold->parent == &all[i]);
      elf_image_import_name (image, all[i].end);
      elf_image_read_pointer (image, all[i].start, &pointer);
      wanted[i] = &all[i];
    }

  struct debug_info *info = debug_info_open (image, &diag);
  if (check_outcome (info, &diag))
    {
      REQUIRE (debug_info_main_producer (info)->text);
      check_outcome (debug_info_visit (info, wanted, n, 1, check_function,
				       NULL, NULL, &diag),
		     &diag);
    }
  debug_info_close (info);
  free (wanted);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  struct named_input input = input_as_file (data, size);
  struct afdo_diagnostics diag = { 0 };
  struct elf_image *image = elf_image_open (input.path, NULL, &diag);

  if (check_outcome (image, &diag))
    check_image (image);
  elf_image_close (image);
  close (input.fd);
  return 0;
}
