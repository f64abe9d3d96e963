/* Writing LLVM's sample profile as text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* A function begins with NAME:TOTAL:HEAD.  Its lines follow, one space further
   in: OFFSET[.DISCRIMINATOR]: COUNT [CALLEE:COUNT]... for a position, and
   OFFSET[.DISCRIMINATOR]: CALLEE:TOTAL for an inlined call, whose own lines
   come after it.  The hottest function is first.  */

#include "export/llvm_profile.h"

#include "support/escape.h"
#include "support/output_file.h"

struct ranked_function
{
  const struct afdo_instance *instance;
  uint64_t total;
};

/* Return the bytes that INSTANCE executed, with all inlined into it.  */

static uint64_t
total_of (const struct afdo_instance *instance)
{
  const struct afdo_count *own
    = afdo_counts_find (&instance->lines, LLVM_EXECUTED_BYTES);
  uint64_t total = own ? own->count : 0;

  AFDO_VEC_FOR_EACH (site, instance->callsites)
    afdo_count_add (&total, total_of (site->callee));
  return total;
}

static void
print_position (FILE *stream, int depth, struct afdo_position position)
{
  fprintf (stream, "%*s%" PRId32, depth, "", position.line);
  if (position.discriminator != 0)
    fprintf (stream, ".%" PRIu32, position.discriminator);
  fputs (": ", stream);
}

static void
print_pair (FILE *stream, const struct afdo_symbol *symbol, uint64_t count)
{
  afdo_print_text (stream, symbol->name);
  fprintf (stream, ":%" PRIu64, count);
}

/* Print the lines of INSTANCE after DEPTH spaces.  */

static void
print_body (FILE *stream, const struct afdo_instance *instance, int depth)
{
  const struct afdo_target *calls = instance->calls.items;
  uint32_t call = 0;

  AFDO_VEC_FOR_EACH (count, instance->counts)
    {
      print_position (stream, depth, count->position);
      fprintf (stream, "%" PRIu64, count->count);
      for (; call < instance->calls.length
	     && afdo_position_equal (calls[call].position, count->position);
	   call++)
	{
	  putc (' ', stream);
	  print_pair (stream, calls[call].callee, calls[call].count);
	}
      putc ('\n', stream);
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      print_position (stream, depth, site->position);
      print_pair (stream, site->callee->symbol, total_of (site->callee));
      putc ('\n', stream);
      print_body (stream, site->callee, depth + 1);
    }
}

static int
compare_ranks (const void *left, const void *right)
{
  const struct ranked_function *a = left, *b = right;

  return (AFDO_COMPARE (b->total, a->total)
	    ?: afdo_symbol_compare (a->instance->symbol, b->instance->symbol));
}

bool
llvm_text_write (const char *name, const struct afdo_profile *profile,
		 struct afdo_diagnostics *diag)
{
  AFDO_VEC (struct ranked_function) ranking = { 0 };
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;

  AFDO_VEC_FOR_EACH (function, profile->functions)
    AFDO_VEC_PUSH (
      ranking, (struct ranked_function){ *function, total_of (*function) });
  AFDO_VEC_SORT (ranking, compare_ranks);
  AFDO_VEC_FOR_EACH (function, ranking)
    {
      print_pair (output.stream, function->instance->symbol, function->total);
      fprintf (output.stream, ":%" PRIu64 "\n", function->instance->head);
      print_body (output.stream, function->instance, 1);
    }
  AFDO_VEC_FREE (ranking);
  return afdo_output_close (&output, diag);
}
