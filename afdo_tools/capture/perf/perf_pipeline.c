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
   then has its blocks counted early.  If a mapping does turn up that could
   have mattered, counting stops, and once all the mappings are known the file
   is read again.  A pipe cannot be, so its blocks wait in a temporary file.

   The AUX payloads of a pipe wait like blocks, and are decoded in batches.
   Those of a file stay where they are, until the end unless the records that
   go with them pile up.  */

#include "capture/perf/perf_reader.h"

#include "support/parallel.h"
#include "support/sorted_search.h"

/* Everything waits for at least this many more bytes, whatever the markers
   say, which makes small captures immune to wrong ones.  */
#define SHORTEST_WAIT (2 << 20)

/* The most blocks that wait in their own memory.  */
#define WINDOW_BLOCKS 32

/* A pipe that has gone this far without a marker has none, and nothing in it
   waits for more than MARKERLESS_WAIT bytes.  */
#define LONGEST_ROUND (256 << 20)
#define MARKERLESS_WAIT (12 << 20)

/* Payloads are decoded when this many of their bytes are due.  */
#define PAYLOAD_BATCH (8 << 20)

/* Those of a file, when the decoder holds this many records.  */
#define TRACE_RECORD_BATCH 16384

/* One thread reads at a time, and cannot keep more than these busy.  */
#define MAX_COUNTING_THREADS 8

struct block_list
{
  struct sample_block *first;
  struct sample_block *last;
  size_t length;
};

struct waiting_payload
{
  struct stored_bytes bytes;

  /* The position after it, and the round markers before it.  */
  uint64_t position;
  uint64_t n_rounds;

  /* The latest time that the capture had reached.  */
  uint64_t when;
};

struct pipeline
{
  struct perf_reader *reader;
  unsigned n_threads;

  /* True when the mappings are all known, and only samples are wanted.  */
  bool second_pass;

  /* These belong to the thread that scans.  N_STORED blocks of the WINDOW have
     been put aside.  The first N_DUE payloads, with DUE_BYTES in all, need
     wait no longer.  */
  struct block_list window;
  size_t n_stored;
  AFDO_VEC (uint8_t *) spare_memory;
  AFDO_VEC (struct waiting_payload) payloads;
  size_t n_due;
  uint64_t due_bytes;
  uint64_t bytes_reported;

  /* The lock guards the rest.  */
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct block_list ready;
  struct block_list counted;
  bool scanning;
  bool scanned_all;
  bool failed;
};

static void
list_push (struct block_list *list, struct sample_block *block)
{
  block->next = NULL;
  *(list->first ? &list->last->next : &list->first) = block;
  list->last = block;
  list->length++;
}

static struct sample_block *
list_pop (struct block_list *list)
{
  struct sample_block *block = list->first;

  list->first = block->next;
  list->length--;
  return block;
}

/* Keep the memory of BLOCK for another one.  */

static void
take_memory (struct pipeline *pipeline, struct sample_block *block)
{
  if (block->block.memory)
    AFDO_VEC_PUSH (pipeline->spare_memory, block->block.memory);
  block->block.memory = NULL;
}

static void
recycle (struct pipeline *pipeline, struct sample_block *block)
{
  byte_store_release (&pipeline->reader->file.store, &block->stored);
  take_memory (pipeline, block);
  free (block);
}

static void
recycle_all (struct pipeline *pipeline, struct block_list *list)
{
  while (list->first)
    recycle (pipeline, list_pop (list));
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

/* Move the blocks of the window that are due, or ALL of them, to DUE.  */

static void
release_blocks (struct pipeline *pipeline, bool all, struct block_list *due)
{
  struct perf_reader *reader = pipeline->reader;
  struct block_list *window = &pipeline->window;

  while (window->first)
    {
      const struct sample_block *block = window->first;
      if (!all
	  && !(reader->file.input->seekable && window->length > WINDOW_BLOCKS)
	  && !is_due (reader, block->position + block->block.records.size,
		      block->n_rounds))
	break;
      reader->horizon = MAX (reader->horizon, block->last_sample);
      pipeline->n_stored -= block->stored.size != 0;
      list_push (due, list_pop (window));
    }
}

/* Put the records of BLOCK, which is in the window, aside.  */

static bool
store_block (struct pipeline *pipeline, struct sample_block *block)
{
  struct perf_file *file = &pipeline->reader->file;
  const struct afdo_cursor *records = &block->block.records;

  if (!byte_store_reserve (&file->store, records->size, &block->stored)
      || !stored_bytes_write (&block->stored, 0, records->data, records->size))
    return byte_store_failed (file->input->name, file->diag);
  take_memory (pipeline, block);
  pipeline->n_stored++;
  return true;
}

/* Have the decoder count the oldest N payloads, and let go of them.  */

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
  pipeline->n_due = 0;
  pipeline->due_bytes = 0;
  return ok;
}

