/* Inferring the counts of all the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "infer/inference.h"

#include "binary/elf_image.h"
#include "infer/call_evidence.h"
#include "infer/slow_blocks.h"
#include "infer/thunk_targets.h"
#include "infer/trace_counts.h"
#include "machine/disassembler.h"
#include "support/parallel.h"
#include "support/sorted_search.h"

#include <math.h>

/* Below this overlap with the true counts, a capture is too thin.  */
#define TRUSTED_OVERLAP 0.95

/* The most instructions to follow in code that belongs to no function.  */
#define MAX_LOOSE_INSTRUCTIONS 16

/* So many entries, with no edge inside, are no accident of sampling.  */
#define MANY_ENTRIES 10

/* The work on one sampled function.  */

struct task
{
  const struct elf_function *function;
  uint64_t weight;
  uint64_t impossible_weight;
  uint64_t misaligned_weight;

  /* The instructions that ran, and the error to be expected in that.  */
  double executed;
  double error;

  /* True if nothing shows its counts, and true if it may also be hot.  */
  bool unknown;
  bool missed;

  /* Its counts, or all zeros if nothing fits it.  */
  struct counted_function counted;
};

struct inference
{
  struct block_counts *counts;
  const struct elf_image *image;
  const struct afdo_progress *progress;
  const struct instruction_set *instruction_set;
  struct disassembler *disassembler;
  struct sampling sampling;

  /* The functions of the image, and the observations of each.  */
  struct observation_index index;
  size_t n_functions;

  /* The weight at each place outside the functions, as FROM.  */
  struct afdo_count_table loose;

  AFDO_VEC (struct task) tasks;
  struct function_flow *flows;
};

/* Return the role of FUNCTION, which may be NULL.  */

static enum function_role
role_of (const struct inference *inference,
	 const struct elf_function *function)
{
  return function ? disassembler_role (inference->disassembler, function)
		  : ROLE_ORDINARY;
}

/* Return true if FUNCTION, which may be NULL, gets counts of its own.  A thunk
   is loose code, like a PLT stub.  */

static bool
is_counted (const struct inference *inference,
	    const struct elf_function *function)
{
  return function && !role_is_thunk (role_of (inference, function));
}

static void
add_observation (struct inference *inference,
		 const struct elf_function *function,
		 const struct afdo_count_entry *entry,
		 enum observation_kind kind)
{
  AFDO_VEC_PUSH (*observations_of (&inference->index, function),
		 (struct observation){ *entry, kind });
}

/* Return the function that holds *ADDRESS in either of its parts, or NULL.
   An address in the prefix of a function is moved on to its entry.  */

static const struct elf_function *
enter_function (const struct inference *inference, uint64_t *address)
{
  const struct elf_function *function
    = function_holding (inference->image, *address);

  if (role_of (inference, function) != ROLE_PREFIX)
    return function;
  *address = function->end;
  return function_holding (inference->image, *address);
}

/* Hand ENTRY, which is of KIND, to the functions at its ends.  */

static void
distribute_entry (struct inference *inference, struct afdo_count_entry entry,
		  enum observation_kind kind)
{
  uint64_t from = entry.from;
  const struct elf_function *source = enter_function (inference, &entry.from);
  const struct elf_function *target = source;

  if (entry.from != from
      && (kind != OBSERVATION_RANGE || entry.to < entry.from))
    return;

  bool leaves
    = ((kind == OBSERVATION_DEPARTURE || kind == OBSERVATION_THUNKED)
       && entry.to != ADDRESS_OUTSIDE
       && !(source && entry.to >= source->start && entry.to < source->end));
  if (leaves)
    target = enter_function (inference, &entry.to);
  if (source)
    add_observation (inference, source, &entry, kind);
  if (inference->sampling.addresses_only && !is_counted (inference, source))
    afdo_count_table_add (&inference->loose, from, 0, entry.weight, 0);
  if (!leaves || kind != OBSERVATION_DEPARTURE)
    return;

