/* Reading AutoFDO text and llvm-profgen's unsymbolized profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Both are made of blocks of lists, each list after its length.  A block of
   AutoFDO text has ranges, lone addresses and branches, and comments after it
   may name its binary.  One of llvm-profgen has no lone addresses, and a line
   before it may give its calling context.  So the two differ only after the
   first list, which can be long, and one reader has to take both.

   A block is held until it is known whose it is and what its numbers are
   measured from.  It has each address once, so memory still follows the size
   of the program.  */

#include "binary/elf_image.h"
#include "capture/core/mapping_record.h"
#include "capture/lists/count_lists.h"
#include "capture/text/text_counts.h"
#include "capture/text/text_reader.h"

/* The lines that are looked at to recognize the format.  */
#define TRIAL_LINES 8

/* llvm-profgen's blocks are held until they have this many entries.  */
#define ENTRIES_FOR_BASE 65536

/* Counts are of another binary if less than this share of them fits.  */
#define LEAST_FIT 0.5

enum format
{
  FORMAT_UNKNOWN,
  FORMAT_AUTOFDO,
  FORMAT_LLVM
};

static const char *const format_names[] = {
  [FORMAT_AUTOFDO] = "AutoFDO text", [FORMAT_LLVM] = "unsymbolized profile"
};

struct reader
{
  struct capture_session *session;
  struct text_scanner *scanner;
  enum format format;

  /* The line that is next, unless the text has ENDED.  It is no comment.  */
  struct text_line line;
  bool ended;

  /* What the comments before that line say: a build ID, and a path or NULL. */
  struct build_id build_id;
  char *path;

  /* The entries that have not been counted, and the context of the next.  */
  list_entry_vec lists[N_LIST_KINDS];
  const struct calling_context *context;

  /* By the first kind of list that a block has entries in.  One whose COUNTS
     is NULL has not been started.  */
  struct text_counts sources[N_LIST_KINDS];

  /* One more than that kind, as the weight under each file that has had a
     block.  */
  struct afdo_count_table kinds;

  bool has_base;
  struct list_base base;
};

/* Note what the rest of LINE, a comment, says to READER.  */

static void
read_comment (struct reader *reader, struct text_line *line)
{
  text_skip_blanks (line);
  if (text_accept (line, "build_id:"))
    {
      text_skip_blanks (line);
      reader->build_id = text_build_id (line);
    }

  /* Others are remarks, as simpleperf's on how it was run.  */
  else if (*line->at == '/' || *line->at == '[' || reader->build_id.size != 0
	   || !memchr (line->at, ' ', line->end - line->at))
    if (!reader->path && !text_at_end (line))
      reader->path = xstrndup (line->at, line->end - line->at);
}

/* Move READER to its next line.  */

static void
advance (struct reader *reader)
{
  free (reader->path);
  reader->path = NULL;
  reader->build_id = (struct build_id){ 0 };
  while (!(reader->ended = !text_scanner_next (reader->scanner, &reader->line))
	 && text_accept (&reader->line, "//"))
    read_comment (reader, &reader->line);
}

/* Return the kind of list that LINE is an entry of, going by its punctuation,
   or N_LIST_KINDS.  */

static enum list_kind
kind_of (struct text_line line)
{
  uint64_t value;

  line.diag = NULL;
  if (!text_hex (&line, &value))
    return N_LIST_KINDS;
  text_skip_blanks (&line);
  return text_accept (&line, "->")  ? LIST_BRANCHES
	 : text_accept (&line, "-") ? LIST_RANGES
	 : text_accept (&line, ":") ? LIST_ADDRESSES
				    : N_LIST_KINDS;
}

/* Set *ENTRY from LINE, which should be of a list of KIND.  */

