/* What captures were found to hold.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "capture/core/capture_result.h"

static const char *const counter_keys[N_COUNTERS] = {
  [COUNTER_BYTES] = "bytes",
  [COUNTER_SAMPLES] = "samples",
  [COUNTER_BRANCH_ENTRIES] = "branch_entries",
  [COUNTER_SPE_RECORDS] = "spe_records",
  [COUNTER_CALL_CHAINS] = "call_chains",
  [COUNTER_CHAINS_UNWOUND] = "chains_unwound",
  [COUNTER_CHAINS_CUT_SHORT] = "chains_cut_short",
  [COUNTER_CHAINS_MISMATCHED] = "chains_mismatched",
  [COUNTER_TRACE_BRANCHES] = "trace_branches",
  [COUNTER_TRACE_SKIPPED_BYTES] = "trace_skipped_bytes",
  [COUNTER_TRACE_OVERFLOWS] = "trace_overflows",
  [COUNTER_TRACE_BAD_PACKETS] = "trace_bad_packets",
  [COUNTER_AUX_BYTES] = "aux_bytes",
  [COUNTER_AUX_TRUNCATED] = "aux_truncated",
  [COUNTER_AUX_PARTIAL] = "aux_partial",
  [COUNTER_AUX_COLLISIONS] = "aux_collisions",
  [COUNTER_AUX_MISSING_BYTES] = "aux_missing_bytes",
  [COUNTER_LOST] = "lost",
  [COUNTER_THROTTLES] = "throttles",
  [COUNTER_UNKNOWN_RECORDS] = "unknown_records",
  [COUNTER_DAMAGED_RECORDS] = "damaged_records",
};

static const struct
{
  const char *key;
  const char *text;
} drop_reasons[N_DROP_REASONS] = {
  [DROP_UNMAPPED] = { "unmapped", N_ ("in no mapping") },
  [DROP_KERNEL] = { "kernel", N_ ("with kernel addresses") },
  [DROP_GUEST] = { "guest", N_ ("in a guest or hypervisor") },
  [DROP_EMPTY_ENTRY] = { "empty_entry", N_ ("with a zero address") },
  [DROP_DOUBLED_ENTRY] = { "doubled_entry", N_ ("doubled by the hardware") },
  [DROP_WRONG_PATH] = { "wrong_path", N_ ("on a wrong path") },
  [DROP_REVERSED_RANGE] = { "reversed_range", N_ ("with a reversed range") },
  [DROP_LEAVING_RANGE]
  = { "leaving_range", N_ ("with a range that leaves its mapping") },
  [DROP_NOT_RETIRED] = { "not_retired", N_ ("not retired") },
  [DROP_UNKNOWN_PROCESS] = { "unknown_process", N_ ("of no known process") },
  [DROP_OTHER_PROCESS]
  = { "other_process", N_ ("of processes that --pid leaves out") },
  [DROP_INCOMPLETE_RECORD]
  = { "incomplete_record", N_ ("incomplete or damaged") },
  [DROP_REPEATED_RECORD]
  = { "repeated_record", N_ ("repeated by a snapshot") },
  [DROP_MISMATCH] = { "misfit", N_ ("that do not fit their function") },
  [DROP_NO_ADDRESS] = { "no_address", N_ ("at no known address") },
  [DROP_OTHER_CODE] = { "other_code", N_ ("that do not fit the code") },
  [DROP_AARCH32] = { "aarch32", N_ ("in 32-bit code") },
};

const char *
capture_counter_key (enum capture_counter counter)
{
  return counter_keys[counter];
}

const char *
drop_reason_key (enum drop_reason reason)
{
  return drop_reasons[reason].key;
}

const char *
drop_reason_text (enum drop_reason reason)
{
  return _ (drop_reasons[reason].text);
}

void
capture_lists_free (capture_source_vec *sources, capture_event_vec *events,
		    capture_fit_vec *fits)
{
  AFDO_VEC_FOR_EACH (source, *sources)
    {
      free (source->name);
      free (source->unit);
    }
  AFDO_VEC_FREE (*sources);
  AFDO_VEC_FOR_EACH (event, *events)
    free (event->name);
  AFDO_VEC_FREE (*events);
  AFDO_VEC_FOR_EACH (fit, *fits)
    free (fit->function);
  AFDO_VEC_FREE (*fits);
}

void
capture_result_free (struct capture_result *result)
{
  AFDO_VEC_FOR_EACH (binary, result->binaries)
    {
      observations_free (&binary->observations);
      AFDO_VEC_FREE (binary->unused);
      AFDO_VEC_FREE (binary->load_sources);
    }
  AFDO_VEC_FREE (result->binaries);
  AFDO_VEC_FOR_EACH (file, result->files)
    free (file->path);
  AFDO_VEC_FREE (result->files);
  capture_lists_free (&result->sources, &result->events, &result->fits);
}
