/* Finding the calls that a context given by name stands for.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A name does not say which of its frames were inlined.  The last ones are
   those of the run's own address.  Before them, each real call has a frame for
   the function that holds it and one for each inlined body that it is in, so
   the calls of the binary are looked up by that text, from right to left.  */

#include "binary/elf_image.h"
#include "export/context_frames.h"
#include "export/context_text.h"
#include "support/name_table.h"
#include "support/symbol_name.h"

struct resolver
{
  struct frame_map map;

  /* The frames of the calls, and the length of the longest.  */
  struct afdo_name_table texts;
  size_t longest;

  /* The address of the busiest struct call_site, under the number of its text
     and the address of its callee, or else ANY_CALLEE.  */
  struct afdo_count_table calls;

  /* Under the addresses of a named context and of the text of a body, that of
     their context by chain.  */
  struct afdo_count_table known;

  /* Room to work in.  */
  frame_vec frames;
};

#define ANY_CALLEE 1

bool
contexts_have_names (const struct context_table *table)
{
  for (size_t i = 0; i < table->n_slots; i++)
    if (table->slots[i].context && table->slots[i].context->name)
      return true;
  return false;
}

/* Let the map of RESOLVER have each function that has a run of NAMED or is
   named there.  */

static void
want_functions (struct resolver *resolver, const struct context_table *named)
{
  struct afdo_name_table contexts = { 0 }, callers = { 0 };
  size_t n;
  const struct elf_function *functions
    = elf_image_functions (resolver->map.image, &n);

  for (const struct context_run *run = named->slots;
       run < named->slots + named->n_slots; run++)
    if (run->context && run->context->name)
      {
	frame_map_want (&resolver->map, run->from);
	afdo_name_number (&contexts, run->context->name,
			  strlen (run->context->name), true);
      }
  AFDO_VEC_FOR_EACH (context, contexts.list)
    {
      frames_split (&resolver->frames, *context);
      AFDO_VEC_FOR_EACH (frame, resolver->frames)
	{
	  const char *colon = memrchr (frame->text, ':', frame->length);
	  afdo_name_number (
	    &callers, frame->text,
	    colon ? (size_t) (colon - frame->text) : frame->length, true);
	}
    }
  for (size_t i = 0; i < n; i++)
    if (afdo_name_number (&callers, functions[i].name,
			  afdo_llvm_name_length (functions[i].name), false))
      frame_map_want (&resolver->map, functions[i].start);
  afdo_name_table_free (&contexts);
  afdo_name_table_free (&callers);
}

/* Return the call that RESOLVER has under TEXT and CALLEE, or NULL.  */

static const struct call_site *
call_under (const struct resolver *resolver, uint32_t text, uintptr_t callee)
{
  return (void *) (uintptr_t) afdo_count_table_get (&resolver->calls, text,
						    callee);
}

/* Put SITE there, unless the call that is there already is busier.  */

static void
offer_call (struct resolver *resolver, uint32_t text, uintptr_t callee,
	    const struct call_site *site)
{
  const struct call_site *old = call_under (resolver, text, callee);

  if (!old)
    afdo_count_table_bump (&resolver->calls, text, callee, (uintptr_t) site);
  else if (site->count > old->count
	   || (site->count == old->count && site->address < old->address))
    afdo_count_table_slot (&resolver->calls, text, callee)->weight
      = (uintptr_t) site;
}

/* Give RESOLVER the calls, among SITES, of the functions in its map.  */

static void
name_calls (struct resolver *resolver, struct call_sites *sites)
{
  AFDO_VEC_FOR_EACH (function, resolver->map.functions)
    {
      size_t n;
      for (const struct call_site *site = call_sites_of (sites, *function, &n);
	   n-- > 0; site++)
	{
	  char *text = frame_map_call (&resolver->map, site);
	  if (!text)
	    continue;

	  uint32_t number
	    = afdo_name_number (&resolver->texts, text, strlen (text), true);
	  offer_call (resolver, number, (uintptr_t) site->callee, site);
	  offer_call (resolver, number, ANY_CALLEE, site);
	  resolver->longest = MAX (resolver->longest, strlen (text));
	  free (text);
	}
    }
}

