/* The CoreSight trace units of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_INFO_H
#define AFDO_ETM_INFO_H

#include "capture/core/perf_event.h"

/* A source's ID is below this, and 0 is nobody's.  */
#define ETM_N_IDS 0x70

/* What traces one CPU: an ETMv4 or an ETE.  */

struct etm_unit
{
  uint32_t cpu;

  /* Its ID in frames, and the buffer that it writes to, or 0 if the capture
     does not say.  Units with different sinks may share an ID.  */
  uint32_t id;
  uint32_t sink;

  /* Its registers.  TRCIDR1 has the version even for an ETE.  */
  uint32_t trcconfigr;
  uint32_t trcidr0;
  uint32_t trcidr1;
  uint32_t trcidr2;
  uint32_t trcidr8;

  /* Whether its timestamps come from the counter that perf's clock does.  */
  bool virtual_time;
};

/* Whether UNIT names threads by the VMID, as with a kernel at EL2.  */

static inline bool
etm_unit_uses_vmid (const struct etm_unit *unit)
{
  return unit->trcconfigr >> 7 & 1;
}

/* Whether UNIT leaves out the address of a return that goes where it should.
 */

static inline bool
etm_unit_has_return_stack (const struct etm_unit *unit)
{
  return unit->trcconfigr >> 12 & 1;
}

/* Whether UNIT traces WFI and WFE as if they were branches.  */

static inline bool
etm_unit_traces_waits (const struct etm_unit *unit)
{
  return (unit->trcidr2 >> 31) && (unit->trcidr1 >> 4 & 0xff) >= 0x43;
}

struct etm_info
{
  bool snapshots;
  AFDO_VEC (struct etm_unit) units;
};

/* Set *INFO from the WORDS of an AUXTRACE_INFO record of the capture NAME.
   The caller frees its UNITS, even on failure.  */
extern bool etm_info_parse (struct etm_info *info, struct afdo_cursor words,
			    const char *name, struct afdo_diagnostics *diag);

/* Take in the BODY of an AUX_OUTPUT_HW_ID record from CPU.  */
extern void etm_info_set_id (struct etm_info *info, uint32_t cpu,
			     struct afdo_cursor body);

/* Return the unit of CPU, or the first one if INFO has none such.  */
extern const struct etm_unit *
etm_info_unit_of_cpu (const struct etm_info *info, uint32_t cpu);

/* Return the unit that has ID in the buffer that CPU writes to, or NULL.  */
extern const struct etm_unit *etm_info_unit_of_id (const struct etm_info *info,
						   uint32_t cpu, unsigned id);

#endif /* AFDO_ETM_INFO_H */
