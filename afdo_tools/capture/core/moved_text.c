/* Code that a process has moved out of its file, as onto huge pages.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* To save misses of the iTLB, servers copy their text to anonymous memory, a
   memfd or hugetlbfs, and map that in its place.  A capture shows only that
   such memory has turned up where the code of a binary belongs.  That place is
   known from the file's own mapping, or after perf record -p from what is left
   of the file on either side, or at the worst from the size of the memory.

   perf records no munmap, so a JIT compiler that gets the addresses of a
   closed library looks much the same.  Samples in such memory are therefore
   counted as the file's, but with a mark in their places.  When the capture
   has been read, they are held against the binary's instructions, and are kept
   or dropped together.  */

#include "capture/core/moved_text.h"

#include "capture/core/file_code.h"
#include "capture/core/tuning.h"

/* The sizes of pages that text is mapped with.  */
#define HUGE_PAGE (UINT64_C (1) << 21)
static const uint64_t page_sizes[] = { 1 << 12, 1 << 14, 1 << 16, HUGE_PAGE };

/* Where a process has loaded a binary.  */

struct placement
{
  uint32_t file;
  const struct elf_image *image;

  /* One of its segments, and how far that is from its ELF address.  */
  const struct elf_code_segment *code;
  uint64_t bias;
};

/* Return true if MEMORY is made of whole huge pages.  */

static bool
is_on_huge_pages (const struct mapping *memory)
{
  return (memory->start | memory->size) % HUGE_PAGE == 0;
}

/* If MEMORY has just the size of a segment of the binary of *WHERE, and could
   be that, fill in the rest of *WHERE and return true.  */

static bool
place_by_size (const struct mapping *memory, struct placement *where)
{
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (where->image, &n);

  for (where->code = segments; where->code < segments + n; where->code++)
    for (size_t i = 0; i < ARRAY_SIZE (page_sizes); i++)
      {
	uint64_t page = page_sizes[i];
	uint64_t size = where->code->address % page + where->code->size;
	where->bias = memory->start - (where->code->address & -page);
	if (memory->start % page == 0
	    && memory->size == ((size + page - 1) & -page)
	    && (elf_image_type (where->image) == ET_DYN || where->bias == 0))
	  return true;
      }
  return false;
}

/* Likewise for the first of the binaries that SESSION was given to have code
   of that size.  */

static bool
place_given_by_size (const struct capture_session *session,
		     const struct mapping *memory, struct placement *where)
{
  for (size_t i = 0; i < session->options->n_binaries; i++)
    {
      where->image = session->options->binaries[i];
      if (place_by_size (memory, where))
	return true;
    }
  return false;
}

void
moved_text_classify (const struct capture_session *session,
		     struct file_identity *identity, bool deleted,
		     struct mapping *mapping)
{
  if (mapping->role == ROLE_DATA || identity->build_id.size != 0)
    return;

  /* The kernel calls a memfd deleted.  */
  bool anonymous = file_is_anonymous (identity);
  if (!anonymous && !deleted && !is_on_huge_pages (mapping))
    return;
  mapping->role = anonymous ? ROLE_MEMORY : ROLE_CODE_OR_MEMORY;

  /* Names in brackets are the kernel's, but for those that a program gave.  */
  if (identity->path[0] != '[' || strncmp (identity->path, "[anon", 5) == 0)
    identity->sized_like_code
      = (anonymous || mapping->place == 0)
	&& place_given_by_size (session, mapping, &(struct placement){ 0 });
}

/* Start *WHERE with the file of MAPPING, and return true if that is likely to
   be a binary of SESSION.  */

static bool
find_image (struct capture_session *session, const struct mapping *mapping,
	    struct placement *where)
{
  where->file = mapping->file;
  return mapping->file != NO_FILE && mapping->counted && !mapping->kernel
	 && (where->image
	     = file_code_find (session, mapping->file)->target.image);
}

/* Fill in the rest of *WHERE from MAPPING, which is of its file.  Return true
   if that puts code at ADDRESS.  */

static bool
place_by_mapping (const struct mapping *mapping, uint64_t address,
		  struct placement *where)
{
  uint64_t offset = PLACE_OFFSET (mapping->place);
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (where->image, &n);

  for (where->code = segments; where->code < segments + n; where->code++)
    {
      struct elf_code_segment mapped = *where->code;
      if (mapping->role == ROLE_DATA
	  && !elf_image_segment_beside (where->image, where->code,
					mapping->start > address, &mapped))
	continue;

      where->bias = mapping->start - offset - (mapped.address - mapped.offset);
      if (offset < mapped.offset + mapped.size
	  && mapped.offset < offset + mapping->size
	  && address - where->bias - where->code->address < where->code->size)
	return true;
    }
  return false;
}

