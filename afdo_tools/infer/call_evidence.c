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
   caller sharpens the entry of the leaf.  */

#include "infer/call_evidence.h"

#include "binary/elf_image.h"

/* The calls to one function.  */

struct callers
{
  /* The sum of their estimated flows, and its variance.  */
  double flow;
  double variance;

  /* The samples that showed them.  */
  double samples;

  /* The callee's own estimate of its entry, and the precision of that.  */
  double entry_flow;
  double entry_precision;
};

static int
compare_with_flow (const void *key, const void *item)
{
  const struct elf_function *symbol = key;
  const struct function_flow *flow = item;

  return AFDO_COMPARE (symbol->start, flow->symbol->start);
}

/* Return the index among the N FLOWS of the callee of CALL, or N.  */

static size_t
find_callee (const struct function_flow *flows, size_t n,
	     const struct flow_call *call)
{
  const struct function_flow *callee
    = bsearch (call->site.callee, flows, n, sizeof *flows, compare_with_flow);

  return callee ? (size_t) (callee - flows) : n;
}

/* Return the variance of the flow of CALL, which goes along ARC.  */

static double
call_variance (const struct flow_call *call, const struct afdo_flow_arc *arc,
	       const struct sampling *sampling)
{
  /* The share of an indirect call rests on its own samples alone.  */
  double from_share
    = call->share < 1 ? (1 - call->share) / sampling->taken_rate : 0;

  return arc->flow * call->share * (call->share / arc->precision + from_share);
}

static void
add_up_callers (const struct function_flow *flows, size_t n,
		const struct sampling *sampling, struct callers *callers)
{
  for (size_t i = 0; i < n; i++)
    AFDO_VEC_FOR_EACH (call, flows[i].calls)
      {
	const struct afdo_flow_arc *arc
	  = &flows[i].network.arcs.items[call->arc];
	size_t callee = arc->flow > 0 ? find_callee (flows, n, call) : n;
	if (callee == n)
	  continue;
	callers[callee].flow += arc->flow * call->share;
	callers[callee].variance += call_variance (call, arc, sampling);
	callers[callee].samples += call->samples;
      }
}

/* Replace the evidence on ENTRY by the estimates of its CALLERS, which rest
   on the same samples and on more.  */

static void
inform_callee (struct afdo_flow_arc *entry, struct callers *callers,
	       const struct sampling *sampling)
{
  callers->entry_flow = entry->flow;
  callers->entry_precision = entry->precision;
  if (callers->flow == 0)
    return;

  /* The rest came from other binaries.  */
  double others
    = MAX (entry->samples - callers->samples, 0) / sampling->taken_rate;
  callers->flow += others;
  callers->variance += others / sampling->taken_rate;
  entry->exposure = callers->flow / callers->variance;
  entry->samples = callers->flow * entry->exposure;
}

/* Tell ARC, which carries CALL, its share of the callee's entry.  The more
   the other CALLERS blur that, the less it says.  */

static void
inform_caller (struct afdo_flow_arc *arc, const struct flow_call *call,
	       const struct callers *callers, const struct sampling *sampling)
{
  double others
    = MAX (callers->variance - call_variance (call, arc, sampling), 0);
  double exposure
    = arc->flow / (callers->flow / callers->entry_precision + others);

  arc->exposure += exposure;
  arc->samples += exposure * arc->flow * callers->entry_flow / callers->flow;
}

void
share_call_evidence (struct function_flow *flows, size_t n,
		     const struct sampling *sampling)
{
  struct callers *callers = XCNEWVEC (struct callers, n);

  add_up_callers (flows, n, sampling, callers);
  for (size_t i = 0; i < n; i++)
    {
      inform_callee (&flows[i].network.arcs.items[flows[i].entry_arc],
		     &callers[i], sampling);
      flows[i].revised = callers[i].flow > 0;
    }

  for (size_t i = 0; i < n; i++)
    AFDO_VEC_FOR_EACH (call, flows[i].calls)
      {
	struct afdo_flow_arc *arc = &flows[i].network.arcs.items[call->arc];
	size_t callee = arc->flow > 0 && !call->site.indirect
			  ? find_callee (flows, n, call)
			  : n;
	if (callee == n)
	  continue;
	inform_caller (arc, call, &callers[callee], sampling);
	flows[i].revised = true;
      }
  free (callers);
}
