/* Opening a binary's DWARF.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* libdw is not safe for threads, so each has a Dwarf of its own.  They all
   stand on one Elf, whose sections are decompressed and relocated beforehand.
   After dwarf_begin_elf, libdw only reads those.  */

#include "dwarf/debug_info_internal.h"

#include "binary/symbol_dirs.h"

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

/* Return the contents of the section NAME of FILE.  */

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
  return section_cursor (&info->file.elf, name);
}

void
debug_info_release (const struct debug_info *info)
{
  elf_file_release (&info->file.elf);
}

/* Make FILE, which may be closed, ready for reading.  Unless MODULE is NULL,
   it describes that relocatable object.  */

static bool
prepare_file (struct debug_file *file, const struct elf_file *module,
	      struct afdo_diagnostics *diag)
{
  struct elf_file *elf = &file->elf;

  /* Hide the sections that are not used, such as the large location lists,
     which libdw would decompress too.  */
  AFDO_VEC_FOR_EACH (section, elf->sections)
    if (section->header.sh_type == SHT_NOBITS || section->header.sh_size == 0
	|| !strstr (section->name, "debug_"))
      continue;
    else if (is_used (section))
      {
	if (!elf_file_decompress (elf, section, diag))
	  return false;
      }
    else if (section->header.sh_type == SHT_PROGBITS
	     && !(section->header.sh_flags & SHF_ALLOC))
      {
	section->header.sh_type = SHT_NOBITS;
	gelf_update_shdr (section->scn, &section->header);
      }
  if (module)
    {
      elf_module_copy_layout (elf, module);
      if (!elf_module_relocate (elf, false, diag))
	return false;
    }

  file->line = section_cursor (elf, ".debug_line");
  file->str = section_cursor (elf, ".debug_str");
  file->line_str = section_cursor (elf, ".debug_line_str");

  /* libdw 0.188 does not check that the last strings end.  */
  return (
    (!(file->str.size && file->str.data[file->str.size - 1])
     && !(file->line_str.size && file->line_str.data[file->line_str.size - 1]))
    || elf_file_damaged (elf, ".debug_str", diag));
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

/* Open the files of INFO.  It maps them anew, since it changes them while
   other threads may be reading its image.  */

static bool
open_files (struct debug_info *info, struct afdo_diagnostics *diag)
{
  const struct elf_image *image = info->image;
  const struct elf_file *source
    = image->debug_file.path ? &image->debug_file : &image->file;
  bool is_module = elf_image_type (image) == ET_REL;

  if (!elf_file_has_dwarf (source))
    return explain_no_dwarf (image, diag);
  if (!elf_file_open (&info->file.elf, source->path, diag)
      || !prepare_file (&info->file, is_module ? &image->file : NULL, diag))
    return false;

  /* The bounds come from the sections, since gold starts a segment of code at
     address 0, which is also where it puts what it discards.  */
  info->code_start = UINT64_MAX;
  AFDO_VEC_FOR_EACH (section, info->file.elf.sections)
    if (elf_section_is_code (section))
      {
	const GElf_Shdr *header = &section->header;

	info->code_start = MIN (info->code_start, header->sh_addr);
	info->code_end
	  = MAX (info->code_end, header->sh_addr + header->sh_size);
      }
  return (debug_files_find_shared (&info->shared.elf, &info->file.elf,
				   image->dirs, diag)
	  && prepare_file (&info->shared, NULL, diag));
}

/* Hash and compare entries that begin with a pointer, which is their key.  */

static hashval_t
hash_key (const void *entry)
{
  return (uint64_t) (uintptr_t) * (void *const *) entry * 0x9e3779b97f4a7c15
	 >> 32;
}

static int
equal_keys (const void *a, const void *b)
{
  return *(void *const *) a == *(void *const *) b;
}

/* Release ENTRY, a line header.  */

static void
free_line_header (void *entry)
{
  struct line_header *header = entry;

  AFDO_VEC_FREE (header->directories);
  AFDO_VEC_FREE (header->files);
  free (header);
}

bool
debug_add_reader (struct debug_info *info, struct afdo_diagnostics *diag)
{
  Dwarf *dwarf = dwarf_begin_elf (info->file.elf.elf, DWARF_C_READ, NULL);

  if (!dwarf)
    return elf_file_damaged (&info->file.elf, dwarf_errmsg (-1), diag);

  struct debug_reader *reader = XCNEW (struct debug_reader);
  reader->info = info;
  reader->diag = diag;
  reader->dwarf = dwarf;
  if (elf_file_has_dwarf (&info->shared.elf))
    {
      reader->shared_dwarf
	= dwarf_begin_elf (info->shared.elf.elf, DWARF_C_READ, NULL);
      dwarf_setalt (dwarf, reader->shared_dwarf);
    }
  reader->definitions = htab_create (1024, hash_key, equal_keys, free);
  reader->line_headers
    = htab_create (64, hash_key, equal_keys, free_line_header);
  reader->strings
    = htab_create (64, htab_hash_string, afdo_equal_strings, free);
  AFDO_VEC_PUSH (info->readers, reader);
  return true;
}

struct debug_info *
debug_info_open (const struct elf_image *image, struct afdo_diagnostics *diag)
{
  struct debug_info *info = XCNEW (struct debug_info);

  info->image = image;
  if (open_files (info, diag) && debug_add_reader (info, diag)
      && debug_list_units (info->readers.items[0]))
    return info;
  debug_info_close (info);
  return NULL;
}

void
debug_info_close (struct debug_info *info)
{
  if (!info)
    return;
  AFDO_VEC_FOR_EACH (item, info->readers)
    {
      struct debug_reader *reader = *item;

      htab_delete (reader->definitions);
      htab_delete (reader->line_headers);
      htab_delete (reader->strings);
      dwarf_end (reader->dwarf);
      dwarf_end (reader->shared_dwarf);
      AFDO_VEC_FREE (reader->lines);
      AFDO_VEC_FREE (reader->sequences);
      AFDO_VEC_FREE (reader->scopes);
      AFDO_VEC_FREE (reader->ranges);
      AFDO_VEC_FREE (reader->rows);
      free (reader);
    }
  AFDO_VEC_FREE (info->readers);
  AFDO_VEC_FREE (info->units);
  AFDO_VEC_FREE (info->ranges);
  elf_file_close (&info->file.elf);
  elf_file_close (&info->shared.elf);
  free (info);
}
