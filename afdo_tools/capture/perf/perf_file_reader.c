/* The header and features of a perf.data file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A perf.data file has a header, the attributes of its events, the records,
   and then "features": sections that describe the recording.  Written to a
   pipe, it has records only, some of which stand for the other parts.  Either
   form may reach us as a file or through a pipe.  This file reads all but the
   records, which are left to perf_stream.c.  */

#include "capture/perf/perf_file_reader.h"

#include <elf.h>
#include <sys/utsname.h>

#define MAGIC_SIZE 8

/* An offset and a size.  */
#define SECTION_SIZE 16

/* The most bytes in a section that is read into memory.  */
#define MAX_SECTION_BYTES (1 << 27)

/* The most bytes between the table of features and the first of them.  perf
   leaves room for those that it then fails to write.  */
#define MAX_TABLE_SLACK (N_FEATURES * SECTION_SIZE)

/* ChromeOS's quipper pads a file to a multiple of this size, with any bytes.
   So many zeros may follow the last section in any case.  */
#define END_ALIGNMENT 8

/* No line that perf record ends with is longer.  */
#define MAX_MESSAGE_BYTES 4096

/* The most PMUs that are remembered.  */
#define MAX_PMUS 4096

enum feature
{
  FEATURE_BUILD_ID = 2,
  FEATURE_HOSTNAME = 3,
  FEATURE_OSRELEASE = 4,
  FEATURE_ARCH = 6,
  FEATURE_CPUID = 9,
  FEATURE_EVENT_DESC = 12,
  FEATURE_PMU_MAPPINGS = 16,
  FEATURE_DIR_FORMAT = 24,

  /* These are simpleperf's.  */
  FEATURE_ETM_BRANCH_LIST = 133,
  FEATURE_INIT_MAP = 134,

  N_FEATURES = 256
};

/* Those that are read.  Others may be large.  */
#define USEFUL_FEATURES                                                    \
  (1u << FEATURE_BUILD_ID | 1 << FEATURE_HOSTNAME | 1 << FEATURE_OSRELEASE \
   | 1 << FEATURE_ARCH | 1 << FEATURE_CPUID | 1 << FEATURE_EVENT_DESC      \
   | 1 << FEATURE_PMU_MAPPINGS | 1 << FEATURE_DIR_FORMAT)

/* The kind of EVENT_UPDATE record that gives a name.  */
#define UPDATE_NAME 2

bool
perf_file_recognize (const struct capture_input *input)
{
  static const char *const magics[]
    = { "PERFILE2", "2ELIFREP", "PERFFILE", "ELIFFREP" };

  for (size_t i = 0; i < ARRAY_SIZE (magics); i++)
    if (memcmp (input->head, magics[i], MAGIC_SIZE) == 0)
      return true;
  return false;
}

/* Fail because the header of FILE makes no sense.  */

static bool
damaged_header (const struct perf_file *file)
{
  return afdo_fail (file->diag,
		    _ ("%s: the header of the capture is damaged or cut "
		       "short; copy or record it again"),
		    file->input->name);
}

/* Set *SECTION to a copy of the SIZE bytes at OFFSET of FILE, which lasts
   until that is closed.  If the file ends first it is shorter, and OVERRUN is
   set. */

static bool
read_section (struct perf_file *file, uint64_t offset, uint64_t size,
	      struct afdo_cursor *section)
{
  struct capture_input *input = file->input;
  uint64_t present = size;

  *section = (struct afdo_cursor){ .big_endian = file->big_endian };
  if (input->seekable)
    present = MIN (size, input->size - MIN (offset, input->size));
  if (present > MAX_SECTION_BYTES)
    return afdo_fail (file->diag,
		      _ ("%s: a part of the header has more than %d bytes "
			 "(MAX_SECTION_BYTES), so it must be damaged; copy or "
			 "record the capture again"),
		      input->name, MAX_SECTION_BYTES);

