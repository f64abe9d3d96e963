/* The records of mappings and tasks that perf script prints.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Unless it is asked to, perf prints no forks, and it may print a thread in
   place of its process, or no task at all.  So all mappings also go to a task
   that stands for anyone.  A sample of an unknown task goes by those, and a
   process starts with them if nothing says where it came from.  */

#include "capture/core/mapping_record.h"
#include "capture/script/script_reader.h"

#include <sys/sysmacros.h>

/* The tasks whose processes are remembered.  */
#define N_RECENT_TASKS 64

/* Move LINE past the ID of a task, and set *ID to it.  */

static bool
parse_id (struct text_line *line, uint32_t *id)
{
  uint64_t value = TASK_MODULES;

  text_skip_blanks (line);
  if (!text_accept (line, "-1") && !text_decimal (line, &value))
    return false;
  *id = value < TASK_OF_BINARY ? value : TASK_MODULES;
  return true;
}

/* Move LINE past a process and a thread with SEPARATOR between them.  */

static bool
parse_task (struct text_line *line, const char *separator, uint32_t *pid,
	    uint32_t *tid)
{
  return parse_id (line, pid) && text_expect (line, separator)
	 && parse_id (line, tid);
}

/* Move LINE past the device and inode or the build ID of an MMAP2 record, if
   it has any, and put them in IDENTITY.  */

static bool
parse_identity (struct text_line *line, struct file_identity *identity)
{
  uint64_t major, minor;

  text_skip_blanks (line);
  if (*line->at == ']')
    return true;
  if (text_accept (line, "<"))
    {
      identity->build_id = text_build_id (line);
      return text_expect (line, ">");
    }
  if (!text_hex (line, &major) || !text_expect (line, ":")
      || !text_hex (line, &minor))
    return false;
  identity->device = makedev (major, minor);
  return text_decimal (line, &identity->inode)
	 && text_decimal (line, &identity->generation);
}

/* Note that TID is a thread of PID in the session of READER, from WHEN on.  */

static void
note_thread (struct script_reader *reader, uint32_t pid, uint32_t tid,
	     uint64_t when)
{
  if (pid != TASK_MODULES && tid != TASK_MODULES)
    address_spaces_thread (reader->session->spaces, tid, pid, when);
}

/* Return PID if READER knows it, and otherwise the task for anyone.  */

static uint32_t
known_or_anyone (const struct script_reader *reader, uint32_t pid)
{
  return pid != TASK_MODULES
	     && address_spaces_has_task (reader->session->spaces, pid)
	   ? pid
	   : TASK_ANYONE;
}

/* Note in LAYOUT that other code shares addresses with BINARY, a mapping of
   the binary, from WHEN on.  */

static void
note_clash (struct script_layout *layout, const struct mapping *binary,
	    uint64_t when)
{
  if (layout->clash_since == 0)
    {
      layout->clash_since = when;
      layout->clash_start = binary->start;
    }
  layout->clash_start = MIN (layout->clash_start, binary->start);
  layout->clash_end = MAX (layout->clash_end, binary->start + binary->size);
}

/* Give MAPPING, which a process of READER has just made, to anyone.  */

static void
share_mapping (struct script_reader *reader, const struct mapping *mapping)
{
  struct address_spaces *spaces = reader->session->spaces;
  struct script_layout *layout = &reader->layout;
  uint32_t binary = layout->binary_file;
  const uint64_t ends[]
    = { mapping->start, mapping->start + mapping->size - 1 };

  for (size_t i = 0; i < ARRAY_SIZE (ends) && binary != NO_FILE; i++)
    {
      struct mapping old;
      address_spaces_find (spaces, TASK_ANYONE, UINT64_MAX, UINT64_MAX,
			   ends[i], &old);
      if (reader->n_processes > 1 && old.file != NO_FILE
	  && (old.file == binary) != (mapping->file == binary))
	note_clash (layout, old.file == binary ? &old : mapping,
		    mapping->first_time);
    }

  /* The binary may also lie wholly within another program.  */
  if (reader->n_processes > 1 && mapping->file != binary
      && reader->binary_mapping.size != 0
      && mapping_holds (mapping, reader->binary_mapping.start))
    note_clash (layout, &reader->binary_mapping, mapping->first_time);
  if (mapping->file == binary)
    {
      reader->binary_mapping = *mapping;
      address_spaces_map (spaces, TASK_OF_BINARY, mapping);
    }
  address_spaces_map (spaces, TASK_ANYONE, mapping);
}

/* Take in the rest of LINE, an MMAP or MMAP2 record of READER at WHEN.  */

