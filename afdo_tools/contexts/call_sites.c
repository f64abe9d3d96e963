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

typedef AFDO_VEC (struct call_site) site_vec;

struct call_sites
{
  const struct elf_image *image;
  const struct block_counts *counts;
  struct disassembler *disassembler;

  /* The functions of the image, and the calls of each.  Those that have not
     been decoded have no items.  */
  const struct elf_function *functions;
  size_t n_functions;
  site_vec *calls;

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
  *sites = (struct call_sites){ image, counts, .disassembler = disassembler };
  sites->functions = elf_image_functions (image, &sites->n_functions);
  sites->calls = XCNEWVEC (site_vec, sites->n_functions);
  return sites;
}

void
call_sites_free (struct call_sites *sites)
{
  if (!sites)
    return;
  for (size_t i = 0; i < sites->n_functions; i++)
    AFDO_VEC_FREE (sites->calls[i]);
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

/* Add to CALLS what the branch INSN of CODE calls, by its code and by the
   counts of the function, COUNTED.  */

static void
add_branch (site_vec *calls, const struct machine_code *code,
	    const struct instruction *insn,
	    const struct counted_function *counted)
{
  struct call_site site
    = { .address = insn->address,
	.next = insn->address + insn->length,
	.caller = code->function,
	.callee = function_entered (code->image, insn->target),
	.tail = !instruction_is_call (insn) };
  size_t first = COUNT_BELOW (counted->calls, address, site.address);
  size_t end = COUNT_UP_TO (counted->calls, address, site.address);

  for (size_t i = first; i < end; i++)
    {
      const struct counted_call *call = &counted->calls.items[i];
      AFDO_VEC_PUSH (*calls,
		     (struct call_site){ site.address, site.next, site.caller,
					 call->callee, call->count,
					 call->indirect, site.tail });
    }
  site.indirect = !site.callee && insn->kind == INSTRUCTION_INDIRECT_CALL;
  if (site.indirect
      || (site.callee && first == end
	  && !(site.tail && site.callee == site.caller)))
    AFDO_VEC_PUSH (*calls, site);
}

const struct call_site *
call_sites_of (struct call_sites *sites, const struct elf_function *function,
	       size_t *n)
{
  static const struct counted_function never_ran;
  site_vec *calls = &sites->calls[function - sites->functions];
  struct machine_code code;

  if (!calls->items
      && machine_code_decode (&code, sites->disassembler, function))
    {
      const struct counted_function *counted
	= counts_of_function (sites->counts, function) ?: &never_ran;

      AFDO_VEC_RESERVE (*calls, 1);
      AFDO_VEC_FOR_EACH (insn, code.instructions)
	if (instruction_is_branch (insn) && insn->kind != INSTRUCTION_RETURN)
	  add_branch (calls, &code, insn, counted);
      machine_code_free (&code);
    }
  *n = calls->length;
  return calls->items;
}

/* The search for the frames that are missing above CALLEE.  */

struct search
{
  struct call_sites *sites;
  const struct elf_function *callee;
  unsigned steps;

  /* The likeliest path, its weight, and that of all paths.  */
  struct call_link best;
  uint64_t best_weight;
  uint64_t total_weight;
};

/* Have SEARCH go on from PATH, which weighs as much as the rarest of its
   missing calls, WEIGHT.  Any number of tail calls can be missing, but a real
   one only if the path has none yet, that is if MAY_CALL.  */

static void
extend_path (struct search *search, struct call_link path, uint64_t weight,
	     bool may_call)
{
  size_t n;
  const struct call_site *site = call_sites_of (
    search->sites, path.calls[path.n_calls++ - 1]->callee, &n);

  for (; n > 0 && search->steps++ < MAX_SEARCH_STEPS; n--, site++)
    {
      /* A call that was never seen still weighs a little.  */
      uint64_t least = MIN (weight, afdo_saturating_add (site->count, 1));

      if (!site->callee || !(site->tail || may_call))
	continue;
      path.calls[path.n_calls - 1] = site;
      if (site->callee == search->callee)
	{
	  afdo_count_add (&search->total_weight, least);
	  if (least > search->best_weight)
	    search->best = path;
	  search->best_weight = MAX (search->best_weight, least);
	}
      else if (path.n_calls < MAX_LINK_CALLS
	       && (site->tail || site->count != 0))
	extend_path (search, path, least, may_call && site->tail);
    }
}

/* Work out what call_sites_link returns for SITES, CALLEE and NEXT.  */

static struct call_link
find_link (struct call_sites *sites, const struct elf_function *callee,
	   uint64_t next)
{
  const struct elf_function *caller
    = function_holding (sites->image, next - 1);
  struct search search = { .sites = sites, .callee = callee };
  size_t n = 0;
  const struct call_site *calls
    = caller ? call_sites_of (sites, caller, &n) : NULL;
  size_t offset = offsetof (struct call_site, next);

  for (size_t i = count_up_to (calls, n, sizeof *calls, offset,
			       sizeof calls->next, next - 1);
       i < n && calls[i].next == next; i++)
    {
      /* The unknown targets of an indirect call come last.  */
      struct call_link direct = { { &calls[i] }, 1, false };
      if (calls[i].callee == callee
	  || (!calls[i].callee && search.best_weight == 0))
	return direct;
      if (calls[i].callee)
	extend_path (&search, direct, UINT64_MAX, true);
    }
  search.best.guessed = (search.total_weight - search.best_weight
			 > search.best_weight / DOMINANCE);
  return search.best;
}

struct call_link
call_sites_link (struct call_sites *sites, const struct elf_function *callee,
		 uint64_t next)
{
  uint64_t number = afdo_count_table_get (&sites->known, callee->start, next);

  if (number == 0)
    {
      AFDO_VEC_PUSH (sites->links, find_link (sites, callee, next));
      number = sites->links.length;
      afdo_count_table_bump (&sites->known, callee->start, next, number);
    }
  return sites->links.items[number - 1];
}
