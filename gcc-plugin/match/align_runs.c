/* Following the lines of one function through an edit.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* An edit moves the lines of a function in runs.  So, much as diff does, this
   looks for the chain of runs, in order, in which most lines land on their
   like while the shift changes least often.  A line is known by the functions
   that it calls, and by the columns of its statements.  Another tool's profile
   may have neither, and then the pattern of lines with and without code has
   to serve.

   The search is then repeated among the lines that are left, on stronger
   evidence.  That finds the runs that have changed their order, such as the
   arms of an "if" that was negated.  */

#include "match/lines.h"

#include "match/names.h"
#include "match/tuning.h"

/* A call, direct or inlined, that the sampled build made.  */

struct old_call
{
  const struct afdo_symbol *callee;

  /* True if it may have left no statement.  */
  bool tiny;

  /* True if the scope still calls that function on some line.  */
  bool kept;
};

/* A line of an instance.  */

struct old_line
{
  int32_t number;

  /* True if it is still there, and how far it has moved.  */
  bool found;
  int32_t shift;

  /* Its entries among the instance's column deltas.  */
  const struct afdo_count *columns;
  uint32_t n_columns;

  /* Its calls, among those of the aligner.  */
  uint32_t first_call, n_calls;
};

/* One scope and its instance.  */

struct aligner
{
  const struct afdo_instance *instance;
  struct afdo_statements statements;

  /* False for a profile that has none.  */
  bool has_columns;

  AFDO_VEC (struct old_line) lines;
  AFDO_VEC (struct old_call) calls;

  /* The lines of the scope from FIRST_LINE on, and for each the one that it
     used to be, or NULL.  */
  struct afdo_statements *table;
  const struct old_line **owners;
  int32_t first_line, n_new_lines;
};

/* How near a line comes to making a call.  */

enum call_likeness
{
  NO_CALL,
  OTHER_CALLEE,
  INDIRECT_CALL,
  SAME_CALLEE
};

/* Return the nearest that the statements of LINE come to calling CALLEE.  */

static enum call_likeness
find_call (struct afdo_statements line, const struct afdo_symbol *callee)
{
  enum call_likeness found = NO_CALL;

  AFDO_VEC_FOR_EACH (statement, line)
    if (statement->kind == AFDO_STATEMENT_CALL && !*statement->callee.symbol)
      found = INDIRECT_CALL;
    else if (*statement->callee.symbol)
      {
	if (afdo_name_matches (&statement->callee, callee->name))
	  return SAME_CALLEE;
	found = MAX (found, OTHER_CALLEE);
      }
  return found;
}

/* Add a call of CALLEE, which may be TINY, to those of ALIGNER.  */

static void
add_old_call (struct aligner *aligner, const struct afdo_symbol *callee,
	      bool tiny)
{
  bool kept = find_call (aligner->statements, callee) == SAME_CALLEE;
  AFDO_VEC_PUSH (aligner->calls, (struct old_call){ callee, tiny, kept });
}

/* Add line NUMBER of ALIGNER's instance to its list.  */

static void
add_old_line (struct aligner *aligner, int32_t number)
{
  const struct afdo_instance *instance = aligner->instance;
  struct old_line line
    = { .number = number, .first_call = aligner->calls.length };

  AFDO_FOR_EACH_ON_LINE (entry, instance->column_deltas, number)
    if (entry->position.discriminator != 0 && line.n_columns++ == 0)
      line.columns = entry;

  /* Other tools' profiles have neither flags nor sizes.  */
  AFDO_FOR_EACH_ON_LINE (site, instance->callsites, number)
    add_old_call (aligner, site->callee->symbol,
		  site->callee->flags != 0 && site->callee->size < TINY_SIZE);
  AFDO_FOR_EACH_ON_LINE (call, instance->calls, number)
    if (!afdo_same_function (call->callee->name, instance->symbol->name))
      add_old_call (aligner, call->callee, false);
  line.n_calls = aligner->calls.length - line.first_call;
  AFDO_VEC_PUSH (aligner->lines, line);
}

/* List the lines of ALIGNER's instance, and those of its statements.  */

static void
list_lines (struct aligner *aligner)
{
  const struct afdo_instance *instance = aligner->instance;
  struct afdo_statements rest = aligner->statements, line;

  /* Take the next line with a count or an inlined call.  Only those that fit
     in 16 bits can be of statements.  */
  for (int32_t number = INT16_MIN;; number++)
    {
      const struct afdo_count *count
	= AFDO_FIRST_FROM_LINE (instance->counts, number);
      const struct afdo_callsite *site
	= AFDO_FIRST_FROM_LINE (instance->callsites, number);

      number = MIN (count ? count->position.line : INT32_MAX,
		    site ? site->position.line : INT32_MAX);
      if (number > INT16_MAX)
	break;
      add_old_line (aligner, number);
    }

  aligner->first_line = rest.items->line;
  aligner->n_new_lines = AFDO_VEC_LAST (rest).line - aligner->first_line + 1;
  aligner->table = XCNEWVEC (struct afdo_statements, aligner->n_new_lines);
  aligner->owners = XCNEWVEC (const struct old_line *, aligner->n_new_lines);
  while (afdo_take_group (&rest, AFDO_LINE, &line))
    aligner->table[line.items->line - aligner->first_line] = line;
}

