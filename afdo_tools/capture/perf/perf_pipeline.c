/* Reading a perf.data file once, on all threads.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A sample means something only once the mappings of its time are known, and
   they may come after it: perf empties the buffers of the processors in turn,
   and marks the end of each such round.  Whatever happened before a record
   has been written by the end of the next round.

   So threads take turns to read a block and scan it for mappings, and the
   block then waits in a window until two rounds have ended.  After that any
   thread may count its samples.  Nothing is sorted, since the address spaces
   can be asked about any time.

   The window is bounded, and a capture may have huge rounds or none.  A file
   then has its blocks counted early.  If a record does turn up that could
   have mattered, counting stops, and once all the mappings are known the file
   is read again.  A pipe cannot be, so its blocks wait in a temporary file.

   The AUX payloads of a pipe wait like blocks, and are decoded in batches.
   Those of a file stay where they are, until the end unless the records that
   go with them pile up.  */

#include "capture/perf/perf_reader.h"

#include "capture/perf/tuning.h"
#include "support/parallel.h"
#include "support/sorted_search.h"

/* A queue.  */

struct block_list
{
  struct sample_block *first;
  struct sample_block *last;
};

struct waiting_payload
{
  struct stored_bytes bytes;

  /* The position after it, the round markers before it, and the latest time
     that the capture had reached.  */
  uint64_t position;
  uint64_t n_rounds;
  uint64_t when;
};

/* The thread that holds the LOCK may scan, and owns the other fields.  */

struct pipeline
{
  struct perf_reader *reader;
  pthread_mutex_t lock;
  bool at_end;
  bool failed;

  /* The blocks that wait, how many of them do so in their own memory, and
     those that are due to be counted.  */
  struct block_list window;
  size_t n_in_memory;
  struct block_list due;
  AFDO_VEC (uint8_t *) spare_memory;

  /* The first N_DUE of these, with DUE_BYTES in all, need wait no longer.  */
  AFDO_VEC (struct waiting_payload) payloads;
  size_t n_due;
  uint64_t due_bytes;
};

/* Add BLOCK to the end of LIST.  */

static void
list_push (struct block_list *list, struct sample_block *block)
{
  block->next = NULL;
  *(list->first ? &list->last->next : &list->first) = block;
  list->last = block;
}

/* Remove the first block of LIST and return it, or NULL.  */

static struct sample_block *
list_pop (struct block_list *list)
{
  struct sample_block *block = list->first;

  if (block)
    list->first = block->next;
  return block;
}

/* Free BLOCK, and keep its memory in PIPELINE for another one.  */

static void
recycle (struct pipeline *pipeline, struct sample_block *block)
{
  byte_store_release (&pipeline->reader->file.store, &block->stored);
  if (block->block.memory)
    AFDO_VEC_PUSH (pipeline->spare_memory, block->block.memory);
  AFDO_VEC_FREE (block->missing_times);
  free (block);
}

/* Return true if what ended at POSITION, after N_ROUNDS markers, has waited
   long enough for READER.  */

static bool
is_due (const struct perf_reader *reader, uint64_t position, uint64_t n_rounds)
{
  uint64_t waited = reader->position - position;

  if (reader->position - reader->round_position > LONGEST_ROUND)
    return waited > MARKERLESS_WAIT;
  return waited > SHORTEST_WAIT && reader->n_rounds >= n_rounds + 2;
}

/* Let go of the blocks in the window of PIPELINE that need not or cannot wait.
   If it is still too full, put the records of the newest aside.  */

