/* Execution counts by function, source position and inline stack.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SOURCE_PROFILE_H
#define AFDO_SOURCE_PROFILE_H

/* One tree type serves two purposes.  A source profile holds what was
   measured, in estimated executions, and can be summed with others.  A
   lowered profile holds what one GCC release should read.

   Every array in a tree is kept sorted, and every field has a rule for sums
   that is associative and commutative.  So equal profiles look the same
   however they were built: workers each fill their own, and add them up in
   any order.  An entry with a count of zero stands for code that exists and
   never ran.  Sums saturate; they never wrap.  */

#include "profile/block_graph.h"
#include "profile/fields.h"
#include "support/code_event.h"

/* The deepest inline stack that a stored profile may hold.  It is above what
   is accepted from a binary, since lowering adds to a stack.  */
#define AFDO_MAX_PROFILE_DEPTH 5000

/* How much of a function a fingerprint covers, and what else is known.  */

enum afdo_fingerprint_flag
{
  /* Some copy begins where the function does.  */
  AFDO_FINGERPRINT_ENTERED = 1 << 0,

  /* Some copy serves all callers, so no path was left out for any of them.  */
  AFDO_FINGERPRINT_WHOLE = 1 << 1,

  /* Its program has another function of that name.  */
  AFDO_FINGERPRINT_NAMESAKE = 1 << 2,

  /* Some copy is in code that ran, so the profile has counts by its lines.  */
  AFDO_FINGERPRINT_COUNTED = 1 << 3,

  /* It is in a header of the compiler or the system, which nobody edits.  */
  AFDO_FINGERPRINT_SYSTEM = 1 << 4
};

#define AFDO_FINGERPRINT_FLAG_BITS 5

/* Later releases of GCC are recorded as this, so that a set has 32 bits.  */
#define AFDO_MAX_PRODUCER 31

/* A location is a line, less that of the function and above 0, a column, and
   whether a statement begins there.  They sort as numbers.  */
#define AFDO_MAX_LOCATION_LINE 0x7fff
#define AFDO_MAX_LOCATION_COLUMN 0x7fff
#define AFDO_LOCATION(line, column, is_statement) \
  ((uint32_t) (line) << 16 | (uint32_t) (column) << 1 | (is_statement))
#define AFDO_LOCATION_LINE(location) ((location) >> 16)
#define AFDO_LOCATION_COLUMN(location) ((location) >> 1 & 0x7fff)
#define AFDO_LOCATION_IS_STATEMENT(location) ((location) % 2 != 0)

/* What tells one version of a function from another: the locations in its
   source that code was made for.  fingerprint.c compares them.  */

struct afdo_fingerprint
{
  /* Rising, with one for each line and column.  */
  AFDO_VEC (uint32_t) locations;

  /* Hashes of the base name of its source file, and of the folder.  */
  uint16_t file, folder;

  /* The compilers that made its code, as in struct afdo_instance.  */
  uint32_t producers;

  /* A set of enum afdo_fingerprint_flag.  */
  uint8_t flags;

  /* The name of the profile that it was read from, or NULL.  */
  const char *origin;

  /* Another of the same symbol, or NULL.  */
  struct afdo_fingerprint *next;
};

/* The name of a function.  A profile has one symbol for each pair of name
   and file, so its symbols can be compared by address.  */

struct afdo_symbol
{
  const char *name;

  /* The source file that tells this function from others of its name, or
     the empty string.  */
  const char *file;

  /* Numbers the symbols of a profile from 0: in order of creation, or by name
     after afdo_profile_sort.  */
  uint32_t id;

  /* A hash of the name and file.  */
  uint32_t hash;

  /* The out-of-line instance, or NULL.  */
  struct afdo_instance *function;

  /* The versions of the function that counts came from.  One symbol has them
     for all the function's clones.  Sums keep each that no other includes.  */
  struct afdo_fingerprint *fingerprints;
};

