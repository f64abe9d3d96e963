/* The state that the readers of one capture share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/capture_session.h"

#include <stdatomic.h>

#define FIRST_SHARE_SLOTS 8

void
capture_session_start (struct capture_session *session)
{
  session->workers = XCNEWVEC (struct capture_worker *, session->jobs);
  session->spaces = address_spaces_new ();
  mapped_files_start (&session->files);
  address_spaces_set_reviser (session->spaces, session->revise_memory,
			      session);
}

static void
free_counts (struct source_counts *counts)
{
  observations_free (&counts->places);
  afdo_count_table_free (&counts->runs);
  if (counts->free_stack_state)
    counts->free_stack_state (counts);
  free (counts->shares);
  free (counts);
}

void
capture_session_reset_workers (struct capture_session *session)
{
  for (unsigned i = 0; i < session->jobs; i++)
    {
      struct capture_worker *worker = session->workers[i];
      if (!worker)
	continue;
      AFDO_VEC_FOR_EACH (counts, worker->counts)
	if (*counts)
	  free_counts (*counts);
      AFDO_VEC_FREE (worker->counts);
      free (worker);
      session->workers[i] = NULL;
    }
}

void
capture_session_free (struct capture_session *session)
{
  capture_session_reset_workers (session);
  free (session->workers);
  address_spaces_free (session->spaces);
  mapped_files_free (&session->files);
  capture_lists_free (&session->sources, &session->events, &session->fits);
}

void
capture_session_restart (struct capture_session *session)
{
  capture_session_free (session);
  memset (session->counters, 0, sizeof session->counters);
  capture_session_start (session);
}

unsigned
capture_session_add_source (struct capture_session *session,
			    enum evidence evidence)
{
  AFDO_VEC_PUSH (session->sources,
		 (struct capture_source){ .evidence = evidence });
  return session->sources.length - 1;
}

struct capture_worker *
capture_session_worker (struct capture_session *session, unsigned index)
{
  if (!session->workers[index])
    session->workers[index] = XCNEW (struct capture_worker);
  session->workers[index]->session = session;
  mapping_cache_refresh (&session->workers[index]->mappings, session->spaces);
  return session->workers[index];
}

void
capture_session_advance (struct capture_session *session, uint64_t bytes)
{
  uint64_t done = atomic_fetch_add (session->bytes_done, bytes) + bytes;
  uint64_t total = session->bytes_total;

  if (session->options->progress)
    afdo_progress_update (session->options->progress, _ ("reading captures"),
			  total ? MIN (done, total) : done, total);
}

void
source_counts_start_counters (struct source_counts *counts)
{
  counts->n_share_slots = FIRST_SHARE_SLOTS;
  counts->shares = XCNEWVEC (struct file_share, counts->n_share_slots);
  counts->n_shares = counts->records = counts->items = 0;
  memset (counts->drops, 0, sizeof counts->drops);
}

struct source_counts *
capture_worker_counts (struct capture_worker *worker, unsigned source)
{
  while (worker->counts.length <= source)
    AFDO_VEC_PUSH (worker->counts, NULL);
  if (!worker->counts.items[source])
    {
      struct source_counts *counts = XCNEW (struct source_counts);
      counts->session = worker->session;
      source_counts_start_counters (counts);
      worker->counts.items[source] = counts;
    }
  return worker->counts.items[source];
}

/* Return the slot of COUNTS that has the share of FILE, or else a free one. */

static struct file_share *
share_slot (const struct source_counts *counts, uint32_t file)
{
  for (size_t i = file, step = 1;; i += step++)
    {
      struct file_share *share
	= &counts->shares[i & (counts->n_share_slots - 1)];
      if (share->file == file || share->file == NO_FILE)
	return share;
    }
}

/* Like source_counts_share, for a FILE that is not in its first slot.  */

struct file_share *
source_counts_find_share (struct source_counts *counts, uint32_t file)
{
  if (counts->n_shares >= counts->n_share_slots / 2)
    {
      struct file_share *old = counts->shares;
      size_t n_old = counts->n_share_slots;
      counts->n_share_slots *= 2;
      counts->shares = XCNEWVEC (struct file_share, counts->n_share_slots);
      for (size_t i = 0; i < n_old; i++)
	if (old[i].file != NO_FILE)
	  *share_slot (counts, old[i].file) = old[i];
      free (old);
    }

  struct file_share *share = share_slot (counts, file);
  counts->n_shares += share->file == NO_FILE;
  share->file = file;
  return share;
}

void
count_edge (struct afdo_count_table *table, const struct mapping *source,
	    uint64_t from, const struct mapping *target, uint64_t to,
	    uint64_t weight, uint64_t time)
{
  bool within = source->file == target->file;

  if (source->counted)
    afdo_count_table_add (
      table, mapping_place (source, from),
      within ? mapping_place (target, to) : ADDRESS_OUTSIDE, weight, time);
  if (target->counted && !within)
    afdo_count_table_add (table, ADDRESS_OUTSIDE, mapping_place (target, to),
			  weight, time);
}
