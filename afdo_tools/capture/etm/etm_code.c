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
etm_binaries_refresh (struct etm_binaries *binaries)
{
  struct capture_session *session = binaries->session;
  bool grown = binaries->list.length < session->files.list.length;

  while (binaries->list.length < session->files.list.length)
    AFDO_VEC_PUSH (binaries->list, NULL);
  mapped_files_apply_build_ids (&session->files);
  if (grown)
    probe_build_ids (session, NULL);
}

void
etm_binaries_free (struct etm_binaries *binaries)
{
  AFDO_VEC_FOR_EACH (binary, binaries->list)
    free (*binary);
  AFDO_VEC_FREE (binaries->list);
  kernel_memory_close (binaries->kernel_memory);
}

const struct etm_binary *
etm_binaries_find (struct etm_binaries *binaries,
		   const struct mapping *mapping)
{
  const struct capture_session *session = binaries->session;
  const struct mapped_file *file = session->files.list.items[mapping->file];
  struct etm_binary **slot = &binaries->list.items[mapping->file];

  pthread_mutex_lock (&binaries->lock);
  if (!*slot)
    {
      *slot = XCNEW (struct etm_binary);
      collector_find_code (session->collector, session, file,
			   &(*slot)->target);
      if (file->identity.kind == FILE_KERNEL)
	{
	  (*slot)->memory = binaries->kernel_memory;
	  (*slot)->base = mapping->start - PLACE_OFFSET (mapping->place);
	}
    }

  const struct etm_binary *binary = *slot;
  const struct elf_image *image = binary->target.image;
  pthread_mutex_unlock (&binaries->lock);
  return image && elf_image_machine (image) == EM_AARCH64 ? binary : NULL;
}

/* Return true if the instruction WORD, which is no branch, has an atom in a
   trace of FLAVOR.  */

static bool
is_barrier (uint32_t word, unsigned flavor)
{
  /* ISB and TSTART; then WFE, WFI and their forms with a timeout.  */
  return ((word & 0xfffff0ff) == 0xd50330df
	  || (word & 0xffffffe0) == 0xd5233060
	  || ((flavor & FLAVOR_WAITS)
	      && ((word & 0xffffffdf) == 0xd503205f
		  || (word & 0xffffffc0) == 0xd5031000)));
}

/* Set *INSN to the first instruction in the SIZE bytes of code at BYTES and
   ADDRESS that ends a block of FLAVOR, or else the last.  Return its kind.  */

static enum etm_edgepoint
find_waypoint (const uint8_t *bytes, size_t size, uint64_t address,
	       unsigned flavor, struct instruction *insn)
{
  static const enum etm_edgepoint waypoints[] = {
    [INSTRUCTION_CALL] = WAYPOINT_CALL,
    [INSTRUCTION_INDIRECT_CALL] = WAYPOINT_INDIRECT_CALL,
    [INSTRUCTION_CONDITIONAL] = WAYPOINT_CONDITIONAL,
    [INSTRUCTION_JUMP] = WAYPOINT_JUMP,
    [INSTRUCTION_INDIRECT_JUMP] = WAYPOINT_INDIRECT,
    [INSTRUCTION_RETURN] = WAYPOINT_INDIRECT,
    [INSTRUCTION_TRAP] = WAYPOINT_NONE,
  };

  for (size_t i = 0; i + TRACED_INSTRUCTION_SIZE <= size;
       i += TRACED_INSTRUCTION_SIZE)
    {
      *insn = (struct instruction){ .address = address + i };
      aarch64_instruction_set.decode (insn, bytes + i, size - i);
      if (insn->kind > INSTRUCTION_NOP)
	return waypoints[insn->kind];
      if (is_barrier (afdo_load_le32 (bytes + i), flavor))
	return WAYPOINT_BARRIER;
    }
  return WAYPOINT_NONE;
}

/* Return the code of BINARY at PLACE, which is ADDRESS in its image, and set
 *SIZE to how much there is.  */

static const uint8_t *
code_at (const struct etm_binary *binary, uint64_t place, uint64_t address,
	 size_t *size)
{
  const struct elf_image *image = binary->target.image;
  const uint8_t *bytes
    = binary->memory ? kernel_memory_bytes (
	binary->memory, binary->base + PLACE_OFFSET (place), size)
		     : NULL;
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (image, &n);

  if (!bytes)
    bytes = elf_image_bytes (image, address, size);
  for (size_t i = 0; i < n; i++)
    if (address - segments[i].address < segments[i].size)
      *size = MIN (*size, segments[i].address + segments[i].size - address);
  return bytes;
}

