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
    putc_unlocked (',', json->stream);
  if (json->newline)
    putc_unlocked ('\n', json->stream);
  if (key)
    {
      putc_unlocked ('"', json->stream);
      fputs_unlocked (key, json->stream);
      fputs_unlocked ("\":", json->stream);
    }
  json->comma = true;
  json->newline = false;
}

/* Begin the value KEY with BRACKET.  */

static void
open_bracket (struct json_writer *json, const char *key, char bracket)
{
  begin_value (json, key);
  putc_unlocked (bracket, json->stream);
  json->comma = false;
  json->depth++;
}

/* End the innermost value with BRACKET.  */

static void
close_bracket (struct json_writer *json, char bracket)
{
  json->comma = false;
  begin_value (json, NULL);
  putc_unlocked (bracket, json->stream);
  if (--json->depth == 0)
    putc_unlocked ('\n', json->stream);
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
  begin_value (json, key);
  afdo_print_number (json->stream, value);
}

void
json_int (struct json_writer *json, const char *key, int64_t value)
{
  if (value < 0)
    json_number (json, key, "%" PRId64, value);
  else
    json_uint (json, key, value);
}

void
json_bool (struct json_writer *json, const char *key, bool value)
{
  begin_value (json, key);
  fputs_unlocked (value ? "true" : "false", json->stream);
}

void
json_string (struct json_writer *json, const char *key, const char *text)
{
  begin_value (json, key);
  if (text)
    afdo_print_json_string (json->stream, text);
  else
    fputs_unlocked ("null", json->stream);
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
