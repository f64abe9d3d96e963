/* A stretch of perf script output, taken apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_CHUNK_H
#define AFDO_SCRIPT_CHUNK_H

#include "capture/core/perf_event.h"
#include "capture/text/text_scanner.h"

/* A name that a chunk has, of an event or of a file.  */

struct script_name
{
  const char *text;
  size_t length;
};

/* The distinct names of one kind.  They are numbered from 1, and 0 is none. */

struct script_names
{
  AFDO_VEC (struct script_name) list;

  /* The number of each, as the weight under its hash and length.  */
  struct afdo_count_table numbers;

  /* The one that was asked for last.  */
  uint32_t latest;
};

/* The file that perf says an address is in is its OWNER: the number of a name,
   or 0.  With this bit, the address is an offset in that file.  */
#define OWNER_OF_OFFSET (UINT32_C (1) << 31)

struct script_address
{
  uint64_t value;
  uint32_t owner;
  bool present;
};

/* The task of a sample that names none.  It has what all the others mapped. */
#define TASK_ANYONE (TASK_KERNEL - 2)

/* What comes before the type of a record that is no sample.  */
#define RECORD_PREFIX "PERF_RECORD_"

/* The words that an entry of a branch stack takes.  */
#define ENTRY_WORDS (BRANCH_ENTRY_SIZE / sizeof (uint64_t))

/* The ways in which samples may be printed differently.  */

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
  TRAIT_GAP = 1 << 11
};

#define N_TRAITS 12

/* A trait that is in neither set does not show.  */

struct script_traits
{
  uint16_t has;
  uint16_t lacks;
};

/* Note in TRAITS whether TRAIT is PRESENT.  */

static inline void
script_note_trait (struct script_traits *traits, enum script_trait trait,
		   bool present)
{
  traits->has |= present ? trait : 0;
  traits->lacks |= present ? 0 : trait;
}

struct script_sample
{
  /* Where its first line is, which may be its count.  */
  const char *start;

  /* Zero if they were not printed.  */
  uint64_t time;
  uint64_t period;

  /* How many samples it stands for.  */
  uint64_t repeats;

  /* A process or a thread, and whether it may well be the latter.  */
  uint32_t task;
  bool maybe_thread;

  /* The number of its event's name, or 0.  */
  uint32_t event;

  struct script_traits traits;

  /* The fields of these names.  ADDR is a branch target if it came after an
     arrow.  */
  struct script_address ip;
  struct script_address addr;
  bool has_arrow;

  /* The rest of the line after IP, which may start with its symbol.  */
  struct script_name after_ip;

  /* Its call chain is at this index of the chunk's words, and its branch stack
     follows, laid out as in perf.data.  */
  uint32_t first_word;
  uint32_t n_frames;
  uint32_t n_branches;
};

/* There are so few kinds of branches that this is plenty.  */
#define ENDING_BITS 7

struct script_chunk
{
  struct text_block block;
  struct afdo_diagnostics diag;

  AFDO_VEC (struct script_sample) samples;

  /* The lines of other records, each at the name of its type.  */
  AFDO_VEC (struct text_line) records;

  /* The owners go with the words, but end early if the rest have none.  */
  AFDO_VEC (uint64_t) words;
  AFDO_VEC (uint32_t) owners;

  struct script_names events;
  struct script_names files;

  /* What the ends of stack entries meant, from the type on.  */
  struct entry_ending
  {
    uint64_t text[2];
    uint64_t flags;
  } endings[1 << ENDING_BITS];
};

/* Return the number that NAMES has for the LENGTH bytes at TEXT.  */
extern uint32_t script_names_number (struct script_names *names,
				     const char *text, size_t length);

/* Make CHUNK empty but for its block, keeping its memory.  */
extern void script_chunk_clear (struct script_chunk *chunk);
extern void script_chunk_free (struct script_chunk *chunk);

/* Give ADDRESS the owner whose name is the LENGTH bytes at TEXT of CHUNK.  */
extern void script_chunk_name_owner (struct script_chunk *chunk,
				     const char *text, size_t length,
				     struct script_address *address);

/* Add ADDRESS to the words of CHUNK.  */
extern void script_chunk_add_address (struct script_chunk *chunk,
				      const struct script_address *address);

/* Return the owner of word number INDEX of CHUNK.  */

static inline uint32_t
script_chunk_owner (const struct script_chunk *chunk, size_t index)
{
  return index < chunk->owners.length ? chunk->owners.items[index] : 0;
}

/* Return the address of SAMPLE of CHUNK: its field ip, or its first frame.  */

static inline struct script_address
script_sample_address (const struct script_chunk *chunk,
		       const struct script_sample *sample)
{
  if (sample->n_frames == 0)
    return sample->ip;
  return (struct script_address){
    chunk->words.items[sample->first_word],
    script_chunk_owner (chunk, sample->first_word), true
  };
}

/* Return the position in the capture of TEXT, which is in CHUNK.  Since perf
   prints records in order, this serves as the time of the address spaces.  */

static inline uint64_t
script_chunk_position (const struct script_chunk *chunk, const char *text)
{
  return chunk->block.position + (text - chunk->block.bytes.items) + 1;
}

#endif /* AFDO_SCRIPT_CHUNK_H */
