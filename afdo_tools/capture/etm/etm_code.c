/* The code that a trace runs through, and how often it did.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/etm/etm_code.h"

#include "capture/collect/binary_match.h"
#include "capture/collect/collector.h"
#include "machine/machine_roles.h"
#include "support/cursor.h"

void
etm_binaries_init (struct etm_binaries *binaries,
		   struct capture_session *session, const char *path)
{
  *binaries
    = (struct etm_binaries){ session, .lock = PTHREAD_MUTEX_INITIALIZER };
  if (!path || strcmp (lbasename (path), "data") != 0)
    return;

  struct elf_file *kcore = &binaries->kcore;
  char *name = afdo_format ("%.*skcore_dir/kcore",
			    (int) (lbasename (path) - path), path);
  GElf_Phdr header;

  if (elf_file_try_open (kcore, name))
    for (int i = 0; gelf_getphdr (kcore->elf, i, &header); i++)
      if (header.p_type == PT_LOAD && header.p_offset <= kcore->size
	  && header.p_filesz <= kcore->size - header.p_offset)
	AFDO_VEC_PUSH (binaries->kcore_segments, header);
  free (name);
}

void
etm_binaries_refresh (struct etm_binaries *binaries)
{
  struct capture_session *session = binaries->session;
  bool grown = binaries->list.length < session->files.list.length;

  while (binaries->list.length < session->files.list.length)
    AFDO_VEC_PUSH (binaries->list, NULL);
  if (grown)
    complete_build_ids (session, true);
  else
    mapped_files_apply_build_ids (&session->files);
}

const struct etm_binary *
etm_binaries_find (struct etm_binaries *binaries,
		   const struct mapping *mapping)
{
  const struct capture_session *session = binaries->session;
  const struct mapped_file *file = session->files.list.items[mapping->file];

  pthread_mutex_lock (&binaries->lock);
  struct etm_binary *binary = binaries->list.items[mapping->file];
  if (!binary)
    {
      binary = binaries->list.items[mapping->file] = XCNEW (struct etm_binary);
      collector_find_code (session->collector, session, file, &binary->target);
      if (file->identity.kind == FILE_KERNEL)
	binary->base = mapping->start - PLACE_OFFSET (mapping->place);
    }
  pthread_mutex_unlock (&binaries->lock);

  const struct elf_image *image = binary->target.image;
  return image && elf_image_machine (image) == EM_AARCH64 ? binary : NULL;
}

void
etm_binaries_free (struct etm_binaries *binaries)
{
  AFDO_VEC_FOR_EACH (binary, binaries->list)
    free (*binary);
  AFDO_VEC_FREE (binaries->list);
  AFDO_VEC_FREE (binaries->kcore_segments);
  elf_file_close (&binaries->kcore);
}

/* Return the code of BINARY, one of BINARIES, at PLACE, which is ADDRESS in
   its image.  Set *SIZE to how much there is.  */

static const uint8_t *
code_at (const struct etm_binaries *binaries, const struct etm_binary *binary,
	 uint64_t place, uint64_t address, size_t *size)
{
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (binary->target.image, &n);
  const uint8_t *bytes = elf_image_bytes (binary->target.image, address, size);

  AFDO_VEC_FOR_EACH (segment, binaries->kcore_segments)
    {
      uint64_t offset = binary->base + PLACE_OFFSET (place) - segment->p_vaddr;
      if (binary->base != 0 && offset < segment->p_filesz)
	{
	  *size = segment->p_filesz - offset;
	  bytes = binaries->kcore.bytes + segment->p_offset + offset;
	  break;
	}
    }
  for (size_t i = 0; i < n; i++)
    if (address - segments[i].address < segments[i].size)
      *size = MIN (*size, segments[i].address + segments[i].size - address);
  return bytes;
}

/* Set *INSN to the first instruction in the SIZE bytes of code at BYTES and
   ADDRESS that ends a block in MODES, or else the last.  Return its kind.  */

static enum etm_waypoint
find_waypoint (const uint8_t *bytes, size_t size, uint64_t address,
	       unsigned modes, struct instruction *insn)
{
  static const enum etm_waypoint waypoints[] = {
    [INSTRUCTION_CALL] = WAYPOINT_CALL,
    [INSTRUCTION_INDIRECT_CALL] = WAYPOINT_INDIRECT_CALL,
    [INSTRUCTION_CONDITIONAL] = WAYPOINT_CONDITIONAL,
    [INSTRUCTION_JUMP] = WAYPOINT_JUMP,
    [INSTRUCTION_INDIRECT_JUMP] = WAYPOINT_INDIRECT,
    [INSTRUCTION_RETURN] = WAYPOINT_INDIRECT,
    [INSTRUCTION_TRAP] = WAYPOINT_NONE,
  };

  for (size_t i = 0; i + INSTRUCTION_SIZE <= size; i += INSTRUCTION_SIZE)
    {
      uint32_t word = afdo_load_le32 (bytes + i);

      *insn = (struct instruction){ .address = address + i };
      aarch64_instruction_set.decode (insn, bytes + i, size - i);
      if (insn->kind > INSTRUCTION_NOP)
	return waypoints[insn->kind];

      /* ISB and TSTART; then WFE, WFI and their forms with a timeout.  */
      if ((word & 0xfffff0ff) == 0xd50330df
	  || (word & 0xffffffe0) == 0xd5233060
	  || (modes & MODE_WAITS
	      && ((word & 0xffffffdf) == 0xd503205f
		  || (word & 0xffffffc0) == 0xd5031000)))
	return WAYPOINT_BARRIER;
    }
  return WAYPOINT_NONE;
}

