/* The units of a binary, and the compilers that made them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

#include "support/path.h"
#include "support/sorted_search.h"

#include <unistd.h>

/* Return the producer of the unit DIE.  GCC writes "GNU LANGUAGE RELEASE
   OPTIONS", and Clang "VENDOR clang version RELEASE".  */

static struct debug_producer
read_producer (const struct debug_reader *reader, Dwarf_Die *die)
{
  const char *text = die_string (reader, die, DW_AT_producer) ?: "";
  bool gnu = strncmp (text, "GNU ", 4) == 0;
  const char *word = gnu ? text : strstr (text, "clang version ");
  struct debug_producer producer = { .text = text };

  if (strncmp (text, "GNU AS ", 7) == 0)
    producer.compiler = DEBUG_COMPILER_ASSEMBLER;
  else if (word)
    {
      producer.compiler = gnu ? DEBUG_COMPILER_GCC : DEBUG_COMPILER_CLANG;
      producer.lto = strncmp (text, "GNU GIMPLE ", 11) == 0;
      while ((word = strchr (word, ' ')) && (*++word < '0' || *word > '9'))
	continue;
      producer.release = word ? MIN (strtoul (word, NULL, 10), UINT16_MAX) : 0;
    }
  return producer;
}

/* Add the unit with DIE, which takes SIZE bytes, to those of READER's file. */

