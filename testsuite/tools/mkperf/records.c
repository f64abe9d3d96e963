/* The kernel's records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "mkperf.h"

#define MISC_MMAP_BUILD_ID BIT (14)
#define BRANCH_HW_INDEX BIT (17)
#define BRANCH_COUNTERS BIT (19)
#define READ_LOST BIT (4)
#define PROT_READ_EXEC 5
#define MAP_FLAG_PRIVATE 2

struct context context = { .pid = 100, .tid = 100, .cpu = 0, .time = 1000 };

/* The record being built.  */
static struct bytes body;

/* Its header, and whose it is.  */
struct record
{
  const struct event *event;
  uint64_t type;
  uint64_t misc;
  bool has_trailer;
};

static const struct flag_name branch_flag_names[] = {
  { "mispredicted", BIT (0) },	 { "predicted", BIT (1) },
  { "in_transaction", BIT (2) }, { "abort", BIT (3) },
  { "cond", 1 << 20 },		 { "uncond", 2 << 20 },
  { "indirect", 3 << 20 },	 { "call", 4 << 20 },
  { "indirect_call", 5 << 20 },	 { "return", 6 << 20 },
  { "syscall", 7 << 20 },	 { "sysret", 8 << 20 },
  { "eret", 11 << 20 },		 { "irq", 12 << 20 },
  { "serror", 13 << 20 },	 { "fault", 15 << 20 },
  { "wrong_path", 1 << 24 },	 { "right_path", 2 << 24 },
  { "not_taken", BIT (33) },	 { NULL, 0 },
};

void
update_context (struct statement *s)
{
  if (arg_string (s, "pid", NULL))
    context.pid = context.tid = arg_number (s, "pid", 0);
  context.tid = arg_number (s, "tid", context.tid);
  context.cpu = arg_number (s, "cpu", context.cpu);
  context.time = arg_number (s, "time", context.time);
}

struct bytes *
begin_record (void)
{
  body.size = 0;
  return &body;
}

static void
put_pair (uint64_t first, uint64_t second)
{
  put_u32 (&body, first);
  put_u32 (&body, second);
}

/* Append those of FIELDS that say whose a record of EVENT is.  A sample and
   a trailer have them in the same order.  */

static void
put_identity (const struct event *event, uint64_t fields)
{
  if (fields & PERF_SAMPLE_TID)
    put_pair (context.pid, context.tid);
  if (fields & PERF_SAMPLE_TIME)
    put_u64 (&body, context.time);
  if (fields & PERF_SAMPLE_ADDR)
    put_u64 (&body, 0);
  if (fields & PERF_SAMPLE_ID)
    put_u64 (&body, event->id);
  if (fields & PERF_SAMPLE_STREAM_ID)
    put_u64 (&body, event->id);
  if (fields & PERF_SAMPLE_CPU)
    put_pair (context.cpu, 0);
}

void
end_kernel_record (const struct event *event, uint64_t type, uint64_t misc)
{
  if (event->sample_id_all)
    {
      put_identity (event, event->sample_type & ~(uint64_t) PERF_SAMPLE_ADDR);
      if (event->sample_type & PERF_SAMPLE_IDENTIFIER)
	put_u64 (&body, event->id);
    }
  write_record (type, misc, &body);
  context.time++;
}

static uint64_t
cpu_mode (struct statement *s)
{
  return arg_flag (s, "kernel") ? PERF_RECORD_MISC_KERNEL
				: PERF_RECORD_MISC_USER;
}

/* Append what an MMAP2 has more than an MMAP.  */

static void
put_mapped_file (struct statement *s, struct record *record)
{
  const char *id = arg_string (s, "id", "");
  size_t start = body.size;
  put_zeros (&body, 4);
  put_hex (&body, id);
  size_t length = body.size - start - 4;
  if (length > 20)
    script_fail ("the build ID is too long");
  put_zeros (&body, 20 - length);
  body.data[start] = (unsigned char) length;
  if (length)
    record->misc |= MISC_MMAP_BUILD_ID;
  put_pair (arg_number (s, "prot", PROT_READ_EXEC), MAP_FLAG_PRIVATE);
}

