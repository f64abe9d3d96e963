/* The state that the readers of one capture share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_SESSION_H
#define AFDO_CAPTURE_SESSION_H

#include "capture/core/address_space.h"
#include "capture/core/capture_options.h"
#include "capture/core/capture_result.h"
#include "capture/core/mapped_file.h"

/* How much of one source fell in one file.  */

struct file_share
{
  /* NO_FILE in a free slot.  */
  uint32_t file;

  uint64_t records;
  uint64_t items;

  /* How many ranges of stacks were counted.  */
  uint64_t ranges;

  /* How often a trace broke off or a burst began in it, and how many of the
     traced branches did not fit its code.  */
  uint64_t gaps;
  uint64_t mismatches;

  /* The sum of the records' periods.  */
  uint64_t period;

  /* The number of the last stack that was added to RECORDS.  */
  uint64_t last_record;
};

/* What one worker has from one source.  */

struct source_counts
{
  struct capture_session *session;
  unsigned source;

  /* Only the tables are used, and RECORDED, for classes that turn out to have
     been recorded.  The tables are keyed by place, and take only places
     of counted mappings.  Both ends of a key lie in one file, except that
     either end of an edge may be ADDRESS_OUTSIDE.  */
  struct observations places;

  /* The entries of branch stacks, as branch_stack.h packs them.  */
  struct afdo_count_table runs;

  /* What stacks need to know of the code: that of each file by index, or NULL;
     one more than the enum thunk_kind at each place that was asked about; and
     what follows call chains, once there has been one.  */
  AFDO_VEC (const struct file_code *) code;
  struct afdo_count_table thunk_kinds;
  struct unwinder *unwinder;

  /* A hash table with every file that was touched, counted or not.  */
  struct file_share *shares;
  size_t n_share_slots;
  size_t n_shares;

  /* As in struct capture_source.  */
  uint64_t records;
  uint64_t items;
  uint64_t drops[N_DROP_REASONS];
  uint64_t gaps;
  bool timed;

  /* The counters of call chains.  */
  uint64_t counters[N_COUNTERS];
};

/* What belongs to one thread.  */

struct capture_worker
{
  struct capture_session *session;

  /* By source index; NULL where there is nothing yet.  */
  AFDO_VEC (struct source_counts *) counts;

  uint64_t counters[N_COUNTERS];
  struct mapping_cache mappings;
};

/* What a capture says of the machine that recorded it.  */

struct capture_host
{
  /* Its EM_* value, or 0.  */
  unsigned machine;
  bool cortex_a53;

  /* True if it has another name than this one.  */
  bool remote;
};

/* The reading of one capture.  */

struct capture_session
{
  /* The capture's name, for messages.  */
  const char *name;

  /* When its file was last written, or zero for a pipe.  */
  struct timespec written;

  const struct capture_options *options;
  struct afdo_diagnostics *diag;

  /* What adds up all the captures, and its answer to which binary a file will
     most likely be matched with, which may be NULL.  Any thread may ask.  */
  struct collector *collector;
  const struct elf_image *(*likely_binary) (
    const struct capture_session *session, const struct mapped_file *file);

  /* The kinds of AUX data that can be read, up to a null pointer.  */
  const struct trace_decoder *const *decoders;

  /* The number of threads for this capture.  */
  unsigned jobs;

  /* JOBS of them; NULL until capture_session_worker is called.  */
  struct capture_worker **workers;

  /* The counts of them all.  The lock of FILES is held to add to this.  */
  AFDO_VEC (struct source_counts *) counts;

  struct capture_host host;

  /* True if a text gave offsets in mere memory, which cannot be placed.  */
  _Atomic bool has_memory_offsets;

  struct mapped_files files;
  struct address_spaces *spaces;

  /* The names are filled in by the time the reader returns.  The workers hold
     the numbers until capture_session_sum.  */
  capture_source_vec sources;

  capture_event_vec events;
  capture_fit_vec fits;

  /* The counters of the thread that goes through the capture in order.  */
  uint64_t counters[N_COUNTERS];

