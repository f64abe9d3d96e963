/* Describing the sampled functions, a unit at a time.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* Each wanted function goes to the first unit whose ranges hold its start.
   That is the copy of an inline function that the linker kept: GNU ld points
   the others at the same address.  A unit is then one task.  It runs the line
   program, finds the DIEs of its functions, and describes each in turn.  Units
   with no wanted function are never read.  */

#include "dwarf/debug_info_internal.h"

#include "support/parallel.h"
#include "support/sorted_search.h"

#define NO_UNIT UINT32_MAX

/* How well a subprogram DIE fits a function.  */

enum fit
{
  FIT_NONE,
  FIT_HOLDS_START,
  FIT_SAME_START,

  /* This decides among functions that the linker folded.  */
  FIT_SAME_NAME
};

struct wanted
{
  uint64_t start;

  /* Its index among the caller's functions, and that of its unit.  */
  size_t index;
  uint32_t unit;

  /* The best DIE so far.  */
  enum fit fit;
  Dwarf_Die die;

  /* Set once it has been read, if FIT is not FIT_NONE.  */
  enum debug_verdict verdict;
};

/* A unit, and its wanted functions by address.  */

struct task
{
  struct debug_unit *unit;
  struct wanted *items;
  size_t length;
};

struct visit
{
  struct debug_info *info;
  const struct elf_function *const *functions;
  debug_visitor *visitor;
  void *context;
  const struct afdo_progress *progress;
  AFDO_VEC (struct wanted) wanted;
  AFDO_VEC (struct task) tasks;
};

/* Return the name or alias of FUNCTION that DEFINITION has, or NULL.  */

static const char *
matching_name (const struct elf_function *function,
	       const struct debug_definition *definition)
{
  const char *name = definition->linkage_name ?: definition->name;

  if (!name)
    return NULL;
  if (strcmp (function->name, name) == 0)
    return function->name;
  for (size_t i = 0; i < function->n_aliases; i++)
    if (strcmp (function->aliases[i], name) == 0)
      return function->aliases[i];
  return NULL;
}

/* Offer the subprogram DIE to the functions of TASK in VISIT.  */

static bool
offer_subprogram (const struct visit *visit, struct debug_reader *reader,
		  const struct task *task, Dwarf_Die *die)
{
  /* Most are declarations, and this only looks at the abbreviation.  */
  if (!dwarf_hasattr (die, DW_AT_low_pc) && !dwarf_hasattr (die, DW_AT_ranges))
    return true;
  reader->ranges.length = 0;
  if (!debug_read_ranges (reader, die, 0, &reader->ranges))
    return false;

  AFDO_VEC_FOR_EACH (range, reader->ranges)
    for (size_t i = COUNT_BELOW (*task, start, range->start);
	 i < task->length && task->items[i].start < range->end; i++)
      {
	struct wanted *wanted = &task->items[i];
	const struct elf_function *function = visit->functions[wanted->index];
	enum fit fit
	  = wanted->start == range->start ? FIT_SAME_START : FIT_HOLDS_START;

	if (fit == FIT_SAME_START && function->n_aliases != 0)
	  {
	    const struct definition *own = debug_definition (reader, die);

	    if (!own)
	      return false;
	    if (matching_name (function, &own->public) == function->name)
	      fit = FIT_SAME_NAME;
	  }
	if (fit > wanted->fit)
	  {
	    wanted->fit = fit;
	    wanted->die = *die;
	  }
      }
  return true;
}

/* Offer the subprograms below UNIT_DIE to the functions of TASK in VISIT.
   Unless DEEP, look only where nearly all of them are: not inside classes and
   other functions.  */

