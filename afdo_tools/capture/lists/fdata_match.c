/* Matching BOLT's profile with a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The file has no build ID, and its names outlive a rebuild.  But an edge must
   begin at an instruction that can lead to its end, which is rarely so by
   chance.  So each name is held against the code of its function.  If the two
   disagree, the function has changed, and none of its lines can be trusted.

   Some names do not outlive a rebuild, since the linker or the compiler
   numbers them.  A name that does not fit its own function is tried on those
   that differ only in their numbers.  */

#include "capture/lists/fdata.h"

#include "binary/bolt_names.h"
#include "binary/elf_image.h"
#include "capture/lists/fdata_edge.h"
#include "machine/disassembler.h"

/* A function is used if this share of its counts fits.  Real captures have
   stray branches, as where a signal arrived.  */
#define FITTING_SHARE 0.9

/* The file is of another build if less than this share of it fits.  */
#define REFUSED_SHARE 0.5

/* Leaving out more than this share of the counts is worth a warning.  */
#define NOTABLE_SHARE 0.01

/* The most relatives that a name is tried on.  */
#define RELATIVES_TRIED 256

/* One name of the file.  */

struct symbol
{
  /* The lines that begin at it.  */
  const struct afdo_count_entry *lines;
  size_t n_lines;

  /* Where it is, or ADDRESS_OUTSIDE.  */
  uint64_t address;

  /* How many of its lines fit there, and the sums of their counts.  */
  size_t n_fitting;
  uint64_t fitting_count;
  uint64_t count;

  /* The part of FITTING_COUNT that passes no branch, and would fit nearly
   * anywhere.  */
  uint64_t neutral_count;
};

/* One function of the binary.  */

struct function
{
  /* Empty until it is needed, and for a cold part.  */
  struct machine_code code;

  /* True if it has been found to be that of a name.  */
  bool claimed;
};

struct matcher
{
  const struct fdata *fdata;
  struct text_counts *counts;
  struct disassembler *disassembler;
  struct bolt_names names;

  /* By the index of the name.  */
  struct symbol *symbols;

  /* By the index in ELF_FUNCTIONS.  */
  const struct elf_function *elf_functions;
  struct function *functions;
};

/* Return the function or cold part at ADDRESS, which is that of a name.  */

static struct function *
function_at (const struct matcher *matcher, uint64_t address)
{
  return &matcher
	    ->functions[elf_image_function_at (matcher->counts->image, address)
			- matcher->elf_functions];
}

/* Return the code around ADDRESS, or NULL.  */

static const struct machine_code *
code_at (struct matcher *matcher, uint64_t address)
{
  const struct elf_function *function
    = elf_image_function_at (matcher->counts->image, address);

  if (!function)
    return NULL;
  if (function->parent)
    function = function->parent;

  struct machine_code *code = &function_at (matcher, function->start)->code;
  if (!code->function)
    machine_code_decode (code, matcher->disassembler, function);
  return code->instructions.length != 0 ? code : NULL;
}

static uint64_t
address_of (const struct matcher *matcher, uint64_t place)
{
  uint64_t base = matcher->symbols[FDATA_NAME (place)].address;

  return base == ADDRESS_OUTSIDE ? base : base + FDATA_OFFSET (place);
}

/* Return true if an instruction of CODE, which may be NULL, is at ADDRESS.  */

static bool
is_instruction (const struct machine_code *code, uint64_t address)
{
  uint32_t index = code ? machine_code_find (code, address) : NO_INSTRUCTION;

  return index != NO_INSTRUCTION
	 && code->instructions.items[index].address == address;
}

/* Return true if LINE fits CODE, and for an edge set *PATH.  */

static bool
line_fits (const struct matcher *matcher, const struct afdo_count_entry *line,
	   const struct machine_code *code, struct fdata_path *path)
{
  const struct fdata *fdata = matcher->fdata;
  struct fdata_edge edge = { .from = address_of (matcher, line->from),
			     .to = address_of (matcher, line->to),
			     .to_offset = FDATA_OFFSET (line->to),
			     .translated = fdata->translated };

  if (FDATA_NAME (line->to) != FDATA_NAME (line->from))
    edge.to_name = fdata->names.items[FDATA_NAME (line->to)];
  return fdata->samples ? is_instruction (code, edge.from)
			: code && fdata_edge_trace (path, &edge, code);
}

/* Put SYMBOL at ADDRESS, and see how well its lines fit there.  */

static void
place_symbol (struct matcher *matcher, struct symbol *symbol, uint64_t address)
{
  const struct machine_code *code
    = symbol->n_lines != 0 ? code_at (matcher, address) : NULL;
  struct fdata_path path;

  symbol->address = address;
  symbol->n_fitting = symbol->fitting_count = symbol->neutral_count = 0;
  for (size_t i = 0; i < symbol->n_lines; i++)
    if (line_fits (matcher, &symbol->lines[i], code, &path))
      {
	symbol->n_fitting++;
	symbol->fitting_count = afdo_saturating_add (symbol->fitting_count,
						     symbol->lines[i].weight);
	if (!matcher->fdata->samples && path.n_steps == 0)
	  symbol->neutral_count = afdo_saturating_add (
	    symbol->neutral_count, symbol->lines[i].weight);
      }
}

