/* The Statistical Profiling Extension.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* SPE counts operations as they enter the pipeline, those on wrong paths
   among them.  When the interval is over it follows that one operation, and
   only then decides whether the filter lets its record through.  */

#include "core.h"

#include "guest.h"
#include "mappings.h"
#include "tasks.h"

#define RECORD_SIZE 64

/* The headers of packets.  */

enum
{
  PACKET_END = 0x01,
  PACKET_OTHER = 0x48,
  PACKET_MEMORY = 0x49,
  PACKET_BRANCH = 0x4a,
  PACKET_EVENTS = 0x52,
  PACKET_CONTEXT = 0x65,
  PACKET_TIMESTAMP = 0x71,
  PACKET_TOTAL_LATENCY = 0x98,
  PACKET_ISSUE_LATENCY = 0x99,
  PACKET_PC = 0xb0,
  PACKET_TARGET = 0xb1,
  PACKET_PREVIOUS_TARGET = 0xb4
};

/* Bits of the payloads.  */

enum
{
  MEMORY_STORE = 1 << 0,
  BRANCH_CONDITIONAL = 1 << 0,
  BRANCH_INDIRECT = 1 << 1,
  EVENTS_RETIRED = 1 << 1,
  EVENTS_CACHE_ACCESS = 1 << 2,
  EVENTS_CACHE_REFILL = 1 << 3,
  EVENTS_NOT_TAKEN = 1 << 6,
  EVENTS_MISPREDICTED = 1 << 7
};

#define ADDRESS_NON_SECURE (UINT64_C (1) << 63)

/* The cycles from dispatch to issue.  */
#define ISSUE_LATENCY 6

/* A sampled operation.  */

struct sample
{
  uint64_t address;
  uint64_t previous_target;
  enum operation operation;
  unsigned cycles;
  bool retired;

  /* Only for a branch.  */
  struct outcome outcome;
};

/* Put a packet with HEADER and PAYLOAD at PLACE, and return its end.  */

static uint8_t *
put_packet (uint8_t *place, uint8_t header, uint64_t payload)
{
  *place = header;
  return mempcpy (place + 1, &payload, 1 << (header >> 4 & 3));
}

static bool
is_memory (enum operation operation)
{
  return operation == OP_LOAD || operation == OP_STORE;
}

/* Put the packets that say what SAMPLE did at PLACE, and return their end.  */

static uint8_t *
put_operation (uint8_t *place, const struct sample *sample)
{
  enum operation operation = sample->operation;
  unsigned events = sample->retired ? EVENTS_RETIRED : 0;

  if (is_branch (operation))
    {
      place
	= put_packet (place, PACKET_BRANCH,
		      (operation == OP_CONDITIONAL ? BRANCH_CONDITIONAL : 0)
			| (is_indirect (operation) ? BRANCH_INDIRECT : 0));
      place = put_packet (place, PACKET_TARGET,
			  sample->outcome.next | ADDRESS_NON_SECURE);
      events |= sample->outcome.taken ? 0 : EVENTS_NOT_TAKEN;
      events |= sample->outcome.mispredicted ? EVENTS_MISPREDICTED : 0;
    }
  else if (is_memory (operation))
    {
      place = put_packet (place, PACKET_MEMORY,
			  operation == OP_STORE ? MEMORY_STORE : 0);
      events |= EVENTS_CACHE_ACCESS;
      events |= sample->cycles == SLOW_LOAD_CYCLES ? EVENTS_CACHE_REFILL : 0;
    }
  else
    place = put_packet (place, PACKET_OTHER, 0);
  return put_packet (place, PACKET_EVENTS, events);
}

/* Add the record of SAMPLE to CORE's buffer.  */

static void
write_record (struct core *core, const struct sample *sample)
{
  struct session *session = core->session;
  uint8_t record[RECORD_SIZE] = { 0 };
  uint8_t *place = record;

  place = put_packet (place, PACKET_PC, sample->address | ADDRESS_NON_SECURE);
  if (core->settings.attribution == ATTRIBUTION_CONTEXT)
    place = put_packet (place, PACKET_CONTEXT, core->task->tid);
  place
    = put_packet (place, PACKET_TOTAL_LATENCY, ISSUE_LATENCY + sample->cycles);
  place = put_packet (place, PACKET_ISSUE_LATENCY, ISSUE_LATENCY);
  place = put_operation (place, sample);
  if (core->settings.previous_target && sample->previous_target != 0)
    put_packet (place, PACKET_PREVIOUS_TARGET,
		sample->previous_target | ADDRESS_NON_SECURE);

  /* Padding comes before the closing packet.  */
  core_lock (core);
  if (core->settings.timestamps)
    put_packet (record + RECORD_SIZE - 1 - sizeof session->clock,
		PACKET_TIMESTAMP, START_TICKS + session->clock);
  else
    record[RECORD_SIZE - 1] = PACKET_END;
  task_add_aux (session, core->task, record, sizeof record);
  session->n_records++;
  session->n_wrong_path += !sample->retired;
  session_unlock (session);
}