/* Return the statements on LINE of ALIGNER's scope.  */

static struct afdo_statements
statements_on (const struct aligner *aligner, int32_t line)
{
  int32_t index = line - aligner->first_line;

  if (index < 0 || index >= aligner->n_new_lines)
    return (struct afdo_statements){ NULL, 0 };
  return aligner->table[index];
}

/* Return how many columns of OLD are those of statements on LINE, once they
   have been moved by INDENT.  */

static int
count_columns (const struct old_line *old, struct afdo_statements line,
	       uint32_t indent)
{
  int n = 0;

  for (uint32_t i = 0; i < old->n_columns; i++)
    {
      uint32_t column = old->columns[i].position.discriminator + indent;
      bool found = false;

      AFDO_VEC_FOR_EACH (statement, line)
	found |= statement->column == column;
      n += found;
    }
  return n;
}

/* Return what it is worth that OLD lands on LINE, but for its calls.  */

static int
columns_gain (const struct old_line *old, struct afdo_statements line)
{
  if (line.length == 0)
    return 0;
  if (old->n_columns == 0)
    return LINE_GAIN;

  int n = old->n_columns, same = count_columns (old, line, 0);
  if (same == n)
    return LINE_GAIN + MIN (n, MAX_COLUMNS_GAIN);

  uint32_t start = UINT32_MAX;
  AFDO_VEC_FOR_EACH (statement, line)
    if (statement->column != 0)
      start = MIN (start, statement->column);

  /* Any first column agrees with some indentation.  */
  int indented
    = count_columns (old, line, start - old->columns->position.discriminator);
  if (indented == n)
    return MIN (n, MAX_COLUMNS_GAIN) + (n > 1);
  return MIN (same, LINE_GAIN);
}

/* What a line gains from a shift, and the least that it would if nothing had
   changed.  */

struct gain
{
  int actual;
  int expected;
};

/* Return that for OLD, a line of ALIGNER, and SHIFT.  */

static struct gain
line_gain (const struct aligner *aligner, const struct old_line *old,
	   int32_t shift)
{
  struct afdo_statements line = statements_on (aligner, old->number + shift);
  struct gain gain = { columns_gain (old, line), LINE_GAIN };

  /* A prologue has no statement.  Among lines with columns, one without may
     be no more than a guess at where a jump was.  */
  if (old->number == 0)
    gain.actual = MAX (gain.actual, shift == 0 ? LINE_GAIN : 0);
  else if (old->n_columns == 0 && aligner->has_columns)
    gain = (struct gain){ line.length > 0, 0 };

  for (uint32_t i = 0; i < old->n_calls; i++)
    {
      const struct old_call *call = &aligner->calls.items[old->first_call + i];
      enum call_likeness found = find_call (line, call->callee);

      if (found != SAME_CALLEE && call->tiny)
	continue;
      gain.expected += CALL_GAIN;

      /* A callee that has gone may have been renamed.  */
      if (found == SAME_CALLEE)
	gain.actual += CALL_GAIN;
      else if (found == INDIRECT_CALL
	       || (found == OTHER_CALLEE && !call->kept))
	gain.actual += CALL_GAIN / 2;
      else
	gain.actual -= call->kept ? CALL_GAIN : LINE_GAIN;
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
      struct gain gain = line_gain (aligner, line, 0);
      loss += MAX (gain.expected - gain.actual, 0);
    }
  return loss <= SHIFT_COST;
}

/* A chain of runs.  It is known by its last cell, which stands for an old line
   and a shift.  */

struct chain
{
  int score;
  uint32_t cell;
};

/* The cell before the first of a chain.  */
#define NO_CELL UINT32_MAX

struct search
{
  struct aligner *aligner;

  /* True if the chain is among lines that others have left.  */
  bool moved;

  /* What it costs to begin a run.  */
  int run_cost;

  /* Shifts go from -REACH to REACH, and there are WIDTH of them.  */
  int reach, width;

  /* By cell: the one before it in the best chain that it ends.  */
  uint32_t *links;

  /* The best chains so far: by shift, that which ends with the last old line;
     and by new line, that which ends before it.  */
  struct chain *by_shift;
  struct chain *before;
};

/* Return what SEARCH gains if OLD has moved by SHIFT, or a negative number if
   it cannot have.  */

static int
cell_gain (const struct search *search, const struct old_line *old,
	   int32_t shift)
{
  const struct aligner *aligner = search->aligner;

  if (old->found || !statements_on (aligner, old->number + shift).length
      || aligner->owners[old->number + shift - aligner->first_line])
    return -1;
  return line_gain (aligner, old, shift).actual - search->moved;
}

/* Carry the chains of SEARCH on to old line number I.  A run may pass over a
   line that has gone.  */

