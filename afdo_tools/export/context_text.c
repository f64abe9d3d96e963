/* Ranges and branches under the contexts that llvm-profgen gives them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* These are llvm-profgen's rules.  A range is cut wherever it passes from one
   inlined body to another, and a branch belongs to the body that it leaves.  A
   function that made a tail call is no frame.  A chain ends at a frame that
   has no debug information, and frames that only repeat those before them are
   left out.  */

#include "export/context_text.h"

#include "binary/elf_image.h"
#include "export/context_frames.h"
#include "machine/disassembler.h"

struct maker
{
  const struct context_tree *tree;
  struct frame_map *frames;
  const struct disassembler *disassembler;

  text_contexts *contexts;
  htab_t by_name;

  /* Under a node and the text of a body, the address of their context.  */
  struct afdo_count_table known;
};

static hashval_t
hash_context (const void *entry)
{
  return htab_hash_string (((const struct text_context *) entry)->name);
}

static int
equal_contexts (const void *left, const void *right)
{
  const struct text_context *a = left, *b = right;

  return strcmp (a->name, b->name) == 0;
}

static int
compare_contexts (const void *left, const void *right)
{
  const struct text_context *const *a = left, *const *b = right;

  return strcmp ((*a)->name, (*b)->name);
}

/* Remove from NAME each run of frames that repeats the run before it, the
   shortest runs first.  */

static void
fold_recursion (char *name)
{
  AFDO_VEC (char *) frames = { 0 };
  char *copy = xstrdup (name);

  for (char *frame = copy, *end; frame; frame = end)
    {
      AFDO_VEC_PUSH (frames, frame);
      end = strstr (frame, FRAME_SEPARATOR);
      if (end)
	{
	  *end = '\0';
	  end += strlen (FRAME_SEPARATOR);
	}
    }

  for (size_t cycle = 1; 2 * cycle <= frames.length; cycle++)
    {
      size_t n = 0, matched = 0;
      for (size_t i = 0; i < frames.length; i++)
	{
	  bool repeats
	    = n >= cycle
	      && strcmp (frames.items[i], frames.items[n - cycle]) == 0;
	  frames.items[n++] = frames.items[i];
	  matched = repeats ? matched + 1 : 0;
	  if (matched == cycle)
	    {
	      n -= cycle;
	      matched = 0;
	    }
	}
      frames.length = n;
    }

  for (size_t i = 0; i < frames.length; i++)
    name = stpcpy (i ? stpcpy (name, FRAME_SEPARATOR) : name, frames.items[i]);
  AFDO_VEC_FREE (frames);
  free (copy);
}

/* Return a new string with the callers of NODE, each before a separator.  Set
 *CUT if they end before NODE does.  */

static char *
callers_text (const struct maker *maker, uint32_t node, bool *cut)
{
  const struct context_node *at = &maker->tree->nodes.items[node];

  if (at->depth == 0)
    return xstrdup ("");

  char *nearer = callers_text (maker, at->shorter, cut);
  if (*cut || !at->site || at->site->tail)
    return nearer;

  char *call = at->guessed ? NULL
			   : frame_map_call (maker->frames, at->site->caller,
					     at->site->address);
  *cut = !call;
  if (call)
    nearer = reconcat (nearer, call, FRAME_SEPARATOR, nearer, NULL);
  free (call);
  return nearer;
}

/* Return the context of MAKER for the frames BODY under NODE, which may be
   NO_CONTEXT.  */

static struct text_context *
find_context (struct maker *maker, uint32_t node, const char *body)
{
  uint64_t known
    = afdo_count_table_get (&maker->known, node, (uintptr_t) body);
  if (known != 0)
    return (struct text_context *) (uintptr_t) known;

  bool cut = false;
  char *callers = node == NO_CONTEXT ? NULL : callers_text (maker, node, &cut);
  struct text_context wanted
    = { .name = reconcat (callers, callers ?: "", body, NULL) };

  fold_recursion (wanted.name);
  void **slot = htab_find_slot (maker->by_name, &wanted, INSERT);
  if (*slot)
    free (wanted.name);
  else
    {
      *slot = XDUP (struct text_context, &wanted);
      AFDO_VEC_PUSH (*maker->contexts, *slot);
    }
  afdo_count_table_add (&maker->known, node, (uintptr_t) body,
			(uintptr_t) *slot, 0);
  return *slot;
}

/* Return true if the code can run straight from the start of RUN to its end.
 */

static bool
is_straight (const struct maker *maker, const struct tree_run *run)
{
  struct instruction insn;
  uint64_t address = run->start;

  for (; address < run->from; address += insn.length)
    if (!disassembler_decode (maker->disassembler, address, &insn)
	|| (instruction_is_branch (&insn)
	    && insn.kind != INSTRUCTION_CONDITIONAL))
      return false;
  return address == run->from;
}

