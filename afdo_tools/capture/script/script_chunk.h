/* A stretch of perf script output, taken apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_CHUNK_H
#define AFDO_SCRIPT_CHUNK_H

#include "capture/core/perf_event.h"
#include "capture/script/tuning.h"
#include "capture/text/text_scanner.h"
#include "support/name_table.h"

/* The task of a sample that names none.  It has what all the others mapped. */
#define TASK_ANYONE (TASK_KERNEL - 2)

/* What comes before the type of a record that is no sample.  */
#define RECORD_PREFIX "PERF_RECORD_"

/* What perf pads the field period to.  */
#define PERIOD_WIDTH 10

/* The words that an entry of a branch stack takes.  */
#define ENTRY_WORDS (BRANCH_ENTRY_SIZE / sizeof (uint64_t))

/* The file that perf says an address is in is its DSO: the number of a name,
   or 0.  With this bit, the address is an offset in that file.  */
#define DSO_OF_OFFSET (UINT32_C (1) << 31)

struct script_address
{
  uint64_t value;
  uint32_t dso;
};

/* The respects in which samples may be printed differently.  */

enum script_trait
{
  /* A line with a count comes first.  */
  TRAIT_COUNT = 1 << 0,

  /* These are fields.  */
  TRAIT_EVENT = 1 << 1,
  TRAIT_TIME = 1 << 2,
  TRAIT_TASK = 1 << 3,
  TRAIT_PERIOD = 1 << 4,
  TRAIT_IP = 1 << 5,
  TRAIT_DSO = 1 << 6,

  /* The field ip has its full width.  */
  TRAIT_PADDING = 1 << 7,

  /* A stack that starts a line has a blank before it.  */
  TRAIT_INDENT = 1 << 8,

  TRAIT_STACK = 1 << 9,

  /* A call chain has a line before it, and the chain before that was ended. */
  TRAIT_HEAD = 1 << 10,
  TRAIT_GAP = 1 << 11,

  N_TRAITS = 12
};

struct script_sample
{
  /* That of its first line, which may be its count.  */
  uint64_t position;

  /* Zero if they were not printed.  */
  uint64_t time;
  uint64_t period;

  /* How many samples it stands for.  */
  uint64_t repeats;

  /* The field ip, or else the first frame, and the rest of its line, which may
     start with its symbol.  */
  struct script_address ip;
  const char *symbol;
  uint32_t symbol_length;

  /* The number of its event's name, or 0.  */
  uint32_t event;

  /* The field addr, which is a branch target if it came after an arrow.  */
  struct script_address addr;
  bool has_addr;
  bool has_arrow;

  /* A process or a thread, and whether it may well be the latter.  */
  bool maybe_thread;
  uint32_t task;

  /* Sets of traits.  One that is in neither does not show.  */
  uint16_t has;
  uint16_t lacks;

  /* Its call chain is at this index of the chunk's words, and its branch stack
     follows, laid out as in perf.data.  */
  uint32_t first_word;
  uint32_t n_frames;
  uint32_t n_branches;
};

/* The names of one kind in a chunk, and the number that was last asked for. */

struct script_names
{
  struct afdo_name_table table;
  uint32_t latest;
  size_t latest_length;
};

struct script_chunk
{
  struct text_block block;
  struct afdo_diagnostics diag;

  AFDO_VEC (struct script_sample) samples;

  /* The lines of other records, each at the name of its type.  */
  AFDO_VEC (struct text_line) records;

  /* The DSOs go with the words, but end early if the rest have none.  */
  AFDO_VEC (uint64_t) words;
  AFDO_VEC (uint32_t) dsos;

  struct script_names events;
  struct script_names files;
};

/* Note in SAMPLE whether TRAIT is PRESENT.  */

static inline void
script_note_trait (struct script_sample *sample, enum script_trait trait,
		   bool present)
{
  sample->has |= present ? trait : 0;
  sample->lacks |= present ? 0 : trait;
}

/* Return true if WORD of LINE starts the text, so that it lacks any blanks
   that perf put before it if a script has trimmed that.  */

static inline bool
script_may_be_trimmed (const struct text_line *line, const char *word)
{
  return line->number == 1 && word == line->start;
}

/* Return word number INDEX of CHUNK as an address.  */

static inline struct script_address
script_word (const struct script_chunk *chunk, size_t index)
{
  return (struct script_address){ chunk->words.items[index],
				  index < chunk->dsos.length
				    ? chunk->dsos.items[index]
				    : 0 };
}

/* Return the position in the capture of TEXT, which is in CHUNK.  Since perf
   prints records in order, this serves as the time of the address spaces.  */

static inline uint64_t
script_position (const struct script_chunk *chunk, const char *text)
{
  return chunk->block.position + (text - chunk->block.bytes.items) + 1;
}

/* Return the number that NAMES has for the LENGTH bytes at TEXT.  */
extern uint32_t script_name_number (struct script_names *names,
				    const char *text, size_t length);

/* Make CHUNK empty but for its block, keeping its memory.  */
extern void script_chunk_clear (struct script_chunk *chunk);
extern void script_chunk_free (struct script_chunk *chunk);

/* Give ADDRESS the DSO whose name is the LENGTH bytes at TEXT of CHUNK.  */
extern void script_name_dso (struct script_chunk *chunk, const char *text,
			     size_t length, struct script_address *address);

/* The same if the text from START to END, which follows ADDRESS and has any
   symbol, ends in a path in parentheses.  */
extern void script_find_dso (struct script_chunk *chunk, const char *start,
			     const char *end, struct script_address *address);

/* Add ADDRESS to the words of CHUNK.  */
extern void script_add_word (struct script_chunk *chunk,
			     struct script_address address);

#endif /* AFDO_SCRIPT_CHUNK_H */
