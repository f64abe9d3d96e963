/* Running DWARF line programs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DEBUG_LINES_H
#define AFDO_DEBUG_LINES_H

#include "support/cursor.h"
#include "support/vec.h"

/* The sections that line programs use.  Each string section that is not empty
   ends in a null character.  */

struct line_sections
{
  struct afdo_cursor line;
  struct afdo_cursor str;
  struct afdo_cursor line_str;

  /* The strings of dwz's shared file.  */
  struct afdo_cursor shared_str;
};

struct line_file
{
  /* NULL for the entry 0 that tables before DWARF 5 do not have.  */
  const char *name;
  uint64_t directory;

  /* For the caller, to keep the whole path in.  */
  const char *path;
};

/* The header of a line program.  */

struct line_program
{
  /* Both by the numbers that the program uses.  Directory 0 is that of the
     compilation; before DWARF 5 it is NULL here.  */
  AFDO_VEC (const char *) directories;
  AFDO_VEC (struct line_file) files;

  struct afdo_cursor code;
  const uint8_t *operand_counts;
  uint8_t instruction_size;
  bool default_is_stmt;
  int8_t line_base;
  uint8_t line_range;
  uint8_t opcode_base;
};

struct line_row
{
  uint64_t address;
  uint32_t file;
  uint32_t line;
  uint32_t column;
  uint32_t discriminator;
  uint16_t view;
  bool is_stmt;
};

/* The rows for the code from START up to END, by rising address.  */

struct line_sequence
{
  uint64_t start;
  uint64_t end;
  size_t first_row;
  size_t n_rows;
};

struct line_table
{
  AFDO_VEC (struct line_row) rows;

  /* Sorted by START.  Those of functions that were folded overlap.  */
  AFDO_VEC (struct line_sequence) sequences;
};

/* Read the header at OFFSET in SECTIONS into *PROGRAM, which is all zeros.
   Return false if it is damaged.  Free PROGRAM either way.  */
extern bool line_program_read (struct line_program *program,
			       const struct line_sections *sections,
			       uint64_t offset);

extern void line_program_free (struct line_program *program);

/* Replace the contents of TABLE with the rows of PROGRAM.  Leave out the
   sequences that do not start from LOW up to HIGH, which is where a linker
   puts discarded code.  Return false if PROGRAM is damaged.  */
extern bool line_program_run (const struct line_program *program, uint64_t low,
			      uint64_t high, struct line_table *table);

/* Return the string at OFFSET in SECTION, or NULL.  */

static inline const char *
string_at (const struct afdo_cursor *section, uint64_t offset)
{
  return offset < section->size ? (const char *) section->data + offset : NULL;
}

#endif /* AFDO_DEBUG_LINES_H */