  /* The size of a pipe is not known, so take memory as the bytes come.  */
  uint8_t *bytes = xmalloc (1);
  bool ok = true;
  for (size_t wanted = 0; ok && section->size == wanted && wanted < present;)
    {
      size_t done;
      wanted = MIN (present, 2 * wanted + 65536);
      bytes = xrealloc (bytes, wanted);
      ok = capture_input_read (input, offset + section->size,
			       bytes + section->size, wanted - section->size,
			       &done, file->diag);
      section->size += done;
    }
  AFDO_VEC_PUSH (file->sections, bytes);
  section->data = bytes;
  section->overrun = section->size < size;
  return ok;
}

/* Note that the SIZE bytes at OFFSET are a part of FILE.  */

static void
note_extent (struct perf_file *file, uint64_t offset, uint64_t size)
{
  if (size != 0)
    file->end = MAX (file->end, afdo_saturating_add (offset, size));
}

/* Return a new copy of the padded text that fills the next SIZE bytes of
   CURSOR.  */

static char *
take_text (struct afdo_cursor *cursor, uint64_t size)
{
  const char *text = (const char *) afdo_cursor_take (cursor, size);

  return text ? xmemdup (text, strnlen (text, size), strnlen (text, size) + 1)
	      : xstrdup ("");
}

/* Give NAME, a new string, to EVENT, which may be NULL.  */

static void
name_event (struct perf_event *event, char *name)
{
  if (event && !event->name && *name)
    event->name = name;
  else
    free (name);
}

/* Take in the BODY of a build ID record of FILE with the header bits MISC.  */

static void
note_build_id (struct perf_file *file, uint16_t misc, struct afdo_cursor body)
{
  unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

  afdo_cursor_u32 (&body);
  const uint8_t *bytes = afdo_cursor_take (&body, BUILD_ID_SIZE + 4);
  if (!bytes || !file->files || mode >= PERF_RECORD_MISC_HYPERVISOR)
    return;

  struct build_id id = build_id_make (
    bytes, (misc & MISC_BUILD_ID_SIZE) ? bytes[BUILD_ID_SIZE] : BUILD_ID_SIZE);
  char *path = take_text (&body, afdo_cursor_left (&body));

  /* The kernel may be listed under the name of its vmlinux.  */
  enum file_kind kind = FILE_USER;
  if (strncmp (path, KERNEL_FILE_NAME, strlen (KERNEL_FILE_NAME)) == 0)
    kind = FILE_KERNEL;
  else if (mode == PERF_RECORD_MISC_KERNEL)
    kind = path[0] == '[' || strstr (lbasename (path), ".ko") ? FILE_MODULE
							      : FILE_KERNEL;
  mapped_file_trim_path (path);
  mapped_files_note_build_id (file->files, path, kind, &id);
  free (path);
}

/* This and the next three take in a SECTION of FILE.  Here it has records.  */

static void
read_build_ids (struct perf_file *file, struct afdo_cursor *section)
{
  while (afdo_cursor_left (section) >= RECORD_HEADER_SIZE)
    {
      afdo_cursor_u32 (section);
      uint16_t misc = afdo_cursor_u16 (section);
      uint16_t size = afdo_cursor_u16 (section);
      if (size < RECORD_HEADER_SIZE)
	break;
      note_build_id (file, misc,
		     perf_take (section, size - RECORD_HEADER_SIZE));
    }
}

/* It has a string, which is the FEATURE of the recording machine.  */

static void
read_host (struct perf_file *file, uint64_t feature,
	   struct afdo_cursor *section)
{
  char *text = take_text (section, afdo_cursor_u32 (section));
  struct utsname own;

