/* What afdo_create says when it is done.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CREATE_REPORT_H
#define AFDO_CREATE_REPORT_H

#include "capture/capture.h"
#include "convert/conversion.h"

#include <regex.h>

/* What became of one binary.  */

struct create_outcome
{
  const struct capture_binary *binary;

  /* The file that was written, or NULL if the binary was passed over.  */
  char *output;

  /* The functions that ran, and whether the output has any counts.  */
  size_t n_functions;
  bool has_counts;

  /* As in struct block_counts.  */
  double impossible_share;
  double unknown_code_share;
  double misaligned_share;
  double expected_overlap;
  double record_longer;

  /* As in struct conversion.  */
  unsigned release;
  uint64_t producers;
  size_t n_tagged;
  size_t n_contexts;
  bool by_line;
  double undescribed_share;
};

struct create_report
{
  const struct capture_result *captures;

  /* The name of the first capture.  */
  const char *first_capture;

  /* True if the binaries were looked for in --symdir, and what their
     recorded paths had to match, or NULL.  */
  bool searched;
  const regex_t *only;

  AFDO_VEC (struct create_outcome) outcomes;
};

/* Note in REPORT that CONVERSION has written the profile of BINARY to OUTPUT.
   Both are NULL if BINARY was passed over.  */
extern void create_report_add (struct create_report *report,
			       const struct capture_binary *binary,
			       const struct conversion *conversion,
			       const char *output);

/* Add a warning to DIAG for each reason in REPORT to doubt a profile.  */
extern void create_report_warn (const struct create_report *report,
				struct afdo_diagnostics *diag);

/* Print the closing lines.  */
extern void create_report_print (const struct create_report *report);

/* Write REPORT and the warnings of DIAG to the file NAME as JSON.  */
extern bool create_report_write_json (const struct create_report *report,
				      const char *name,
				      struct afdo_diagnostics *diag);

extern void create_report_free (struct create_report *report);

/* Return true if the search of REPORT is for the file that ran as PATH.  */

static inline bool
create_report_seeks (const struct create_report *report, const char *path)
{
  return !report->only || regexec (report->only, path, 0, NULL, 0) == 0;
}

/* Return the share of the items of BINARY's source that lie in it.  */

static inline double
binary_share (const struct capture_binary *binary)
{
  return binary->source ? (double) binary->items / binary->source->items : 0;
}

#endif /* AFDO_CREATE_REPORT_H */