  if (target && target != source)
    add_observation (inference, target, &entry, OBSERVATION_ARRIVAL);
  if (!inference->sampling.exact && !is_counted (inference, target))
    afdo_count_table_add (&inference->loose, entry.to, 0, entry.weight, 0);
}

/* Hand the entries of TABLE, which are of KIND, to their functions.  */

static void
distribute_table (struct inference *inference,
		  const struct afdo_count_table *table,
		  enum observation_kind kind)
{
  for (size_t i = 0; i < table->n_slots; i++)
    if (table->slots[i].weight != 0)
      distribute_entry (inference, table->slots[i], kind);
}

/* Hand the start of RANGE, which was traced, to the function that holds it or
   else to the loose blocks, and return the address of the rest.  */

static uint64_t
distribute_run (struct inference *inference, struct afdo_count_entry range)
{
  const struct elf_function *part
    = elf_image_function_at (inference->image, range.from);
  uint64_t end = range.to + TRACED_INSTRUCTION_SIZE;

  if (is_counted (inference, part))
    {
      range.to = MIN (end, part->end) - 1;
      add_observation (inference, part->parent ? part->parent : part, &range,
		       OBSERVATION_RUN);
      return range.to + 1;
    }

  const struct elf_function *functions = inference->index.functions;
  size_t next
    = count_up_to (functions, inference->n_functions, sizeof *functions,
		   offsetof (struct elf_function, start), range.from);
  if (next < inference->n_functions)
    end = MIN (end, functions[next].start);
  if (end - range.from >= TRACED_INSTRUCTION_SIZE)
    AFDO_VEC_PUSH (inference->counts->loose_blocks,
		   (struct counted_block){ range.from,
					   end - TRACED_INSTRUCTION_SIZE, end,
					   range.weight });
  return end;
}

/* Hand out the RANGES of a trace, which may run from one function on into the
   next.  */

static void
distribute_runs (struct inference *inference,
		 const struct afdo_count_table *ranges)
{
  for (size_t i = 0; i < ranges->n_slots; i++)
    {
      struct afdo_count_entry rest = ranges->slots[i];
      uint64_t start = rest.from;
      while (rest.weight != 0 && rest.from - start <= rest.to - start)
	rest.from = distribute_run (inference, rest);
    }
}

/* Make a task of each function that OBSERVATIONS touch.  */

static void
plan_tasks (struct inference *inference,
	    const struct observations *observations)
{
  size_t n_functions;
  const struct elf_function *functions
    = elf_image_functions (inference->image, &n_functions);

  inference->index
    = (struct observation_index){ observations, functions,
				  XCNEWVEC (observation_vec, n_functions) };
  inference->n_functions = n_functions;
  if (inference->sampling.exact)
    distribute_runs (inference, &observations->ranges);
  else
    distribute_table (inference, &observations->ranges, OBSERVATION_RANGE);
  distribute_table (inference, &observations->not_taken,
		    OBSERVATION_NOT_TAKEN);
  distribute_table (inference, &observations->addresses, OBSERVATION_ADDRESS);
  distribute_table (inference, &observations->taken, OBSERVATION_DEPARTURE);
  distribute_table (inference, &observations->thunked, OBSERVATION_THUNKED);

  for (size_t i = 0; i < n_functions; i++)
    if (inference->index.by_function[i].length > 0
	&& is_counted (inference, &functions[i]))
      AFDO_VEC_PUSH (inference->tasks,
		     (struct task){ .function = &functions[i] });
}

static bool
has_slow_blocks (const struct sampling *sampling)
{
  return sampling->addresses_only && !sampling->branches_only;
}

/* Return true if the evidence is to be revised once all functions have a first
   solution.  Stacks, and the edges made of them, need none of that: they run
   from caller to callee by themselves.  */

