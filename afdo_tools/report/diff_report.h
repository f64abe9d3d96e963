/* Printing a comparison of two profiles.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_DIFF_REPORT_H
#define AFDO_DIFF_REPORT_H

#include "profile/compare.h"

struct diff_report
{
  struct afdo_comparison comparison;

  /* The old profile's file, and the new one's.  */
  const char *paths[2];

  /* What is paired: "position", "line" or "block".  */
  const char *unit;

  /* For text: the most functions in a list, and how to show C++ names.  */
  size_t top;
  bool demangle;
};

/* Print REPORT to standard output.  */
extern void diff_report_text (const struct diff_report *report);
extern void diff_report_json (const struct diff_report *report);

#endif /* AFDO_DIFF_REPORT_H */