/* Add to CODE the block of BINARY with KEY, or return NULL.  CALLER is NULL
   unless that is a thunk, of which it is to have a copy.  */

static struct etm_block *
add_block (struct etm_code *code, const struct etm_binary *binary,
	   uint64_t key, const struct etm_block *caller)
{
  uint64_t modes = key % INSTRUCTION_SIZE, start = key - modes;
  uint64_t address = file_target_address (&binary->target, start), offset;
  size_t size = 0;
  const uint8_t *bytes
    = address == ADDRESS_OUTSIDE
	? NULL
	: code_at (code->binaries, binary, start, address, &size);

  size = MIN (size, PLACE (1, 0) - PLACE_OFFSET (start));
  if (size < INSTRUCTION_SIZE)
    return NULL;

  struct instruction insn;
  enum etm_waypoint waypoint
    = find_waypoint (bytes, size, address, modes, &insn);
  struct etm_block *block = XNEW (struct etm_block);
  struct etm_edge edge = { .first_time = UINT64_MAX, .block = block };

  *block = (struct etm_block){ .successors = { edge, edge },
			       .start = start,
			       .last = start + (insn.address - address),
			       .target = ADDRESS_OUTSIDE,
			       .caller = caller,
			       .binary = binary,
			       .waypoint = waypoint };
  AFDO_VEC_PUSH (code->blocks, block);
  if (!caller)
    afdo_count_table_add (&code->index, key, 0, (uintptr_t) block, 0);
  if (waypoint > WAYPOINT_CALL
      || !file_target_offset (&binary->target, insn.target, &offset))
    return block;

  block->target = PLACE (PLACE_FILE (start), offset) | (start & PLACE_COPY);
  if (!caller && waypoint == WAYPOINT_CALL
      && thunk_at (binary->target.image, &aarch64_instruction_set, insn.target)
	     .kind
	   == THUNK_INDIRECT)
    block->thunk = add_block (code, binary, block->target | modes, block);
  return block;
}

struct etm_block *
etm_code_block (struct etm_code *code, const struct etm_binary *binary,
		uint64_t key)
{
  uintptr_t found = afdo_count_table_get (&code->index, key, 0);
  return found ? (struct etm_block *) found
	       : add_block (code, binary, key, NULL);
}

/* Add to CODE the link from BLOCK to the block with KEY, or return NULL.  */

static struct etm_edge *__attribute__ ((noinline))
add_link (struct etm_code *code, struct etm_block *block, uint64_t key)
{
  struct etm_block *next = etm_code_block (code, block->binary, key);
  if (!next)
    return NULL;

  struct etm_edge *link = XNEW (struct etm_edge);
  *link = (struct etm_edge){ next, .first_time = UINT64_MAX, .block = block };
  AFDO_VEC_PUSH (code->links, link);
  afdo_count_table_add (&code->index, key, (uintptr_t) block, (uintptr_t) link,
			0);
  return link;
}

struct etm_edge *
etm_code_link (struct etm_code *code, struct etm_block *block, uint64_t key)
{
  uintptr_t found
    = afdo_count_table_get (&code->index, key, (uintptr_t) block);
  return found ? (struct etm_edge *) found : add_link (code, block, key);
}

/* Add what went through EDGE to PLACES, and a branch to TARGET if it BRANCHES.
 */

static void
flush_edge (const struct etm_edge *edge, bool branches, uint64_t target,
	    struct observations *places)
{
  const struct etm_block *block = edge->block;
  uint64_t count = edge->counts[0] + edge->counts[1];

  if (count == 0)
    return;
  afdo_count_table_add (&places->ranges, block->start, block->last, count,
			edge->first_time);
  if (edge->counts[0] != 0)
    afdo_count_table_add (&places->half, block->start, block->last,
			  edge->counts[0], 0);
  if (branches)
    afdo_count_table_add (&places->taken, block->last, target, count,
			  edge->first_time);
  if (block->caller)
    afdo_count_table_add (&places->thunked, block->caller->last, target, count,
			  0);
}

void
etm_code_flush (const struct etm_code *code, struct observations *places)
{
  AFDO_VEC_FOR_EACH (item, code->blocks)
    {
      const struct etm_block *block = *item;
      flush_edge (&block->successors[0], false, ADDRESS_OUTSIDE, places);
      flush_edge (&block->successors[1], block->waypoint <= WAYPOINT_CALL,
		  block->target, places);
    }
  AFDO_VEC_FOR_EACH (link, code->links)
    flush_edge (*link, true, (*link)->next->start, places);
}

void
etm_code_free (struct etm_code *code)
{
  AFDO_VEC_FOR_EACH (block, code->blocks)
    free (*block);
  AFDO_VEC_FOR_EACH (link, code->links)
    free (*link);
  AFDO_VEC_FREE (code->blocks);
  AFDO_VEC_FREE (code->links);
  afdo_count_table_free (&code->index);
}
