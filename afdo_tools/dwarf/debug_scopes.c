/* The tree of bodies that were inlined into a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

#include "support/symbol_name.h"

/* Add a scope to READER for DIE, which PARENT calls.  CODE is the DIE that has
   its addresses.  Return the scope's index.  */

static uint32_t
add_scope (struct debug_reader *reader, Dwarf_Die *die, Dwarf_Die *code,
	   uint32_t parent)
{
  uint32_t index = reader->scopes.length;
  size_t first_range = reader->ranges.length;
  struct debug_scope scope = { .parent = parent };
  struct attributes all = { 0 };
  Dwarf_Die origin = *die;

  attributes_read (reader, &all, die);
  debug_read_ranges (reader, code, index, &reader->ranges);
  if (first_range < reader->ranges.length)
    scope.entry = reader->ranges.items[first_range].start;
  if (code == die && all.entry_pc.code)
    {
      /* DWARF 5 allows an offset in place of an address.  */
      if (dwarf_formaddr (&all.entry_pc, &scope.entry) != 0)
	scope.entry += attribute_number (&all.entry_pc);
      scope.entry_view = attribute_number (&all.entry_view);
      scope.has_entry = true;
    }

  if (parent != DEBUG_NO_SCOPE)
    {
      if (all.origin.code && !attribute_die (reader, &all.origin, &origin))
	{
	  debug_damaged (reader, ".debug_info");
	  origin = *die;
	}
      scope.call_line = attribute_number (&all.call_line);
      scope.call_column = attribute_number (&all.call_column);
      scope.call_discriminator = attribute_number (&all.discriminator);
      scope.depth = reader->scopes.items[parent].depth + 1;
    }

  /* Forget the line that an earlier function supplied.  */
  struct debug_definition *definition = debug_definition (reader, &origin);
  if (definition->lineless)
    {
      definition->file = NULL;
      definition->line = 0;
    }
  scope.definition = definition;
  AFDO_VEC_PUSH (reader->scopes, scope);
  return index;
}

/* Add the scope of the function DIE to READER.  A loop that was outlined for
   several threads has no scopes of its own, but its DIE is in the body that it
   came from.  Add that body and those that it was inlined into.  Return the
   index of the innermost.  */

static uint32_t
add_outer_scopes (struct debug_reader *reader, Dwarf_Die *die)
{
  const char *name
    = dwarf_hasattr (die, DW_AT_artificial) ? dwarf_diename (die) : NULL;
  Dwarf_Die *outer = NULL;
  int n = (name && afdo_find_suffix (name, AFDO_SUFFIX_LOOP)
	     ? dwarf_getscopes_die (die, &outer)
	     : 0);
  int root = 1;

  while (root < n && dwarf_tag (&outer[root]) != DW_TAG_subprogram)
    root++;

  uint32_t scope
    = add_scope (reader, root < n ? &outer[root] : die, die, DEBUG_NO_SCOPE);
  for (int i = root - 1; root < n && i > 0; i--)
    if (dwarf_tag (&outer[i]) == DW_TAG_inlined_subroutine)
      scope = add_scope (reader, &outer[i], die, scope);
  free (outer);
  return scope;
}

void
debug_read_scopes (struct debug_reader *reader, Dwarf_Die *die)
{
  struct die_walk walk = die_walk_start (die);

  reader->scopes.length = reader->ranges.length = 0;

  uint32_t scope = add_outer_scopes (reader, die);
  for (bool enter = true; die_walk_next (reader, &walk, enter);)
    {
      int tag = dwarf_tag (&walk.die);

      while (reader->scopes.items[scope].die_depth >= walk.depth)
	scope = reader->scopes.items[scope].parent;
      if (tag == DW_TAG_inlined_subroutine)
	{
	  scope = add_scope (reader, &walk.die, &walk.die, scope);
	  reader->scopes.items[scope].die_depth = walk.depth;
	}
      enter = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block
	       || tag == DW_TAG_try_block || tag == DW_TAG_catch_block);
    }
}
