/* Listing a capture that goes by names, such as a profile of BOLT's.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_RECORD_LIST_H
#define AFDO_RECORD_LIST_H

#include "capture/core/capture_options.h"
#include "support/json_writer.h"
#include "support/name_table.h"

/* What the records say of one function.  */

struct listed_function
{
  const char *name;

  /* The sum of its branches and samples, and of the branches to its start.  */
  uint64_t count;
  uint64_t entries;
};

/* All zeros is an empty list.  */

struct record_list
{
  struct afdo_name_table names;

  /* Until the list is finished, there is one for each name.  */
  AFDO_VEC (struct listed_function) functions;

  /* By enum named_kind.  */
  AFDO_VEC (struct named_record) records[N_NAMED_KINDS];
};

/* Add RECORD to CONTEXT, which is a list.  */
extern void record_list_add (void *context, const struct named_record *record);

/* Put the functions of LIST hottest first, sort its records by their places,
   and add up those that are repeated.  */
extern void record_list_finish (struct record_list *list);

/* Print the finished LIST as text, or as members of the object that JSON is
   in.  */
extern void record_list_print (const struct record_list *list);
extern void record_list_write_json (const struct record_list *list,
				    struct json_writer *json);

extern void record_list_free (struct record_list *list);

#endif /* AFDO_RECORD_LIST_H */
