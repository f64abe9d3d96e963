/* Printing a profile as text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/dump_profile.h"

#include "support/escape.h"

char *
readable_name (const char *name)
{
  return cplus_demangle_v3 (name, DMGL_PARAMS | DMGL_ANSI) ?: xstrdup (name);
}

void
dump_symbol (const struct afdo_symbol *symbol, bool demangle)
{
  char *readable = demangle ? readable_name (symbol->name) : NULL;

  afdo_print_text (stdout, readable ? readable : symbol->name);
  free (readable);
  if (*symbol->file)
    {
      fputs (" [", stdout);
      afdo_print_text (stdout, symbol->file);
      putchar (']');
    }
}

/* Print TEXT, and then NUMBER.  */

static void
print_number (const char *text, uint64_t number)
{
  while (*text)
    putchar_unlocked (*text++);
  afdo_print_number (stdout, number);
}

/* Begin the line for an entry at POSITION, DEPTH levels into a function.  */

static void
begin_entry (struct afdo_position position, unsigned depth)
{
  for (unsigned i = 0; i < 2 * depth; i++)
    putchar_unlocked (' ');
  print_number (position.line < 0 ? "-" : "", llabs (position.line));
  if (position.discriminator != 0)
    print_number (".", position.discriminator);
  fputs_unlocked (": ", stdout);
}

static void
print_targets (const char *verb, const struct afdo_targets *targets,
	       unsigned depth, bool demangle)
{
  AFDO_VEC_FOR_EACH (target, *targets)
    {
      begin_entry (target->position, depth);
      printf ("%s ", verb);
      dump_symbol (target->callee, demangle);
      printf (" %" PRIu64 "\n", target->count);
    }
}

void
dump_events (const struct afdo_counts *events, int32_t line)
{
  for (unsigned event = 0; event < AFDO_N_CODE_EVENTS; event++)
    {
      const struct afdo_count *entry
	= afdo_counts_find (events, (struct afdo_position){ line, event });
      if (entry)
	printf (" %s:%" PRIu64, event_names[event], entry->count);
    }
  putchar ('\n');
}

/* Print INSTANCE, with its entries at DEPTH.  */

static void
print_instance (const struct afdo_instance *instance, unsigned depth,
		bool demangle)
{
  dump_symbol (instance->symbol, demangle);
  print_number (" total:", afdo_instance_total (instance));
  if (depth == 1 || instance->head != 0)
    print_number (" head:", instance->head);
  if (instance->first_seen != 0)
    print_number (" first_seen:", instance->first_seen);
  if (instance->gain != 0)
    print_number (" gain:", instance->gain);
  putchar ('\n');

  AFDO_VEC_FOR_EACH (entry, instance->counts)
    {
      begin_entry (entry->position, depth);
      afdo_print_number (stdout, entry->count);
      putchar_unlocked ('\n');
    }
  AFDO_VEC_FOR_EACH (entry, instance->events)
    if (entry == instance->events.items
	|| entry[-1].position.line != entry->position.line)
      {
	begin_entry ((struct afdo_position){ entry->position.line, 0 }, depth);
	fputs ("events", stdout);
	dump_events (&instance->events, entry->position.line);
      }
  print_targets ("target", &instance->targets, depth, demangle);
  print_targets ("call", &instance->calls, depth, demangle);
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      begin_entry (site->position, depth);
      fputs (site->callee->context ? "context " : "inlined ", stdout);
      print_instance (site->callee, depth + 1, demangle);
    }
}

static void
print_metadata (const struct afdo_metadata *metadata)
{
  if (metadata->consumer != 0)
    printf (_ ("# for GCC %u\n"), metadata->consumer);
  for (unsigned release = 1; release < 64; release++)
    if (metadata->producers >> release & 1)
      printf (_ ("# sampled code built by GCC %u\n"), release);
  if (metadata->producers & 1)
    fputs (_ ("# sampled code built by another compiler\n"), stdout);
  for (unsigned bit = 0; evidence_names[bit]; bit++)
    if (metadata->evidence >> bit & 1)
      printf (_ ("# evidence: %s\n"), evidence_names[bit]);
  for (unsigned bit = 0; count_unit_names[bit]; bit++)
    if (metadata->units >> bit & 1)
      printf (_ ("# unit: %s\n"), count_unit_names[bit]);
  if (metadata->gaps != 0)
    printf (_ ("# gaps in the trace: %" PRIu64 "\n"), metadata->gaps);
  if (metadata->samples != 0)
    printf (_ ("# samples: %llu, each worth %llu\n"),
	    (unsigned long long) metadata->samples,
	    (unsigned long long) (metadata->weight / metadata->samples));
}

void
dump_profile_text (const struct profile_view *view, bool demangle)
{
  printf (view->lowered ? _ ("# profile version %u, as GCC reads it\n")
			: _ ("# profile version %u, as measured\n"),
	  view->version);
  print_metadata (&view->profile->metadata);

  size_t n_refined = 0;
  AFDO_VEC_FOR_EACH (graph, view->profile->graphs)
    n_refined += afdo_is_machine_graph (*graph);
  if (view->profile->graphs.length > n_refined)
    printf (_ ("# functions with block tags: %zu (see --json)\n"),
	    view->profile->graphs.length - n_refined);
  if (n_refined > 0)
    printf (_ ("# functions with counts by machine block: %zu\n"), n_refined);
  printf (_ ("# functions: %zu, total count: %llu\n"), view->functions.length,
	  (unsigned long long) view->total);
  for (size_t i = 0; i < view->functions.length; i++)
    {
      putchar ('\n');
      print_instance (profile_view_function (view, i), 1, demangle);
    }
}
