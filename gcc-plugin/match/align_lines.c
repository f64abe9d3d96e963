/* Finding a body's lines and inlined calls in a tree of counts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An edit moves the lines of a function in runs.  So each line of the profile
   is given a shift, such that as many as possible land on code, and calls on
   calls of the same function, while the shift changes as seldom as possible.
   The Viterbi algorithm finds those shifts.  Where there are no calls, the
   pattern of lines with and without code has to serve.  */

#include "match/align_lines.h"

#include "match/names.h"

/* The furthest that a line can move within its function.  */
#define MAX_SHIFT 400

/* What it is worth that a line lands on code and a call on its like, and what
   it costs to change the shift.  */
#define LINE_GAIN 2
#define CALL_GAIN 6
#define SHIFT_COST 6

/* An inlined call with fewer bytes than this may have left no statement.  */
#define FAINT_SIZE 16

/* The statements on one line of a scope.  */

struct new_line
{
  const struct afdo_statement *first, *end;
};

/* One scope and its instance.  */

struct aligner
{
  const struct afdo_instance *instance;
  struct new_line statements;

  /* The lines of the instance, and the shift of each.  */
  AFDO_VEC (int32_t) lines;
  int32_t *shifts;

  /* The lines of the scope, from its first to its last.  */
  struct new_line *table;
  int32_t first_line, last_line;
};

void *
afdo_first_on_line (void *items, uint32_t n, size_t size, int32_t line)
{
  uint32_t low = 0, high = n;

  while (low < high)
    {
      uint32_t middle = low + (high - low) / 2;
      const struct afdo_position *position
	= (const void *) ((const char *) items + middle * size);
      if (position->line < line)
	low = middle + 1;
      else
	high = middle;
    }
  return low < n ? (char *) items + low * size : NULL;
}

static int
compare_lines (const void *left, const void *right)
{
  return AFDO_COMPARE (*(const int32_t *) left, *(const int32_t *) right);
}

/* List the lines of both sides of ALIGNER.  */

static void
list_lines (struct aligner *aligner)
{
  const struct afdo_instance *instance = aligner->instance;
  size_t length = 0;

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    AFDO_VEC_PUSH (aligner->lines, entry->position.line);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    AFDO_VEC_PUSH (aligner->lines, site->position.line);
  AFDO_VEC_SORT (aligner->lines, compare_lines);
  AFDO_VEC_FOR_EACH (line, aligner->lines)
    if (*line == (int16_t) *line
	&& (length == 0 || *line != aligner->lines.items[length - 1]))
      aligner->lines.items[length++] = *line;
  aligner->lines.length = length;
  aligner->shifts = XCNEWVEC (int32_t, length);

  aligner->first_line = aligner->statements.first->line;
  aligner->last_line = aligner->statements.end[-1].line;
  aligner->table
    = XCNEWVEC (struct new_line, aligner->last_line - aligner->first_line + 1);
  for (const struct afdo_statement *statement = aligner->statements.first;
       statement < aligner->statements.end; statement++)
    {
      struct new_line *line
	= &aligner->table[statement->line - aligner->first_line];
      line->first = line->first ? line->first : statement;
      line->end = statement + 1;
    }
}

/* Return the statements on LINE of ALIGNER's scope.  */

static struct new_line
statements_on (const struct aligner *aligner, int32_t line)
{
  if (line < aligner->first_line || line > aligner->last_line)
    return (struct new_line){ NULL, NULL };
  return aligner->table[line - aligner->first_line];
}

/* Return what it is worth that a call of CALLEE lands on LINE.  */

static int
call_gain (struct new_line line, const struct afdo_symbol *callee)
{
  int gain = -LINE_GAIN;

  for (const struct afdo_statement *statement = line.first;
       statement != line.end; statement++)
    if (statement->kind == AFDO_STATEMENT_CALL && !*statement->callee.symbol)
      gain = CALL_GAIN / 2;
    else if (*statement->callee.symbol)
      {
	if (afdo_name_matches (&statement->callee, callee->name))
	  return CALL_GAIN;
	gain = MAX (gain, 0);
      }
  return gain;
}

/* What a line gains from a shift, and the most that it could.  */

struct gain
{
  int actual;
  int most;
};

