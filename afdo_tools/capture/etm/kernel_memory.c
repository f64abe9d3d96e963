/* The copy of a running kernel that perf record --kcore keeps.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A kernel rewrites its own branches as it boots and as features are turned
   on, so a trace fits this copy where it does not fit vmlinux.  */

#include "capture/etm/kernel_memory.h"

#include "support/vec.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

/* perf copies the kernel's text and that of the modules, in a few segments. */
#define MAX_SEGMENTS 64

struct kernel_memory
{
  Elf *elf;
  const uint8_t *bytes;
  AFDO_VEC (GElf_Phdr) segments;
};

struct kernel_memory *
kernel_memory_open (const char *path)
{
  if (!path || strcmp (lbasename (path), "data") != 0)
    return NULL;

  char *name = afdo_format ("%.*skcore_dir/kcore",
			    (int) (lbasename (path) - path), path);
  int fd = open (name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  free (name);
  if (fd < 0)
    return NULL;

  struct kernel_memory *memory = XCNEW (struct kernel_memory);
  size_t size = 0;
  GElf_Phdr header;

  elf_version (EV_CURRENT);
  memory->elf = elf_begin (fd, ELF_C_READ_MMAP, NULL);
  memory->bytes = (const uint8_t *) elf_rawfile (memory->elf, &size);
  for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr (memory->elf, i, &header);
       i++)
    if (header.p_type == PT_LOAD && header.p_offset <= size
	&& header.p_filesz <= size - header.p_offset)
      AFDO_VEC_PUSH (memory->segments, header);
  close (fd);
  return memory;
}

void
kernel_memory_close (struct kernel_memory *memory)
{
  if (!memory)
    return;
  elf_end (memory->elf);
  AFDO_VEC_FREE (memory->segments);
  free (memory);
}

const uint8_t *
kernel_memory_bytes (const struct kernel_memory *memory, uint64_t address,
		     size_t *size)
{
  AFDO_VEC_FOR_EACH (segment, memory->segments)
    if (address - segment->p_vaddr < segment->p_filesz)
      {
	*size = segment->p_filesz - (address - segment->p_vaddr);
	return memory->bytes + segment->p_offset
	       + (address - segment->p_vaddr);
      }
  return NULL;
}