  /* The bytes that all sessions have dealt with, and their total size, which
     is 0 if unknown.  */
  _Atomic uint64_t *bytes_done;
  uint64_t bytes_total;
};

/* Give SESSION, whose JOBS is set, its empty tables.  */
extern void capture_session_start (struct capture_session *session);
extern void capture_session_free (struct capture_session *session);

/* Forget all that has been read into SESSION but its files and mappings.  */
extern void capture_session_forget_counts (struct capture_session *session);

/* Add up the numbers of the workers in the counters, sources and files of
   SESSION, which has been read.  */
extern void capture_session_sum (struct capture_session *session);

/* Add a source of EVIDENCE to SESSION, and return its index.  No worker may
   be running.  The session frees the strings that the caller gives it.  */
extern unsigned capture_session_add_source (struct capture_session *session,
					    enum evidence evidence);

/* Return worker number INDEX, with its mapping cache brought up to date.
   Call this at the start of each task.  */
extern struct capture_worker *
capture_session_worker (struct capture_session *session, unsigned index);

/* Note that BYTES more of the capture are dealt with.  Any thread may.  */
extern void capture_session_advance (struct capture_session *session,
				     uint64_t bytes);

/* Like capture_worker_counts, where there are none yet.  */
extern struct source_counts *
capture_worker_add_counts (struct capture_worker *worker, unsigned source);

/* Return what WORKER has from source number SOURCE.  It does not move.  */

static inline struct source_counts *
capture_worker_counts (struct capture_worker *worker, unsigned source)
{
  return source < worker->counts.length && worker->counts.items[source]
	   ? worker->counts.items[source]
	   : capture_worker_add_counts (worker, source);
}

/* Give COUNTS new, empty shares, and clear its numbers.  */
extern void source_counts_start_counters (struct source_counts *counts);

/* Like source_counts_share, for a FILE that is not in its first slot.  */
extern struct file_share *
source_counts_find_share (struct source_counts *counts, uint32_t file);

/* Return the share of FILE in COUNTS.  It lasts until the next call.  */

static inline struct file_share *
source_counts_share (struct source_counts *counts, uint32_t file)
{
  struct file_share *share
    = &counts->shares[file & (counts->n_share_slots - 1)];

  return share->file == file ? share : source_counts_find_share (counts, file);
}

/* Credit a record of one item and of PERIOD to MAPPING's file, or drop it if
   that is a hole.  Return true if its places should be counted.  RECORDS and
   ITEMS of COUNTS are the caller's to raise.  */

static inline bool
source_counts_credit (struct source_counts *counts,
		      const struct mapping *mapping, uint64_t period)
{
  if (mapping->file == NO_FILE)
    {
      counts->drops[mapping->kernel ? DROP_KERNEL : DROP_UNMAPPED]++;
      return false;
    }

  struct file_share *share = source_counts_share (counts, mapping->file);
  share->records++;
  share->items++;
  share->period = afdo_saturating_add (share->period, period);
  return mapping->counted;
}

/* Note in COUNTS that a record of N_ITEMS is of an unwanted process.  */

static inline void
source_counts_leave_out (struct source_counts *counts, uint64_t n_items)
{
  counts->records++;
  counts->items += n_items;
  counts->drops[DROP_OTHER_PROCESS] += n_items;
}

/* Add a branch of WEIGHT at TIME to TABLE, which is keyed by place.  It goes
   from the address FROM in SOURCE to the address TO in TARGET.  */
extern void count_edge (struct afdo_count_table *table,
			const struct mapping *source, uint64_t from,
			const struct mapping *target, uint64_t to,
			uint64_t weight, uint64_t time);

/* Add to COUNTS some sampled loads at PLACE, each of which stands for PERIOD.
   MET has their sums, by enum afdo_code_event.  */
extern void count_loads (struct source_counts *counts, uint64_t place,
			 const uint64_t *met, uint64_t period);

#endif /* AFDO_CAPTURE_SESSION_H */
