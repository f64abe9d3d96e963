/* The records of a perf.data file, in blocks.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Most records are their header's size long and mean what they say.  The few
   that do not are dealt with here, so that the rest of the reader sees plain
   runs of whole records: compressed ones are unpacked, the bytes that follow
   AUXTRACE and tracing data are set aside, and the files of a directory are
   read one after another.

   Bytes wait in a queue the size of a block.  When a queue holds little but
   plain records, it trades its memory with the block, so the bulk of a
   capture is copied once, by the kernel.  */

#include "capture/perf/perf_file_reader.h"

#include "capture/perf/tuning.h"

#include <unistd.h>
#include <zstd.h>

/* The most bytes in one AUX payload.  */
#define MAX_PAYLOAD_BYTES (UINT64_C (1) << 40)

/* The most that compressed records may grow by, once they have given more than
   UNCHECKED_EXPANSION bytes.  Dumps of a stack that never changes come to a
   third of it.  */
#define MAX_CAPTURE_EXPANSION 4096
#define UNCHECKED_EXPANSION (1 << 30)

/* perf and simpleperf each number their types of record from the bottom up,
   and are far from this many.  */
#define MAX_RECORD_TYPES 256

#define AUXTRACE_BODY_SIZE 36

/* The bytes from START to END of MEMORY, which has the size of a block.  */

struct byte_queue
{
  uint8_t *memory;
  size_t start;
  size_t end;
};

struct perf_stream
{
  /* The file being read: the capture's own input, or else PART.  */
  struct capture_input *input;
  struct capture_input part;
  char *part_name;
  unsigned n_parts;

  /* The offset of the next byte to read, and of the end of the records.  */
  uint64_t offset;
  uint64_t end;
  size_t read_size;

  /* The bytes as the file has them, and those that were compressed.  */
  struct byte_queue outer;
  struct byte_queue inner;

  /* All the compressed records of one file form one zstd stream.  UNPACKING
     is true while one of them, which lies in OUTER, may have more to give.  */
  ZSTD_DCtx *zstd;
  ZSTD_inBuffer packed;
  bool unpacking;

  /* The bytes that have gone into zstd and come out of it, in all files.  */
  uint64_t n_packed;
  uint64_t n_unpacked;

  /* How many bytes of payload the end of the file has cut off.  */
  uint64_t missing_payload;

  bool in_prelude;
  bool finished;
};

/* What stands at the head of a queue, once its plain records are gone.  */

enum head_kind
{
  HEAD_PARTIAL,

  HEAD_SPECIAL,
  HEAD_DAMAGED
};

/* Return the number of bytes in QUEUE.  */

static size_t
queue_size (const struct byte_queue *queue)
{
  return queue->end - queue->start;
}

/* Move the bytes of QUEUE to the front of MEMORY, which it uses from now on.
   Null MEMORY asks for new.  */

static void
move_queue (struct byte_queue *queue, uint8_t *memory)
{
  size_t size = queue_size (queue);
  const uint8_t *old = queue->memory;

  if (!memory)
    memory = xmalloc (PERF_BLOCK_SIZE);
  queue->memory = memory;
  if (size != 0)
    memmove (queue->memory, old + queue->start, size);
  queue->start = 0;
  queue->end = size;
}

/* Return the bytes of plain records at the head of QUEUE, and set *NEXT to
   what follows them.  */

static size_t
measure_run (const struct byte_queue *queue, bool big_endian,
	     enum head_kind *next)
{
  size_t at = queue->start, end = queue->end;