static bool
needs_revision (const struct sampling *sampling)
{
  return (!sampling->exact
	  && (has_slow_blocks (sampling)
	      || (sampling->correlation == 1 && sampling->taken_rate > 0
		  && !sampling->edges_only)));
}

/* Work out the error of FLOW, which is TASK's and is solved.  Normal noise
   averages sqrt (2 / pi) deviations.  */

static void
judge_flow (struct task *task, const struct function_flow *flow,
	    const struct sampling *sampling)
{
  for (size_t block = 0; block < flow->blocks.length; block++)
    {
      const struct afdo_flow_arc *arc = &flow->network.arcs.items[block];
      uint32_t size = flow->blocks.items[block].n_instructions;

      task->executed += size * arc->flow;
      task->error += size
		     * sqrt (M_2_PI * sampling->correlation * arc->flow
			     / arc->precision);
    }
}

/* Turn FLOW into *FUNCTION, and release it.  */

static void
count_flow (struct counted_function *function, struct function_flow *flow,
	    const struct sampling *sampling)
{
  if (!sampling->exact)
    afdo_flow_round (&flow->network, sampling->unit);
  function_flow_count (flow, function);
  function_flow_free (flow);
}

/* Return true if CODE can take several paths, and EVIDENCE, which is BOLT's
   edges, enters it and shows none of them.  BOLT has put no counters there, or
   they did not fit.  Any counts would be made up, so TASK must have none.  */

static bool
lacks_edges (struct task *task, const struct machine_code *code,
	     const struct function_evidence *evidence,
	     const struct sampling *sampling)
{
  uint64_t entries = evidence->at[code->entry].arrivals;
  bool branches = false, has_cases = false;

  /* To BOLT, a cold part is another function.  */
  for (uint32_t i = code->entry;
       i < code->instructions.length
       && code->instructions.items[i].address < code->function->end;
       i++)
    {
      if (evidence->at[i].departures != 0 || evidence->at[i].not_taken != 0)
	return false;
      branches |= code->instructions.items[i].kind == INSTRUCTION_CONDITIONAL;
      has_cases |= code->instructions.items[i].case_label;
    }
  if (entries == 0 || !(branches || has_cases))
    return false;
  task->unknown = true;
  task->missed = has_cases || entries >= MANY_ENTRIES * sampling->unit;
  return true;
}

/* List the functions of INFERENCE whose counts are unknown, and warn in DIAG
   if that may matter.  */

static void
list_unknown (const struct inference *inference, struct afdo_diagnostics *diag)
{
  const struct task *busiest = NULL;
  size_t n = 0;

  AFDO_VEC_FOR_EACH (task, inference->tasks)
    {
      if (task->unknown)
	afdo_count_table_add (&inference->counts->unknown,
			      task->function->start, 0, 1, 0);
      if (task->missed && (n++ == 0 || task->weight > busiest->weight))
	busiest = task;
    }
  if (busiest)
    afdo_warn (diag,
	       _ ("%s: functions that ran but have no edges in BOLT's profile "
		  "are left out, %zu in all, such as %s; record with "
		  "afdo_record to count them"),
	       elf_image_path (inference->image), n, busiest->function->name);
}

/* Build and solve the network of one function, unless nothing fits it.  */

