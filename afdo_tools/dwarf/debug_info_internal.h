/* What the files behind debug_info.h share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DEBUG_INFO_INTERNAL_H
#define AFDO_DEBUG_INFO_INTERNAL_H

#include "binary/elf_file.h"
#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "dwarf/debug_lines.h"
#include "support/hashtab.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* The most scopes that may hold one instruction.  */
#define DEBUG_MAX_INLINE_DEPTH 4096

/* The most address ranges that the scopes of one function may have.  */
#define DEBUG_MAX_RANGES (1 << 23)

/* A unit that has code.  */

struct debug_unit
{
  /* The offset of its DIE, and the bytes that it takes in .debug_info.  */
  Dwarf_Off offset;
  uint64_t size;

  /* The bytes of code that it describes.  */
  uint64_t code_size;

  /* True for a skeleton.  Its producer is unknown until it is opened.  */
  bool split;
  struct debug_producer producer;
};

/* Addresses from START up to END that belong to the unit or scope numbered
   OWNER.  A scope's range may be empty, and then holds statement markers.  */

struct debug_range
{
  uint64_t start;
  uint64_t end;
  uint32_t owner;
};

typedef AFDO_VEC (struct debug_range) debug_range_vec;

/* A definition as the reader keeps it.  */

struct definition
{
  struct debug_definition public;

  /* The Dwarf_Die.addr that it was read from.  */
  const void *key;

  /* True if DWARF has no line for it, so that each visit supplies one.  */
  bool placeless;

  /* While that is done: true if its code is on more than one line.  */
  bool several_lines;
};

/* What the search for the scopes of rows knows of a scope.  */

struct scope_state
{
  uint32_t depth;
};

/* One thread's view of the DWARF.  */

struct debug_reader
{
  struct debug_info *info;
  struct afdo_diagnostics *diag;
  Dwarf *dwarf;
  Dwarf *shared_dwarf;

  /* What has been read: this unit's struct definition by DIE, struct
     unit_files by Dwarf_CU, and the distinct strings that we have made.  */
  htab_t definitions;
  htab_t unit_files;
  htab_t strings;

  /* The unit being visited, and its lines.  */
  struct unit_files *unit;
  struct line_table lines;

  /* The function being visited.  */
  AFDO_VEC (struct debug_scope) scopes;
  AFDO_VEC (struct scope_state) states;
  debug_range_vec ranges;
  AFDO_VEC (struct debug_row) rows;
};

struct debug_info
{
  const struct elf_image *image;

  /* The file with the DWARF, and the one that dwz made, if any.  */
  struct elf_file file;
  struct elf_file shared_file;
  struct line_sections sections;

  /* The same for the line programs of the shared file.  */
  struct line_sections shared_sections;

  /* The bounds of the code.  Ranges that start outside were discarded.  */
  uint64_t code_start;
  uint64_t code_end;

  /* In the order of the file.  */
  AFDO_VEC (struct debug_unit) units;

  /* The code of the units, in their order.  */
  debug_range_vec ranges;

  /* One for each thread so far, and at least one.  */
  AFDO_VEC (struct debug_reader *) readers;
};

/* The source files of a unit.  */

struct unit_files
{
  /* The key.  For split DWARF, the split unit.  */
  Dwarf_CU *cu;

  /* Its DW_AT_name and DW_AT_comp_dir, or NULL.  */
  const char *name;
  const char *directory;

  /* All zeros if the unit has none.  */
  struct line_program program;
};

/* A walk through the DIEs below one, in preorder.  */

struct die_walk
{
  Dwarf_Die die;

  /* How far DIE is below the one where the walk began.  */
  size_t depth;

  /* Where the unit ends.  */
  const uint8_t *end;

  /* Set if the walk ended early.  */
  bool damaged;
};

/* The attributes that we use.  */

enum attribute
{
  ATTRIBUTE_NAME,
  ATTRIBUTE_LINKAGE_NAME,
  ATTRIBUTE_ORIGIN,
  ATTRIBUTE_OBJECT_POINTER,
  ATTRIBUTE_DECL_FILE,
  ATTRIBUTE_DECL_LINE,
  ATTRIBUTE_DECL_COLUMN,
  ATTRIBUTE_EXTERNAL,
  ATTRIBUTE_ARTIFICIAL,
  ATTRIBUTE_CALL_LINE,
  ATTRIBUTE_CALL_COLUMN,
  ATTRIBUTE_DISCRIMINATOR,
  ATTRIBUTE_ENTRY_PC,
  ATTRIBUTE_ENTRY_VIEW,
  N_ATTRIBUTES
};

