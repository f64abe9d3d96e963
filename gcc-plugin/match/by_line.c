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

#include "match/align_lines.h"
#include "match/cases.h"
#include "match/names.h"
#include "match/merged_instances.h"

/* The least fit of a function of which this share is recognized, and of any
   other.  Lines are ambiguous enough that even the first is seldom perfect. */
#define FAMILIAR_COVERAGE 0.75
#define MIN_FIT 0.3
#define MIN_CHANGED_FIT 0.5

/* A function seems unchanged if this share of it is where it was.  */
#define UNCHANGED_COVERAGE 0.9

/* The most trees that are tried as a function's old version.  */
#define MAX_RENAME_CANDIDATES 64

/* A renamed function has at least this weight of lines and calls in common
   with its old version.  Any two small functions look alike.  */
#define MIN_RENAMED_WEIGHT 8

/* How deep calls that only this build has inlined are followed.  */
#define MAX_BORROWING_DEPTH 3

/* How far each kind of count is believed.  */
#define FIRM_TRUST 1
#define CALL_TRUST 2
#define HEAD_TRUST 2
#define SHARED_TRUST 0.5
#define UNRELIABLE_TRUST 0.3
#define LOOSE_TRUST 0.2

/* A count is more often too low, having lost a copy, than too high.  */
#define DEFICIT_RATIO 1.5

/* Statements that have one count.  */

struct group
{
  const struct afdo_statement *first, *end;
};

struct gatherer
{
  const struct afdo_unit *unit;
  const struct afdo_body *body;
  struct afdo_pairing pairing;
  struct afdo_evidence_set evidence;

  /* The counts of the blocks that begin the cases of computed gotos.  */
  afdo_observations cases;

  /* The instance and the line there that are being looked at.  */
  const struct afdo_instance *instance;
  int32_t line;
};

static void
observe (struct gatherer *gatherer, uint32_t slot, uint64_t count, float trust)
{
  AFDO_VEC_PUSH (
    gatherer->evidence.observations,
    (struct afdo_observation){ slot, count, trust, trust * DEFICIT_RATIO });
}

/* Return how often GCC guesses that SLOT of BODY runs.  Edges, which only
   hold the assignment of a constant, come last.  */

static double
guessed_frequency (const struct afdo_body *body, uint32_t slot)
{
  return slot < body->cfg.n_blocks ? body->guesses[slot] : 0;
}

/* Return by how much STATEMENT is known to have run less often than its
   line.  */

static uint64_t
column_delta (const struct gatherer *gatherer,
	      const struct afdo_statement *statement)
{
  struct afdo_position column = { gatherer->line, statement->column };
  const struct afdo_count *entry
    = afdo_counts_find (&gatherer->instance->column_deltas, column);

  return entry ? entry->count : 0;
}

/* Return true if the sampled build has a trace of one of the markers, branches
   and calls of GROUP.  */

static bool
has_occurrence (const struct gatherer *gatherer, struct group group)
{
  for (; group.first < group.end; group.first++)
    if (group.first->kind < AFDO_STATEMENT_OTHER
	&& afdo_counts_find (
	  &gatherer->instance->column_deltas,
	  (struct afdo_position){ gatherer->line, group.first->column }))
      return true;
  return false;
}

/* Note that the busiest of the statements of GROUP that are no later in kind
   than LAST ran COUNT times, with TRUST at most.  If WHOLE, leave out those
   that fall short of their line.  */

static void
observe_busiest (struct gatherer *gatherer, struct group group,
		 enum afdo_statement_kind last, bool whole, uint64_t count,
		 float trust)
{
  const struct afdo_statement *busiest = NULL;
  enum afdo_displacement displacement = AFDO_IN_PLACE;
  bool shared = false;

  for (const struct afdo_statement *statement = group.first;
       statement < group.end; statement++)
    {
      if (statement->kind > last
	  || (busiest && busiest->slot == statement->slot)
	  || (whole && column_delta (gatherer, statement) != 0))
	continue;
      shared |= busiest != NULL;
      displacement = MAX (displacement, statement->displacement);
      if (count == 0 && statement->displacement != AFDO_BEHIND_JOIN)
	observe (gatherer, statement->slot, 0, trust);
      if (!busiest || count == 0
	  || (guessed_frequency (gatherer->body, statement->slot)
	      > guessed_frequency (gatherer->body, busiest->slot)))
	busiest = statement;
    }

  /* A displaced marker adds the count of its label to that of the others.  */
  if (busiest && count != 0
      && displacement < (shared ? AFDO_BEHIND_LABEL : AFDO_BEHIND_JOIN))
    observe (gatherer, busiest->slot, count,
	     shared ? MIN (trust, SHARED_TRUST) : trust);
}

