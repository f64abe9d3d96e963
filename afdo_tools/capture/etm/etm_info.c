/* The CoreSight trace units of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/etm/etm_info.h"

/* The first word of a unit's block.  */
#define MAGIC_ETM3 UINT64_C (0x3030303030303030)
#define MAGIC_ETM4 UINT64_C (0x4040404040404040)
#define MAGIC_ETE UINT64_C (0x5050505050505050)

#define NEWEST_VERSION 2

/* The words of a block, after its magic, its CPU and, since version 1, their
   number.  The source of timestamps follows the last that the unit has.  */

enum
{
  WORD_TRCCONFIGR,
  WORD_TRCTRACEIDR,
  WORD_TRCIDR0,
  WORD_TRCIDR1,
  WORD_TRCIDR2,
  WORD_TRCIDR8,
  WORD_TRCAUTHSTATUS,
  WORD_TRCDEVARCH
};

#define TIME_SOURCE_VIRTUAL 1
#define ID_MASK 0x7f

/* Return the unit of CPU that has the WORDS of an ETE if IS_ETE.  */

static struct etm_unit
parse_unit (uint32_t cpu, const struct afdo_cursor *words, bool is_ete)
{
  struct etm_unit unit = {
    .cpu = cpu,
    .id = perf_word_at (words, 8 * WORD_TRCTRACEIDR) & ID_MASK,
    .trcconfigr = perf_word_at (words, 8 * WORD_TRCCONFIGR),
    .trcidr0 = perf_word_at (words, 8 * WORD_TRCIDR0),
    .trcidr1 = perf_word_at (words, 8 * WORD_TRCIDR1),
    .trcidr2 = perf_word_at (words, 8 * WORD_TRCIDR2),
    .trcidr8 = perf_word_at (words, 8 * WORD_TRCIDR8),
    .virtual_time = (perf_word_at (words, 8 * (WORD_TRCDEVARCH + is_ete))
		     == TIME_SOURCE_VIRTUAL),
  };

  /* An ETE has its version in TRCDEVARCH.  To OpenCSD it is ETM 5.  */
  uint32_t architecture = perf_word_at (words, 8 * WORD_TRCDEVARCH);
  if (is_ete)
    unit.trcidr1 = (unit.trcidr1 & ~0xff0u) | (architecture >> 12 & 0xf) << 8
		   | (architecture >> 16 & 0xf) << 4;
  return unit;
}

bool
etm_info_parse (struct etm_info *info, struct afdo_cursor words,
		const char *name, struct afdo_diagnostics *diag)
{
  uint64_t version = afdo_cursor_u64 (&words);

  /* The high half is the type of the event.  */
  uint32_t n_units = afdo_cursor_u64 (&words);

  *info = (struct etm_info){ .snapshots = afdo_cursor_u64 (&words) != 0 };
  while (version <= NEWEST_VERSION && info->units.length < n_units)
    {
      uint64_t magic = afdo_cursor_u64 (&words);
      uint32_t cpu = afdo_cursor_u64 (&words);
      uint64_t n_needed = WORD_TRCDEVARCH + (magic == MAGIC_ETE);
      uint64_t n_words = version == 0 ? n_needed : afdo_cursor_u64 (&words);

      if (magic == MAGIC_ETM3)
	return afdo_fail (diag,
			  _ ("%s: the trace is from ETMv3 or PTM, and only "
			     "AArch64 code can be profiled; record on a "
			     "64-bit machine"),
			  name);
      if ((magic != MAGIC_ETM4 && magic != MAGIC_ETE) || n_words < n_needed
	  || n_words > afdo_cursor_left (&words) / 8)
	break;

      struct afdo_cursor block = afdo_cursor_words (&words, n_words);
      AFDO_VEC_PUSH (info->units,
		     parse_unit (cpu, &block, magic == MAGIC_ETE));
    }
  return (n_units != 0 && info->units.length == n_units)
	 || afdo_fail (diag,
		       _ ("%s: the description of its trace units is damaged, "
			  "or of a newer version than %d; copy the capture "
			  "again, or use a newer afdo-tools"),
		       name, NEWEST_VERSION);
}

void
etm_info_set_id (struct etm_info *info, uint32_t cpu, struct afdo_cursor body)
{
  uint64_t word = afdo_cursor_u64 (&body);

  AFDO_VEC_FOR_EACH (unit, info->units)
    if (unit->cpu == cpu)
      {
	unit->id = word & ID_MASK;
	unit->sink = word >> 8;
      }
}

const struct etm_unit *
etm_info_unit_of_cpu (const struct etm_info *info, uint32_t cpu)
{
  if (cpu < info->units.length && info->units.items[cpu].cpu == cpu)
    return &info->units.items[cpu];
  AFDO_VEC_FOR_EACH (unit, info->units)
    if (unit->cpu == cpu)
      return unit;
  return &info->units.items[0];
}

const struct etm_unit *
etm_info_unit_of_id (const struct etm_info *info, uint32_t cpu, unsigned id)
{
  const struct etm_unit *own = etm_info_unit_of_cpu (info, cpu), *found = NULL;

  if (own->id == id)
    return own;
  AFDO_VEC_FOR_EACH (unit, info->units)
    if (unit->id == id && (!found || unit->sink == own->sink))
      found = unit;
  return found;
}
