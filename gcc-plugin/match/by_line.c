/* Matching functions with counts by source line.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A position of the profile becomes an observation of the block that holds
   it.  Statement markers, branches and calls stay where they are in optimized
   code, so they speak for a position if it has any.  A position in several
   blocks has the count of the busiest, which is taken to be the one that GCC
   would guess.  */

#include "match/lines.h"

#include "match/names.h"
#include "match/tuning.h"

struct gatherer
{
  const struct afdo_unit *unit;
  const struct afdo_body *body;
  struct afdo_pairing pairing;
  struct afdo_evidence_set evidence;

  /* By block: the count of its first line if it begins a case of a computed
     goto, and otherwise the largest possible.  */
  uint64_t *case_counts;

  /* The instance and the line there that are being looked at.  */
  const struct afdo_instance *instance;
  int32_t line;
};

/* Note in GATHERER that STATEMENT ran COUNT times, with TRUST.

   Where GCC has merged equal tails, the lines of one have the counts of all.
   In most code the branches that lead there outvote that.  But nothing counts
   the edges out of a computed goto, and its cases all end alike.  Only the
   start of a case is firm, since its label is never copied.  The count of all
   the tails stays as an upper bound, which tells how the tests go in those
   that were merged away.  */

static void
observe (struct gatherer *gatherer, const struct afdo_statement *statement,
	 uint64_t count, float trust)
{
  uint64_t most = gatherer->case_counts[statement->case_block];
  struct afdo_observation bound = { statement->slot, count, trust, 0 };
  struct afdo_observation observation
    = { statement->slot, MIN (count, most), trust, trust * LINE_DEFICIT_COST };

  if (count > most)
    AFDO_VEC_PUSH (gatherer->evidence.observations, bound);
  AFDO_VEC_PUSH (gatherer->evidence.observations, observation);
}

/* Return how often GCC guesses that SLOT of BODY runs.  Edges, which only
   hold the assignment of a constant, come last.  */

static double
guessed_frequency (const struct afdo_body *body, uint32_t slot)
{
  return slot < body->cfg.n_blocks ? body->guesses[slot] : 0;
}

/* Return the entry that says by how much STATEMENT ran less often than the
   line of GATHERER, or NULL if the sampled build has no trace of it.  */

static const struct afdo_count *
find_column (const struct gatherer *gatherer,
	     const struct afdo_statement *statement)
{
  return afdo_counts_find (
    &gatherer->instance->column_deltas,
    (struct afdo_position){ gatherer->line, statement->column });
}

/* Return that difference, or 0.  */

static uint64_t
column_delta (const struct gatherer *gatherer,
	      const struct afdo_statement *statement)
{
  const struct afdo_count *entry = find_column (gatherer, statement);
  return entry ? entry->count : 0;
}

/* Note that the busiest of the statements of GROUP that are no later in kind
   than LAST ran COUNT times, with TRUST at most.  If WHOLE, leave out those
   that fall short of their line.  */

static void
observe_busiest (struct gatherer *gatherer, struct afdo_statements group,
		 enum afdo_statement_kind last, bool whole, uint64_t count,
		 float trust)
{
  const struct afdo_statement *busiest = NULL;
  bool shared = false, displaced = false;

  AFDO_VEC_FOR_EACH (statement, group)
    {
      if (statement->kind > last
	  || (busiest && busiest->slot == statement->slot)
	  || (whole && column_delta (gatherer, statement) != 0))
	continue;
      shared |= busiest != NULL;
      displaced |= statement->displaced;
      if (count == 0 && !statement->displaced)
	observe (gatherer, statement, 0, trust);
      if (!busiest || count == 0
	  || (guessed_frequency (gatherer->body, statement->slot)
	      > guessed_frequency (gatherer->body, busiest->slot)))
	busiest = statement;
    }

  /* A displaced marker adds the count of its label to that of the others.  */
  if (busiest && count != 0 && !(shared && displaced))
    observe (gatherer, busiest, count,
	     shared ? MIN (trust, SHARED_TRUST) : trust);
}

/* Note that the position of GROUP ran COUNT times, with TRUST at most.  */

static void
observe_group (struct gatherer *gatherer, struct afdo_statements group,
	       uint64_t count, float trust)
{
  bool firm = false;

  AFDO_VEC_FOR_EACH (statement, group)
    firm |= statement->kind < AFDO_STATEMENT_OTHER;
  if (!firm)
    {
      observe_busiest (gatherer, group, AFDO_STATEMENT_OTHER, false, count,
		       MIN (trust, LOOSE_TRUST));
      return;
    }

  observe_busiest (gatherer, group, AFDO_STATEMENT_CALL, true, count, trust);
  for (struct afdo_statements column;
       afdo_take_group (&group, AFDO_COLUMN, &column);)
    {
      uint64_t less = column_delta (gatherer, column.items);
      if (less != 0)
	observe_busiest (gatherer, column, AFDO_STATEMENT_CALL, false,
			 afdo_saturating_sub (count, less), trust);
    }
}

