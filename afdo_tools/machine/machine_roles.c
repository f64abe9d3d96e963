/* Code that has a part to play in the calls of others.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function that only passes a call on can have the very bytes of a thunk.
   So where there is a name, that decides.  Elsewhere the bytes do: GCC puts
   thunks inside functions, gold names no veneer, and files get stripped.  */

#include "machine/machine_roles.h"

#include "binary/elf_image.h"

#include <fnmatch.h>

/* The names that GCC, Clang, the linkers, BOLT and Linux give.  A star stands
   for any text.  */

static const struct
{
  const char *pattern;
  enum thunk_kind role;
} roles[] = {
  { "__x86_indirect_*", THUNK_INDIRECT },
  { "__x86_retpoline_*", THUNK_INDIRECT },
  { "__llvm_*retpoline_*", THUNK_INDIRECT },
  { "__llvm_lvi_thunk_*", THUNK_INDIRECT },
  { "__llvm_slsblr_thunk_*", THUNK_INDIRECT },
  { "__call_indirect_x*", THUNK_INDIRECT },
  { "__retpoline_*", THUNK_INDIRECT },
  { "__x86_return_thunk*", THUNK_RETURN },
  { "call_depth_return_thunk", THUNK_RETURN },
  { "its_return_thunk", THUNK_RETURN },
  { "retbleed_return_thunk", THUNK_RETURN },
  { "srso_*return_thunk", THUNK_RETURN },
  { "srso_*safe_ret", THUNK_RETURN },

  /* These hold a return thunk in the middle of an instruction.  */
  { "retbleed_untrain_ret", THUNK_RETURN },
  { "srso_untrain_ret", THUNK_RETURN },
  { "zen_untrain_ret", THUNK_RETURN },

  { "__AArch64*Thunk_*", THUNK_DIRECT },
  { "__CortexA53843419_*", THUNK_DIRECT },
  { "__erratum_*_veneer_*", THUNK_DIRECT },
  { "e843419@*", THUNK_DIRECT },
  { "__fentry__", ROLE_HOOK },
  { "_mcount", ROLE_HOOK },
  { "mcount", ROLE_HOOK },
  { "__SCT__*", ROLE_STATIC_CALL },
  { "__cfi_*", ROLE_PREFIX },
  { "__pfx_*", ROLE_PREFIX },
  { "__*_veneer", THUNK_DIRECT },
};

enum thunk_kind
role_of_name (const char *name)
{
  /* This is asked of every function, and fnmatch is slow in a multibyte
     locale, so it gets only the names that begin right.  */
  if (name[0] == '_' && name[1] == 'Z')
    return THUNK_NONE;
  for (size_t i = 0; i < ARRAY_SIZE (roles); i++)
    if (name[0] == roles[i].pattern[0]
	&& strncmp (name, roles[i].pattern, strcspn (roles[i].pattern, "*"))
	     == 0
	&& fnmatch (roles[i].pattern, name, 0) == 0)
      return roles[i].role;
  return THUNK_NONE;
}

/* Return the thunk that the bytes at ADDRESS of IMAGE show.  SET and NAMED are
   as for read_thunk.  */

static struct thunk
read_bytes (const struct elf_image *image, const struct instruction_set *set,
	    uint64_t address, bool named)
{
  size_t size;
  const uint8_t *bytes = elf_image_bytes (image, address, &size);

  return set->read_thunk (address, bytes, size, named);
}

enum thunk_kind
role_of_function (const struct elf_image *image,
		  const struct instruction_set *set,
		  const struct elf_function *function)
{
  if (!*function->name)
    return read_bytes (image, set, function->start, false).kind;

  /* A label at the start of a section may have the first say.  */
  enum thunk_kind role = role_of_name (function->name);
  for (uint32_t i = 0; role == THUNK_NONE && i < function->n_aliases; i++)
    role = role_of_name (function->aliases[i]);

  /* The names of these two kinds are not reserved for them.  */
  if (role == THUNK_DIRECT)
    return read_bytes (image, set, function->start, true).kind;
  if (role != ROLE_PREFIX)
    return role;

  const struct elf_function *next
    = elf_image_function_at (image, function->end);
  size_t skip = strnlen (function->name, strlen ("__pfx_"));
  return next && strcmp (next->name, function->name + skip) == 0 ? role
								 : THUNK_NONE;
}

struct thunk
thunk_at (const struct elf_image *image, const struct instruction_set *set,
	  uint64_t address)
{
  const struct elf_function *function = elf_image_function_at (image, address);
  const char *import
    = function ? NULL : elf_image_import_name (image, address);
  enum thunk_kind role = (function ? role_of_function (image, set, function)
			  : import ? role_of_name (import)
				   : THUNK_NONE);

  /* Where another binary's veneer leads is unknown.  */
  if (import)
    return (struct thunk){ .kind
			   = role == THUNK_INDIRECT || role == THUNK_RETURN
			       ? role
			       : THUNK_NONE };
  if (role == THUNK_NONE && (!function || function->start != address))
    return read_bytes (image, set, address, false);
  if (!role_is_thunk (role))
    return (struct thunk){ THUNK_NONE };

  /* The bytes tell more, unless the thunk is of a design of its own.  */
  struct thunk thunk = read_bytes (image, set, address, true);
  if (thunk.kind == role)
    return thunk;
  return (struct thunk){ role, function->end - 1, function->end, 0 };
}

bool
ends_indirect_thunk (const struct elf_image *image,
		     const struct instruction_set *set, uint64_t address)
{
  /* The move before the branch has four bytes on both machines.  */
  struct thunk thunk = thunk_at (image, set, address - 4);

  return thunk.kind == THUNK_INDIRECT && thunk.last == address;
}

/* Return true if FUNCTION of IMAGE, whose code is of SET, is an indirect thunk
   or ends in one.  */

static bool
is_or_has_thunk (const struct elf_image *image,
		 const struct instruction_set *set,
		 const struct elf_function *function)
{
  if (role_of_function (image, set, function) == THUNK_INDIRECT)
    return true;

  /* GCC's stubs for -mharden-sls=blr have three or four instructions.  */
  if (set == &aarch64_instruction_set)
    for (uint64_t size = 12; size <= 16; size += 4)
      if (read_bytes (image, set, function->end - size, false).kind
	  == THUNK_INDIRECT)
	return true;
  return false;
}

bool
has_shared_thunks (const struct elf_image *image)
{
  /* The survey is one more than the answer, or 0.  Threads that race agree.  A
     module uses the thunks of the kernel.  */
  if (image->thunk_survey == 0)
    {
      struct afdo_diagnostics ignored = { 0 };
      const struct instruction_set *set = instruction_set_of (image, &ignored);
      bool found = set && elf_image_type (image) == ET_REL;

      for (size_t i = 0; set && !found && i < image->functions.length; i++)
	found = is_or_has_thunk (image, set, &image->functions.items[i]);
      afdo_diagnostics_clear (&ignored);
      ((struct elf_image *) image)->thunk_survey = 1 + found;
    }
  return image->thunk_survey == 2;
}