/* Decode the payloads that are due, if it is time to.  */

static bool
decode_due_payloads (struct pipeline *pipeline)
{
  struct perf_reader *reader = pipeline->reader;
  size_t n = pipeline->n_due;

  if (n == 0 || reader->session->options->listing
      || (reader->n_undecoded < TRACE_RECORD_BATCH
	  && (reader->file.input->seekable
	      || pipeline->due_bytes < PAYLOAD_BATCH)))
    return true;
  if (reader->file.input->seekable)
    {
      uint64_t now = AFDO_VEC_LAST (pipeline->payloads).when;
      if (reader->delay == UINT64_MAX || now < reader->delay)
	return true;
      n = MIN (n, COUNT_UP_TO (pipeline->payloads, when, now - reader->delay));
      if (n == 0)
	return true;
      reader->trace_horizon = MAX (pipeline->payloads.items[n - 1].when, 1);
    }
  reader->n_undecoded = 0;
  return decode_payloads (pipeline, n, false);
}

/* Hand PAYLOAD to the decoder, and decode those that are due.  */

static bool
take_payload (struct pipeline *pipeline, struct aux_payload *payload)
{
  struct perf_reader *reader = pipeline->reader;
  uint64_t when
    = reader->file.events.timed ? reader->latest_time : reader->position;

  reader->position += payload->bytes.size;
  if (!pipeline->second_pass)
    reader->session->counters[COUNTER_AUX_BYTES] += payload->bytes.size;
  if (!reader->aux || pipeline->second_pass || reader->decoded_early)
    {
      byte_store_release (&reader->file.store, &payload->bytes);
      return true;
    }

  /* The decoder reports the progress for these bytes.  */
  pipeline->bytes_reported += payload->bytes.size;
  AFDO_VEC_PUSH (pipeline->payloads,
		 (struct waiting_payload){ payload->bytes, reader->position,
					   reader->n_rounds, when });
  reader->n_undecoded++;
  if (!aux_reader_add_payload (reader->aux, payload, when))
    return false;

  for (const struct waiting_payload *next
       = &pipeline->payloads.items[pipeline->n_due];
       pipeline->n_due < pipeline->payloads.length
       && is_due (reader, next->position, next->n_rounds);
       next++, pipeline->n_due++)
    pipeline->due_bytes += next->bytes.size;
  return decode_due_payloads (pipeline);
}

static void
report_progress (struct pipeline *pipeline)
{
  uint64_t bytes_read = pipeline->reader->file.bytes_read;

  if (!pipeline->second_pass && bytes_read > pipeline->bytes_reported)
    {
      capture_session_advance (pipeline->reader->session,
			       bytes_read - pipeline->bytes_reported);
      pipeline->bytes_reported = bytes_read;
    }
}

/* Read the next records into BLOCK, and scan them.  */

static bool
fill_block (struct pipeline *pipeline, struct sample_block *block)
{
  struct perf_reader *reader = pipeline->reader;
  struct perf_block *contents = &block->block;

  if (pipeline->spare_memory.length != 0)
    contents->memory
      = pipeline->spare_memory.items[--pipeline->spare_memory.length];
  if (!perf_file_read_block (&reader->file, contents))
    return false;
  block->position = reader->position;
  reader->position += contents->records.size;

  bool ok = perf_reader_scan (reader, block, pipeline->second_pass);
  if (contents->has_payload && ok)
    ok = take_payload (pipeline, &contents->payload);
  else if (contents->has_payload)
    byte_store_release (&reader->file.store, &contents->payload.bytes);
  report_progress (pipeline);
  return ok;
}

/* Return true if what has been counted of READER's file is void.  */

static bool
needs_second_pass (const struct perf_reader *reader)
{
  return reader->n_late != 0 && reader->file.input->seekable;
}

/* Read one more block.  Add the blocks that can now be counted to DUE, and set
 *AT_END if there are no more.  */

static bool
advance (struct pipeline *pipeline, struct block_list *due, bool *at_end)
{
  struct perf_reader *reader = pipeline->reader;
  struct block_list *window = &pipeline->window;
  struct sample_block *block = XCNEW (struct sample_block);
  bool ok = fill_block (pipeline, block);

  *at_end = block->block.records.size == 0;
  if (*at_end)
    address_spaces_freeze (reader->session->spaces);
  if (ok && block->has_samples && !needs_second_pass (reader))
    list_push (window, block);
  else
    recycle (pipeline, block);
  if (!ok || needs_second_pass (reader))
    return ok;

  release_blocks (pipeline, *at_end || pipeline->second_pass, due);
  return window->length - pipeline->n_stored <= WINDOW_BLOCKS
	 || store_block (pipeline, window->last);
}