static bool
solve_alone (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct inference *inference = context;
  struct task *task = &inference->tasks.items[index];
  struct function_flow *flow = &inference->flows[index];
  const struct sampling *sampling = &inference->sampling;
  struct machine_code code;
  struct function_evidence evidence;

  afdo_progress_update (inference->progress, _ ("inferring counts"), index,
			inference->tasks.length);
  if (!machine_code_decode (&code, inference->disassembler, task->function))
    return true;

  function_evidence_gather (&evidence, &code, &inference->index);
  if (code.uses_thunks)
    thunk_targets_resolve (&evidence, &code, &inference->index);
  function_evidence_finish (&evidence, &code);
  task->weight = evidence.weight;
  task->impossible_weight = evidence.impossible_weight;
  task->misaligned_weight = evidence.misaligned_weight;
  if (evidence.weight > 0
      && !(sampling->edges_only
	   && lacks_edges (task, &code, &evidence, sampling)))
    {
      function_flow_build (flow, &code, &evidence, sampling);
      if (sampling->exact)
	trace_count_arcs (flow, &code, &evidence);
      else
	{
	  afdo_flow_solve (&flow->network);
	  judge_flow (task, flow, sampling);
	}
      if (!needs_revision (sampling))
	count_flow (&task->counted, flow, sampling);
    }
  function_evidence_free (&evidence);
  machine_code_free (&code);
  return true;
}

/* Return true if the loose code at ADDRESS is a PLT stub or a thunk.  The
   stubs of a module are not in its file.  */

static bool
is_stub (const struct inference *inference, uint64_t address)
{
  size_t size;

  return (
    !elf_image_bytes (inference->image, address, &size)
    || elf_image_import_name (inference->image, address)
    || function_holding (inference->image, address)
    || thunk_at (inference->image, inference->instruction_set, address).kind
	 != THUNK_NONE);
}

/* Give a block to each place outside the functions that a branch or a sample
   hit.  Return the weight of those that are not stubs.  */

static double
count_loose_code (struct inference *inference)
{
  const struct sampling *sampling = &inference->sampling;
  struct afdo_count_entry *places
    = afdo_count_table_sorted (&inference->loose);
  double unknown = 0;

  for (size_t i = 0; i < inference->loose.n_entries; i++)
    {
      struct counted_block block
	= { .start = places[i].from, .end = places[i].from };
      struct instruction insn = { 0 };
      int left = sampling->addresses_only ? 1 : MAX_LOOSE_INSTRUCTIONS;

      while (
	left-- > 0 && insn.kind <= INSTRUCTION_NOP
	&& !is_counted (inference,
			function_holding (inference->image, block.end))
	&& disassembler_decode (inference->disassembler, block.end, &insn))
	{
	  block.last = block.end;
	  block.end += insn.length;
	}
      block.count = places[i].weight;
      if (block.end != block.start)
	AFDO_VEC_PUSH (inference->counts->loose_blocks, block);
      if (!is_stub (inference, block.start))
	unknown += places[i].weight;
    }
  free (places);
  return unknown;
}

static int
compare_blocks (const void *left, const void *right)
{
  const struct counted_block *a = left, *b = right;

  return (AFDO_COMPARE (a->start, b->start)
	    ?: AFDO_COMPARE (a->end, b->end)
	    ?: AFDO_COMPARE (a->count, b->count));
}

/* The same for a trace, whose blocks need only be sorted.  */

static double
count_loose_runs (struct inference *inference)
{
  double unknown = 0;

  AFDO_VEC_SORT (inference->counts->loose_blocks, compare_blocks);
  AFDO_VEC_FOR_EACH (block, inference->counts->loose_blocks)
    if (!is_stub (inference, block->start))
      unknown += block->count;
  return unknown;
}

/* Work out what became of the observations, given the UNKNOWN weight.  */

static void
sum_weights (struct inference *inference, double unknown)
{
  double total = unknown, impossible = 0, misaligned = 0;

  AFDO_VEC_FOR_EACH (task, inference->tasks)
    {
      total += (double) task->weight + task->impossible_weight;
      impossible += task->impossible_weight;
      misaligned += task->misaligned_weight;
    }
  inference->counts->impossible_share = impossible / MAX (total, 1);
  inference->counts->misaligned_share = misaligned / MAX (total, 1);
  inference->counts->unknown_code_share = unknown / MAX (total, 1);
}

/* Note in COUNTS that their overlap with the truth is likely 1 less LOSS.  */