static bool
parse_entry (struct text_line *line, enum list_kind kind,
	     struct list_entry *entry)
{
  return text_hex (line, &entry->from)
	 && (kind == LIST_ADDRESSES
	     || (text_expect (line, kind == LIST_RANGES ? "-" : "->")
		 && text_hex (line, &entry->to)))
	 && text_expect (line, ":") && text_decimal (line, &entry->count)
	 && text_end (line);
}

static bool
is_context (const struct text_line *line)
{
  return *line->at == '[' && line->end[-1] == ']';
}

/* Return true if one of the first lines of HEAD can only be a range or a
   branch.  */

static bool
has_entry (struct text_lines head)
{
  struct text_line line;
  struct list_entry entry;

  for (int i = 0; i < TRIAL_LINES && text_lines_next (&head, &line); i++)
    {
      enum list_kind kind = kind_of (line);
      if ((kind == LIST_RANGES || kind == LIST_BRANCHES)
	  && parse_entry (&line, kind, &entry))
	return true;
    }
  return false;
}

static bool
recognize (struct text_lines head)
{
  struct text_line line;
  size_t n_zeros = 0;
  uint64_t length = 0;

  if (has_entry (head))
    return true;
  for (int i = 0; i < TRIAL_LINES; i++)
    {
      if (!text_lines_next (&head, &line))
	return n_zeros >= 2;
      if (text_accept (&line, "//") || is_context (&line))
	continue;

      /* Aggregated perf script has a length too, but then something else.  */
      if (length != 0)
	return kind_of (line) != N_LIST_KINDS
	       && !memchr (line.at, '/', line.end - line.at);
      if (!text_decimal (&line, &length) || !text_end (&line))
	return false;
      n_zeros += length == 0;
    }
  return n_zeros >= 2;
}

/* Fail because the text of READER ends within a block.  */

static bool
ends_early (const struct reader *reader)
{
  return afdo_fail (reader->session->diag,
		    _ ("%s:%" PRIu64 ":1: the text ends before its lists do; "
		       "see whether the file was cut short"),
		    reader->session->name, reader->scanner->lines.number + 1);
}

/* Move READER past the length of a list, and set *LENGTH to it.  */

static bool
read_length (struct reader *reader, uint64_t *length)
{
  struct text_line *line = &reader->line;

  if (reader->ended)
    return ends_early (reader);
  if (kind_of (*line) != N_LIST_KINDS)
    return text_error (line, _ ("the list has more entries than its length "
				"says; correct the number before it"));
  if (!text_decimal (line, length) || !text_end (line))
    return false;
  advance (reader);
  return true;
}

/* Move READER past LENGTH entries of KIND, and hold them.  */

static bool
read_entries (struct reader *reader, enum list_kind kind, uint64_t length)
{
  for (; length > 0; length--)
    {
      struct list_entry entry = { .context = reader->context };
      if (reader->ended)
	return ends_early (reader);
      if (!parse_entry (&reader->line, kind, &entry))
	return false;
      if (entry.count != 0)
	AFDO_VEC_PUSH (reader->lists[kind], entry);
      advance (reader);
    }
  return true;
}

static bool
read_list (struct reader *reader, enum list_kind kind)
{
  uint64_t length;

  return read_length (reader, &length) && read_entries (reader, kind, length);
}

/* Return what READER counts a block into whose first entries are of KIND.  */

static struct text_counts *
source_for (struct reader *reader, enum list_kind kind)
{
  static const enum evidence evidence[N_LIST_KINDS]
    = { [LIST_RANGES] = EVIDENCE_STACKS,
	[LIST_ADDRESSES] = EVIDENCE_SAMPLES,
	[LIST_BRANCHES] = EVIDENCE_OPERATIONS };
  struct text_counts *counts = &reader->sources[kind];

  if (!counts->counts)
    {
      text_counts_add_source (counts, reader->session,
			      format_names[reader->format], evidence[kind],
			      kind == LIST_BRANCHES ? RECORDED_TAKEN : 0);
      AFDO_VEC_LAST (reader->session->sources).incomplete
	= kind == LIST_RANGES;
    }
  return counts;
}