static bool
release_blocks (struct pipeline *pipeline)
{
  struct perf_reader *reader = pipeline->reader;
  struct perf_file *file = &reader->file;
  struct sample_block *block;

  while (
    (block = pipeline->window.first)
    && (pipeline->at_end || reader->second_pass
	|| (file->input->seekable && pipeline->n_in_memory > WINDOW_BLOCKS)
	|| is_due (reader, block->position + block->block.records.size,
		   block->n_rounds)))
    {
      reader->horizon = MAX (reader->horizon, block->last_sample);
      pipeline->n_in_memory -= block->block.memory != NULL;
      list_push (&pipeline->due, list_pop (&pipeline->window));
    }
  if (pipeline->n_in_memory <= WINDOW_BLOCKS)
    return true;

  block = pipeline->window.last;
  const struct afdo_cursor *records = &block->block.records;
  if (!byte_store_reserve (&file->store, records->size, &block->stored)
      || !stored_bytes_write (&block->stored, 0, records->data, records->size))
    return byte_store_failed (file->input->name, file->diag);
  AFDO_VEC_PUSH (pipeline->spare_memory, block->block.memory);
  block->block.memory = NULL;
  pipeline->n_in_memory--;
  return true;
}

/* Have the oldest N payloads of PIPELINE counted, and let go of them.  They
   may be the LAST.  */

static bool
decode_payloads (struct pipeline *pipeline, size_t n, bool last)
{
  struct perf_reader *reader = pipeline->reader;

  pthread_rwlock_wrlock (&reader->counting);
  bool ok = aux_reader_decode (reader->aux, n, last);
  pthread_rwlock_unlock (&reader->counting);
  for (size_t i = 0; i < n; i++)
    byte_store_release (&reader->file.store,
			&pipeline->payloads.items[i].bytes);
  AFDO_VEC_DROP_FIRST (pipeline->payloads, n);
  reader->n_undecoded = pipeline->n_due = pipeline->due_bytes = 0;
  return ok;
}

/* Decode the payloads of PIPELINE that are due, if it is time to.  */

static bool
decode_due_payloads (struct pipeline *pipeline)
{
  struct perf_reader *reader = pipeline->reader;
  const struct waiting_payload *payloads = pipeline->payloads.items;
  bool seekable = reader->file.input->seekable;
  size_t n;

  for (n = pipeline->n_due;
       n < pipeline->payloads.length
       && is_due (reader, payloads[n].position, payloads[n].n_rounds);
       n++)
    pipeline->due_bytes += payloads[n].bytes.size;
  pipeline->n_due = n;
  if (n == 0 || reader->session->options->listing
      || (reader->n_undecoded < TRACE_RECORD_BATCH
	  && (seekable || pipeline->due_bytes < PAYLOAD_BATCH)))
    return true;
  if (seekable)
    {
      uint64_t now = AFDO_VEC_LAST (pipeline->payloads).when;
      if (now <= reader->delay)
	return true;
      n = MIN (n, COUNT_UP_TO (pipeline->payloads, when, now - reader->delay));
      if (n == 0 || payloads[n - 1].when == 0)
	return true;
      reader->trace_horizon = payloads[n - 1].when;
    }
  return decode_payloads (pipeline, n, false);
}

/* Hand PAYLOAD to the decoder of PIPELINE, and decode those that are due.  */

static bool
take_payload (struct pipeline *pipeline, const struct aux_payload *payload)
{
  struct perf_reader *reader = pipeline->reader;
  uint64_t when
    = reader->file.events.timed ? reader->latest_time : reader->position;

  AFDO_VEC_PUSH (pipeline->payloads,
		 (struct waiting_payload){
		   payload->bytes, reader->position + payload->bytes.size,
		   reader->n_rounds, when });
  reader->position += payload->bytes.size;
  reader->n_undecoded++;
  return aux_reader_add_payload (reader->aux, payload, when)
	 && decode_due_payloads (pipeline);
}

/* Read the next records of PIPELINE into BLOCK, and scan them.  */

static bool
fill_block (struct pipeline *pipeline, struct sample_block *block)
{
  struct perf_reader *reader = pipeline->reader;
  struct aux_payload *payload = &block->block.payload;
  uint64_t reported = reader->file.bytes_read;

  if (!perf_file_read_block (&reader->file, &block->block))
    return false;
  block->position = reader->position;
  reader->position += block->block.records.size;

  bool ok = perf_reader_scan (reader, block);
  reader->session->counters[COUNTER_AUX_BYTES] += payload->bytes.size;
  if (ok && block->block.has_payload && reader->aux
      && !reader->needs_second_pass)
    {
      /* The decoder reports the progress for these bytes.  */
      reported += payload->bytes.size;
      ok = take_payload (pipeline, payload);
    }
  else
    {
      reader->position += payload->bytes.size;
      byte_store_release (&reader->file.store, &payload->bytes);
    }
  if (!reader->second_pass && reader->file.bytes_read > reported)
    capture_session_advance (reader->session,
			     reader->file.bytes_read - reported);
  return ok;
}

