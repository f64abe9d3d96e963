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
#include "capture/lists/tuning.h"
#include "capture/text/text_reader.h"

static const char autofdo[] = "AutoFDO text", llvm[] = "unsymbolized profile";

struct reader
{
  struct capture_session *session;
  struct text_scanner *scanner;

  /* One of those two, once that is known.  */
  const char *format;

  /* The line that is next, unless the text has ENDED.  It is no comment.  */
  struct text_line line;
  bool ended;

  /* What the comments before that line say: a build ID, and a path or NULL. */
  struct build_id build_id;
  char *path;

  /* The entries that have not been counted, and the context of the next.  */
  list_entry_vec held;
  const struct calling_context *context;

  /* By the first kind of list that a block has entries in.  One whose COUNTS
     is NULL has not been started.  */
  struct text_counts sources[ITEM_TAKEN + 1];

  /* The evidence of each file that has had a block.  */
  struct afdo_count_table evidence;

  bool has_base;
  uint64_t base;
};

/* Move READER to its next line, and note what the comments on the way say.  */

static void
advance (struct reader *reader)
{
  struct text_line *line = &reader->line;

  free (reader->path);
  reader->path = NULL;
  reader->build_id = (struct build_id){ 0 };
  while (!(reader->ended = !text_scanner_next (reader->scanner, line))
	 && text_accept (line, "//"))
    {
      text_skip_blanks (line);
      if (text_accept (line, "build_id:"))
	{
	  text_skip_blanks (line);
	  reader->build_id = text_build_id (line);
	}

      /* Others are remarks, as simpleperf's on how it was run.  */
      else if (!reader->path && !text_at_end (line)
	       && (*line->at == '/' || *line->at == '['
		   || reader->build_id.size != 0
		   || !memchr (line->at, ' ', line->end - line->at)))
	reader->path = xstrndup (line->at, line->end - line->at);
    }
}

/* Return the item that LINE has, going by its punctuation, or ITEM_NOTHING. */

static enum text_item
item_of (struct text_line line)
{
  uint64_t value;

  line.diag = NULL;
  if (!text_hex (&line, &value))
    return ITEM_NOTHING;
  text_skip_blanks (&line);
  return text_accept (&line, "->")  ? ITEM_TAKEN
	 : text_accept (&line, "-") ? ITEM_RANGE
	 : text_accept (&line, ":") ? ITEM_ADDRESS
				    : ITEM_NOTHING;
}

/* Fill in ENTRY from LINE, which should have its kind of item.  */

static bool
parse_entry (struct text_line line, struct list_entry *entry)
{
  return text_hex (&line, &entry->from)
	 && (entry->item == ITEM_ADDRESS
	     || (text_expect (&line, entry->item == ITEM_RANGE ? "-" : "->")
		 && text_hex (&line, &entry->to)))
	 && text_expect (&line, ":") && text_decimal (&line, &entry->count)
	 && text_end (&line);
}

static bool
is_context (const struct text_line *line)
{
  return *line->at == '[' && line->end[-1] == ']';
}

/* Return true if HEAD has a sound range or branch, or begins as a block does.
 */

static bool
recognize (struct text_lines head)
{
  struct text_line line;
  uint64_t length = 0, n_empty = 0;
  bool in_order = true;

  for (int i = 0; i < 2 * TRIAL_LINES && text_lines_next (&head, &line); i++)
    {
      struct list_entry entry = { .item = item_of (line) };
      if (text_accept (&line, "//") || is_context (&line))
	continue;

      /* Aggregated perf script has a length too, but then something else.  */
      if (entry.item != ITEM_NOTHING
	  && ((entry.item != ITEM_ADDRESS && parse_entry (line, &entry))
	      || (in_order && length != 0
		  && !memchr (line.at, '/', line.end - line.at))))
	return true;
      in_order
	&= length == 0 && text_decimal (&line, &length) && text_end (&line);
      n_empty += length == 0;
    }
  return in_order && n_empty >= 2;
}

