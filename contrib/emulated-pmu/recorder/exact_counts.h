/* What the guest really executed.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef PMU_EXACT_COUNTS_H
#define PMU_EXACT_COUNTS_H

#include "session.h"

/* Print a line to STREAM for each instruction of SESSION's main program that
   ran: its ELF address, its executions, and how many were taken branches.  */
extern void exact_counts_print (const struct session *session, FILE *stream);

/* Print the totals of SESSION to STREAM, a name and a number on each line.  */
extern void exact_totals_print (const struct session *session, FILE *stream);

#endif /* PMU_EXACT_COUNTS_H */