/* Read one more block into the window of PIPELINE.  */

static bool
advance (struct pipeline *pipeline)
{
  struct perf_reader *reader = pipeline->reader;
  struct sample_block *block = XCNEW (struct sample_block);

  if (pipeline->spare_memory.length != 0)
    block->block.memory
      = pipeline->spare_memory.items[--pipeline->spare_memory.length];

  bool ok = fill_block (pipeline, block);
  pipeline->at_end = block->block.records.size == 0;
  if (pipeline->at_end)
    address_spaces_freeze (reader->session->spaces);
  if (ok && block->has_samples && !reader->needs_second_pass)
    {
      list_push (&pipeline->window, block);
      pipeline->n_in_memory++;
    }
  else
    recycle (pipeline, block);
  return ok && (reader->needs_second_pass || release_blocks (pipeline));
}

/* Count the samples of BLOCK as worker number WORKER of READER.  */

static bool
count_block (struct perf_reader *reader, const struct sample_block *block,
	     unsigned worker)
{
  struct afdo_cursor records = block->block.records;
  uint8_t *buffer = block->stored.size ? xmalloc (records.size) : NULL;

  if (buffer)
    records.data = stored_bytes_read (&block->stored, 0, records.size, buffer);
  if (records.data)
    {
      pthread_rwlock_rdlock (&reader->counting);
      perf_reader_count (reader, block, records,
			 capture_session_worker (reader->session, worker));
      pthread_rwlock_unlock (&reader->counting);
    }
  else
    byte_store_failed (reader->session->name, reader->session->diag);
  free (buffer);
  return records.data != NULL;
}

/* Scan a block and count one, as worker number WORKER, until the pipeline
   CONTEXT is done.  */

static bool
run_thread (void *context, unsigned worker, size_t index ATTRIBUTE_UNUSED)
{
  struct pipeline *pipeline = context;

  pthread_mutex_lock (&pipeline->lock);
  while (!pipeline->failed && (!pipeline->at_end || pipeline->due.first))
    {
      pipeline->failed = !pipeline->at_end && !advance (pipeline);

      struct sample_block *block = list_pop (&pipeline->due);
      if (!block)
	continue;
      pthread_mutex_unlock (&pipeline->lock);
      bool counted = count_block (pipeline->reader, block, worker);
      pthread_mutex_lock (&pipeline->lock);
      pipeline->failed |= !counted;
      recycle (pipeline, block);
    }
  pthread_mutex_unlock (&pipeline->lock);
  return true;
}

bool
perf_reader_run (struct perf_reader *reader)
{
  struct pipeline pipeline
    = { .reader = reader, .lock = PTHREAD_MUTEX_INITIALIZER };
  unsigned n_threads = MIN (reader->session->jobs, MAX_COUNTING_THREADS);
  struct sample_block *block;

  afdo_parallel_for (n_threads, n_threads, run_thread, &pipeline);
  while ((block = list_pop (&pipeline.due) ?: list_pop (&pipeline.window)))
    recycle (&pipeline, block);
  AFDO_VEC_FOR_EACH (memory, pipeline.spare_memory)
    free (*memory);
  AFDO_VEC_FREE (pipeline.spare_memory);

  /* Through a pipe, the names of the events have only now come.  */
  bool ok
    = !pipeline.failed && perf_file_read_features (&reader->file)
      && (!reader->aux || reader->needs_second_pass
	  || decode_payloads (&pipeline, pipeline.payloads.length, true));
  AFDO_VEC_FOR_EACH (payload, pipeline.payloads)
    byte_store_release (&reader->file.store, &payload->bytes);
  AFDO_VEC_FREE (pipeline.payloads);
  return ok;
}