/* Loop with EACH, a new variable, over the fingerprints of SYMBOL.  */
#define AFDO_FOR_EACH_FINGERPRINT(each, symbol)                      \
  for (struct afdo_fingerprint *each = (symbol)->fingerprints; each; \
       each = each->next)

/* A place within a function.  */

struct afdo_position
{
  /* The line, less the line on which the function is declared.  */
  int32_t line;
  uint32_t discriminator;
};

/* Inlined calls of one function at one position are duplicate call sites.
   Each further one has a discriminator one step higher, up to a limit.  */
#define AFDO_DUPLICATE_STEP (1u << 16)
#define AFDO_MAX_DUPLICATES 255

/* Discriminators of an instance's lines and unreliable counts.  The first goes
   with one count for all of a line's blocks, and the second with the count of
   its first block, if it has several.  */
#define AFDO_WHOLE_LINE (UINT32_MAX - 1)
#define AFDO_LINE_START UINT32_MAX

/* Discriminators of an instance's line facts.  */

enum afdo_line_fact
{
  /* The count of a small loop without calls that holds the line.  */
  AFDO_IN_TIGHT_LOOP,

  /* The count of the line's last position, if that has no branch or call and
     runs on into the next statement within one machine block.  */
  AFDO_RUNS_ON
};

/* Discriminators of its line hints: by how much to raise the count of the
   whole line, and how much of the result to leave out.  */

enum afdo_line_hint
{
  AFDO_HINT_RAISE,
  AFDO_HINT_OMIT
};

/* The position of the call, with no count, that a function has for the one
   that GCC found identical to it, and used in its place.  */
#define AFDO_FOLDED_INTO ((struct afdo_position){ 0, UINT32_MAX })

/* How often the code at a position ran.  */

struct afdo_count
{
  struct afdo_position position;
  uint64_t count;
};

/* How often the call at a position reached a function.  */

struct afdo_target
{
  struct afdo_position position;
  const struct afdo_symbol *callee;
  uint64_t count;
};

/* A call that was inlined.  */

struct afdo_callsite
{
  struct afdo_position position;
  struct afdo_instance *callee;
};

/* Arrays sorted by position, and then by callee.  There are millions of
   them, so they are smaller than an AFDO_VEC; AFDO_VEC_FOR_EACH fits both.  */

struct afdo_counts
{
  struct afdo_count *items;
  uint32_t length, capacity;
};

struct afdo_targets
{
  struct afdo_target *items;
  uint32_t length, capacity;
};

struct afdo_callsites
{
  struct afdo_callsite *items;
  uint32_t length, capacity;
};

/* How a function got its symbol, where that bears on what GCC looks for.  */

enum afdo_naming
{
  AFDO_ASM_LABEL = 1 << 0,
  AFDO_TARGET_CLONE = 1 << 1,
  AFDO_SYMBOL_VERSION = 1 << 2,

  /* Another function of its binary has the same name, and a file with the same
     base name in another folder.  */
  AFDO_SAME_BASE_NAME = 1 << 3,

  /* It is written in C++, but its symbol is not mangled.  */
  AFDO_C_LINKAGE = 1 << 4
};

/* One copy of a function's body, out of line or inlined.  */

struct afdo_instance
{
  const struct afdo_symbol *symbol;

  /* How often it was entered.  */
  uint64_t head;

  /* Most walks need no more than these, which share a cache line or two.  */
  struct afdo_counts counts;
  struct afdo_callsites callsites;

  /* The targets of indirect calls.  */
  struct afdo_targets targets;

  /* The targets of direct calls, which the stock format does not hold.  */
  struct afdo_targets calls;

  /* When it first ran, or 0.  Sums keep the earliest.  */
  uint64_t first_seen;

  /* Bytes of machine code, or 0.  Sums keep the largest.  */
  uint32_t size;

  /* For an out-of-line instance with counts, the size of its symbol, or 0.
     Sums keep the largest.  */
  uint32_t symbol_size;

  /* The compilers that made this code, as the low bits of the producers in
     struct afdo_metadata, or 0 if that is unknown.  Sums take the union.  */
  uint32_t flags;

