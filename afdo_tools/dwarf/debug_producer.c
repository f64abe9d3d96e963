/* Which compiler made a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "dwarf/debug_info_internal.h"

static bool
starts_with (const char *text, const char *prefix)
{
  return strncmp (text, prefix, strlen (prefix)) == 0;
}

/* Return the number at the start of the first word of TEXT that has one.  */

static unsigned
first_number (const char *text)
{
  for (; (text = strchr (text, ' ')); text++)
    if (text[1] >= '0' && text[1] <= '9')
      return MIN (strtoul (text + 1, NULL, 10), UINT16_MAX);
  return 0;
}

/* GCC writes "GNU LANGUAGE RELEASE OPTIONS", and Clang "VENDOR clang version
   RELEASE".  */

struct debug_producer
debug_parse_producer (const char *text)
{
  struct debug_producer producer = { .text = text ?: "" };
  const char *clang = strstr (producer.text, "clang version ");

  if (starts_with (producer.text, "GNU AS "))
    producer.compiler = DEBUG_COMPILER_ASSEMBLER;
  else if (starts_with (producer.text, "GNU "))
    {
      producer.compiler = DEBUG_COMPILER_GCC;
      producer.release = first_number (text);
      producer.lto = starts_with (text, "GNU GIMPLE ");
    }
  else if (clang)
    {
      producer.compiler = DEBUG_COMPILER_CLANG;
      producer.release = first_number (clang);
    }
  return producer;
}

/* The code that the compilers of one release made.  */

struct share
{
  const struct debug_producer *producer;
  uint64_t code_size;
};

/* Return the producer of UNIT in INFO.  Opening every split unit would take
   too long, so the first, which is kept in *SPLIT, speaks for them all.  */

static const struct debug_producer *
unit_producer (struct debug_info *info, struct debug_unit *unit,
	       const struct debug_producer **split)
{
  if (!unit->split)
    return &unit->producer;

  struct debug_reader *reader = info->readers.items[0];
  struct afdo_diagnostics ignored = { 0 };
  Dwarf_Die die;

  reader->diag = &ignored;
  if (!*split && debug_open_unit (reader, unit, &die))
    *split = &unit->producer;
  reader->diag = NULL;
  afdo_diagnostics_clear (&ignored);
  return *split ?: &unit->producer;
}

const struct debug_producer *
debug_info_main_producer (struct debug_info *info)
{
  static const struct debug_producer unknown = { .text = "" };
  const struct debug_producer *split = NULL;
  struct share best = { &unknown, 0 };
  AFDO_VEC (struct share) shares = { 0 };

  AFDO_VEC_FOR_EACH (unit, info->units)
    {
      const struct debug_producer *producer
	= unit_producer (info, unit, &split);
      size_t i = 0;

      if (producer->compiler == DEBUG_COMPILER_ASSEMBLER || !*producer->text)
	continue;
      while (i < shares.length
	     && (shares.items[i].producer->compiler != producer->compiler
		 || shares.items[i].producer->release != producer->release))
	i++;
      if (i == shares.length)
	AFDO_VEC_PUSH (shares, (struct share){ producer, 0 });
      shares.items[i].code_size += unit->code_size;
      if (shares.items[i].code_size > best.code_size)
	best = shares.items[i];
    }
  AFDO_VEC_FREE (shares);
  return best.producer;
}
