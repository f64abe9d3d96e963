/* What the parts of the ETM reader share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_CAPTURE_H
#define AFDO_ETM_CAPTURE_H

#include "capture/etm/etm_code.h"
#include "capture/etm/etm_info.h"
#include "capture/perf/aux_owner.h"

struct etm_capture
{
  struct capture_session *session;
  struct etm_info info;
  struct aux_streams aux;
  struct aux_history history;
  struct etm_binaries binaries;

  /* The index of the trace among the session's sources.  */
  unsigned source;
};

/* Bytes that the hardware wrote without a break.  */

struct etm_span
{
  const struct aux_run *run;
  uint64_t start;
  uint64_t end;

  /* They were written between these times.  */
  uint64_t since;
  uint64_t when;

  /* What was running at the end.  Either may be PERF_UNKNOWN.  */
  uint32_t tid;
  uint32_t cpu;

  bool framed;
  bool in_snapshot;

  /* Whether a gap at its start has been counted already.  */
  bool after_gap;
};

#endif /* AFDO_ETM_CAPTURE_H */