/* Take a turn at scanning.  This and the next are entered and left with the
   lock held.  */

static void
scan_turn (struct pipeline *pipeline)
{
  struct block_list counted = pipeline->counted, due = { 0 };
  bool at_end;

  pipeline->counted = (struct block_list){ 0 };
  pipeline->scanning = true;
  pthread_mutex_unlock (&pipeline->lock);

  recycle_all (pipeline, &counted);
  bool ok = advance (pipeline, &due, &at_end);

  pthread_mutex_lock (&pipeline->lock);
  pipeline->scanning = false;
  pipeline->scanned_all = at_end;
  pipeline->failed |= !ok;
  if (at_end || !ok || due.length > 1)
    pthread_cond_broadcast (&pipeline->changed);
  else if (due.length == 1)
    pthread_cond_signal (&pipeline->changed);
  while (due.first)
    list_push (&pipeline->ready, list_pop (&due));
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

  bool ok
    = records.data
      || byte_store_failed (reader->session->name, reader->session->diag);
  if (ok)
    {
      pthread_rwlock_rdlock (&reader->counting);
      perf_reader_count (reader, block, records,
			 capture_session_worker (reader->session, worker));
      pthread_rwlock_unlock (&reader->counting);
    }
  free (buffer);
  return ok;
}

/* Take a turn at counting, as worker number WORKER.  */

static void
count_turn (struct pipeline *pipeline, unsigned worker)
{
  struct sample_block *block = list_pop (&pipeline->ready);

  pthread_mutex_unlock (&pipeline->lock);
  bool ok = count_block (pipeline->reader, block, worker);
  pthread_mutex_lock (&pipeline->lock);

  list_push (&pipeline->counted, block);
  if (!ok)
    {
      pipeline->failed = true;
      pthread_cond_broadcast (&pipeline->changed);
    }
}

/* Scan and count until the pipeline CONTEXT is done.  Scanning goes first as
   long as few blocks are ready, since only one thread can do it.  */

static bool
run_thread (void *context, unsigned worker, size_t index ATTRIBUTE_UNUSED)
{
  struct pipeline *pipeline = context;

  pthread_mutex_lock (&pipeline->lock);
  while (!pipeline->failed
	 && (!pipeline->scanned_all || pipeline->ready.first))
    if (!pipeline->scanning && !pipeline->scanned_all
	&& pipeline->ready.length < 2 * pipeline->n_threads - 1)
      scan_turn (pipeline);
    else if (pipeline->ready.first)
      count_turn (pipeline, worker);
    else
      pthread_cond_wait (&pipeline->changed, &pipeline->lock);
  bool ok = !pipeline->failed;
  pthread_mutex_unlock (&pipeline->lock);
  return ok;
}

/* Go through the records once.  */

static bool
run_pass (struct pipeline *pipeline)
{
  struct perf_reader *reader = pipeline->reader;

  reader->position = reader->latest_change = 0;
  pipeline->scanned_all = false;
  bool ok = afdo_parallel_for (pipeline->n_threads, pipeline->n_threads,
			       run_thread, pipeline);
  recycle_all (pipeline, &pipeline->window);
  recycle_all (pipeline, &pipeline->ready);
  recycle_all (pipeline, &pipeline->counted);
  AFDO_VEC_FOR_EACH (memory, pipeline->spare_memory)
    free (*memory);
  AFDO_VEC_FREE (pipeline->spare_memory);
  perf_file_rewind (&reader->file);
  return ok;
}

bool
perf_reader_run (struct perf_reader *reader)
{
  struct capture_session *session = reader->session;
  struct pipeline pipeline
    = { .reader = reader,
	.n_threads = MIN (session->jobs, MAX_COUNTING_THREADS),
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER };

  bool ok = run_pass (&pipeline);
  session->counters[COUNTER_BYTES]
    = reader->file.data_start + reader->file.bytes_read;

  /* A second pass would forget what the decoder has counted.  */
  reader->decoded_early |= needs_second_pass (reader) && reader->trace_horizon;
  if (ok && needs_second_pass (reader) && !reader->decoded_early)
    {
      capture_session_reset_workers (session);
      reader->n_late = 0;
      pipeline.second_pass = true;
      ok = run_pass (&pipeline);
    }

  /* Through a pipe, the names of the events have only now come.  */
  ok = ok && perf_file_read_features (&reader->file)
       && (!reader->aux || reader->decoded_early
	   || decode_payloads (&pipeline, pipeline.payloads.length, true));
  AFDO_VEC_FOR_EACH (payload, pipeline.payloads)
    byte_store_release (&reader->file.store, &payload->bytes);
  AFDO_VEC_FREE (pipeline.payloads);
  return ok;
}