/* Note that the position of GROUP ran COUNT times, with TRUST at most.  */

static void
observe_group (struct gatherer *gatherer, struct group group, uint64_t count,
	       float trust)
{
  bool firm = false;

  for (const struct afdo_statement *statement = group.first;
       statement < group.end; statement++)
    firm |= statement->kind < AFDO_STATEMENT_OTHER;
  if (!firm)
    {
      observe_busiest (gatherer, group, AFDO_STATEMENT_OTHER, false, count,
		       MIN (trust, LOOSE_TRUST));
      return;
    }

  observe_busiest (gatherer, group, AFDO_STATEMENT_CALL, true, count, trust);
  for (struct group column = { group.first, group.first };
       column.first < group.end; column.first = column.end)
    {
      uint64_t less = column_delta (gatherer, column.first);

      while (column.end < group.end
	     && column.end->column == column.first->column)
	column.end++;
      if (less != 0)
	observe_busiest (gatherer, column, AFDO_STATEMENT_CALL, false,
			 count - MIN (less, count), trust);
    }
}

/* Return true if the discriminators of the profile's line mean the same as
   those of its STATEMENTS.  */

static bool
discriminators_agree (const struct gatherer *gatherer, struct group statements)
{
  const struct afdo_unit *unit = gatherer->unit;
  uint64_t producers = unit->store.file.section.metadata.producers;
  bool same_compiler = producers == UINT64_C (1) << unit->release;
  bool any = false;

  if (producers != 0 && !same_compiler)
    return false;
  AFDO_FOR_EACH_ON_LINE (entry, gatherer->instance->counts, gatherer->line)
    {
      const struct afdo_statement *statement = statements.first;
      if (entry->position.discriminator == 0)
	continue;
      while (statement < statements.end
	     && statement->discriminator != entry->position.discriminator)
	statement++;
      if (statement == statements.end && !same_compiler)
	return false;
      any |= statement < statements.end;
    }
  return any || (same_compiler && !gatherer->pairing.shifted);
}

/* Note the cases that begin in GROUP, which ran COUNT times at most.  */

static void
observe_cases (struct gatherer *gatherer, struct group group, uint64_t count)
{
  for (; group.first < group.end; group.first++)
    if (group.first->begins_case)
      AFDO_VEC_PUSH (gatherer->cases,
		     (struct afdo_observation){ .slot = group.first->slot,
						.count = count });
}

/* Note the count of GROUP: that of its discriminator if BY_POSITION, or else
   the largest on its line.  */

static void
observe_position (struct gatherer *gatherer, struct group group,
		  bool by_position)
{
  const struct afdo_instance *instance = gatherer->instance;
  const struct afdo_count *best = NULL;

  AFDO_FOR_EACH_ON_LINE (entry, instance->counts, gatherer->line)
    if (by_position
	  ? entry->position.discriminator == group.first->discriminator
	  : !best || entry->count > best->count)
      best = entry;

  if (best)
    {
      const struct afdo_count *unreliable
	= afdo_counts_find (&instance->unreliable_counts, best->position);

      /* Code with an unreliable count that has lost its marker is likely the
	 arm of a conditional move, and then has the count of its test.
	 Nothing would outvote that.  */
      if (!unreliable || unreliable->count <= best->count / 2)
	observe_group (gatherer, group, best->count, FIRM_TRUST);
      else if (has_occurrence (gatherer, group))
	observe_group (gatherer, group, best->count, UNRELIABLE_TRUST);
      observe_cases (gatherer, group, best->count);
    }
  else if (!afdo_unit_lists_all (gatherer->unit))
    observe_group (gatherer, group, 0, LOOSE_TRUST);
}