static bool
follow_mmap (struct script_reader *reader, struct text_line *line,
	     uint64_t when)
{
  struct capture_session *session = reader->session;
  struct file_identity identity = { .kind = FILE_USER };
  struct mapping mapping = { .first_time = when };
  uint32_t pid, tid;

  if (!(parse_task (line, "/", &pid, &tid) && text_expect (line, ":")
	&& text_expect (line, "[") && text_hex (line, &mapping.start)
	&& text_expect (line, "(") && text_hex (line, &mapping.size)
	&& text_expect (line, ")") && text_expect (line, "@")
	&& text_hex (line, &mapping.place) && parse_identity (line, &identity)
	&& text_expect (line, "]:")))
    return false;

  size_t length = text_word (line);
  bool is_code = memchr (line->at - length, 'x', length);
  text_skip_blanks (line);
  if (text_at_end (line))
    return text_expected (line, _ ("the name of a file"));
  if (memmem (line->at, line->end - line->at, RECORD_PREFIX,
	      strlen (RECORD_PREFIX)))
    return text_error (line, _ ("this record is cut short, and runs into the "
				"next; remove its part of the line"));
  if (!is_code)
    return true;

  reader->layout.has_mappings = true;
  if (pid != TASK_MODULES && known_or_anyone (reader, pid) != pid)
    address_spaces_fork (session->spaces, pid, TASK_ANYONE, when - 1);
  note_thread (reader, pid, tid, when);
  if (!mapping_record_add (session, pid, line->at, line->end - line->at,
			   &identity, &mapping))
    return false;
  if (pid != TASK_MODULES)
    {
      reader->n_processes
	+= pid != reader->last_process || reader->n_processes == 0;
      reader->last_process = pid;
      script_note_file (reader, session->files.list.items[mapping.file]);
      share_mapping (reader, &mapping);

      /* Samples may give only offsets, and never ask whether it is a copy.  */
      if (mapping.role != ROLE_CODE)
	address_spaces_find (session->spaces, pid, when, UINT64_MAX,
			     mapping.start + mapping.size / 2, &mapping);
    }
  return true;
}

/* The same for a COMM record, whose IDs follow the command's name.  */

static bool
follow_comm (struct script_reader *reader, struct text_line *line,
	     uint64_t when)
{
  bool is_exec = text_accept (line, " exec");
  const char *colon = memrchr (line->at, ':', line->end - line->at);
  uint32_t pid, tid;

  line->at = colon ?: line->end;
  if (!text_expect (line, ":") || !parse_task (line, "/", &pid, &tid))
    return false;
  reader->layout.has_task_records = true;
  note_thread (reader, pid, tid, when);
  if (is_exec && pid != TASK_MODULES)
    address_spaces_exec (reader->session->spaces, pid, when);
  return true;
}

static bool
follow_fork (struct script_reader *reader, struct text_line *line,
	     uint64_t when)
{
  uint32_t pid, tid, parent, parent_tid;

  if (!(text_expect (line, "(") && parse_task (line, ":", &pid, &tid)
	&& text_expect (line, "):(")
	&& parse_task (line, ":", &parent, &parent_tid)))
    return false;
  reader->layout.has_task_records = true;
  note_thread (reader, pid, tid, when);
  if (pid == tid && pid != parent && pid != TASK_MODULES)
    address_spaces_fork (reader->session->spaces, pid,
			 known_or_anyone (reader, parent), when);
  return true;
}

/* Take in LINE, which is at the type of a record of WORKER's chunk.  */

static bool
follow_record (struct script_worker *worker, struct text_line *line)
{
  struct script_reader *reader = worker->reader;
  uint64_t *lost = &reader->session->counters[COUNTER_LOST], n;
  uint64_t when = script_chunk_position (&worker->chunk, line->at);

  if (text_accept (line, "MMAP2") || text_accept (line, "MMAP"))
    return follow_mmap (reader, line, when);
  if (text_accept (line, "COMM"))
    return follow_comm (reader, line, when);
  if (text_accept (line, "FORK"))
    return follow_fork (reader, line, when);
  if (!text_accept (line, "LOST lost"))
    return true;
  if (!text_decimal (line, &n))
    return false;
  *lost = afdo_saturating_add (*lost, n);
  return true;
}

/* What a task stood for when it was last asked about.  */

struct recent_task
{
  /* One more than its ID, or 0.  */
  uint32_t key;
  uint32_t process;
};

/* Give SAMPLE of WORKER its process.  RECENT is a cache.  */

static void
find_process (struct script_worker *worker, struct script_sample *sample,
	      struct recent_task recent[N_RECENT_TASKS])
{
  struct script_reader *reader = worker->reader;
  const struct capture_session *session = reader->session;
  uint32_t task = MIN (sample->task, TASK_OF_BINARY);
  struct recent_task *known = &recent[task % N_RECENT_TASKS];

  if (known->key != task + 1)
    {
      *known = (struct recent_task){ task + 1, TASK_ANYONE };
      if (task != TASK_OF_BINARY && known_or_anyone (reader, task) == task)
	known->process
	  = address_spaces_epoch (
	      session->spaces, task,
	      script_chunk_position (&worker->chunk, sample->start))
	      .pid;
    }

  bool unknown = known->process == TASK_ANYONE;
  reader->has_tasks |= task != TASK_OF_BINARY;
  if (capture_wants_pid (session->options, unknown ? task : known->process))
    sample->task = known->process;
  else
    {
      sample->task = TASK_UNWANTED;
      reader->n_strays += unknown && sample->maybe_thread && task != 0;
    }
}

bool
script_follow_records (struct script_worker *worker)
{
  struct script_chunk *chunk = &worker->chunk;
  size_t next = 0;

  for (size_t i = 0; i <= chunk->records.length; i++)
    {
      struct text_line *record
	= i < chunk->records.length ? &chunk->records.items[i] : NULL;
      struct recent_task recent[N_RECENT_TASKS] = { 0 };

      for (; next < chunk->samples.length
	     && (!record || chunk->samples.items[next].start < record->start);
	   next++)
	find_process (worker, &chunk->samples.items[next], recent);
      if (!record)
	break;
      record->diag = worker->reader->session->diag;
      if (!follow_record (worker, record))
	return false;
    }
  return mapping_record_check_limits (worker->reader->session);
}