  for (*next = HEAD_PARTIAL; end - at >= RECORD_HEADER_SIZE;)
    {
      struct afdo_cursor header
	= { queue->memory + at, RECORD_HEADER_SIZE, 0, big_endian, false };
      uint32_t type = afdo_cursor_u32 (&header);
      uint16_t misc = afdo_cursor_u16 (&header);
      uint16_t size = afdo_cursor_u16 (&header);
      bool simpleperf = type - RECORD_FIRST_SIMPLEPERF < MAX_RECORD_TYPES;

      /* simpleperf's own records keep the high half of their size in MISC.  */
      if (simpleperf && misc != 0)
	*next = HEAD_SPECIAL;
      else if ((!simpleperf && (type == 0 || type >= MAX_RECORD_TYPES))
	       || size < RECORD_HEADER_SIZE)
	*next = HEAD_DAMAGED;
      else if (size > end - at)
	break;
      else if (type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE
	       || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
	*next = HEAD_SPECIAL;
      if (*next != HEAD_PARTIAL)
	break;
      at += size;
    }
  return at - queue->start;
}

/* Move SIZE bytes from QUEUE to BLOCK.  Return false if BLOCK can take no
   more, whether it took those or not.  */

static bool
deliver (struct byte_queue *queue, size_t size, struct perf_block *block)
{
  struct afdo_cursor *records = &block->records;

  if (records->size == 0 && size > PERF_BLOCK_SIZE / 2)
    {
      uint8_t *spare = block->memory;
      block->memory = queue->memory;
      records->data = queue->memory + queue->start;
      records->size = size;
      queue->start += size;
      move_queue (queue, spare);
      return false;
    }

  /* A long run is better traded than copied.  */
  if (size > MIN (PERF_BLOCK_SIZE / 2, PERF_BLOCK_SIZE - records->size))
    return false;
  if (!block->memory)
    block->memory = xmalloc (PERF_BLOCK_SIZE);
  memcpy (block->memory + records->size, queue->memory + queue->start, size);
  records->data = block->memory;
  records->size += size;
  queue->start += size;
  return true;
}

/* Return the offset in the file of the head of STREAM's outer queue.  */

static uint64_t
head_offset (const struct perf_stream *stream)
{
  return stream->offset - queue_size (&stream->outer);
}

/* Read more of FILE into its outer queue, and set *DONE to how much.  */

static bool
fill_outer (struct perf_file *file, size_t *done)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->outer;

  move_queue (queue, queue->memory);
  size_t size = MIN (stream->read_size, PERF_BLOCK_SIZE - queue->end);
  if (!capture_input_read (
	stream->input, stream->offset, queue->memory + queue->end,
	MIN (size, stream->end - stream->offset), done, file->diag))
    return false;
  queue->end += *done;
  stream->offset += *done;
  stream->read_size = MIN (4 * stream->read_size, PERF_BLOCK_SIZE);
  file->bytes_read += *done;
  return true;
}

/* Step over the next SIZE bytes of FILE, or as many as there are, and set
 *DONE to their number.  If COPY is not NULL, write them there.  */

static bool
pass_over (struct perf_file *file, uint64_t size,
	   const struct stored_bytes *copy, uint64_t *done)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->outer;

  *done = 0;
  if (stream->input->seekable && !copy && size > queue_size (queue))
    {
      uint64_t start = head_offset (stream);
      uint64_t end = MIN (afdo_saturating_add (start, size), stream->end);
      if (!capture_input_skip (stream->input, end, file->diag))
	return false;
      *done = MAX (MIN (end, stream->input->size), start) - start;
      file->bytes_read += *done - queue_size (queue);
      stream->offset = start + *done;
      stream->read_size = SMALL_READ;
      queue->start = queue->end;
      return true;
    }

  for (size_t more = 1; more != 0;)
    {
      size_t n = MIN (size - *done, queue_size (queue));
      if (copy
	  && !stored_bytes_write (copy, *done, queue->memory + queue->start,
				  n))
	return byte_store_failed (file->input->name, file->diag);
      queue->start += n;
      *done += n;
      if (*done == size)
	break;
      if (!fill_outer (file, &more))
	return false;
    }
  return true;
}

/* Fail because the next record of FILE makes no sense.  */

static bool
damaged (const struct perf_file *file)
{
  return afdo_fail (file->diag,
		    _ ("%s: the records are damaged near byte %" PRIu64
		       "; copy or record the capture again"),
		    file->stream->input->whole_name,
		    file->stream->input->base + head_offset (file->stream));
}

/* Return true unless the compressed data of FILE has grown too much.  */

static bool
check_expansion (const struct perf_file *file)
{
  const struct perf_stream *stream = file->stream;

  return stream->n_unpacked <= UNCHECKED_EXPANSION
	 || stream->n_unpacked / MAX_CAPTURE_EXPANSION <= stream->n_packed
	 || afdo_fail (file->diag,
		       _ ("%s: the compressed records grow more than %d times "
			  "(MAX_CAPTURE_EXPANSION), so they must be damaged; "
			  "record the capture again, without -z"),
		       stream->input->name, MAX_CAPTURE_EXPANSION);
}

