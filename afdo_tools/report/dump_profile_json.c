/* Printing a profile as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* docs/profile-format.md lists the members.  Each function takes one line, so
   that tools which work by lines stay useful.  */

#include "report/dump_profile.h"

#include "support/escape.h"

/* Begin the object for the entry at POSITION, the INDEXth of its array.  */

static void
begin_entry (uint32_t index, struct afdo_position position)
{
  printf ("%s{\"line\":%" PRId32 ",\"discriminator\":%" PRIu32 ",",
	  index ? "," : "", position.line, position.discriminator);
}

static void
print_symbol (const struct afdo_symbol *symbol)
{
  fputs ("\"name\":", stdout);
  afdo_print_json_string (stdout, symbol->name);
  fputs (",\"file\":", stdout);
  afdo_print_json_string (stdout, symbol->file);
}

static void
print_counts (const char *member, const struct afdo_counts *counts)
{
  printf (",\"%s\":[", member);
  for (uint32_t i = 0; i < counts->length; i++)
    {
      begin_entry (i, counts->items[i].position);
      printf ("\"count\":%" PRIu64 "}", counts->items[i].count);
    }
  putchar (']');
}

static void
print_targets (const char *member, const struct afdo_targets *targets)
{
  printf (",\"%s\":[", member);
  for (uint32_t i = 0; i < targets->length; i++)
    {
      begin_entry (i, targets->items[i].position);
      print_symbol (targets->items[i].callee);
      printf (",\"count\":%" PRIu64 "}", targets->items[i].count);
    }
  putchar (']');
}

/* Print the members for INSTANCE and end its object.  If it is LOWERED, leave
   out those that the stock format cannot hold.  */

static void
print_instance (const struct afdo_instance *instance, bool lowered)
{
  print_symbol (instance->symbol);
  printf (
    ",\"total\":%" PRIu64 ",\"head\":%" PRIu64 ",\"first_seen\":%" PRIu64,
    afdo_instance_total (instance), instance->head, instance->first_seen);
  print_counts ("counts", &instance->counts);
  print_targets ("targets", &instance->targets);
  if (!lowered)
    {
      printf (",\"size\":%" PRIu32 ",\"flags\":%" PRIu32 ",\"unit\":%" PRIu32,
	      instance->size, instance->flags, instance->unit);
      if (instance->context != 0)
	printf (",\"context\":%" PRIu32 ",\"gain\":%" PRIu64,
		instance->context, instance->gain);
      print_counts ("lines", &instance->lines);
      print_counts ("doubts", &instance->unreliable_counts);
      print_counts ("shortfalls", &instance->column_deltas);
      print_targets ("calls", &instance->calls);
    }

  fputs (",\"callsites\":[", stdout);
  for (uint32_t i = 0; i < instance->callsites.length; i++)
    {
      begin_entry (i, instance->callsites.items[i].position);
      print_instance (instance->callsites.items[i].callee, lowered);
    }
  fputs ("]}", stdout);
}

/* Print MEMBER, with the word that NAME has for each bit of SET.  */

static void
print_set (const char *member, uint32_t set, const char *(*name) (unsigned) )
{
  const char *separator = "";

  printf (",\"%s\":[", member);
  for (unsigned bit = 0; bit < 32; bit++)
    if (set >> bit & 1 && name (bit))
      {
	printf ("%s\"%s\"", separator, name (bit));
	separator = ",";
      }
  putchar (']');
}

static void
print_metadata (const struct afdo_metadata *metadata)
{
  const char *separator = "";

  printf (",\"consumer\":%" PRIu32 ",\"producers\":[", metadata->consumer);
  for (unsigned release = 0; release < 64; release++)
    if (metadata->producers >> release & 1)
      {
	printf ("%s%u", separator, release);
	separator = ",";
      }

  putchar (']');
  print_set ("evidence", metadata->evidence, evidence_name);
  print_set ("units", metadata->units, count_unit_name);
  printf (",\"samples\":%" PRIu64 ",\"weight\":%" PRIu64, metadata->samples,
	  metadata->weight);
  printf (",\"gaps\":%" PRIu64, metadata->gaps);
}

/* Print the member with the counts of the N SLOTS of a graph.  */

static void
print_slots (const char *member, const struct afdo_slot *slots, uint32_t n)
{
  printf (",\"%s\":[", member);
  for (uint32_t i = 0; i < n; i++)
    if (slots[i].seen)
      printf ("%s%" PRIu64, i ? "," : "",
	      afdo_saturating_add (slots[i].count, slots[i].share));
    else
      printf ("%snull", i ? "," : "");
  putchar (']');
}

static void
print_graph (const struct afdo_graph *graph)
{
  const struct afdo_cfg *cfg = &graph->cfg;

  fputs ("{\"name\":", stdout);
  afdo_print_json_string (stdout, graph->name);
  printf (",\"unit\":%" PRIu32 ",\"key\":\"%016" PRIx64 "\"", graph->unit,
	  graph->key);
  print_slots ("blocks", graph->slots, cfg->n_blocks);
  print_slots ("edges", graph->slots + cfg->n_blocks, cfg->n_edges);
  fputs (",\"targets\":[", stdout);
  for (size_t i = 0; i < graph->targets.length; i++)
    {
      const struct afdo_graph_target *target = &graph->targets.items[i];
      printf ("%s{\"call\":%" PRIu32 ",\"name\":", i ? "," : "", target->call);
      afdo_print_json_string (stdout, target->name);
      printf (",\"count\":%" PRIu64 "}", target->count);
    }
  fputs ("]}", stdout);
}

void
dump_profile_json (const struct profile_view *view)
{
  printf ("{\"kind\":\"profile\",\"gcov_version\":%u,\"lowered\":%s",
	  view->version, view->lowered ? "true" : "false");
  print_metadata (&view->profile->metadata);
  printf (",\"total\":%" PRIu64 ",\"functions\":[", view->total);
  for (size_t i = 0; i < view->functions.length; i++)
    {
      fputs (i ? ",\n{" : "\n{", stdout);
      print_instance (view->functions.items[i].instance, view->lowered);
    }

  const char *separator = "\n";
  fputs ("\n],\"graphs\":[", stdout);
  AFDO_VEC_FOR_EACH (graph, view->profile->graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN)
      {
	fputs (separator, stdout);
	print_graph (*graph);
	separator = ",\n";
      }
  fputs ("]}\n", stdout);
}
