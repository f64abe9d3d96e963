/* Finding out where a binary was loaded, with no record of it.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A binary moves by whole pages, so a direct branch keeps both its offset in a
   page and the distance that it goes.  A recorded branch that agrees in those
   with just one branch of the binary is a vote for a bias.  Branches of other
   files cast stray votes, so a bias is believed only if most of what it puts
   inside the binary fits the instructions there.

   Where the targets are not known, the sampled branches of one page still make
   a pattern that few pages have.  */

#include "capture/script/load_bias.h"

#include "binary/elf_image.h"
#include "capture/script/tuning.h"
#include "capture/text/text_line.h"

const struct elf_code_segment *
biased_segment (const struct elf_image *image, const bias_vec *biases,
		uint64_t address, uint64_t *bias)
{
  for (size_t i = biases->length; i-- > 0;)
    AFDO_VEC_FOR_EACH (code, image->code)
      if (address - biases->items[i] - code->address < code->size)
	{
	  *bias = biases->items[i];
	  return code;
	}
  return NULL;
}

/* Get FINDER ready to decode, and return false if it cannot.  The conversion
   says so if the machine is unknown.  */

static bool
prepare (struct bias_finder *finder)
{
  struct afdo_diagnostics ignored = { 0 };
  struct instruction insn;

  if (!finder->disassembler
      && (finder->disassembler = disassembler_new (finder->image, &ignored)))
    AFDO_VEC_FOR_EACH (function, finder->image->functions)
      for (uint64_t at = function->start;
	   at < function->end
	   && disassembler_decode (finder->disassembler, at, &insn);
	   at += insn.length)
	if (instruction_is_direct (&insn))
	  afdo_count_table_add (&finder->branches, at % SMALLEST_PAGE,
				insn.target - at, 1, at);
  afdo_diagnostics_clear (&ignored);
  return finder->branches.n_entries != 0;
}

/* Return true if BRANCH is one of the binary of FINDER at BIAS.  */

static bool
fits (const struct bias_finder *finder, const struct afdo_count_entry *branch,
      uint64_t bias)
{
  struct instruction insn;

  if (branch->to != 0)
    return disassembler_has_branch (finder->disassembler, branch->from - bias,
				    branch->to - bias);
  return disassembler_decode (finder->disassembler, branch->from - bias, &insn)
	 && instruction_is_branch (&insn);
}

bool
bias_finder_explains (const struct bias_finder *finder, uint64_t address)
{
  uint64_t bias;

  return biased_segment (finder->image, &finder->biases, address, &bias);
}

/* Add BIAS to FINDER if those of BRANCHES that it puts inside the binary are
   mostly the binary's own.  */

static void
try_bias (struct bias_finder *finder, const struct afdo_count_table *branches,
	  uint64_t bias)
{
  size_t n_fits = 0, n_mismatches = 0;

  AFDO_FOR_EACH_COUNT (branch, *branches)
    {
      if (!elf_image_code_at (finder->image, branch->from - bias))
	continue;
      if (fits (finder, branch, bias))
	n_fits++;
      else if (++n_mismatches > n_fits + HOPELESS_MISMATCHES)
	return;
    }
  if (n_fits >= FITS_PER_MISMATCH * n_mismatches)
    AFDO_VEC_PUSH (finder->biases, bias);
}

/* Order entries by their weights, most first.  */

static int
compare_weights (const void *left, const void *right)
{
  const struct afdo_count_entry *a = left, *b = right;

  return AFDO_COMPARE (b->weight, a->weight)
	   ?: AFDO_COMPARE (a->from, b->from);
}

void
bias_finder_try_branches (struct bias_finder *finder,
			  const struct afdo_count_table *branches)
{
  struct afdo_count_table votes = { 0 };

  if (branches->n_entries == 0 || !prepare (finder))
    return;

  /* The time of a vote is the source of one branch that cast it.  */
  AFDO_FOR_EACH_COUNT (seen, *branches)
    {
      const struct afdo_count_entry *like = afdo_count_table_slot (
	&finder->branches, seen->from % SMALLEST_PAGE, seen->to - seen->from);
      if (like->weight == 1)
	afdo_count_table_add (&votes, seen->from - like->first_time, 0, 1,
			      seen->from);
    }
  if (votes.n_slots != 0)
    qsort (votes.slots, votes.n_slots, sizeof *votes.slots, compare_weights);
  AFDO_FOR_EACH_COUNT (vote, votes)
    if (vote->weight >= LEAST_VOTES
	&& !bias_finder_explains (finder, vote->first_time))
      try_bias (finder, branches, vote->from);
  afdo_count_table_free (&votes);
}

