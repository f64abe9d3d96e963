/* What captures held, as JSON.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_JSON_H
#define AFDO_CAPTURE_JSON_H

#include "capture/capture.h"

/* Print the counters, events, sources and files of RESULT to STREAM, as
   members of an object that has had others.  */
extern void capture_print_json (FILE *stream,
				const struct capture_result *result);

/* Return the name of EVIDENCE in JSON.  */
extern const char *evidence_key (enum evidence evidence);

#endif /* AFDO_CAPTURE_JSON_H */
