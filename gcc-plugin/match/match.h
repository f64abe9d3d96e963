/* Finding the counts of a unit's functions in a profile.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MATCH_H
#define AFDO_MATCH_H

/* This is all that the plugin's C++ files see of its C files, and it says
   nothing of GCC's types.  The C++ side describes each function as a body;
   the C side answers with a count for each of its blocks and edges.

   The order of calls is: open, start, declare every function, callers first,
   and match_blocks.  If that leaves any function unmatched: gather_lines,
   settle every function, and match_lines.  Last come balance and finish.  */

#include "profile/graph_cfg.h"
#include "support/symbol_name.h"

struct afdo_name
{
  /* The assembler name, and the unqualified one.  Neither is NULL.  */
  const char *symbol;
  const char *plain;
};

/* What a statement is, by how well it keeps its place when optimized.  */

enum afdo_statement_kind
{
  /* The point where a statement of the source begins.  */
  AFDO_STATEMENT_MARKER,

  AFDO_STATEMENT_BRANCH,
  AFDO_STATEMENT_CALL,
  AFDO_STATEMENT_OTHER,

  /* A call that has been inlined.  It is in no slot.  */
  AFDO_STATEMENT_INLINED
};

struct afdo_statement
{
  enum afdo_statement_kind kind;
  uint32_t slot;

  /* Scope 0 is the function itself, and each inlined call opens another.
     LINE counts from the declaration of the scope's function.  */
  uint32_t scope;
  int32_t line;
  uint32_t discriminator;
  uint32_t column;

  /* A call's index in the CFG, or the scope that an inlined one opens.  */
  uint32_t index;

  /* Empty unless this is a direct or inlined call.  */
  struct afdo_name callee;

  /* True for a marker that GCC has moved from just before a label to behind
     it, as it does even for an empty statement after a jump.  */
  bool displaced;

  /* The first block of the case of a computed goto that this runs at most once
     in, or 0; and true for the first marker there.  */
  uint32_t case_block;
  bool begins_case;
};

/* What a call leads to.  Both are NULL for an indirect one.  */

struct afdo_callee
{
  const char *symbol;

  /* NULL unless the unit defines it.  */
  struct afdo_function *function;
};

struct afdo_body
{
  struct afdo_cfg cfg;

  /* By slot, GCC's static estimate: a block's executions for each call of
     the function, and an edge's probability.  */
  const double *guesses;

  /* By call.  */
  const struct afdo_callee *callees;

  /* Sorted by scope, line, discriminator and column.  */
  const struct afdo_statement *statements;
  uint32_t n_statements;
  uint32_t n_scopes;
};

/* Where a function's counts come from.  */

enum afdo_method
{
  /* It has no flow: the profile does not mention it, or does not fit it.  */
  AFDO_ABSENT,
  AFDO_MISMATCH,

  /* It was there to be sampled, and never was.  */
  AFDO_NEVER_EXECUTED,

  /* From here on there is one.  */
  AFDO_BY_BLOCK,
  AFDO_BY_CHANGED_BLOCK,
  AFDO_BY_LINE,
  AFDO_BY_CHANGED_LINE,

  /* It has no samples, but must have run to call a function that has.  */
  AFDO_BY_CALLEES,

  /* It has no samples, but a thunk that holds a copy of it has.  */
  AFDO_BY_THUNKS
};

struct afdo_call_target
{
  uint32_t call;
  const char *symbol;
  uint64_t count;
};

struct afdo_match
{
  enum afdo_method method;

  /* From 0 to 1, how well the profile fits the body; and if that has changed,
     the share of it that was recognized.  */
  double fit, coverage;

  /* The function's name in the profile, or NULL.  */
  const char *source;

  /* By slot: a flow, and which of its zeros the samples make sure of.  */
  uint64_t *counts;
  bool *never;

  /* True if the counts have been scaled by a fraction, so that rounding may
     have upset the flow.  */
  bool rounded;

  /* The targets of indirect calls, by call and then by falling count.  */
  struct afdo_call_target *targets;
  uint32_t n_targets;

  /* If the method gives no flow, but the function is known to be called, its
     counts are guessed by these probabilities, which are by slot.  */
  double *odds;

  /* True if it is seldom called, but runs for long or is new and so may.  */
  bool may_run_long;
};

/* A vector of trees of counts by line.  */

struct afdo_instances
{
  const struct afdo_instance **items;
  size_t length, capacity;
};

struct afdo_function
{
  struct afdo_name name;

  /* The name that DWARF has for it if it is local, or else an empty one.  */
  const char *debug_name;

  /* Where it is defined.  */
  const char *file;
  uint32_t line;

  /* True if no other unit can name it, and if any unit may define it.  */
  bool local;
  bool shared;

  struct afdo_body body;

  /* How often its thunks were entered, and true if the profile lacks one.  */
  uint64_t thunk_entries;
  bool has_unknown_thunk;

  struct afdo_match match;

  /* True if the profile has a graph of just this code; and if it has graphs of
     its name, but only of other code.  */
  bool has_same_graph, has_other_graph;

  /* The rest is the unit's own.  First comes its place there.  */
  size_t number;

  /* The sum of the trees that belong to it, or NULL; those whose inlined calls
     have still to be looked at; and those that are no calling context.  */
  struct afdo_instance *merged;
  struct afdo_instances pending, trees;

