/* A program, library, kernel or module as it lies in memory.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ELF_IMAGE_H
#define AFDO_ELF_IMAGE_H

#include "binary/bolt_tables.h"
#include "binary/elf_file.h"

struct symbol_dirs;

/* A stretch of code that one symbol names.  */

struct elf_function
{
  uint64_t start;

  /* The address just after it.  */
  uint64_t end;

  /* The symbol that the compiler defined, with any suffix such as .isra.0 or
     .cold.  Empty if only the unwind tables know the function.  */
  const char *name;

  /* For a local symbol, the source file that the symbol table gives, or
     NULL.  */
  const char *file;

  /* If this is a cold part, the function it was split from, or NULL.  */
  const struct elf_function *parent;

  /* The cold part of this function, or NULL.  */
  const struct elf_function *cold;

  /* The names of other functions at this address: aliases in the source, and
     functions that the compiler or linker folded into this one.  Sorted.
     The C1 of a C2, .localalias and the like are left out.  */
  const char *const *aliases;
  uint32_t n_aliases;

  /* True if several functions of the source have this name, up to its first
     dot.  Whether a symbol is local says little: linkers make others so.  */
  bool has_namesake;

  /* True if it also has a name with a symbol version, such as f@V1.  */
  bool versioned;
};

/* Bytes that are contiguous both in the file and in memory.  */

struct elf_code_segment
{
  uint64_t offset, address, size;

  /* NULL for the code of a module, which is in several regions.  */
  const uint8_t *bytes;
};

/* A pointer that is filled in at load time.  */

struct elf_slot
{
  uint64_t address;

  /* The symbol that it points to, or NULL.  */
  const char *name;

  /* Where it points, or 0 if that is outside the binary.  */
  uint64_t value;
};

/* An open binary.  Any number of threads may read one at once.  Whatever it
   hands out lasts until it is closed.

   Addresses are those of the ELF file.  A relocatable object, such as a
   kernel module, has none, so it is laid out and relocated at an arbitrary
   base as the kernel would do it.  Its "file offsets" then count from the
   start of its code, which is what a module's mapping in a capture gives.  */

struct elf_image
{
  struct elf_file file;
  const struct symbol_dirs *dirs;
  bool is_program;

  /* The separate debug file, open if FILE has no DWARF and one was found.  */
  struct elf_file debug_file;

  /* The last file that stood where that should, but is of another build.  */
  char *stale_debug_path;

  struct bolt_tables bolt;

  /* The fullest symbol table that there is.  */
  struct elf_symbols symbols;

  /* Each of these is sorted by address.  The regions are all that is loaded.
   */
  AFDO_VEC (struct elf_code_segment) regions;
  AFDO_VEC (struct elf_code_segment) code;
  AFDO_VEC (struct elf_function) functions;
  AFDO_VEC (struct elf_slot) slots;

  /* The starts of the functions once more, where a search finds them in the
     cache.  */
  AFDO_VEC (uint64_t) starts;

  /* The aliases of all the functions.  */
  AFDO_VEC (const char *) aliases;

  /* As elf_image_erratum_start returns it.  */
  uint64_t erratum_start;

  /* What machine_roles.c has found out so far, or 0.  */
  _Atomic uint8_t thunk_survey;
};

/* Open the binary PATH, or return NULL.  A separate debug file is looked for
   in the usual places and in DIRS, which may be NULL and must outlast the
   image.  It is no error to find none.  */
extern struct elf_image *elf_image_open (const char *path,
					 const struct symbol_dirs *dirs,
					 struct afdo_diagnostics *diag);

/* Release IMAGE, which may be NULL.  */
extern void elf_image_close (struct elf_image *image);

/* Take the file of IMAGE out of our memory until it is read again.  */
extern void elf_image_release (const struct elf_image *image);

/* Return the name that IMAGE was opened by.  */
extern const char *elf_image_path (const struct elf_image *image);

/* Return IMAGE's EM_* value, and its ET_* value.  */
extern unsigned elf_image_machine (const struct elf_image *image);
extern unsigned elf_image_type (const struct elf_image *image);

/* Return the bytes in a pointer of IMAGE: 4 or 8.  */
extern unsigned elf_image_address_size (const struct elf_image *image);

extern bool elf_image_big_endian (const struct elf_image *image);

/* Return IMAGE's build ID and set *SIZE to its length: NULL and 0 if it has
   none.  */
extern const uint8_t *elf_image_build_id (const struct elf_image *image,
					  size_t *size);

/* Return IMAGE's executable segments, by address, and set *N to their
   number, which is at least 1.  */
extern const struct elf_code_segment *
elf_image_code_segments (const struct elf_image *image, size_t *n);

