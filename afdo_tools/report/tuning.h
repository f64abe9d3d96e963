/* The tuning numbers of reports.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_REPORT_TUNING_H
#define AFDO_REPORT_TUNING_H

/* None is tuned: they decide what is said, and never a count.  */

/* A fault is worth a warning when it touches more than this share.  */
#define NOTABLE_SHARE 0.1

/* With no build ID to go by, this share that does not fit shows another build,
   if it is at least so many samples.  In the emulated captures of the
   benchmarks, the share is 0 to six places.  */
#define SUSPECT_SHARE 0.02
#define SUSPECT_SAMPLES 3

/* The most files or functions that a line names.  */
#define FILES_NAMED 3

/* Milliseconds before progress is first shown, and between updates.  */
#define PROGRESS_DELAY 1000
#define PROGRESS_INTERVAL 100

#endif /* AFDO_REPORT_TUNING_H */