  if (feature == FEATURE_HOSTNAME)
    file->host.remote = uname (&own) == 0 && strcmp (text, own.nodename) != 0;
  else if (feature == FEATURE_OSRELEASE)
    {
      if (sscanf (text, "%4u.%4u", &file->kernel_major, &file->kernel_minor)
	  != 2)
	file->kernel_major = file->kernel_minor = 0;
    }
  else if (feature == FEATURE_CPUID)
    /* This is the MIDR, less its variant and revision.  */
    file->host.cortex_a53
      = (strtoull (text, NULL, 16) & 0xff00fff0) == 0x4100d030;
  else if (strcmp (text, "x86_64") == 0)
    file->host.machine = EM_X86_64;
  else if (strncmp (text, "aarch64", 7) == 0 || strcmp (text, "arm64") == 0)
    file->host.machine = EM_AARCH64;
  free (text);
}

/* It names the events.  */

static void
read_event_names (struct perf_file *file, struct afdo_cursor *section)
{
  const struct perf_events *events = &file->events;
  uint32_t count = afdo_cursor_u32 (section);
  uint32_t attr_size = afdo_cursor_u32 (section);

  for (uint32_t i = 0; i < count && !section->overrun; i++)
    {
      afdo_cursor_take (section, attr_size);
      uint64_t n_ids = afdo_cursor_u32 (section);
      char *name = take_text (section, afdo_cursor_u32 (section));
      struct afdo_cursor ids = perf_take (section, 8 * n_ids);
      struct perf_event *event
	= perf_events_find (events, afdo_cursor_u64 (&ids));
      if (!event && count == events->list.length)
	event = events->list.items[i];
      name_event (event, name);
    }
}

/* It names the types of event that have no fixed number.  */

static void
read_pmus (struct perf_file *file, struct afdo_cursor *section)
{
  uint32_t count = afdo_cursor_u32 (section);

  while (count-- > 0 && !section->overrun
	 && file->events.pmus.length < MAX_PMUS)
    {
      uint32_t type = afdo_cursor_u32 (section);
      char *name = take_text (section, afdo_cursor_u32 (section));
      AFDO_VEC_PUSH (file->events.pmus, (struct perf_pmu){ type, name });
    }
}

/* Take in SECTION, which holds FEATURE of FILE, if we have a use for that.  */

static void
read_feature (struct perf_file *file, uint64_t feature,
	      struct afdo_cursor *section)
{
  if (feature == FEATURE_BUILD_ID)
    read_build_ids (file, section);
  else if (feature == FEATURE_EVENT_DESC)
    read_event_names (file, section);
  else if (feature == FEATURE_PMU_MAPPINGS)
    read_pmus (file, section);
  else if (feature == FEATURE_HOSTNAME || feature == FEATURE_OSRELEASE
	   || feature == FEATURE_ARCH || feature == FEATURE_CPUID)
    read_host (file, feature, section);
  else if (feature == FEATURE_DIR_FORMAT && file->has_parts)
    /* Version 0 is a directory for the sake of /proc/kcore alone.  */
    file->has_parts = afdo_cursor_u64 (section) != 0;
}

/* Return true if FEATURE of FILE is still to be read.  */

static bool
has_feature (const struct perf_file *file, unsigned feature)
{
  return file->features[feature / 64] >> feature % 64 & 1;
}

/* Read FEATURE of FILE, which the next entry of TABLE locates.  Set *WHOLE to
   false if the file ends too early for it.  */

static bool
read_listed_feature (struct perf_file *file, unsigned feature,
		     struct afdo_cursor *table, bool *whole)
{
  struct capture_input *input = file->input;
  uint64_t offset = afdo_cursor_u64 (table);
  uint64_t size = afdo_cursor_u64 (table);
  struct afdo_cursor section;