  /* A set of enum afdo_naming.  Sums take the union.  */
  uint32_t naming;

  /* A hash of the name of the main file that defines it, or 0 if a header
     does.  Sums keep the largest.  */
  uint32_t unit;

  /* Not 0 if this body was not inlined, but called, and has counts of its own
     by its calling context.  Only profiles of release 0.1 have such.  Sums
     keep the largest.  */
  uint32_t context;

  /* For such a body, how many taken branches and indirect calls a copy of it
     here would save, beyond the call itself.  */
  uint64_t gain;

  /* The same code counted by whole lines, for a consumer that cannot use
     these discriminators.  They are no part of any total.  */
  struct afdo_counts lines;

  /* The positions whose count is a poor guide to how often their block
     ran.  */
  struct afdo_counts unreliable_counts;

  /* What else was measured about some lines.  */
  struct afdo_counts line_facts;

  /* Not measured: what misleads GCC 12 least about the lines that have several
     blocks.  Finding that takes the machine code, which a merge lacks.  */
  struct afdo_counts line_hints;

  /* For the GCC plugin, the statements, branches and calls of each line, with
     their columns as discriminators.  They tell a line that has moved from its
     neighbours.  Where a line has one position, each has by how much it ran
     less often than that, and otherwise 0.  */
  struct afdo_counts column_deltas;

  /* What the code of each line met, with an enum afdo_code_event as the
     discriminator.  */
  struct afdo_counts events;
};

/* Its members but the symbol, with their keys in a file.  */
extern const struct afdo_field afdo_instance_fields[];

/* Where counts came from.  */

enum afdo_evidence
{
  AFDO_EVIDENCE_SAMPLES = 1 << 0,
  AFDO_EVIDENCE_SPE = 1 << 1,
  AFDO_EVIDENCE_BRANCH_STACKS = 1 << 2,

  /* The stock part of another tool's profile.  */
  AFDO_EVIDENCE_FOREIGN = 1 << 3,

  AFDO_EVIDENCE_TRACE = 1 << 4
};

/* What a count measures.  */

enum afdo_count_unit
{
  AFDO_UNIT_EXECUTIONS = 1 << 0,
  AFDO_UNIT_CYCLES = 1 << 1,
  AFDO_UNIT_NANOSECONDS = 1 << 2,

  /* Samples whose period or event is not known.  */
  AFDO_UNIT_SAMPLES = 1 << 3,

  /* Occurrences of any other event.  */
  AFDO_UNIT_EVENTS = 1 << 4
};

/* What holds for a profile as a whole.  */

struct afdo_metadata
{
  /* Bit N is set if GCC N built some of the sampled code, and bit 0 if
     another compiler did.  Sums take the union.  */
  uint64_t producers;

  /* The GCC release that is to use the profile, or 0.  Sums keep the
     newest.  */
  uint32_t consumer;

  /* A set of enum afdo_evidence.  Sums take the union.  */
  uint32_t evidence;

  /* A set of enum afdo_count_unit, or 0 if that was not recorded.  Sums take
     the union.  */
  uint32_t units;

  /* A hash of the name of the event if the unit is samples or events, and
     otherwise 0.  Sums keep the largest.  */
  uint32_t event;

  /* Bit N is set if foreign counts came from version N of the stock format.
     Sums take the union.  */
  uint32_t foreign_versions;

  /* The number of samples, and the sum of their weights in the unit of the
     counts.  The quotient is the count that one sample stands for.  */
  uint64_t samples;
  uint64_t weight;

  /* How often the traces among the evidence broke off.  With no gap, what a
     trace does not show did not run.  With some, it is as many samples of the
     run, however many branches each holds.  */
  uint64_t gaps;
};

/* A profile belongs to one thread at a time, except that threads may fill
   the trees of different functions with symbols that exist already.  */

struct afdo_profile
{
  struct afdo_metadata metadata;

  /* In a lowered profile, the lowest count that GCC should take as hot, or
     0 to leave that to the distribution of the counts.  */
  uint64_t hot_count;

