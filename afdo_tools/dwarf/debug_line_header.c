/* The headers of line programs, and the paths of source files.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

#include "support/path.h"

/* A header that is being read from FILE.  Its offsets are 8 bytes long if
   WIDE.  */

struct header_input
{
  struct afdo_cursor cursor;
  const struct debug_file *file;
  bool wide;
};

/* Read a length or an offset from INPUT.  */

static uint64_t
read_offset (struct header_input *input)
{
  return (input->wide ? afdo_cursor_u64 (&input->cursor)
		      : afdo_cursor_u32 (&input->cursor));
}

/* Read a length from INPUT, and make INPUT end after so many bytes.  */

static void
read_length (struct header_input *input)
{
  uint64_t length = read_offset (input);

  if (length <= afdo_cursor_left (&input->cursor))
    input->cursor.size = input->cursor.offset + length;
  else
    afdo_cursor_take (&input->cursor, length);
}

/* Read the tables of HEADER from CURSOR, as they are before DWARF 5.  The unit
   was compiled in the directory HOME.  */

static void
read_old_tables (struct line_header *header, struct afdo_cursor *cursor,
		 const char *home)
{
  struct line_file entry = { .name = home };

  do
    AFDO_VEC_PUSH (header->directories, entry);
  while (*(entry.name = afdo_cursor_string (cursor)));

  AFDO_VEC_PUSH (header->files, (struct line_file){ 0 });
  while (*(entry.name = afdo_cursor_string (cursor)))
    {
      entry.directory = afdo_cursor_leb128 (cursor);
      AFDO_VEC_PUSH (header->files, entry);

      /* Its time and size.  */
      afdo_cursor_leb128 (cursor);
      afdo_cursor_leb128 (cursor);
    }
}

/* Read a value of FORM from INPUT, one of INFO's.  Return it if it is a
   number, and set *TEXT if it is a string.  */

static uint64_t
read_form (const struct debug_info *info, struct header_input *input,
	   uint64_t form, const char **text)
{
  struct afdo_cursor *cursor = &input->cursor;

  switch (form)
    {
    case DW_FORM_udata:
      return afdo_cursor_leb128 (cursor);
    case DW_FORM_data1:
      return afdo_cursor_u8 (cursor);
    case DW_FORM_data2:
      return afdo_cursor_u16 (cursor);
    case DW_FORM_data4:
      return afdo_cursor_u32 (cursor);
    case DW_FORM_data8:
      return afdo_cursor_u64 (cursor);
    case DW_FORM_string:
      *text = afdo_cursor_string (cursor);
      break;
    case DW_FORM_strp:
      *text = string_at (&input->file->str, read_offset (input));
      break;
    case DW_FORM_line_strp:
      *text = string_at (&input->file->line_str, read_offset (input));
      break;
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      *text = string_at (&info->shared.str, read_offset (input));
      break;
    case DW_FORM_data16:
      afdo_cursor_take (cursor, 16);
      break;
    case DW_FORM_block:
      afdo_cursor_take (cursor, afdo_cursor_leb128 (cursor));
      break;
    default:
      cursor->overrun = true;
    }
  return 0;
}

/* Read a DWARF 5 TABLE of directories or files from INPUT, one of INFO's.  */

static void
read_table (const struct debug_info *info, struct header_input *input,
	    line_file_vec *table)
{
  struct afdo_cursor *cursor = &input->cursor;
  unsigned n_fields = afdo_cursor_u8 (cursor);
  const struct afdo_cursor format = *cursor;

  for (unsigned i = 0; i < 2 * n_fields; i++)
    afdo_cursor_leb128 (cursor);
  for (uint64_t n = afdo_cursor_leb128 (cursor); n > 0 && !cursor->overrun;
       n--)
    {
      struct afdo_cursor fields = format;
      struct line_file entry = { 0 };

      for (unsigned i = 0; i < n_fields; i++)
	{
	  uint64_t content = afdo_cursor_leb128 (&fields);
	  const char *text = NULL;
	  uint64_t number
	    = read_form (info, input, afdo_cursor_leb128 (&fields), &text);

	  if (content == DW_LNCT_path)
	    entry.name = text;
	  else if (content == DW_LNCT_directory_index)
	    entry.directory = number;
	}
      cursor->overrun |= !entry.name;
      AFDO_VEC_PUSH (*table, entry);
    }
}

