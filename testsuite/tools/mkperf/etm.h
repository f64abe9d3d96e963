/* What the parts of mkperf that write ETM traces share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ETM_H
#define AFDO_ETM_H

#include "mkperf.h"

/* What "event etm" said of the trace units.  */
struct etm_settings
{
  uint64_t cpus;
  uint64_t version;
  bool ete;
  bool unframed;
  bool return_stack;
  bool speculative;
  bool vmid;
  bool no_context;
  bool snapshot;
  bool virtual_time;
};

extern struct etm_settings etm_settings;

/* The packets of one unit, as they are being written.  */
struct encoder
{
  struct bytes out;

  /* The last addresses, newest first, which later ones are relative to.  */
  uint64_t history[3];

  /* The atoms that are in no packet yet, oldest lowest.  */
  uint64_t atoms;
  unsigned int atom_count;
};

enum exception_type
{
  EXCEPTION_CALL = 2,
  EXCEPTION_IRQ = 14
};

/* Each of these appends to ENCODER.  */
void put_atom (struct encoder *encoder, bool taken);
void put_address (struct encoder *encoder, uint64_t address);
void put_context (struct encoder *encoder, uint64_t tid, bool aarch32);
void put_exception (struct encoder *encoder, enum exception_type type,
		    uint64_t address);

/* Append a point of synchronization, with DEPTH elements in flight.  */
void put_sync (struct encoder *encoder, uint64_t depth);

/* Append a packet that is just HEADER, or one that has a NUMBER too.  */
void put_header (struct encoder *encoder, unsigned int header);
void put_numbered (struct encoder *encoder, unsigned int header,
		   uint64_t number);

enum
{
  HEADER_TRACE_ON = 0x04,
  HEADER_COMMIT = 0x2d,
  HEADER_CANCEL = 0x2e,
  HEADER_MISPREDICT = 0x30
};

/* Move what ENCODER has to the buffer that S means, once for each unit that S
   names.  */
void deliver (struct encoder *encoder, struct statement *s);

#endif /* AFDO_ETM_H */