  /* The symbols, by id.  */
  AFDO_VEC (struct afdo_symbol *) symbols;

  /* The out-of-line instances: in order of creation, or by symbol after
     afdo_profile_sort.  */
  AFDO_VEC (struct afdo_instance *) functions;

  /* The counts by block, if the GCC plugin tagged the code.  */
  struct afdo_graphs graphs;

  struct afdo_symbol_table *symbol_table;
};

/* Return a number that sorts as POSITION does.  */

static inline int64_t
afdo_position_key (struct afdo_position position)
{
  return position.line * (INT64_C (1) << 32) + position.discriminator;
}

static inline bool
afdo_position_equal (struct afdo_position a, struct afdo_position b)
{
  return a.line == b.line && a.discriminator == b.discriminator;
}

/* Return the number, never 0, that stands for the unit whose main file is
   PATH.  */
extern uint32_t afdo_unit_number (const char *path);

extern struct afdo_profile *afdo_profile_new (void);

/* Release PROFILE, which may be NULL, with its symbols and instances.  */
extern void afdo_profile_free (struct afdo_profile *profile);

/* Return PROFILE's symbol for NAME and FILE, copying both if it is new.  A
   null FILE is the empty one.  */
extern const struct afdo_symbol *
afdo_profile_symbol (struct afdo_profile *profile, const char *name,
		     const char *file);

/* Likewise for NAME without the suffixes of a clone.  */
extern const struct afdo_symbol *
afdo_profile_stem (struct afdo_profile *profile, const char *name,
		   const char *file);

/* Order the symbols A and B, of any profiles, by name and then file.  */
extern int afdo_symbol_compare (const struct afdo_symbol *a,
				const struct afdo_symbol *b);

/* Add LOCATION to FINGERPRINT.  */
extern void afdo_fingerprint_note (struct afdo_fingerprint *fingerprint,
				   uint32_t location);

/* Add the locations, flags and producers of FROM to TO, which keeps the larger
   folder.  */
extern void afdo_fingerprint_add (struct afdo_fingerprint *to,
				  const struct afdo_fingerprint *from);

/* Return true if each line and column of PART is in FINGERPRINT.  If STRICTLY,
   so must be all else that PART says.  */
extern bool
afdo_fingerprint_includes (const struct afdo_fingerprint *fingerprint,
			   const struct afdo_fingerprint *part, bool strictly);

/* Return the number by which a fingerprint knows the source file PATH.  */
extern uint16_t afdo_fingerprint_file (const char *path);

/* Return the first fingerprint that SYMBOL of PROFILE has for FILE, creating
   it if need be.  */
extern struct afdo_fingerprint *
afdo_profile_fingerprint (struct afdo_profile *profile,
			  const struct afdo_symbol *symbol, uint16_t file);

/* Give SYMBOL of PROFILE a copy of FINGERPRINT, by the rule for sums.  */
extern void
afdo_profile_keep_fingerprint (struct afdo_profile *profile,
			       const struct afdo_symbol *symbol,
			       const struct afdo_fingerprint *fingerprint);

/* Likewise for all the fingerprints of the profile FROM.  */
extern void afdo_profile_add_fingerprints (struct afdo_profile *to,
					   const struct afdo_profile *from);

/* Release the fingerprints of SYMBOL in PROFILE.  */
extern void afdo_profile_drop_fingerprints (struct afdo_profile *profile,
					    const struct afdo_symbol *symbol);

/* Return the out-of-line instance of SYMBOL in PROFILE, creating it if need
   be.  Instances never move.  */
extern struct afdo_instance *
afdo_profile_function (struct afdo_profile *profile,
		       const struct afdo_symbol *symbol);

/* Likewise for the copy of CALLEE that is inlined at POSITION of CALLER.  */
extern struct afdo_instance *
afdo_instance_inline (struct afdo_instance *caller,
		      struct afdo_position position,
		      const struct afdo_symbol *callee);