/* Let COUNTS be of the binary that the user gave, and find the base of what
   READER holds for it.  */

static bool
aim_at_given (struct reader *reader, struct text_counts *counts)
{
  const char *format = format_names[reader->format];

  if (!text_given_file (reader->session, format, &counts->file,
			&counts->image))
    return false;
  counts->by_offset = !counts->image;
  if (reader->has_base || !counts->image)
    return true;

  double share
    = count_lists_find_base (reader->lists, counts->image,
			     reader->format == FORMAT_LLVM, &reader->base);
  reader->has_base = true;
  return share >= LEAST_FIT
	 || afdo_fail (reader->session->diag,
		       _ ("%s: only %.0f%% of this %s fits the code of %s, "
			  "whatever its addresses are measured from; give the "
			  "build that it was made for"),
		       reader->session->name, 100 * share, format,
		       elf_image_path (counts->image));
}

/* Let COUNTS be of the binary whose entries READER holds.  */

static bool
aim (struct reader *reader, struct text_counts *counts)
{
  if (reader->format == FORMAT_LLVM
      || (!reader->path && reader->build_id.size == 0))
    return aim_at_given (reader, counts);

  struct file_identity identity = { .path = reader->path ?: _ ("(not named)"),
				    .build_id = reader->build_id };
  struct mapped_file *file = mapping_record_file (reader->session, &identity);
  counts->file = file ? file->index : NO_FILE;
  counts->by_offset = true;
  return file;
}

/* Return what NUMBER of READER's text is to COUNTS.  */

static uint64_t
address_for (const struct reader *reader, const struct text_counts *counts,
	     uint64_t number)
{
  if (!counts->by_offset)
    return list_base_address (&reader->base, counts->image, number);
  return number != 0 ? number : ADDRESS_OUTSIDE;
}

/* Add ENTRY, of one of READER's lists of KIND, to COUNTS.  */

static void
count_entry (const struct reader *reader, struct text_counts *counts,
	     enum list_kind kind, const struct list_entry *entry)
{
  uint64_t from = address_for (reader, counts, entry->from);
  uint64_t to = address_for (reader, counts, entry->to);
  struct context_run run
    = { entry->context, RUN_LACKS, from, to, entry->count };

  if (kind == LIST_ADDRESSES)
    text_counts_address (counts, from, entry->count);
  else if (kind == LIST_BRANCHES)
    text_counts_branch (counts, from, to, entry->count, 0);
  else
    {
      if (from == ADDRESS_OUTSIDE || to == ADDRESS_OUTSIDE)
	from = to = ADDRESS_OUTSIDE;
      text_counts_range (counts, from, to, entry->count);
      run = (struct context_run){ entry->context, from, to, RUN_LACKS,
				  entry->count };
    }
  if (entry->context && counts->image && counts->evidence == EVIDENCE_STACKS
      && (from != ADDRESS_OUTSIDE || to != ADDRESS_OUTSIDE)
      && (kind == LIST_BRANCHES || from <= to))
    text_counts_in_context (counts, &run);
}

/* Fail if the file of COUNTS, a source of READER, is wanted and has had a
   block of another source.  Only one of them would be used.  */

static bool
check_kind (struct reader *reader, const struct text_counts *counts)
{
  if (counts->file == NO_FILE)
    return true;

  uint64_t kind = counts - reader->sources + 1;
  uint64_t earlier = afdo_count_table_get (&reader->kinds, counts->file, 0);

  if (earlier == 0)
    afdo_count_table_add (&reader->kinds, counts->file, 0, kind, 0);
  return earlier == 0 || earlier == kind || reader->format == FORMAT_LLVM
	 || !reader->session->files.list.items[counts->file]->counted
	 || afdo_fail (reader->session->diag,
		       _ ("%s:%" PRIu64
			  ":1: the lists before this line are of "
			  "another kind than earlier ones for their binary; "
			  "give each profile as its own file"),
		       reader->session->name,
		       reader->scanner->lines.number + reader->ended);
}