/* Replace BYTES, a payload of FILE, by what they unpack to, if they are
   compressed as by simpleperf -z.  On failure, release them.  */

static bool
unpack_payload (struct perf_file *file, struct stored_bytes *bytes)
{
  struct perf_stream *stream = file->stream;
  struct stored_bytes unpacked = { 0 };
  uint64_t size;

  if (!packed_bytes_recognize (bytes))
    return true;
  stream->n_packed += bytes->size;

  bool ok = packed_bytes_unpack (
    bytes, NULL,
    MAX (UNCHECKED_EXPANSION, MAX_CAPTURE_EXPANSION * (bytes->size + 1)),
    &size);
  stream->n_unpacked += size;
  ok = (ok || byte_store_failed (file->input->name, file->diag))
       && check_expansion (file)
       && ((byte_store_reserve (&file->store, size, &unpacked)
	    && packed_bytes_unpack (bytes, &unpacked, size, &size))
	   || byte_store_failed (file->input->name, file->diag));
  byte_store_release (&file->store, bytes);
  *bytes = unpacked;
  if (!ok)
    byte_store_release (&file->store, bytes);
  return ok;
}

/* Give BLOCK the payload of the AUXTRACE record that has just left the queue
   with BODY.  */

static bool
take_payload (struct perf_file *file, struct afdo_cursor body,
	      struct perf_block *block)
{
  struct perf_stream *stream = file->stream;
  struct aux_payload *payload = &block->payload;
  struct stored_bytes *bytes = &payload->bytes;
  uint64_t size = afdo_cursor_u64 (&body);

  if (body.size < AUXTRACE_BODY_SIZE || size > MAX_PAYLOAD_BYTES)
    return damaged (file);
  payload->offset = afdo_cursor_u64 (&body);
  afdo_cursor_u64 (&body);
  payload->index = afdo_cursor_u32 (&body);
  payload->tid = afdo_cursor_u32 (&body);
  payload->cpu = afdo_cursor_u32 (&body);

  bool in_place = stream->input == file->input && file->input->seekable;
  if (in_place)
    *bytes = (struct stored_bytes){
      .fd = file->input->fd, .offset = file->input->base + head_offset (stream)
    };
  else if (!byte_store_reserve (&file->store, size, bytes))
    return byte_store_failed (file->input->name, file->diag);
  if (!pass_over (file, size, in_place ? NULL : bytes, &bytes->size))
    {
      byte_store_release (&file->store, bytes);
      return false;
    }
  stream->missing_payload = size - bytes->size;
  block->has_payload = !stream->zstd || unpack_payload (file, bytes);
  return block->has_payload;
}

/* Unpack more into the inner queue of FILE, or find that there is no more.  */

static bool
unpack (struct perf_file *file)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->inner;

  move_queue (queue, queue->memory);
  ZSTD_outBuffer out = { queue->memory, PERF_BLOCK_SIZE, queue->end };
  size_t status = ZSTD_decompressStream (stream->zstd, &out, &stream->packed);
  if (ZSTD_isError (status))
    return afdo_fail (
      file->diag,
      _ ("%s: the compressed data is damaged near byte %" PRIu64
	 " (%s); copy or record the capture again"),
      stream->input->whole_name, stream->input->base + head_offset (stream),
      ZSTD_getErrorName (status));

  stream->n_unpacked += out.pos - queue->end;
  if (!check_expansion (file))
    return false;
  stream->unpacking
    = out.pos > queue->end || stream->packed.pos < stream->packed.size;
  queue->end = out.pos;
  return true;
}

/* Deal with the special record at the head of FILE's outer queue.  Set *FULL
   if BLOCK is to be handed out now.  */