static void
build_mmap (struct statement *s, struct record *record)
{
  record->misc = cpu_mode (s);
  if (record->misc == PERF_RECORD_MISC_KERNEL)
    put_pair (UINT32_MAX, 0);
  else
    put_pair (context.pid, context.tid);
  put_u64 (&body,
	   evaluate (arg_required (s, "start")) + arg_number (s, "bias", 0));
  put_u64 (&body, evaluate (arg_required (s, "len")));
  put_u64 (&body, arg_number (s, "pgoff", 0));
  if (arg_flag (s, "v1"))
    record->type = PERF_RECORD_MMAP;
  else
    put_mapped_file (s, record);
  put_string (&body, arg_required (s, "path"));
}

static void
build_task (struct statement *s, struct record *record)
{
  (void) s;
  (void) record;
  put_pair (context.pid, context.tid);
}

static void
build_comm (struct statement *s, struct record *record)
{
  record->misc = arg_flag (s, "exec") ? PERF_RECORD_MISC_COMM_EXEC : 0;
  put_pair (context.pid, context.tid);
  put_string (&body, arg_required (s, "name"));
}

/* EXIT has this layout too.  */

static void
build_fork (struct statement *s, struct record *record)
{
  uint64_t parent = arg_number (s, "ppid", context.pid);
  record->misc = arg_flag (s, "synthetic") ? PERF_RECORD_MISC_FORK_EXEC : 0;
  put_pair (context.pid, parent);
  put_pair (context.tid, arg_number (s, "ptid", parent));
  put_u64 (&body, context.time);
}

static void
build_switch (struct statement *s, struct record *record)
{
  if (arg_flag (s, "out"))
    record->misc = PERF_RECORD_MISC_SWITCH_OUT;
  else if (!arg_flag (s, "in"))
    script_fail ("a switch is either in or out");

  if (arg_string (s, "other", NULL))
    {
      uint64_t other = arg_number (s, "other", 0);
      record->type = PERF_RECORD_SWITCH_CPU_WIDE;
      put_pair (other, arg_number (s, "other_tid", other));
    }
}

static void
build_lost (struct statement *s, struct record *record)
{
  if (record->type == PERF_RECORD_LOST)
    put_u64 (&body, record->event->id);
  put_u64 (&body, evaluate (arg_required_word (s)));
}

static void
build_round (struct statement *s, struct record *record)
{
  (void) s;
  record->has_trailer = false;
}

static void
build_raw (struct statement *s, struct record *record)
{
  record->type = evaluate (arg_required (s, "type"));
  record->has_trailer = arg_flag (s, "trailer");
  put_words (&body, arg_string (s, "words", ""));
  put_hex (&body, arg_string (s, "hex", ""));
}

/* Append the counter values that a sample of EVENT reads.  */

static void
put_read_values (const struct event *event)
{
  uint64_t format = event->read_format;
  bool group = format & PERF_FORMAT_GROUP;

  put_u64 (&body, group ? event_count : context.time);
  if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
    put_u64 (&body, context.time);
  if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
    put_u64 (&body, context.time);
  for (size_t i = 0; i < (group ? event_count : 1); i++)
    {
      if (group)
	put_u64 (&body, context.time);
      if (format & PERF_FORMAT_ID)
	put_u64 (&body, group ? events[i].id : event->id);
      if (format & READ_LOST)
	put_u64 (&body, 0);
    }
}

static void
put_call_chain (const char *list)
{
  size_t start = body.size;
  put_u64 (&body, 0);
  uint64_t count = put_words (&body, list);
  store (body.data + start, count, 8, big_endian);
}

static void
put_branch (const char *text)
{
  static const int flag_widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 0 };

  put_u64 (&body, evaluate_item (&text, NULL));
  if (strncmp (text, "->", 2) != 0)
    script_fail ("a branch is written FROM->TO");
  text += 2;
  put_u64 (&body, evaluate_item (&text, NULL));
  text += *text == ':';
  put_bit_fields (&body, evaluate_flags (text, branch_flag_names),
		  flag_widths);
}

