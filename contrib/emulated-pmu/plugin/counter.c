/* A counter that interrupts on overflow, and the branch stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "core.h"

#define SAMPLES_PER_ROUND 1024

/* The types of branch that perf knows, by operation.  */
static const uint8_t branch_types[] = {
  [OP_CONDITIONAL] = PERF_BR_COND,
  [OP_JUMP] = PERF_BR_UNCOND,
  [OP_CALL] = PERF_BR_CALL,
  [OP_INDIRECT_JUMP] = PERF_BR_IND,
  [OP_INDIRECT_CALL] = PERF_BR_IND_CALL,
  [OP_RETURN] = PERF_BR_RET,
};

/* The body of a SAMPLE record.  */

struct sample
{
  uint64_t address;
  uint64_t ids;
  uint64_t time;

  /* The call chain and the branch stack, if wanted, each after its length.  */
  uint64_t words[1 + 1 + MAX_CHAIN_LENGTH + 1 + 3 * MAX_STACK_DEPTH];
};

/* Put the branch that ends BLOCK with OUTCOME on CORE's stack, if it was
   taken.  */

static inline void
push_branch (struct core *core, const struct block *block,
	     const struct outcome *outcome)
{
  if (!outcome->taken)
    return;
  core->branches[core->n_branches++ % MAX_STACK_DEPTH]
    = (struct perf_branch_entry){
	.from = block_last_address (block),
	.to = outcome->next,
	.mispred = outcome->mispredicted,
	.predicted = !outcome->mispredicted,
	.cycles = MIN (core->cycles - core->branch_cycle, UINT16_MAX),
	.type = branch_types[block->exit]
      };
  core->branch_cycle = core->cycles;
  if (core->settings.chains != CHAINS_NONE)
    frames_follow (&core->frames, block, outcome->next);
}

/* Write the call chain of CORE, which is to go on at NEXT, to WORDS.  Return
   its end.  */

static uint64_t *
put_chain (const struct core *core, uint64_t next, uint64_t *words)
{
  const struct frames *frames = &core->frames;
  bool frameless = core->settings.chains == CHAINS_LATE_FRAMES && frames->leaf;
  uint64_t *chain = words + 2;
  size_t length = 0;

  chain[length++] = next;
  for (unsigned i = frameless; i < frames->depth && length < MAX_CHAIN_LENGTH;
       i++)
    chain[length++] = frames_return (frames, i);
  words[0] = 1 + length;
  words[1] = PERF_CONTEXT_USER;
  return chain + length;
}

/* Likewise for its branch stack.  */

static uint64_t *
put_stack (const struct core *core, uint64_t *words)
{
  size_t length = MIN (core->n_branches, core->settings.depth);

  *words++ = length;
  for (size_t i = 0; i < length; i++)
    words = mempcpy (
      words, &core->branches[(core->n_branches - 1 - i) % MAX_STACK_DEPTH],
      sizeof *core->branches);
  return words;
}

/* Record an interrupt of CORE that reports ADDRESS, and comes before NEXT.  */

static void
write_sample (struct core *core, uint64_t address, uint64_t next)
{
  struct session *session = core->session;
  struct sample sample;
  uint64_t *end = sample.words;

  if (core->settings.chains != CHAINS_NONE)
    end = put_chain (core, next, end);
  if (core->settings.source == SOURCE_BRANCH_STACK)
    end = put_stack (core, end);

  core_lock (core);
  sample.address = address;
  sample.ids = PAIR (core->task->pid, core->task->tid);
  sample.time = START_TIME + session->clock;

  /* All records are in order of time, so a round can end anywhere.  */
  if (++session->n_records % SAMPLES_PER_ROUND == 0)
    record_raw (session, RECORD_FINISHED_ROUND, 0, "", 0);
  record_raw (session, PERF_RECORD_SAMPLE,
	      PERF_RECORD_MISC_USER
		| (core->settings.skid ? 0 : PERF_RECORD_MISC_EXACT_IP),
	      &sample, (char *) end - (char *) &sample);
  session_unlock (session);
}

/* Return how many of CORE's events there are in a stretch of INSTRUCTIONS
   that takes CYCLES and may end in a TAKEN branch.  */

static inline int64_t
count_events (const struct core *core, unsigned instructions, unsigned cycles,
	      bool taken)
{
  if (core->settings.event == EVENT_INSTRUCTIONS)
    return instructions;
  return core->settings.event == EVENT_CYCLES ? cycles : taken;
}

/* Retire BLOCK, which ended with OUTCOME, one instruction at a time.  An
   interrupt with skid waits for the instruction under way, and then reports
   the next one; so slow instructions hand their samples on.  */

static void
step_through (struct core *core, const struct block *block,
	      const struct outcome *outcome)
{
  uint64_t address = block->start;

  for (size_t i = 0; i < block->length; i++)
    {
      bool last = i == block->length - 1;
      uint64_t next
	= last ? outcome->next : address + block->instructions[i].size;
      unsigned cycles = block->instructions[i].cycles;

      if (last && outcome->mispredicted)
	cycles += MISPREDICT_CYCLES;
      core->cycles += cycles;
      if (last)
	push_branch (core, block, outcome);
      core->countdown
	-= count_events (core, 1, cycles, last && outcome->taken);

      while (core->countdown <= 0)
	{
	  uint64_t ago
	    = core->settings.event == EVENT_CYCLES ? -core->countdown : 0;
	  core->interrupt_cycle = MIN (
	    core->interrupt_cycle, core->cycles - ago + core->settings.skid);
	  core_reload (core);
	}
      if (core->cycles >= core->interrupt_cycle)
	{
	  core->interrupt_cycle = NEVER;
	  write_sample (core, core->settings.skid ? next : address, next);
	}
      address = next;
    }
}

void
counter_retire (struct core *core, const struct block *block, uint64_t next)
{
  struct outcome outcome = core_resolve (core, block, next);
  unsigned cycles
    = block->cycles + (outcome.mispredicted ? MISPREDICT_CYCLES : 0);
  int64_t events = count_events (core, block->length, cycles, outcome.taken);

  if (events >= core->countdown || core->interrupt_cycle != NEVER)
    step_through (core, block, &outcome);
  else
    {
      core->countdown -= events;
      core->cycles += cycles;
      push_branch (core, block, &outcome);
    }
}