/* Add the range of RUN, which is in FUNCTION, to the contexts of MAKER.  */

static void
add_range (struct maker *maker, const struct elf_function *function,
	   const struct tree_run *run)
{
  uint64_t start = run->start;
  const char *body = frame_map_body (maker->frames, function, start);
  struct instruction insn;

  for (uint64_t address = start;
       address <= run->from
       && disassembler_decode (maker->disassembler, address, &insn);
       address += insn.length)
    {
      const char *next
	= address == run->from
	    ? NULL
	    : frame_map_body (maker->frames, function, address + insn.length);

      if (body && next && (body == next || strcmp (body, next) == 0))
	continue;
      if (body)
	afdo_count_table_add (&find_context (maker, run->node, body)->ranges,
			      start, address, run->weight, 0);
      start = address + insn.length;
      body = next;
    }
}

static void
add_run (struct maker *maker, const struct tree_run *run)
{
  const struct elf_function *function
    = function_holding (maker->tree->image, run->from);
  const char *body
    = function ? frame_map_body (maker->frames, function, run->from) : NULL;

  if (function && run->start != RUN_LACKS && is_straight (maker, run))
    add_range (maker, function, run);
  if (body && run->to != RUN_LACKS)
    afdo_count_table_add (&find_context (maker, run->node, body)->taken,
			  run->from, run->to, run->weight, 0);
}

/* Add to MAKER what WHOLE, a table of RANGES or else of branches, has beyond
   the runs of its tree.  */

static void
add_others (struct maker *maker, const struct afdo_count_table *whole,
	    bool ranges)
{
  struct afdo_count_table placed = { 0 };

  AFDO_VEC_FOR_EACH (run, maker->tree->runs)
    afdo_count_table_add (&placed, ranges ? run->start : run->from,
			  ranges ? run->from : run->to, run->weight, 0);
  for (size_t i = 0; i < whole->n_slots; i++)
    {
      const struct afdo_count_entry *entry = &whole->slots[i];
      uint64_t known = afdo_count_table_get (&placed, entry->from, entry->to);

      if (entry->weight > known)
	add_run (maker, &(struct tree_run){ NO_CONTEXT,
					    ranges ? entry->from : RUN_LACKS,
					    ranges ? entry->to : entry->from,
					    ranges ? RUN_LACKS : entry->to,
					    entry->weight - known });
    }
  afdo_count_table_free (&placed);
}

/* Return the frames, by INFO, of the functions in TREE or in WHOLE.  */

static struct frame_map *
map_frames (const struct context_tree *tree, const struct observations *whole,
	    struct debug_info *info, unsigned jobs,
	    struct afdo_diagnostics *diag)
{
  size_t n;
  const struct elf_function *functions = elf_image_functions (tree->image, &n);
  bool *wanted = XCNEWVEC (bool, n + 1);

  AFDO_VEC_FOR_EACH (node, tree->nodes)
    wanted[(node->site ? node->site->caller : node->function) - functions]
      = true;
  for (size_t i = 0; whole && i < whole->ranges.n_slots; i++)
    {
      const struct afdo_count_entry *range = &whole->ranges.slots[i];
      const struct elf_function *function
	= range->weight ? function_holding (tree->image, range->to) : NULL;
      if (function)
	wanted[function - functions] = true;
    }

  struct frame_map *frames
    = frame_map_new (tree->image, info, wanted, jobs, diag);
  free (wanted);
  return frames;
}

bool
text_contexts_make (text_contexts *contexts, const struct context_tree *tree,
		    const struct observations *whole, struct debug_info *info,
		    unsigned jobs, struct afdo_diagnostics *diag)
{
  struct maker maker
    = { .tree = tree,
	.frames = map_frames (tree, whole, info, jobs, diag),
	.disassembler = call_sites_disassembler (tree->sites),
	.contexts = contexts,
	.by_name = htab_create (64, hash_context, equal_contexts, NULL) };
  bool ok = maker.frames != NULL;

  AFDO_VEC_FOR_EACH (run, tree->runs)
    if (ok)
      add_run (&maker, run);
  if (ok && whole)
    {
      add_others (&maker, &whole->ranges, true);
      add_others (&maker, &whole->taken, false);
    }
  AFDO_VEC_SORT (*contexts, compare_contexts);

  afdo_count_table_free (&maker.known);
  htab_delete (maker.by_name);
  frame_map_free (maker.frames);
  return ok;
}

void
text_contexts_free (text_contexts *contexts)
{
  AFDO_VEC_FOR_EACH (context, *contexts)
    {
      free ((*context)->name);
      afdo_count_table_free (&(*context)->ranges);
      afdo_count_table_free (&(*context)->taken);
      free (*context);
    }
  AFDO_VEC_FREE (*contexts);
}