/* Count the entries that READER holds.  Where there are ranges, the lone
   addresses are those of the same samples, and add nothing.  */

static bool
count_held (struct reader *reader)
{
  enum list_kind first = 0;

  while (first < N_LIST_KINDS && reader->lists[first].length == 0)
    first++;
  if (first == N_LIST_KINDS)
    return true;

  struct text_counts *counts
    = source_for (reader, reader->sources[LIST_RANGES].counts
			      && reader->format == FORMAT_LLVM
			    ? LIST_RANGES
			    : first);
  if (!aim (reader, counts) || !check_kind (reader, counts))
    return false;
  for (enum list_kind kind = first; kind < N_LIST_KINDS; kind++)
    {
      if ((kind == LIST_ADDRESSES) == (first == LIST_ADDRESSES))
	AFDO_VEC_FOR_EACH (entry, reader->lists[kind])
	  count_entry (reader, counts, kind, entry);
      reader->lists[kind].length = 0;
    }
  return true;
}

/* Move READER past the line that gives a block's context, if it has one.  */

static void
read_context (struct reader *reader)
{
  const struct text_line *line = &reader->line;

  reader->context = NULL;
  if (!is_context (line) || reader->format == FORMAT_AUTOFDO)
    return;
  reader->format = FORMAT_LLVM;
  if (reader->session->options->context_depth != 0)
    reader->context = context_table_named (
      &source_for (reader, LIST_RANGES)->counts->places.contexts, line->at + 1,
      line->end - line->at - 2);
  advance (reader);
}

/* Return the format of READER, which is past the LENGTH of the second list of
   its first block.  */

static enum format
guess_format (const struct reader *reader, uint64_t length)
{
  if (reader->ended)
    return FORMAT_LLVM;
  return (length != 0 ? kind_of (reader->line) == LIST_BRANCHES
		      : is_context (&reader->line))
	   ? FORMAT_LLVM
	   : FORMAT_AUTOFDO;
}

/* Move READER past one block.  */

static bool
read_block (struct reader *reader)
{
  bool has_context = is_context (&reader->line);
  uint64_t length;

  read_context (reader);
  if (!read_list (reader, LIST_RANGES) || !read_length (reader, &length))
    return false;
  if (reader->format == FORMAT_UNKNOWN)
    reader->format = guess_format (reader, length);
  if (!(reader->format == FORMAT_AUTOFDO
	  ? read_entries (reader, LIST_ADDRESSES, length)
	      && read_list (reader, LIST_BRANCHES)
	  : read_entries (reader, LIST_BRANCHES, length)))
    return false;

  /* Only the blocks of contexts make one file together.  Any other may have
     been joined to it, and have a base of its own.  */
  bool goes_on = has_context && !reader->ended && is_context (&reader->line);
  if (goes_on
      && reader->lists[LIST_RANGES].length
	     + reader->lists[LIST_BRANCHES].length
	   < ENTRIES_FOR_BASE)
    return true;

  bool ok = count_held (reader);
  reader->has_base &= goes_on;
  return ok;
}

static bool
read_lists (struct capture_session *session, struct text_scanner *scanner)
{
  struct reader reader = { .session = session, .scanner = scanner };
  bool ok = true;

  for (advance (&reader); ok && !reader.ended;)
    ok = read_block (&reader);
  for (int kind = 0; kind < N_LIST_KINDS; kind++)
    AFDO_VEC_FREE (reader.lists[kind]);
  afdo_count_table_free (&reader.kinds);
  free (reader.path);
  return ok;
}

const struct text_reader count_lists_text_reader
  = { .name = "list of counts", .recognize = recognize, .read = read_lists };
