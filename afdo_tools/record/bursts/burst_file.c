/* The capture that bursts make.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* It has two events.  One is the clock, whose samples serve for any program
   that could not be followed.  The other has branch stacks, as if from a
   counter of taken branches.  */

#include "record/bursts/burst_file.h"

#ifdef HAVE_BURSTS

#include "capture/core/perf_event.h"

#include <fcntl.h>
#include <unistd.h>

#define BURST_EVENT_ID (TICK_EVENT_ID + 1)

/* Move BYTES to FILE, at once, so that a killed recorder leaves them.  */

static void
emit (struct burst_file *file, afdo_buffer *bytes)
{
  if (file->error == 0
      && (fwrite (bytes->items, bytes->length, 1, file->stream) != 1
	  || fflush (file->stream) != 0))
    file->error = errno;
  AFDO_VEC_FREE (*bytes);
}

/* Return true if there has been no error in writing FILE.  */

static bool
check (const struct burst_file *file, struct afdo_diagnostics *diag)
{
  return (file->error == 0
	  || afdo_fail (diag,
			_ ("%s: cannot write the capture: %s; name another"),
			file->name, xstrerror (file->error)));
}

bool
burst_file_open (struct burst_file *file, const char *name,
		 const struct ticks *ticks, struct afdo_diagnostics *diag)
{
  struct perf_writer *writer = &file->writer;
  struct written_event *clock = &writer->events[0], *stacks = clock + 1;
  bool standard = strcmp (name, "-") == 0;
  afdo_buffer out = { 0 };

  /* As with perf, only its owner may read it.  */
  int fd = standard ? fcntl (STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
		    : open (name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
			    S_IRUSR | S_IWUSR);
  file->name = name;
  file->stream = fd < 0 ? NULL : fdopen (fd, "w");
  if (!file->stream)
    {
      file->error = errno;
      return check (file, diag);
    }

  clock->name = "cpu-clock:u";
  clock->id = TICK_EVENT_ID;
  clock->attr = ticks->attr;
  clock->attr.context_switch = false;

  stacks->name = "followed_branches:u";
  stacks->id = BURST_EVENT_ID;
  stacks->attr = (struct perf_event_attr){
    .type = PERF_TYPE_RAW,
    .size = clock->attr.size,
    .sample_period = 1,
    .sample_type = (clock->attr.sample_type | PERF_SAMPLE_PERIOD
		    | PERF_SAMPLE_BRANCH_STACK),
    .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
    .exclude_kernel = true,
    .exclude_hv = true,
    .sample_id_all = true,
  };

  writer->n_events = 2;
  writer->piped = standard || lseek (fd, 0, SEEK_CUR) < 0;
  perf_writer_describe (writer, host.architecture, "bursts of " PACKAGE_NAME,
			AFDO_VEC_LAST (ticks->rings).cpu + 1);
  perf_writer_put_header (writer, 0, &out);
  emit (file, &out);
  return check (file, diag);
}

void
burst_file_write (struct burst_file *file, afdo_buffer *records)
{
  if (records->length == 0)
    return;
  perf_put_record (records, RECORD_FINISHED_ROUND, 0, NULL, 0);
  file->data_size += records->length;
  emit (file, records);
}

bool
burst_file_close (struct burst_file *file, struct afdo_diagnostics *diag)
{
  afdo_buffer out = { 0 };

  if (!file->writer.piped)
    {
      perf_writer_put_features (&file->writer, file->data_size, &out);
      emit (file, &out);
      rewind (file->stream);
      perf_writer_put_header (&file->writer, file->data_size, &out);
      emit (file, &out);
    }
  if (fclose (file->stream) != 0 && file->error == 0)
    file->error = errno;
  perf_writer_free (&file->writer);
  return check (file, diag);
}

/* Put in RECORDS a sample at TICK, with PERIOD, whose stack is the N_RANGES
   ranges that follow the branch FIRST.  Its header gets the bits MISC.  */

static void
put_stack (afdo_buffer *records, const struct tick *tick, uint64_t period,
	   const struct burst_branch *first, size_t n_ranges, unsigned misc)
{
  struct
  {
    struct tick tick;
    uint64_t period, length;
    struct perf_branch_entry entries[STACK_RANGES + 1];
  } sample = { *tick, period, n_ranges + 1, { { 0 } } };

  sample.tick.id = BURST_EVENT_ID;
  sample.tick.pc = first[n_ranges].to;
  for (size_t i = 0; i <= n_ranges; i++)
    {
      sample.entries[n_ranges - i].from = first[i].from;
      sample.entries[n_ranges - i].to = first[i].to;
    }
  perf_put_record (
    records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | misc, &sample,
    (char *) (sample.entries + sample.length) - (char *) &sample);
}

void
burst_put_stacks (afdo_buffer *records, const struct burst *burst,
		  const struct tick *tick, uint64_t n_ticks,
		  double bytes_per_tick)
{
  const struct burst_branch *branches = burst->branches;

  /* All the bursts that a system call cuts short end with the same code, which
     would weigh too much.  Their first parts cover the code evenly.  */
  size_t length
    = burst->length / (burst->length < BURST_LENGTH ? CUT_BURST_PARTS : 1);
  if (length < 2)
    return;

  size_t n_ranges = MIN (length - 1, STACK_RANGES);
  size_t n_windows = (length - 1) / n_ranges;
  size_t n_stacks
    = MIN (n_windows, MAX (n_ticks / TICKS_PER_STACK, LEAST_STACKS));
  double taken = (n_ticks * bytes_per_tick * (length - 1)
		  / burst_bytes (burst, 0, length - 1));

  /* Windows at equal distances could keep step with a loop.  */
  for (size_t i = 0; i < n_stacks; i++)
    put_stack (
      records, tick, MAX (taken / n_stacks, 1),
      branches + (i * n_windows + random () % n_windows) / n_stacks * n_ranges,
      n_ranges, i == 0 ? MISC_NEW_BURST : 0);
}

#endif /* HAVE_BURSTS */