  note_extent (file, offset, size);
  if (feature == FEATURE_ETM_BRANCH_LIST)
    afdo_warn (file->diag,
	       _ ("%s: simpleperf has replaced the trace by a list of its "
		  "own; record without --decode-etm, or give the text that "
		  "simpleperf inject makes of it"),
	       input->name);
  else if (feature == FEATURE_INIT_MAP && size != 0)
    {
      if (!input->seekable)
	return afdo_fail (file->diag,
			  _ ("%s: this capture lists its mappings last, so it "
			     "cannot come through a pipe; give it as a file"),
			  input->name);
      if (!capture_input_skip (input, offset + size, file->diag))
	return false;
      file->prelude_start = offset;
      if (offset <= input->size && size <= input->size - offset)
	file->prelude_end = offset + size;
      else
	*whole = false;
    }
  else if (feature < 32 && (USEFUL_FEATURES >> feature & 1) && size != 0)
    {
      if (!read_section (file, offset, size, &section))
	return false;
      if (section.overrun)
	*whole = false;
      else
	read_feature (file, feature, &section);
    }
  return true;
}

/* Return the size of the table of the features that FILE has still to read. */

static size_t
table_size (const struct perf_file *file)
{
  size_t count = 0;

  for (size_t i = 0; i < ARRAY_SIZE (file->features); i++)
    count += __builtin_popcountll (file->features[i]);
  return file->data_end == UINT64_MAX ? 0 : count * SECTION_SIZE;
}

/* Return true if TABLE, the bytes after the records of FILE, locates sections
   that follow it.  Other bytes hardly do.  */

static bool
is_feature_table (const struct perf_file *file, struct afdo_cursor table)
{
  uint64_t end = file->data_end + table.size;
  bool adjoins = false;

  while (afdo_cursor_left (&table) >= SECTION_SIZE)
    {
      uint64_t offset = afdo_cursor_u64 (&table);
      uint64_t size = afdo_cursor_u64 (&table);
      if (size != 0 && (offset < end || size > UINT32_MAX))
	return false;
      adjoins |= offset - end <= MAX_TABLE_SLACK;
    }
  return adjoins;
}

/* If the table of features of FILE is where its header says, no other capture
   starts before that.  Spare a seekable input the search.  */

static bool
trust_records (struct perf_file *file)
{
  uint8_t bytes[N_FEATURES * SECTION_SIZE];
  struct afdo_cursor table = { .data = bytes, .big_endian = file->big_endian };

  if (!capture_input_peek (file->input, file->data_end, bytes,
			   table_size (file), &table.size, file->diag))
    return false;
  if (table.size == table_size (file) && is_feature_table (file, table))
    capture_input_search_from (file->input, file->data_end);
  return true;
}

const char *
perf_file_build_id_remark (const struct perf_file *file)
{
  AFDO_VEC_FOR_EACH (event, file->events.list)
    if ((*event)->flags & EVENT_BUILD_ID)
      return "";
  return _ (" (build IDs come last and may be lost, which --buildid-mmap "
	    "prevents)");
}

bool
perf_file_read_features (struct perf_file *file)
{
  if (table_size (file) == 0)
    return true;

  struct afdo_cursor table;
  bool ok = read_section (file, file->data_end, table_size (file), &table);
  bool whole = !table.overrun;
  note_extent (file, file->data_end, table_size (file));
  if (ok && whole && !is_feature_table (file, table))
    ok = perf_file_stray_bytes (file, file->input, file->data_end);
  for (unsigned feature = 0; ok && feature < N_FEATURES; feature++)
    if (has_feature (file, feature))
      ok = read_listed_feature (file, feature, &table, &whole);
  memset (file->features, 0, sizeof file->features);

  /* If records are missing too, the warning about them says all.  */
  if (!whole && file->data_end <= file->input->size)
    afdo_warn (file->diag,
	       _ ("%s: the capture is cut short after its records; copy it "
		  "again%s"),
	       file->input->name, perf_file_build_id_remark (file));
  return ok;
}

/* Add the event with the attributes ATTR and the IDS to FILE.  */

static bool
add_event (struct perf_file *file, struct afdo_cursor attr,
	   struct afdo_cursor ids)
{
  if (attr.size < PERF_ATTR_SIZE_VER0)
    return damaged_header (file);
  return perf_events_add (&file->events, attr, ids)
	 || afdo_fail (
	   file->diag,
	   _ ("%s: more than %d events (MAX_PERF_EVENTS) or %d "
	      "event IDs (MAX_PERF_EVENT_IDS); record fewer events"),
	   file->input->name, MAX_PERF_EVENTS, MAX_PERF_EVENT_IDS);
}