/* Return the call that has the last frames of RESOLVER, and remove those, or
   return NULL.  Of several, prefer one of CALLEE.  Where a function is both
   inlined and not, the longer text is the better match.  */

static const struct call_site *
take_call (struct resolver *resolver, const struct elf_function *callee)
{
  const struct frame *frames = resolver->frames.items;
  const struct call_site *best = NULL;

  for (size_t n = resolver->frames.length, first = n; first-- > 0;)
    {
      size_t length
	= frames[n - 1].text + frames[n - 1].length - frames[first].text;
      if (length > resolver->longest)
	break;

      uint32_t text = afdo_name_number (&resolver->texts, frames[first].text,
					length, false);
      if (text != 0)
	{
	  best = call_under (resolver, text, (uintptr_t) callee)
		   ?: call_under (resolver, text, ANY_CALLEE);
	  resolver->frames.length = first;
	}
    }
  return best;
}

/* Return the context in CHAINS for the frames BODY of FUNCTION under NAME.  A
   name does not show whether it was cut short, so each is taken to be whole.
 */

static const struct calling_context *
resolve_name (struct resolver *resolver, struct context_table *chains,
	      const char *name, const struct elf_function *function,
	      const char *body)
{
  uint64_t returns[MAX_CONTEXT_DEPTH];
  size_t n = 0;

  frames_split (&resolver->frames, body ?: name);
  size_t n_own = resolver->frames.length;
  frames_split (&resolver->frames, name);
  resolver->frames.length -= MIN (resolver->frames.length, n_own);

  for (const struct call_site *site;
       n < MAX_CONTEXT_DEPTH && (site = take_call (resolver, function));
       function = site->caller)
    returns[n++] = site->next;
  if (n < MAX_CONTEXT_DEPTH)
    returns[n++] = ADDRESS_OUTSIDE;
  return context_table_chain (chains, returns, n);
}

/* Add RUN, which has a named context, to CHAINS.  */

static void
resolve_run (struct resolver *resolver, struct context_table *chains,
	     struct context_run run)
{
  const struct elf_function *function
    = function_holding (resolver->map.image, run.from);
  const char *body = frame_map_body (&resolver->map, function, run.from);
  uintptr_t named = (uintptr_t) run.context;
  uintptr_t known
    = afdo_count_table_get (&resolver->known, named, (uintptr_t) body);

  if (known == 0)
    {
      known = (uintptr_t) resolve_name (resolver, chains, run.context->name,
					function, body);
      afdo_count_table_bump (&resolver->known, named, (uintptr_t) body, known);
    }
  run.context = (const struct calling_context *) known;
  context_table_add (chains, &run);
}

bool
contexts_resolve_names (struct context_table *chains,
			const struct context_table *named,
			const struct elf_image *image,
			struct call_sites *sites, struct debug_info *info,
			unsigned jobs, struct afdo_diagnostics *diag)
{
  struct resolver resolver = { .map.image = image };

  want_functions (&resolver, named);
  bool ok = frame_map_read (&resolver.map, info, jobs, diag);
  name_calls (&resolver, sites);
  for (size_t i = 0; ok && i < named->n_slots; i++)
    {
      const struct context_run *run = context_table_slot (named, i);
      if (run->context && run->context->name)
	resolve_run (&resolver, chains, *run);
    }

  frame_map_free (&resolver.map);
  afdo_name_table_free (&resolver.texts);
  afdo_count_table_free (&resolver.calls);
  afdo_count_table_free (&resolver.known);
  AFDO_VEC_FREE (resolver.frames);
  return ok;
}
