/* Reading the output of perf script into counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each thread takes the next chunk of whole samples from the scanner, and
   parses it by itself.  Then it waits until the chunks before have had their
   turn, and has its own: it takes in the mappings and all else that depends on
   the order of the lines.  That is quick.  Last it counts the samples, by
   itself again.  So the result does not depend on the number of threads.  */

#include "capture/script/script_reader.h"

#include "binary/elf_image.h"
#include "capture/script/script_parse.h"
#include "capture/text/text_reader.h"
#include "support/parallel.h"

struct pipeline
{
  /* This guards the scanner, and the number of chunks that it has given.  */
  pthread_mutex_t taking;
  struct text_scanner *scanner;
  uint64_t n_taken;

  /* This guards the reader, and the number of chunks that have had a turn.  */
  pthread_mutex_t turn;
  pthread_cond_t turn_over;
  struct script_reader *reader;
  uint64_t n_settled;

  _Atomic bool failed;
};

/* Give WORKER, which has INDEX, the next chunk of PIPELINE, and let that have
   its turn.  Return true if there is one to be counted.  Its bad line, if it
   has one, is told only then, so that the first of the text is.  */

static bool
next_chunk (struct pipeline *pipeline, struct script_worker *worker,
	    size_t index)
{
  struct capture_session *session = pipeline->reader->session;
  struct script_chunk *chunk = &worker->chunk;

  pthread_mutex_lock (&pipeline->taking);
  bool taken
    = !pipeline->failed
      && text_scanner_take (pipeline->scanner, script_find_cut, &chunk->block);
  uint64_t number = pipeline->n_taken;
  pipeline->n_taken += taken;
  pthread_mutex_unlock (&pipeline->taking);
  if (!taken)
    return false;

  worker->shared = capture_session_worker (session, index);
  script_chunk_clear (chunk);
  script_parse_chunk (chunk);

  pthread_mutex_lock (&pipeline->turn);
  while (pipeline->n_settled != number)
    pthread_cond_wait (&pipeline->turn_over, &pipeline->turn);
  bool ok = !pipeline->failed && script_follow_records (worker)
	    && (!chunk->diag.error
		|| afdo_fail (session->diag, "%s", chunk->diag.error))
	    && script_settle_events (worker) && script_settle_layout (worker);
  pipeline->failed = !ok;
  pipeline->n_settled++;
  pthread_cond_broadcast (&pipeline->turn_over);
  pthread_mutex_unlock (&pipeline->turn);
  return ok;
}

/* Be worker number INDEX of the pipeline CONTEXT.  */

static bool
work (void *context, unsigned thread ATTRIBUTE_UNUSED, size_t index)
{
  struct pipeline *pipeline = context;
  struct script_worker worker = { .reader = pipeline->reader };
  struct script_counters *sums = &pipeline->reader->counters;

  while (next_chunk (pipeline, &worker, index))
    AFDO_VEC_FOR_EACH (sample, worker.chunk.samples)
      if (sample->repeats != 0)
	script_count_sample (&worker, sample);

  pthread_mutex_lock (&pipeline->turn);
  sums->wanted += worker.counters.wanted;
  sums->stacks += worker.counters.stacks;
  sums->placed += worker.counters.placed;
  sums->nameless += worker.counters.nameless;
  sums->ambiguous += worker.counters.ambiguous;
  pthread_mutex_unlock (&pipeline->turn);

  script_chunk_free (&worker.chunk);
  AFDO_VEC_FREE (worker.biases);
  AFDO_VEC_FREE (worker.events);
  AFDO_VEC_FREE (worker.dsos);
  return true;
}

/* Say what is wrong if READER could not tell whose its samples were, or where.
 */

static bool
check_samples (const struct script_reader *reader)
{
  const struct capture_session *session = reader->session;
  const struct script_counters *n = &reader->counters;

  if (session->options->n_pids != 0 && session->events.length != 0
      && !reader->has_tasks)
    return afdo_fail (session->diag,
		      _ ("%s: this perf script output names no processes for "
			 "--pid to choose among; add pid to its fields (-F)"),
		      session->name);
  if (reader->n_of_threads != 0 && !reader->layout.has_task_records)
    return afdo_fail (session->diag,
		      _ ("%s: --pid cannot choose among %" PRIu64 " samples "
			 "whose ID may be that of a thread; give perf script "
			 "both the fields pid and tid (-F +pid), or "
			 "--show-task-events"),
		      session->name, reader->n_of_threads);
  if (n->ambiguous > n->wanted / SAMPLES_PER_UNKNOWN)
    return afdo_fail (session->diag,
		      _ ("%s: the process of %" PRIu64 " samples is not "
			 "known, and another program had the binary's "
			 "addresses; add pid to the fields of perf script "
			 "(-F), and --show-task-events"),
		      session->name, n->ambiguous);
  if (n->nameless > n->stacks)
    return afdo_fail (session->diag,
		      _ ("%s: the call chains have offsets in files that they "
			 "do not name; add dso to the fields of perf script "
			 "(-F), or leave the chains out with -G"),
		      session->name);

  /* If the text names only other files, the binary simply did not run.  */
  if (!reader->layout.has_mappings && reader->image && n->wanted != 0
      && n->placed == 0
      && (reader->layout.binary_file != NO_FILE
	  || session->files.list.length <= 1))
    return afdo_fail (
      session->diag,
      _ ("%s: no sample fits %s, and there are no mappings to "
	 "say where that was loaded; add --show-mmap-events to "
	 "perf script, and give the build that ran"),
      session->name, elf_image_path (reader->image));
  return true;
}

static bool
read_script (struct capture_session *session, struct text_scanner *scanner)
{
  struct script_reader reader = { .session = session };
  struct pipeline pipeline = { .taking = PTHREAD_MUTEX_INITIALIZER,
			       .scanner = scanner,
			       .turn = PTHREAD_MUTEX_INITIALIZER,
			       .turn_over = PTHREAD_COND_INITIALIZER,
			       .reader = &reader };

  if (session->options->n_binaries == 1)
    {
      const struct elf_image *image = session->options->binaries[0];
      reader.image = reader.finder.image = image;
      reader.real_path = lrealpath (elf_image_path (image));
      reader.is_kernel
	= elf_image_is_kernel (image) && elf_image_type (image) != ET_REL;
      reader.is_movable
	= reader.is_kernel || elf_image_type (image) != ET_EXEC;
    }
  script_skip_banner (&scanner->lines);
  afdo_parallel_for (session->jobs, session->jobs, work, &pipeline);
  bool ok = !pipeline.failed && !scanner->failed
	    && script_describe_events (&reader)
	    && (!capture_wants_binaries (session->options)
		|| check_samples (&reader));

  free (reader.real_path);
  bias_finder_free (&reader.finder);
  afdo_name_table_free (&reader.event_names);
  afdo_name_table_free (&reader.paths);
  AFDO_VEC_FREE (reader.events);
  AFDO_VEC_FREE (reader.files);
  return ok;
}

const struct text_reader script_text_reader = { .name = "perf script output",
						.recognize = script_recognize,
						.read = read_script,
						.has_processes = true };