/* Return true if the discriminators of the profile's line mean the same as
   those of its STATEMENTS.  */

static bool
discriminators_agree (const struct gatherer *gatherer,
		      struct afdo_statements statements)
{
  const struct afdo_unit *unit = gatherer->unit;
  uint64_t producers = unit->store.file.section.metadata.producers;
  bool same_compiler = producers == UINT64_C (1) << unit->release;
  bool any = false, all = true;

  AFDO_FOR_EACH_ON_LINE (entry, gatherer->instance->counts, gatherer->line)
    if (entry->position.discriminator != 0)
      {
	bool found = false;

	AFDO_VEC_FOR_EACH (statement, statements)
	  found |= statement->discriminator == entry->position.discriminator;
	any |= found;
	all &= found;
      }
  return same_compiler ? any || !gatherer->pairing.shifted
		       : producers == 0 && any && all;
}

/* Note the count of GROUP: that of its discriminator if BY_POSITION, or else
   the largest on its line.  */

static void
observe_position (struct gatherer *gatherer, struct afdo_statements group,
		  bool by_position)
{
  const struct afdo_instance *instance = gatherer->instance;
  const struct afdo_count *best = NULL;
  bool has_occurrence = false;

  AFDO_FOR_EACH_ON_LINE (entry, instance->counts, gatherer->line)
    if (by_position
	  ? entry->position.discriminator == group.items->discriminator
	  : !best || entry->count > best->count)
      best = entry;
  if (!best)
    {
      /* Some tools leave out the positions that have no samples.  */
      if (!gatherer->unit->summary.lists_all)
	observe_group (gatherer, group, 0, LOOSE_TRUST);
      return;
    }

  AFDO_VEC_FOR_EACH (statement, group)
    {
      if (statement->begins_case)
	gatherer->case_counts[statement->slot] = best->count;
      has_occurrence |= statement->kind < AFDO_STATEMENT_OTHER
			&& find_column (gatherer, statement);
    }

  /* Code with an unreliable count that has lost its marker is likely the arm
     of a conditional move, and then has the count of its test.  Nothing would
     outvote that.  */
  const struct afdo_count *unreliable
    = afdo_counts_find (&instance->unreliable_counts, best->position);
  if (!unreliable || unreliable->count <= best->count / 2)
    observe_group (gatherer, group, best->count, 1);
  else if (has_occurrence)
    observe_group (gatherer, group, best->count, UNRELIABLE_TRUST);
}

/* Return how many of the STATEMENTS call the function NAME directly.  */

static unsigned
count_calls (struct afdo_statements statements, const char *name)
{
  unsigned n = 0;

  AFDO_VEC_FOR_EACH (call, statements)
    n += *call->callee.symbol && afdo_name_matches (&call->callee, name);
  return n;
}

/* Note how often CALL, which is direct, was made, unless another of its GROUP
   shares that count.  If BY_POSITION, its discriminator matters.  */

static void
observe_direct_call (struct gatherer *gatherer, struct afdo_statements group,
		     const struct afdo_statement *call, bool by_position)
{
  uint64_t count = 0;

  AFDO_FOR_EACH_ON_LINE (entry, gatherer->instance->calls, gatherer->line)
    if ((!by_position || entry->position.discriminator == call->discriminator)
	&& afdo_name_matches (&call->callee, entry->callee->name))
      afdo_count_add (&count, entry->count);
  if (count != 0 && count_calls (group, call->callee.symbol) == 1
      && !gatherer->pairing.inlined[call - gatherer->body->statements])
    observe (gatherer, call, count, 1);
}

/* Note that CALL reached CALLEE so many times as COUNT.  */

static void
add_target (struct gatherer *gatherer, const struct afdo_statement *call,
	    const struct afdo_symbol *callee, uint64_t count)
{
  AFDO_VEC_PUSH (
    gatherer->evidence.targets,
    (struct afdo_call_target){ call->index, callee->name, count });
}

/* Note the targets of the indirect CALL, one of the STATEMENTS of a line.
   They include those that the sampled build had made direct, or inlined.  */

