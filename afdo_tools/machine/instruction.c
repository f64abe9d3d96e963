/* Choosing an instruction set.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "machine/instruction.h"

#include "binary/elf_image.h"

const struct instruction_set *
instruction_set_of (const struct elf_image *image,
		    struct afdo_diagnostics *diag)
{
  unsigned machine = elf_image_machine (image);

  if (machine == EM_AARCH64)
    return &aarch64_instruction_set;
  if (machine == EM_X86_64 || machine == EM_386)
    {
#ifdef HAVE_ZYDIS
      return machine == EM_386 ? &i386_instruction_set
			       : &x86_64_instruction_set;
#else
      afdo_error (diag,
		  _ ("%s: this build cannot decode x86 code; install Zydis "
		     "(libzydis-dev) and build afdo-tools again"),
		  elf_image_path (image));
      return NULL;
#endif
    }

  afdo_error (diag,
	      _ ("%s: cannot decode the code of ELF machine %u; "
		 "pass an AArch64 or x86 binary"),
	      elf_image_path (image), machine);
  return NULL;
}
