/* Writing JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/json_writer.h"

#include "support/escape.h"

/* Write what comes before a value that has KEY.  */

static void
begin_value (struct json_writer *json, const char *key)
{
  if (json->comma)
    putc (',', json->stream);
  if (json->newline)
    putc ('\n', json->stream);
  if (key)
    {
      putc ('"', json->stream);
      fputs (key, json->stream);
      fputs ("\":", json->stream);
    }
  json->comma = true;
  json->newline = false;
}

/* Begin the value KEY with BRACKET.  */

static void
open_bracket (struct json_writer *json, const char *key, char bracket)
{
  begin_value (json, key);
  putc (bracket, json->stream);
  json->comma = false;
  json->depth++;
}

/* End the innermost value with BRACKET.  */

static void
close_bracket (struct json_writer *json, char bracket)
{
  json->comma = false;
  begin_value (json, NULL);
  putc (bracket, json->stream);
  if (--json->depth == 0)
    putc ('\n', json->stream);
}

void
json_begin_object (struct json_writer *json, const char *key)
{
  open_bracket (json, key, '{');
}

void
json_begin_array (struct json_writer *json, const char *key)
{
  open_bracket (json, key, '[');
}

void
json_end_object (struct json_writer *json)
{
  close_bracket (json, '}');
}

void
json_end_array (struct json_writer *json)
{
  close_bracket (json, ']');
}

void
json_uint (struct json_writer *json, const char *key, uint64_t value)
{
  json_number (json, key, "%" PRIu64, value);
}

void
json_bool (struct json_writer *json, const char *key, bool value)
{
  begin_value (json, key);
  fputs (value ? "true" : "false", json->stream);
}

void
json_string (struct json_writer *json, const char *key, const char *text)
{
  begin_value (json, key);
  if (text)
    afdo_print_json_string (json->stream, text);
  else
    fputs ("null", json->stream);
}

void
json_number (struct json_writer *json, const char *key, const char *format,
	     ...)
{
  va_list args;

  begin_value (json, key);
  va_start (args, format);
  vfprintf (json->stream, format, args);
  va_end (args);
}

void
json_newline (struct json_writer *json)
{
  json->newline = true;
}
