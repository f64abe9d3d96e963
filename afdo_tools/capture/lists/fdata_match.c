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

#include "binary/bolt_names.h"
#include "capture/lists/fdata.h"
#include "machine/disassembler.h"
#include "support/count_math.h"

/* One name of the file.  */

struct symbol
{
  /* The first of the lines that begin at it.  */
  const struct afdo_count_entry *lines;

  /* Where it is, or 0, how its lines fit there, and whether enough do.  */
  uint64_t address;
  struct capture_fit fit;
  bool used;
};

struct matcher
{
  const struct fdata *fdata;
  struct text_counts *counts;
  struct disassembler *disassembler;
  struct bolt_names names;

  /* By the number of the name.  */
  struct symbol *symbols;

  /* The image's functions, and the code of each once it has been needed.  */
  const struct elf_function *functions;
  struct machine_code *codes;

  /* The addresses that have been found to be those of a name.  */
  struct afdo_count_table claimed;
};

/* Return the code around ADDRESS, or NULL.  */

static const struct machine_code *
code_at (struct matcher *matcher, uint64_t address)
{
  const struct elf_function *function
    = address ? function_holding (matcher->counts->image, address) : NULL;
  struct machine_code *code
    = function ? &matcher->codes[function - matcher->functions] : NULL;

  if (code && !code->function)
    machine_code_decode (code, matcher->disassembler, function);
  return code && code->instructions.length != 0 ? code : NULL;
}

/* Return the address of LOCATION, or ADDRESS_OUTSIDE.  */

static uint64_t
address_of (const struct matcher *matcher, uint64_t location)
{
  uint64_t base = matcher->symbols[FDATA_NAME (location)].address;

  return base ? base + FDATA_OFFSET (location) : ADDRESS_OUTSIDE;
}

/* Return true if LINE fits CODE, which may be NULL, and set *PATH to what it
   says.  */

static bool
line_fits (const struct matcher *matcher, const struct afdo_count_entry *line,
	   const struct machine_code *code, struct fdata_path *path)
{
  struct fdata_edge edge = { .code = code,
			     .translated = matcher->fdata->translated,
			     .from = address_of (matcher, line->from),
			     .to = address_of (matcher, line->to),
			     .to_offset = FDATA_OFFSET (line->to) };

  if (FDATA_NAME (line->to) != FDATA_NAME (line->from))
    edge.to_name = matcher->symbols[FDATA_NAME (line->to)].fit.function;
  if (!matcher->fdata->events)
    return fdata_edge_trace (path, &edge);
  *path = (struct fdata_path){ 1, { { ITEM_ADDRESS, edge.from, 0 } } };
  return fdata_instruction (code, edge.from);
}

/* Put SYMBOL at ADDRESS, and see how well its lines fit there.  Those that
   pass no branch would fit nearly anywhere, and so prove nothing.  */

static void
place_symbol (struct matcher *matcher, struct symbol *symbol, uint64_t address)
{
  struct capture_fit *fit = &symbol->fit;
  const struct machine_code *code
    = fit->lines ? code_at (matcher, address) : NULL;
  struct fdata_path path;
  uint64_t neutral = 0;

  symbol->address = address;
  fit->fitting_lines = fit->used_count = 0;
  for (size_t i = 0; i < fit->lines; i++)
    if (line_fits (matcher, &symbol->lines[i], code, &path))
      {
	fit->fitting_lines++;
	afdo_count_add (&fit->used_count, symbol->lines[i].weight);
	afdo_count_add (&neutral, path.n_steps ? 0 : symbol->lines[i].weight);
      }
  symbol->used
    = address != 0
      && fit->used_count - neutral >= FITTING_SHARE * (fit->count - neutral);
  if (!symbol->used)
    fit->used_count = 0;
}

static bool
fits_wholly (const struct symbol *symbol)
{
  return symbol->used && symbol->fit.fitting_lines == symbol->fit.lines;
}

/* Move SYMBOL to the one of its unclaimed relatives that it fits best, if it
   fits that better than where it is, and let it claim its place.  Of two that
   it fits equally well, nothing tells which is meant.  */

static void
try_relatives (struct matcher *matcher, struct symbol *symbol)
{
  struct symbol original = *symbol, best = *symbol;
  bool tied = false;
  uint64_t address;

  for (size_t i = 1; i <= RELATIVES_TRIED
		     && (address = bolt_names_address (
			   &matcher->names, symbol->fit.function, i));
       i++)
    if (address != best.address
	&& !afdo_count_table_get (&matcher->claimed, address, 0))
      {
	place_symbol (matcher, symbol, address);
	if (symbol->used
	    && (!best.used
		|| symbol->fit.fitting_lines > best.fit.fitting_lines))
	  {
	    best = *symbol;
	    tied = false;
	  }
	else
	  tied |= symbol->used
		  && symbol->fit.fitting_lines == best.fit.fitting_lines;
      }
  *symbol = tied ? original : best;
  afdo_count_table_bump (&matcher->claimed, symbol->address, 0, symbol->used);
}

/* Find the addresses of the N names of MATCHER.  Those that fit their own
   functions wholly go first, and those that only others lead to go last.  */

static void
place_symbols (struct matcher *matcher, size_t n)
{
  struct symbol *symbols = matcher->symbols;

  for (size_t i = 1; i <= n; i++)
    {
      symbols[i].fit.function = matcher->fdata->names.list.items[i - 1];
      symbols[i].address
	= bolt_names_address (&matcher->names, symbols[i].fit.function, 0);
    }
  for (size_t i = 1; i <= n; i++)
    {
      place_symbol (matcher, &symbols[i], symbols[i].address);
      if (symbols[i].lines && fits_wholly (&symbols[i]))
	afdo_count_table_bump (&matcher->claimed, symbols[i].address, 0, 1);
    }
  for (int has_lines = 1; has_lines >= 0; has_lines--)
    for (size_t i = 1; i <= n; i++)
      if ((symbols[i].lines != NULL) == has_lines
	  && !fits_wholly (&symbols[i]))
	try_relatives (matcher, &symbols[i]);
}

