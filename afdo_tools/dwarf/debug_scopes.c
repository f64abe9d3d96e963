/* The tree of bodies that were inlined into a function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

#include "support/symbol_name.h"

/* Set the entry of SCOPE from ATTRIBUTES.  Until then it is where its first
   range begins.  */

static void
read_entry (struct debug_scope *scope, struct attributes *attributes)
{
  Dwarf_Attribute *entry = attributes_get (attributes, ATTRIBUTE_ENTRY_PC);
  Dwarf_Addr address;

  if (!entry)
    return;

  /* DWARF 5 allows an offset in place of an address.  */
  scope->entry = (dwarf_formaddr (entry, &address) == 0
		    ? address
		    : scope->entry + attribute_number (entry));
  scope->entry_view
    = attribute_number (attributes_get (attributes, ATTRIBUTE_ENTRY_VIEW));
  scope->has_entry = true;
}

/* Add a scope to READER for DIE, which PARENT calls.  CODE is the DIE that has
   its addresses.  */

static bool
add_scope (struct debug_reader *reader, Dwarf_Die *die, Dwarf_Die *code,
	   uint32_t parent)
{
  uint32_t index = reader->scopes.length;
  size_t first_range = reader->ranges.length;
  struct debug_scope scope = { .parent = parent };
  struct scope_state state = { 0 };
  struct attributes attributes;
  Dwarf_Die origin = *die;

  if (!attributes_read (&attributes, die))
    return debug_damaged (reader, ".debug_info");
  if (!debug_read_ranges (reader, code, index, &reader->ranges))
    return false;
  if (first_range < reader->ranges.length)
    scope.entry = reader->ranges.items[first_range].start;
  if (code == die)
    read_entry (&scope, &attributes);

  if (parent != DEBUG_NO_SCOPE)
    {
      Dwarf_Attribute *link = attributes_get (&attributes, ATTRIBUTE_ORIGIN);

      if (link && !attribute_die (reader, link, &origin))
	return debug_damaged (reader, ".debug_info");
      scope.call_line
	= attribute_number (attributes_get (&attributes, ATTRIBUTE_CALL_LINE));
      scope.call_column = attribute_number (
	attributes_get (&attributes, ATTRIBUTE_CALL_COLUMN));
      scope.call_discriminator = attribute_number (
	attributes_get (&attributes, ATTRIBUTE_DISCRIMINATOR));
      state.depth = reader->states.items[parent].depth + 1;
    }

  struct definition *definition = debug_definition (reader, &origin);
  if (!definition)
    return false;
  if (definition->placeless)
    {
      definition->public.file = NULL;
      definition->public.line = 0;
    }
  scope.definition = &definition->public;
  AFDO_VEC_PUSH (reader->scopes, scope);
  AFDO_VEC_PUSH (reader->states, state);
  return true;
}

/* Add the scope of the function DIE to READER.  A loop that was outlined for
   several threads has no scopes of its own, but its DIE is in the body that it
   came from.  Add that body and those that it was inlined into.  */

static bool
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

  bool sound
    = add_scope (reader, root < n ? &outer[root] : die, die, DEBUG_NO_SCOPE);
  for (int i = root - 1; sound && root < n && i > 0; i--)
    if (dwarf_tag (&outer[i]) == DW_TAG_inlined_subroutine)
      sound = add_scope (reader, &outer[i], die, reader->scopes.length - 1);
  free (outer);
  return sound;
}

/* Return true if a DIE with TAG may have inlined bodies of the same function
   below it.  */

static bool
may_hold_scopes (int tag)
{
  return (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block
	  || tag == DW_TAG_try_block || tag == DW_TAG_catch_block);
}

bool
debug_read_scopes (struct debug_reader *reader, Dwarf_Die *die)
{
  /* The scope that the walk is in at each of its depths.  */
  AFDO_VEC (uint32_t) path = { 0 };
  struct die_walk walk = die_walk_start (die);

  reader->scopes.length = 0;
  reader->states.length = 0;
  reader->ranges.length = 0;
  bool sound = add_outer_scopes (reader, die);
  AFDO_VEC_PUSH (path, reader->scopes.length - 1);

  for (bool enter = true; sound && die_walk_next (&walk, enter);)
    {
      int tag = dwarf_tag (&walk.die);

      enter = may_hold_scopes (tag);
      if (!enter)
	continue;

      path.length = walk.depth;
      uint32_t scope = AFDO_VEC_LAST (path);
      if (tag == DW_TAG_inlined_subroutine)
	{
	  sound = add_scope (reader, &walk.die, &walk.die, scope);
	  scope = reader->scopes.length - 1;
	}
      AFDO_VEC_PUSH (path, scope);
    }
  AFDO_VEC_FREE (path);
  return sound && (!walk.damaged || debug_damaged (reader, ".debug_info"));
}