  /* True if the unit has a call of it that the sampled build lacked.  */
  bool has_new_call;

  /* True once its body is final.  */
  bool settled;

  /* True if it is a part, or has had one split off.  */
  bool split;
};

/* What holds for a profile as a whole.  Counts are as GCC is to have them.  */

struct afdo_summary
{
  /* Its largest count, and the sum of its counts by line.  */
  uint64_t max_count, total_count;

  /* How many of those counts make up 99% of the sum, or 0 if not known.  */
  uint64_t working_set;

  /* True if it lists every function that was there to be sampled, and if it
     has so many samples that one which was never executed is cold.  */
  bool lists_all, unexecuted_is_cold;
};

/* A profile, as far as it bears on the unit that is being compiled.  */
struct afdo_unit;

/* Open the profile PATH, which must outlast the result, for GCC RELEASE.
   Look at afdo_unit_error before going on.  */
extern struct afdo_unit *afdo_unit_open (const char *path, unsigned release);

/* Release the matches of UNIT's functions, and forget those.  */
extern void afdo_unit_finish (struct afdo_unit *unit);

/* Return what is wrong with UNIT's profile, or NULL.  Damage may come to
   light in any of the calls below.  */
extern const char *afdo_unit_error (const struct afdo_unit *unit);

/* Return a hash of all the bytes of UNIT's profile.  */
extern uint64_t afdo_unit_checksum (const struct afdo_unit *unit);

/* Return true if the tagged build of UNIT, whose main file is PATH, had split
   the function SYMBOL.  */
extern bool afdo_unit_was_split (struct afdo_unit *unit, const char *path,
				 const char *symbol);

/* Return the summary of UNIT's profile.  For another tool's, the first call
   takes a pass over the file.  */
extern struct afdo_summary afdo_unit_summary (struct afdo_unit *unit);

/* Prepare UNIT, whose main file is PATH, for its functions.  */
extern void afdo_unit_start (struct afdo_unit *unit, const char *path);

/* Add FUNCTION, which must outlast it, to UNIT.  */
extern void afdo_unit_declare (struct afdo_unit *unit,
			       struct afdo_function *function);

/* Match the functions of UNIT that were tagged.  Return how many got a
   match.  */
extern size_t afdo_unit_match_blocks (struct afdo_unit *unit);

/* Give each function of UNIT its own counts by line.  */
extern void afdo_unit_gather_lines (struct afdo_unit *unit);

/* For each call of FUNCTION that the sampled build had inlined, set its
   entry in COUNTS to the largest count of the inlined code.  */
extern void afdo_find_inlining (const struct afdo_function *function,
				uint64_t *counts);

/* Say that FUNCTION's body will not change again.  The counts of code that
   is no longer inlined into it then go to the functions that it calls.  */
extern void afdo_unit_settle (struct afdo_unit *unit,
			      struct afdo_function *function);

/* Match the functions of UNIT that have no counts yet by line.  */
extern void afdo_unit_match_lines (struct afdo_unit *unit);

/* Set *ENTRIES to how often SYMBOL, of any unit, was entered out of line, and
 *LARGEST to its largest count.  Return false if UNIT's profile lacks it.  */
extern bool afdo_unit_activity (struct afdo_unit *unit, const char *symbol,
				uint64_t *entries, uint64_t *largest);

/* Make the counts of the functions of UNIT agree with those of their calls,
   and guess those of new code that is called HOT times.  If WHOLE_PROGRAM,
   functions of other units may be inlined too.  */
extern void afdo_unit_balance (struct afdo_unit *unit, uint64_t hot,
			       bool whole_program);

/* Return true if CALL, in BLOCK of FUNCTION in UNIT, may run and leads to a
   function that the sampled build did not call from there.  */
extern bool afdo_is_new_call (const struct afdo_unit *unit,
			      const struct afdo_function *function,
			      uint32_t block, uint32_t call);

/* Return a word for METHOD.  */
extern const char *afdo_method_name (enum afdo_method method);

/* Append a line for each function of UNIT to the file PATH.  Other processes
   may be doing the same.  On failure, errno says why.  */
extern bool afdo_unit_report (const struct afdo_unit *unit, const char *path);

/* Return a new array with the description of FUNCTION, of the unit whose
   main file is PATH, for the table of tags.  Set *SIZE, and the graph's
   *KEY.  */
extern uint8_t *afdo_function_describe (const struct afdo_function *function,
					const char *path, size_t *size,
					uint64_t *key);

/* Likewise for the machine code of FUNCTION, made with the profile of UNIT. */
extern uint8_t *afdo_machine_describe (const struct afdo_unit *unit,
				       const struct afdo_function *function,
				       size_t *size, uint64_t *key);

/* Return true if the profile of UNIT has any counts by machine block.  */
extern bool afdo_unit_is_refined (const struct afdo_unit *unit);

/* Match FUNCTION, which is such code, if UNIT has those counts for it.  */
extern void afdo_match_machine (struct afdo_unit *unit,
				struct afdo_function *function);

#define AFDO_UNKNOWN_COUNT UINT64_MAX

/* Match FUNCTION with the flow that best fits COUNTS, which are by slot.  */
extern void afdo_match_repair (struct afdo_function *function,
			       const uint64_t *counts);

/* Release MATCH, and leave it absent.  */
extern void afdo_match_clear (struct afdo_match *match);

#endif /* AFDO_MATCH_H */
