/* Sorting observations by function.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/inference_internal.h"

/* Return true if FUNCTION of INFERENCE, which may be NULL, gets counts of its
   own.  A thunk is loose code, like a PLT stub.  */

static bool
is_counted (const struct inference *inference,
	    const struct elf_function *function)
{
  return function
	 && !role_is_thunk (
	   disassembler_role (inference->disassembler, function));
}

/* Return the function of INFERENCE that holds *ADDRESS in either part, or
   NULL. An address in the prefix of a function is moved on to its entry.  */

static const struct elf_function *
enter_function (const struct inference *inference, uint64_t *address)
{
  const struct elf_function *function
    = function_holding (inference->image, *address);

  if (!function
      || disassembler_role (inference->disassembler, function) != ROLE_PREFIX)
    return function;
  *address = function->end;
  return function_holding (inference->image, *address);
}

/* Hand ENTRY, which is of KIND, to the functions of INFERENCE at its ends. Add
   the places outside them that it hit to LOOSE.  */

static void
distribute_entry (struct inference *inference, struct afdo_count_entry entry,
		  enum observation_kind kind, struct afdo_count_table *loose)
{
  uint64_t from = entry.from;
  const struct elf_function *source = enter_function (inference, &entry.from);

  if (entry.from != from
      && (kind != OBSERVATION_RANGE || entry.to < entry.from))
    return;

  bool leaves
    = ((kind == OBSERVATION_DEPARTURE || kind == OBSERVATION_THUNKED)
       && entry.to != ADDRESS_OUTSIDE
       && !(source && entry.to >= source->start && entry.to < source->end));
  const struct elf_function *target
    = leaves ? enter_function (inference, &entry.to) : source;

  if (source)
    AFDO_VEC_PUSH (*observations_of (inference, source),
		   (struct observation){ entry, kind });
  if (inference->sampling.addresses_only && !is_counted (inference, source))
    afdo_count_table_bump (loose, from, 0, entry.weight);
  if (!leaves || kind != OBSERVATION_DEPARTURE)
    return;
  if (target && target != source)
    AFDO_VEC_PUSH (*observations_of (inference, target),
		   (struct observation){ entry, OBSERVATION_ARRIVAL });
  if (!inference->sampling.exact && !is_counted (inference, target))
    afdo_count_table_bump (loose, entry.to, 0, entry.weight);
}

/* Hand the start of the traced RANGE to the function of INFERENCE that holds
   it or else to the loose blocks, and return the address of the rest.  */

static uint64_t
distribute_run (struct inference *inference, struct afdo_count_entry range)
{
  const struct elf_function *part
    = elf_image_function_at (inference->image, range.from);
  uint64_t end = range.to + TRACED_INSTRUCTION_SIZE;

  if (is_counted (inference, part))
    {
      range.to = MIN (end, part->end) - 1;
      AFDO_VEC_PUSH (*observations_of (inference, part->parent ?: part),
		     (struct observation){ range, OBSERVATION_RUN });
      return range.to + 1;
    }

  size_t next = count_up_to (
    inference->functions, inference->n_functions, sizeof *part,
    offsetof (struct elf_function, start), sizeof part->start, range.from);
  if (next < inference->n_functions)
    end = MIN (end, inference->functions[next].start);
  if (end - range.from >= TRACED_INSTRUCTION_SIZE)
    AFDO_VEC_PUSH (inference->counts->loose_blocks,
		   (struct counted_block){ range.from,
					   end - TRACED_INSTRUCTION_SIZE, end,
					   range.weight });
  return end;
}

/* Give INFERENCE a loose block with COUNT for the code at START, which a
   branch or a plain sample hit.  */

static void
add_loose_block (struct inference *inference, uint64_t start, uint64_t count)
{
  struct counted_block block = { start, start, start, count };
  struct instruction insn = { 0 };
  int left = inference->sampling.addresses_only ? 1 : MAX_LOOSE_INSTRUCTIONS;

  while (
    left-- > 0 && insn.kind <= INSTRUCTION_NOP
    && !is_counted (inference, function_holding (inference->image, block.end))
    && disassembler_decode (inference->disassembler, block.end, &insn))
    {
      block.last = block.end;
      block.end += insn.length;
    }
  if (block.end != start)
    AFDO_VEC_PUSH (inference->counts->loose_blocks, block);
}

/* Return true if the loose code at ADDRESS of INFERENCE is a PLT stub or a
   thunk.  The stubs of a module are not in its file.  */

static bool
is_stub (const struct inference *inference, uint64_t address)
{
  size_t size;

  return (!elf_image_bytes (inference->image, address, &size)
	  || elf_image_import_name (inference->image, address)
	  || function_holding (inference->image, address)
	  || disassembler_thunk (inference->disassembler, address).kind);
}

/* Order blocks by address, leaving nothing to chance.  */

static int
compare_blocks (const void *left, const void *right)
{
  const struct counted_block *a = left, *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->end, b->end)
	    ?: AFDO_COMPARE (a->count, b->count));
}

double
distribute_observations (struct inference *inference)
{
  const struct observations *observations = inference->observations;
  struct afdo_count_table loose = { 0 };
  double unknown = 0;

  /* A traced range may run from one function on into the next.  */
  if (inference->sampling.exact)
    {
      AFDO_FOR_EACH_COUNT (range, observations->ranges)
	for (struct afdo_count_entry rest = *range;
	     rest.from - range->from <= range->to - range->from;)
	  rest.from = distribute_run (inference, rest);
    }
  else
    AFDO_FOR_EACH_COUNT (range, observations->ranges)
      distribute_entry (inference, *range, OBSERVATION_RANGE, &loose);
  AFDO_FOR_EACH_COUNT (entry, observations->not_taken)
    distribute_entry (inference, *entry, OBSERVATION_NOT_TAKEN, &loose);
  AFDO_FOR_EACH_COUNT (entry, observations->addresses)
    distribute_entry (inference, *entry, OBSERVATION_ADDRESS, &loose);
  AFDO_FOR_EACH_COUNT (entry, observations->taken)
    distribute_entry (inference, *entry, OBSERVATION_DEPARTURE, &loose);
  AFDO_FOR_EACH_COUNT (entry, observations->thunked)
    distribute_entry (inference, *entry, OBSERVATION_THUNKED, &loose);

  for (size_t i = 0; i < inference->n_functions; i++)
    if (inference->observed[i].length > 0
	&& is_counted (inference, &inference->functions[i]))
      AFDO_VEC_PUSH (
	inference->flows,
	(struct function_flow){ .counted.symbol = &inference->functions[i] });

  AFDO_FOR_EACH_COUNT (place, loose)
    add_loose_block (inference, place->from, place->weight);
  afdo_count_table_free (&loose);
  AFDO_VEC_SORT (inference->counts->loose_blocks, compare_blocks);
  AFDO_VEC_FOR_EACH (block, inference->counts->loose_blocks)
    if (!is_stub (inference, block->start))
      unknown += block->count;
  return unknown;
}
