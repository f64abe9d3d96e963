/* Ordering the functions of a program.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* When inlining is done, the call graph is final: that of the unit, or under
   LTO of the whole program.  Its functions are put in chains by their calls.
   GNU ld and gold sort the sections .text.sorted.* by name, so a unit can
   place its chains among those of all others without knowing them, the densest
   first.

   A function's place is kept as its time of first run, which GCC passes on to
   the last step of an LTO link, and by which it divides the program there.  */

#include "optimize/layout.h"

extern "C"
{
#include "optimize/cdsort.h"
}

/* A place has a class of density above so many bits of rank.  */
static const int RANK_BITS = 24;

/* The class of the least density.  Denser ones have lower numbers.  */
static const int LAST_CLASS = 99;

/* Functions, by their indices.  */
typedef std::map<cgraph_node *, uint32_t> function_numbers;

bool
has_own_section_p (tree decl)
{
  return DECL_SECTION_NAME (decl)
	 && !symtab_node::get (decl)->implicit_section;
}

/* Return true if NODE has run, and may be moved.  */

static bool
sortable_p (cgraph_node *node)
{
  return (node->has_gimple_body_p () && !node->inlined_to && !node->no_reorder
	  && node->count.ipa ().nonzero_p () && ipa_size_summaries->get (node)
	  && opt_for_fn (node->decl, flag_reorder_functions)
	  && !has_own_section_p (node->decl));
}

/* Add to CALLS those in NODE that lead to one of NUMBERS.  NODE is function
   number FROM, or inlined there.  Return the count of all its calls.  */

static double
list_calls (cgraph_node *node, uint32_t from, const function_numbers &numbers,
	    std::vector<afdo_sorted_call> &calls)
{
  double total = 0;

  for (cgraph_edge *e = node->indirect_calls; e; e = e->next_callee)
    total += executions (e->count);
  for (cgraph_edge *e = node->callees; e; e = e->next_callee)
    if (!e->inline_failed)
      total += list_calls (e->callee, from, numbers, calls);
    else if (auto to = numbers.find (e->callee->ultimate_alias_target ());
	     to != numbers.end () && executions (e->count) > 0)
      {
	calls.push_back ({ from, to->second, executions (e->count) });
	total += executions (e->count);
      }
    else if (!fndecl_built_in_p (e->callee->decl))
      total += executions (e->count);
  return total;
}

void
order_functions ()
{
  std::vector<cgraph_node *> nodes;
  function_numbers numbers;
  std::vector<afdo_sorted_function> functions;
  std::vector<afdo_sorted_call> calls;
  cgraph_node *node;

  FOR_EACH_DEFINED_FUNCTION (node)
    {
      node->tp_first_run = 0;
      if (ipa_size_summaries && sortable_p (node)
	  && nodes.size () < 1 << RANK_BITS)
	{
	  numbers[node] = nodes.size ();
	  nodes.push_back (node);
	}
    }

  /* A page is touched anew by each call and by each return.  */
  for (uint32_t i = 0; i < nodes.size (); i++)
    functions.push_back (
      { (uint32_t) MAX (ipa_size_summaries->get (nodes[i])->size, 1),
	(executions (nodes[i]->count)
	 + list_calls (nodes[i], i, numbers, calls)),
	0, 0 });
  afdo_order_functions (functions.data (), functions.size (), calls.data (),
			calls.size ());

  for (uint32_t i = 0; i < nodes.size (); i++)
    {
      int magnitude
	= floor_log2 (MIN (functions[i].density + 1, 0x1p63)) / DENSITY_BITS;

      nodes[i]->tp_first_run
	= (LAST_CLASS - magnitude) << RANK_BITS | functions[i].rank;
    }
}

/* The places of functions, by the numbers of their declarations.  */
static std::map<unsigned, int> places;

/* GCC would compile the functions in the order of their places.  With callees
   first, a caller knows which registers they spare.  */

void
keep_places ()
{
  cgraph_node *node;

  FOR_EACH_DEFINED_FUNCTION (node)
    if (node->tp_first_run && !node->inlined_to)
      places[DECL_UID (node->decl)] = std::exchange (node->tp_first_run, 0);
}

/* The target's own hook.  */
static section *(*default_section) (tree, node_frequency, bool, bool);

/* Each function has a section to itself, for the sake of COMDAT groups and of
   the linker's garbage collection.  */

static section *
sorted_section (tree decl, node_frequency frequency, bool startup, bool exit)
{
  int place = decl ? places[DECL_UID (decl)] : 0;
  char name[64];

  if (place == 0 || frequency == NODE_FREQUENCY_UNLIKELY_EXECUTED)
    return default_section (decl, frequency, startup, exit);
  snprintf (name, sizeof name, ".text.sorted.%02d.%08x.%06x",
	    place >> RANK_BITS,
	    in_lto_p ? 0 : htab_hash_string (lbasename (main_input_filename)),
	    place & ((1 << RANK_BITS) - 1));
  return get_named_section (decl, name, 0);
}

void
use_sorted_sections ()
{
  default_section
    = std::exchange (targetm.asm_out.function_section, sorted_section);
}