static void
observe_indirect_call (struct gatherer *gatherer,
		       struct afdo_statements statements,
		       const struct afdo_statement *call, bool by_position)
{
  const struct afdo_instance *instance = gatherer->instance;

  AFDO_FOR_EACH_ON_LINE (entry, instance->targets, gatherer->line)
    if (!by_position || entry->position.discriminator == call->discriminator)
      add_target (gatherer, call, entry->callee, entry->count);
  AFDO_FOR_EACH_ON_LINE (entry, instance->calls, gatherer->line)
    if (count_calls (statements, entry->callee->name) == 0)
      add_target (gatherer, call, entry->callee, entry->count);
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, gatherer->line)
    if (count_calls (statements, site->callee->symbol->name) == 0)
      add_target (gatherer, call, site->callee->symbol, site->callee->head);
}

/* Note what the profile says of the STATEMENTS of one line.  */

static void
observe_line (struct gatherer *gatherer, struct afdo_statements statements)
{
  struct afdo_statements rest = statements, group = statements;

  gatherer->instance = gatherer->pairing.instances[rest.items->scope];
  gatherer->line
    = gatherer->pairing.lines[rest.items - gatherer->body->statements];
  if (gatherer->line == AFDO_NO_LINE)
    return;

  bool by_position = discriminators_agree (gatherer, statements);
  while (afdo_take_group (&rest, by_position ? AFDO_DISCRIMINATOR : AFDO_LINE,
			  &group))
    {
      observe_position (gatherer, group, by_position);
      AFDO_VEC_FOR_EACH (call, group)
	if (call->kind == AFDO_STATEMENT_CALL && *call->callee.symbol)
	  observe_direct_call (gatherer, group, call, by_position);
	else if (call->kind == AFDO_STATEMENT_CALL)
	  observe_indirect_call (gatherer, statements, call, by_position);
    }
}

/* Return the share of the tree of PAIRING that was recognized.  */

static double
coverage (const struct afdo_pairing *pairing)
{
  return pairing->wanted > 0 ? pairing->found / pairing->wanted : 1;
}

void
afdo_match_tree (const struct afdo_unit *unit, struct afdo_function *function,
		 const struct afdo_instance *root)
{
  const struct afdo_body *body = &function->body;
  struct gatherer gatherer
    = { unit, body, .pairing = afdo_pair_lines (body, root) };
  struct afdo_evidence_set *evidence = &gatherer.evidence;
  struct afdo_statements rest = { body->statements, body->n_statements },
			 scope, line;
  size_t size = body->cfg.n_blocks * sizeof (uint64_t);

  gatherer.case_counts = memset (xmalloc (size), 0xff, size);
  if (root->head != 0)
    observe (&gatherer, &(struct afdo_statement){ .slot = AFDO_ENTRY_BLOCK },
	     root->head, unit->summary.lists_all ? HEAD_TRUST : LOOSE_TRUST);
  while (afdo_take_group (&rest, AFDO_SCOPE, &scope))
    while (afdo_take_group (&scope, AFDO_LINE, &line))
      observe_line (&gatherer, line);

  evidence->source = root->symbol->name;
  evidence->coverage = coverage (&gatherer.pairing);
  evidence->method
    = (gatherer.pairing.shifted || evidence->coverage < UNCHANGED_COVERAGE
	 ? AFDO_BY_CHANGED_LINE
	 : AFDO_BY_LINE);

  bool familiar = (evidence->coverage >= FAMILIAR_COVERAGE
		   && function->match.method != AFDO_MISMATCH);
  if (!afdo_unit_conclude (unit, function, evidence,
			   familiar ? MIN_LINE_FIT : MIN_CHANGED_LINE_FIT))
    function->match.method = AFDO_MISMATCH;
  afdo_pairing_free (&gatherer.pairing);
  free (gatherer.case_counts);
}

/* STATEMENT is a call that this build has inlined, and that the sampled one
   made from LINE of CALLER.  Give CALLER a copy of the callee's counts in
   UNIT, scaled to that call.  Return false if there are none.  */

static bool
borrow_callee (struct afdo_unit *unit, struct afdo_instance *caller,
	       int32_t line, const struct afdo_statement *statement)
{
  struct afdo_position position = { line, statement->discriminator };
  uint64_t entries, largest;

  /* To ask for its activity is also to decode it.  */
  AFDO_FOR_EACH_ON_LINE (call, caller->calls, line)
    if (afdo_name_matches (&statement->callee, call->callee->name)
	&& afdo_unit_activity (unit, call->callee->name, &entries, &largest)
	&& call->callee->function && call->callee->function->head != 0)
      {
	afdo_instance_add (
	  unit->store.profile,
	  afdo_instance_inline (caller, position, call->callee),
	  call->callee->function, call->count, call->callee->function->head);
	return true;
      }
  return false;
}

/* Do that for each such call of FUNCTION.  Return true if there was any.  */

