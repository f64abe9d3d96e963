/* What captures were found to hold.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_RESULT_H
#define AFDO_CAPTURE_RESULT_H

#include "capture/core/build_id.h"
#include "observations/observations.h"
#include "support/vec.h"

/* What the captures held, whichever binary it concerns.  */

enum capture_counter
{
  COUNTER_BYTES,

  /* Sample records, all the entries of their stacks, and SPE records.  */
  COUNTER_SAMPLES,
  COUNTER_BRANCH_ENTRIES,
  COUNTER_SPE_RECORDS,

  /* The branch stacks that came with a call chain.  If contexts are wanted:
     those that were unwound from it to their oldest entry, those whose older
     entries it says nothing of, and those that it does not fit at all.  */
  COUNTER_CALL_CHAINS,
  COUNTER_CHAINS_UNWOUND,
  COUNTER_CHAINS_CUT_SHORT,
  COUNTER_CHAINS_MISMATCHED,

  /* The branches in a trace, taken or not.  */
  COUNTER_TRACE_BRANCHES,

  /* The bytes of a trace that lay before a point of synchronization or were of
     no known source, its overflows, and its packets that made no sense.  */
  COUNTER_TRACE_SKIPPED_BYTES,
  COUNTER_TRACE_OVERFLOWS,
  COUNTER_TRACE_BAD_PACKETS,

  /* The bytes of AUX payloads, of any kind.  */
  COUNTER_AUX_BYTES,

  /* AUX spans with each of the kernel's loss flags.  */
  COUNTER_AUX_TRUNCATED,
  COUNTER_AUX_PARTIAL,
  COUNTER_AUX_COLLISIONS,

  /* AUX bytes that never reached the file.  */
  COUNTER_AUX_MISSING_BYTES,

  /* Records and samples that the kernel says it could not deliver.  */
  COUNTER_LOST,

  /* Times that the kernel paused an event that fired too often.  */
  COUNTER_THROTTLES,

  /* Records of a type from a newer recorder.  */
  COUNTER_UNKNOWN_RECORDS,

  /* Records too short for their fields, or of no declared event.  */
  COUNTER_DAMAGED_RECORDS,

  N_COUNTERS
};

/* Why a sample, a stack entry, a range or an operation was left out.  */

enum drop_reason
{
  DROP_UNMAPPED,
  DROP_KERNEL,
  DROP_GUEST,
  DROP_EMPTY_ENTRY,
  DROP_DOUBLED_ENTRY,
  DROP_WRONG_PATH,
  DROP_REVERSED_RANGE,
  DROP_LEAVING_RANGE,
  DROP_NOT_RETIRED,
  DROP_UNKNOWN_PROCESS,
  DROP_OTHER_PROCESS,
  DROP_INCOMPLETE_RECORD,
  DROP_REPEATED_RECORD,
  DROP_MISMATCH,
  DROP_NO_ADDRESS,
  DROP_OTHER_CODE,
  DROP_AARCH32,
  N_DROP_REASONS
};

/* How well the occurrences of an event follow execution, worst first.  */

enum event_rank
{
  /* Cache misses, tracepoints, loads alone and the like.  */
  RANK_BIASED,
  RANK_UNKNOWN,
  RANK_CLOCK,
  RANK_CYCLES,
  RANK_INSTRUCTIONS,
  RANK_BRANCHES
};

/* What the period of a sample counts.  */

enum period_unit
{
  /* There is no period, or no telling of what.  */
  PERIOD_UNKNOWN,

  /* An event that is none of the following.  */
  PERIOD_OTHER,
  PERIOD_NANOSECONDS,
  PERIOD_CYCLES,
  PERIOD_INSTRUCTIONS,
  PERIOD_BRANCHES,
  PERIOD_TAKEN_BRANCHES
};

/* Observations whose weights are alike, and so can be added: one kind of
   evidence from one kind of event.  */

struct capture_source
{
  /* The event, as the user knows it.  */
  char *name;

  /* Sources that agree in the next four fields are one.  */
  char *unit;
  enum evidence evidence;
  unsigned recorded;

  /* True for the addresses of the samples whose stacks were too short to use.
     They serve only if no stack does.  */
  bool leftover;

  /* True if it is from a text that leaves some things to be worked out from
     the binary's code.  */
  bool incomplete;

  /* True if its operations are a list of branches, and no SPE records.  */
  bool listed_branches;

