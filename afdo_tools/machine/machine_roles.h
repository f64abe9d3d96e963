/* Code that has a part to play in the calls of others.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_ROLES_H
#define AFDO_MACHINE_ROLES_H

#include "machine/instruction.h"

struct elf_function;

/* The role of a function is an enum thunk_kind.  Return true if ROLE is that
   of a thunk proper.  */

static inline bool
role_is_thunk (enum thunk_kind role)
{
  return role != THUNK_NONE && role < ROLE_HOOK;
}

/* Return the role of a function called NAME.  */
extern enum thunk_kind role_of_name (const char *name);

/* Return the role of FUNCTION of IMAGE, whose code is of SET.  */
extern enum thunk_kind role_of_function (const struct elf_image *image,
					 const struct instruction_set *set,
					 const struct elf_function *function);

/* Return the thunk at ADDRESS of IMAGE, whose code is of SET, if there is one.
   Of one that is in another binary, only the kind is known.  */
extern struct thunk thunk_at (const struct elf_image *image,
			      const struct instruction_set *set,
			      uint64_t address);

/* Return true if the instruction at ADDRESS of IMAGE, whose code is of SET, is
   the last of an indirect thunk, which need have no symbol.  */
extern bool ends_indirect_thunk (const struct elf_image *image,
				 const struct instruction_set *set,
				 uint64_t address);

/* Return true if IMAGE may have indirect thunks that several calls share.  */
extern bool has_shared_thunks (const struct elf_image *image);

#endif /* AFDO_MACHINE_ROLES_H */
