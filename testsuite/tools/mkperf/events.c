/* Events and their attrs.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "mkperf.h"

#define MAX_EVENTS 64
#define FIRST_ID 100

#define ATTR_FREQ BIT (10)
#define ATTR_SAMPLE_ID_ALL BIT (18)
#define SPE_TIMESTAMPS BIT (0)
#define SPE_BRANCH_FILTER BIT (32)

struct event events[MAX_EVENTS];
size_t event_count;

static const struct flag_name sample_names[] = {
  { "ip", PERF_SAMPLE_IP },
  { "tid", PERF_SAMPLE_TID },
  { "time", PERF_SAMPLE_TIME },
  { "addr", PERF_SAMPLE_ADDR },
  { "read", PERF_SAMPLE_READ },
  { "callchain", PERF_SAMPLE_CALLCHAIN },
  { "id", PERF_SAMPLE_ID },
  { "cpu", PERF_SAMPLE_CPU },
  { "period", PERF_SAMPLE_PERIOD },
  { "stream_id", PERF_SAMPLE_STREAM_ID },
  { "raw", PERF_SAMPLE_RAW },
  { "branch_stack", PERF_SAMPLE_BRANCH_STACK },
  { "regs_user", PERF_SAMPLE_REGS_USER },
  { "stack_user", PERF_SAMPLE_STACK_USER },
  { "weight", PERF_SAMPLE_WEIGHT },
  { "weight_struct", SAMPLE_WEIGHT_STRUCT },
  { "data_src", PERF_SAMPLE_DATA_SRC },
  { "identifier", PERF_SAMPLE_IDENTIFIER },
  { NULL, 0 },
};

static const struct flag_name branch_names[] = {
  { "user", BIT (0) },
  { "kernel", BIT (1) },
  { "any", BIT (3) },
  { "any_call", BIT (4) },
  { "any_return", BIT (5) },
  { "cond", BIT (10) },
  { "call_stack", BIT (11) },
  { "type_save", BIT (16) },
  { "hw_index", BIT (17) },
  { "counters", BIT (19) },
  { NULL, 0 },
};

static const struct flag_name read_names[] = {
  { "enabled", BIT (0) }, { "running", BIT (1) }, { "id", BIT (2) },
  { "group", BIT (3) },	  { "lost", BIT (4) },	  { NULL, 0 },
};

static const struct flag_name flag_names[] = {
  { "inherit", BIT (1) },	 { "exclude_user", BIT (4) },
  { "exclude_kernel", BIT (5) }, { "mmap", BIT (8) },
  { "comm", BIT (9) },		 { "task", BIT (13) },
  { "precise1", BIT (15) },	 { "precise2", BIT (16) },
  { "mmap2", BIT (23) },	 { "comm_exec", BIT (24) },
  { "use_clockid", BIT (25) },	 { "context_switch", BIT (26) },
  { "build_id", BIT (34) },	 { NULL, 0 },
};

void
run_event (struct statement *s)
{
  if (container_started ())
    script_fail ("events must come before the records");
  if (event_count == MAX_EVENTS)
    script_fail ("too many events");

  struct event *event = &events[event_count];
  event->id = FIRST_ID + event_count++;
  event->spe = arg_flag (s, "spe");
  event->etm = arg_flag (s, "etm");
  event->per_thread = (event->spe || event->etm) && arg_flag (s, "per_thread");
  event->name = arg_string (s, "name",
			    event->spe	 ? "arm_spe_0//"
			    : event->etm ? "cs_etm//u"
					 : "cycles");
  event->type
    = arg_number (s, "type", event->spe || event->etm ? DEFAULT_SPE_TYPE : 0);
  event->config[0] = arg_number (
    s, "config", event->spe ? SPE_TIMESTAMPS | SPE_BRANCH_FILTER : 0);
  if (event->etm)
    read_etm_settings (s, event);
  event->config[1] = arg_number (s, "config1", 0);
  event->config[2] = arg_number (s, "config2", 0);
  event->config[3] = arg_number (s, "config3", 0);
  event->config[4] = arg_number (s, "config4", 0);

  uint64_t frequency = arg_number (s, "freq", 0);
  event->period = frequency ? frequency : arg_number (s, "period", 1024);
  event->sample_id_all = !arg_flag (s, "no_id_all");
  event->flags = (evaluate_flags (arg_string (s, "flags", ""), flag_names)
		  | (frequency ? ATTR_FREQ : 0)
		  | (event->sample_id_all ? ATTR_SAMPLE_ID_ALL : 0));

  event->sample_type = evaluate_flags (
    arg_string (s, "sample", "identifier,ip,tid,time,cpu,period"),
    sample_names);
  event->read_format = evaluate_flags (arg_string (s, "read", ""), read_names);
  const char *branch = arg_string (s, "branch", NULL);
  if (branch)
    {
      event->branch_type = evaluate_flags (branch, branch_names);
      event->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    }
}

const struct event *
get_event (uint64_t index)
{
  if (event_count == 0)
    run_event (&(struct statement){ 0 });
  if (index >= event_count)
    script_fail ("there is no such event");
  return &events[index];
}

const struct event *
spe_event (void)
{
  for (size_t i = 0; i < event_count; i++)
    if (events[i].spe || events[i].etm)
      return &events[i];
  return NULL;
}

void
put_attr (struct bytes *out, const struct event *event, size_t size)
{
  /* Only precise_ip is wider than a bit.  */
  static const int flag_widths[]
    = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0 };
  size_t end = out->size + size;

  put_u32 (out, event->type);
  put_u32 (out, size);
  put_u64 (out, event->config[0]);
  put_u64 (out, event->period);
  put_u64 (out, event->sample_type);
  put_u64 (out, event->read_format);
  put_bit_fields (out, event->flags, flag_widths);
  put_zeros (out, 8);
  put_u64 (out, event->config[1]);
  put_u64 (out, event->config[2]);
  put_u64 (out, event->branch_type);
  put_zeros (out, 48);
  put_u64 (out, event->config[3]);
  put_u64 (out, event->config[4]);
  put_zeros (out, size);
  out->size = end;
}
