/* Code that has a part to play in the calls of others.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MACHINE_ROLES_H
#define AFDO_MACHINE_ROLES_H

#include "machine/instruction.h"

struct elf_function;

/* What a function is for.  The values in between are enum thunk_kind.  */

enum function_role
{
  ROLE_ORDINARY = THUNK_NONE,

  /* The hook of a profiler or tracer.  Calls to it come and go.  */
  ROLE_HOOK = THUNK_INLINE + 1,

  /* The trampoline of a static call, which Linux patches out of the way.  */
  ROLE_STATIC_CALL,

  /* The padding before a function of Linux, which calls may be sent to.  */
  ROLE_PREFIX
};

static inline bool
role_is_thunk (enum function_role role)
{
  return role != ROLE_ORDINARY && role < ROLE_HOOK;
}

/* Return the role of a function called NAME.  */
extern enum function_role role_of_name (const char *name);

/* Return the role of FUNCTION of IMAGE, whose code is of SET.  */
extern enum function_role
role_of_function (const struct elf_image *image,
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