static bool
search_unit (const struct visit *visit, struct debug_reader *reader,
	     const struct task *task, Dwarf_Die *unit_die, bool deep)
{
  struct die_walk walk = die_walk_start (unit_die);

  for (bool enter = true; die_walk_next (&walk, enter);)
    {
      int tag = dwarf_tag (&walk.die);

      if (tag == DW_TAG_subprogram
	  && !offer_subprogram (visit, reader, task, &walk.die))
	return false;
      enter = deep || tag == DW_TAG_namespace || tag == DW_TAG_module;
    }
  return !walk.damaged || debug_damaged (reader, ".debug_info");
}

/* Find the DIEs of the functions of TASK in VISIT below UNIT_DIE.  */

static bool
find_subprograms (const struct visit *visit, struct debug_reader *reader,
		  const struct task *task, Dwarf_Die *unit_die)
{
  if (!search_unit (visit, reader, task, unit_die, false))
    return false;
  AFDO_VEC_FOR_EACH (wanted, *task)
    if (wanted->fit == FIT_NONE)
      return search_unit (visit, reader, task, unit_die, true);
  return true;
}

/* Return the name for SYMBOL, which has none, from READER's scopes.  */

static const char *
name_from_dwarf (struct debug_reader *reader,
		 const struct elf_function *symbol)
{
  const struct debug_scope *scope = &reader->scopes.items[0];
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name ?: "";

  if (scope->entry == symbol->start || !*name)
    return name;
  return debug_keep_string (reader, concat (name, ".cold", NULL));
}

/* Describe WANTED, a function of UNIT, to the visitor of VISIT.  */

static bool
describe (const struct visit *visit, unsigned worker,
	  const struct debug_unit *unit, struct wanted *wanted)
{
  struct debug_reader *reader = visit->info->readers.items[worker];
  const struct elf_function *symbol = visit->functions[wanted->index];

  if (!debug_read_scopes (reader, &wanted->die)
      || !debug_read_rows (reader, symbol))
    return false;

  wanted->verdict = debug_judge_places (reader, unit);
  if (wanted->verdict != DEBUG_USABLE)
    return wanted->verdict == DEBUG_LEFT_OUT;

  const struct debug_definition *own = reader->scopes.items[0].definition;
  struct debug_function function = {
    .name = matching_name (symbol, own) ?: symbol->name,
    .unit_name = reader->unit->name,
    .producer = &unit->producer,
    .scopes = reader->scopes.items,
    .n_scopes = reader->scopes.length,
    .rows = reader->rows.items,
    .n_rows = reader->rows.length,
  };
  if (!*function.name)
    function.name = name_from_dwarf (reader, symbol);
  return visit->visitor (visit->context, worker, wanted->index, &function);
}

/* Do task number INDEX of CONTEXT, a visit.  */

static bool
run_task (void *context, unsigned worker, size_t index)
{
  const struct visit *visit = context;
  const struct debug_info *info = visit->info;
  const struct task *task = &visit->tasks.items[index];
  struct debug_reader *reader = info->readers.items[worker];
  Dwarf_Die die;

  afdo_progress_update (visit->progress, _ ("reading debug information"),
			index, visit->tasks.length);

  /* Units seldom share definitions, and a small table is faster.  */
  htab_empty (reader->definitions);
  if (!debug_open_unit (reader, task->unit, &die)
      || !(reader->unit = debug_unit_files (reader, die.cu))
      || !find_subprograms (visit, reader, task, &die))
    return false;
  if (!line_program_run (&reader->unit->program, info->code_start,
			 info->code_end, &reader->lines))
    return debug_damaged (reader, ".debug_line");

  AFDO_VEC_FOR_EACH (wanted, *task)
    if (wanted->fit != FIT_NONE
	&& !describe (visit, worker, task->unit, wanted))
      return false;
  return true;
}

static int
compare_wanted (const void *left, const void *right)
{
  const struct wanted *a = left;
  const struct wanted *b = right;

  return AFDO_COMPARE (a->unit, b->unit) ?: AFDO_COMPARE (a->index, b->index);
}

/* Put the largest units first, so that the threads finish together.  */