static bool
is_used (const struct symbol *symbol)
{
  return symbol->address != ADDRESS_OUTSIDE
	 && symbol->fitting_count - symbol->neutral_count
	      >= FITTING_SHARE * (symbol->count - symbol->neutral_count);
}

static bool
fits_wholly (const struct symbol *symbol)
{
  return symbol->address != ADDRESS_OUTSIDE
	 && symbol->n_fitting == symbol->n_lines;
}

/* Move SYMBOL, called NAME, to the one of its unclaimed relatives that it fits
   best, if it fits that better than where it is.  Of two that it fits equally
   well, nothing tells which is meant.  */

static void
try_relatives (struct matcher *matcher, struct symbol *symbol,
	       const char *name)
{
  size_t n;
  const struct bolt_name *relatives
    = bolt_names_relatives (&matcher->names, name, &n);
  struct symbol original = *symbol, best = *symbol;
  bool tied = false;

  for (size_t i = 0; i < MIN (n, RELATIVES_TRIED); i++)
    {
      uint64_t address = relatives[i].address;
      if (address == best.address || function_at (matcher, address)->claimed)
	continue;

      place_symbol (matcher, symbol, address);
      if (!is_used (symbol))
	continue;
      if (!is_used (&best) || symbol->n_fitting > best.n_fitting)
	{
	  best = *symbol;
	  tied = false;
	}
      else
	tied |= symbol->n_fitting == best.n_fitting;
    }
  *symbol = tied ? original : best;
}

/* Find the address of each name.  Those that fit their own functions wholly go
   first, and those that only others lead to go last.  */

static void
place_symbols (struct matcher *matcher)
{
  char *const *names = matcher->fdata->names.items;
  size_t n = matcher->fdata->names.length;
  struct symbol *symbols = matcher->symbols;

  symbols[0].address = ADDRESS_OUTSIDE;
  for (size_t i = 1; i < n; i++)
    {
      const struct bolt_name *name
	= bolt_names_find (&matcher->names, names[i]);
      symbols[i].address = name ? name->address : ADDRESS_OUTSIDE;
    }
  for (size_t i = 1; i < n; i++)
    {
      place_symbol (matcher, &symbols[i], symbols[i].address);
      if (symbols[i].n_lines != 0 && fits_wholly (&symbols[i]))
	function_at (matcher, symbols[i].address)->claimed = true;
    }

  for (int has_lines = 1; has_lines >= 0; has_lines--)
    for (size_t i = 1; i < n; i++)
      if ((symbols[i].n_lines != 0) == has_lines && !fits_wholly (&symbols[i]))
	{
	  try_relatives (matcher, &symbols[i], names[i]);
	  if (is_used (&symbols[i]))
	    function_at (matcher, symbols[i].address)->claimed = true;
	}
}

/* Count PATH, which is the way of LINE.  */

static void
count_path (struct matcher *matcher, const struct afdo_count_entry *line,
	    const struct fdata_path *path)
{
  uint64_t mispredicted = afdo_count_table_get (&matcher->fdata->mispredicted,
						line->from, line->to);

  if (path->n_steps == 0)
    text_counts_pass_over (matcher->counts, line->weight);
  for (size_t i = 0; i < path->n_steps; i++)
    {
      const struct fdata_step *step = &path->steps[i];

      if (step->taken)
	text_counts_branch (matcher->counts, step->from, step->to,
			    line->weight, 0);
      else
	text_counts_not_taken (matcher->counts, step->from, line->weight);
      if (i == 0)
	text_counts_mispredicted (matcher->counts, step->from, step->to,
				  MIN (mispredicted, line->weight));
    }
}

/* Return true if control can come from outside to PLACE, which is no entry.
   BOLT's counters claim that for any block that a cold part jumps to, as often
   as it ran.  */

static bool
can_be_entered (struct matcher *matcher, uint64_t place)
{
  uint64_t address = address_of (matcher, place);

  if (!is_used (&matcher->symbols[FDATA_NAME (place)]))
    return false;

  const struct machine_code *code = code_at (matcher, address);
  if (!is_instruction (code, address))
    return false;

  const struct instruction *insn
    = &code->instructions.items[machine_code_find (code, address)];
  return !insn->leader || insn->case_label;
}

/* Count LINE as a branch from outside, or return false if it can be none.  */

static bool
count_arrival (struct matcher *matcher, const struct afdo_count_entry *line)
{
  uint64_t to = address_of (matcher, line->to);

  if (to == ADDRESS_OUTSIDE
      || (FDATA_OFFSET (line->to) != 0 && !can_be_entered (matcher, line->to)))
    return false;
  text_counts_branch (matcher->counts, ADDRESS_OUTSIDE, to, line->weight, 0);
  return true;
}