/* Return how many biases make branches of all the N SOURCES, which are in one
   page, for FINDER.  Set *BIAS to the last.  */

static size_t
match_page (const struct bias_finder *finder,
	    const struct afdo_count_entry *sources, size_t n, uint64_t *bias)
{
  size_t n_found = 0;

  AFDO_VEC_FOR_EACH (code, finder->image->code)
    for (uint64_t i = 0; i <= code->size / SMALLEST_PAGE + 1; i++)
      {
	uint64_t page = code->address / SMALLEST_PAGE + i;
	uint64_t trial
	  = (sources->from / SMALLEST_PAGE - page) * SMALLEST_PAGE;
	size_t n_fits = 0;
	while (n_fits < n && fits (finder, &sources[n_fits], trial))
	  n_fits++;
	if (n_fits == n)
	  {
	    *bias = trial;
	    n_found++;
	  }
      }
  return n_found;
}

void
bias_finder_try_sources (struct bias_finder *finder,
			 const struct afdo_count_table *sources)
{
  if (sources->n_entries < LEAST_SOURCES || !prepare (finder))
    return;

  /* A page is noted by the index of its first source, and weighs as many.  */
  struct afdo_count_entry *sorted = afdo_count_table_sorted (sources);
  AFDO_VEC (struct afdo_count_entry) pages = { 0 };
  for (size_t i = 0; i < sources->n_entries; i++)
    {
      if (i == 0 || (sorted[i].from ^ sorted[i - 1].from) >= SMALLEST_PAGE)
	AFDO_VEC_PUSH (pages, (struct afdo_count_entry){ .from = i });
      AFDO_VEC_LAST (pages).weight++;
    }

  AFDO_VEC_SORT (pages, compare_weights);
  for (size_t i = 0; i < MIN (pages.length, PAGES_TRIED); i++)
    {
      const struct afdo_count_entry *first = &sorted[pages.items[i].from];
      uint64_t bias, n = pages.items[i].weight;
      if (n >= LEAST_SOURCES && !bias_finder_explains (finder, first->from)
	  && match_page (finder, first, n, &bias) == 1)
	try_bias (finder, sources, bias);
    }
  AFDO_VEC_FREE (pages);
  free (sorted);
}

/* Return true if perf would call FUNCTION by the LENGTH bytes at NAME.  */

static bool
goes_by (const struct elf_function *function, const char *name, size_t length)
{
  if (strncmp (function->name, name, length) == 0 && !function->name[length])
    return true;

  char *plain = cplus_demangle (function->name, DMGL_NO_OPTS);
  bool same = plain && strncmp (plain, name, length) == 0 && !plain[length];
  free (plain);
  return same;
}

bool
bias_finder_try_symbol (struct bias_finder *finder, uint64_t address,
			const char *symbol, size_t length)
{
  const char *plus = memrchr (symbol, '+', length);
  size_t n_found = 0;
  uint64_t given = 0, bias = 0;
  bool exact = plus && memcmp (plus, "+0x", 3) == 0
	       && text_hex_digits (plus + 3, &given) == symbol + length;

  AFDO_VEC_FOR_EACH (function, finder->image->functions)
    {
      uint64_t size = function->end - function->start,
	       distance = address - function->start;
      uint64_t offset = exact ? given : distance % SMALLEST_PAGE;
      if (offset >= size || (distance - offset) % SMALLEST_PAGE != 0
	  || !goes_by (function, symbol,
		       exact ? (size_t) (plus - symbol) : length))
	continue;

      /* A long function has the same offset in several pages.  */
      n_found += exact || size - offset <= SMALLEST_PAGE ? 1 : 2;
      bias = distance - offset;
    }
  if (n_found == 1)
    AFDO_VEC_PUSH (finder->biases, bias);
  return n_found == 1;
}

void
bias_finder_free (struct bias_finder *finder)
{
  AFDO_VEC_FREE (finder->biases);
  afdo_count_table_free (&finder->branches);
  if (finder->disassembler)
    disassembler_free (finder->disassembler);
}
