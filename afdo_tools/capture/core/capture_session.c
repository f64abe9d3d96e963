/* The state that the readers of one capture share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/capture_session.h"

#include "support/count_math.h"

#include <stdatomic.h>

void
capture_session_start (struct capture_session *session)
{
  session->workers = XCNEWVEC (struct capture_worker *, session->jobs);
  session->spaces = address_spaces_new ();
  mapped_files_start (&session->files);
}

void
capture_session_forget_counts (struct capture_session *session)
{
  AFDO_VEC_FOR_EACH (counts, session->counts)
    {
      observations_free (&(*counts)->places);
      afdo_count_table_free (&(*counts)->runs);
      AFDO_VEC_FREE ((*counts)->code);
      afdo_count_table_free (&(*counts)->thunk_kinds);
      free ((*counts)->unwinder);
      free ((*counts)->shares);
      free (*counts);
    }
  AFDO_VEC_FREE (session->counts);
  for (unsigned i = 0; i < session->jobs; i++)
    if (session->workers[i])
      {
	AFDO_VEC_FREE (session->workers[i]->counts);
	free (session->workers[i]);
	session->workers[i] = NULL;
      }
  capture_lists_free (&session->sources, &session->events, &session->fits);
  memset (session->counters, 0, sizeof session->counters);
}

void
capture_session_free (struct capture_session *session)
{
  capture_session_forget_counts (session);
  free (session->workers);
  address_spaces_free (session->spaces);
  mapped_files_free (&session->files);
}

void
capture_session_sum (struct capture_session *session)
{
  for (unsigned i = 0; i < session->jobs; i++)
    for (size_t j = 0; session->workers[i] && j < N_COUNTERS; j++)
      session->counters[j] += session->workers[i]->counters[j];
  AFDO_VEC_FOR_EACH (each, session->counts)
    {
      const struct source_counts *counts = *each;
      struct capture_source *source = &session->sources.items[counts->source];

      source->recorded |= counts->places.recorded;
      source->records += counts->records;
      source->items += counts->items;
      source->gaps += counts->gaps;
      source->timed |= counts->timed;
      for (size_t i = 0; i < N_DROP_REASONS; i++)
	source->drops[i] += counts->drops[i];
      for (size_t i = 0; i < N_COUNTERS; i++)
	afdo_count_add (&session->counters[i], counts->counters[i]);
      for (const struct file_share *share = counts->shares;
	   share < counts->shares + counts->n_share_slots; share++)
	if (share->file != NO_FILE)
	  {
	    session->files.list.items[share->file]->records += share->records;
	    session->files.list.items[share->file]->items += share->items;
	  }
    }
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

  afdo_progress_update (session->options->progress, _ ("reading captures"),
			total ? MIN (done, total) : done, total);
}

void
source_counts_start_counters (struct source_counts *counts)
{
  counts->n_share_slots = 8;
  counts->shares = XCNEWVEC (struct file_share, counts->n_share_slots);
  counts->n_shares = counts->records = counts->items = 0;
  memset (counts->drops, 0, sizeof counts->drops);
  memset (counts->counters, 0, sizeof counts->counters);
}

struct source_counts *
capture_worker_add_counts (struct capture_worker *worker, unsigned source)
{
  struct source_counts *counts = XCNEW (struct source_counts);

  counts->session = worker->session;
  counts->source = source;
  source_counts_start_counters (counts);
  pthread_mutex_lock (&worker->session->files.lock);
  AFDO_VEC_PUSH (worker->session->counts, counts);
  pthread_mutex_unlock (&worker->session->files.lock);
  while (worker->counts.length <= source)
    AFDO_VEC_PUSH (worker->counts, NULL);
  return worker->counts.items[source] = counts;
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

void
count_loads (struct source_counts *counts, uint64_t place, const uint64_t *met,
	     uint64_t period)
{
  for (unsigned event = AFDO_LOADS; event < AFDO_N_CODE_EVENTS; event++)
    afdo_count_table_bump (&counts->places.loads, place, event,
			   afdo_count_scale (met[event], period, 1));
}