static struct gain
line_gain (const struct aligner *aligner, int32_t old, int32_t shift)
{
  const struct afdo_instance *instance = aligner->instance;
  struct new_line line = statements_on (aligner, old + shift);
  struct gain gain = { line.first ? LINE_GAIN : -LINE_GAIN, LINE_GAIN };

  /* A prologue has no statement.  */
  if (old == 0)
    gain.actual = LINE_GAIN;
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, old)
    {
      const struct afdo_instance *callee = site->callee;
      int found = call_gain (line, callee->symbol);

      /* Other tools' profiles have neither flags nor sizes.  */
      if (found < CALL_GAIN && callee->flags != 0 && callee->size < FAINT_SIZE)
	continue;
      gain.actual += found;
      gain.most += CALL_GAIN;
    }
  AFDO_FOR_EACH_ON_LINE (call, instance->calls, old)
    if (!afdo_same_function (call->callee->name, instance->symbol->name))
      {
	gain.actual += call_gain (line, call->callee);
	gain.most += CALL_GAIN;
      }
  return gain;
}

/* Return true if all the lines of ALIGNER are still where they were.  */

static bool
is_unchanged (const struct aligner *aligner)
{
  int loss = 0;

  AFDO_VEC_FOR_EACH (line, aligner->lines)
    {
      struct gain gain = line_gain (aligner, *line, 0);
      loss += gain.most - gain.actual;
    }
  return loss <= SHIFT_COST;
}

/* Return the index of the best of the N SCORES, the nearest to MIDDLE among
   equals.  */

static int
best_index (const int *scores, int n, int middle)
{
  int best = middle;

  for (int i = 0; i < n; i++)
    if (scores[i] > scores[best]
	|| (scores[i] == scores[best]
	    && abs (i - middle) < abs (best - middle)))
      best = i;
  return best;
}

/* Choose the shifts of ALIGNER, which has lines.  */

static void
find_shifts (struct aligner *aligner)
{
  size_t n_lines = aligner->lines.length;
  int span = (aligner->last_line - aligner->first_line
	      + AFDO_VEC_LAST (aligner->lines) - aligner->lines.items[0]
	      + abs (aligner->first_line - aligner->lines.items[0]));
  int reach = MIN (span, MAX_SHIFT), width = 2 * reach + 1;
  int *scores = XNEWVEC (int, width);

  /* By line: the best shift before it, and which of its own come from that. */
  int *leaders = XNEWVEC (int, n_lines);
  bool *changes = XNEWVEC (bool, n_lines *width);

  for (int i = 0; i < width; i++)
    scores[i] = i == reach ? 0 : -SHIFT_COST;
  for (size_t line = 0; line < n_lines; line++)
    {
      leaders[line] = best_index (scores, width, reach);
      int changed = scores[leaders[line]] - SHIFT_COST;
      for (int i = 0; i < width; i++)
	{
	  changes[line * width + i] = changed > scores[i];
	  scores[i]
	    = MAX (scores[i], changed)
	      + line_gain (aligner, aligner->lines.items[line], i - reach)
		  .actual;
	}
    }

  int i = best_index (scores, width, reach);
  for (size_t line = n_lines; line-- > 0;)
    {
      aligner->shifts[line] = i - reach;
      if (changes[line * width + i])
	i = leaders[line];
    }
  free (changes);
  free (leaders);
  free (scores);
}

/* Give the statements of ALIGNER, which are of BODY, their former lines in
   PAIRING, and count what was found.  */

static void
record_lines (const struct aligner *aligner, const struct afdo_body *body,
	      struct afdo_pairing *pairing)
{
  bool shifted = false;

  for (size_t i = 0; i < aligner->lines.length; i++)
    {
      int32_t old = aligner->lines.items[i], shift = aligner->shifts[i];
      struct new_line line = statements_on (aligner, old + shift);
      struct gain gain = line_gain (aligner, old, shift);

      shifted |= shift != 0;
      pairing->wanted += gain.most;
      if (shift != (i > 0 ? aligner->shifts[i - 1] : 0))
	pairing->wanted += LINE_GAIN;

      /* Of two lines that land on one, the first keeps it.  */
      if (line.first
	  && pairing->lines[line.first - body->statements] != AFDO_NO_LINE)
	continue;
      pairing->found += MAX (gain.actual, 0);
      for (; line.first != line.end; line.first++)
	pairing->lines[line.first - body->statements] = old;
    }

  /* Some tools leave out the lines that have no samples.  */
  for (const struct afdo_statement *statement = aligner->statements.first;
       !shifted && statement < aligner->statements.end; statement++)
    pairing->lines[statement - body->statements] = statement->line;
  pairing->shifted |= shifted;
}

/* Return the call that INSTANCE has inlined for STATEMENT, which was on LINE,
   or NULL.  TAKEN says which of them belong to other statements.  If EXACT,
   its discriminator must agree too.  */

