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

/* The task of a sample that --pid leaves out.  */
#define TASK_UNWANTED TASK_KERNEL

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
  unsigned has;
  unsigned lacks;
  uint64_t lines[N_TRAITS];
};

struct script_event
{
  /* Empty if the text does not name it.  */
  const char *name;

  /* The index of the first of its sources in the session.  */
  unsigned first_source;

  bool user_only;
  enum period_unit period_unit;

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

/* What the name of a DSO stands for.  */

struct script_dso
{
  enum
  {
    DSO_UNNAMED,

    /* A name in brackets, such as [unknown].  */
    DSO_NO_FILE,

    DSO_FILE,

    /* What may be mere memory, with a copy of the binary's code.  */
    DSO_MEMORY,

    /* A file with the name of the binary that the user gave.  */
    DSO_BINARY
  } kind;

  uint32_t file;
};

/* What is known of the addresses once a chunk has had its turn.  */

struct script_layout
{
  /* Whether the text has had an MMAP record, and one of a fork or an exec.  */
  bool has_mappings;
  bool has_task_records;

  /* True if what no mapping explains in the chunk goes by the load biases.  */
  bool uses_biases;

  /* Positive if call chains hold offsets in files: those that show so, less
     those that show addresses.  */
  int64_t offset_votes;

  /* The file that addresses with no DSO are in if there are no mappings, and
     the latest that is or seems to be the binary.  Either may be NO_FILE.  */
  uint32_t given_file;
  uint32_t binary_file;

  /* After its first time, processes have had the binary and other code at
     these addresses.  */
  struct mapping clash;
};

struct script_counters
{
  /* The samples of wanted processes, those of them that have a stack, and
     those that touch the binary's code without a mapping.  */
  uint64_t wanted;
  uint64_t stacks;
  uint64_t placed;

  /* Those that have only offsets in files which are not named, and those that
     may be the binary's as well as another program's.  */
  uint64_t nameless;
  uint64_t ambiguous;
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
  struct script_counters counters;

  /* Each event is at one less than the number of its name.  */
  struct afdo_name_table event_names;
  AFDO_VEC (struct script_event) events;

  /* Likewise the latest file with each path.  */
  struct afdo_name_table paths;
  AFDO_VEC (struct mapped_file *) files;

  /* How many of the session's files TASK_OF_PLACES has mapped.  */
  size_t n_files_mapped;

  /* The latest mapping of the binary, or zeros.  */
  struct mapping binary_mapping;

  /* The last process to map something, and how often that has changed.  */
  uint32_t last_process;
  size_t n_processes;

  /* Whether any sample has named its task, and how many --pid left out though
     they may be of a thread that it wants.  */
  bool has_tasks;
  uint64_t n_of_threads;
};

/* The state of placing one sample.  */

struct placing
{
  uint32_t task;
  uint64_t when;

  /* The SIZE addresses from START on, if they have DSO, are their places less
     SHIFT.  */
  struct window
  {
    uint64_t start, size, shift;
    uint32_t dso;
  } last;

  /* True if an address was in the binary's code without a mapping.  */
  bool placed;
};

/* One thread, and the chunk that it is working on.  */

struct script_worker
{
  struct script_reader *reader;
  struct capture_worker *shared;
  struct script_chunk chunk;
  struct placing placing;
  struct script_counters counters;

  /* For the real tasks, so that they do not displace TASK_OF_PLACES.  */
  struct mapping_cache mappings;

  /* What the chunk's turn leaves for counting it.  The events and DSOs are by
     the numbers of their names in the chunk.  */
  struct script_layout layout;
  bias_vec biases;
  AFDO_VEC (struct script_event) events;
  AFDO_VEC (struct script_dso) dsos;
};

/* These three make the turn of WORKER's chunk.  The first takes in its
   records, and gives each sample the process whose mappings it goes by.  The
   second notes its events, and fails unless its samples are printed like those
   before them. The last works out what its addresses mean.  */
extern bool script_follow_records (struct script_worker *worker);
extern bool script_settle_events (struct script_worker *worker);
extern bool script_settle_layout (struct script_worker *worker);

/* Note that FILE of READER is now the one that its path stands for.  Return
   true if it has the name of the binary.  */
extern bool script_note_file (struct script_reader *reader,
			      struct mapped_file *file);

/* Make each address of SAMPLE, of WORKER's chunk, one of TASK_OF_PLACES, and
   its words little-endian.  */
extern void script_place_sample (struct script_worker *worker,
				 struct script_sample *sample);

/* Count SAMPLE of WORKER's chunk, which has had its turn.  */
extern void script_count_sample (struct script_worker *worker,
				 struct script_sample *sample);

/* Name the sources and events of READER, which has read all.  Fail if they
   cannot make a profile, and one is wanted.  */
extern bool script_describe_events (struct script_reader *reader);

#endif /* AFDO_SCRIPT_READER_H */
