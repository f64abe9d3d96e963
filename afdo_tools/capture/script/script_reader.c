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

#include <pthread.h>

/* One sample in so many may be left out for want of its process, as are those
   of a child between its fork and its exec.  */
#define SAMPLES_PER_DOUBTFUL 1000

struct pipeline
{
  struct script_reader reader;
  struct script_worker *workers;

  /* This guards the scanner, and the number of chunks that it has given.  */
  pthread_mutex_t taking;
  struct text_scanner *scanner;
  uint64_t n_taken;

  /* This guards the reader, and the number of chunks that have had a turn.  */
  pthread_mutex_t turn;
  pthread_cond_t turn_over;
  uint64_t n_settled;

  _Atomic bool failed;
};

/* Give WORKER the next chunk of PIPELINE, and set *NUMBER to its number.
   Return false if there is none.  */

static bool
take_chunk (struct pipeline *pipeline, struct script_worker *worker,
	    uint64_t *number)
{
  script_chunk_clear (&worker->chunk);
  pthread_mutex_lock (&pipeline->taking);
  bool taken = !pipeline->failed
	       && text_scanner_take (pipeline->scanner, script_find_cut,
				     &worker->chunk.block);
  *number = pipeline->n_taken;
  pipeline->n_taken += taken;
  pthread_mutex_unlock (&pipeline->taking);
  return taken;
}

/* Let the chunk of WORKER, which has NUMBER in PIPELINE, have its turn. Return
   true if it is to be counted.  Its bad line, if it has one, is told only now,
   so that the first of the text is.  */

static bool
settle_chunk (struct pipeline *pipeline, struct script_worker *worker,
	      uint64_t number)
{
  const char *error = worker->chunk.diag.error;

  pthread_mutex_lock (&pipeline->turn);
  while (pipeline->n_settled != number)
    pthread_cond_wait (&pipeline->turn_over, &pipeline->turn);

  bool ok
    = !pipeline->failed && script_follow_records (worker)
      && (!error || afdo_fail (pipeline->reader.session->diag, "%s", error))
      && script_settle_events (worker) && script_settle_layout (worker);
  pipeline->failed = !ok;
  pipeline->n_settled++;
  pthread_cond_broadcast (&pipeline->turn_over);
  pthread_mutex_unlock (&pipeline->turn);
  return ok;
}

static bool
work (void *context, unsigned thread ATTRIBUTE_UNUSED, size_t index)
{
  struct pipeline *pipeline = context;
  struct script_worker *worker = &pipeline->workers[index];
  uint64_t number;

  worker->reader = &pipeline->reader;
  while (take_chunk (pipeline, worker, &number))
    {
      worker->shared = capture_session_worker (worker->reader->session, index);
      script_parse_chunk (&worker->chunk);
      if (settle_chunk (pipeline, worker, number))
	script_count_chunk (worker);
    }
  script_chunk_free (&worker->chunk);
  AFDO_VEC_FREE (worker->biases);
  AFDO_VEC_FREE (worker->events);
  AFDO_VEC_FREE (worker->owners);
  return true;
}

/* Say what is wrong if READER could not tell whose its samples were.  */

static bool
check_tasks (const struct script_reader *reader, bool has_samples)
{
  const struct capture_session *session = reader->session;

  if (session->options->n_pids != 0 && has_samples && !reader->has_tasks)
    return afdo_fail (session->diag,
		      _ ("%s: this perf script output names no processes for "
			 "--pid to choose among; add pid to its fields (-F)"),
		      session->name);
  if (reader->n_strays != 0 && !reader->layout.has_task_records)
    return afdo_fail (session->diag,
		      _ ("%s: --pid cannot choose among %" PRIu64 " samples "
			 "whose ID may be that of a thread; give perf script "
			 "both the fields pid and tid (-F +pid), or "
			 "--show-task-events"),
		      session->name, reader->n_strays);
  return true;
}

/* Say what is wrong if the WORKERS of READER could not place the samples.  */

static bool
check_places (const struct script_reader *reader,
	      const struct script_worker *workers)
{
  const struct capture_session *session = reader->session;
  uint64_t n_wanted = 0, n_stacks = 0, n_placed = 0, n_nameless = 0;
  uint64_t n_doubtful = 0;

  for (unsigned i = 0; i < session->jobs; i++)
    {
      n_wanted += workers[i].n_wanted;
      n_stacks += workers[i].n_stacks;
      n_placed += workers[i].n_placed;
      n_nameless += workers[i].n_nameless;
      n_doubtful += workers[i].n_doubtful;
    }
  if (n_doubtful > n_wanted / SAMPLES_PER_DOUBTFUL)
    return afdo_fail (session->diag,
		      _ ("%s: the process of %" PRIu64
			 " samples is not known, "
			 "and another program had the binary's addresses; add "
			 "pid to the fields of perf script (-F), and "
			 "--show-task-events"),
		      session->name, n_doubtful);
  if (n_nameless > n_stacks)
    return afdo_fail (session->diag,
		      _ ("%s: the call chains have offsets in files that they "
			 "do not name; add dso to the fields of perf script "
			 "(-F), or leave the chains out with -G"),
		      session->name);

  /* If the text names only other files, the binary simply did not run.  */
  bool names_files = session->files.list.length > 1;
  if (!reader->layout.has_mappings && reader->image
      && (reader->layout.binary_file != NO_FILE || !names_files)
      && n_wanted != 0 && n_placed == 0)
    return afdo_fail (
      session->diag,
      _ ("%s: no sample fits %s, and there are no mappings to "
	 "say where that was loaded; add --show-mmap-events to "
	 "perf script, and give the build that ran"),
      session->name, elf_image_path (reader->image));
  return true;
}

static void
start_reader (struct script_reader *reader, struct capture_session *session)
{
  *reader = (struct script_reader){ .session = session,
				    .events = script_events_new (),
				    .paths = script_paths_new () };
  if (session->options->n_binaries != 1)
    return;

  const struct elf_image *image = session->options->binaries[0];
  reader->image = reader->finder.image = image;
  reader->real_path = lrealpath (elf_image_path (image));
  reader->is_kernel
    = elf_image_is_kernel (image) && elf_image_type (image) != ET_REL;
  reader->is_movable = reader->is_kernel || elf_image_type (image) != ET_EXEC;
}

static bool
read_script (struct capture_session *session, struct text_scanner *scanner)
{
  struct pipeline pipeline
    = { .workers = XCNEWVEC (struct script_worker, session->jobs),
	.taking = PTHREAD_MUTEX_INITIALIZER,
	.scanner = scanner,
	.turn = PTHREAD_MUTEX_INITIALIZER,
	.turn_over = PTHREAD_COND_INITIALIZER };
  struct script_reader *reader = &pipeline.reader;

  start_reader (reader, session);
  script_skip_banner (&scanner->lines);
  afdo_parallel_for (session->jobs, session->jobs, work, &pipeline);
  bool ok = !pipeline.failed && !scanner->failed
	    && script_describe_events (reader)
	    && (!capture_wants_binaries (session->options)
		|| (script_check_runs (reader)
		    && check_tasks (reader, session->events.length != 0)
		    && check_places (reader, pipeline.workers)));

  free (pipeline.workers);
  free (reader->real_path);
  bias_finder_free (&reader->finder);
  htab_delete (reader->events);
  htab_delete (reader->paths);
  return ok;
}

const struct text_reader script_text_reader = { .name = "perf script output",
						.recognize = script_recognize,
						.read = read_script,
						.has_processes = true };