static bool
passes_filter (enum filter filter, const struct sample *sample)
{
  switch (filter)
    {
    case FILTER_BRANCHES:
      return is_branch (sample->operation);
    case FILTER_TAKEN:
      return is_branch (sample->operation) && sample->outcome.taken;
    case FILTER_MEMORY:
      return is_memory (sample->operation);
    default:
      return true;
    }
}

/* Return true if CORE overlooks SAMPLE.  Each place within a page, and each
   direction from it, has its own odds, whatever the seed.  */

static bool
overlooks (struct core *core, const struct sample *sample)
{
  uint64_t place = sample->address % 4096 + sample->outcome.taken;

  return (core->settings.bias != 0
	  && next_random (&core->random_state) % 10000
	       < next_random (&place) % 100 * core->settings.bias);
}

/* Follow SAMPLE through CORE, unless an earlier one is still in flight, and
   start the next interval.  */

static void
follow (struct core *core, const struct sample *sample)
{
  if (core->in_flight > 0)
    {
      core_lock (core);
      core->session->aux[core->task->cpu].collided = true;
      core->session->n_collisions++;
      session_unlock (core->session);
    }
  else
    {
      if (passes_filter (core->settings.filter, sample)
	  && !overlooks (core, sample))
	write_record (core, sample);
      core->in_flight
	= sample->cycles == SLOW_LOAD_CYCLES ? core->settings.collisions : 0;
    }
  core->in_flight -= core_reload (core);
}

/* Sample instruction INDEX of BLOCK, which ended with OUTCOME.  */

static void
sample_retired (struct core *core, const struct block *block, size_t index,
		const struct outcome *outcome)
{
  follow (core, &(struct sample){
		  .address = block->start + index * AARCH64_INSTRUCTION_SIZE,
		  .previous_target = core->previous_target,
		  .operation = block->instructions[index].operation,
		  .cycles = block->instructions[index].cycles,
		  .retired = true,
		  .outcome = *outcome });
}

/* Sample the operation that CORE meets STEPS operations down the wrong path
   that starts at ADDRESS, on which the predictor decides every branch.  If
   the path leaves the known code before that, the sample is lost.  */

static void
sample_wrong_path (struct core *core, uint64_t address, size_t steps)
{
  struct sample sample
    = { .previous_target = core->previous_target, .cycles = 1 };
  const struct mapping *mapping;

  while ((mapping = mapping_find (address)))
    {
      uint64_t end = address + AARCH64_INSTRUCTION_SIZE, target = 0;

      sample.address = address;
      sample.operation
	= aarch64_guest.decode (mapping->code + (address - mapping->start),
				AARCH64_INSTRUCTION_SIZE, address, &target);
      address
	= predictor_guess (&core->predictor, sample.operation, end, target);
      sample.outcome.next = address;
      sample.outcome.taken
	= address != end || sample.operation > OP_CONDITIONAL;

      if (steps-- == 0)
	{
	  follow (core, &sample);
	  return;
	}
      if (sample.outcome.taken)
	sample.previous_target = address;
    }
  core->in_flight -= core_reload (core);
}

void
spe_retire (struct core *core, const struct block *block, uint64_t next)
{
  struct outcome outcome = core_resolve (core, block, next);

  core->cycles += block->cycles;
  for (core->countdown -= block->length; core->countdown <= 0;)
    sample_retired (core, block, block->length - 1 + core->countdown,
		    &outcome);

  if (outcome.mispredicted)
    {
      int64_t length = core->settings.wrong_path;
      core->cycles += MISPREDICT_CYCLES;
      for (core->countdown -= length; core->countdown <= 0;)
	sample_wrong_path (core, outcome.predicted,
			   length - 1 + core->countdown);
    }

  if (outcome.taken)
    core->previous_target = next;
}
