/* The ETM trace of a real run, from QEMU's log of each instruction.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "etm.h"

#include "binary/elf_image.h"
#include "machine/instruction.h"
#include "support/cursor.h"

#define RETURN_STACK_SIZE 8

/* A unit that speculates commits this many atoms at a time, and keeps as many
   in flight.  It goes wrong at every so many conditional branches.  */
#define COMMIT_BATCH 8
#define BRANCHES_PER_MISTAKE 5

struct step
{
  struct instruction insn;
  bool is_system_call;
  bool is_barrier;
};

struct tracer
{
  struct encoder encoder;
  struct statement *statement;

  /* In bytes, in instructions, in interrupts, and two in branches.  */
  uint64_t sync_period;
  uint64_t interrupt_period;
  uint64_t span_period;
  uint64_t window;
  uint64_t strobe_period;

  uint64_t instruction_count;
  uint64_t branch_count;
  uint64_t interrupt_count;

  /* Whether it is tracing, and where in its bytes it last synchronized.  */
  bool on;
  size_t last_sync;

  uint64_t in_flight;
  uint64_t returns[RETURN_STACK_SIZE];
  size_t return_count;
};

typedef AFDO_VEC (struct step) step_vec;

/* Read the instructions of BINARY that LOG names into *STEPS.  */

static void
read_log (const char *log, const char *binary, step_vec *steps)
{
  struct afdo_diagnostics diag = { 0 };
  struct elf_image *image = elf_image_open (binary, NULL, &diag);
  FILE *stream = fopen (log, "r");
  char line[256];

  if (!image || !stream)
    script_fail ("cannot read %s or %s", binary, log);
  while (fgets (line, sizeof line, stream))
    {
      const char *slash = strchr (line, '/');
      if (strncmp (line, "Trace ", 6) != 0 || !slash)
	continue;

      struct step step = { .insn.address = strtoull (slash + 1, NULL, 16) };
      size_t size;
      const uint8_t *bytes = elf_image_bytes (image, step.insn.address, &size);
      if (size < 4)
	script_fail ("%s ran code that is not its own", binary);
      aarch64_instruction_set.decode (&step.insn, bytes, size);
      step.is_system_call = afdo_load_le32 (bytes) == 0xd4000001;
      step.is_barrier = afdo_load_le32 (bytes) == 0xd5033fdf;
      AFDO_VEC_PUSH (*steps, step);
    }
  fclose (stream);
  elf_image_close (image);
  afdo_diagnostics_clear (&diag);
}

/* Commit all but the newest KEPT of the elements of TRACER.  */

static void
commit (struct tracer *tracer, uint64_t kept)
{
  if (tracer->in_flight > kept)
    put_numbered (&tracer->encoder, HEADER_COMMIT, tracer->in_flight - kept);
  tracer->in_flight = kept;
}

static void
synchronize (struct tracer *tracer)
{
  tracer->last_sync = tracer->encoder.out.size;
  tracer->return_count = 0;
  put_sync (&tracer->encoder, tracer->in_flight);
}

static void
turn_on (struct tracer *tracer, uint64_t address)
{
  if (tracer->encoder.out.size == 0)
    synchronize (tracer);
  put_header (&tracer->encoder, HEADER_TRACE_ON);
  put_context (&tracer->encoder, context.tid, false);
  put_address (&tracer->encoder, address);
  tracer->on = true;
  tracer->return_count = 0;
}

static void
turn_off (struct tracer *tracer)
{
  commit (tracer, 0);
  tracer->on = false;
}

/* Go to the kernel, which is not traced, just before ADDRESS.  */

static void
take_exception (struct tracer *tracer, enum exception_type type,
		uint64_t address)
{
  put_exception (&tracer->encoder, type, address);
  tracer->in_flight += etm_settings.speculative;
  turn_off (tracer);
  if (tracer->span_period
      && ++tracer->interrupt_count % tracer->span_period == 0)
    {
      deliver (&tracer->encoder, tracer->statement);
      flush_buffers ();
      write_record (RECORD_FINISHED_ROUND, 0, begin_record ());
      context.time += 1000;
    }
}

