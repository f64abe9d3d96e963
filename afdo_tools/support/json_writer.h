/* Writing JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_JSON_WRITER_H
#define AFDO_JSON_WRITER_H

#include "support/system.h"

/* A JSON text that is being written.  Start with only STREAM set.  */

struct json_writer
{
  FILE *stream;
  unsigned depth;
  /* What must come before the next value.  */
  bool comma, newline;
};

/* Each of these writes a value.  KEY is its name in an object, and NULL
   anywhere else.  */

extern void json_begin_object (struct json_writer *json, const char *key);
extern void json_begin_array (struct json_writer *json, const char *key);
extern void json_uint (struct json_writer *json, const char *key,
		       uint64_t value);
extern void json_int (struct json_writer *json, const char *key,
		      int64_t value);
extern void json_bool (struct json_writer *json, const char *key, bool value);

/* Write TEXT, or null if it is NULL.  */
extern void json_string (struct json_writer *json, const char *key,
			 const char *text);

/* Write the number that FORMAT prints.  */
extern void json_number (struct json_writer *json, const char *key,
			 const char *format, ...) ATTRIBUTE_PRINTF_3;

/* End the innermost object or array.  The outermost also ends the line.  */
extern void json_end_object (struct json_writer *json);
extern void json_end_array (struct json_writer *json);

/* Put the next value or closing bracket on a new line, so that tools which
   work by lines stay useful.  */
extern void json_newline (struct json_writer *json);

#endif /* AFDO_JSON_WRITER_H */