/* Count the lines of the name with INDEX.  A function that has changed did
   still call the others.  */

static void
count_symbol (struct matcher *matcher, size_t index)
{
  const struct symbol *symbol = &matcher->symbols[index];
  const struct machine_code *code = symbol->n_lines != 0 && is_used (symbol)
				      ? code_at (matcher, symbol->address)
				      : NULL;
  struct fdata_path path;

  for (size_t i = 0; i < symbol->n_lines; i++)
    {
      const struct afdo_count_entry *line = &symbol->lines[i];

      if (line_fits (matcher, line, code, &path))
	{
	  if (matcher->fdata->samples)
	    text_counts_address (
	      matcher->counts, address_of (matcher, line->from), line->weight);
	  else
	    count_path (matcher, line, &path);
	}
      else if (!code && FDATA_NAME (line->to) != index
	       && count_arrival (matcher, line))
	continue;
      else if (index == FDATA_OUTSIDE)
	text_counts_pass_over (matcher->counts, line->weight);
      else
	text_counts_drop (matcher->counts, DROP_MISMATCH, line->weight);
    }
}

/* Tell the session how well each function fits, and return the sums.  */

static struct capture_fit
report_fits (const struct matcher *matcher)
{
  struct capture_fit total = { 0 };

  for (size_t i = 1; i < matcher->fdata->names.length; i++)
    {
      const struct symbol *symbol = &matcher->symbols[i];
      if (symbol->n_lines == 0)
	continue;

      struct capture_fit fit
	= { .function = xstrdup (matcher->fdata->names.items[i]),
	    .lines = symbol->n_lines,
	    .fitting_lines = symbol->n_fitting,
	    .count = symbol->count,
	    .used_count = is_used (symbol) ? symbol->fitting_count : 0 };
      capture_fit_add (&total, &fit);
      AFDO_VEC_PUSH (matcher->counts->session->fits, fit);
    }
  return total;
}

/* Return the function of SESSION that has lost the most counts.  */

static const char *
worst_function (const struct capture_session *session)
{
  const struct capture_fit *worst = session->fits.items;

  AFDO_VEC_FOR_EACH (fit, session->fits)
    if (fit->count - fit->used_count > worst->count - worst->used_count)
      worst = fit;
  return worst->function;
}

/* Fail, or warn, if too little of the file fits.  */

static bool
judge (const struct matcher *matcher)
{
  const struct capture_session *session = matcher->counts->session;
  const char *path = elf_image_path (matcher->counts->image);
  struct capture_fit total = report_fits (matcher);
  double used = total.count ? (double) total.used_count / total.count : 1;

  if (used < REFUSED_SHARE
      || total.fitting_lines < REFUSED_SHARE * total.lines)
    return afdo_fail (session->diag,
		      _ ("%s: this profile is of another build than %s: "
			 "%" PRIu64 " of its %" PRIu64 " lines fit, and "
			 "%.0f%% of its counts could be used, with the most "
			 "lost in %s; give the very binary that BOLT was "
			 "given, with its symbols"),
		      session->name, path, total.fitting_lines, total.lines,
		      100 * used, worst_function (session));
  if (1 - used > NOTABLE_SHARE)
    afdo_warn (session->diag,
	       _ ("%s: %.0f%% of the counts do not fit the functions of %s "
		  "and are left out, the most in %s; give the very binary "
		  "that BOLT was given, or see --report for each function"),
	       session->name, 100 * (1 - used), path,
	       worst_function (session));
  return true;
}

bool
fdata_match (const struct fdata *fdata, struct text_counts *counts)
{
  struct matcher matcher = {
    .fdata = fdata,
    .counts = counts,
    .disassembler = disassembler_new (counts->image, counts->session->diag),
  };
  size_t n_functions;

  if (!matcher.disassembler)
    return false;
  matcher.elf_functions = elf_image_functions (counts->image, &n_functions);
  matcher.functions = XCNEWVEC (struct function, n_functions);
  matcher.symbols = XCNEWVEC (struct symbol, fdata->names.length);
  bolt_names_start (&matcher.names, counts->image);

  struct afdo_count_entry *lines = afdo_count_table_sorted (&fdata->counts);
  for (size_t i = 0; i < fdata->counts.n_entries; i++)
    {
      struct symbol *symbol = &matcher.symbols[FDATA_NAME (lines[i].from)];
      if (symbol->n_lines++ == 0)
	symbol->lines = &lines[i];
      symbol->count = afdo_saturating_add (symbol->count, lines[i].weight);
    }

  place_symbols (&matcher);
  bool ok = judge (&matcher);
  for (size_t i = 0; ok && i < fdata->names.length; i++)
    count_symbol (&matcher, i);

  free (lines);
  bolt_names_free (&matcher.names);
  for (size_t i = 0; i < n_functions; i++)
    machine_code_free (&matcher.functions[i].code);
  free (matcher.functions);
  free (matcher.symbols);
  disassembler_free (matcher.disassembler);
  return ok;
}
