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

static hashval_t
hash_address (const void *address)
{
  return (uint64_t) (uintptr_t) address * 0x9e3779b97f4a7c15 >> 32;
}

static hashval_t
hash_definition (const void *entry)
{
  return hash_address (((const struct definition *) entry)->key);
}

static int
definition_has_key (const void *entry, const void *key)
{
  return ((const struct definition *) entry)->key == key;
}

static hashval_t
hash_unit_files (const void *entry)
{
  return hash_address (((const struct unit_files *) entry)->cu);
}

static int
unit_files_have_key (const void *entry, const void *key)
{
  return ((const struct unit_files *) entry)->cu == key;
}

static void
free_unit_files (void *entry)
{
  line_program_free (&((struct unit_files *) entry)->program);
  free (entry);
}

void
debug_definitions_start (struct debug_reader *reader)
{
  reader->definitions
    = htab_create (1024, hash_definition, definition_has_key, free);
  reader->unit_files
    = htab_create (64, hash_unit_files, unit_files_have_key, free_unit_files);
  reader->strings
    = htab_create (64, htab_hash_string, afdo_equal_strings, free);
}

void
debug_definitions_end (struct debug_reader *reader)
{
  htab_delete (reader->definitions);
  htab_delete (reader->unit_files);
  htab_delete (reader->strings);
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

/* Fill in FILES, which has only its key.  */

static bool
read_unit_files (struct debug_reader *reader, struct unit_files *files)
{
  const struct debug_info *info = reader->info;
  Dwarf_Die die, other;
  Dwarf_Attribute attribute;
  Dwarf_Word offset;
  uint8_t type;

  if (dwarf_cu_info (files->cu, NULL, &type, &die, NULL, NULL, NULL, NULL)
      != 0)
    return debug_damaged (reader, ".debug_info");
  files->name = die_string (reader, &die, DW_AT_name);
  files->directory = die_string (reader, &die, DW_AT_comp_dir);

  /* A split unit uses its skeleton's line program.  The one in its own file
     serves only types, which may declare a function but never define one.  */
  if (type == DW_UT_split_type)
    return true;
  if (type == DW_UT_split_compile
      && dwarf_attr_integrate (&die, DW_AT_stmt_list, &attribute)
      && dwarf_cu_die (attribute.cu, &other, NULL, NULL, NULL, NULL, NULL,
		       NULL))
    die = other;
  if (!dwarf_attr (&die, DW_AT_stmt_list, &attribute))
    return true;

  bool shared = dwarf_cu_getdwarf (die.cu) == reader->shared_dwarf;
  if (dwarf_formudata (&attribute, &offset) != 0
      || !line_program_read (&files->program,
			     shared ? &info->shared_sections : &info->sections,
			     offset))
    return elf_file_damaged (shared ? &info->shared_file : &info->file,
			     ".debug_line", reader->diag);
  return true;
}

struct unit_files *
debug_unit_files (struct debug_reader *reader, Dwarf_CU *cu)
{
  if (reader->unit && reader->unit->cu == cu)
    return reader->unit;

  void **slot = htab_find_slot_with_hash (reader->unit_files, cu,
					  hash_address (cu), INSERT);
  if (*slot)
    return *slot;

  struct unit_files *files = XCNEW (struct unit_files);
  files->cu = cu;
  *slot = files;
  return read_unit_files (reader, files) ? files : NULL;
}

/* Remove the empty and "." components from PATH, and each ".." together with
   the component before it.  Units spell the path of one header in many
   ways.  */

static void
simplify_path (char *path)
{
  char *root = path + (*path == '/');
  char *out = root;
  size_t n_removable = 0;

  for (const char *in = root; *in;)
    {
      size_t length = strcspn (in, "/");
      bool up = length == 2 && in[0] == '.' && in[1] == '.';

      if (up && n_removable > 0)
	{
	  out = memrchr (root, '/', out - root) ?: root;
	  n_removable--;
	}
      else if (length > 1 || (length == 1 && *in != '.'))
	{
	  if (out != root)
	    *out++ = '/';
	  out = (char *) memmove (out, in, length) + length;
	  n_removable += !up;
	}
      in += length + (in[length] == '/');
    }
  *out = '\0';
}

/* Return a new string for PATH as seen from DIRECTORY, which may be NULL, and
   release PATH.  */

static char *
prepend_directory (const char *directory, char *path)
{
  if (!directory || !*directory || *path == '/')
    return path;
  return reconcat (path, directory, "/", path, NULL);
}

const char *
debug_file_path (struct debug_reader *reader, struct unit_files *files,
		 uint64_t index)
{
  const struct line_program *program = &files->program;

  if (index >= program->files.length)
    return NULL;
  struct line_file *file = &program->files.items[index];
  if (file->path || !file->name)
    return file->path;

  char *path = xstrdup (file->name);
  if (file->directory != 0 && file->directory < program->directories.length)
    path
      = prepend_directory (program->directories.items[file->directory], path);
  if (program->directories.length != 0)
    path = prepend_directory (
      program->directories.items[0] ?: files->directory, path);
  simplify_path (path);
  return file->path = debug_keep_string (reader, path);
}

/* Set *MERGED to the first value of each attribute along the chain that starts
   at DIE.  Return false if that is damaged.  */

static bool
merge_chain (const struct debug_reader *reader, struct attributes *merged,
	     Dwarf_Die die)
{
  merged->present = 0;
  for (int n = 0; n < DEBUG_MAX_REFERENCES; n++)
    {
      struct attributes own;

      if (!attributes_read (&own, &die))
	return false;
      for (int i = 0; i < N_ATTRIBUTES; i++)
	if (attributes_get (&own, i) && !attributes_get (merged, i))
	  merged->values[i] = own.values[i];
      merged->present |= own.present;

      Dwarf_Attribute *origin = attributes_get (&own, ATTRIBUTE_ORIGIN);
      if (!origin)
	return true;
      if (!attribute_die (reader, origin, &die))
	return false;
    }
  return false;
}

/* Replace the ATTRIBUTES of a member function with those of its class, and
   return true if there is one.  */

static bool
find_class (const struct debug_reader *reader, struct attributes *attributes)
{
  Dwarf_Attribute type;
  Dwarf_Attribute *next
    = attributes_get (attributes, ATTRIBUTE_OBJECT_POINTER);
  Dwarf_Die die;

  for (int n = 0;
       n < DEBUG_MAX_REFERENCES && attribute_die (reader, next, &die); n++)
    {
      int tag = dwarf_tag (&die);

      if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
	return merge_chain (reader, attributes, die);
      next = (dwarf_attr (&die, DW_AT_type, &type)
		?: dwarf_attr (&die, DW_AT_abstract_origin, &type));
    }
  return false;
}

/* Set the place of DEFINITION from ATTRIBUTES.  */

static bool
read_place (struct debug_reader *reader, struct debug_definition *definition,
	    struct attributes *attributes)
{
  Dwarf_Attribute *file = attributes_get (attributes, ATTRIBUTE_DECL_FILE);

  definition->line
    = attribute_number (attributes_get (attributes, ATTRIBUTE_DECL_LINE));
  if (!file)
    return true;

  struct unit_files *files = debug_unit_files (reader, file->cu);
  if (!files)
    return false;
  definition->file = debug_file_path (reader, files, attribute_number (file));
  return true;
}

static bool
is_set (Dwarf_Attribute *attribute)
{
  bool value;

  return attribute && dwarf_formflag (attribute, &value) == 0 && value;
}

/* Return true if ATTRIBUTE is in a unit of C or C++.  After LTO that is not
   the unit of the code, and a partial unit of dwz may not say.  */

static bool
is_in_c (const struct debug_reader *reader, const Dwarf_Attribute *attribute)
{
  Dwarf_CU *units[]
    = { attribute->cu, reader->unit ? reader->unit->cu : NULL };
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

/* Fill in DEFINITION from DIE.  */

static bool
read_definition (struct debug_reader *reader,
		 struct debug_definition *definition, Dwarf_Die *die)
{
  struct attributes all;

  if (!merge_chain (reader, &all, *die))
    return debug_damaged (reader, ".debug_info");

  Dwarf_Attribute *name = attributes_get (&all, ATTRIBUTE_NAME);
  Dwarf_Attribute *linkage = attributes_get (&all, ATTRIBUTE_LINKAGE_NAME);
  definition->name = attribute_string (reader, name);
  definition->linkage_name = attribute_string (reader, linkage);
  if ((name && !definition->name) || (linkage && !definition->linkage_name))
    return debug_damaged (reader, ".debug_str");
  definition->c_name
    = (name && !(linkage && afdo_is_mangled (definition->linkage_name))
       && is_in_c (reader, name));
  definition->external = is_set (attributes_get (&all, ATTRIBUTE_EXTERNAL));
  definition->artificial
    = is_set (attributes_get (&all, ATTRIBUTE_ARTIFICIAL));
  definition->column
    = attribute_number (attributes_get (&all, ATTRIBUTE_DECL_COLUMN));

  /* GCC gives no place to the body of a lambda or to an implicit member, but
     counts their lines from that of the class.  */
  if (!attributes_get (&all, ATTRIBUTE_DECL_LINE)
      && !find_class (reader, &all))
    return true;
  return read_place (reader, definition, &all);
}

struct definition *
debug_definition (struct debug_reader *reader, Dwarf_Die *die)
{
  void **slot = htab_find_slot_with_hash (reader->definitions, die->addr,
					  hash_address (die->addr), INSERT);

  if (*slot)
    return *slot;

  struct definition *definition = XCNEW (struct definition);
  definition->key = die->addr;
  *slot = definition;
  if (!read_definition (reader, &definition->public, die))
    return NULL;
  definition->placeless = definition->public.line == 0;
  return definition;
}