/* Return true if no other of the statements in GROUP calls what CALL does.  */

static bool
is_only_call (struct group group, const struct afdo_statement *call)
{
  for (const struct afdo_statement *other = group.first; other < group.end;
       other++)
    if (other != call
	&& (other->kind == AFDO_STATEMENT_CALL
	    || other->kind == AFDO_STATEMENT_INLINED)
	&& strcmp (other->callee.symbol, call->callee.symbol) == 0)
      return false;
  return true;
}

/* Return true if POSITION of the profile is that of CALL.  */

static bool
is_at (struct afdo_position position, const struct afdo_statement *call,
       bool by_position)
{
  return !by_position || position.discriminator == call->discriminator;
}

/* Note how often the direct CALL was made.  */

static void
observe_direct_call (struct gatherer *gatherer,
		     const struct afdo_statement *call, bool by_position)
{
  const struct afdo_instance *inlined
    = gatherer->pairing.inlined[call - gatherer->body->statements];
  uint64_t count = 0;

  AFDO_FOR_EACH_ON_LINE (entry, gatherer->instance->calls, gatherer->line)
    if (is_at (entry->position, call, by_position)
	&& afdo_name_matches (&call->callee, entry->callee->name))
      afdo_count_add (&count, entry->count);
  if (count != 0 && !inlined)
    observe (gatherer, call->slot, count, CALL_TRUST);
}

static void
add_target (struct gatherer *gatherer, const struct afdo_statement *call,
	    const struct afdo_symbol *callee, uint64_t count)
{
  AFDO_VEC_PUSH (
    gatherer->evidence.targets,
    (struct afdo_call_target){ call->index, callee->name, count });
}

/* Return true if one of the STATEMENTS calls SYMBOL directly.  */

static bool
is_called (struct group statements, const struct afdo_symbol *symbol)
{
  for (; statements.first < statements.end; statements.first++)
    if (*statements.first->callee.symbol
	&& afdo_name_matches (&statements.first->callee, symbol->name))
      return true;
  return false;
}

/* Note the targets of the indirect CALL, one of the STATEMENTS of a line.
   They include those that the sampled build had made direct, or inlined.  */

static void
observe_indirect_call (struct gatherer *gatherer, struct group statements,
		       const struct afdo_statement *call, bool by_position)
{
  const struct afdo_instance *instance = gatherer->instance;

  AFDO_FOR_EACH_ON_LINE (entry, instance->targets, gatherer->line)
    if (is_at (entry->position, call, by_position))
      add_target (gatherer, call, entry->callee, entry->count);
  AFDO_FOR_EACH_ON_LINE (entry, instance->calls, gatherer->line)
    if (!is_called (statements, entry->callee))
      add_target (gatherer, call, entry->callee, entry->count);
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, gatherer->line)
    if (!is_called (statements, site->callee->symbol))
      add_target (gatherer, call, site->callee->symbol, site->callee->head);
}

/* Note what the profile says of the STATEMENTS of one line.  */

static void
observe_line (struct gatherer *gatherer, struct group statements)
{
  bool by_position = discriminators_agree (gatherer, statements);

  for (struct group group = { statements.first, statements.first };
       group.first < statements.end; group.first = group.end)
    {
      while (group.end < statements.end
	     && (!by_position
		 || group.end->discriminator == group.first->discriminator))
	group.end++;
      observe_position (gatherer, group, by_position);

      for (const struct afdo_statement *call = group.first; call < group.end;
	   call++)
	if (call->kind != AFDO_STATEMENT_CALL)
	  continue;
	else if (!*call->callee.symbol)
	  observe_indirect_call (gatherer, statements, call, by_position);
	else if (is_only_call (group, call))
	  observe_direct_call (gatherer, call, by_position);
    }
}

/* Return the evidence for FUNCTION of UNIT in the tree ROOT.  Set *WEIGHT to
   that of the lines and calls that were found.  */