/* Fail if the text of READER has ended.  */

static bool
goes_on (const struct reader *reader)
{
  return !reader->ended
	 || afdo_fail (
	   reader->session->diag,
	   _ ("%s:%" PRIu64 ":1: the text ends before its lists do; "
	      "see whether the file was cut short"),
	   reader->session->name, reader->scanner->lines.number + 1);
}

/* Move READER past the length of a list, and set *LENGTH to it.  */

static bool
read_length (struct reader *reader, uint64_t *length)
{
  struct text_line *line = &reader->line;

  if (!goes_on (reader))
    return false;
  if (item_of (*line) != ITEM_NOTHING)
    return text_error (line, _ ("the list has more entries than its length "
				"says; correct the number before it"));
  if (!text_decimal (line, length) || !text_end (line))
    return false;
  advance (reader);
  return true;
}

/* Move READER past LENGTH entries with ITEM, and hold them.  */

static bool
read_entries (struct reader *reader, enum text_item item, uint64_t length)
{
  for (; length > 0; length--, advance (reader))
    {
      struct list_entry entry = { .item = item, .context = reader->context };
      if (!goes_on (reader) || !parse_entry (reader->line, &entry))
	return false;
      if (entry.count != 0)
	AFDO_VEC_PUSH (reader->held, entry);
    }
  return true;
}

/* Return what READER counts a block into whose first entries have ITEM.  */

static struct text_counts *
source_for (struct reader *reader, enum text_item item)
{
  static const enum evidence evidence[]
    = { [ITEM_RANGE] = EVIDENCE_STACKS,
	[ITEM_ADDRESS] = EVIDENCE_SAMPLES,
	[ITEM_TAKEN] = EVIDENCE_OPERATIONS };
  struct text_counts *counts = &reader->sources[item];

  if (!counts->counts)
    text_counts_start (counts, reader->session, reader->format, "",
		       evidence[item])
      ->incomplete
      = item == ITEM_RANGE;
  return counts;
}

/* Let COUNTS be of the binary whose entries READER holds.  If that is the one
   that the user gave, find their base.  */

static bool
find_binary (struct reader *reader, struct text_counts *counts)
{
  struct capture_session *session = reader->session;

  if (reader->format == autofdo
      && (reader->path || reader->build_id.size != 0))
    {
      struct file_identity identity
	= { .path = reader->path ?: _ ("(not named)"),
	    .build_id = reader->build_id };
      struct mapped_file *file = mapping_record_file (session, &identity);
      counts->file = file ? file->index : NO_FILE;
      counts->image = NULL;
      return file;
    }
  if (!text_given_file (session, reader->format, &counts->file,
			&counts->image))
    return false;
  if (reader->has_base || !counts->image)
    return true;

  double share = count_lists_find_base (&reader->held, counts->image,
					reader->format == llvm, &reader->base);
  reader->has_base = true;
  return share >= LEAST_FIT
	 || afdo_fail (session->diag,
		       _ ("%s: only %.0f%% of this %s fits the code of %s, "
			  "whatever its addresses are measured from; give the "
			  "build that it was made for"),
		       session->name, 100 * share, reader->format,
		       elf_image_path (counts->image));
}

/* Fail if the file of COUNTS, a source of READER, is wanted and has had a
   block of another source.  Only one of them would be used.  */

static bool
check_evidence (struct reader *reader, const struct text_counts *counts)
{
  uint64_t earlier = afdo_count_table_get (&reader->evidence, counts->file, 0);

  if (earlier == EVIDENCE_NONE)
    afdo_count_table_bump (&reader->evidence, counts->file, 0,
			   counts->evidence);
  else if (earlier != counts->evidence && reader->format == autofdo
	   && counts->file != NO_FILE
	   && reader->session->files.list.items[counts->file]->counted)
    return afdo_fail (reader->session->diag,
		      _ ("%s:%" PRIu64 ":1: the lists before this line are "
			 "of another kind than earlier ones for their "
			 "binary; give each profile as its own file"),
		      reader->session->name,
		      reader->scanner->lines.number + reader->ended);
  return true;
}