struct attributes
{
  /* Bit N is set if VALUES[N] is.  */
  unsigned present;
  Dwarf_Attribute values[N_ATTRIBUTES];
};

/* In debug_info.c.  */

/* Add a reader to INFO.  No other thread may be using INFO.  */
extern bool debug_add_reader (struct debug_info *info,
			      struct afdo_diagnostics *diag);

/* Set *DIE to the DIE that has the contents of UNIT, which for split DWARF is
   in another file, and fill in UNIT's producer.  */
extern bool debug_open_unit (struct debug_reader *reader,
			     struct debug_unit *unit, Dwarf_Die *die);

/* In debug_producer.c.  */

/* Return the producer that TEXT, which may be NULL, describes.  */
extern struct debug_producer debug_parse_producer (const char *text);

/* In debug_dies.c.  */

/* Report that READER met damage in SECTION, and return false.  */
extern bool debug_damaged (const struct debug_reader *reader,
			   const char *section);

/* Return a walk that stands at DIE.  */
extern struct die_walk die_walk_start (Dwarf_Die *die);

/* Move WALK to the next DIE, skipping the children of this one unless ENTER.
   Return false at the end.  */
extern bool die_walk_next (struct die_walk *walk, bool enter);

/* Set *ATTRIBUTES to those of DIE.  Return false if it is damaged.  */
extern bool attributes_read (struct attributes *attributes, Dwarf_Die *die);

/* Return the attribute WHICH of ATTRIBUTES, or NULL.  */

static inline Dwarf_Attribute *
attributes_get (struct attributes *attributes, enum attribute which)
{
  return attributes->present >> which & 1 ? &attributes->values[which] : NULL;
}

/* Return the constant that ATTRIBUTE, which may be NULL, holds, or 0.  */
extern uint64_t attribute_number (Dwarf_Attribute *attribute);

/* Return the string that ATTRIBUTE, which may be NULL, holds, or NULL.  */
extern const char *attribute_string (const struct debug_reader *reader,
				     Dwarf_Attribute *attribute);

/* Return the string that is DIE's attribute CODE, or NULL.  */
extern const char *die_string (const struct debug_reader *reader,
			       Dwarf_Die *die, unsigned code);

/* Set *DIE to the one that ATTRIBUTE, which may be NULL, refers to.  Return
   false if there is none.  */
extern bool attribute_die (const struct debug_reader *reader,
			   Dwarf_Attribute *attribute, Dwarf_Die *die);

/* Add the ranges of DIE's code, unless discarded, to RANGES for OWNER.  */
extern bool debug_read_ranges (const struct debug_reader *reader,
			       Dwarf_Die *die, uint32_t owner,
			       debug_range_vec *ranges);

/* In debug_definitions.c.  */

/* Create and release what READER remembers of definitions and files.  */
extern void debug_definitions_start (struct debug_reader *reader);
extern void debug_definitions_end (struct debug_reader *reader);

/* Return READER's one copy of TEXT, a new string that READER takes over.  */
extern const char *debug_keep_string (struct debug_reader *reader, char *text);

/* Return the files of the unit CU, or NULL after an error.  */
extern struct unit_files *debug_unit_files (struct debug_reader *reader,
					    Dwarf_CU *cu);

/* Return the path of file number INDEX of FILES, or NULL.  */
extern const char *debug_file_path (struct debug_reader *reader,
				    struct unit_files *files, uint64_t index);

/* Return the function that DIE is or stands for, or NULL after an error.  */
extern struct definition *debug_definition (struct debug_reader *reader,
					    Dwarf_Die *die);

/* In debug_scopes.c.  */

/* Set the scopes and ranges of READER to those of the subprogram DIE.  */
extern bool debug_read_scopes (struct debug_reader *reader, Dwarf_Die *die);

/* In debug_places.c.  */

/* Give those of READER's definitions that have no place the best that its rows
   suggest.  */
extern void debug_supply_places (struct debug_reader *reader);

/* What can be done with a function, for the lines that DWARF gives it.  */

enum debug_verdict
{
  DEBUG_USABLE,
  DEBUG_LEFT_OUT,
  DEBUG_REFUSED
};

/* Return that for the function that READER holds, which is in UNIT, and report
   what it lacks unless it is left out.  */
extern enum debug_verdict
debug_judge_places (const struct debug_reader *reader,
		    const struct debug_unit *unit);

/* In debug_rows.c.  */

/* Set the rows of READER to those of FUNCTION, whose scopes it holds.  */
extern bool debug_read_rows (struct debug_reader *reader,
			     const struct elf_function *function);

#endif /* AFDO_DEBUG_INFO_INTERNAL_H */