static struct afdo_evidence_set
gather (const struct afdo_unit *unit, const struct afdo_function *function,
	const struct afdo_instance *root, double *weight)
{
  const struct afdo_body *body = &function->body;
  struct gatherer gatherer = { .unit = unit, .body = body };
  const struct afdo_pairing *pairing = &gatherer.pairing;

  afdo_pair_lines (&gatherer.pairing, body, root);
  if (root->head != 0)
    observe (&gatherer, AFDO_ENTRY_BLOCK, root->head,
	     afdo_unit_lists_all (unit) ? HEAD_TRUST : LOOSE_TRUST);
  for (uint32_t i = 0, end; i < body->n_statements; i = end)
    {
      const struct afdo_statement *first = &body->statements[i];
      for (end = i; end < body->n_statements
		    && body->statements[end].scope == first->scope
		    && body->statements[end].line == first->line;)
	end++;

      gatherer.instance = pairing->instances[first->scope];
      gatherer.line = pairing->lines[i];
      if (gatherer.instance && gatherer.line != AFDO_NO_LINE)
	observe_line (&gatherer,
		      (struct group){ first, body->statements + end });
    }

  struct afdo_evidence_set *evidence = &gatherer.evidence;
  afdo_limit_cases (&body->cfg, &gatherer.cases, &evidence->observations);
  AFDO_VEC_FREE (gatherer.cases);
  *weight = pairing->found;
  evidence->source = root->symbol->name;
  evidence->coverage
    = pairing->wanted > 0 ? pairing->found / pairing->wanted : 1;
  evidence->method
    = (pairing->shifted || evidence->coverage < UNCHANGED_COVERAGE
	 ? AFDO_BY_CHANGED_LINE
	 : AFDO_BY_LINE);
  afdo_pairing_free (&gatherer.pairing);
  return *evidence;
}

void
afdo_match_tree (const struct afdo_unit *unit, struct afdo_function *function,
		 const struct afdo_instance *root)
{
  double weight;
  struct afdo_evidence_set evidence = gather (unit, function, root, &weight);

  afdo_unit_conclude (unit, function, &evidence, MIN_CHANGED_FIT);
}

/* STATEMENT is a call that this build has inlined, and that the sampled one
   made from LINE of CALLER.  Give CALLER a copy of the callee's counts, scaled
   to that call.  Return false if there are none.  */

static bool
borrow_callee (struct afdo_unit *unit, struct afdo_instance *caller,
	       int32_t line, const struct afdo_statement *statement)
{
  const struct afdo_target *call = NULL;
  afdo_instances instances = { 0 };

  AFDO_FOR_EACH_ON_LINE (entry, caller->calls, line)
    if (!call && afdo_name_matches (&statement->callee, entry->callee->name))
      call = entry;
  if (!call)
    return false;

  const char *name = call->callee->name;
  afdo_find_instances (unit, name, afdo_gcc_name_length (name), true,
		       &instances);
  AFDO_VEC_FREE (instances);

  const struct afdo_instance *callee = call->callee->function;
  if (!callee || callee->head == 0)
    return false;

  struct afdo_position position = { line, statement->discriminator };
  afdo_instance_add (unit->store.profile,
		     afdo_instance_inline (caller, position, callee->symbol),
		     callee, call->count, callee->head);
  return true;
}

/* Do that for each such call of ENTRY.  Return true if there was any.  */

static bool
borrow_callees (struct afdo_unit *unit, struct afdo_entry *entry)
{
  const struct afdo_body *body = &entry->function->body;
  struct afdo_pairing pairing;
  bool any = false;

  afdo_pair_lines (&pairing, body, entry->merged);
  for (uint32_t i = 0; i < body->n_statements; i++)
    {
      const struct afdo_statement *statement = &body->statements[i];

      /* The merged instance is this entry's own to change.  */
      struct afdo_instance *caller
	= (void *) (uintptr_t) pairing.instances[statement->scope];
      if (caller && statement->kind == AFDO_STATEMENT_INLINED
	  && !pairing.instances[statement->index])
	any |= borrow_callee (unit, caller, pairing.lines[i], statement);
    }
  afdo_pairing_free (&pairing);
  return any;
}

