/* What afdo_create says when it is done.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CREATE_REPORT_H
#define AFDO_CREATE_REPORT_H

#include "convert/conversion.h"
#include "report/record_list.h"

#include <regex.h>

/* What a run has read and written.  */

struct create_report
{
  struct capture_result captures;

  /* The name of the first capture.  */
  const char *first_capture;

  /* True if the binaries were looked for in --symdir, and what their
     recorded paths had to match, or NULL.  */
  bool searched;
  const regex_t *only;

  /* What became of each binary.  */
  AFDO_VEC (struct conversion) conversions;
};

/* Add a warning to DIAG for each reason in REPORT not to rely on a profile. */
extern void create_report_warn (const struct create_report *report,
				struct afdo_diagnostics *diag);

/* Print the closing lines.  */
extern void create_report_print (const struct create_report *report);

/* Print RESULT and LIST to standard output as JSON.  */
extern void capture_print_json (const struct capture_result *result,
				const struct record_list *list);

/* Return the name of EVIDENCE in reports.  */
extern const char *evidence_key (enum evidence evidence);

/* Write REPORT and the warnings of DIAG to the file NAME as JSON.  */
extern bool create_report_write_json (const struct create_report *report,
				      const char *name,
				      struct afdo_diagnostics *diag);

/* Return true if the search of REPORT is for the file that ran as PATH.  */

static inline bool
create_report_seeks (const struct create_report *report, const char *path)
{
  return !report->only || regexec (report->only, path, 0, NULL, 0) == 0;
}

/* Return true if CONVERSION shares its output with another binary.  */

static inline bool
is_one_of_several (const struct conversion *conversion)
{
  const struct conversion *first = conversion;

  while (first->previous)
    first = first->previous;
  return (first->image != conversion->image
	  || (conversion->continued && !conversion->binary->continued));
}

/* Return the share of the items of BINARY's source that lie in it.  */

static inline double
binary_share (const struct capture_binary *binary)
{
  return binary->source ? (double) binary->items / binary->source->items : 0;
}

#endif /* AFDO_CREATE_REPORT_H */
