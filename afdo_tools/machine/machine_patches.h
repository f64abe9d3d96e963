/* The places where a program changes its own code.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_PATCHES_H
#define AFDO_MACHINE_PATCHES_H

#include "machine/machine_code.h"

/* The patch sites that the tables of one binary list, by address.  */
typedef AFDO_VEC (struct patch_site) patch_sites;

/* Return those of IMAGE.  The caller frees the items.  */
extern patch_sites patch_sites_read (const struct elf_image *image);

/* Mark as patched the instructions of CODE that are among SITES or are made
   for patching, and give them the successors that they may then have.  */
extern void patch_sites_apply (const patch_sites *sites,
			       struct machine_code *code);

/* Return true if the instruction INSN of CODE must have been patched to branch
   to ADDRESS, and can have been.  */
extern bool machine_code_needs_patch (const struct machine_code *code,
				      const struct instruction *insn,
				      uint64_t address);

/* Make the instruction of CODE that holds FROM, which needs that, a branch to
   TO.  This may renumber the instructions.  */
extern void machine_code_patch (struct machine_code *code, uint64_t from,
				uint64_t to);

#endif /* AFDO_MACHINE_PATCHES_H */
