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
#include "support/name_table.h"

struct maker
{
  const struct context_tree *tree;
  struct frame_map map;

  /* Each context is at one less than the number of its name.  */
  text_contexts *contexts;
  struct afdo_name_table names;

  /* That number, under a node and the address of the text of a body.  */
  struct afdo_count_table known;
};

/* Remove from NAME each run of frames that repeats the run before it, the
   shortest runs first.  */

static void
fold_recursion (char *name)
{
  frame_vec frames = { 0 };

  frames_split (&frames, name);
  for (size_t cycle = 1; 2 * cycle <= frames.length; cycle++)
    {
      size_t n = 0, matched = 0;
      AFDO_VEC_FOR_EACH (frame, frames)
	{
	  bool repeats = n >= cycle
			 && frame->length == frames.items[n - cycle].length
			 && memcmp (frame->text, frames.items[n - cycle].text,
				    frame->length)
			      == 0;
	  frames.items[n++] = *frame;
	  matched = repeats ? (matched + 1) % cycle : 0;
	  if (repeats && matched == 0)
	    n -= cycle;
	}
      frames.length = n;
    }

  AFDO_VEC_FOR_EACH (frame, frames)
    {
      if (frame != frames.items)
	name = mempcpy (name, FRAME_SEPARATOR, strlen (FRAME_SEPARATOR));
      name
	= (char *) memmove (name, frame->text, frame->length) + frame->length;
    }
  *name = '\0';
  AFDO_VEC_FREE (frames);
}

/* Put the callers of NODE before the string *NAME, and return true unless they
   end before NODE does.  */

static bool
prepend_callers (const struct maker *maker, uint32_t node, char **name)
{
  const struct context_node *at = &maker->tree->nodes.items[node];

  if (at->depth != 0 && !prepend_callers (maker, at->shorter, name))
    return false;
  if (at->depth == 0 || !at->site || at->site->tail)
    return true;

  char *call = at->guessed ? NULL : frame_map_call (&maker->map, at->site);
  if (!call)
    return false;
  *name = reconcat (*name, call, FRAME_SEPARATOR, *name, NULL);
  free (call);
  return true;
}

/* Return the context of MAKER for the frames BODY under NODE, which may be
   NO_CONTEXT.  It lasts until the next call.  */

static struct text_context *
find_context (struct maker *maker, uint32_t node, const char *body)
{
  size_t number = afdo_count_table_get (&maker->known, node, (uintptr_t) body);

  if (number == 0)
    {
      char *name = xstrdup (body);
      if (node != NO_CONTEXT)
	prepend_callers (maker, node, &name);
      fold_recursion (name);
      number = afdo_name_number (&maker->names, name, strlen (name), true);
      afdo_count_table_bump (&maker->known, node, (uintptr_t) body, number);
      if (number > maker->contexts->length)
	AFDO_VEC_PUSH (*maker->contexts,
		       (struct text_context){ .name = name });
      else
	free (name);
    }
  return &maker->contexts->items[number - 1];
}

/* Add the range of RUN, which is in FUNCTION, to the contexts of MAKER, if the
   code can run straight from its start to its end.  */

static void
add_range (struct maker *maker, const struct elf_function *function,
	   const struct tree_run *run)
{
  const struct disassembler *code
    = call_sites_disassembler (maker->tree->sites);
  struct instruction insn;
  uint64_t at, start = run->start;

  for (at = start; at < run->from; at += insn.length)
    if (!disassembler_decode (code, at, &insn)
	|| (instruction_is_branch (&insn)
	    && insn.kind != INSTRUCTION_CONDITIONAL))
      return;
  if (at != run->from)
    return;

  const char *body = frame_map_body (&maker->map, function, start);
  for (at = start; at <= run->from && disassembler_decode (code, at, &insn);
       at += insn.length)
    {
      const char *next
	= at == run->from
	    ? NULL
	    : frame_map_body (&maker->map, function, at + insn.length);

      if (body && next && (body == next || strcmp (body, next) == 0))
	continue;
      if (body)
	afdo_count_table_bump (&find_context (maker, run->node, body)->ranges,
			       start, at, run->weight);
      start = at + insn.length;
      body = next;
    }
}

/* Add RUN, whose weight may be 0, to the contexts of MAKER.  */

static void
add_run (struct maker *maker, struct tree_run run)
{
  const struct elf_function *function
    = function_holding (maker->tree->image, run.from);

  if (!function || run.weight == 0)
    return;
  if (run.start != RUN_LACKS)
    add_range (maker, function, &run);

  const char *body = frame_map_body (&maker->map, function, run.from);
  if (body && run.to != RUN_LACKS)
    afdo_count_table_bump (&find_context (maker, run.node, body)->taken,
			   run.from, run.to, run.weight);
}

/* Return the weight that ENTRY has beyond what PART has for it.  */

static uint64_t
rest_of (const struct afdo_count_entry *entry,
	 const struct afdo_count_table *part)
{
  return afdo_saturating_sub (
    entry->weight, afdo_count_table_get (part, entry->from, entry->to));
}

static int
compare_contexts (const void *left, const void *right)
{
  const struct text_context *a = left, *b = right;

  return strcmp (a->name, b->name);
}

bool
text_contexts_make (text_contexts *contexts, const struct context_tree *tree,
		    const struct observations *whole, struct debug_info *info,
		    unsigned jobs, struct afdo_diagnostics *diag)
{
  static const struct observations nothing;
  struct maker maker
    = { .tree = tree, .map.image = tree->image, .contexts = contexts };
  struct afdo_count_table ranges = { 0 }, taken = { 0 };

  whole = whole ?: &nothing;
  AFDO_VEC_FOR_EACH (node, tree->nodes)
    frame_map_want (&maker.map,
		    (node->site ? node->site->caller : node->function)->start);
  AFDO_FOR_EACH_COUNT (range, whole->ranges)
    frame_map_want (&maker.map, range->to);

  bool ok = frame_map_read (&maker.map, info, jobs, diag);
  AFDO_VEC_FOR_EACH (run, tree->runs)
    {
      add_run (&maker, *run);
      afdo_count_table_bump (&ranges, run->start, run->from, run->weight);
      afdo_count_table_bump (&taken, run->from, run->to, run->weight);
    }
  AFDO_FOR_EACH_COUNT (range, whole->ranges)
    add_run (&maker, (struct tree_run){ NO_CONTEXT, range->from, range->to,
					RUN_LACKS, rest_of (range, &ranges) });
  AFDO_FOR_EACH_COUNT (branch, whole->taken)
    add_run (&maker,
	     (struct tree_run){ NO_CONTEXT, RUN_LACKS, branch->from,
				branch->to, rest_of (branch, &taken) });
  AFDO_VEC_SORT (*contexts, compare_contexts);

  afdo_count_table_free (&ranges);
  afdo_count_table_free (&taken);
  afdo_count_table_free (&maker.known);
  afdo_name_table_free (&maker.names);
  frame_map_free (&maker.map);
  return ok;
}

void
text_contexts_free (text_contexts *contexts)
{
  AFDO_VEC_FOR_EACH (context, *contexts)
    {
      free (context->name);
      afdo_count_table_free (&context->ranges);
      afdo_count_table_free (&context->taken);
    }
  AFDO_VEC_FREE (*contexts);
}
