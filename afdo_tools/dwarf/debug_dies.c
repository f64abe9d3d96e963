/* Walking DIEs and reading their attributes.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

/* The most address ranges that the scopes of one function may have.  */
#define DEBUG_MAX_RANGES (1 << 23)

/* DW_AT_GNU_discriminator, which the dwarf.h of elfutils 0.188 lacks.  */
#define AT_DISCRIMINATOR 0x2136

bool
debug_damaged (struct debug_reader *reader, const char *section)
{
  reader->failed = true;
  return elf_file_damaged (&reader->info->file.elf, section, reader->diag);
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
die_walk_next (struct debug_reader *reader, struct die_walk *walk, bool enter)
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

  if (status < 0)
    debug_damaged (reader, ".debug_info");
  walk->die = next;
  return status == 0 && !reader->failed;
}

/* Return the member of ALL for the attribute CODE, or NULL.  */

static Dwarf_Attribute *
member_for (struct attributes *all, unsigned code)
{
  switch (code)
    {
    case DW_AT_name:
      return &all->name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
      return &all->linkage_name;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
      return &all->origin;
    case DW_AT_object_pointer:
      return &all->object_pointer;
    case DW_AT_decl_file:
      return &all->decl_file;
    case DW_AT_decl_line:
      return &all->decl_line;
    case DW_AT_decl_column:
      return &all->decl_column;
    case DW_AT_external:
      return &all->external;
    case DW_AT_artificial:
      return &all->artificial;
    case DW_AT_call_line:
      return &all->call_line;
    case DW_AT_call_column:
      return &all->call_column;
    case AT_DISCRIMINATOR:
      return &all->discriminator;
    case DW_AT_entry_pc:
      return &all->entry_pc;
    case DW_AT_GNU_entry_view:
      return &all->entry_view;
    default:
      return NULL;
    }
}

/* Keep ATTRIBUTE in DATA, a struct attributes, if that lacks it.  */

static int
keep_attribute (Dwarf_Attribute *attribute, void *data)
{
  Dwarf_Attribute *member = member_for (data, attribute->code);

  if (member && !member->code)
    *member = *attribute;
  return DWARF_CB_OK;
}

bool
attributes_read (struct debug_reader *reader, struct attributes *attributes,
		 Dwarf_Die *die)
{
  return (dwarf_getattrs (die, keep_attribute, attributes, 0) == 1
	  || debug_damaged (reader, ".debug_info"));
}

uint64_t
attribute_number (Dwarf_Attribute *attribute)
{
  Dwarf_Word value;

  return attribute->code && dwarf_formudata (attribute, &value) == 0 ? value
								     : 0;
}

/* Return the offset that ATTRIBUTE holds in SIZE bytes, whatever its form. */

static uint64_t
attribute_offset (Dwarf_Attribute attribute, unsigned size)
{
  attribute.code = DW_AT_const_value;
  attribute.form = size == 8 ? DW_FORM_data8 : DW_FORM_data4;
  return attribute_number (&attribute);
}

const char *
string_at (const struct afdo_cursor *section, uint64_t offset)
{
  return offset < section->size ? (const char *) section->data + offset : NULL;
}

const char *
attribute_string (const struct debug_reader *reader,
		  Dwarf_Attribute *attribute)
{
  uint8_t size;

  /* libdw cannot open a shared file that has only strings.  */
  if ((attribute->form == DW_FORM_GNU_strp_alt
       || attribute->form == DW_FORM_strp_sup)
      && dwarf_cu_info (attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL,
			&size)
	   == 0)
    return string_at (&reader->info->shared.str,
		      attribute_offset (*attribute, size));
  return attribute->code ? dwarf_formstring (attribute) : NULL;
}

const char *
die_string (const struct debug_reader *reader, Dwarf_Die *die, unsigned code)
{
  Dwarf_Attribute attribute;

  return dwarf_attr_integrate (die, code, &attribute)
	   ? attribute_string (reader, &attribute)
	   : NULL;
}

bool
attribute_die (const struct debug_reader *reader, Dwarf_Attribute *attribute,
	       Dwarf_Die *die)
{
  unsigned size = attribute->form == DW_FORM_ref_sup8 ? 8 : 4;

  /* libdw 0.188 looks for these in the wrong file.  */
  if (attribute->form == DW_FORM_ref_sup4
      || attribute->form == DW_FORM_ref_sup8)
    return dwarf_offdie (reader->shared_dwarf,
			 attribute_offset (*attribute, size), die);
  return attribute->code && dwarf_formref_die (attribute, die);
}

void
debug_read_ranges (struct debug_reader *reader, Dwarf_Die *die, uint32_t owner,
		   debug_range_vec *ranges)
{
  const struct debug_info *info = reader->info;
  Dwarf_Addr base, start, end;
  ptrdiff_t next = 0;

  while (ranges->length <= DEBUG_MAX_RANGES
	 && (next = dwarf_ranges (die, next, &base, &start, &end)) > 0)
    if (start >= info->code_start && start <= info->code_end && end >= start)
      AFDO_VEC_PUSH (*ranges, (struct debug_range){ start, end, owner });
  if (next > 0)
    afdo_error (
      reader->diag,
      _ ("%s: the debug information has more than %d address ranges "
	 "in one place, the limit DEBUG_MAX_RANGES; build the file again"),
      info->file.elf.path, DEBUG_MAX_RANGES);
  if (next != 0)
    debug_damaged (reader, dwarf_errmsg (-1));
}
