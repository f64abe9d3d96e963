/* How often each machine block and edge of a binary ran.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BLOCK_COUNTS_H
#define AFDO_BLOCK_COUNTS_H

#include "observations/observations.h"
#include "support/diagnostic.h"
#include "support/progress.h"

struct elf_function;
struct elf_image;

/* Instructions that always run together.  A call does not end a block unless
   it never returns.  Padding is in no block.  */

struct counted_block
{
  uint64_t start;

  /* The address of the last instruction, and the one just after it.  */
  uint64_t last;
  uint64_t end;

  uint64_t count;
};

/* An edge from one block of a function to another, by their indices.  */

struct counted_edge
{
  uint32_t from;
  uint32_t to;
  uint64_t count;

  /* False if FROM just runs on into TO.  */
  bool taken;
};

/* Calls from one instruction to one function of the binary.  */

struct counted_call
{
  uint64_t address;
  const struct elf_function *callee;
  uint64_t count;
  bool indirect;

  /* True for a jump that stands for a call and a return.  */
  bool tail;
};

/* A function that ran, with its cold part.  Counts estimate executions.  */

struct counted_function
{
  /* The main part.  */
  const struct elf_function *symbol;

  /* How often it was entered, and the index of the block where.  */
  uint64_t head;
  uint32_t entry_block;

  /* When it was first seen, or 0 if the capture has no times.  */
  uint64_t first_time;

  /* Every block, by address.  Those with no sign of having run count 0.  */
  AFDO_VEC (struct counted_block) blocks;

  /* Sorted by FROM.  Up to rounding, the edges into a block add up to its
     count, as do those out of it, apart from HEAD, returns, and flow that
     longjmp or an exception carries or that the gaps of a trace hide.  */
  AFDO_VEC (struct counted_edge) edges;

  /* Sorted by address.  Every direct call is here, even with count 0.  */
  AFDO_VEC (struct counted_call) calls;
};

struct block_counts
{
  /* Sorted by address.  */
  AFDO_VEC (struct counted_function) functions;

  /* The starts of functions that ran, but whose counts nothing shows, as FROM.
     They are not among FUNCTIONS, and must not pass for never executed.  */
  struct afdo_count_table unknown;

  /* Code that is in no function, such as PLT stubs, as far as it was seen
     to run.  These blocks are sorted, and add up where they overlap.  */
  AFDO_VEC (struct counted_block) loose_blocks;

  /* What single instructions met, under FROM, with an enum afdo_code_event as
     TO.  They are sorted.  Inference leaves this empty.  */
  AFDO_VEC (struct afdo_count_entry) events;

  /* The count that one observation stands for.  Far smaller counts are
     guesses, and a count of 0 means "probably below this".  */
  uint64_t sample_weight;

  /* The share of the observations' weight that the code rules out, such as
     ranges that run over a jump, and the share in no known function.  */
  double impossible_share;
  double unknown_code_share;

  /* The share in the middle of an instruction, which is counted all the same.
   */
  double misaligned_share;

  /* The overlap with the true counts that noise and bias leave.  */
  double expected_overlap;

  /* The overlap that would be lost however long the recording.  */
  double bias_loss;

  /* How many times as long to record for counts that can be trusted, or 0
     if these can be.  */
  double record_longer;
};

extern void block_counts_free (struct block_counts *counts);

/* Give COUNTS the events of OBSERVATIONS.  */
extern void block_counts_add_events (struct block_counts *counts,
				     const struct observations *observations);

/* Assert that COUNTS are sorted as said above, and have valid indices.  */
extern void block_counts_verify (const struct block_counts *counts);

/* Return the entry of COUNTS for FUNCTION, or NULL if that never ran.  */
extern struct counted_function *
counts_of_function (const struct block_counts *counts,
		    const struct elf_function *function);

/* Return the bytes of code that FUNCTION executed.  */
extern double executed_bytes (const struct counted_function *function);

/* Return the index of the first edge of FUNCTION out of BLOCK or a later
   one.  */
extern size_t first_edge_from (const struct counted_function *function,
			       size_t block);

#endif /* AFDO_BLOCK_COUNTS_H */
