/* The steps of inference, and what they hand to each other.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_INFERENCE_INTERNAL_H
#define AFDO_INFERENCE_INTERNAL_H

#include "binary/elf_image.h"
#include "flow/flow_network.h"
#include "infer/inference.h"
#include "infer/tuning.h"
#include "machine/disassembler.h"
#include "support/count_math.h"
#include "support/sorted_search.h"

/* How densely a capture covers each kind of event.  Flow is measured in units
   of UNIT executions, chosen so that one shows about one sample.  */

struct sampling
{
  double unit;

  /* The samples expected when a unit of flow takes a branch, runs on within a
     range, does not take a branch, or executes a lone address.  */
  double taken_rate;
  double range_rate;
  double not_taken_rate;
  double address_rate;

  /* What a range counts for at each edge that it crosses, up to 1.  */
  double range_weight;

  /* How many observations tell as much as one that is independent.  */
  double correlation;

  /* True if nothing is known of branches, so that lone addresses also stand
     for branch instructions, and true if they stand for those alone.  */
  bool addresses_only;
  bool branches_only;

  /* True for BOLT's edges, where not all silence is evidence.  */
  bool edges_only;

  /* True for a trace, which leaves nothing to infer.  */
  bool exact;
};

/* Return true if SAMPLING is of lone instructions of every kind.  */

static inline bool
has_plain_samples (const struct sampling *sampling)
{
  return sampling->addresses_only && !sampling->branches_only;
}

/* An entry of the tables of observations.  It is a copy, so that those of one
   function lie together in memory.  */

struct observation
{
  struct afdo_count_entry entry;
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
  } kind;
};

typedef AFDO_VEC (struct observation) observation_vec;

/* The work on one binary.  */

struct inference
{
  const struct elf_image *image;
  const struct observations *observations;
  const struct afdo_progress *progress;
  struct disassembler *disassembler;
  struct sampling sampling;
  struct block_counts *counts;

  /* The functions of the image, and the observations of each.  */
  const struct elf_function *functions;
  size_t n_functions;
  observation_vec *observed;

  /* One for each function that has some, by address.  */
  AFDO_VEC (struct function_flow) flows;
};

/* Return the observations in INFERENCE of FUNCTION, which is no cold part.  */

static inline observation_vec *
observations_of (const struct inference *inference,
		 const struct elf_function *function)
{
  return &inference->observed[function - inference->functions];
}

/* The weights seen at one instruction.  */

struct instruction_evidence
{
  /* Branches from it, and those among them that entered a shared thunk.  */
  uint64_t departures;
  uint64_t thunked;

  /* Branches to it, other than the function's own jumps.  */
  uint64_t arrivals;

  /* Ranges that go on from it to the next.  */
  uint64_t runs_on;

  uint64_t not_taken;
  uint64_t addresses;

  /* How often a trace shows it to have run.  */
  uint64_t executions;

  /* The last instruction that a range from it can reach.  */
  uint32_t range_limit;

  /* Its block, or NO_BLOCK for padding.  */
  uint32_t block;
};

/* The weight of observations that fit the code, the part of that in the middle
   of an instruction, and the weight that the code rules out.  */

struct fit
{
  uint64_t good;
  uint64_t misaligned;
  uint64_t impossible;
};

/* The observations of one function, by instruction.  */

struct function_evidence
{
  const struct inference *inference;
  struct machine_code code;
  struct instruction_evidence *at;

  /* Where indirect and patched branches went, under their indices.  */
  struct afdo_count_table targets;

  /* The branches that only a patch can have made.  */
  AFDO_VEC (struct afdo_count_entry) patches;

  struct fit fit;

  /* The earliest time in any of it, or 0.  */
  uint64_t first_time;
};

#define NO_BLOCK UINT32_MAX

/* Stands for a block at one end of an edge: the point where all the indirect
   jumps that were not seen meet, on their way to all the case labels.  */
#define DISPATCH_BLOCK (NO_BLOCK - 1)

/* A call, which takes SHARE of the flow of ARC and was seen by SAMPLES.  */

struct flow_call
{
  struct counted_call site;
  uint32_t arc;
  double share;
  double samples;

  /* True if nothing shows whether a patch has taken it away.  */
  bool unreliable;
};

/* A function as a flow network.  The first arcs are its blocks.  The others
   are its edges, in order, mixed with arcs from and to the outside.  */

struct function_flow
{
  /* It has no blocks if nothing fits it, and no counts until the end.  */
  struct counted_function counted;
  struct fit fit;

  struct afdo_flow_network network;
  uint32_t entry_arc;
  AFDO_VEC (struct flow_call) calls;

  /* True if the evidence has changed since the network was solved.  */
  bool revised;

  /* The instructions that ran, and the error to be expected in that.  */
  double executed;
  double error;

  /* Its samples, and how many of them neither the flow nor chance explains. */
  double samples;
  double residual;

  /* For plain samples: how many are on its instructions, how many of those
     would have to move to follow the flow, and how many chance alone would
     leave to move.  */
  struct unevenness
  {
    double samples, seen, chance;
  } unevenness;

  /* True if nothing shows its counts, and true if it may also be hot.  */
  bool unknown;
  bool missed;
};

/* Return what OBSERVATIONS, which are not empty, were taken with.  */
extern struct sampling sampling_of (const struct observations *observations);

/* Return by how much the overlap of the trace OBSERVATIONS with the counts of
   the whole run can be expected to fall short of 1.  */
extern double trace_expected_loss (const struct observations *observations);

/* Hand the observations of INFERENCE to their functions, which get an empty
   flow, or to loose blocks.  Return the weight of those that are no stubs.  */
extern double distribute_observations (struct inference *inference);

/* Fill in EVIDENCE, which has only its inference and its code.  Apply to that
   the patches that it shows, and start a block wherever it shows an entry.  */
extern void gather_evidence (struct function_evidence *evidence);

/* Add to EVIDENCE the targets of its branches through thunks.  */
extern void resolve_thunks (struct function_evidence *evidence);

/* Give FLOW the network of its function, with EVIDENCE on the arcs.  */
extern void build_flow (struct function_flow *flow,
			struct function_evidence *evidence);

/* Work out the residual of the solved FLOW, whose samples have CORRELATION. */
extern void measure_residual (struct function_flow *flow, double correlation);

/* Likewise its unevenness, from the plain samples in EVIDENCE.  */
extern void measure_unevenness (struct function_flow *flow,
				const struct function_evidence *evidence);

/* Return the share of the samples of INFERENCE that are residual.  */
extern double residual_share (const struct inference *inference);

/* Return the overlap that bias can be expected to cost INFERENCE.  */
extern double bias_loss (const struct inference *inference);

/* Revise the evidence on the solved flows of INFERENCE: by what each shows of
   the others, or for the bias of its plain samples.  */
extern void share_call_evidence (struct inference *inference);
extern void discount_slow_blocks (struct inference *inference);

/* Give the function of FLOW its counts, from the solved network in samples of
   UNIT or from the EVIDENCE of a trace.  Release the network.  */
extern void count_solved (struct function_flow *flow, double unit);
extern void count_traced (struct function_flow *flow,
			  const struct function_evidence *evidence);

#endif /* AFDO_INFERENCE_INTERNAL_H */