/* Return an empty instance of SYMBOL that belongs to no tree.  */
extern struct afdo_instance *
afdo_instance_new (const struct afdo_symbol *symbol);

/* Leave INSTANCE empty, and release all that is inlined into it.  */
extern void afdo_instance_clear (struct afdo_instance *instance);

/* Leave the tree INSTANCE no arrays but its counts, and no inlined calls but
   those with a count that is not 0.  Return true if it has such a count.  */
extern bool afdo_instance_outline (struct afdo_instance *instance);

/* Release INSTANCE, which no tree holds, and all that is inlined into it.  */
extern void afdo_instance_free (struct afdo_instance *instance);

/* Return the count at POSITION, creating it as 0 if need be.  The pointer
   lasts until the next insertion into the same array.  Insertion is fastest
   in rising order.  */
extern uint64_t *afdo_counts_slot (struct afdo_counts *counts,
				   struct afdo_position position);
extern uint64_t *afdo_targets_slot (struct afdo_targets *targets,
				    struct afdo_position position,
				    const struct afdo_symbol *callee);

/* Give COUNTS room for CAPACITY entries in all.  */
extern void afdo_counts_reserve (struct afdo_counts *counts,
				 uint32_t capacity);

/* Return the entry of COUNTS at POSITION, or NULL.  */
extern const struct afdo_count *
afdo_counts_find (const struct afdo_counts *counts,
		  struct afdo_position position);

/* Return a new array with the largest count of each line of COUNTS, under
   DISCRIMINATOR.  */
extern struct afdo_counts
afdo_counts_by_line (const struct afdo_counts *counts, uint32_t discriminator);

/* Add the fields of FROM that are not arrays to TO, with the head scaled by
   NUMERATOR / DENOMINATOR.  */
extern void afdo_instance_add_scalars (struct afdo_instance *to,
				       const struct afdo_instance *from,
				       uint64_t numerator,
				       uint64_t denominator);

/* Likewise for the whole tree FROM.  TO is in PROFILE; FROM may be in any
   profile, but neither tree may contain the other.  */
extern void afdo_instance_add (struct afdo_profile *profile,
			       struct afdo_instance *to,
			       const struct afdo_instance *from,
			       uint64_t numerator, uint64_t denominator);

/* Likewise for metadata, and for whole profiles but for their graphs.  */
extern void afdo_metadata_add (struct afdo_metadata *to,
			       const struct afdo_metadata *from,
			       uint64_t numerator, uint64_t denominator);
extern void afdo_profile_add (struct afdo_profile *to,
			      const struct afdo_profile *from,
			      uint64_t numerator, uint64_t denominator);

/* Add FROM to TO, and release it.  Trees that are new to TO are moved, and a
   symbol's fingerprints are taken to be of one version.  Unless FILES is NULL,
   it has a new file for each symbol of FROM, by its id.  */
extern void afdo_profile_absorb (struct afdo_profile *to,
				 struct afdo_profile *from,
				 const char *const *files);

/* Return the sum of the counts of INSTANCE and all inlined into it.  */
extern uint64_t afdo_instance_total (const struct afdo_instance *instance);

/* Likewise for all the functions of PROFILE.  */
extern uint64_t afdo_profile_total (const struct afdo_profile *profile);

/* Return the largest count of INSTANCE and all inlined into it.  */
extern uint64_t afdo_instance_max_count (const struct afdo_instance *instance);

/* An instance with a total of its counts.  */

struct afdo_ranked_instance
{
  const struct afdo_instance *instance;
  uint64_t total;
};

/* Order two of those for qsort, hottest first.  */
extern int afdo_compare_ranks (const void *left, const void *right);

/* Likewise for pointers to symbols, by afdo_symbol_compare.  */
extern int afdo_compare_symbols (const void *left, const void *right);

/* Put the symbols of PROFILE and their functions in that order.  This changes
   their ids.  */
extern void afdo_profile_sort (struct afdo_profile *profile);

#endif /* AFDO_SOURCE_PROFILE_H */