/* Add ENTRY, which READER holds, to COUNTS.  */

static void
count_entry (const struct reader *reader, struct text_counts *counts,
	     const struct list_entry *entry)
{
  uint64_t from = entry->from ?: ADDRESS_OUTSIDE,
	   to = entry->to ?: ADDRESS_OUTSIDE;

  if (counts->image)
    {
      from = count_lists_address (counts->image, reader->base, entry->from);
      to = count_lists_address (counts->image, reader->base, entry->to);
    }
  if (entry->item == ITEM_RANGE && MAX (from, to) == ADDRESS_OUTSIDE)
    from = to = ADDRESS_OUTSIDE;
  text_counts_add (counts, entry->item, from, to, entry->count,
		   counts->image && MIN (from, to) != ADDRESS_OUTSIDE
		     ? entry->context
		     : NULL);
}

/* Count the entries that READER holds.  Where there are ranges, the lone
   addresses are those of the same samples, and add nothing.  */

static bool
count_held (struct reader *reader)
{
  enum text_item first = ITEM_TAKEN;

  AFDO_VEC_FOR_EACH (entry, reader->held)
    first = MIN (first, entry->item);
  if (reader->format == llvm && reader->sources[ITEM_RANGE].counts)
    first = ITEM_RANGE;

  struct text_counts *counts = source_for (reader, first);
  if (!find_binary (reader, counts) || !check_evidence (reader, counts))
    return false;
  AFDO_VEC_FOR_EACH (entry, reader->held)
    if ((entry->item == ITEM_ADDRESS) == (first == ITEM_ADDRESS))
      count_entry (reader, counts, entry);
  reader->held.length = 0;
  return true;
}

/* Move READER past one block.  */

static bool
read_block (struct reader *reader)
{
  const struct text_line *line = &reader->line;
  bool has_context = is_context (line) && reader->format != autofdo;
  uint64_t length;

  reader->context = NULL;
  if (has_context)
    {
      reader->format = llvm;
      if (reader->session->options->context_depth != 0)
	reader->context = context_table_named (
	  &source_for (reader, ITEM_RANGE)->counts->places.contexts,
	  line->at + 1, line->end - line->at - 2);
      advance (reader);
    }
  if (!read_length (reader, &length)
      || !read_entries (reader, ITEM_RANGE, length)
      || !read_length (reader, &length))
    return false;
  if (!reader->format)
    reader->format = reader->ended
			 || (length != 0 ? item_of (*line) == ITEM_TAKEN
					 : is_context (line))
		       ? llvm
		       : autofdo;
  if ((reader->format == autofdo
       && (!read_entries (reader, ITEM_ADDRESS, length)
	   || !read_length (reader, &length)))
      || !read_entries (reader, ITEM_TAKEN, length))
    return false;

  /* Only the blocks of contexts make one file together.  Any other may have
     been joined to it, and have a base of its own.  */
  bool continued = has_context && !reader->ended && is_context (line);
  bool ok = reader->held.length < (continued ? ENTRIES_FOR_BASE : 1)
	    || count_held (reader);
  reader->has_base &= continued;
  return ok;
}

static bool
read_lists (struct capture_session *session, struct text_scanner *scanner)
{
  struct reader reader = { .session = session, .scanner = scanner };
  bool ok = true;

  for (advance (&reader); ok && !reader.ended;)
    ok = read_block (&reader);
  AFDO_VEC_FREE (reader.held);
  afdo_count_table_free (&reader.evidence);
  free (reader.path);
  return ok;
}

const struct text_reader count_lists_text_reader
  = { .name = "list of counts", .recognize = recognize, .read = read_lists };