static bool
borrow_callees (struct afdo_unit *unit, const struct afdo_function *function)
{
  const struct afdo_body *body = &function->body;
  struct afdo_pairing pairing = afdo_pair_lines (body, function->merged);
  bool any = false;

  for (uint32_t i = 0; i < body->n_statements; i++)
    {
      const struct afdo_statement *statement = &body->statements[i];

      /* The merged instance is this function's own to change.  */
      struct afdo_instance *caller
	= (void *) (uintptr_t) pairing.instances[statement->scope];
      if (caller && statement->kind == AFDO_STATEMENT_INLINED
	  && !pairing.instances[statement->index])
	any |= borrow_callee (unit, caller, pairing.lines[i], statement);
    }
  afdo_pairing_free (&pairing);
  return any;
}

/* Match FUNCTION of UNIT with its merged instance.  */

static void
match_merged_instance (struct afdo_unit *unit, struct afdo_function *function)
{
  const struct afdo_instance *merged = function->merged;

  if (merged->head == 0 && afdo_instance_max_count (merged) == 0)
    {
      if (afdo_is_idle_function (unit, function))
	function->match
	  = (struct afdo_match){ .method = AFDO_NEVER_EXECUTED,
				 .fit = 1,
				 .source = merged->symbol->name };
      return;
    }

  for (int depth = 0; depth < MAX_BORROWING_DEPTH; depth++)
    if (!borrow_callees (unit, function))
      break;
  afdo_match_tree (unit, function, merged);
}

/* Return the one of the CANDIDATES that is most like FUNCTION of UNIT, if it
   is like enough and no other function's, or else NULL.  */

static const struct afdo_instance *
find_old_version (const struct afdo_unit *unit,
		  const struct afdo_function *function,
		  const struct afdo_instances *candidates)
{
  const struct afdo_instance *best = NULL;
  double best_weight = MIN_RENAMED_WEIGHT - 1;
  unsigned n_tried = 0, n_lines = 0;

  for (uint32_t i = 0; i < function->body.n_statements; i++)
    {
      const struct afdo_statement *statement = &function->body.statements[i];
      n_lines += (statement->scope == 0
		  && (i == 0 || statement->line != statement[-1].line));
    }

  AFDO_VEC_FOR_EACH (candidate, *candidates)
    {
      if (!*candidate || 2 * (*candidate)->counts.length < n_lines
	  || (afdo_unit_find (unit, (*candidate)->symbol->name) ?: function)
	       != function
	  || afdo_is_other_instance (&function->name,
				     (*candidate)->symbol->name)
	  || n_tried++ >= MAX_CANDIDATES)
	continue;

      struct afdo_pairing pairing
	= afdo_pair_lines (&function->body, *candidate);
      if (coverage (&pairing) >= UNCHANGED_COVERAGE
	  && pairing.found > best_weight)
	best = *candidate, best_weight = pairing.found;
      afdo_pairing_free (&pairing);
    }
  return best;
}

/* Give FUNCTION of UNIT, which has no instance, those of a function of another
   name, if it was renamed, or of another file, if it was moved.  */

static void
adopt_orphans (struct afdo_unit *unit, struct afdo_function *function)
{
  const char *symbol = function->name.symbol;
  size_t length = afdo_overload_length (&function->name);
  const struct afdo_instance *former
    = function->shared ? NULL
		       : find_old_version (unit, function, &unit->orphans);

  /* Merging may add orphans.  */
  for (size_t i = 0; former && i < unit->orphans.length; i++)
    {
      const struct afdo_instance *orphan = unit->orphans.items[i];
      if (orphan
	  && afdo_same_function (orphan->symbol->name, former->symbol->name))
	{
	  unit->orphans.items[i] = NULL;
	  afdo_merge_instance (unit, function, orphan);
	}
    }
  if (former)
    return;

  struct afdo_instances others = { 0 };
  afdo_store_find_instances (&unit->store, symbol,
			     length ?: afdo_gcc_name_length (symbol),
			     length == 0, &others);
  former = find_old_version (unit, function, &others);
  if (former)
    afdo_merge_instance (unit, function, former);
  AFDO_VEC_FREE (others);
}

/* Return true if FUNCTION is still to be matched, and lines can serve.  */

static bool
wants_lines (const struct afdo_function *function)
{
  return function->match.method < AFDO_NEVER_EXECUTED && !function->split;
}

void
afdo_unit_match_lines (struct afdo_unit *unit)
{
  AFDO_VEC_FOR_EACH (function, unit->functions)
    if (wants_lines (*function) && !(*function)->merged)
      adopt_orphans (unit, *function);
  AFDO_VEC_FOR_EACH (function, unit->functions)
    if (wants_lines (*function) && (*function)->merged)
      match_merged_instance (unit, *function);
}