/* Return true if control can come from outside to LOCATION.  BOLT's counters
   claim that for any block that a cold part jumps to, as often as it ran.  */

static bool
can_be_entered (struct matcher *matcher, uint64_t location)
{
  const struct symbol *symbol = &matcher->symbols[FDATA_NAME (location)];
  uint64_t address = address_of (matcher, location);

  if (FDATA_OFFSET (location) == 0)
    return symbol->address != 0;

  const struct instruction *insn
    = symbol->used ? fdata_instruction (code_at (matcher, address), address)
		   : NULL;
  return insn && (!insn->leader || insn->case_label);
}

/* Count LINE.  A function that has changed did still call the others.  */

static void
count_line (struct matcher *matcher, const struct afdo_count_entry *line)
{
  struct text_counts *counts = matcher->counts;
  const struct symbol *symbol = &matcher->symbols[FDATA_NAME (line->from)];
  const struct machine_code *code
    = symbol->used ? code_at (matcher, symbol->address) : NULL;
  uint64_t n = line->weight,
	   missed = afdo_count_table_get (&matcher->fdata->mispredicted,
					  line->from, line->to);
  struct fdata_path path;
  bool fits = line_fits (matcher, line, code, &path);

  if (fits && path.n_steps != 0)
    {
      const struct fdata_step *steps = path.steps;
      for (size_t i = 0; i < path.n_steps; i++)
	text_counts_add (counts, steps[i].item, steps[i].from, steps[i].to, n,
			 NULL);
      text_counts_add (counts, ITEM_MISPREDICTED, steps->from, steps->to,
		       MIN (missed, n), NULL);
    }
  else if (!code && FDATA_NAME (line->to) != FDATA_NAME (line->from)
	   && can_be_entered (matcher, line->to))
    text_counts_add (counts, ITEM_TAKEN, ADDRESS_OUTSIDE,
		     address_of (matcher, line->to), n, NULL);
  else
    text_counts_add (counts,
		     fits || symbol == matcher->symbols ? ITEM_NOTHING
							: ITEM_MISMATCH,
		     0, 0, n, NULL);
}

/* Tell SESSION how well each of the N names of MATCHER fits.  Fail, or warn,
   if too little does.  */

static bool
judge (const struct matcher *matcher, size_t n,
       struct capture_session *session)
{
  const char *path = elf_image_path (matcher->counts->image);
  struct capture_fit total = { 0 }, worst = { 0 };

  for (size_t i = 1; i <= n; i++)
    {
      struct capture_fit fit = matcher->symbols[i].fit;
      if (fit.lines == 0)
	continue;
      if (!worst.function
	  || fit.count - fit.used_count > worst.count - worst.used_count)
	worst = fit;
      capture_fit_add (&total, &fit);
      fit.function = xstrdup (fit.function);
      AFDO_VEC_PUSH (session->fits, fit);
    }

  double used = total.count ? (double) total.used_count / total.count : 1;
  if (used < LEAST_FIT || total.fitting_lines < LEAST_FIT * total.lines)
    return afdo_fail (session->diag,
		      _ ("%s: this profile is of another build than %s: "
			 "%" PRIu64 " of its %" PRIu64 " lines fit, and "
			 "%.0f%% of its counts could be used, with the most "
			 "lost in %s; give the very binary that BOLT was "
			 "given, with its symbols"),
		      session->name, path, total.fitting_lines, total.lines,
		      100 * used, worst.function);
  if (1 - used > NOTABLE_SHARE)
    afdo_warn (session->diag,
	       _ ("%s: %.0f%% of the counts do not fit the functions of %s "
		  "and are left out, the most in %s; give the very binary "
		  "that BOLT was given, or see --report for each function"),
	       session->name, 100 * (1 - used), path, worst.function);
  return true;
}

bool
fdata_match (const struct fdata *fdata, struct text_counts *counts)
{
  struct capture_session *session = counts->counts->session;
  struct matcher matcher
    = { .fdata = fdata,
	.counts = counts,
	.disassembler = disassembler_new (counts->image, session->diag) };
  size_t n_names = fdata->names.list.length, n_functions;

  if (!matcher.disassembler)
    return false;
  matcher.functions = elf_image_functions (counts->image, &n_functions);
  matcher.codes = XCNEWVEC (struct machine_code, n_functions);
  matcher.symbols = XCNEWVEC (struct symbol, n_names + 1);
  bolt_names_start (&matcher.names, counts->image);

  struct afdo_count_entry *lines = afdo_count_table_sorted (&fdata->counts);
  for (size_t i = 0; i < fdata->counts.n_entries; i++)
    {
      struct symbol *symbol = &matcher.symbols[FDATA_NAME (lines[i].from)];
      if (symbol->fit.lines++ == 0)
	symbol->lines = &lines[i];
      afdo_count_add (&symbol->fit.count, lines[i].weight);
    }
  place_symbols (&matcher, n_names);
  for (size_t i = 0; i < fdata->counts.n_entries; i++)
    count_line (&matcher, &lines[i]);
  bool ok = judge (&matcher, n_names, session);

  free (lines);
  bolt_names_free (&matcher.names);
  for (size_t i = 0; i < n_functions; i++)
    machine_code_free (&matcher.codes[i]);
  free (matcher.codes);
  free (matcher.symbols);
  afdo_count_table_free (&matcher.claimed);
  disassembler_free (matcher.disassembler);
  return ok;
}
