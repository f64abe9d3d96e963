/* Decoding the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DISASSEMBLER_H
#define AFDO_DISASSEMBLER_H

#include "machine/machine_code.h"

/* Decodes the functions of one binary, for any number of threads.  */
struct disassembler;

/* Return a disassembler for IMAGE, or NULL if this build has none.  */
extern struct disassembler *disassembler_new (const struct elf_image *image,
					      struct afdo_diagnostics *diag);

/* The same, but its functions come out as they run: it sees through thunks,
   and allows for what the program may patch.  */
extern struct disassembler *
disassembler_for_run_time (const struct elf_image *image,
			   struct afdo_diagnostics *diag);

extern void disassembler_free (struct disassembler *disassembler);

/* Return the role of FUNCTION.  */
extern enum thunk_kind
disassembler_role (const struct disassembler *disassembler,
		   const struct elf_function *function);

/* Return the thunk at ADDRESS, as thunk_at does.  */
extern struct thunk
disassembler_thunk (const struct disassembler *disassembler, uint64_t address);

/* Set *INSN to the instruction at ADDRESS, and return true if there is one. */
extern bool disassembler_decode (const struct disassembler *disassembler,
				 uint64_t address, struct instruction *insn);

/* The same, but as machine_code_decode has it.  At run time, a branch to a
   thunk is thus what the two do together.  */
extern bool disassembler_resolve (struct disassembler *disassembler,
				  uint64_t address, struct instruction *insn);

/* Return true if the instruction at FROM is a branch that can go to TO.  */
extern bool disassembler_has_branch (const struct disassembler *disassembler,
				     uint64_t from, uint64_t to);

/* Set *CODE to the instructions of FUNCTION, which is not a cold part.
   Return false, with nothing to free, if the binary lacks its bytes.  */
extern bool machine_code_decode (struct machine_code *code,
				 struct disassembler *disassembler,
				 const struct elf_function *function);

#endif /* AFDO_DISASSEMBLER_H */
