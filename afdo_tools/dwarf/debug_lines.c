/* Running DWARF line programs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* This is the one part of DWARF that we decode ourselves, because libdw's
   dwarf_getsrclines loses what a profile needs:

   - It sorts all the rows of a unit together.  The rows of a function that
     --gc-sections discarded start at address 0 and so land among those of
     live code, and the rows of functions that --icf folded are shuffled.
   - It has no location views, which tie an inlined body's entry to a row.
   - It refuses a whole unit for one discriminator above 24 bits, which
     GCC 16 and Clang write, or for one column above 65535.

   It also keeps every row until the Dwarf is closed, even if only the file
   names were asked for.  */

#include "dwarf/debug_lines.h"

#include <dwarf.h>

/* Read an unsigned LEB128 number from CURSOR, and set *BITS to its width.  */

static inline uint64_t
read_leb128 (struct afdo_cursor *cursor, uint64_t *bits)
{
  uint64_t value = 0;
  uint8_t byte;

  *bits = 0;
  do
    {
      byte = afdo_cursor_u8 (cursor);
      if (*bits < 64)
	value |= (uint64_t) (byte & 0x7f) << *bits;
      *bits += 7;
    }
  while (byte & 0x80);
  return value;
}

static inline uint64_t
read_unsigned (struct afdo_cursor *cursor)
{
  uint64_t bits;

  return read_leb128 (cursor, &bits);
}

/* Read a signed LEB128 number, in two's complement.  */

static inline uint64_t
read_signed (struct afdo_cursor *cursor)
{
  uint64_t bits;
  uint64_t value = read_leb128 (cursor, &bits);
  uint64_t sign = bits < 64 ? UINT64_C (1) << (bits - 1) : 0;

  return (value ^ sign) - sign;
}

/* Read a number from CURSOR that is 8 bytes long if WIDE, and else 4.  */

static inline uint64_t
read_word (struct afdo_cursor *cursor, bool wide)
{
  return wide ? afdo_cursor_u64 (cursor) : afdo_cursor_u32 (cursor);
}

/* Read a string from CURSOR.  It is empty if the data ends first.  */

static const char *
read_string (struct afdo_cursor *cursor)
{
  const char *text = (const char *) cursor->data + cursor->offset;
  size_t length = strnlen (text, afdo_cursor_left (cursor));

  return afdo_cursor_take (cursor, length + 1) ? text : "";
}

/* Step over SIZE bytes of CURSOR, and return a cursor for just those.  */

static inline struct afdo_cursor
read_block (struct afdo_cursor *cursor, uint64_t size)
{
  struct afdo_cursor block = *cursor;

  afdo_cursor_take (cursor, size);
  block.size = cursor->offset;
  block.overrun = cursor->overrun;
  return block;
}

/* Read the directories and files of PROGRAM from HEADER, as they are before
   DWARF 5.  */

static void
read_old_tables (struct line_program *program, struct afdo_cursor *header)
{
  const char *name;

  AFDO_VEC_PUSH (program->directories, NULL);
  while (*(name = read_string (header)))
    AFDO_VEC_PUSH (program->directories, name);

  AFDO_VEC_PUSH (program->files, (struct line_file){ 0 });
  while (*(name = read_string (header)))
    {
      struct line_file file = { name, read_unsigned (header), NULL };

      /* Its time and size.  */
      read_unsigned (header);
      read_unsigned (header);
      AFDO_VEC_PUSH (program->files, file);
    }
}

/* Read a value of FORM from HEADER into *TEXT or *NUMBER.  Offsets into
   SECTIONS are 8 bytes long if WIDE.  Return false for an unknown form.  */

static bool
read_form (struct afdo_cursor *header, const struct line_sections *sections,
	   bool wide, uint64_t form, const char **text, uint64_t *number)
{
  switch (form)
    {
    case DW_FORM_string:
      *text = read_string (header);
      break;
    case DW_FORM_strp:
      *text = string_at (&sections->str, read_word (header, wide));
      break;
    case DW_FORM_line_strp:
      *text = string_at (&sections->line_str, read_word (header, wide));
      break;
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      *text = string_at (&sections->shared_str, read_word (header, wide));
      break;
    case DW_FORM_udata:
      *number = read_unsigned (header);
      break;
    case DW_FORM_data1:
      *number = afdo_cursor_u8 (header);
      break;
    case DW_FORM_data2:
      *number = afdo_cursor_u16 (header);
      break;
    case DW_FORM_data4:
    case DW_FORM_data8:
      *number = read_word (header, form == DW_FORM_data8);
      break;
    case DW_FORM_data16:
      afdo_cursor_take (header, 16);
      break;
    case DW_FORM_block:
      afdo_cursor_take (header, read_unsigned (header));
      break;
    default:
      return false;
    }
  return !header->overrun;
}