static const struct afdo_callsite *
find_callsite (const struct afdo_instance *instance, const bool *taken,
	       const struct afdo_statement *statement, int32_t line,
	       bool exact)
{
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
    if (!taken[site - instance->callsites.items]
	&& (!exact
	    || site->position.discriminator % AFDO_TWIN_STEP
		 == statement->discriminator)
	&& afdo_name_matches (&statement->callee, site->callee->symbol->name))
      return site;
  return NULL;
}

/* Return the one call on LINE of INSTANCE that is not TAKEN, if STATEMENT is
   the only candidate among the STATEMENTS of its line: a callee that has been
   renamed.  Otherwise return NULL.  */

static const struct afdo_callsite *
find_renamed (const struct afdo_instance *instance, const bool *taken,
	      struct new_line statements, int32_t line)
{
  const struct afdo_callsite *found = NULL;
  unsigned n_sites = 0, n_calls = 0;

  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, line)
    found = site, n_sites++;
  for (; statements.first != statements.end; statements.first++)
    n_calls += (statements.first->kind == AFDO_STATEMENT_CALL
		|| statements.first->kind == AFDO_STATEMENT_INLINED);
  return (n_sites == 1 && n_calls == 1
	      && !taken[found - instance->callsites.items]
	    ? found
	    : NULL);
}

/* Hand the inlined calls of ALIGNER's instance to the statements of BODY.  */

static void
record_callsites (const struct aligner *aligner, const struct afdo_body *body,
		  struct afdo_pairing *pairing)
{
  const struct afdo_instance *instance = aligner->instance;
  bool *taken = XCNEWVEC (bool, instance->callsites.length);

  for (int round = 0; round < 3; round++)
    for (const struct afdo_statement *statement = aligner->statements.first;
	 statement < aligner->statements.end; statement++)
      {
	size_t index = statement - body->statements;
	int32_t line = pairing->lines[index];
	bool opens = statement->kind == AFDO_STATEMENT_INLINED;
	const struct afdo_instance **home
	  = opens ? &pairing->instances[statement->index]
		  : &pairing->inlined[index];
	const struct afdo_callsite *site = NULL;

	if (!*statement->callee.symbol || *home)
	  continue;
	if (round < 2)
	  site = find_callsite (instance, taken, statement, line, round == 0);
	else if (opens)
	  site = find_renamed (instance, taken,
			       statements_on (aligner, statement->line), line);
	if (site)
	  {
	    taken[site - instance->callsites.items] = true;
	    *home = site->callee;
	  }
      }

  for (uint32_t i = 0; i < instance->callsites.length; i++)
    if (!taken[i])
      AFDO_VEC_PUSH (pairing->strays, instance->callsites.items[i].callee);
  free (taken);
}

/* Pair the STATEMENTS of one scope of BODY with INSTANCE.  */

static void
pair_scope (struct afdo_pairing *pairing, const struct afdo_body *body,
	    struct new_line statements, const struct afdo_instance *instance)
{
  struct aligner aligner = { .instance = instance, .statements = statements };

  list_lines (&aligner);
  if (!is_unchanged (&aligner))
    find_shifts (&aligner);
  record_lines (&aligner, body, pairing);
  record_callsites (&aligner, body, pairing);
  free (aligner.table);
  free (aligner.shifts);
  AFDO_VEC_FREE (aligner.lines);
}

void
afdo_pair_lines (struct afdo_pairing *pairing, const struct afdo_body *body,
		 const struct afdo_instance *root)
{
  *pairing = (struct afdo_pairing){
    .instances = XCNEWVEC (const struct afdo_instance *, body->n_scopes),
    .lines = XNEWVEC (int32_t, body->n_statements),
    .inlined = XCNEWVEC (const struct afdo_instance *, body->n_statements),
  };
  for (uint32_t i = 0; i < body->n_statements; i++)
    pairing->lines[i] = AFDO_NO_LINE;

  /* A scope comes after the one that calls it.  */
  pairing->instances[0] = root;
  for (uint32_t i = 0, end; i < body->n_statements; i = end)
    {
      uint32_t scope = body->statements[i].scope;
      for (end = i;
	   end < body->n_statements && body->statements[end].scope == scope;)
	end++;
      if (pairing->instances[scope])
	pair_scope (
	  pairing, body,
	  (struct new_line){ body->statements + i, body->statements + end },
	  pairing->instances[scope]);
    }
}

void
afdo_pairing_free (struct afdo_pairing *pairing)
{
  free (pairing->instances);
  free (pairing->lines);
  free (pairing->inlined);
  AFDO_VEC_FREE (pairing->strays);
}
