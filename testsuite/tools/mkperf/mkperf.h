/* What the parts of mkperf share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef MKPERF_H
#define MKPERF_H

#include "bytes.h"
#include "script.h"

#include <linux/perf_event.h>

#define BIT(n) (UINT64_C (1) << (n))

/* The records that perf adds to the kernel's, and one of the kernel's latest.
 */
enum
{
  RECORD_AUX_OUTPUT_HW_ID = 21,
  RECORD_ATTR = 64,
  RECORD_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE_INFO = 70,
  RECORD_AUXTRACE = 71,
  RECORD_TIME_CONV = 79,
  RECORD_FEATURE = 80,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83
};

/* The number that the SPE PMU has unless the script gives another.  */
#define DEFAULT_SPE_TYPE 8

/* Older headers lack this.  */
#define SAMPLE_WEIGHT_STRUCT BIT (24)

struct event
{
  const char *name;
  uint64_t id;
  uint64_t type;
  uint64_t config[5];
  uint64_t period;
  uint64_t sample_type;
  uint64_t read_format;
  uint64_t branch_type;
  uint64_t flags;
  /* The flags that all its AUX records have.  */
  uint64_t aux_flags;
  bool sample_id_all;
  bool spe;
  bool etm;
  bool per_thread;
};

/* Who and when the next record is about.  */
struct context
{
  uint64_t pid;
  uint64_t tid;
  uint64_t cpu;
  uint64_t time;
};

/* events.c */

extern struct event events[];
extern size_t event_count;

void run_event (struct statement *s);

/* The event numbered INDEX.  Declare the default one if there is none.  */
const struct event *get_event (uint64_t index);

/* The first SPE or ETM event, or null.  */
const struct event *spe_event (void);

/* Append EVENT to OUT as an attr of SIZE bytes.  */
void put_attr (struct bytes *out, const struct event *event, size_t size);

/* container.c */

void run_format (struct statement *s);
void run_feature (struct statement *s);
void run_build_id (struct statement *s);
void run_bytes (struct statement *s);

void container_open (const char *path);
void container_close (void);

/* Whether any record has been written.  */
bool container_started (void);

/* Write a record of TYPE and MISC that holds BODY.  */
void write_record (uint64_t type, uint64_t misc, const struct bytes *body);

/* Write SIZE bytes of DATA that are in no record.  */
void write_payload (const void *data, size_t size);

/* records.c */

extern struct context context;

/* Take what S says of the context.  */
void update_context (struct statement *s);

/* Return the body of the next record, empty.  */
struct bytes *begin_record (void);

/* Add the trailer of EVENT to that body, write it as a record of TYPE and
   MISC, and advance the clock.  */
void end_kernel_record (const struct event *event, uint64_t type,
			uint64_t misc);

/* Write the records that S asks for.  Return false if it is no record.  */
bool run_record (struct statement *s);

/* spe.c */

void run_spe (struct statement *s);
void run_spe_bytes (struct statement *s);
void run_aux (struct statement *s);
void run_auxtrace (struct statement *s);
void run_auxtrace_info (struct statement *s);
void run_time_conv (struct statement *s);

/* Write the records that precede SPE data, unless the script has.  */
void start_spe (void);

/* The bytes that wait in the buffer that S means.  */
struct bytes *aux_bytes (struct statement *s);

/* Write out whatever the buffers hold.  */
void flush_buffers (void);

/* etm.c and etm_run.c */

void run_etm (struct statement *s);
void run_etm_run (struct statement *s);

/* Take what S says of the trace units, for EVENT.  */
void read_etm_settings (struct statement *s, struct event *event);

/* Append the words that describe them, for an event of TYPE, to OUT.  */
void put_etm_info (struct bytes *out, uint64_t type);

/* Write the records of EVENT that tell their IDs, if there are to be any.  */
void write_etm_ids (const struct event *event);

#endif
