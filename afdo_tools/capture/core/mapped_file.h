/* The files that a capture's processes mapped.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MAPPED_FILE_H
#define AFDO_MAPPED_FILE_H

#include "capture/core/capture_options.h"
#include "support/hashtab.h"

#include <pthread.h>

/* The most files in one capture, and the most bytes in all their names.  */
#define MAX_MAPPED_FILES (1 << 20)
#define MAX_MAPPED_NAME_BYTES (1 << 27)

/* The name that recorders give to the kernel.  */
#define KERNEL_FILE_NAME "[kernel.kallsyms]"

/* Offsets in the kernel count from this far below its anchor symbol.  */
#define KERNEL_ANCHOR_OFFSET (UINT64_C (1) << 32)

enum file_kind
{
  FILE_USER,
  FILE_MODULE,
  FILE_KERNEL
};

/* What tells one mapped file from another.  */

struct file_identity
{
  const char *path;
  enum file_kind kind;

  /* For the kernel, the symbol whose address the capture gives, or NULL if
     the addresses were hidden.  */
  const char *anchor;

  struct build_id build_id;

  /* Where the file lay on the recording machine, or zeros.  With no inode, the
     generation may be a checksum; see code_checksum.h.  */
  uint64_t device;
  uint64_t inode;
  uint64_t generation;

  /* True if a text that names no file is taken to be of the one binary that
     the user gave.  */
  bool given;

  /* True for memory that has the size of all the code of the binary that the
     user gave.  */
  bool sized_like_code;
};

/* How a file of this machine compares with one that was mapped.  */

enum file_comparison
{
  COMPARED_UNKNOWN,
  COMPARED_SAME,
  COMPARED_DIFFERENT,

  /* It is the file that ran, but has been touched or written to.  */
  COMPARED_TOUCHED,

  /* It is what took the place of the file that ran.  */
  COMPARED_REPLACED
};

struct mapped_file
{
  /* As the records give it, and with any build ID that was found since.  */
  struct file_identity key;
  struct file_identity identity;
  uint32_t index;

  /* Its build ID, as far as that was known when it was first mapped.  */
  struct build_id early_id;

  /* True if its build ID is not the capture's word, but was read just now.  */
  bool probed;

  /* False if it was clear from the start that nobody wants it.  */
  bool counted;

  /* The lowest offset that any of its mappings starts at, and the highest
     that any ends at.  */
  uint64_t first_offset;
  uint64_t extent;

  /* Once the capture has been read, how many records touch it, and how many of
     their items are in it.  */
  uint64_t records;
  uint64_t items;

  /* The binary that it was last compared with, and the result.  The
     collector's lock guards these.  */
  const struct elf_image *compared_with;
  enum file_comparison comparison;

  /* Its likely code, once that has been asked for, and the lowest index of the
     memory that may hold copies of it, or NO_FILE.  The lock of the files
     guards these.  */
  struct file_code *code;
  uint32_t copy_file;

  /* The marks, of PLACE_COPY, of the copies that turned out to be none.  */
  uint64_t false_copies;
};

/* Those of one capture.  */

struct mapped_files
{
  /* By index.  The item for NO_FILE is NULL.  */
  AFDO_VEC (struct mapped_file *) list;

  /* Held to add to LIST, and by other threads to look at it meanwhile.  */
  pthread_mutex_t lock;

  htab_t by_identity;

  /* The capture's table of build IDs, as files whose keys have only a path.
     The ID of one is not known if the table gives it several.  */
  htab_t listed;

  size_t name_bytes;
};

extern void mapped_files_start (struct mapped_files *files);
extern void mapped_files_free (struct mapped_files *files);

/* Return the file of FILES with IDENTITY, adding it if it is new.  OPTIONS
   say what is wanted.  Return NULL past a limit above.  */
extern struct mapped_file *
mapped_files_intern (struct mapped_files *files,
		     const struct file_identity *identity,
		     const struct capture_options *options);

/* Return file number INDEX of FILES, to any thread.  */
extern struct mapped_file *mapped_files_at (struct mapped_files *files,
					    uint32_t index);

/* Note that the capture lists ID for the file of KIND at PATH.  */
extern void mapped_files_note_build_id (struct mapped_files *files,
					const char *path, enum file_kind kind,
					const struct build_id *id);

/* Remove from PATH the mark that the kernel gives to a deleted file, and
   return true if it had that.  */
extern bool mapped_file_trim_path (char *path);

/* Return true if IDENTITY stands for memory with no file behind it, such as
   that of a JIT compiler, whose addresses never stop changing.  */
extern bool file_is_anonymous (const struct file_identity *identity);

/* Return a new string with the name that the file of KIND at PATH goes by
   wherever it lies.  For a module, that is the kernel's name for it.  */
extern char *mapped_file_short_name (const char *path, enum file_kind kind);

/* Give the files that came without a build ID the one listed for them.  */
extern void mapped_files_apply_build_ids (struct mapped_files *files);

#endif /* AFDO_MAPPED_FILE_H */
