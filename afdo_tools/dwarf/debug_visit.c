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

/* How well a subprogram DIE fits a function.  */

enum fit
{
  FIT_NONE,
  FIT_HOLDS_START,
  FIT_SAME_START,

  /* This decides among functions that the linker folded.  */
  FIT_SAME_NAME
};

/* A function that the caller wants described.  */

struct wanted
{
  uint64_t start;
  const struct elf_function *function;

  /* Its unit, or NULL, and the next such function there.  */
  struct debug_unit *unit;
  struct wanted *next;

  /* The best DIE so far.  */
  enum fit fit;
  Dwarf_Die die;
};

/* One call of debug_info_visit.  */

struct visit
{
  struct debug_info *info;
  debug_visitor *visitor;
  void *context;
  const struct afdo_progress *progress;

  /* In the caller's order.  */
  AFDO_VEC (struct wanted) wanted;

  /* The units that have any of those.  */
  AFDO_VEC (struct debug_unit *) units;

  /* The functions that were left out, less those that were not.  */
  _Atomic ptrdiff_t excess_left_out;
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

/* Offer the subprogram DIE, which is in UNIT, to the functions of VISIT.  */

static void
offer_subprogram (const struct visit *visit, struct debug_reader *reader,
		  const struct debug_unit *unit, Dwarf_Die *die)
{
  /* Most are declarations, and this only looks at the abbreviation.  */
  if (!dwarf_hasattr (die, DW_AT_low_pc) && !dwarf_hasattr (die, DW_AT_ranges))
    return;
  reader->ranges.length = 0;
  debug_read_ranges (reader, die, 0, &reader->ranges);

  AFDO_VEC_FOR_EACH (range, reader->ranges)
    for (size_t i = COUNT_BELOW (visit->wanted, start, range->start);
	 i < visit->wanted.length && visit->wanted.items[i].start < range->end;
	 i++)
      {
	struct wanted *wanted = &visit->wanted.items[i];
	const struct elf_function *function = wanted->function;
	enum fit fit
	  = wanted->start == range->start ? FIT_SAME_START : FIT_HOLDS_START;

	if (wanted->unit != unit)
	  continue;
	if (fit == FIT_SAME_START && function->n_aliases != 0
	    && matching_name (function, debug_definition (reader, die))
		 == function->name)
	  fit = FIT_SAME_NAME;
	if (fit > wanted->fit)
	  {
	    wanted->fit = fit;
	    wanted->die = *die;
	  }
      }
}

/* Offer the subprograms below DIE, that of UNIT, to the functions of VISIT.
   Unless DEEP, look only where nearly all of them are: not inside classes and
   other functions.  Return true if each function of UNIT has one.  */

static bool
search_unit (const struct visit *visit, struct debug_reader *reader,
	     const struct debug_unit *unit, Dwarf_Die *die, bool deep)
{
  struct die_walk walk = die_walk_start (die);

  for (bool enter = true; die_walk_next (reader, &walk, enter);)
    {
      int tag = dwarf_tag (&walk.die);

      if (tag == DW_TAG_subprogram)
	offer_subprogram (visit, reader, unit, &walk.die);
      enter = deep || tag == DW_TAG_namespace || tag == DW_TAG_module;
    }
  for (const struct wanted *wanted = unit->wanted; wanted;
       wanted = wanted->next)
    if (wanted->fit == FIT_NONE)
      return false;
  return true;
}

/* Return the name of SYMBOL, whose scopes READER holds.  */

static const char *
choose_name (struct debug_reader *reader, const struct elf_function *symbol)
{
  const struct debug_scope *scope = &reader->scopes.items[0];
  const char *name
    = scope->definition->linkage_name ?: scope->definition->name ?: "";

  if (*symbol->name)
    return matching_name (symbol, scope->definition) ?: symbol->name;
  if (scope->entry == symbol->start || !*name)
    return name;
  return debug_keep_string (reader, concat (name, ".cold", NULL));
}

/* Describe the wanted functions in unit number INDEX of CONTEXT, a visit.  */

static bool
visit_unit (void *context, unsigned worker, size_t index)
{
  struct visit *visit = context;
  struct debug_unit *unit = visit->units.items[index];
  struct debug_reader *reader = visit->info->readers.items[worker];
  Dwarf_Die die;

  afdo_progress_update (visit->progress, _ ("reading debug information"),
			index, visit->units.length);

  /* Units seldom share definitions, and a small table is faster.  */
  htab_empty (reader->definitions);
  if (!debug_open_unit (reader, unit, &die))
    return false;
  reader->header = debug_line_header (reader, die.cu);
  if (!search_unit (visit, reader, unit, &die, false))
    search_unit (visit, reader, unit, &die, true);
  if (!reader->failed)
    debug_read_lines (reader);

  const char *unit_name = die_string (reader, &die, DW_AT_name);
  for (struct wanted *wanted = unit->wanted; wanted && !reader->failed;
       wanted = wanted->next)
    if (wanted->fit != FIT_NONE)
      {
	debug_read_scopes (reader, &wanted->die);
	debug_read_rows (reader, wanted->function);

	bool usable
	  = !reader->failed && debug_supply_starts (reader, &unit->producer);
	struct debug_function function = {
	  .name = choose_name (reader, wanted->function),
	  .unit_name = unit_name,
	  .producer = &unit->producer,
	  .scopes = reader->scopes.items,
	  .n_scopes = reader->scopes.length,
	  .rows = reader->rows.items,
	  .n_rows = reader->rows.length,
	};
	visit->excess_left_out += usable ? -1 : 1;
	if (usable
	    && !visit->visitor (visit->context, worker,
				wanted - visit->wanted.items, &function))
	  return false;
      }
  return !reader->failed;
}

/* Put the largest units first, so that the threads finish together.  */

static int
compare_units (const void *left, const void *right)
{
  const struct debug_unit *a = *(const struct debug_unit *const *) left;
  const struct debug_unit *b = *(const struct debug_unit *const *) right;

  return (AFDO_COMPARE (b->size + b->code_size, a->size + a->code_size)
	    ?: AFDO_COMPARE (a->offset, b->offset));
}

/* Give each wanted function of VISIT to its unit, and list those units.  */

static void
find_units (struct visit *visit)
{
  const struct debug_info *info = visit->info;
  struct wanted *wanted = visit->wanted.items;

  AFDO_VEC_FOR_EACH (range, info->ranges)
    {
      struct debug_unit *unit = &info->units.items[range->owner];

      unit->wanted = NULL;
      for (size_t i = COUNT_BELOW (visit->wanted, start, range->start);
	   i < visit->wanted.length && wanted[i].start < range->end; i++)
	if (!wanted[i].unit || unit < wanted[i].unit)
	  wanted[i].unit = unit;
    }

  for (size_t i = visit->wanted.length; i-- > 0;)
    if (wanted[i].unit)
      {
	wanted[i].next = wanted[i].unit->wanted;
	wanted[i].unit->wanted = &wanted[i];
	if (!wanted[i].next)
	  AFDO_VEC_PUSH (visit->units, wanted[i].unit);
      }
  AFDO_VEC_SORT (visit->units, compare_units);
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

bool
debug_info_visit (struct debug_info *info,
		  const struct elf_function *const *functions,
		  size_t n_functions, unsigned jobs, debug_visitor *visitor,
		  void *context, const struct afdo_progress *progress,
		  struct afdo_diagnostics *diag)
{
  struct visit visit = { info, visitor, context, .progress = progress };
  bool sound = true;

  for (size_t i = 0; i < n_functions; i++)
    AFDO_VEC_PUSH (visit.wanted, (struct wanted){ functions[i]->start,
						  .function = functions[i] });
  find_units (&visit);
  if (n_functions != 0 && visit.units.length == 0
      && main_is_undescribed (info))
    sound = afdo_fail (diag,
		       _ ("%s: no debug information for the code that ran; "
			  "build with -g"),
		       elf_image_path (info->image));
  jobs = MAX (MIN (jobs, visit.units.length), 1);
  while (sound && info->readers.length < jobs)
    sound = debug_add_reader (info, diag);
  AFDO_VEC_FOR_EACH (reader, info->readers)
    {
      (*reader)->diag = diag;
      (*reader)->failed = false;
    }

  sound = sound
	  && afdo_parallel_for (jobs, visit.units.length, visit_unit, &visit);
  if (sound && visit.excess_left_out > 0)
    sound = afdo_fail (diag,
		       _ ("%s: the debug information does not say where "
			  "functions begin; build with -g, or add Clang's "
			  "-fdebug-info-for-profiling"),
		       info->file.elf.path);
  AFDO_VEC_FREE (visit.wanted);
  AFDO_VEC_FREE (visit.units);
  return sound;
}