/* Write the atom of STEP, which is TAKEN or not.  */

static void
put_outcome (struct tracer *tracer, const struct step *step, bool taken)
{
  struct encoder *encoder = &tracer->encoder;
  bool mistaken
    = (etm_settings.speculative && step->insn.kind == INSTRUCTION_CONDITIONAL
       && tracer->branch_count % BRANCHES_PER_MISTAKE == 0);

  put_atom (encoder, taken != mistaken);
  if (mistaken)
    {
      put_atom (encoder, true);
      put_address (encoder, step->insn.address);
      put_atom (encoder, false);
      put_numbered (encoder, HEADER_CANCEL, 2);
      put_header (encoder, HEADER_MISPREDICT);
    }
  if (etm_settings.speculative && ++tracer->in_flight == 2 * COMMIT_BATCH)
    commit (tracer, COMMIT_BATCH);
}

/* Trace the waypoint STEP, after which the code went on at NEXT.  */

static void
trace_waypoint (struct tracer *tracer, const struct step *step, uint64_t next)
{
  const struct instruction *insn = &step->insn;
  bool needs_address = instruction_is_branch (insn) && insn->target == 0;

  put_outcome (tracer, step,
	       insn->kind != INSTRUCTION_CONDITIONAL
		 || next != insn->address + 4);
  if (needs_address && tracer->return_count > 0 && tracer->returns[0] == next)
    {
      memmove (tracer->returns, tracer->returns + 1,
	       --tracer->return_count * sizeof next);
      needs_address = false;
    }
  if (etm_settings.return_stack && instruction_is_call (insn))
    {
      memmove (tracer->returns + 1, tracer->returns,
	       (RETURN_STACK_SIZE - 1) * sizeof next);
      tracer->returns[0] = insn->address + 4;
      tracer->return_count = MIN (tracer->return_count + 1, RETURN_STACK_SIZE);
    }

  if (tracer->encoder.out.size - tracer->last_sync >= tracer->sync_period)
    {
      synchronize (tracer);
      put_context (&tracer->encoder, context.tid, false);
      needs_address = true;
    }
  if (needs_address)
    put_address (&tracer->encoder, next);
}

/* Trace STEP, after which the code went on at NEXT.  */

static void
trace_step (struct tracer *tracer, const struct step *step, uint64_t next)
{
  bool is_waypoint = instruction_is_branch (&step->insn) || step->is_barrier;

  if (tracer->branch_count % tracer->strobe_period >= tracer->window)
    turn_off (tracer);
  else
    {
      if (tracer->on
	  && ++tracer->instruction_count % tracer->interrupt_period == 0)
	take_exception (tracer, EXCEPTION_IRQ, step->insn.address);
      if (!tracer->on)
	turn_on (tracer, step->insn.address);
      if (is_waypoint)
	trace_waypoint (tracer, step, next);
      else if (step->is_system_call)
	take_exception (tracer, EXCEPTION_CALL, step->insn.address + 4);
    }
  tracer->branch_count += is_waypoint;
}

void
run_etm_run (struct statement *s)
{
  struct tracer tracer = {
    .statement = s,
    .sync_period = arg_number (s, "sync", 4096),
    .interrupt_period = arg_number (s, "interrupt", UINT64_MAX),
    .span_period = arg_number (s, "span", 0),
    .window = arg_number (s, "window", UINT64_MAX),
    .strobe_period = arg_number (s, "period", UINT64_MAX),
  };
  step_vec steps = { 0 };

  aux_bytes (s);
  read_log (arg_required (s, "log"), arg_required (s, "binary"), &steps);
  for (uint64_t left = arg_number (s, "count", 1); left > 0; left--)
    for (size_t i = 0; i < steps.length; i++)
      trace_step (&tracer, &steps.items[i],
		  steps.items[(i + 1) % steps.length].insn.address);
  turn_off (&tracer);
  deliver (&tracer.encoder, s);
  free (tracer.encoder.out.data);
  AFDO_VEC_FREE (steps);
}