/* Add to CODE the block of BINARY with KEY, or return NULL.  CALLER is NULL
   unless that is a thunk, of which it is to have a copy.  */

static struct etm_block *
add_block (struct etm_code *code, const struct etm_binary *binary,
	   uint64_t key, const struct etm_block *caller)
{
  uint64_t start = key & ~(uint64_t) FLAVOR_MASK;
  uint64_t address = file_target_address (&binary->target, start), offset;
  size_t size = 0;
  const uint8_t *bytes = address == ADDRESS_OUTSIDE
			   ? NULL
			   : code_at (binary, start, address, &size);

  size = MIN (size, PLACE (1, 0) - PLACE_OFFSET (start));
  if (size < TRACED_INSTRUCTION_SIZE)
    return NULL;

  struct instruction insn;
  struct etm_block *block = XCNEW (struct etm_block);
  block->waypoint
    = find_waypoint (bytes, size, address, key & FLAVOR_MASK, &insn);
  block->binary = binary;
  block->start = start;
  block->last = start + (insn.address - address);
  block->target
    = (block->waypoint <= WAYPOINT_CALL
	   && file_target_offset (&binary->target, insn.target, &offset)
	 ? PLACE (PLACE_FILE (start), offset) | (start & PLACE_COPY)
	 : ADDRESS_OUTSIDE);
  for (int i = 0; i < 2; i++)
    block->successors[i]
      = (struct etm_edge){ .first_time = UINT64_MAX, .block = block };
  block->caller = caller;
  afdo_count_table_add (&code->blocks, key, (uintptr_t) caller,
			(uintptr_t) block, 0);

  if (!caller && block->waypoint == WAYPOINT_CALL
      && block->target != ADDRESS_OUTSIDE
      && thunk_at (binary->target.image, &aarch64_instruction_set, insn.target)
	     .kind
	   == THUNK_INDIRECT)
    block->thunk
      = add_block (code, binary, block->target | (key & FLAVOR_MASK), block);
  return block;
}

struct etm_block *
etm_code_add_block (struct etm_code *code, const struct etm_binary *binary,
		    uint64_t key)
{
  return add_block (code, binary, key, NULL);
}

struct etm_edge *
etm_code_add_link (struct etm_code *code, struct etm_block *block,
		   uint64_t key)
{
  struct etm_edge link = { .next = etm_code_block (code, block->binary, key),
			   .first_time = UINT64_MAX,
			   .block = block };

  if (!link.next)
    return NULL;

  struct etm_edge *added = XDUP (struct etm_edge, &link);
  afdo_count_table_add (&code->links, (uintptr_t) block, key,
			(uintptr_t) added, 0);
  return added;
}

/* Add what went through EDGE to PLACES, with a branch to *TARGET unless that
   is NULL.  */

static void
flush_edge (const struct etm_edge *edge, const uint64_t *target,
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
  if (target)
    afdo_count_table_add (&places->taken, block->last, *target, count,
			  edge->first_time);
  if (block->caller)
    afdo_count_table_add (&places->thunked, block->caller->last,
			  target ? *target : ADDRESS_OUTSIDE, count, 0);
}

/* Return what slot number INDEX of TABLE leads to, or NULL.  */

static void *
in_slot (const struct afdo_count_table *table, size_t index)
{
  return (void *) (uintptr_t) table->slots[index].weight;
}

void
etm_code_flush (const struct etm_code *code, struct observations *places)
{
  afdo_count_table_reserve (&places->ranges, code->blocks.n_entries);
  for (size_t i = 0; i < code->blocks.n_slots; i++)
    {
      const struct etm_block *block = in_slot (&code->blocks, i);
      if (!block)
	continue;
      flush_edge (&block->successors[0], NULL, places);
      flush_edge (&block->successors[1],
		  block->waypoint <= WAYPOINT_CALL ? &block->target : NULL,
		  places);
    }
  for (size_t i = 0; i < code->links.n_slots; i++)
    {
      const struct etm_edge *link = in_slot (&code->links, i);
      if (link)
	flush_edge (link, &link->next->start, places);
    }
}

static void
free_table (struct afdo_count_table *table)
{
  for (size_t i = 0; i < table->n_slots; i++)
    free (in_slot (table, i));
  afdo_count_table_free (table);
}

void
etm_code_free (struct etm_code *code)
{
  free_table (&code->blocks);
  free_table (&code->links);
}
