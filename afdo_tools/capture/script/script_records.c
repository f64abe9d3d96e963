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
#include "support/count_math.h"

#include <sys/sysmacros.h>

/* Move LINE past a process and a thread with SEPARATOR between them, and set
   IDS to those.  That of the kernel is TASK_MODULES.  */

static bool
parse_task (struct text_line *line, const char *separator, uint32_t ids[2])
{
  for (int i = 0; i < 2; i++)
    {
      uint64_t id = TASK_MODULES;
      if (!text_expect (line, i == 0 ? "" : separator)
	  || (!text_accept (line, "-1") && !text_decimal (line, &id)))
	return false;
      ids[i] = id < TASK_OF_BINARY ? id : TASK_MODULES;
    }
  return true;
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

/* Tell SPACES of the process and thread IDS, from WHEN on.  */

static void
note_thread (struct address_spaces *spaces, const uint32_t ids[2],
	     uint64_t when)
{
  if (ids[0] != TASK_MODULES && ids[1] != TASK_MODULES)
    address_spaces_thread (spaces, ids[1], ids[0], when);
}

/* Return true if SPACES have been told of TASK, a real one.  */

static bool
is_known (struct address_spaces *spaces, uint32_t task)
{
  return task < TASK_OF_BINARY && address_spaces_has_task (spaces, task);
}

/* Let CLASH cover BINARY, a mapping of the binary, from WHEN on.  */

static void
note_clash (struct mapping *clash, const struct mapping *binary, uint64_t when)
{
  uint64_t end
    = MAX (clash->start + clash->size, binary->start + binary->size);

  clash->start
    = clash->size ? MIN (clash->start, binary->start) : binary->start;
  clash->size = end - clash->start;
  clash->first_time = clash->first_time ?: when;
}

/* Give MAPPING, which process PID of READER has just made, to anyone.  */

static void
share_mapping (struct script_reader *reader, uint32_t pid,
	       const struct mapping *mapping)
{
  struct address_spaces *spaces = reader->session->spaces;
  struct script_layout *layout = &reader->layout;
  uint32_t binary = layout->binary_file;

  reader->n_processes
    += pid != reader->last_process || reader->n_processes == 0;
  reader->last_process = pid;
  for (int last = 0; last < 2 && binary != NO_FILE && reader->n_processes > 1;
       last++)
    {
      struct mapping old;
      address_spaces_find (spaces, TASK_ANYONE, UINT64_MAX, UINT64_MAX,
			   mapping->start + last * (mapping->size - 1), &old);
      if (old.file != NO_FILE
	  && (old.file == binary) != (mapping->file == binary))
	note_clash (&layout->clash, old.file == binary ? &old : mapping,
		    mapping->first_time);
    }

  /* The binary may also lie wholly within another program.  */
  if (mapping->file == binary)
    {
      reader->binary_mapping = *mapping;
      address_spaces_map (spaces, TASK_OF_BINARY, mapping);
    }
  else if (reader->n_processes > 1 && reader->binary_mapping.size != 0
	   && mapping_holds (mapping, reader->binary_mapping.start))
    note_clash (&layout->clash, &reader->binary_mapping, mapping->first_time);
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
  uint32_t ids[2];

  if (!(parse_task (line, "/", ids) && text_expect (line, ":")
	&& text_expect (line, "[") && text_hex (line, &mapping.start)
	&& text_expect (line, "(") && text_hex (line, &mapping.size)
	&& text_expect (line, ")") && text_expect (line, "@")
	&& text_hex (line, &mapping.place) && parse_identity (line, &identity)
	&& text_expect (line, "]:")))
    return false;

  size_t length = text_word (line);
  bool is_code = memchr (line->at - length, 'x', length);
  text_skip_blanks (line);
  length = line->end - line->at;
  if (length == 0)
    return text_expected (line, _ ("the name of a file"));
  if (memmem (line->at, length, RECORD_PREFIX, strlen (RECORD_PREFIX)))
    return text_error (line, _ ("this record is cut short, and runs into the "
				"next; remove its part of the line"));
  if (!is_code)
    return true;

  uint32_t pid = ids[0];
  reader->layout.has_mappings = true;
  if (pid != TASK_MODULES && !is_known (session->spaces, pid))
    address_spaces_fork (session->spaces, pid, TASK_ANYONE, when - 1);
  note_thread (session->spaces, ids, when);
  if (!mapping_record_add (session, pid, line->at, length, &identity,
			   &mapping))
    return false;
  if (pid == TASK_MODULES)
    return true;
  script_note_file (reader, session->files.list.items[mapping.file]);
  share_mapping (reader, pid, &mapping);

  /* Samples may give only offsets, and never ask whether it is a copy.  */
  if (mapping.role != ROLE_CODE)
    address_spaces_find (session->spaces, pid, when, UINT64_MAX,
			 mapping.start + mapping.size / 2, &mapping);
  return true;
}

/* Take in LINE, which is at the type of a record of READER at WHEN.  */

static bool
follow_record (struct script_reader *reader, struct text_line *line,
	       uint64_t when)
{
  struct address_spaces *spaces = reader->session->spaces;
  uint32_t ids[2], parent[2];
  uint64_t n_lost = 0;

  if (text_accept (line, "MMAP2") || text_accept (line, "MMAP"))
    return follow_mmap (reader, line, when);
  if (text_accept (line, "COMM"))
    {
      /* The IDs follow the command's name.  */
      bool is_exec = text_accept (line, " exec");
      line->at = (const char *) memrchr (line->at, ':', line->end - line->at)
		   ?: line->end;
      if (!text_expect (line, ":") || !parse_task (line, "/", ids))
	return false;
      reader->layout.has_task_records = true;
      note_thread (spaces, ids, when);
      if (is_exec && ids[0] != TASK_MODULES)
	address_spaces_exec (spaces, ids[0], when);
    }
  else if (text_accept (line, "FORK"))
    {
      if (!text_expect (line, "(") || !parse_task (line, ":", ids)
	  || !text_expect (line, "):(") || !parse_task (line, ":", parent))
	return false;
      reader->layout.has_task_records = true;
      note_thread (spaces, ids, when);
      if (ids[0] == ids[1] && ids[0] != parent[0] && ids[0] != TASK_MODULES)
	address_spaces_fork (
	  spaces, ids[0],
	  is_known (spaces, parent[0]) ? parent[0] : TASK_ANYONE, when);
    }
  else if (text_accept (line, "LOST lost") && !text_decimal (line, &n_lost))
    return false;
  afdo_count_add (&reader->session->counters[COUNTER_LOST], n_lost);
  return true;
}

/* Give the samples of CHUNK their processes by what READER knows, from number
   NEXT up to the position END.  Return the number of the first that is left.
 */

static size_t
find_processes (struct script_reader *reader, struct script_chunk *chunk,
		size_t next, uint64_t end)
{
  struct address_spaces *spaces = reader->session->spaces;

  /* One more than the process of each task that has been asked about.  */
  struct afdo_count_table known = { 0 };

  for (; next < chunk->samples.length
	 && chunk->samples.items[next].position < end;
       next++)
    {
      struct script_sample *sample = &chunk->samples.items[next];
      uint32_t task = sample->task,
	       process = afdo_count_table_get (&known, task, 0) - 1;

      if (process == UINT32_MAX)
	{
	  process
	    = is_known (spaces, task)
		? address_spaces_epoch (spaces, task, sample->position).pid
		: TASK_ANYONE;
	  afdo_count_table_bump (&known, task, 0, process + 1);
	}

      bool unknown = process == TASK_ANYONE;
      bool wanted = capture_wants_pid (reader->session->options,
				       unknown ? task : process);
      sample->task = wanted ? process : TASK_UNWANTED;
      reader->has_tasks |= task < TASK_OF_BINARY;
      reader->n_of_threads
	+= !wanted && unknown && sample->maybe_thread && task != 0;
    }
  afdo_count_table_free (&known);
  return next;
}

bool
script_follow_records (struct script_worker *worker)
{
  struct script_chunk *chunk = &worker->chunk;
  struct script_reader *reader = worker->reader;
  size_t next = 0;

  AFDO_VEC_FOR_EACH (record, chunk->records)
    {
      uint64_t when = script_position (chunk, record->at);
      next = find_processes (reader, chunk, next, when);
      record->diag = reader->session->diag;
      if (!follow_record (reader, record, when))
	return false;
    }
  find_processes (reader, chunk, next, UINT64_MAX);
  return mapping_record_check_limits (reader->session);
}
