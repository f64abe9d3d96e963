/* Ordering the functions of a program.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* GNU ld and gold sort the sections .text.sorted.* by name, so a unit can
   place its functions among those of all others without knowing them.  The
   densest code comes first, so that it takes the fewest pages.  Functions of
   about the same density stay with those of their source file, which tend to
   run at the same time.  */

#include "optimize/layout.h"

/* The target's own hook, or NULL until a function has been placed.  */
static section *(*default_section) (tree, node_frequency, bool, bool);

/* The section of each function that has a place, by its DECL_UID.  */
static std::map<unsigned, std::string> sections;

static section *
sorted_section (tree decl, node_frequency frequency, bool startup, bool exit)
{
  auto found = decl ? sections.find (DECL_UID (decl)) : sections.end ();

  if (found == sections.end ()
      || frequency == NODE_FREQUENCY_UNLIKELY_EXECUTED)
    return default_section (decl, frequency, startup, exit);
  return get_named_section (decl, found->second.c_str (), 0);
}

bool
has_own_section_p (tree decl)
{
  return DECL_SECTION_NAME (decl)
	 && !symtab_node::get (decl)->implicit_section;
}

void
place_function (double density)
{
  tree decl = current_function_decl;
  const char *file = DECL_SOURCE_FILE (decl);
  char name[64];

  if (!flag_reorder_functions || has_own_section_p (decl)
      || cgraph_node::get (decl)->no_reorder)
    return;
  if (!default_section)
    default_section
      = std::exchange (targetm.asm_out.function_section, sorted_section);

  /* Each has a section to itself, for the sake of COMDAT groups and of the
     linker's garbage collection.  */
  snprintf (name, sizeof name, ".text.sorted.%02d.%08x.%06zu",
	    99 - floor_log2 (MAX (density, 1)) / DENSITY_BITS,
	    htab_hash_string (file ? lbasename (file) : ""), sections.size ());
  sections[DECL_UID (decl)] = name;
}
