/* The state of reading the output of perf script.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SCRIPT_READER_H
#define AFDO_SCRIPT_READER_H

#include "capture/script/load_bias.h"
#include "capture/script/script_chunk.h"

/* The task for which each place is its own address.  */
#define TASK_OF_PLACES (TASK_KERNEL - 3)

/* The task that has the mappings of the binary, by any process, and no others.
   No real task has so high an ID.  */
#define TASK_OF_BINARY (TASK_KERNEL - 4)

/* The sources that the samples of an event can feed.  */

enum script_source
{
  SCRIPT_ADDRESSES,
  SCRIPT_STACKS,

  /* SPE records, as stacks of one entry and as the fields ip and addr.  */
  SCRIPT_ENTRIES,
  SCRIPT_PAIRS,

  N_SCRIPT_SOURCES
};

/* How samples have been printed so far, and the first line to show each of the
   traits.  */

struct script_form
{
  struct script_traits traits;
  uint64_t lines[N_TRAITS];
};

struct script_event
{
  /* Empty if the text does not name it.  */
  char *name;

  /* The index of the first of its sources in the session.  */
  unsigned first_source;

  bool user_only;
  bool by_cycles;

  /* True if perf makes an event of this name out of SPE records.  */
  bool like_spe;

  /* Whether any sample so far had a stack that is no SPE record, whether any
     was a branch with an arrow, and whether any had no true period.  */
  bool has_stacks;
  bool has_arrows;
  bool lacks_periods;

  uint64_t n_samples;

  /* Its form, and how many of its latest samples in user code had no stack. */
  struct script_form form;
  uint64_t n_stackless;

  /* The line of its first sample, and the positions of that and of its last.
   */
  uint64_t first_line;
  uint64_t first_position;
  uint64_t last_position;
};

/* What the name of an address's owner stands for.  */

struct script_owner
{
  enum
  {
    OWNER_NONE,

    /* A name in brackets, such as [unknown].  */
    OWNER_NO_FILE,

    OWNER_FILE,

    /* What may be mere memory, with a copy of the binary's code.  */
    OWNER_MEMORY,

    /* A file with the name of the binary that the user gave.  */
    OWNER_BINARY
  } kind;

  uint32_t file;
};

/* What is known of the addresses once a chunk has had its turn.  */

struct script_layout
{
  /* True if there has been an MMAP record.  */
  bool has_mappings;

  /* True if, even so, the chunk has samples that no such record explains.  */
  bool lacks_mappings;

  /* True if call chains hold offsets in files.  */
  bool frames_are_offsets;

  /* The file that addresses with no owner are in if there are no mappings, and
     the latest that is or seems to be the binary.  Either may be NO_FILE.  */
  uint32_t given_file;
  uint32_t binary_file;

  /* From the position CLASH_SINCE on, if that is not 0, processes have had the
     binary and other code between these two addresses.  */
  uint64_t clash_since;
  uint64_t clash_start;
  uint64_t clash_end;

  /* True if the text tells of forks and execs.  */
  bool has_task_records;
};

/* One thread, and the chunk that it is working on.  */

struct script_worker
{
  struct script_reader *reader;
  struct capture_worker *shared;
  struct script_chunk chunk;

  /* For the real tasks, so that they do not displace TASK_OF_PLACES.  */
  struct mapping_cache mappings;

  /* What the chunk's turn leaves for counting it.  The events and owners are
     by the numbers of their names.  */
  struct script_layout layout;
  bias_vec biases;
  AFDO_VEC (struct script_event) events;
  AFDO_VEC (struct script_owner) owners;

  /* The samples of wanted processes; those of them that have a stack; those
     that touch the binary's code, when there are no mappings; and those that
     have only offsets in files which are not named.  */
  uint64_t n_wanted;
  uint64_t n_stacks;
  uint64_t n_placed;
  uint64_t n_nameless;

  /* Those that may be the binary's as well as another program's.  */
  uint64_t n_doubtful;
};

/* Chunks take turns, in order, to change this.  */

struct script_reader
{
  struct capture_session *session;

  /* The binary that the user gave, or NULL, and its path without links.  */
  const struct elf_image *image;
  char *real_path;

  /* Whether that is a kernel, and whether it may have been loaded elsewhere
     than its addresses say.  */
  bool is_kernel;
  bool is_movable;

  struct script_layout layout;
  struct bias_finder finder;
  struct script_form form;

  /* The call chains that show offsets, less those that show addresses.  */
  int64_t offset_votes;

  /* Of struct script_event, and of the latest struct mapped_file by path.  */
  htab_t events;
  htab_t paths;

  /* How many of the session's files TASK_OF_PLACES has mapped.  */
  size_t n_files_mapped;

  /* The latest mapping of the binary, or zeros.  */
  struct mapping binary_mapping;

  /* The last process to map something, and how often that has changed.  */
  uint32_t last_process;
  size_t n_processes;

  /* The samples that --pid left out, though they may be of a thread that it
     wants.  */
  uint64_t n_strays;

  /* True if any sample has named its task.  */
  bool has_tasks;
};

/* script_records.c */

/* Take in the records of WORKER's chunk, and give each of its samples the
   process whose mappings it goes by.  */
extern bool script_follow_records (struct script_worker *worker);

/* The task of a sample that --pid leaves out.  */
#define TASK_UNWANTED TASK_KERNEL

/* script_places.c */

/* Note that FILE of READER is now the one that its path stands for.  Return
   true if it has the name of the binary.  */
extern bool script_note_file (struct script_reader *reader,
			      struct mapped_file *file);

/* Return an empty table for the PATHS of a reader.  */
extern htab_t script_paths_new (void);

/* Work out what the addresses in WORKER's chunk mean, after its records.  */
extern bool script_settle_layout (struct script_worker *worker);

/* Make each address of SAMPLE, of WORKER's chunk, one of TASK_OF_PLACES, and
   its words little-endian.  */
extern void script_place_sample (struct script_worker *worker,
				 struct script_sample *sample);

/* script_form.c */

/* Fail unless SAMPLE of WORKER, of EVENT, is printed like those before it.  */
extern bool script_check_form (struct script_worker *worker,
			       struct script_sample *sample,
			       struct script_event *event);

/* Fail if READER, whose sources are named, has runs of different events.  */
extern bool script_check_runs (const struct script_reader *reader);

/* script_count.c */

/* Return an empty table for the EVENTS of a reader.  */
extern htab_t script_events_new (void);

/* Note the events of WORKER's chunk.  */
extern bool script_settle_events (struct script_worker *worker);

/* Count the samples of WORKER's chunk, which has had its turn.  */
extern void script_count_chunk (struct script_worker *worker);

/* Name the sources and events of READER, which has read all.  Fail if they
   cannot make a profile.  */
extern bool script_describe_events (struct script_reader *reader);

#endif /* AFDO_SCRIPT_READER_H */