/* Set *SEGMENT to the one that IMAGE loads next AFTER its segment CODE, or
   else just before it.  Return false if there is none.  */
extern bool elf_image_segment_beside (const struct elf_image *image,
				      const struct elf_code_segment *code,
				      bool after,
				      struct elf_code_segment *segment);

/* Return true if IMAGE is a program, which unlike a library stays loaded.  */
extern bool elf_image_is_program (const struct elf_image *image);

/* Return true if IMAGE is a kernel or one of its modules.  */
extern bool elf_image_is_kernel (const struct elf_image *image);

/* Return the address from which the code of the module IMAGE may lie elsewhere
   if the kernel works around Cortex-A53 erratum 843419, or 0 if none can.  */
extern uint64_t elf_image_erratum_start (const struct elf_image *image);

/* Return the executable segment of IMAGE that holds ADDRESS, or NULL.  */
extern const struct elf_code_segment *
elf_image_code_at (const struct elf_image *image, uint64_t address);

/* Return the checksum of IMAGE's code, as code_checksum.h defines it.  */
extern uint64_t elf_image_code_checksum (const struct elf_image *image);

/* Return the lowest address at which IMAGE loads anything.  */
extern uint64_t elf_image_lowest_address (const struct elf_image *image);

/* Translate between a file OFFSET and an ADDRESS of IMAGE.  Return false if
   the place is in no executable segment.  */
extern bool elf_image_offset_to_address (const struct elf_image *image,
					 uint64_t offset, uint64_t *address);
extern bool elf_image_address_to_offset (const struct elf_image *image,
					 uint64_t address, uint64_t *offset);

/* Set *ADDRESS to the value of the symbol NAME, of any type, and return true
   if IMAGE defines it.  This scans the symbol table.  */
extern bool elf_image_symbol_address (const struct elf_image *image,
				      const char *name, uint64_t *address);

/* Return the code or data that IMAGE has at ADDRESS, and set *SIZE to the
   number of bytes that can be read there.  NULL and 0 if there are none.  */
extern const uint8_t *elf_image_bytes (const struct elf_image *image,
				       uint64_t address, size_t *size);

/* Set *VALUE to the pointer at ADDRESS, as it is once IMAGE has been loaded
   at its own addresses.  Return false if there is no data there, or if the
   pointer leads into another binary.  */
extern bool elf_image_read_pointer (const struct elf_image *image,
				    uint64_t address, uint64_t *value);

/* Return IMAGE's functions, and set *N to their number.  They are sorted by
   address and do not overlap.  PLT stubs are not among them.  */
extern const struct elf_function *
elf_image_functions (const struct elf_image *image, size_t *n);

/* Return the function or cold part of IMAGE that holds ADDRESS, or NULL.  */
extern const struct elf_function *
elf_image_function_at (const struct elf_image *image, uint64_t address);

/* Return true if FUNCTION is a C++ thunk.  */
extern bool elf_function_is_thunk (const struct elf_function *function);

/* Return the name of the function that a call reaches through ADDRESS, or
   NULL.  ADDRESS may be that of a PLT stub, of a GOT slot (for -fno-plt), or
   the stand-in that a module's undefined symbol was given.  In a shared
   library the function may be one of IMAGE's own.  */
extern const char *elf_image_import_name (const struct elf_image *image,
					  uint64_t address);

/* Return the function of IMAGE itself that a call through ADDRESS, as above,
   reaches unless another binary overrides it.  NULL if there is none.  */
extern const struct elf_function *
elf_image_import_definition (const struct elf_image *image, uint64_t address);

/* Return the main part of the function of IMAGE that holds ADDRESS, or NULL.
 */
extern const struct elf_function *
function_holding (const struct elf_image *image, uint64_t address);

/* The steps of opening an image.  */

/* Fill in the functions of IMAGE, whose BOLT tables have been read.  */
extern void elf_find_functions (struct elf_image *image);

/* Fill in the slots of IMAGE from its dynamic relocations.  */
extern bool elf_find_slots (struct elf_image *image,
			    struct afdo_diagnostics *diag);

/* Lay out and relocate IMAGE, a relocatable object, and fill in its regions,
   code and slots.  */
extern bool elf_module_load (struct elf_image *image,
			     struct afdo_diagnostics *diag);

/* Give the sections of FILE, which holds the debug information of the
   relocatable object MODULE, the addresses that they have there.  */
extern void elf_module_copy_layout (struct elf_file *file,
				    const struct elf_file *module);

/* Apply the relocations of FILE, a relocatable object that has been laid out,
   to its loaded sections if LOADED, and otherwise to the rest.  */
extern bool elf_module_relocate (const struct elf_file *file, bool loaded,
				 struct afdo_diagnostics *diag);

#endif /* AFDO_ELF_IMAGE_H */