static void
add_unit (struct debug_reader *reader, Dwarf_Die *die, uint64_t size)
{
  struct debug_info *info = reader->info;
  size_t first_range = info->ranges.length;
  struct debug_unit unit = { .offset = dwarf_dieoffset (die), .size = size };
  uint8_t type = 0;

  dwarf_cu_info (die->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
  if (type != DW_UT_compile && type != DW_UT_skeleton
      && type != DW_UT_split_compile)
    return;
  if (dwarf_tag (die) == DW_TAG_invalid)
    debug_damaged (reader, ".debug_abbrev");
  debug_read_ranges (reader, die, info->units.length, &info->ranges);
  for (size_t i = first_range; i < info->ranges.length; i++)
    unit.code_size += info->ranges.items[i].end - info->ranges.items[i].start;

  /* libdw takes a DWARF 4 skeleton with children for a split unit.  */
  unit.split = type != DW_UT_compile;
  unit.producer = read_producer (reader, die);
  AFDO_VEC_PUSH (info->units, unit);
}

/* Add the ranges in .debug_aranges to those of INFO's units.  */

static void
add_listed_ranges (struct debug_info *info)
{
  Dwarf_Aranges *list;
  size_t n;

  if (dwarf_getaranges (info->readers.items[0]->dwarf, &list, &n) != 0)
    return;
  for (size_t i = 0; i < n; i++)
    {
      Dwarf_Addr start;
      Dwarf_Word size;
      Dwarf_Off offset;

      dwarf_getarangeinfo (dwarf_onearange (list, i), &start, &size, &offset);
      size_t above = COUNT_UP_TO (info->units, offset, offset);
      if (above != 0 && start >= info->code_start)
	AFDO_VEC_PUSH (info->ranges,
		       (struct debug_range){ start, start + size, above - 1 });
    }
}

/* The ranges come from the units themselves, since Clang writes no
   .debug_aranges.  Only strict DWARF 2 needs that section, as its units can
   have but one range.  */

bool
debug_list_units (struct debug_reader *reader)
{
  size_t size = debug_info_section (reader->info, ".debug_info").size;
  bool has_version_2 = false;

  for (Dwarf_Off offset = 0, next; !reader->failed; offset = next)
    {
      size_t header_size;
      Dwarf_Half version;
      Dwarf_Die die;
      int status = dwarf_next_unit (reader->dwarf, offset, &next, &header_size,
				    &version, NULL, NULL, NULL, NULL, NULL);

      if (status > 0)
	break;
      if (status < 0 || next <= offset || next > size
	  || !dwarf_offdie (reader->dwarf, offset + header_size, &die))
	return debug_damaged (reader, ".debug_info");
      add_unit (reader, &die, next - offset);
      has_version_2 |= version == 2;
    }
  if (has_version_2)
    add_listed_ranges (reader->info);
  return !reader->failed;
}

/* Set *DIE to the split unit of UNIT, whose DIE is *SKELETON, and fill in
   UNIT's producer.  Return false if libdw cannot find it.  */

static bool
find_split_unit (const struct debug_reader *reader, struct debug_unit *unit,
		 Dwarf_Die *skeleton, Dwarf_Die *die)
{
  if (dwarf_cu_info (skeleton->cu, NULL, NULL, NULL, die, NULL, NULL, NULL)
	!= 0
      || !die->addr)
    return false;
  unit->producer = read_producer (reader, die);
  return true;
}

/* Say that the split unit of the skeleton DIE cannot be read, and return
   false.  */

static bool
explain_no_split_unit (struct debug_reader *reader, Dwarf_Die *die)
{
  const char *path = reader->info->file.elf.path;
  const char *name = (die_string (reader, die, DW_AT_dwo_name)
			?: die_string (reader, die, DW_AT_GNU_dwo_name));
  const char *directory = die_string (reader, die, DW_AT_comp_dir);

  if (!name)
    return debug_damaged (reader, ".debug_info");

  char *split
    = (name[0] == '/' || !directory ? xstrdup (name)
				    : concat (directory, "/", name, NULL));
  char *package = concat (path, ".dwp", NULL);
  if (access (split, F_OK) == 0)
    afdo_error (
      reader->diag,
      _ ("%s: its split debug information in %s is of another build, "
	 "or in a form that this libdw cannot read; build without "
	 "-gsplit-dwarf"),
      path, split);
  else if (access (package, F_OK) == 0)
    afdo_error (reader->diag,
		_ ("%s: %s is missing, and libdw did not find it in %s, which "
		   "takes elfutils 0.191 or later; keep the .dwo files"),
		path, split, package);
  else
    afdo_error (
      reader->diag,
      _ ("%s: its split debug information in %s is missing; put that "
	 "file back, or copy it to %s in the binary's directory"),
      path, split, name);
  free (split);
  free (package);
  return false;
}

bool
debug_open_unit (struct debug_reader *reader, struct debug_unit *unit,
		 Dwarf_Die *die)
{
  if (!dwarf_offdie (reader->dwarf, unit->offset, die))
    return debug_damaged (reader, ".debug_info");

  Dwarf_Die skeleton = *die;
  return (!unit->split || find_split_unit (reader, unit, &skeleton, die)
	  || explain_no_split_unit (reader, &skeleton));
}

const struct debug_producer *
debug_info_main_producer (struct debug_info *info)
{
  static const struct debug_producer unknown = { .text = "" };
  const struct debug_reader *reader = info->readers.items[0];
  const struct debug_producer *split = NULL;

  /* The code that each release of each compiler made, and the most.  */
  struct share
  {
    const struct debug_producer *first;
    uint64_t code_size;
  } shares[DEBUG_COMPILER_ASSEMBLER][64] = { 0 }, best = { &unknown, 0 };

  AFDO_VEC_FOR_EACH (unit, info->units)
    {
      Dwarf_Die skeleton, die;

      /* To open every split unit would take too long, so the first speaks for
	 them all.  */
      if (unit->split && !split
	  && dwarf_offdie (reader->dwarf, unit->offset, &skeleton)
	  && find_split_unit (reader, unit, &skeleton, &die))
	split = &unit->producer;

      const struct debug_producer *own
	= unit->split && split ? split : &unit->producer;
      if (own->compiler == DEBUG_COMPILER_ASSEMBLER || !*own->text)
	continue;

      struct share *share = &shares[own->compiler][own->release % 64];
      share->first = share->first ?: own;
      share->code_size += unit->code_size;
      if (share->code_size > best.code_size)
	best = *share;
    }
  return best.first;
}

size_t
debug_info_n_units (const struct debug_info *info)
{
  return info->units.length;
}

char *
debug_info_unit_path (const struct debug_info *info, size_t index)
{
  const struct debug_reader *reader = info->readers.items[0];
  Dwarf_Die die;
  const char *name
    = (dwarf_offdie (reader->dwarf, info->units.items[index].offset, &die)
	 ? die_string (reader, &die, DW_AT_name)
	 : NULL);

  return (name
	    ? afdo_path_from (die_string (reader, &die, DW_AT_comp_dir), name)
	    : NULL);
}
