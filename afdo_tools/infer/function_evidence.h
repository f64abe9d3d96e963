/* The observations of one function, by instruction.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FUNCTION_EVIDENCE_H
#define AFDO_FUNCTION_EVIDENCE_H

#include "binary/elf_image.h"
#include "machine/machine_code.h"
#include "observations/observations.h"

enum observation_kind
{
  OBSERVATION_RANGE,
  OBSERVATION_NOT_TAKEN,
  OBSERVATION_ADDRESS,

  /* The part of a traced range that is in the function.  */
  OBSERVATION_RUN,

  /* A taken branch from the function, or into it from elsewhere.  */
  OBSERVATION_DEPARTURE,
  OBSERVATION_ARRIVAL,

  /* A branch from the function into a thunk, with where that went.  */
  OBSERVATION_THUNKED
};

/* An entry of the tables of observations.  It is a copy, so that those of one
   function lie together in memory.  */

struct observation
{
  struct afdo_count_entry entry;
  enum observation_kind kind;
};

typedef AFDO_VEC (struct observation) observation_vec;

/* The observations of all the functions of a binary.  */

struct observation_index
{
  const struct observations *observations;
  const struct elf_function *functions;

  /* One for each of those.  */
  observation_vec *by_function;
};

/* Return the observations in INDEX of FUNCTION, which is not a cold part.  */

static inline observation_vec *
observations_of (const struct observation_index *index,
		 const struct elf_function *function)
{
  return &index->by_function[function - index->functions];
}

/* The weights seen at one instruction.  */

struct instruction_evidence
{
  /* Branches taken from it.  */
  uint64_t departures;

  /* Branches to it, other than the function's own jumps.  */
  uint64_t arrivals;

  /* Ranges that go on from it to the next.  */
  uint64_t runs_on;

  uint64_t not_taken;
  uint64_t addresses;

  /* How often a trace shows it to have run.  */
  uint64_t executions;
};

/* Where an indirect or patched branch was seen to go.  */

struct seen_target
{
  uint32_t instruction;
  uint64_t address;
  uint64_t weight;
};

struct function_evidence
{
  /* One for each instruction.  */
  struct instruction_evidence *at;

  /* By instruction, then address.  */
  AFDO_VEC (struct seen_target) targets;

  /* The earliest time in any of it, or 0.  */
  uint64_t first_time;

  /* The weight that fits the code, and the weight that the code rules out.  */
  uint64_t weight;
  uint64_t impossible_weight;

  /* The part of WEIGHT at addresses in the middle of an instruction.  */
  uint64_t misaligned_weight;
};

/* Set *EVIDENCE from the observations that INDEX has of the function CODE.
   Mark as leaders the places that they show to be entered, and apply the
   patches that they show.  */
extern void function_evidence_gather (struct function_evidence *evidence,
				      struct machine_code *code,
				      const struct observation_index *index);

/* Sum up EVIDENCE, once all its targets are known, and split the blocks of
   CODE by it.  */
extern void function_evidence_finish (struct function_evidence *evidence,
				      struct machine_code *code);

extern void function_evidence_free (struct function_evidence *evidence);

#endif /* AFDO_FUNCTION_EVIDENCE_H */
