/* What the files behind debug_info.h share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DEBUG_INFO_INTERNAL_H
#define AFDO_DEBUG_INFO_INTERNAL_H

#include "binary/elf_image.h"
#include "dwarf/debug_info.h"
#include "support/hashtab.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* The most scopes that may hold one instruction.  */
#define DEBUG_MAX_INLINE_DEPTH 4096

/* A file of DWARF, and the sections that we read without libdw.  Each string
   section that is not empty ends in a null character.  */

struct debug_file
{
  struct elf_file elf;
  struct afdo_cursor line, str, line_str;
};

/* A unit that has code.  */

struct debug_unit
{
  /* The offset of its DIE, its bytes of DWARF, and its bytes of code.  */
  Dwarf_Off offset;
  uint64_t size, code_size;

  /* True for a skeleton.  Its producer is unknown until it is opened.  */
  bool split;
  struct debug_producer producer;

  /* During a visit, the list of its functions that are wanted.  */
  struct wanted *wanted;
};

/* Addresses from START up to END that belong to the unit or scope numbered
   OWNER.  A scope's range may be empty, and then holds statement markers.  */

struct debug_range
{
  uint64_t start, end;
  uint32_t owner;
};

typedef AFDO_VEC (struct debug_range) debug_range_vec;

/* A source file.  NAME is NULL for the entry 0 that tables before DWARF 5 do
   not have, and PATH until it is asked for.  */

struct line_file
{
  const char *name;
  uint64_t directory;
  const char *path;
};

typedef AFDO_VEC (struct line_file) line_file_vec;

/* The header of a unit's line program; mostly zeros if it has none.  */

struct line_header
{
  /* The key.  For split DWARF, the split unit.  */
  Dwarf_CU *cu;

  /* Both by the numbers that the program uses.  Directory 0, whose name may be
     NULL, is that of the compilation.  */
  line_file_vec directories, files;

  /* The program, and the fields that DWARF defines for running it.  */
  struct afdo_cursor code;
  const uint8_t *operand_counts;
  uint8_t instruction_size, line_range, opcode_base;
  int8_t line_base;
  bool default_is_stmt;
};

/* The rows for the code from START up to END, by rising address.  */

struct line_sequence
{
  uint64_t start, end;
  size_t first_row, n_rows;
};

/* One thread's view of the DWARF.  */

struct debug_reader
{
  struct debug_info *info;
  Dwarf *dwarf, *shared_dwarf;

  /* After an error in DIAG, FAILED is set and reading yields harmless values,
     so that it is enough to check before they are used.  */
  struct afdo_diagnostics *diag;
  bool failed;

  /* What has been read: this unit's definitions and any unit's line header,
     both by their first member, and the distinct strings that we have made. */
  htab_t definitions, line_headers, strings;

  /* How many definitions it has read in all units.  */
  size_t n_definitions;

  /* The line table of the unit being visited.  The sequences are sorted by
     their starts, and those of functions that were folded overlap.  */
  struct line_header *header;
  AFDO_VEC (struct debug_row) lines;
  AFDO_VEC (struct line_sequence) sequences;

  /* The function being visited.  */
  AFDO_VEC (struct debug_scope) scopes;
  debug_range_vec ranges;
  AFDO_VEC (struct debug_row) rows;
};

struct debug_info
{
  const struct elf_image *image;

  /* The file with the DWARF, and the one that dwz made, if any.  */
  struct debug_file file, shared;

  /* The bounds of the code.  Ranges that start outside were discarded.  */
  uint64_t code_start, code_end;

  /* The units in the order of the file, and their code.  */
  AFDO_VEC (struct debug_unit) units;
  debug_range_vec ranges;

  /* One for each thread so far, and at least one.  */
  AFDO_VEC (struct debug_reader *) readers;
};

/* A walk through the DIEs below one, in preorder.  DIE is DEPTH below that
   one, in a unit that stops at END.  */

struct die_walk
{
  Dwarf_Die die;
  size_t depth;
  const uint8_t *end;
};

/* The attributes that we use.  One that is missing is all zeros.  */