static void
extend_chains (struct search *search, size_t i)
{
  const struct aligner *aligner = search->aligner;
  const struct old_line *old = &aligner->lines.items[i];
  int32_t leftmost = old->number - search->reach - aligner->first_line;
  int cost = search->run_cost;

  for (int j = 0; j < search->width; j++)
    {
      struct chain *chain = &search->by_shift[j];
      int gain = cell_gain (search, old, j - search->reach);

      if (gain > 0 && search->before[leftmost + j].score - cost > chain->score)
	{
	  *chain = search->before[leftmost + j];
	  chain->score -= cost;
	}
      search->links[i * search->width + j] = chain->cell;
      chain->score += MAX (gain, 0);
      chain->cell = i * search->width + j;
    }

  struct chain best = { 0, NO_CELL };
  for (int32_t line = MAX (leftmost, 0); line < aligner->n_new_lines; line++)
    {
      if (line - leftmost < search->width
	  && search->by_shift[line - leftmost].score > best.score)
	best = search->by_shift[line - leftmost];
      if (best.score > search->before[line + 1].score)
	search->before[line + 1] = best;
    }
}

/* Place the lines of the best chain among those that ALIGNER has left, if it
   is worth its cost, and return true.  If MOVED, it is not the first.  */

static bool
find_chain (struct aligner *aligner, bool moved)
{
  struct old_line *lines = aligner->lines.items;
  size_t n_lines = aligner->lines.length;
  int span = (aligner->n_new_lines + lines[n_lines - 1].number
	      - lines[0].number + abs (aligner->first_line - lines[0].number));
  struct search search = { aligner, moved, .reach = MIN (span, MAX_SHIFT) };

  search.run_cost = (moved		    ? MOVE_COST
		     : aligner->has_columns ? SHIFT_COST
					    : NO_COLUMNS_SHIFT_COST);
  search.width = 2 * search.reach + 1;
  search.links = XNEWVEC (uint32_t, n_lines * search.width);
  search.by_shift = XNEWVEC (struct chain, search.width);
  search.before = XNEWVEC (struct chain, aligner->n_new_lines + 1);
  for (int j = 0; j < search.width; j++)
    search.by_shift[j]
      = (struct chain){ j == search.reach && !moved ? 0 : -search.run_cost,
			NO_CELL };
  for (int32_t line = 0; line <= aligner->n_new_lines; line++)
    search.before[line] = (struct chain){ 0, NO_CELL };
  for (size_t i = 0; i < n_lines; i++)
    extend_chains (&search, i);

  struct chain best = search.before[aligner->n_new_lines];
  for (uint32_t cell = best.cell; cell != NO_CELL; cell = search.links[cell])
    {
      struct old_line *old = &lines[cell / search.width];
      int32_t shift = (int32_t) (cell % search.width) - search.reach;

      if (cell_gain (&search, old, shift) < 0)
	continue;
      old->found = true;
      old->shift = shift;
      aligner->owners[old->number + shift - aligner->first_line] = old;
    }
  free (search.before);
  free (search.by_shift);
  free (search.links);
  return best.cell != NO_CELL;
}

/* Find the lines of ALIGNER, and return true if any has moved.  */

static bool
find_lines (struct aligner *aligner)
{
  bool more = !is_unchanged (aligner);

  for (int i = 0; i < MAX_CHAINS && more; i++)
    more = find_chain (aligner, i > 0);
  AFDO_VEC_FOR_EACH (line, aligner->lines)
    if (line->shift != 0)
      return true;
  return false;
}

/* Add to PAIRING how much of ALIGNER was looked for, and found.  If SHIFTED,
   a line that has been deleted counts less against the fit than one that is
   there and differs.  */

static void
weigh_lines (const struct aligner *aligner, bool shifted,
	     struct afdo_pairing *pairing)
{
  AFDO_VEC_FOR_EACH (old, aligner->lines)
    {
      struct gain gain = line_gain (aligner, old, old->shift);

      if (shifted && !old->found && old->number != 0)
	pairing->wanted += gain.expected / 2.0;
      else
	{
	  pairing->wanted += gain.expected;
	  pairing->found += MIN (MAX (gain.actual, 0), gain.expected);
	}
    }
}

void
afdo_align_runs (struct afdo_pairing *pairing, const struct afdo_body *body,
		 struct afdo_statements statements,
		 const struct afdo_instance *instance)
{
  struct aligner aligner
    = { .instance = instance,
	.statements = statements,
	.has_columns = instance->column_deltas.length > 0 };

  list_lines (&aligner);

  bool shifted = find_lines (&aligner);
  weigh_lines (&aligner, shifted, pairing);
  pairing->shifted |= shifted;

  /* Some tools leave out the lines that have no samples.  */
  AFDO_VEC_FOR_EACH (statement, statements)
    {
      const struct old_line *owner
	= aligner.owners[statement->line - aligner.first_line];
      if (owner || !shifted)
	pairing->lines[statement - body->statements]
	  = owner ? owner->number : statement->line;
    }
  free (aligner.owners);
  free (aligner.table);
  AFDO_VEC_FREE (aligner.calls);
  AFDO_VEC_FREE (aligner.lines);
}
