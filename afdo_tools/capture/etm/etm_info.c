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

/* The words of an ETMv4's registers.  They follow the magic of its block, its
   CPU and, since version 1, the number of words.  */
#define N_REGISTERS 7

#define TIME_SOURCE_VIRTUAL 1

/* Return the unit of CPU that has the WORDS of an ETE if IS_ETE.  */

static struct etm_unit
parse_unit (uint32_t cpu, struct afdo_cursor words, bool is_ete)
{
  struct etm_unit unit = { .cpu = cpu };

  unit.trcconfigr = afdo_cursor_u64 (&words);
  unit.id = afdo_cursor_u64 (&words) % ETM_N_IDS;
  unit.trcidr0 = afdo_cursor_u64 (&words);
  unit.trcidr1 = afdo_cursor_u64 (&words);
  unit.trcidr2 = afdo_cursor_u64 (&words);
  unit.trcidr8 = afdo_cursor_u64 (&words);

  /* TRCAUTHSTATUS is of no use.  An ETE then has TRCDEVARCH, with its version.
     To OpenCSD it is ETM 5.  */
  afdo_cursor_u64 (&words);
  if (is_ete)
    {
      uint32_t version = afdo_cursor_u64 (&words) >> 12;
      unit.trcidr1 &= ~0xff0u;
      unit.trcidr1 |= (version & 0xf) << 8 | (version & 0xf0);
    }
  unit.virtual_time = afdo_cursor_u64 (&words) == TIME_SOURCE_VIRTUAL;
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
      uint64_t n_needed = N_REGISTERS + (magic == MAGIC_ETE);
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
      AFDO_VEC_PUSH (info->units, parse_unit (cpu, block, magic == MAGIC_ETE));
    }
  return (n_units != 0 && info->units.length == n_units)
	 || afdo_fail (diag,
		       _ ("%s: the description of its trace units is damaged, "
			  "or of a newer version than %d; copy the capture "
			  "again, or use a newer afdo-tools"),
		       name, NEWEST_VERSION);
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