struct attributes
{
  Dwarf_Attribute name, linkage_name, origin, object_pointer, decl_file,
    decl_line, decl_column, external, artificial, call_line, call_column,
    discriminator, entry_pc, entry_view;
};

/* In debug_info.c.  */

/* Add a reader to INFO.  No other thread may be using INFO.  */
extern bool debug_add_reader (struct debug_info *info,
			      struct afdo_diagnostics *diag);

/* In debug_units.c.  */

/* Fill in the units of READER's file, and their ranges.  */
extern bool debug_list_units (struct debug_reader *reader);

/* Set *DIE to the DIE that has the contents of UNIT, which for split DWARF is
   in another file, and fill in UNIT's producer.  */
extern bool debug_open_unit (struct debug_reader *reader,
			     struct debug_unit *unit, Dwarf_Die *die);

/* In debug_dies.c.  */

/* Report that READER met damage in SECTION, and return false.  */
extern bool debug_damaged (struct debug_reader *reader, const char *section);

/* Return a walk that stands at DIE.  */
extern struct die_walk die_walk_start (Dwarf_Die *die);

/* Move WALK to the next DIE, skipping the children of this one unless ENTER.
   Return false at the end, or if READER has failed.  */
extern bool die_walk_next (struct debug_reader *reader, struct die_walk *walk,
			   bool enter);

/* Give ATTRIBUTES those of DIE that it does not have yet.  */
extern bool attributes_read (struct debug_reader *reader,
			     struct attributes *attributes, Dwarf_Die *die);

/* Return the constant that ATTRIBUTE holds, or 0.  */
extern uint64_t attribute_number (Dwarf_Attribute *attribute);

/* Return the string that ATTRIBUTE holds, or that is DIE's attribute CODE, or
   that is at OFFSET in SECTION.  NULL if there is none.  */
extern const char *attribute_string (const struct debug_reader *reader,
				     Dwarf_Attribute *attribute);
extern const char *die_string (const struct debug_reader *reader,
			       Dwarf_Die *die, unsigned code);
extern const char *string_at (const struct afdo_cursor *section,
			      uint64_t offset);

/* Set *DIE to the one that ATTRIBUTE refers to, if there is one.  */
extern bool attribute_die (const struct debug_reader *reader,
			   Dwarf_Attribute *attribute, Dwarf_Die *die);

/* Add the ranges of DIE's code, unless discarded, to RANGES for OWNER.  */
extern void debug_read_ranges (struct debug_reader *reader, Dwarf_Die *die,
			       uint32_t owner, debug_range_vec *ranges);

/* In debug_line_header.c.  */

/* Return the line header of the unit CU.  */
extern struct line_header *debug_line_header (struct debug_reader *reader,
					      Dwarf_CU *cu);

/* Return the path of file number INDEX of HEADER, or NULL.  */
extern const char *debug_file_path (struct debug_reader *reader,
				    struct line_header *header,
				    uint64_t index);

/* Return READER's one copy of TEXT, a new string that READER takes over.  */
extern const char *debug_keep_string (struct debug_reader *reader, char *text);

/* The steps of a visit, each in the file of its name.  */

/* Set the lines and sequences of READER by running its header's program.  */
extern void debug_read_lines (struct debug_reader *reader);

/* Return the function that DIE is or stands for.  */
extern struct debug_definition *debug_definition (struct debug_reader *reader,
						  Dwarf_Die *die);

/* Set the scopes and ranges of READER to those of the subprogram DIE.  */
extern void debug_read_scopes (struct debug_reader *reader, Dwarf_Die *die);

/* Set the rows of READER to those of FUNCTION, whose scopes it holds.  */
extern void debug_read_rows (struct debug_reader *reader,
			     const struct elf_function *function);

/* Give those of READER's definitions that have no line the best that its rows
   suggest, and report what PRODUCER has left out.  Return false if the
   function cannot be used.  */
extern bool debug_supply_starts (struct debug_reader *reader,
				 const struct debug_producer *producer);

#endif /* AFDO_DEBUG_INFO_INTERNAL_H */
