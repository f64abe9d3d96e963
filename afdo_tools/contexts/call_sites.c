/* The calls in a binary, and the paths from one function to another.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A call chain is taken on trust nowhere.  Each return address must follow a
   call, and that call must lead to the function of the next frame.  Where it
   leads to another, the frames between are missing: tail calls have replaced
   them, or the newest function had yet to set up its own.  They are put back
   if the code and its counts leave one path.  A chain that was read from a
   program without frame pointers soon fails these tests, and ends there.  */

#include "contexts/call_sites.h"

#include "binary/elf_image.h"
#include "machine/disassembler.h"
#include "support/sorted_search.h"
#include "support/count_math.h"

struct function_calls
{
  bool decoded;
  AFDO_VEC (struct call_site) sites;
};

struct call_sites
{
  const struct elf_image *image;
  const struct block_counts *counts;
  struct disassembler *disassembler;

  /* The functions of the image, and the calls of each.  */
  const struct elf_function *functions;
  size_t n_functions;
  struct function_calls *calls;

  /* The links so far.  Under a callee's start and a return address, KNOWN has
     one more than the index.  */
  AFDO_VEC (struct call_link) links;
  struct afdo_count_table known;
};

struct call_sites *
call_sites_new (const struct elf_image *image,
		const struct block_counts *counts,
		struct afdo_diagnostics *diag)
{
  struct disassembler *disassembler = disassembler_for_run_time (image, diag);
  if (!disassembler)
    return NULL;

  struct call_sites *sites = XCNEW (struct call_sites);
  sites->image = image;
  sites->counts = counts;
  sites->disassembler = disassembler;
  sites->functions = elf_image_functions (image, &sites->n_functions);
  sites->calls = XCNEWVEC (struct function_calls, sites->n_functions + 1);
  return sites;
}

void
call_sites_free (struct call_sites *sites)
{
  if (!sites)
    return;
  for (size_t i = 0; i < sites->n_functions; i++)
    AFDO_VEC_FREE (sites->calls[i].sites);
  free (sites->calls);
  AFDO_VEC_FREE (sites->links);
  afdo_count_table_free (&sites->known);
  disassembler_free (sites->disassembler);
  free (sites);
}

const struct disassembler *
call_sites_disassembler (const struct call_sites *sites)
{
  return sites->disassembler;
}

/* Add to CALLS what the branch INSN of CODE calls.  COUNTED has the counts of
   the function, or is NULL.  */

static void
add_branch (struct function_calls *calls, const struct machine_code *code,
	    const struct instruction *insn,
	    const struct counted_function *counted)
{
  const struct elf_function *target
    = function_entered (code->image, insn->target);
  struct call_site site = { .address = insn->address,
			    .next = insn->address + insn->length,
			    .caller = code->function,
			    .tail = !instruction_is_call (insn) };
  bool seen = false;

  for (size_t i
       = counted ? COUNT_BELOW (counted->calls, address, site.address) : 0;
       counted && i < counted->calls.length
       && counted->calls.items[i].address == site.address;
       i++)
    {
      const struct counted_call *call = &counted->calls.items[i];

      site.callee = call->callee;
      site.count = call->count;
      site.indirect = call->indirect;
      AFDO_VEC_PUSH (calls->sites, site);
      seen = true;
    }

  site.callee = target;
  site.count = 0;
  site.indirect = !target && insn->kind == INSTRUCTION_INDIRECT_CALL;
  if (site.indirect
      || (target && !seen && !(site.tail && target == code->function)))
    AFDO_VEC_PUSH (calls->sites, site);
}

static const struct function_calls *
calls_of (struct call_sites *sites, const struct elf_function *function)
{
  struct function_calls *calls = &sites->calls[function - sites->functions];
  struct machine_code code;

  if (!calls->decoded
      && machine_code_decode (&code, sites->disassembler, function))
    {
      const struct counted_function *counted
	= counts_of_function (sites->counts, function);

      AFDO_VEC_FOR_EACH (insn, code.instructions)
	if (instruction_is_branch (insn) && insn->kind != INSTRUCTION_RETURN)
	  add_branch (calls, &code, insn, counted);
      machine_code_free (&code);
    }
  calls->decoded = true;
  return calls;
}