/* Cut MAPPING down to the SIZE bytes from START, which it overlaps.  */

static void
narrow (struct mapping *mapping, uint64_t start, uint64_t size)
{
  uint64_t last = MIN (mapping->start + mapping->size - 1, start + size - 1);

  start = MAX (start, mapping->start);
  mapping->place = mapping_place (mapping, start);
  mapping->start = start;
  mapping->size = last - start + 1;
}

/* Cut the times of MAPPING down to those of OTHER.  */

static void
narrow_times (struct mapping *mapping, const struct mapping *other)
{
  mapping->first_time = MAX (mapping->first_time, other->first_time);
  mapping->last_time = MIN (mapping->last_time, other->last_time);
}

/* Return the mark for MEMORY, which was mapped over the code at WHERE, or 0 if
   it cannot be a copy of that.  */

static uint64_t
mark_of_overlay (const struct mapping *memory, const struct placement *where)
{
  uint64_t start = where->code->address + where->bias;
  uint64_t page = is_on_huge_pages (memory) ? HUGE_PAGE : page_sizes[2];
  struct placement whole = *where;

  if (elf_image_is_program (where->image)
      || (place_by_size (memory, &whole) && whole.bias == where->bias
	  && memory->size > page_sizes[2]))
    return PLACE_PRESUMED_COPY;

  /* What reaches beyond a library's code has come after the library.  */
  if (memory->start < (start & -page)
      || memory->start + memory->size - page >= start + where->code->size)
    return 0;
  return page == HUGE_PAGE ? PLACE_PRESUMED_COPY : PLACE_SUSPECTED_COPY;
}

/* Set *WHERE to the binary of SESSION that belongs at the address of QUERY,
   where there is MEMORY, and return the mark for a copy of it, or else 0.
   Narrow *ANSWER to where and when that is so.  */

static uint64_t
find_original (struct capture_session *session, struct mapping_query query,
	       const struct mapping *memory, struct mapping *answer,
	       struct placement *where)
{
  uint64_t address = query.address;
  struct mapping_origin origin = { .before = query };
  struct mapping around;

  for (int i = 1;; i++)
    {
      origin
	= address_spaces_find_file (session->spaces, origin.before, &around);
      narrow (answer, around.start, around.size);
      if (i == 1)
	narrow_times (answer, &around);
      if (origin.mapping.file == NO_FILE)
	break;
      if (find_image (session, &origin.mapping, where))
	{
	  if (origin.mapping.file == memory->file)
	    return 0;
	  if (place_by_mapping (&origin.mapping, address, where))
	    return mark_of_overlay (memory, where);

	  /* The answer may be another one a few bytes on.  */
	  narrow (answer, address, 1);
	  return 0;
	}
      if (origin.mapping.role != ROLE_CODE_OR_MEMORY || i == MAX_LAYERS)
	return 0;
    }

  /* No file was ever seen here, so perf attached after the move.  */
  const uint64_t sides[]
    = { MIN (around.start, memory->start) - 1,
	MAX (around.start + around.size, memory->start + memory->size) };
  for (size_t i = 0; i < ARRAY_SIZE (sides); i++)
    {
      query.address = sides[i];
      origin = address_spaces_find_file (session->spaces, query, &around);
      narrow_times (answer, &around);
      if (find_image (session, &origin.mapping, where)
	  && place_by_mapping (&origin.mapping, address, where))
	return PLACE_PRESUMED_COPY;
    }

  where->file = memory->file;
  return mapped_files_at (&session->files, memory->file)->key.sized_like_code
	     && place_given_by_size (session, memory, where)
	   ? PLACE_SUSPECTED_COPY
	   : 0;
}

void
moved_text_note (struct capture_session *session, uint32_t file,
		 uint32_t memory)
{
  pthread_mutex_lock (&session->files.lock);
  uint32_t *lowest = &session->files.list.items[file]->copy_file;
  if (*lowest == NO_FILE || memory < *lowest)
    *lowest = memory;
  pthread_mutex_unlock (&session->files.lock);
}

void
moved_text_revise (void *context, const struct mapping_query *query,
		   const struct mapping *memory, struct mapping *answer)
{
  struct capture_session *session = context;
  struct placement where;
  uint64_t mark = capture_wants_binaries (session->options)
		    ? find_original (session, *query, memory, answer, &where)
		    : 0;

  if (mark == 0)
    return;

  uint64_t start = where.code->address + where.bias;
  if (query->address - start >= where.code->size)
    {
      narrow (answer, query->address, 1);
      return;
    }
  narrow (answer, start, where.code->size);
  answer->file = where.file;
  answer->place
    = PLACE (answer->file, where.code->offset + (answer->start - start))
      | mark;
  answer->counted = true;
  moved_text_note (session, answer->file, memory->file);
}
