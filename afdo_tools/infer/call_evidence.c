/* What callers and callees tell about each other.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function is entered as often as it is called.  One network cannot say so,
   since a call goes both into the callee and on to the next instruction.
   Instead the functions are solved apart, and then each estimate is handed
   across the call as further evidence, as strong as it is precise.  A leaf
   with twenty branches thus sharpens the block that calls it, and a hot
   caller sharpens the entry of the leaf.  For 20,000 emulated SPE records,
   that raises the benchmarks' overlap with exact counts from 0.972 to 0.975,
   and for a real clock from 0.821 to 0.837.  */

#include "infer/inference_internal.h"

/* The calls to one function.  */

struct callers
{
  /* The sum of their estimated flows, and its variance.  */
  double flow;
  double variance;

  /* The samples that showed them.  */
  double samples;

  /* The callee's arc from the outside, or NULL if it has no network.  */
  const struct afdo_flow_arc *entry;
};

/* Return the variance of the flow of CALL, which goes along ARC and is sampled
   at RATE.  The share of an indirect call rests on its own samples alone.  */

static double
call_variance (const struct flow_call *call, const struct afdo_flow_arc *arc,
	       double rate)
{
  double from_share = call->share < 1 ? (1 - call->share) / rate : 0;

  return arc->flow * call->share * (call->share / arc->precision + from_share);
}

/* Replace the evidence on the entry of FLOW by the estimates of its CALLERS,
   which rest on the same samples at RATE and on more.  */

static void
inform_callee (struct function_flow *flow, struct callers *callers,
	       double rate)
{
  struct afdo_flow_arc *entry = &flow->network.arcs.items[flow->entry_arc];

  /* The rest came from other binaries.  Plain samples show neither those nor
     indirect calls, so there we must guess that there were none.  */
  if (rate > 0)
    {
      double others = MAX (entry->samples - callers->samples, 0) / rate;

      callers->flow += others;
      callers->variance += others / rate;
    }
  else if (entry->flow > UNSEEN_CALLERS_RATIO * callers->flow)
    return;
  callers->entry = entry;
  entry->exposure = callers->flow / callers->variance;
  entry->samples = callers->flow * entry->exposure;
  flow->revised = true;
}

/* Tell CALL of FLOW, which is sampled at RATE, its share of the callee's
   entry. The more the other CALLERS blur that, the less it says.  */

static void
inform_caller (struct function_flow *flow, const struct flow_call *call,
	       const struct callers *callers, double rate)
{
  struct afdo_flow_arc *arc = &flow->network.arcs.items[call->arc];

  if (call->site.indirect || call->unreliable || arc->flow <= 0
      || !callers->entry)
    return;

  double others = MAX (callers->variance - call_variance (call, arc, rate), 0);
  double exposure
    = arc->flow / (callers->flow / callers->entry->precision + others);
  arc->exposure += exposure;
  arc->samples += exposure * arc->flow * callers->entry->flow / callers->flow;
  flow->revised = true;
}

void
share_call_evidence (struct inference *inference)
{
  const struct elf_function *functions = inference->functions;
  struct callers *all = XCNEWVEC (struct callers, inference->n_functions);
  double rate = inference->sampling.taken_rate;

  AFDO_VEC_FOR_EACH (flow, inference->flows)
    AFDO_VEC_FOR_EACH (call, flow->calls)
      {
	const struct afdo_flow_arc *arc = &flow->network.arcs.items[call->arc];
	struct callers *callers = &all[call->site.callee - functions];
	if (arc->flow <= 0 || call->unreliable)
	  continue;
	callers->flow += arc->flow * call->share;
	callers->variance += call_variance (call, arc, rate);
	callers->samples += call->samples;
      }
  AFDO_VEC_FOR_EACH (flow, inference->flows)
    if (flow->network.n_nodes
	&& all[flow->counted.symbol - functions].flow > 0)
      inform_callee (flow, &all[flow->counted.symbol - functions], rate);
  AFDO_VEC_FOR_EACH (flow, inference->flows)
    AFDO_VEC_FOR_EACH (call, flow->calls)
      inform_caller (flow, call, &all[call->site.callee - functions], rate);
  free (all);
}
