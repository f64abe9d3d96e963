/* Where the guest's code came from.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* QEMU loads the program and its interpreter unseen by plugins.  So instead
   of following mmap, we look up the code in QEMU's own memory map when it is
   first translated, which is before any of it runs.  That map has lost the
   permission to execute, and merges neighbouring segments; the bounds that
   the kernel would have reported come from the file's program headers.  */

#include "mappings.h"

#include "binary/code_checksum.h"
#include "records.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The mappings of this process, newest first.  None is ever freed, so that
   they can be read without a lock.  */
static struct mapping *_Atomic mappings;

/* A line of /proc/self/maps.  */

struct host_area
{
  uintptr_t start;
  uintptr_t end;
  uint64_t offset;
  char path[PATH_MAX];
};

const struct mapping *
mapping_find (uint64_t address)
{
  for (const struct mapping *m = mappings; m; m = m->next)
    if (address >= m->start && address < m->end && !m->unmapped)
      return m;
  return NULL;
}

void
mapping_forget (uint64_t start, uint64_t size)
{
  for (struct mapping *m = mappings; m; m = m->next)
    if (start < m->end && start + size > m->start)
      m->unmapped = true;
}

/* Set *AREA to the part of QEMU's memory that holds ADDRESS.  */

static bool
find_host_area (uintptr_t address, struct host_area *area)
{
  FILE *maps = fopen ("/proc/self/maps", "re");
  char line[PATH_MAX];
  bool found = false;

  if (!maps)
    return false;
  while (!found && fgets (line, sizeof line, maps))
    {
      int path = 0;
      line[strcspn (line, "\n")] = '\0';
      found
	= sscanf (line, "%" SCNxPTR "-%" SCNxPTR " %*s %" SCNx64 " %*s %*s %n",
		  &area->start, &area->end, &area->offset, &path)
	    == 3
	  && address >= area->start && address < area->end;
      if (found)
	strcpy (area->path, line[path] == '/' ? line + path : "//anon");
    }
  fclose (maps);
  return found;
}

/* Set *SEGMENT to the executable segment of the ELF file PATH that holds
   OFFSET.  Return false if there is none.  */

static bool
find_segment (const char *path, uint64_t offset, Elf64_Phdr *segment)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  Elf64_Ehdr header;
  bool found = false;

  if (fd < 0)
    return false;
  if (read (fd, &header, sizeof header) == sizeof header
      && memcmp (header.e_ident, ELFMAG, SELFMAG) == 0)
    for (unsigned i = 0; !found && i < header.e_phnum; i++)
      found = pread (fd, segment, sizeof *segment,
		     header.e_phoff + i * sizeof *segment)
		== sizeof *segment
	      && segment->p_type == PT_LOAD && (segment->p_flags & PF_X)
	      && offset - segment->p_offset < segment->p_filesz;
  close (fd);
  return found;
}

/* Return the checksum of the code in the ELF file PATH, or 0 if it needs none
   for having a build ID.  */

static uint64_t
checksum_code (const char *path)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);
  Elf64_Ehdr header;
  uint64_t sum = 0;

  if (fd < 0)
    return 0;
  if (read (fd, &header, sizeof header) == sizeof header
      && memcmp (header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_shnum != 0)
    sum = CODE_CHECKSUM_START;
  for (unsigned i = 0; sum != 0 && i < header.e_shnum; i++)
    {
      Elf64_Shdr section;
      Elf64_Nhdr note;
      uint8_t bytes[BUFSIZ];
      ssize_t n;

      if (pread (fd, &section, sizeof section,
		 header.e_shoff + i * sizeof section)
	    != sizeof section
	  || (section.sh_type == SHT_NOTE
	      && pread (fd, &note, sizeof note, section.sh_offset)
		   == sizeof note
	      && note.n_type == NT_GNU_BUILD_ID
	      && note.n_namesz == sizeof ELF_NOTE_GNU))
	sum = 0;
      else if ((section.sh_flags & SHF_ALLOC)
	       && (section.sh_flags & SHF_EXECINSTR))
	for (uint64_t done = 0;
	     (n = pread (fd, bytes, MIN (sizeof bytes, section.sh_size - done),
			 section.sh_offset + done))
	     > 0;
	     done += n)
	  sum = code_checksum_add (sum, bytes, n);
    }
  close (fd);
  return sum;
}

/* Add PATH to the files of SESSION, unless it is there.  */

static void
note_file (struct session *session, const char *path)
{
  for (uint32_t i = 0; i < session->n_files; i++)
    if (strcmp (session->files[i], path) == 0)
      return;
  if (session->n_files < MAX_MAPPED_FILES)
    strcpy (session->files[session->n_files++], path);
  else
    session_fail (session, FAILURE_FILES);
}

/* Record that TASK has MAPPING of the file PATH.  */

static void
record_mapping (struct session *session, const struct task *task,
		const struct mapping *mapping, const char *path)
{
  /* The device and inode are left zero, so that runs can be repeated.  */
  uint64_t words[] = { PAIR (task->pid, task->tid),
		       mapping->start,
		       mapping->end - mapping->start,
		       mapping->offset,
		       [6] = checksum_code (path),
		       [7] = PAIR (PROT_READ | PROT_EXEC, MAP_PRIVATE) };

  record_side_band (session, task, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
		    words, ARRAY_SIZE (words), path);
  note_file (session, path);
}

const struct mapping *
mapping_add (struct session *session, const struct task *task,
	     uint64_t address, const uint8_t *code)
{
  struct host_area area;
  struct mapping *mapping = calloc (1, sizeof *mapping);

  if (!mapping || !find_host_area ((uintptr_t) code, &area))
    {
      session_fail (session, FAILURE_MAPS);
      free (mapping);
      return NULL;
    }

  /* Work in file offsets: the code is at OFFSET, between FIRST and LIMIT.  */
  uint64_t offset = area.offset + ((uintptr_t) code - area.start);
  uint64_t first = area.offset;
  uint64_t limit = area.offset + (area.end - area.start);
  Elf64_Phdr segment;
  if (find_segment (area.path, offset, &segment))
    {
      uint64_t end = segment.p_offset + segment.p_filesz;
      first = MAX (first, segment.p_offset & -GUEST_PAGE_SIZE);
      limit = MIN (limit, (end + GUEST_PAGE_SIZE - 1) & -GUEST_PAGE_SIZE);
      mapping->elf_address = segment.p_vaddr - segment.p_offset + first;
      mapping->is_program = strcmp (area.path, session->program) == 0;
    }

  mapping->start = address - (offset - first);
  mapping->end = address + (limit - offset);
  mapping->code = code - (offset - first);
  mapping->offset = first;
  mapping->next = mappings;
  mappings = mapping;

  if (task)
    record_mapping (session, task, mapping, area.path);
  return mapping;
}
