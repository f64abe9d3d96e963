/* The perf.data container.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_PERF_FILE_READER_H
#define AFDO_PERF_FILE_READER_H

#include "capture/core/capture_input.h"
#include "capture/core/capture_session.h"
#include "capture/core/perf_event.h"
#include "capture/perf/byte_store.h"

/* An AUXTRACE record, and the bytes that follow it.  */

struct aux_payload
{
  /* With their padding, and as far as the capture has them.  */
  struct stored_bytes bytes;

  /* The record's fields.  INDEX names the stream, and OFFSET is the position
     in it.  TID and CPU may be PERF_UNKNOWN.  */
  uint64_t offset;
  uint32_t index;
  uint32_t tid;
  uint32_t cpu;
};

/* A run of whole records, decompressed.  All zeros is an empty one.  */

struct perf_block
{
  uint8_t *memory;

  /* The records, somewhere in MEMORY.  */
  struct afdo_cursor records;

  /* If the last record is an AUXTRACE, what came with it.  No other one is.
     The caller must give its bytes back to the file's store.  */
  bool has_payload;
  struct aux_payload payload;
};

/* An open perf.data, in any of its forms.  */

struct perf_file
{
  struct capture_input *input;
  struct afdo_diagnostics *diag;
  bool big_endian;

  /* True if attributes and features come as records.  */
  bool pipe_form;

  /* True if the records go on in files beside the input.  */
  bool has_parts;

  /* Where the records lie.  DATA_END is UINT64_MAX if nothing says.  */
  uint64_t data_start;
  uint64_t data_end;

  /* Where more records lie that come before those.  simpleperf lists the
     mappings of a whole system there.  The end is 0 if there are none.  */
  uint64_t prelude_start;
  uint64_t prelude_end;

  /* Where the last of its parts ends, as far as is known.  */
  uint64_t end;

  /* Which features follow the data and are still to be read.  */
  uint64_t features[4];

  /* The copies of its sections that have been read.  */
  AFDO_VEC (uint8_t *) sections;

  struct perf_events events;
  struct capture_host host;

  /* The release of the host's kernel, as 6 and 17, or zeros.  */
  unsigned kernel_major, kernel_minor;

  /* Where build IDs go, or NULL.  */
  struct mapped_files *files;

  /* Holds the payloads that come from a pipe.  */
  struct byte_store store;

  /* The bytes of the input that have been dealt with since DATA_START.  */
  uint64_t bytes_read;

  /* The state of reading the records, or NULL before the first.  */
  struct perf_stream *stream;
};

/* Return true if INPUT starts like a perf.data file.  */
extern bool perf_file_recognize (const struct capture_input *input);

/* Start to read INPUT into *FILE.  Build IDs are noted in FILES, which may be
   NULL.  All later messages go to DIAG too.  The caller closes *FILE even on
   failure.  */
extern bool perf_file_open (struct perf_file *file,
			    struct capture_input *input,
			    struct mapped_files *files,
			    struct afdo_diagnostics *diag);

extern void perf_file_close (struct perf_file *file);

/* Replace the contents of BLOCK with the next records of FILE.  There are
   none at the end.  The caller frees BLOCK's memory.  */
extern bool perf_file_read_block (struct perf_file *file,
				  struct perf_block *block);

/* Release STREAM, which may be NULL.  */
extern void perf_stream_free (struct perf_stream *stream);

/* Take in RECORD if it is one that stands for a part of the header: an
   event, its name, a feature or a build ID.  */
extern bool perf_file_absorb (struct perf_file *file,
			      const struct perf_record *record);

/* Return what a warning that the end of FILE is missing must add about its
   build IDs, which may be nothing.  */
extern const char *perf_file_build_id_remark (const struct perf_file *file);

/* Read the features of FILE, unless that has been done.  */
extern bool perf_file_read_features (struct perf_file *file);

/* Read FILE, whose records and features have been read, to its end.  Fail if
   anything follows that is no other capture.  */
extern bool perf_file_finish (struct perf_file *file);

/* Return the length of the line at the start of the SIZE bytes at TEXT if it
   is one that perf record ends with, and otherwise 0.  With 2>&1, those land
   in its stream.  */
extern size_t perf_message_length (const uint8_t *text, size_t size);

/* Fail because the bytes from OFFSET on of INPUT make no sense to FILE.  */
extern bool perf_file_stray_bytes (const struct perf_file *file,
				   const struct capture_input *input,
				   uint64_t offset);

/* Step over the next of RECORDS, which come from a block, and set *RECORD to
   it.  Return false if there is none.  */

static inline bool
perf_next_record (struct afdo_cursor *records, struct perf_record *record)
{
  if (records->offset == records->size)
    return false;

  const uint8_t *header = records->data + records->offset;
  uint16_t size = afdo_load_le16 (header + 6);
  record->type = afdo_load_le32 (header);
  record->misc = afdo_load_le16 (header + 4);
  if (records->big_endian)
    {
      size = __builtin_bswap16 (size);
      record->type = __builtin_bswap32 (record->type);
      record->misc = __builtin_bswap16 (record->misc);
    }
  record->body = (struct afdo_cursor){ .data = header + RECORD_HEADER_SIZE,
				       .size = size - RECORD_HEADER_SIZE,
				       .big_endian = records->big_endian };
  records->offset += size;
  return true;
}

#endif /* AFDO_PERF_FILE_READER_H */