static int
compare_tasks (const void *left, const void *right)
{
  const struct debug_unit *a = ((const struct task *) left)->unit;
  const struct debug_unit *b = ((const struct task *) right)->unit;

  return (AFDO_COMPARE (b->size + b->code_size, a->size + a->code_size)
	    ?: AFDO_COMPARE (a->offset, b->offset));
}

/* Make the tasks of VISIT for its N_FUNCTIONS functions.  */

static void
plan_tasks (struct visit *visit, size_t n_functions)
{
  const struct debug_info *info = visit->info;

  for (size_t i = 0; i < n_functions; i++)
    AFDO_VEC_PUSH (visit->wanted,
		   (struct wanted){ .start = visit->functions[i]->start,
				    .index = i,
				    .unit = NO_UNIT });

  AFDO_VEC_FOR_EACH (range, info->ranges)
    for (size_t i = COUNT_BELOW (visit->wanted, start, range->start);
	 i < n_functions && visit->wanted.items[i].start < range->end; i++)
      visit->wanted.items[i].unit
	= MIN (visit->wanted.items[i].unit, range->owner);
  AFDO_VEC_SORT (visit->wanted, compare_wanted);

  AFDO_VEC_FOR_EACH (wanted, visit->wanted)
    {
      if (wanted->unit == NO_UNIT)
	break;
      if (wanted == visit->wanted.items || wanted->unit != wanted[-1].unit)
	AFDO_VEC_PUSH (
	  visit->tasks,
	  (struct task){ &info->units.items[wanted->unit], wanted, 0 });
      AFDO_VEC_LAST (visit->tasks).length++;
    }
  AFDO_VEC_SORT (visit->tasks, compare_tasks);
}

/* Return true if INFO is of a program whose main was built without -g.  Its
   units then come from start-up files and libraries.  */

static bool
main_is_undescribed (const struct debug_info *info)
{
  uint64_t address;

  if (!elf_image_symbol_address (info->image, "main", &address))
    return false;
  AFDO_VEC_FOR_EACH (range, info->ranges)
    if (range->start <= address && address < range->end)
      return false;
  return true;
}

/* Return true if VISIT found functions, and had to leave out most of them.  */

static bool
left_out_most (const struct visit *visit)
{
  ptrdiff_t excess = 0;

  AFDO_VEC_FOR_EACH (wanted, visit->wanted)
    if (wanted->fit != FIT_NONE)
      excess += wanted->verdict == DEBUG_LEFT_OUT ? 1 : -1;
  return excess > 0;
}

bool
debug_info_visit (struct debug_info *info,
		  const struct elf_function *const *functions,
		  size_t n_functions, unsigned jobs, debug_visitor *visitor,
		  void *context, const struct afdo_progress *progress,
		  struct afdo_diagnostics *diag)
{
  struct visit visit = { .info = info,
			 .functions = functions,
			 .visitor = visitor,
			 .context = context,
			 .progress = progress };
  bool sound = true;

  plan_tasks (&visit, n_functions);
  if (n_functions != 0 && visit.tasks.length == 0
      && main_is_undescribed (info))
    sound = afdo_fail (diag,
		       _ ("%s: no debug information for the code that ran; "
			  "build with -g"),
		       elf_image_path (info->image));
  jobs = MAX (MIN (jobs, visit.tasks.length), 1);
  while (sound && info->readers.length < jobs)
    sound = debug_add_reader (info, diag);
  AFDO_VEC_FOR_EACH (reader, info->readers)
    (*reader)->diag = diag;

  sound
    = sound && afdo_parallel_for (jobs, visit.tasks.length, run_task, &visit);
  if (sound && left_out_most (&visit))
    sound = afdo_fail (diag,
		       _ ("%s: the debug information does not say where "
			  "functions begin; build with -g, or add Clang's "
			  "-fdebug-info-for-profiling"),
		       info->file.path);
  AFDO_VEC_FREE (visit.wanted);
  AFDO_VEC_FREE (visit.tasks);
  return sound;
}