bool
perf_file_absorb (struct perf_file *file, const struct perf_record *record)
{
  struct afdo_cursor body = record->body, fields = body;

  if (record->type == RECORD_ATTR)
    {
      afdo_cursor_u32 (&fields);
      struct afdo_cursor attr
	= perf_take (&body, afdo_cursor_u32 (&fields) ?: PERF_ATTR_SIZE_VER0);
      return add_event (file, attr,
			perf_take (&body, afdo_cursor_left (&body)));
    }
  if (record->type == RECORD_BUILD_ID)
    note_build_id (file, record->misc, body);
  else if (record->type == RECORD_FEATURE)
    read_feature (file, afdo_cursor_u64 (&body), &body);
  else if (record->type == RECORD_EVENT_UPDATE
	   && afdo_cursor_u64 (&body) == UPDATE_NAME)
    {
      uint64_t id = afdo_cursor_u64 (&body);
      name_event (perf_events_find (&file->events, id),
		  take_text (&body, afdo_cursor_left (&body)));
    }
  return true;
}

/* Like read_section, for the one that the next entry of TABLE locates, but
   fail unless it is all there.  A pipe has the IDs of the events before the
   table that finds them, so take its bytes from the PREAMBLE: those from
   HEADER_END to the records.  */

static bool
read_early_section (struct perf_file *file, struct afdo_cursor preamble,
		    uint64_t header_end, struct afdo_cursor *table,
		    struct afdo_cursor *section)
{
  uint64_t offset = afdo_cursor_u64 (table);
  uint64_t size = afdo_cursor_u64 (table);

  note_extent (file, offset, size);
  if (file->input->seekable || size == 0)
    return read_section (file, offset, size, section)
	   && (!section->overrun || damaged_header (file));
  if (offset >= file->data_start)
    return afdo_fail (file->diag,
		      _ ("%s: this capture describes its events last, so it "
			 "cannot come through a pipe; give it as a file"),
		      file->input->name);
  afdo_cursor_take (&preamble, offset - header_end);
  *section = perf_take (&preamble, size);
  return !section->overrun || damaged_header (file);
}

/* Read what HEADER, the part of FILE's header after its head, leads to.  */

static bool
read_file_header (struct perf_file *file, struct afdo_cursor *header)
{
  uint64_t header_end = INPUT_HEAD_SIZE + header->size;
  uint64_t stride = afdo_cursor_u64 (header);
  struct afdo_cursor attrs = perf_take (header, SECTION_SIZE);
  file->data_start = afdo_cursor_u64 (header);
  uint64_t data_size = afdo_cursor_u64 (header);

  if (header->overrun || stride < PERF_ATTR_SIZE_VER0 + SECTION_SIZE
      || perf_word_at (&attrs, 0) < header_end
      || perf_word_at (&attrs, 8) < stride || file->data_start < header_end
      || file->data_start > INT64_MAX || data_size > INT64_MAX)
    return damaged_header (file);
  afdo_cursor_take (header, SECTION_SIZE);
  for (size_t i = 0; i < ARRAY_SIZE (file->features); i++)
    file->features[i] = afdo_cursor_u64 (header);

  /* That is an array of longs, and nothing says how long those were.  perf has
     always given the name of the host.  */
  if (file->big_endian && !has_feature (file, FEATURE_HOSTNAME)
      && has_feature (file, 32 + FEATURE_HOSTNAME)
      && !has_feature (file, FEATURE_BUILD_ID))
    for (size_t i = 0; i < ARRAY_SIZE (file->features); i++)
      file->features[i] = file->features[i] << 32 | file->features[i] >> 32;
  file->has_parts = has_feature (file, FEATURE_DIR_FORMAT);

  /* The recorder fills in the size when it has finished.  */
  if (data_size != 0)
    file->end = file->data_end = file->data_start + data_size;

  struct afdo_cursor preamble = { 0 }, table, ids;
  bool ok = (file->input->seekable
	       ? trust_records (file)
	       : read_section (file, header_end, file->data_start - header_end,
			       &preamble))
	    && read_early_section (file, preamble, header_end, &attrs, &table);
  while (ok && afdo_cursor_left (&table) >= stride)
    {
      struct afdo_cursor attr = perf_take (&table, stride - SECTION_SIZE);
      ok = read_early_section (file, preamble, header_end, &table, &ids)
	   && add_event (file, attr, ids);
    }
  return ok && (!file->input->seekable || perf_file_read_features (file));
}

