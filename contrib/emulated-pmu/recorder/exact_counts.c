/* What the guest really executed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "exact_counts.h"

#include "support/vec.h"

struct instruction_count
{
  uint64_t address;
  uint64_t executions;
  uint64_t taken;
};

struct totals
{
  uint64_t instructions;
  uint64_t branches;
  uint64_t taken_branches;
};

/* Return the block of SESSION after BLOCK, the first if that is NULL, or NULL
   if there is no more.  */

static const struct block *
next_block (const struct session *session, const struct block *block)
{
  const uint8_t *place
    = block ? (const uint8_t *) block + block_bytes (block->length)
	    : session->blocks;

  return place < session->blocks + session->block_bytes ? (const void *) place
							: NULL;
}

/* Return how often BLOCK ended in a taken branch.  An unconditional branch to
   the next instruction is taken, and a signal is no branch.  */

static uint64_t
taken_branches (const struct block *block)
{
  if (block->exit == OP_CONDITIONAL)
    return block->jumps;
  return is_branch (block->exit) ? block->executions : 0;
}

static int
compare_addresses (const void *a, const void *b)
{
  return AFDO_COMPARE (((const struct instruction_count *) a)->address,
		       ((const struct instruction_count *) b)->address);
}

void
exact_counts_print (const struct session *session, FILE *stream)
{
  AFDO_VEC (struct instruction_count) counts = { 0 };

  for (const struct block *block = NULL;
       (block = next_block (session, block));)
    if (block->in_program && block->executions != 0)
      {
	struct instruction_count count
	  = { block->elf_address, block->executions, 0 };
	for (size_t i = 0; i < block->length; i++)
	  {
	    count.taken = i == block->length - 1 ? taken_branches (block) : 0;
	    AFDO_VEC_PUSH (counts, count);
	    count.address += block->instructions[i].size;
	  }
      }

  AFDO_VEC_SORT (counts, compare_addresses);
  for (size_t i = 0; i < counts.length;)
    {
      struct instruction_count sum = { counts.items[i].address, 0, 0 };
      for (; i < counts.length && counts.items[i].address == sum.address; i++)
	{
	  sum.executions += counts.items[i].executions;
	  sum.taken += counts.items[i].taken;
	}
      fprintf (stream, "%" PRIx64 " %" PRIu64 " %" PRIu64 "\n", sum.address,
	       sum.executions, sum.taken);
    }
  AFDO_VEC_FREE (counts);
}

static void
add_block (struct totals *totals, const struct block *block)
{
  totals->instructions += block->executions * block->length;
  totals->branches += is_branch (block->exit) ? block->executions : 0;
  totals->taken_branches += taken_branches (block);
}

static void
print_total (FILE *stream, const char *prefix, const char *name,
	     uint64_t value)
{
  fprintf (stream, "%s%s %" PRIu64 "\n", prefix, name, value);
}

static void
print_totals (FILE *stream, const char *prefix, const struct totals *totals)
{
  print_total (stream, prefix, "instructions", totals->instructions);
  print_total (stream, prefix, "branches", totals->branches);
  print_total (stream, prefix, "taken_branches", totals->taken_branches);
}

void
exact_totals_print (const struct session *session, FILE *stream)
{
  struct totals all = { 0 }, program = { 0 };

  for (const struct block *block = NULL;
       (block = next_block (session, block));)
    {
      add_block (&all, block);
      if (block->in_program)
	add_block (&program, block);
    }
  print_totals (stream, "", &all);
  print_totals (stream, "program_", &program);

  if (session->settings.front_end)
    {
      static const char *const names[] = { CACHE_NAMES };
      for (int i = 0; i < N_CACHES; i++)
	print_total (stream, names[i], "_misses", session->misses[i]);
      print_total (stream, "", "mispredictions", session->mispredictions);
    }
  if (session->settings.source != SOURCE_NONE)
    print_total (stream, "", "records", session->n_records);
  if (session->settings.source == SOURCE_SPE)
    {
      print_total (stream, "", "wrong_path_records", session->n_wrong_path);
      print_total (stream, "", "collisions", session->n_collisions);
    }
}
