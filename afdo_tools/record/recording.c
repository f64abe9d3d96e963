/* What the recorders share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "record/recording.h"

void
words_add (command_words *words, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  AFDO_VEC_PUSH (*words, afdo_vformat (format, args));
  va_end (args);
}

void
words_append (command_words *words, char *const *more, size_t n)
{
  for (size_t i = 0; i < n; i++)
    AFDO_VEC_PUSH (*words, xstrdup (more[i]));
}

void
words_free (command_words *words)
{
  AFDO_VEC_FOR_EACH (word, *words)
    free (*word);
  AFDO_VEC_FREE (*words);
}

uint64_t
recording_period (const struct recording *recording, uint64_t usual)
{
  if (recording->period != 0)
    return recording->period;
  return MAX ((uint64_t) (usual / recording->rate + 0.5), 1);
}