/* Match the function of ENTRY with its merged instance.  */

static void
match_merged_instance (struct afdo_unit *unit, struct afdo_entry *entry)
{
  struct afdo_function *function = entry->function;
  double weight;

  if (entry->merged->head == 0 && afdo_instance_max_count (entry->merged) == 0)
    {
      function->match
	= (struct afdo_match){ .method = AFDO_NEVER_EXECUTED,
			       .fit = 1,
			       .source = entry->merged->symbol->name };
      return;
    }

  for (int depth = 0; depth < MAX_BORROWING_DEPTH; depth++)
    if (!borrow_callees (unit, entry))
      break;

  struct afdo_evidence_set evidence
    = gather (unit, function, entry->merged, &weight);
  bool familiar = (evidence.coverage >= FAMILIAR_COVERAGE
		   && function->match.method != AFDO_MISMATCH);
  if (!afdo_unit_conclude (unit, function, &evidence,
			   familiar ? MIN_FIT : MIN_CHANGED_FIT))
    function->match.method = AFDO_MISMATCH;
}

/* Return true if UNIT has a function besides FUNCTION that is called SYMBOL.
 */

static bool
belongs_to_another (const struct afdo_unit *unit,
		    const struct afdo_function *function,
		    const struct afdo_symbol *symbol)
{
  const struct afdo_entry *owner = afdo_unit_find (unit, symbol->name);
  return owner && owner->function != function;
}

/* Return the one of the CANDIDATES that is most like FUNCTION of UNIT, if it
   is like enough, or else NULL.  */

static const struct afdo_instance *
find_old_version (const struct afdo_unit *unit,
		  const struct afdo_function *function,
		  const afdo_instances *candidates)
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
      double weight;
      if (!*candidate || 2 * (*candidate)->counts.length < n_lines
	  || belongs_to_another (unit, function, (*candidate)->symbol)
	  || afdo_is_other_instance (&function->name,
				     (*candidate)->symbol->name)
	  || n_tried++ >= MAX_RENAME_CANDIDATES)
	continue;

      struct afdo_evidence_set evidence
	= gather (unit, function, *candidate, &weight);
      if (evidence.coverage >= UNCHANGED_COVERAGE && weight > best_weight)
	best = *candidate, best_weight = weight;
      afdo_evidence_free (&evidence);
    }
  return best;
}

/* Give ENTRY, which has no instance, those of a function of another name, if
   it was renamed, or of another file, if it was moved.  */

static void
adopt_orphans (struct afdo_unit *unit, struct afdo_entry *entry)
{
  const struct afdo_function *function = entry->function;
  const struct afdo_instance *former = NULL;
  size_t length = afdo_overload_length (&function->name);

  if (!function->shared)
    former = find_old_version (unit, function, &unit->orphans);
  for (size_t i = 0; former && i < unit->orphans.length; i++)
    {
      const struct afdo_instance *orphan = unit->orphans.items[i];
      if (orphan
	  && afdo_same_function (orphan->symbol->name, former->symbol->name))
	{
	  unit->orphans.items[i] = NULL;
	  afdo_entry_merge (unit, entry, orphan);
	}
    }
  if (former)
    return;

  afdo_instances others = { 0 };
  const char *symbol = function->name.symbol;
  afdo_find_instances (unit, symbol,
		       length ? length : afdo_gcc_name_length (symbol),
		       length == 0, &others);
  former = find_old_version (unit, function, &others);
  if (former)
    afdo_entry_merge (unit, entry, former);
  AFDO_VEC_FREE (others);
}

/* Return true if ENTRY is still to be matched, and lines can serve for it.  */

static bool
wants_lines (const struct afdo_entry *entry)
{
  return entry->function->match.method < AFDO_NEVER_EXECUTED && !entry->split;
}

void
afdo_unit_match_lines (struct afdo_unit *unit)
{
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    if (wants_lines (*entry) && !(*entry)->merged)
      adopt_orphans (unit, *entry);
  AFDO_VEC_FOR_EACH (entry, unit->entries)
    if (wants_lines (*entry) && (*entry)->merged)
      match_merged_instance (unit, *entry);
}
