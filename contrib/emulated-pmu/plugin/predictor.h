/* A small branch predictor.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Two-bit counters and the last targets of indirect branches are chosen by
   address and recent history; returns come from a stack.  */

#ifndef PMU_PREDICTOR_H
#define PMU_PREDICTOR_H

#include "block.h"

#define PREDICTOR_COUNTER_BITS 14
#define PREDICTOR_TARGET_BITS 12
#define PREDICTOR_RETURNS 32

/* A counter of this value or more says "taken".  */
#define WEAKLY_TAKEN 2
#define STRONGLY_TAKEN 3

/* All zeros is a predictor that has seen nothing.  */

struct predictor
{
  /* One bit for each recent conditional branch, and a few for each recent
     indirect one.  */
  uint16_t history;

  uint8_t counters[1 << PREDICTOR_COUNTER_BITS];
  uint64_t targets[1 << PREDICTOR_TARGET_BITS];

  unsigned n_returns;
  uint64_t returns[PREDICTOR_RETURNS];
};

/* Return the slot, in a table with an index of BITS bits, of the branch that
   ends at END.  Only the place within a page counts, so that the load address
   does not.  */

static inline unsigned
predictor_slot (const struct predictor *predictor, uint64_t end, unsigned bits)
{
  uint32_t key = (end & 0xfff) << 16 | predictor->history;
  return (key * 0x9e3779b1) >> (32 - bits);
}

/* Return where PREDICTOR expects to go after OPERATION, which ends at END and
   has TARGET if it is a direct branch.  Zero means that it has no idea.  */

static inline uint64_t
predictor_guess (const struct predictor *predictor, enum operation operation,
		 uint64_t end, uint64_t target)
{
  unsigned slot;

  switch (operation)
    {
    case OP_CONDITIONAL:
      slot = predictor_slot (predictor, end, PREDICTOR_COUNTER_BITS);
      return predictor->counters[slot] >= WEAKLY_TAKEN ? target : end;
    case OP_JUMP:
    case OP_CALL:
      return target;
    case OP_INDIRECT_JUMP:
    case OP_INDIRECT_CALL:
      slot = predictor_slot (predictor, end, PREDICTOR_TARGET_BITS);
      return predictor->targets[slot];
    case OP_RETURN:
      slot = (predictor->n_returns - 1) % PREDICTOR_RETURNS;
      return predictor->returns[slot];
    default:
      return end;
    }
}

/* Teach PREDICTOR that OPERATION, which ends at END, went on to NEXT.  */

static inline void
predictor_learn (struct predictor *predictor, enum operation operation,
		 uint64_t end, uint64_t next)
{
  if (operation == OP_CONDITIONAL)
    {
      unsigned slot = predictor_slot (predictor, end, PREDICTOR_COUNTER_BITS);
      uint8_t *counter = &predictor->counters[slot];
      bool taken = next != end;
      *counter
	= taken ? MIN (*counter + 1, STRONGLY_TAKEN) : MAX (*counter - 1, 0);
      predictor->history = predictor->history << 1 | taken;
    }
  else if (operation == OP_RETURN)
    predictor->n_returns--;
  else if (is_indirect (operation))
    {
      unsigned slot = predictor_slot (predictor, end, PREDICTOR_TARGET_BITS);
      predictor->targets[slot] = next;
      predictor->history = predictor->history << 4 ^ (next & 0xfff) >> 2;
    }

  if (operation == OP_CALL || operation == OP_INDIRECT_CALL)
    predictor->returns[predictor->n_returns++ % PREDICTOR_RETURNS] = end;
}

#endif /* PMU_PREDICTOR_H */