/* Read the DWARF 5 table of PROGRAM's files if FILES, and else that of its
   directories.  HEADER, SECTIONS and WIDE are as above.  */

static bool
read_table (struct line_program *program, bool files,
	    struct afdo_cursor *header, const struct line_sections *sections,
	    bool wide)
{
  unsigned n_fields = afdo_cursor_u8 (header);
  struct afdo_cursor format = *header;

  for (unsigned i = 0; i < 2 * n_fields; i++)
    read_unsigned (header);

  for (uint64_t n = read_unsigned (header); n > 0; n--)
    {
      struct afdo_cursor fields = format;
      struct line_file entry = { 0 };

      for (unsigned i = 0; i < n_fields; i++)
	{
	  uint64_t content = read_unsigned (&fields);
	  const char *text = NULL;
	  uint64_t number = 0;

	  if (!read_form (header, sections, wide, read_unsigned (&fields),
			  &text, &number))
	    return false;
	  if (content == DW_LNCT_path)
	    entry.name = text;
	  else if (content == DW_LNCT_directory_index)
	    entry.directory = number;
	}
      if (!entry.name)
	return false;
      if (files)
	AFDO_VEC_PUSH (program->files, entry);
      else
	AFDO_VEC_PUSH (program->directories, entry.name);
    }
  return true;
}

bool
line_program_read (struct line_program *program,
		   const struct line_sections *sections, uint64_t offset)
{
  struct afdo_cursor section = sections->line;

  if (offset >= section.size)
    return false;
  section.offset = offset;

  uint64_t length = afdo_cursor_u32 (&section);
  bool wide = length == UINT32_MAX;
  struct afdo_cursor unit
    = read_block (&section, wide ? afdo_cursor_u64 (&section) : length);
  unsigned version = afdo_cursor_u16 (&unit);
  if (version < 2 || version > 5)
    return false;

  /* The sizes of an address and of a segment selector.  */
  afdo_cursor_take (&unit, version >= 5 ? 2 : 0);

  struct afdo_cursor header = read_block (&unit, read_word (&unit, wide));
  program->code = unit;
  program->instruction_size = afdo_cursor_u8 (&header);

  /* The operations in an instruction, which only IA-64 has several of.  */
  afdo_cursor_take (&header, version >= 4 ? 1 : 0);
  program->default_is_stmt = afdo_cursor_u8 (&header);
  program->line_base = afdo_cursor_u8 (&header);
  program->line_range = afdo_cursor_u8 (&header);
  program->opcode_base = afdo_cursor_u8 (&header);
  if (program->line_range == 0 || program->opcode_base == 0)
    return false;
  program->operand_counts
    = afdo_cursor_take (&header, program->opcode_base - 1);

  if (version < 5)
    read_old_tables (program, &header);
  else if (!read_table (program, false, &header, sections, wide)
	   || !read_table (program, true, &header, sections, wide))
    return false;
  return !header.overrun;
}

void
line_program_free (struct line_program *program)
{
  AFDO_VEC_FREE (program->directories);
  AFDO_VEC_FREE (program->files);
}

/* The state of a running line program.  */

struct machine
{
  const struct line_program *program;
  struct line_table *table;

  /* The registers, as the next row.  */
  struct line_row row;

  /* The index of the current sequence's first row.  */
  size_t first_row;

  /* Where live code is, and whether this sequence started elsewhere.  */
  uint64_t low;
  uint64_t high;
  bool discarded;
};

static inline void
reset_registers (struct machine *machine)
{
  machine->row = (struct line_row){
    .file = 1, .line = 1, .is_stmt = machine->program->default_is_stmt
  };
  machine->discarded = false;
}

/* Move MACHINE on by N instructions.  */

static inline void
advance (struct machine *machine, uint64_t n)
{
  machine->row.address += n * machine->program->instruction_size;
  if (n != 0)
    machine->row.view = 0;
}

