/* The CoreSight trace units of a capture.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_INFO_H
#define AFDO_ETM_INFO_H

#include "capture/core/perf_event.h"

/* Frames can name so many sources.  0 is padding, or nobody that is known, and
   the last few are reserved.  */
#define ETM_N_IDS 128
#define ETM_FIRST_RESERVED_ID 0x70

/* What traces one CPU: an ETMv4 or an ETE.  */

struct etm_unit
{
  /* Its ID in frames, and the buffer that it writes to, or 0 if the capture
     does not say.  Units with different sinks may share an ID.  */
  uint32_t cpu, id, sink;

  /* Its registers.  TRCIDR1 has the version even for an ETE.  */
  uint32_t trcconfigr, trcidr0, trcidr1, trcidr2, trcidr8;

  /* Whether its timestamps come from the counter that perf's clock does.  */
  bool virtual_time;
};

/* Set if a unit names threads by the VMID, as with a kernel at EL2.  */
#define TRCCONFIGR_VMID (1u << 7)

/* Set if it leaves out the address of a return that goes where it should.  */
#define TRCCONFIGR_RETURN_STACK (1u << 12)

/* Set if the start of a transaction is not committed.  */
#define TRCIDR0_COMMTRANS (1u << 30)

/* Set if it traces WFI and WFE as if they were branches.  */
#define TRCIDR2_WFXMODE (1u << 31)

struct etm_info
{
  bool snapshots;
  AFDO_VEC (struct etm_unit) units;
};

/* Fill in *INFO from the WORDS of an AUXTRACE_INFO record of the capture NAME.
   The caller frees its UNITS, even on failure.  */
extern bool etm_info_parse (struct etm_info *info, struct afdo_cursor words,
			    const char *name, struct afdo_diagnostics *diag);

/* Return the unit of CPU, or the first one if INFO has none such.  */
extern const struct etm_unit *
etm_info_unit_of_cpu (const struct etm_info *info, uint32_t cpu);

/* Return the unit that has ID in the buffer that CPU writes to, or NULL.  */
extern const struct etm_unit *etm_info_unit_of_id (const struct etm_info *info,
						   uint32_t cpu, unsigned id);

#endif /* AFDO_ETM_INFO_H */
