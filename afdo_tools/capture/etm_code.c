/* The code that a trace runs through, and how often it did.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/etm_code.h"

#include "binary/instruction.h"
#include "capture/binary_match.h"
#include "capture/collector.h"
#include "support/cursor.h"

void
etm_binaries_refresh (struct etm_binaries *binaries)
{
  struct capture_session *session = binaries->session;
  bool grown = binaries->targets.length < session->files.list.length;

  while (binaries->targets.length < session->files.list.length)
    AFDO_VEC_PUSH (binaries->targets, NULL);
  mapped_files_apply_build_ids (&session->files);
  if (grown)
    probe_build_ids (session, NULL);
}

void
etm_binaries_free (struct etm_binaries *binaries)
{
  AFDO_VEC_FOR_EACH (target, binaries->targets)
    free (*target);
  AFDO_VEC_FREE (binaries->targets);
}

const struct file_target *
etm_binaries_find (struct etm_binaries *binaries, uint32_t file)
{
  const struct capture_session *session = binaries->session;
  struct file_target **slot = &binaries->targets.items[file];

  pthread_mutex_lock (&binaries->lock);
  if (!*slot)
    {
      *slot = XNEW (struct file_target);
      collector_find_code (session->collector, session,
			   session->files.list.items[file], *slot);
    }

  const struct file_target *target = *slot;
  pthread_mutex_unlock (&binaries->lock);
  return target->image && elf_image_machine (target->image) == EM_AARCH64
	   ? target
	   : NULL;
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

static enum etm_waypoint
find_waypoint (const uint8_t *bytes, size_t size, uint64_t address,
	       unsigned flavor, struct instruction *insn)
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

/* Return the code of IMAGE at ADDRESS, and set *SIZE to how much there is.  */

static const uint8_t *
code_at (const struct elf_image *image, uint64_t address, size_t *size)
{
  size_t n;
  const struct elf_code_segment *segments
    = elf_image_code_segments (image, &n);
  const uint8_t *bytes = elf_image_bytes (image, address, size);

  for (size_t i = 0; i < n; i++)
    if (address - segments[i].address < segments[i].size)
      *size = MIN (*size, segments[i].address + segments[i].size - address);
  return bytes;
}

struct etm_block *
etm_code_add_block (struct etm_code *code, const struct file_target *binary,
		    uint64_t key)
{
  uint64_t start = key & ~(uint64_t) FLAVOR_MASK;
  uint64_t address = file_target_address (binary, start), offset;
  size_t size = 0;
  const uint8_t *bytes = address == ADDRESS_OUTSIDE
			   ? NULL
			   : code_at (binary->image, address, &size);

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
  block->target = (block->waypoint <= WAYPOINT_CALL
		       && file_target_offset (binary, insn.target, &offset)
		     ? PLACE (PLACE_FILE (start), offset)
		     : ADDRESS_OUTSIDE);
  for (int i = 0; i < 2; i++)
    block->ways[i]
      = (struct etm_way){ .first_time = UINT64_MAX, .block = block };
  afdo_count_table_add (&code->blocks, key, 0, (uintptr_t) block, 0);
  return block;
}

/* Add what went through WAY, which is TAKEN or not, to PLACES.  */

static void
flush_way (const struct etm_way *way, bool taken, struct observations *places)
{
  const struct etm_block *block = way->block;
  uint64_t count = way->counts[0] + way->counts[1];

  if (count == 0)
    return;
  afdo_count_table_add (&places->ranges, block->start, block->last, count,
			way->first_time);
  if (way->counts[0] != 0)
    afdo_count_table_add (&places->half, block->start, block->last,
			  way->counts[0], 0);
  if (taken && block->waypoint <= WAYPOINT_CALL)
    afdo_count_table_add (&places->taken, block->last, block->target, count,
			  way->first_time);
}

/* Return the block in slot number INDEX of CODE, or NULL.  */

static struct etm_block *
block_in_slot (const struct etm_code *code, size_t index)
{
  return (struct etm_block *) (uintptr_t) code->blocks.slots[index].weight;
}

void
etm_code_flush (const struct etm_code *code, struct observations *places)
{
  afdo_count_table_reserve (&places->ranges, code->blocks.n_entries);
  for (size_t i = 0; i < code->blocks.n_slots; i++)
    for (int taken = 0; taken < 2 && block_in_slot (code, i); taken++)
      flush_way (&block_in_slot (code, i)->ways[taken], taken, places);
}

void
etm_code_free (struct etm_code *code)
{
  for (size_t i = 0; i < code->blocks.n_slots; i++)
    free (block_in_slot (code, i));
  afdo_count_table_free (&code->blocks);
}
