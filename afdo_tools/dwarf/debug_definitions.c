/* The names and source positions of functions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* What DWARF says of a function is spread over a chain of DIEs: a concrete
   instance, its abstract origin, and the declaration that this specifies.
   Each link leaves out what the next already has right, so the first value
   along the chain is the definition's own.  After LTO or dwz the chain crosses
   units, and a file number means something only in the unit that gives it. */

#include "dwarf/debug_info_internal.h"

#include "support/symbol_name.h"

/* The most references to follow from one DIE.  Compilers need four.  */
#define DEBUG_MAX_REFERENCES 32

/* Set *ALL to the first value of each attribute along the chain that starts at
   DIE.  */

static void
merge_chain (struct debug_reader *reader, struct attributes *all,
	     Dwarf_Die die)
{
  *all = (struct attributes){ 0 };
  for (int n = 1; attributes_read (reader, all, &die) && all->origin.code; n++)
    {
      if (n == DEBUG_MAX_REFERENCES
	  || !attribute_die (reader, &all->origin, &die))
	{
	  debug_damaged (reader, ".debug_info");
	  return;
	}
      all->origin = (Dwarf_Attribute){ 0 };
    }
}

/* If ALL are the attributes of a member function, replace them with those of
   its class and return true.  */

static bool
find_class (struct debug_reader *reader, struct attributes *all)
{
  Dwarf_Attribute next = all->object_pointer;
  Dwarf_Die die;

  for (int n = 0;
       n < DEBUG_MAX_REFERENCES && attribute_die (reader, &next, &die); n++)
    {
      int tag = dwarf_tag (&die);

      if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
	{
	  merge_chain (reader, all, die);
	  return true;
	}
      if (!dwarf_attr (&die, DW_AT_type, &next)
	  && !dwarf_attr (&die, DW_AT_abstract_origin, &next))
	break;
    }
  return false;
}

/* Return true if ATTRIBUTE is in a unit of C or C++.  After LTO that is not
   the unit of the code, and a partial unit of dwz may not say.  */

static bool
is_in_c (const struct debug_reader *reader, const Dwarf_Attribute *attribute)
{
  Dwarf_CU *units[] = { attribute->cu, reader->header->cu };
  int language = -1;
  Dwarf_Die die;

  for (size_t i = 0; i < ARRAY_SIZE (units) && language < 0; i++)
    if (dwarf_cu_die (units[i], &die, NULL, NULL, NULL, NULL, NULL, NULL))
      language = dwarf_srclang (&die);

  /* GCC gives later standards the codes of these, and adds a version.  */
  return (language == DW_LANG_C89 || language == DW_LANG_C
	  || language == DW_LANG_C99 || language == DW_LANG_C11
	  || language == DW_LANG_C_plus_plus
	  || language == DW_LANG_C_plus_plus_11
	  || language == DW_LANG_C_plus_plus_14);
}

struct debug_definition *
debug_definition (struct debug_reader *reader, Dwarf_Die *die)
{
  void **slot = htab_find_slot (reader->definitions, &die->addr, INSERT);
  struct attributes all;

  if (*slot)
    return *slot;

  struct debug_definition *own = *slot = XCNEW (struct debug_definition);
  own->key = die->addr;
  own->number = reader->n_definitions++;
  merge_chain (reader, &all, *die);
  own->name = attribute_string (reader, &all.name);
  own->linkage_name = attribute_string (reader, &all.linkage_name);
  if ((all.name.code && !own->name)
      || (all.linkage_name.code && !own->linkage_name))
    debug_damaged (reader, ".debug_str");
  own->c_name = (own->name && !afdo_is_mangled (own->linkage_name ?: "")
		 && is_in_c (reader, &all.name));
  if (all.external.code)
    dwarf_formflag (&all.external, &own->external);
  if (all.artificial.code)
    dwarf_formflag (&all.artificial, &own->artificial);
  own->column = attribute_number (&all.decl_column);

  /* GCC gives no place to the body of a lambda or to an implicit member, but
     counts their lines from that of the class.  */
  if ((all.decl_line.code || find_class (reader, &all)) && all.decl_file.code)
    own->file
      = debug_file_path (reader, debug_line_header (reader, all.decl_file.cu),
			 attribute_number (&all.decl_file));
  own->line = attribute_number (&all.decl_line);
  own->lineless = own->line == 0;
  return own;
}