bool
perf_file_open (struct perf_file *file, struct capture_input *input,
		struct mapped_files *files, struct afdo_diagnostics *diag)
{
  *file = (struct perf_file){ .input = input,
			      .diag = diag,
			      .files = files,
			      .big_endian = input->head[0] != 'P',
			      .data_start = PIPE_HEADER_SIZE,
			      .data_end = UINT64_MAX,
			      .end = UINT64_MAX };
  capture_input_search_from (input, input->head_size);
  if (!memchr (input->head, '2', MAGIC_SIZE))
    return afdo_fail (diag,
		      _ ("%s: the capture is in the format of perf before "
			 "Linux 3.4; record it with a newer perf"),
		      input->name);

  struct afdo_cursor head = { .data = input->head,
			      .size = input->head_size,
			      .big_endian = file->big_endian };
  uint64_t header_size = perf_word_at (&head, MAGIC_SIZE);
  file->pipe_form = header_size == PIPE_HEADER_SIZE;
  if (file->pipe_form)
    return true;
  if (header_size < OLD_HEADER_SIZE)
    return damaged_header (file);

  struct afdo_cursor header;
  return read_section (file, INPUT_HEAD_SIZE,
		       MIN (header_size, FILE_HEADER_SIZE) - INPUT_HEAD_SIZE,
		       &header)
	 && read_file_header (file, &header);
}

size_t
perf_message_length (const uint8_t *text, size_t size)
{
  static const char start[] = "[ perf record: ";
  const uint8_t *end = memchr (text, '\n', MIN (size, MAX_MESSAGE_BYTES));

  return end && (size_t) (end - text) > strlen (start) && end[-1] == ']'
	     && memcmp (text, start, strlen (start)) == 0
	   ? end + 1 - text
	   : 0;
}

bool
perf_file_stray_bytes (const struct perf_file *file,
		       const struct capture_input *input, uint64_t offset)
{
  return afdo_fail (file->diag,
		    _ ("%s: what is at byte %" PRIu64 " is no part of a "
		       "perf.data; keep other output out of the capture, give "
		       "text as its own file, or copy the capture again"),
		    input->whole_name, input->base + offset);
}

bool
perf_file_finish (struct perf_file *file)
{
  uint8_t rest[2 * MAX_MESSAGE_BYTES];
  size_t size, at = 0;

  if (!capture_input_read (file->input, file->end, rest, sizeof rest, &size,
			   file->diag))
    return false;
  if (size == -file->end % END_ALIGNMENT)
    return true;
  while (at < MIN (size, END_ALIGNMENT) && rest[at] == 0)
    at++;
  for (size_t n; (n = perf_message_length (rest + at, size - at)) != 0;)
    at += n;
  return (at == size && size < sizeof rest)
	 || perf_file_stray_bytes (file, file->input, file->end + at);
}

void
perf_file_close (struct perf_file *file)
{
  perf_stream_free (file->stream);
  AFDO_VEC_FOR_EACH (section, file->sections)
    free (*section);
  AFDO_VEC_FREE (file->sections);
  perf_events_free (&file->events);
  byte_store_free (&file->store);
}