const struct call_site *
call_sites_of (struct call_sites *sites, const struct elf_function *function,
	       size_t *n)
{
  const struct function_calls *calls = calls_of (sites, function);

  *n = calls->sites.length;
  return calls->sites.items;
}

/* The search for the frames that are missing above CALLEE.  */

struct search
{
  struct call_sites *sites;
  const struct elf_function *callee;
  unsigned steps;

  /* The calls so far, the farthest from CALLEE first.  */
  const struct call_site *path[MAX_LINK_CALLS];

  /* The likeliest path, its weight, and that of all paths.  */
  struct call_link best;
  uint64_t best_weight;
  uint64_t total_weight;
};

/* Note that the first LENGTH calls in SEARCH are a path.  It weighs as much as
   the rarest of the missing calls, and a little if that was never seen.  */

static void
note_path (struct search *search, unsigned length)
{
  uint64_t weight = UINT64_MAX - 1;

  for (unsigned i = 1; i < length; i++)
    weight = MIN (weight, search->path[i]->count);
  weight++;
  afdo_count_add (&search->total_weight, weight);
  if (weight <= search->best_weight)
    return;
  search->best_weight = weight;
  search->best.n_calls = length;
  for (unsigned i = 0; i < length; i++)
    search->best.calls[i] = search->path[length - 1 - i];
}

/* Go on from the first LENGTH calls of the path of SEARCH.  Any number of tail
   calls can be missing, but a real one only if the path has none yet, that is
   if MAY_CALL.  */

static void
extend_path (struct search *search, unsigned length, bool may_call)
{
  const struct function_calls *calls
    = calls_of (search->sites, search->path[length - 1]->callee);

  AFDO_VEC_FOR_EACH (site, calls->sites)
    {
      if (search->steps++ >= MAX_SEARCH_STEPS)
	return;
      if (!site->callee || !(site->tail || may_call))
	continue;

      search->path[length] = site;
      if (site->callee == search->callee)
	note_path (search, length + 1);
      else if (length + 1 < MAX_LINK_CALLS && (site->tail || site->count != 0))
	extend_path (search, length + 1, may_call && site->tail);
    }
}

static struct call_link
find_link (struct call_sites *sites, const struct elf_function *callee,
	   uint64_t next)
{
  const struct elf_function *caller
    = function_holding (sites->image, next - 1);
  struct search search = { .sites = sites, .callee = callee };
  const struct call_site *unseen = NULL;

  if (!caller)
    return search.best;

  const struct function_calls *calls = calls_of (sites, caller);
  size_t first = COUNT_BELOW (calls->sites, next, next);
  size_t end = COUNT_UP_TO (calls->sites, next, next);
  for (size_t i = first; i < end; i++)
    if (calls->sites.items[i].callee == callee)
      return (struct call_link){ { &calls->sites.items[i] }, 1, false };
  for (size_t i = first; i < end; i++)
    {
      search.path[0] = &calls->sites.items[i];
      if (search.path[0]->callee)
	extend_path (&search, 1, true);
      else
	unseen = search.path[0];
    }

  if (search.best.n_calls == 0 && unseen)
    return (struct call_link){ { unseen }, 1, false };
  search.best.guessed = (search.total_weight - search.best_weight
			 > search.best_weight / DOMINANCE);
  return search.best;
}

const struct call_link *
call_sites_link (struct call_sites *sites, const struct elf_function *callee,
		 uint64_t next)
{
  uint64_t number = afdo_count_table_get (&sites->known, callee->start, next);

  if (number == 0)
    {
      struct call_link link = find_link (sites, callee, next);
      AFDO_VEC_PUSH (sites->links, link);
      number = sites->links.length;
      afdo_count_table_add (&sites->known, callee->start, next, number, 0);
    }
  return &sites->links.items[number - 1];
}