  /* True if its stacks were weighed by the cycles that their entries show.  */
  bool timed;

  enum event_rank rank;
  enum period_unit period_unit;

  /* The only EM_* machine that has such a source, or 0.  */
  unsigned machine;

  /* Samples or SPE records, and the items in them: stack entries, or else
     one each.  */
  uint64_t records;
  uint64_t items;

  uint64_t drops[N_DROP_REASONS];

  /* For a trace, the gaps that may have been in any binary.  */
  uint64_t gaps;
};

/* An event that was recorded, with or without result.  */

struct capture_event
{
  char *name;
  uint64_t samples;
};

/* A file that was mapped as code.  */

struct capture_file
{
  char *path;
  struct build_id build_id;

  /* The samples and SPE records that touch it.  */
  uint64_t records;
};

/* How well a function of the binary agrees with what captures that go by names
   say of it.  */

struct capture_fit
{
  /* As the captures call it.  */
  char *function;

  /* Its distinct branches or sampled addresses, and those that its code
     allows.  */
  uint64_t lines;
  uint64_t fitting_lines;

  /* The sum of their counts, and how much of that was used: none if too little
     fits.  */
  uint64_t count;
  uint64_t used_count;
};

/* Add the numbers of FIT to those of SUM.  */

static inline void
capture_fit_add (struct capture_fit *sum, const struct capture_fit *fit)
{
  sum->lines += fit->lines;
  sum->fitting_lines += fit->fitting_lines;
  sum->count = afdo_saturating_add (sum->count, fit->count);
  sum->used_count = afdo_saturating_add (sum->used_count, fit->used_count);
}

enum binary_match
{
  MATCH_NONE,
  MATCH_BUILD_ID,

  /* At least one capture had only the name to go by.  */
  MATCH_NAME,

  /* At least one named no file, and was taken to be of this binary.  */
  MATCH_GIVEN
};

/* What some captures say about one binary.  Most binaries have one of these.
   If their captures are of several kinds, they have one for each.  */

struct capture_binary
{
  const struct elf_image *image;
  struct observations observations;

  /* How its mappings were recognized.  */
  enum binary_match match;

  /* The path that it ran under, or the first of several, or NULL.  */
  const char *recorded_path;

  /* True if it has samples from a capture that did not record its ID.  */
  bool unproven;

  /* The source that gave the observations, or NULL if there are none.  */
  const struct capture_source *source;

  /* How many of that source's items lie in the binary.  */
  uint64_t items;

  /* The share of their weight that was outside its code, and is left out.  */
  double outside_code_share;

  /* The other sources that had something for it, and were passed over since
     they are of the same runs.  */
  AFDO_VEC (const struct capture_source *) unused;

  /* Those that gave only what loads met.  */
  AFDO_VEC (const struct capture_source *) load_sources;

  /* One of those that some captures have alone, or NULL.  */
  const struct capture_source *stranded;

  /* True if the next one is of the same binary.  */
  bool continued;

  /* A sampled file with its name that is another build, or NULL.  */
  const struct capture_file *other_build;
};

typedef AFDO_VEC (struct capture_source) capture_source_vec;
typedef AFDO_VEC (struct capture_event) capture_event_vec;
typedef AFDO_VEC (struct capture_fit) capture_fit_vec;

/* Release SOURCES, EVENTS and FITS, with their strings.  */
extern void capture_lists_free (capture_source_vec *sources,
				capture_event_vec *events,
				capture_fit_vec *fits);

/* Nothing here depends on the number of threads.  */

struct capture_result
{
  /* Those of the options, in order, and then those found, by path.  */
  AFDO_VEC (struct capture_binary) binaries;

  size_t n_captures;
  uint64_t counters[N_COUNTERS];

  /* The sources that had any record, best first.  */
  capture_source_vec sources;

  /* By name.  */
  capture_event_vec events;

  /* Most records first.  */
  AFDO_VEC (struct capture_file) files;

  /* By function.  */
  capture_fit_vec fits;
};

extern void capture_result_free (struct capture_result *result);

/* Return the name of COUNTER or of REASON as a JSON key.  */
extern const char *capture_counter_key (enum capture_counter counter);
extern const char *drop_reason_key (enum drop_reason reason);

/* Return a translated phrase for REASON, to follow a number.  */
extern const char *drop_reason_text (enum drop_reason reason);

#endif /* AFDO_CAPTURE_RESULT_H */
