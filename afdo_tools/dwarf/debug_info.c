/* Opening a binary's DWARF and listing its units.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* libdw is not safe for threads, so each has a Dwarf of its own.  They all
   stand on one Elf, whose sections are decompressed and relocated beforehand.
   After dwarf_begin_elf, libdw only reads those.  */

#include "dwarf/debug_info_internal.h"

#include "binary/debug_files.h"
#include "binary/elf_image_internal.h"
#include "support/sorted_search.h"

#include <unistd.h>

/* Return true if we or libdw will read SECTION.  */

static bool
is_used (const struct elf_section *section)
{
  static const char *const names[]
    = { ".debug_abbrev", ".debug_addr",	    ".debug_aranges",
	".debug_info",	 ".debug_line",	    ".debug_line_str",
	".debug_ranges", ".debug_rnglists", ".debug_str",
	".debug_sup",	 ".debug_types",    ".debug_str_offsets" };

  for (size_t i = 0; i < ARRAY_SIZE (names); i++)
    if (elf_section_is (section, names[i]))
      return true;
  return false;
}

/* Decompress the DWARF sections of FILE that are used, and hide the others,
   such as the large location lists, which libdw would decompress too.  */

static bool
prepare_sections (struct elf_file *file, struct afdo_diagnostics *diag)
{
  AFDO_VEC_FOR_EACH (section, file->sections)
    {
      if (section->header.sh_type == SHT_NOBITS || section->header.sh_size == 0
	  || !strstr (section->name, "debug_"))
	continue;
      if (is_used (section))
	{
	  if (!elf_file_decompress (file, section, diag))
	    return false;
	}
      else if (section->header.sh_type == SHT_PROGBITS
	       && !(section->header.sh_flags & SHF_ALLOC))
	{
	  section->header.sh_type = SHT_NOBITS;
	  gelf_update_shdr (section->scn, &section->header);
	}
    }
  return true;
}

static struct afdo_cursor
section_cursor (const struct elf_file *file, const char *name)
{
  const Elf_Data *data = elf_file_contents (file, name);

  return (struct afdo_cursor){ .data = data ? data->d_buf : NULL,
			       .size = data ? data->d_size : 0,
			       .big_endian = elf_file_big_endian (file) };
}

struct afdo_cursor
debug_info_section (const struct debug_info *info, const char *name)
{
  return section_cursor (&info->file, name);
}

static bool
ends_in_null (const struct afdo_cursor *strings)
{
  return strings->size == 0 || strings->data[strings->size - 1] == '\0';
}

/* Set *SECTIONS to those of FILE.  */

static bool
find_line_sections (struct line_sections *sections,
		    const struct elf_file *file, struct afdo_diagnostics *diag)
{
  sections->line = section_cursor (file, ".debug_line");
  sections->str = section_cursor (file, ".debug_str");
  sections->line_str = section_cursor (file, ".debug_line_str");

  /* libdw 0.188 does not check this.  */
  return ((ends_in_null (&sections->str) && ends_in_null (&sections->line_str))
	  || elf_file_damaged (file, ".debug_str", diag));
}

/* Say why IMAGE has no DWARF, and return false.  */

static bool
explain_no_dwarf (const struct elf_image *image, struct afdo_diagnostics *diag)
{
  const char *path = image->file.path;
  const Elf_Data *link = elf_file_contents (&image->file, ".gnu_debuglink");

  if (image->stale_debug_path)
    return afdo_fail (diag,
		      _ ("%s: its debug file %s is of another build; find the "
			 "one of this build, and name its directory with "
			 "--symdir"),
		      path, image->stale_debug_path);
  if (link)
    return afdo_fail (diag,
		      _ ("%s: no debug information, as it was moved to %.*s; "
			 "install the debug package, name that file's "
			 "directory with --symdir, or build with -g"),
		      path, (int) MIN (link->d_size, FILENAME_MAX),
		      (const char *) link->d_buf);
  return afdo_fail (diag,
		    _ ("%s: no debug information; build with -g, and give the "
		       "file as it was before it was stripped"),
		    path);
}

/* Open the files of INFO, which is the DWARF of IMAGE.  INFO maps them anew,
   since it changes them while other threads may be reading IMAGE.  */

static bool
open_files (struct debug_info *info, const struct elf_image *image,
	    struct afdo_diagnostics *diag)
{
  const struct elf_file *source
    = image->debug_file.path ? &image->debug_file : &image->file;
  struct elf_file *file = &info->file;

  if (!elf_file_has_dwarf (source))
    return explain_no_dwarf (image, diag);
  if (!elf_file_open (file, source->path, diag)
      || !prepare_sections (file, diag))
    return false;
  if (elf_image_type (image) == ET_REL)
    {
      elf_module_copy_layout (file, &image->file);
      if (!elf_module_relocate (file, false, diag))
	return false;
    }

  if (!debug_files_find_shared (&info->shared_file, file, image->dirs, diag)
      || !prepare_sections (&info->shared_file, diag)
      || !find_line_sections (&info->sections, file, diag)
      || !find_line_sections (&info->shared_sections, &info->shared_file,
			      diag))
    return false;
  info->sections.shared_str = info->shared_sections.str;
  return true;
}

/* Set the bounds of INFO's code.  They come from the sections, since gold
   starts a segment of code at address 0, which is also where it puts what it
   discards.  */

