/* Writing the parts of a perf.data that surround its records.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_WRITER_H
#define AFDO_PERF_WRITER_H

#include "support/byte_buffer.h"

#include <linux/perf_event.h>

/* The size of an attr before config3 was added to its end.  */
#define WRITTEN_ATTR_SIZE 128

struct written_event
{
  const char *name;
  uint64_t id;

  /* ATTR.SIZE bytes of this are written.  That may be more than the kernel
     headers of this system know.  */
  union
  {
    struct perf_event_attr attr;
    uint64_t words[32];
  };
};

#define MAX_WRITTEN_EVENTS 2
#define MAX_WRITTEN_FEATURES 32

/* A perf.data.  The caller sets the first three fields, and clears the rest.
 */

struct perf_writer
{
  struct written_event events[MAX_WRITTEN_EVENTS];
  size_t n_events;

  /* Whether this is the form that needs no seeking.  */
  bool piped;

  /* The features, a bit for each, and their contents.  */
  uint32_t feature_bits;
  afdo_buffer features[MAX_WRITTEN_FEATURES];

  /* Where the records start, once the header has been put.  */
  uint64_t data_offset;
};

/* Give WRITER the features that describe its events, and a machine that uname
   calls ARCHITECTURE, with N_CPUS of the kind CPU_NAME.  */
extern void perf_writer_describe (struct perf_writer *writer,
				  const char *architecture,
				  const char *cpu_name, uint32_t n_cpus);

/* Give WRITER the feature NUMBER, and return its contents, which are empty. */
extern afdo_buffer *perf_writer_feature (struct perf_writer *writer,
					 unsigned number);

/* Put all of WRITER that comes before its records in OUT.  Unless it is piped,
   that is written again at the end, when their DATA_SIZE is known.  */
extern void perf_writer_put_header (struct perf_writer *writer,
				    uint64_t data_size, afdo_buffer *out);

/* Likewise for what comes after them, if it is not piped.  */
extern void perf_writer_put_features (const struct perf_writer *writer,
				      uint64_t data_size, afdo_buffer *out);

extern void perf_writer_free (struct perf_writer *writer);

/* Put TEXT in OUT, as a feature holds a string.  */
extern void perf_put_string (afdo_buffer *out, const char *text);

/* Put in OUT the record that gives the build ID of the file PATH, if it has
   one.  */
extern void perf_put_build_id (afdo_buffer *out, const char *path);

/* Put in OUT a record of TYPE and MISC, with the SIZE bytes of BODY.  */
extern void perf_put_record (afdo_buffer *out, uint32_t type, uint16_t misc,
			     const void *body, size_t size);

#endif /* AFDO_PERF_WRITER_H */