static inline void
add_row (struct machine *machine)
{
  AFDO_VEC_PUSH (machine->table->rows, machine->row);
  machine->row.discriminator = 0;
  machine->row.view += machine->row.view != UINT16_MAX;
}

/* End the current sequence of MACHINE at its address.  */

static inline bool
end_sequence (struct machine *machine)
{
  struct line_table *table = machine->table;
  size_t first = machine->first_row;

  if (first == table->rows.length)
    return true;

  uint64_t start = table->rows.items[first].address;
  machine->discarded |= start < machine->low || start >= machine->high;
  if (machine->discarded)
    {
      table->rows.length = first;
      return true;
    }

  for (size_t i = first + 1; i < table->rows.length; i++)
    if (table->rows.items[i].address < table->rows.items[i - 1].address)
      return false;
  AFDO_VEC_PUSH (table->sequences,
		 (struct line_sequence){ start, machine->row.address, first,
					 table->rows.length - first });
  machine->first_row = table->rows.length;
  return true;
}

/* Make MACHINE do the extended OPERATION.  Return false if that shows the
   program to be damaged.  */

static inline bool
run_extended (struct machine *machine, struct afdo_cursor operation)
{
  uint64_t address;

  switch (afdo_cursor_u8 (&operation))
    {
    case DW_LNE_end_sequence:
      if (!end_sequence (machine))
	return false;
      reset_registers (machine);
      break;

    case DW_LNE_set_address:
      address = read_word (&operation, afdo_cursor_left (&operation) == 8);

      /* Subsections in assembly language can make a sequence go back.  */
      if (address < machine->row.address && !end_sequence (machine))
	return false;
      machine->row.address = address;
      machine->row.view = 0;
      break;

    case DW_LNE_set_discriminator:
      machine->row.discriminator = read_unsigned (&operation);
      break;
    }
  return !operation.overrun;
}

/* Make MACHINE do the standard operation OPCODE, with operands from CODE.  */

static inline void
run_standard (struct machine *machine, unsigned opcode,
	      struct afdo_cursor *code)
{
  const struct line_program *program = machine->program;
  struct line_row *row = &machine->row;

  switch (opcode)
    {
    case DW_LNS_copy:
      add_row (machine);
      break;
    case DW_LNS_advance_pc:
      advance (machine, read_unsigned (code));
      break;
    case DW_LNS_advance_line:
      row->line += read_signed (code);
      break;
    case DW_LNS_set_file:
      row->file = read_unsigned (code);
      break;
    case DW_LNS_set_column:
      row->column = read_unsigned (code);
      break;
    case DW_LNS_negate_stmt:
      row->is_stmt = !row->is_stmt;
      break;
    case DW_LNS_const_add_pc:
      advance (machine, (255 - program->opcode_base) / program->line_range);
      break;
    case DW_LNS_fixed_advance_pc:
      /* The one way to move that does not restart the views.  */
      row->address += afdo_cursor_u16 (code);
      break;
    default:
      for (unsigned n = program->operand_counts[opcode - 1]; n > 0; n--)
	read_unsigned (code);
    }
}

static int
compare_sequences (const void *left, const void *right)
{
  const struct line_sequence *a = left;
  const struct line_sequence *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->first_row, b->first_row));
}

bool
line_program_run (const struct line_program *program, uint64_t low,
		  uint64_t high, struct line_table *table)
{
  struct machine machine
    = { .program = program, .table = table, .low = low, .high = high };
  struct afdo_cursor code = program->code;

  table->rows.length = 0;
  table->sequences.length = 0;
  reset_registers (&machine);

  while (afdo_cursor_left (&code) != 0)
    {
      uint8_t opcode = afdo_cursor_u8 (&code);

      if (opcode >= program->opcode_base)
	{
	  uint8_t special = opcode - program->opcode_base;

	  advance (&machine, special / program->line_range);
	  machine.row.line
	    += program->line_base + special % program->line_range;
	  add_row (&machine);
	}
      else if (opcode != 0)
	run_standard (&machine, opcode, &code);
      else if (!run_extended (&machine,
			      read_block (&code, read_unsigned (&code))))
	return false;
    }

  if (code.overrun || !end_sequence (&machine))
    return false;
  AFDO_VEC_SORT (table->sequences, compare_sequences);
  return true;
}