static bool
take_special (struct perf_file *file, struct perf_block *block, bool *full)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->outer;
  struct afdo_cursor head = { queue->memory + queue->start, queue_size (queue),
			      0, file->big_endian, false };
  struct perf_record record = { 0 };
  uint64_t size;

  perf_next_record (&head, &record);
  if (record.type >= RECORD_FIRST_SIMPLEPERF)
    return pass_over (file, (uint64_t) record.misc << 16 | head.offset, NULL,
		      &size);
  if (record.type == RECORD_AUXTRACE)
    {
      *full = true;
      return !deliver (queue, head.offset, block)
	     || take_payload (file, record.body, block);
    }
  queue->start += head.offset;
  if (record.type == RECORD_TRACING_DATA)
    return pass_over (file, afdo_cursor_u32 (&record.body), NULL, &size);

  size = record.type == RECORD_COMPRESSED2 ? afdo_cursor_u64 (&record.body)
					   : record.body.size;
  stream->packed
    = (ZSTD_inBuffer){ afdo_cursor_take (&record.body, size), size, 0 };
  stream->n_packed += size;
  stream->unpacking = true;
  if (!stream->zstd && !(stream->zstd = ZSTD_createDCtx ()))
    xmalloc_failed (PERF_BLOCK_SIZE);
  return !record.body.overrun || damaged (file);
}

/* Go on from the prelude of FILE to its other records, or from those to the
   next file of its directory, if there is one.  */

static bool
next_part (struct perf_file *file)
{
  struct perf_stream *stream = file->stream;
  const char *path = file->input->base == 0 ? file->input->path : NULL;
  bool in_prelude = stream->in_prelude;

  stream->in_prelude = false;
  stream->offset = in_prelude ? file->data_start : 0;
  stream->end = in_prelude ? file->data_end : UINT64_MAX;
  stream->outer.start = stream->outer.end;
  stream->inner.start = stream->inner.end;
  stream->missing_payload = 0;
  if (stream->zstd)
    ZSTD_DCtx_reset (stream->zstd, ZSTD_reset_session_only);
  stream->finished = !in_prelude && !file->has_parts;
  if (in_prelude || !file->has_parts)
    return true;

  capture_input_close (&stream->part);
  free (stream->part_name);
  stream->part_name
    = afdo_format ("%.*sdata.%u", path ? (int) (lbasename (path) - path) : 0,
		   path ? path : "", stream->n_parts++);
  stream->finished = !path || access (stream->part_name, F_OK) != 0;
  if (stream->finished)
    return stream->n_parts > 1
	   || afdo_fail (file->diag,
			 _ ("%s: the samples of this capture are in files "
			    "data.0, data.1 and so on, which are not beside "
			    "it; give the whole directory that perf wrote"),
			 file->input->name);
  stream->input = &stream->part;
  return capture_input_open (&stream->part, stream->part_name, file->diag)
	 && (stream->part.seekable || damaged (file));
}

/* There are no more records in the file that FILE is reading, and LEFT bytes
   were of no use.  Warn if the recorder meant to write more.  */

static void
check_ending (const struct perf_file *file, uint64_t left)
{
  const struct perf_stream *stream = file->stream;
  const char *name = stream->input->name;

  left += queue_size (&stream->inner);
  if (stream->end != UINT64_MAX && stream->offset < stream->end)
    afdo_warn (file->diag,
	       _ ("%s: the capture is cut short: %" PRIu64 " of its %" PRIu64
		  " bytes of records are missing; "
		  "using the whole records that are there%s"),
	       name, stream->end - stream->offset,
	       stream->end - file->data_start,
	       perf_file_build_id_remark (file));
  else if (stream->input == file->input && !file->pipe_form
	   && stream->end == UINT64_MAX)
    afdo_warn (
      file->diag,
      _ ("%s: the recorder did not finish: the end of the capture is missing; "
	 "using the whole records, which leaves out the last %" PRIu64
	 " bytes%s"),
      name, left, perf_file_build_id_remark (file));
  else if (stream->missing_payload != 0)
    afdo_warn (file->diag,
	       _ ("%s: the capture is cut short: %" PRIu64
		  " bytes of trace are missing; using what is there"),
	       name, stream->missing_payload);
  else if (left != 0)
    afdo_warn (file->diag,
	       _ ("%s: the capture is cut short or damaged: its last %" PRIu64
		  " bytes are no whole record; using the records before them"),
	       name, left);
}

/* The header of a capture has turned up within a record of FILE.  Return true
   if it may be part of a sample, which has copied the memory of a program that
   deals with perf.data.  There, no records follow the header of a stream.  */