/* Fill in HEADER from OFFSET in FILE, one of INFO's, for a unit that was
   compiled in HOME.  Return false if it is damaged.  */

static bool
read_header (const struct debug_info *info, struct line_header *header,
	     const struct debug_file *file, uint64_t offset, const char *home)
{
  struct header_input input = { .cursor = file->line, .file = file };
  struct afdo_cursor *cursor = &input.cursor;

  afdo_cursor_take (cursor, offset);
  input.wide = afdo_cursor_u32 (cursor) == UINT32_MAX;
  if (cursor->overrun)
    return false;
  if (!input.wide)
    cursor->offset = offset;
  read_length (&input);

  /* DWARF 5 gives the sizes of an address and of a segment selector.  */
  unsigned version = afdo_cursor_u16 (cursor);
  afdo_cursor_take (cursor, version >= 5 ? 2 : 0);
  header->code = *cursor;
  read_length (&input);
  header->code.offset = cursor->size;
  header->instruction_size = afdo_cursor_u8 (cursor);

  /* The operations in an instruction, which only IA-64 has several of.  */
  afdo_cursor_take (cursor, version >= 4 ? 1 : 0);
  header->default_is_stmt = afdo_cursor_u8 (cursor);
  header->line_base = afdo_cursor_u8 (cursor);
  header->line_range = afdo_cursor_u8 (cursor);
  header->opcode_base = afdo_cursor_u8 (cursor);
  header->operand_counts = afdo_cursor_take (cursor, header->opcode_base - 1);

  if (version < 5)
    read_old_tables (header, cursor, home);
  else
    {
      read_table (info, &input, &header->directories);
      read_table (info, &input, &header->files);
    }
  return version >= 2 && version <= 5 && header->line_range != 0
	 && !cursor->overrun;
}

struct line_header *
debug_line_header (struct debug_reader *reader, Dwarf_CU *cu)
{
  const struct debug_info *info = reader->info;
  void **slot = htab_find_slot (reader->line_headers, &cu, INSERT);
  Dwarf_Attribute attribute;
  Dwarf_Word offset;
  Dwarf_Die die;
  uint8_t type;

  if (*slot)
    return *slot;

  struct line_header *header = *slot = XCNEW (struct line_header);
  header->cu = cu;

  /* A split unit uses its skeleton's line program.  The one in its own file
     serves only types, which may declare a function but never define one.  */
  if (dwarf_cu_info (cu, NULL, &type, &die, NULL, NULL, NULL, NULL) != 0)
    debug_damaged (reader, ".debug_info");
  else if (type != DW_UT_split_type
	   && dwarf_attr_integrate (&die, DW_AT_stmt_list, &attribute))
    {
      const struct debug_file *file
	= dwarf_cu_getdwarf (attribute.cu) == reader->shared_dwarf
	    ? &info->shared
	    : &info->file;

      if (dwarf_formudata (&attribute, &offset) != 0
	  || !read_header (info, header, file, offset,
			   die_string (reader, &die, DW_AT_comp_dir)))
	{
	  reader->failed = true;
	  header->code = (struct afdo_cursor){ 0 };
	  elf_file_damaged (&file->elf, ".debug_line", reader->diag);
	}
    }
  return header;
}

const char *
debug_keep_string (struct debug_reader *reader, char *text)
{
  void **slot = htab_find_slot (reader->strings, text, INSERT);

  if (*slot)
    free (text);
  else
    *slot = text;
  return *slot;
}

/* Return a new string for PATH as seen from directory INDEX of HEADER, and
   release PATH.  */

static char *
prepend_directory (const struct line_header *header, uint64_t index,
		   char *path)
{
  const char *directory = index < header->directories.length
			    ? header->directories.items[index].name
			    : NULL;

  if (!directory || !*directory || *path == '/')
    return path;
  return reconcat (path, directory, "/", path, NULL);
}

const char *
debug_file_path (struct debug_reader *reader, struct line_header *header,
		 uint64_t index)
{
  if (index >= header->files.length)
    return NULL;
  struct line_file *file = &header->files.items[index];
  if (file->path || !file->name)
    return file->path;

  char *path = xstrdup (file->name);
  if (file->directory != 0)
    path = prepend_directory (header, file->directory, path);
  path = prepend_directory (header, 0, path);
  file->path = debug_keep_string (reader, afdo_path_from (NULL, path));
  free (path);
  return file->path;
}
