/* Listing a capture that goes by names, such as a profile of BOLT's.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "report/record_list.h"

#include "support/count_math.h"
#include "support/escape.h"

static const struct
{
  const char *key;
  const char *heading;
} kinds[N_NAMED_KINDS] = {
  [NAMED_BRANCH] = { "branches", N_ ("Branches") },
  [NAMED_SAMPLE] = { "sampled_places", N_ ("Samples") },
  [NAMED_LOAD] = { "memory_records", N_ ("Memory records") },
};

/* Give PLACE the copy of its name in LIST.  Add COUNT to its function, and
   ENTRIES too if it is the start of that.  */

static void
add_place (struct record_list *list, struct named_place *place, uint64_t count,
	   uint64_t entries)
{
  if (!place->name)
    return;

  uint32_t index
    = afdo_name_number (&list->names, place->name, strlen (place->name), true)
      - 1;
  place->name = list->names.list.items[index];
  if (index == list->functions.length)
    AFDO_VEC_PUSH (list->functions,
		   (struct listed_function){ .name = place->name });
  afdo_count_add (&list->functions.items[index].count, count);
  if (place->offset == 0)
    afdo_count_add (&list->functions.items[index].entries, entries);
}

void
record_list_add (void *context, const struct named_record *record)
{
  struct record_list *list = context;
  struct named_record copy = *record;
  uint64_t executions = record->kind == NAMED_LOAD ? 0 : record->count;

  add_place (list, &copy.from, executions, 0);
  add_place (list, &copy.to, 0, executions);
  AFDO_VEC_PUSH (list->records[record->kind], copy);
}

static int
compare_functions (const void *left, const void *right)
{
  const struct listed_function *a = left, *b = right;

  return AFDO_COMPARE (b->count, a->count) ?: strcmp (a->name, b->name);
}

static int
compare_places (const struct named_place *a, const struct named_place *b)
{
  return (a->name == b->name ? AFDO_COMPARE (a->offset, b->offset)
			     : strcmp (a->name ?: "", b->name ?: ""));
}

static int
compare_records (const void *left, const void *right)
{
  const struct named_record *a = left, *b = right;

  return (compare_places (&a->from, &b->from)
	    ?: compare_places (&a->to, &b->to));
}

void
record_list_finish (struct record_list *list)
{
  size_t n = 0;

  /* The other names are of data, or were only returned to.  */
  AFDO_VEC_FOR_EACH (function, list->functions)
    if (function->count != 0 || function->entries != 0)
      list->functions.items[n++] = *function;
  list->functions.length = n;
  AFDO_VEC_SORT (list->functions, compare_functions);

  for (size_t kind = 0; kind < N_NAMED_KINDS; kind++)
    {
      struct named_record *kept = list->records[kind].items;

      n = 0;
      AFDO_VEC_SORT (list->records[kind], compare_records);
      AFDO_VEC_FOR_EACH (record, list->records[kind])
	if (n == 0 || compare_records (&kept[n - 1], record) != 0)
	  kept[n++] = *record;
	else
	  {
	    afdo_count_add (&kept[n - 1].count, record->count);
	    afdo_count_add (&kept[n - 1].mispredicted, record->mispredicted);
	  }
      list->records[kind].length = n;
    }
}

static void
print_place (const struct named_place *place)
{
  afdo_print_text (stdout, place->name ?: "");
  printf ("%s0x%" PRIx64, place->name ? "+" : "", place->offset);
}

static void
print_record (const struct named_record *record)
{
  printf ("%14" PRIu64 "  ", record->count);
  print_place (&record->from);
  if (record->kind != NAMED_SAMPLE)
    {
      fputs (record->kind == NAMED_LOAD ? _ (" reads ") : " -> ", stdout);
      print_place (&record->to);
    }
  if (record->mispredicted != 0)
    printf (_ (" (%" PRIu64 " mispredicted)"), record->mispredicted);
  putchar ('\n');
}

void
record_list_print (const struct record_list *list)
{
  if (list->functions.length != 0)
    puts (_ ("\nFunctions, hottest first:"));
  AFDO_VEC_FOR_EACH (function, list->functions)
    {
      printf ("%14" PRIu64 "  ", function->count);
      afdo_print_text (stdout, function->name);
      if (function->entries != 0)
	printf (_ (" (entered %" PRIu64 ")"), function->entries);
      putchar ('\n');
    }

  for (size_t kind = 0; kind < N_NAMED_KINDS; kind++)
    {
      if (list->records[kind].length != 0)
	printf ("\n%s:\n", _ (kinds[kind].heading));
      AFDO_VEC_FOR_EACH (record, list->records[kind])
	print_record (record);
    }
}

/* Write PLACE to JSON as KEY.  Not every reader of JSON can hold an address as
   a number.  */

static void
write_place (struct json_writer *json, const char *key,
	     const struct named_place *place)
{
  char offset[sizeof "0x" + 2 * sizeof place->offset];

  sprintf (offset, "0x%" PRIx64, place->offset);
  json_begin_object (json, key);
  json_string (json, "name", place->name);
  json_string (json, "offset", offset);
  json_end_object (json);
}

static void
write_record (struct json_writer *json, const struct named_record *record)
{
  json_newline (json);
  json_begin_object (json, NULL);
  write_place (json, "from", &record->from);
  if (record->kind != NAMED_SAMPLE)
    write_place (json, "to", &record->to);
  json_uint (json, "count", record->count);
  if (record->kind == NAMED_BRANCH)
    json_uint (json, "mispredicted", record->mispredicted);
  json_end_object (json);
}

void
record_list_write_json (const struct record_list *list,
			struct json_writer *json)
{
  json_newline (json);
  json_begin_array (json, "functions");
  AFDO_VEC_FOR_EACH (function, list->functions)
    {
      json_newline (json);
      json_begin_object (json, NULL);
      json_string (json, "name", function->name);
      json_uint (json, "count", function->count);
      json_uint (json, "entries", function->entries);
      json_end_object (json);
    }
  json_end_array (json);

  for (size_t kind = 0; kind < N_NAMED_KINDS; kind++)
    {
      json_newline (json);
      json_begin_array (json, kinds[kind].key);
      AFDO_VEC_FOR_EACH (record, list->records[kind])
	write_record (json, record);
      json_end_array (json);
    }
}

void
record_list_free (struct record_list *list)
{
  afdo_name_table_free (&list->names);
  AFDO_VEC_FREE (list->functions);
  for (size_t kind = 0; kind < N_NAMED_KINDS; kind++)
    AFDO_VEC_FREE (list->records[kind]);
}
