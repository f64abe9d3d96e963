/* Walking DIEs and reading their attributes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

/* DW_AT_GNU_discriminator, which the dwarf.h of elfutils 0.188 lacks.  */
#define AT_DISCRIMINATOR 0x2136

bool
debug_damaged (const struct debug_reader *reader, const char *section)
{
  return elf_file_damaged (&reader->info->file, section, reader->diag);
}

struct die_walk
die_walk_start (Dwarf_Die *die)
{
  struct die_walk walk = { .die = *die, .end = die->addr };
  Dwarf_Off offset = dwarf_dieoffset (die);
  Dwarf_Off next;

  if (dwarf_next_unit (dwarf_cu_getdwarf (die->cu),
		       offset - dwarf_cuoffset (die), &next, NULL, NULL, NULL,
		       NULL, NULL, NULL, NULL)
	== 0
      && next > offset)
    walk.end += next - offset;
  return walk;
}

/* After the last child of a DIE, dwarf_siblingof gives the address of the
   null entry that ends the list.  Going on from there, rather than asking for
   the parent's sibling, reads each DIE once however deep it is.  */

bool
die_walk_next (struct die_walk *walk, bool enter)
{
  Dwarf_Die next = { 0 };
  int status = enter ? dwarf_child (&walk->die, &next) : 1;

  if (status == 0)
    walk->depth++;
  else if (status > 0 && walk->depth > 0)
    status = dwarf_siblingof (&walk->die, &next);

  if (status > 0 && next.addr)
    {
      uint8_t *entry = next.addr;

      for (; entry < walk->end && *entry == 0; entry++)
	if (--walk->depth == 0)
	  return false;
      next = (Dwarf_Die){ .addr = entry, .cu = walk->die.cu };
      status = entry < walk->end ? 0 : 1;
    }

  walk->damaged = status < 0;
  walk->die = next;
  return status == 0;
}

/* Keep ATTRIBUTE in DATA, a struct attributes, if it is one that we use.  */

static int
keep_attribute (Dwarf_Attribute *attribute, void *data)
{
  struct attributes *attributes = data;
  enum attribute which;

  switch (attribute->code)
    {
    case DW_AT_name:
      which = ATTRIBUTE_NAME;
      break;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
      which = ATTRIBUTE_LINKAGE_NAME;
      break;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
      which = ATTRIBUTE_ORIGIN;
      break;
    case DW_AT_object_pointer:
      which = ATTRIBUTE_OBJECT_POINTER;
      break;
    case DW_AT_decl_file:
      which = ATTRIBUTE_DECL_FILE;
      break;
    case DW_AT_decl_line:
      which = ATTRIBUTE_DECL_LINE;
      break;
    case DW_AT_decl_column:
      which = ATTRIBUTE_DECL_COLUMN;
      break;
    case DW_AT_external:
      which = ATTRIBUTE_EXTERNAL;
      break;
    case DW_AT_artificial:
      which = ATTRIBUTE_ARTIFICIAL;
      break;
    case DW_AT_call_line:
      which = ATTRIBUTE_CALL_LINE;
      break;
    case DW_AT_call_column:
      which = ATTRIBUTE_CALL_COLUMN;
      break;
    case AT_DISCRIMINATOR:
      which = ATTRIBUTE_DISCRIMINATOR;
      break;
    case DW_AT_entry_pc:
      which = ATTRIBUTE_ENTRY_PC;
      break;
    case DW_AT_GNU_entry_view:
      which = ATTRIBUTE_ENTRY_VIEW;
      break;
    default:
      return DWARF_CB_OK;
    }
  attributes->present |= 1u << which;
  attributes->values[which] = *attribute;
  return DWARF_CB_OK;
}

bool
attributes_read (struct attributes *attributes, Dwarf_Die *die)
{
  attributes->present = 0;
  return dwarf_getattrs (die, keep_attribute, attributes, 0) == 1;
}

uint64_t
attribute_number (Dwarf_Attribute *attribute)
{
  Dwarf_Word value;

  return attribute && dwarf_formudata (attribute, &value) == 0 ? value : 0;
}

/* Return the offset that ATTRIBUTE holds in SIZE bytes, whatever its form. */

static uint64_t
attribute_offset (const Dwarf_Attribute *attribute, unsigned size)
{
  Dwarf_Attribute number = *attribute;

  number.code = DW_AT_const_value;
  number.form = size == 8 ? DW_FORM_data8 : DW_FORM_data4;
  return attribute_number (&number);
}

const char *
attribute_string (const struct debug_reader *reader,
		  Dwarf_Attribute *attribute)
{
  uint8_t size;

  /* libdw cannot open a shared file that has only strings.  */
  if (attribute
      && (attribute->form == DW_FORM_GNU_strp_alt
	  || attribute->form == DW_FORM_strp_sup)
      && dwarf_cu_info (attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL,
			&size)
	   == 0)
    return string_at (&reader->info->sections.shared_str,
		      attribute_offset (attribute, size));
  return dwarf_formstring (attribute);
}

const char *
die_string (const struct debug_reader *reader, Dwarf_Die *die, unsigned code)
{
  Dwarf_Attribute attribute;

  return attribute_string (reader,
			   dwarf_attr_integrate (die, code, &attribute));
}

bool
attribute_die (const struct debug_reader *reader, Dwarf_Attribute *attribute,
	       Dwarf_Die *die)
{
  /* libdw 0.188 looks for these in the wrong file.  */
  if (attribute
      && (attribute->form == DW_FORM_ref_sup4
	  || attribute->form == DW_FORM_ref_sup8))
    return dwarf_offdie (
      reader->shared_dwarf,
      attribute_offset (attribute,
			attribute->form == DW_FORM_ref_sup4 ? 4 : 8),
      die);
  return dwarf_formref_die (attribute, die);
}

bool
debug_read_ranges (const struct debug_reader *reader, Dwarf_Die *die,
		   uint32_t owner, debug_range_vec *ranges)
{
  const struct debug_info *info = reader->info;
  Dwarf_Addr base, start, end;
  ptrdiff_t next = 0;

  while ((next = dwarf_ranges (die, next, &base, &start, &end)) > 0)
    {
      if (start < info->code_start || start > info->code_end || end < start)
	continue;
      if (ranges->length == DEBUG_MAX_RANGES)
	return afdo_fail (reader->diag,
			  _ ("%s: the debug information has more than %d "
			     "address ranges in one place, the limit "
			     "DEBUG_MAX_RANGES; build the file again"),
			  info->file.path, DEBUG_MAX_RANGES);
      AFDO_VEC_PUSH (*ranges, (struct debug_range){ start, end, owner });
    }
  return next == 0 || debug_damaged (reader, dwarf_errmsg (-1));
}
