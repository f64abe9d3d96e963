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

/* Begin a line of STREAM with DEPTH spaces and POSITION.  A precision of 0
   prints nothing for the discriminator 0.  */

static void
print_position (FILE *stream, int depth, struct afdo_position position)
{
  fprintf (stream, "\n%*s%" PRId32 "%s%.0" PRIu32 ": ", depth, "",
	   position.line, position.discriminator ? "." : "",
	   position.discriminator);
}

/* Print SYMBOL and its COUNT to STREAM.  */

static void
print_pair (FILE *stream, const struct afdo_symbol *symbol, uint64_t count)
{
  afdo_print_text (stream, symbol->name);
  fprintf (stream, ":%" PRIu64, count);
}

/* Print INSTANCE, whose lines have DEPTH spaces, but for the last newline.  */

static void
print_instance (FILE *stream, struct afdo_instance *instance, int depth)
{
  const struct afdo_target *calls = instance->calls.items;
  uint32_t call = 0;

  print_pair (stream, instance->symbol, *llvm_total (instance));
  if (depth == 1)
    fprintf (stream, ":%" PRIu64, instance->head);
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
    }
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      print_position (stream, depth, site->position);
      print_instance (stream, site->callee, depth + 1);
    }
}

static int
compare_totals (const void *left, const void *right)
{
  struct afdo_instance *const *a = left, *const *b = right;

  return AFDO_COMPARE (*llvm_total (*b), *llvm_total (*a))
	   ?: afdo_symbol_compare ((*a)->symbol, (*b)->symbol);
}

bool
llvm_text_write (const char *name, const struct afdo_profile *profile,
		 struct afdo_diagnostics *diag)
{
  AFDO_VEC (struct afdo_instance *) functions = { 0 };
  struct afdo_output output;

  if (!afdo_output_open (&output, name, diag))
    return false;
  AFDO_VEC_FOR_EACH (function, profile->functions)
    AFDO_VEC_PUSH (functions, *function);
  AFDO_VEC_SORT (functions, compare_totals);
  AFDO_VEC_FOR_EACH (function, functions)
    {
      print_instance (output.stream, *function, 1);
      putc ('\n', output.stream);
    }
  AFDO_VEC_FREE (functions);
  return afdo_output_close (&output, diag);
}
