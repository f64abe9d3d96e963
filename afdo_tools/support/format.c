/* Printing to a new string.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "support/system.h"

char *
afdo_vformat (const char *format, va_list args)
{
  char *text;

  if (vasprintf (&text, format, args) < 0)
    xmalloc_failed (strlen (format));
  return text;
}

char *
afdo_format (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  char *text = afdo_vformat (format, args);
  va_end (args);
  return text;
}
