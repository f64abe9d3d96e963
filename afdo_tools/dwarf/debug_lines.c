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

#include "dwarf/debug_info_internal.h"

/* The state of a running line program.  */

struct machine
{
  struct debug_reader *reader;

  /* The registers, as the next row, and their values at a sequence's start. */
  struct debug_row row, initial;

  /* The index of the current sequence's first row, and true if the linker
     discarded its code.  */
  size_t first_row;
  bool discarded;
};

/* Read a signed LEB128 number from CURSOR, in two's complement.  */

static inline uint64_t
read_signed (struct afdo_cursor *cursor)
{
  size_t start = cursor->offset;
  uint64_t value = afdo_cursor_leb128 (cursor);
  size_t sign_bit = 7 * (cursor->offset - start) - 1;
  uint64_t sign = sign_bit < 64 ? UINT64_C (1) << sign_bit : 0;

  return (value ^ sign) - sign;
}

/* Move ROW on by N instructions of HEADER's size.  */

static inline void
advance (struct debug_row *row, const struct line_header *header, uint64_t n)
{
  row->address += n * header->instruction_size;
  if (n != 0)
    row->view = 0;
}

/* Add ROW to the lines of READER.  */

static inline void
add_row (struct debug_reader *reader, struct debug_row *row)
{
  AFDO_VEC_PUSH (reader->lines, *row);
  row->discriminator = 0;
  row->view += row->view != UINT16_MAX;
}

/* End the current sequence of MACHINE at its address.  */

static inline void
end_sequence (struct machine *machine)
{
  struct debug_reader *reader = machine->reader;
  size_t first = machine->first_row, n = reader->lines.length - first;

  if (n == 0)
    return;

  const struct debug_row *rows = reader->lines.items + first;
  machine->discarded |= (rows->address < reader->info->code_start
			 || rows->address >= reader->info->code_end);
  if (machine->discarded)
    {
      reader->lines.length = first;
      return;
    }

  for (size_t i = 1; i < n; i++)
    if (rows[i].address < rows[i - 1].address)
      debug_damaged (reader, ".debug_line");
  AFDO_VEC_PUSH (
    reader->sequences,
    (struct line_sequence){ rows->address, machine->row.address, first, n });
  machine->first_row += n;
}

/* Make MACHINE do the extended operation at CODE.  */

static inline void
run_extended (struct machine *machine, struct afdo_cursor *code)
{
  uint64_t size = afdo_cursor_leb128 (code), address;
  struct afdo_cursor operation = *code;

  afdo_cursor_take (code, size);
  operation.size = code->offset;
  switch (afdo_cursor_u8 (&operation))
    {
    case DW_LNE_end_sequence:
      end_sequence (machine);
      machine->row = machine->initial;
      machine->discarded = false;
      break;

    case DW_LNE_set_address:
      address
	= (afdo_cursor_left (&operation) == 8 ? afdo_cursor_u64 (&operation)
					      : afdo_cursor_u32 (&operation));

      /* Subsections in assembly language can make a sequence go back.  */
      if (address < machine->row.address)
	end_sequence (machine);
      machine->row.address = address;
      machine->row.view = 0;
      break;

    case DW_LNE_set_discriminator:
      machine->row.discriminator = afdo_cursor_leb128 (&operation);
      break;
    }
  code->overrun |= operation.overrun;
}

/* Make MACHINE do the next operation in CODE, the program of HEADER.  */

static inline void
step (struct machine *machine, struct line_header *header,
      struct afdo_cursor *code)
{
  struct debug_row *row = &machine->row;
  uint8_t opcode = afdo_cursor_u8 (code);

  if (opcode >= header->opcode_base)
    {
      uint8_t special = opcode - header->opcode_base;

      advance (row, header, special / header->line_range);
      row->line += header->line_base + special % header->line_range;
      add_row (machine->reader, row);
      return;
    }

  switch (opcode)
    {
    case 0:
      run_extended (machine, code);
      break;
    case DW_LNS_copy:
      add_row (machine->reader, row);
      break;
    case DW_LNS_advance_pc:
      advance (row, header, afdo_cursor_leb128 (code));
      break;
    case DW_LNS_advance_line:
      row->line += read_signed (code);
      break;
    case DW_LNS_set_file:
      row->file
	= debug_file_path (machine->reader, header, afdo_cursor_leb128 (code));
      break;
    case DW_LNS_set_column:
      row->column = afdo_cursor_leb128 (code);
      break;
    case DW_LNS_negate_stmt:
      row->is_stmt = !row->is_stmt;
      break;
    case DW_LNS_const_add_pc:
      advance (row, header, (255 - header->opcode_base) / header->line_range);
      break;
    case DW_LNS_fixed_advance_pc:
      /* The one way to move that does not restart the views.  */
      row->address += afdo_cursor_u16 (code);
      break;
    default:
      for (unsigned n = header->operand_counts[opcode - 1]; n > 0; n--)
	afdo_cursor_leb128 (code);
    }
}

/* Order sequences by their start, and then as the program has them.  */

static int
compare_sequences (const void *left, const void *right)
{
  const struct line_sequence *a = left;
  const struct line_sequence *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->first_row, b->first_row));
}

void
debug_read_lines (struct debug_reader *reader)
{
  struct line_header *header = reader->header;
  struct afdo_cursor code = header->code;
  const struct debug_row initial
    = { .file = debug_file_path (reader, header, 1),
	.line = 1,
	.is_stmt = header->default_is_stmt };
  struct machine machine = { reader, initial, initial, 0, false };

  reader->lines.length = reader->sequences.length = 0;
  while (afdo_cursor_left (&code) != 0)
    step (&machine, header, &code);
  end_sequence (&machine);
  if (code.overrun)
    debug_damaged (reader, ".debug_line");
  AFDO_VEC_SORT (reader->sequences, compare_sequences);
}
