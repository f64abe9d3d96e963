/* Printing a profile as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

/* The page afdo_dump(1) lists the members.  Each function takes one line, so
   that tools which work by lines stay useful.  */

#include "report/dump_profile.h"

#include "support/json_writer.h"

/* Begin the object for an entry at POSITION.  */

static void
begin_entry (struct json_writer *json, struct afdo_position position)
{
  json_begin_object (json, NULL);
  json_int (json, "line", position.line);
  json_uint (json, "discriminator", position.discriminator);
}

/* Write COUNTS as the member KEY.  */

static void
print_counts (struct json_writer *json, const char *key,
	      const struct afdo_counts *counts)
{
  json_begin_array (json, key);
  AFDO_VEC_FOR_EACH (entry, *counts)
    {
      begin_entry (json, entry->position);
      json_uint (json, "count", entry->count);
      json_end_object (json);
    }
  json_end_array (json);
}

/* Likewise for TARGETS.  */

static void
print_targets (struct json_writer *json, const char *key,
	       const struct afdo_targets *targets)
{
  json_begin_array (json, key);
  AFDO_VEC_FOR_EACH (target, *targets)
    {
      begin_entry (json, target->position);
      json_string (json, "name", target->callee->name);
      json_string (json, "file", target->callee->file);
      json_uint (json, "count", target->count);
      json_end_object (json);
    }
  json_end_array (json);
}

/* Write EVENTS as a member, with an object for each line.  */

static void
print_events (struct json_writer *json, const struct afdo_counts *events)
{
  json_begin_array (json, "events");
  for (uint32_t i = 0; i < events->length;)
    {
      int32_t line = events->items[i].position.line;

      json_begin_object (json, NULL);
      json_int (json, "line", line);
      for (; i < events->length && events->items[i].position.line == line; i++)
	if (events->items[i].position.discriminator < AFDO_N_CODE_EVENTS)
	  json_uint (json,
		     event_names[events->items[i].position.discriminator],
		     events->items[i].count);
      json_end_object (json);
    }
  json_end_array (json);
}

/* Write the members for INSTANCE and end its object.  If it is LOWERED, leave
   out those that the stock format cannot hold.  */

static void
print_instance (struct json_writer *json, const struct afdo_instance *instance,
		bool lowered)
{
  json_string (json, "name", instance->symbol->name);
  json_string (json, "file", instance->symbol->file);
  json_uint (json, "total", afdo_instance_total (instance));
  json_uint (json, "head", instance->head);
  json_uint (json, "first_seen", instance->first_seen);
  print_counts (json, "counts", &instance->counts);
  print_targets (json, "targets", &instance->targets);
  if (!lowered)
    {
      json_uint (json, "size", instance->size);
      json_uint (json, "flags", instance->flags);
      json_uint (json, "unit", instance->unit);
      if (instance->context != 0)
	{
	  json_uint (json, "context", instance->context);
	  json_uint (json, "gain", instance->gain);
	}
      print_counts (json, "lines", &instance->lines);
      print_counts (json, "doubts", &instance->unreliable_counts);
      print_counts (json, "line_facts", &instance->line_facts);
      print_counts (json, "line_hints", &instance->line_hints);
      print_counts (json, "shortfalls", &instance->column_deltas);
      print_events (json, &instance->events);
      print_targets (json, "calls", &instance->calls);
    }

  json_begin_array (json, "callsites");
  AFDO_VEC_FOR_EACH (site, instance->callsites)
    {
      begin_entry (json, site->position);
      print_instance (json, site->callee, lowered);
    }
  json_end_array (json);
  json_end_object (json);
}

/* Write the member KEY for the bits of SET, by their NAMES.  */

static void
print_set (struct json_writer *json, const char *key, uint32_t set,
	   const char *const *names)
{
  json_begin_array (json, key);
  for (unsigned bit = 0; names[bit]; bit++)
    if (set >> bit & 1)
      json_string (json, NULL, names[bit]);
  json_end_array (json);
}

/* Write the member KEY with the counts of the N SLOTS of a graph.  */

static void
print_slots (struct json_writer *json, const char *key,
	     const struct afdo_slot *slots, uint32_t n)
{
  json_begin_array (json, key);
  for (uint32_t i = 0; i < n; i++)
    if (slots[i].seen)
      json_uint (json, NULL,
		 afdo_saturating_add (slots[i].count, slots[i].share));
    else
      json_string (json, NULL, NULL);
  json_end_array (json);
}

/* Write GRAPH on a new line.  */

static void
print_graph (struct json_writer *json, const struct afdo_graph *graph)
{
  const struct afdo_cfg *cfg = &graph->cfg;
  char key[17];

  sprintf (key, "%016" PRIx64, graph->key);
  json_newline (json);
  json_begin_object (json, NULL);
  json_string (json, "name", graph->name);
  json_uint (json, "unit", graph->unit);
  json_string (json, "key", key);
  print_slots (json, "blocks", graph->slots, cfg->n_blocks);
  print_slots (json, "edges", graph->slots + cfg->n_blocks, cfg->n_edges);
  json_begin_array (json, "targets");
  AFDO_VEC_FOR_EACH (target, graph->targets)
    {
      json_begin_object (json, NULL);
      json_uint (json, "call", target->call);
      json_string (json, "name", target->name);
      json_uint (json, "count", target->count);
      json_end_object (json);
    }
  json_end_array (json);
  json_end_object (json);
}

void
dump_profile_json (const struct profile_view *view)
{
  const struct afdo_metadata *metadata = &view->profile->metadata;
  struct json_writer *json = &(struct json_writer){ .stream = stdout };

  json_begin_object (json, NULL);
  json_string (json, "kind", "profile");
  json_uint (json, "gcov_version", view->version);
  json_bool (json, "lowered", view->lowered);
  json_uint (json, "consumer", metadata->consumer);
  json_begin_array (json, "producers");
  for (unsigned release = 0; release < 64; release++)
    if (metadata->producers >> release & 1)
      json_uint (json, NULL, release);
  json_end_array (json);
  print_set (json, "evidence", metadata->evidence, evidence_names);
  print_set (json, "units", metadata->units, count_unit_names);
  json_uint (json, "samples", metadata->samples);
  json_uint (json, "weight", metadata->weight);
  json_uint (json, "gaps", metadata->gaps);
  json_uint (json, "total", view->total);

  json_begin_array (json, "functions");
  json_newline (json);
  for (size_t i = 0; i < view->functions.length; i++)
    {
      json_begin_object (json, NULL);
      print_instance (json, profile_view_function (view, i), view->lowered);
      json_newline (json);
    }
  json_end_array (json);

  json_begin_array (json, "graphs");
  AFDO_VEC_FOR_EACH (graph, view->profile->graphs)
    if ((*graph)->state == AFDO_GRAPH_RAN)
      {
	profile_view_fill_in_graph (view, graph);
	print_graph (json, *graph);
	afdo_graph_strip (*graph);
      }
  json_end_array (json);
  json_end_object (json);
}