static void
expect_loss (struct block_counts *counts, double loss)
{
  /* The error falls as the square root of the number of samples.  */
  double excess = loss / (1 - TRUSTED_OVERLAP);

  counts->expected_overlap = MAX (1 - loss, 0);
  counts->record_longer = excess > 1 ? excess * excess : 0;
}

/* Estimate the overlap of the solved flows with the truth, which is 1 less
   half the relative error.  */

static void
judge_density (struct inference *inference)
{
  double executed = 0, error = 0;

  AFDO_VEC_FOR_EACH (task, inference->tasks)
    {
      executed += task->executed;
      error += task->error;
    }
  if (executed != 0)
    expect_loss (inference->counts, error / executed / 2);
}

/* Close up the gaps in the flows of INFERENCE, and return their number.  */

static size_t
drop_missing_flows (struct inference *inference)
{
  size_t n = 0;

  for (size_t i = 0; i < inference->tasks.length; i++)
    if (inference->flows[i].symbol)
      inference->flows[n++] = inference->flows[i];
  return n;
}

static bool
solve_again (void *context, unsigned worker ATTRIBUTE_UNUSED, size_t index)
{
  struct inference *inference = context;
  struct function_flow *flow = &inference->flows[index];

  if (flow->revised)
    afdo_flow_solve (&flow->network);
  count_flow (&inference->counts->functions.items[index], flow,
	      &inference->sampling);
  return true;
}

/* Revise the evidence in the light of the first solution, and count that.  */

static void
count_revised (struct inference *inference, unsigned jobs)
{
  size_t n = drop_missing_flows (inference);

  if (has_slow_blocks (&inference->sampling))
    discount_slow_blocks (inference->flows, n);
  else
    share_call_evidence (inference->flows, n, &inference->sampling);

  AFDO_VEC_RESERVE (inference->counts->functions, n);
  inference->counts->functions.length = n;
  afdo_parallel_for (jobs, n, solve_again, inference);
}

static void
count_functions (struct inference *inference, unsigned jobs)
{
  inference->flows = XCNEWVEC (struct function_flow, inference->tasks.length);
  afdo_parallel_for (jobs, inference->tasks.length, solve_alone, inference);
  judge_density (inference);

  if (needs_revision (&inference->sampling))
    count_revised (inference, jobs);
  else
    AFDO_VEC_FOR_EACH (task, inference->tasks)
      if (task->counted.symbol)
	AFDO_VEC_PUSH (inference->counts->functions, task->counted);
  free (inference->flows);
}

bool
block_counts_infer (struct block_counts *counts, const struct elf_image *image,
		    const struct observations *observations, unsigned jobs,
		    const struct afdo_progress *progress,
		    struct afdo_diagnostics *diag)
{
  struct inference inference
    = { .counts = counts, .image = image, .progress = progress };

  *counts = (struct block_counts){ 0 };
  if (observations->n_samples == 0)
    return true;
  inference.disassembler = disassembler_for_run_time (image, diag);
  if (!inference.disassembler)
    return false;
  inference.instruction_set = instruction_set_of (image, diag);

  sampling_init (&inference.sampling, observations);
  counts->sample_weight = MIN (inference.sampling.unit + 0.5, 0x1p63);
  plan_tasks (&inference, observations);
  count_functions (&inference, jobs);
  list_unknown (&inference, diag);
  if (inference.sampling.exact)
    expect_loss (counts, trace_expected_loss (observations));
  sum_weights (&inference, inference.sampling.exact
			     ? count_loose_runs (&inference)
			     : count_loose_code (&inference));
  block_counts_verify (counts);

  for (size_t i = 0; i < inference.n_functions; i++)
    if (inference.index.by_function[i].items)
      AFDO_VEC_FREE (inference.index.by_function[i]);
  AFDO_VEC_FREE (inference.tasks);
  free (inference.index.by_function);
  afdo_count_table_free (&inference.loose);
  disassembler_free (inference.disassembler);
  return true;
}