static bool
may_be_sampled (const struct perf_file *file)
{
  struct capture_input *input = file->stream->input;
  uint8_t bytes[PIPE_HEADER_SIZE + RECORD_HEADER_SIZE];
  struct afdo_cursor next = { .data = bytes, .big_endian = file->big_endian };
  uint64_t fields = 0;

  AFDO_VEC_FOR_EACH (event, file->events.list)
    fields |= (*event)->sample_type;
  if (!(fields & (PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER))
      || !capture_input_peek (input, input->size, bytes, sizeof bytes,
			      &next.size, file->diag))
    return false;

  afdo_cursor_u64 (&next);
  uint64_t header_size = afdo_cursor_u64 (&next);
  uint32_t type = afdo_cursor_u32 (&next);
  return header_size != PIPE_HEADER_SIZE
	 || (type != RECORD_ATTR && type != RECORD_FEATURE);
}

/* Step over the rest of FILE, which must be zeros, and set *LEFT to their
   number.  A file system leaves those where a crash has lost the data.  */

static bool
pass_zeros (struct perf_file *file, uint64_t *left)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->outer;
  uint64_t start = head_offset (stream);

  for (size_t more = 1; more != 0;)
    {
      for (; queue->start < queue->end; queue->start++)
	if (queue->memory[queue->start] != 0)
	  return perf_file_stray_bytes (file, stream->input, start);
      if (!fill_outer (file, &more))
	return false;
    }
  *left = stream->offset - start;
  return true;
}

/* The outer queue of FILE starts with a HEAD that is partial or damaged.  Read
   more, or come to the end of the file.  */

static bool
read_on (struct perf_file *file, enum head_kind head)
{
  struct perf_stream *stream = file->stream;
  struct byte_queue *queue = &stream->outer;
  struct capture_input *input = stream->input;
  size_t more;

  /* Only where nothing says how far the records go can they just stop.  */
  if (head == HEAD_DAMAGED && stream->end != UINT64_MAX)
    return damaged (file);
  if (!fill_outer (file, &more))
    return false;
  if (more != 0 && head == HEAD_PARTIAL)
    return true;

  uint64_t left = queue_size (queue);
  if (head == HEAD_DAMAGED)
    {
      size_t length = perf_message_length (queue->memory + queue->start, left);
      queue->start += length;
      if (length != 0)
	return true;
      if (!pass_zeros (file, &left))
	return false;
    }
  else if (left != 0 && input->followed && stream->offset == input->size
	   && may_be_sampled (file))
    {
      capture_input_search_from (input, stream->offset + 1);
      return true;
    }
  check_ending (file, left);
  return next_part (file);
}

bool
perf_file_read_block (struct perf_file *file, struct perf_block *block)
{
  struct perf_stream *stream = file->stream;
  bool ok = true, full = false;

  if (!stream)
    {
      stream = file->stream = XCNEW (struct perf_stream);
      stream->input = file->input;
      stream->read_size = PERF_BLOCK_SIZE;
      stream->in_prelude = file->prelude_end != 0;
      stream->offset
	= stream->in_prelude ? file->prelude_start : file->data_start;
      stream->end = stream->in_prelude ? file->prelude_end : file->data_end;
    }

  block->records = (struct afdo_cursor){ .big_endian = file->big_endian };
  block->has_payload = false;
  while (ok && !full && !stream->finished)
    {
      struct byte_queue *queue
	= stream->unpacking ? &stream->inner : &stream->outer;
      enum head_kind next;
      size_t run = measure_run (queue, file->big_endian, &next);

      if (run != 0)
	full = !deliver (queue, run, block);
      else if (stream->unpacking)
	ok = next == HEAD_PARTIAL ? unpack (file) : damaged (file);
      else if (next == HEAD_SPECIAL)
	ok = take_special (file, block, &full);

      /* Whether this is the end may depend on events that BLOCK declares.  */
      else if (block->records.size != 0 && stream->input->followed
	       && stream->offset == stream->input->size)
	full = true;
      else
	ok = read_on (file, next);
    }
  return ok;
}

void
perf_stream_free (struct perf_stream *stream)
{

  if (!stream)
    return;
  capture_input_close (&stream->part);
  free (stream->part_name);
  free (stream->outer.memory);
  free (stream->inner.memory);
  ZSTD_freeDCtx (stream->zstd);
  free (stream);
}