static void
put_branch_stack (struct statement *s, const struct event *event)
{
  size_t start = body.size;
  put_zeros (&body, (event->branch_type & BRANCH_HW_INDEX) ? 16 : 8);

  uint64_t count = 0;
  for (size_t i = 0; i < s->count; i++)
    if (strstr (s->arguments[i].key, "->"))
      {
	s->arguments[i].used = true;
	put_branch (s->arguments[i].key);
	count++;
      }
  store (body.data + start, count, 8, big_endian);
  if (event->branch_type & BRANCH_COUNTERS)
    put_zeros (&body, 8 * count);
}

/* Append those of FIELDS that follow the branch stack.  */

static void
put_sample_tail (struct statement *s, uint64_t fields)
{
  if (fields & PERF_SAMPLE_REGS_USER)
    put_u64 (&body, PERF_SAMPLE_REGS_ABI_NONE);
  if (fields & PERF_SAMPLE_STACK_USER)
    {
      uint64_t size = arg_number (s, "user_stack", 64);
      put_u64 (&body, size);
      put_zeros (&body, size);
      if (size)
	put_u64 (&body, size);
    }
  if (fields & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
    put_u64 (&body, arg_number (s, "weight", 1));
  if (fields & PERF_SAMPLE_DATA_SRC)
    put_u64 (&body, arg_number (s, "data_src", 0));
}

static void
build_sample (struct statement *s, struct record *record)
{
  const struct event *event = record->event;
  uint64_t fields = event->sample_type;
  record->misc = cpu_mode (s);
  record->has_trailer = false;

  if (fields & PERF_SAMPLE_IDENTIFIER)
    put_u64 (&body, event->id);
  if (fields & PERF_SAMPLE_IP)
    put_u64 (&body, arg_number (s, "ip", 0));
  put_identity (event, fields);
  if (fields & PERF_SAMPLE_PERIOD)
    put_u64 (&body, arg_number (s, "period", event->period));
  if (fields & PERF_SAMPLE_READ)
    put_read_values (event);
  if (fields & PERF_SAMPLE_CALLCHAIN)
    put_call_chain (arg_string (s, "chain", ""));
  if (fields & PERF_SAMPLE_RAW)
    {
      uint64_t size = arg_number (s, "raw", 12);
      put_u32 (&body, size);
      put_zeros (&body, size);
    }
  if (fields & PERF_SAMPLE_BRANCH_STACK)
    put_branch_stack (s, event);
  put_sample_tail (s, fields);
}

static const struct record_kind
{
  const char *name;
  uint64_t type;
  void (*build) (struct statement *, struct record *);
} kinds[] = {
  { "sample", PERF_RECORD_SAMPLE, build_sample },
  { "mmap", PERF_RECORD_MMAP2, build_mmap },
  { "comm", PERF_RECORD_COMM, build_comm },
  { "fork", PERF_RECORD_FORK, build_fork },
  { "exit", PERF_RECORD_EXIT, build_fork },
  { "switch", PERF_RECORD_SWITCH, build_switch },
  { "itrace_start", PERF_RECORD_ITRACE_START, build_task },
  { "lost", PERF_RECORD_LOST, build_lost },
  { "lost_samples", PERF_RECORD_LOST_SAMPLES, build_lost },
  { "round", RECORD_FINISHED_ROUND, build_round },
  { "raw", 0, build_raw },
};

/* Write one record of KIND, as S describes it.  */

static void
write_one (struct statement *s, const struct record_kind *kind)
{
  struct record record = { .event = get_event (arg_number (s, "event", 0)),
			   .type = kind->type,
			   .has_trailer = true };
  begin_record ();
  kind->build (s, &record);
  record.misc |= arg_number (s, "misc", 0);
  put_zeros (&body, arg_number (s, "grow", 0));

  if (record.has_trailer)
    end_kernel_record (record.event, record.type, record.misc);
  else
    {
      write_record (record.type, record.misc, &body);
      context.time++;
    }

  put_hex (begin_record (), arg_string (s, "payload", ""));
  if (body.size)
    write_payload (body.data, body.size);
}

bool
run_record (struct statement *s)
{
  for (size_t i = 0; i < ARRAY_SIZE (kinds); i++)
    if (strcmp (kinds[i].name, s->name) == 0)
      {
	update_context (s);
	for (uint64_t left = arg_number (s, "count", 1); left > 0; left--)
	  write_one (s, &kinds[i]);
	return true;
      }
  return false;
}