static void
find_code_bounds (struct debug_info *info)
{
  info->code_start = UINT64_MAX;
  AFDO_VEC_FOR_EACH (section, info->file.sections)
    if (elf_section_is_code (section))
      {
	const GElf_Shdr *header = &section->header;

	info->code_start = MIN (info->code_start, header->sh_addr);
	info->code_end
	  = MAX (info->code_end, header->sh_addr + header->sh_size);
      }
}

bool
debug_add_reader (struct debug_info *info, struct afdo_diagnostics *diag)
{
  Dwarf *dwarf = dwarf_begin_elf (info->file.elf, DWARF_C_READ, NULL);

  if (!dwarf)
    return elf_file_damaged (&info->file, dwarf_errmsg (-1), diag);

  struct debug_reader *reader = XCNEW (struct debug_reader);
  reader->info = info;
  reader->diag = diag;
  reader->dwarf = dwarf;
  if (elf_file_has_dwarf (&info->shared_file))
    {
      reader->shared_dwarf
	= dwarf_begin_elf (info->shared_file.elf, DWARF_C_READ, NULL);
      dwarf_setalt (dwarf, reader->shared_dwarf);
    }
  debug_definitions_start (reader);
  AFDO_VEC_PUSH (info->readers, reader);
  return true;
}

static void
free_reader (struct debug_reader *reader)
{
  debug_definitions_end (reader);
  dwarf_end (reader->dwarf);
  dwarf_end (reader->shared_dwarf);
  AFDO_VEC_FREE (reader->lines.rows);
  AFDO_VEC_FREE (reader->lines.sequences);
  AFDO_VEC_FREE (reader->scopes);
  AFDO_VEC_FREE (reader->states);
  AFDO_VEC_FREE (reader->ranges);
  AFDO_VEC_FREE (reader->rows);
  free (reader);
}

/* Add to INFO the unit with DIE, which takes SIZE bytes.  */

static bool
add_unit (struct debug_info *info, Dwarf_Die *die, uint64_t size)
{
  const struct debug_reader *reader = info->readers.items[0];
  size_t first_range = info->ranges.length;
  struct debug_unit unit = { .offset = dwarf_dieoffset (die), .size = size };
  uint8_t type;

  if (dwarf_cu_info (die->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0)
    return debug_damaged (reader, ".debug_info");
  if (type != DW_UT_compile && type != DW_UT_skeleton
      && type != DW_UT_split_compile)
    return true;
  if (dwarf_tag (die) == DW_TAG_invalid)
    return debug_damaged (reader, ".debug_abbrev");
  if (!debug_read_ranges (reader, die, info->units.length, &info->ranges))
    return false;

  for (size_t i = first_range; i < info->ranges.length; i++)
    unit.code_size += info->ranges.items[i].end - info->ranges.items[i].start;

  /* libdw takes a DWARF 4 skeleton with children for a split unit.  */
  unit.split = type != DW_UT_compile;
  unit.producer
    = debug_parse_producer (die_string (reader, die, DW_AT_producer));
  AFDO_VEC_PUSH (info->units, unit);
  return true;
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

/* Fill in the units of INFO and their ranges.  Those come from the units
   themselves, since Clang writes no .debug_aranges.  Only strict DWARF 2 needs
   that section, as its units can have but one range.  */

static bool
list_units (struct debug_info *info)
{
  const struct debug_reader *reader = info->readers.items[0];
  size_t size = section_cursor (&info->file, ".debug_info").size;
  bool has_version_2 = false;

  for (Dwarf_Off offset = 0, next;; offset = next)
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
      if (!add_unit (info, &die, next - offset))
	return false;
      has_version_2 |= version == 2;
    }
  if (has_version_2)
    add_listed_ranges (info);
  return true;
}

struct debug_info *
debug_info_open (const struct elf_image *image, struct afdo_diagnostics *diag)
{
  struct debug_info *info = XCNEW (struct debug_info);

  info->image = image;
  if (open_files (info, image, diag) && debug_add_reader (info, diag))
    {
      find_code_bounds (info);
      if (list_units (info))
	return info;
    }
  debug_info_close (info);
  return NULL;
}

void
debug_info_close (struct debug_info *info)
{
  if (!info)
    return;
  AFDO_VEC_FOR_EACH (reader, info->readers)
    free_reader (*reader);
  AFDO_VEC_FREE (info->readers);
  AFDO_VEC_FREE (info->units);
  AFDO_VEC_FREE (info->ranges);
  elf_file_close (&info->file);
  elf_file_close (&info->shared_file);
  free (info);
}

/* Say that the split unit of the skeleton DIE cannot be read, and return
   false.  */

static bool
explain_no_split_unit (const struct debug_reader *reader, Dwarf_Die *die)
{
  const char *path = reader->info->file.path;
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
  Dwarf_Die skeleton;

  if (!dwarf_offdie (reader->dwarf, unit->offset, die))
    return debug_damaged (reader, ".debug_info");
  if (!unit->split)
    return true;

  skeleton = *die;
  if (dwarf_cu_info (skeleton.cu, NULL, NULL, NULL, die, NULL, NULL, NULL) != 0
      || !die->addr)
    return explain_no_split_unit (reader, &skeleton);
  unit->producer
    = debug_parse_producer (die_string (reader, die, DW_AT_producer));
  return true;
}
