/* A function as a flow network.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FUNCTION_FLOW_H
#define AFDO_FUNCTION_FLOW_H

#include "flow/flow_network.h"
#include "infer/block_counts.h"
#include "infer/function_evidence.h"
#include "infer/sampling.h"
#include "machine/machine_cfg.h"

/* Stands for a block at one end of an edge: the point where all the indirect
   jumps that were not seen meet, on their way to all the case labels.  */
#define DISPATCH_BLOCK (NO_BLOCK - 1)

struct flow_block
{
  struct counted_block place;
  uint32_t n_instructions;
};

struct flow_edge
{
  uint32_t arc;
  uint32_t from;
  uint32_t to;
  bool taken;
};

/* A call, which takes SHARE of the flow of an arc.  */

struct flow_call
{
  struct counted_call site;
  uint32_t arc;
  double share;

  /* How many samples showed the call itself.  */
  double samples;
};

/* Arc number N of the network is the flow through block number N.  */

struct function_flow
{
  const struct elf_function *symbol;
  uint64_t first_time;

  struct afdo_flow_network network;
  uint32_t entry_block;
  uint32_t entry_arc;

  /* True if the evidence has changed since the network was solved.  */
  bool revised;

  /* Blocks and calls go by address, and edges by the block they leave.  */
  AFDO_VEC (struct flow_block) blocks;
  AFDO_VEC (struct flow_edge) edges;
  AFDO_VEC (struct flow_call) calls;
};

/* Set *FLOW to the network of CODE, with EVIDENCE from SAMPLING on its arcs.
   This may mark more leaders in CODE.  */
extern void function_flow_build (struct function_flow *flow,
				 struct machine_code *code,
				 const struct function_evidence *evidence,
				 const struct sampling *sampling);

/* Set *FUNCTION to the counts of FLOW, whose arcs have theirs.  */
extern void function_flow_count (struct function_flow *flow,
				 struct counted_function *function);

extern void function_flow_free (struct function_flow *flow);

#endif /* AFDO_FUNCTION_FLOW_H */
