/* Printing names that came from an input file.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_ESCAPE_H
#define AFDO_ESCAPE_H

#include "support/system.h"

/* Print TEXT to STREAM so that a terminal can only show it: control
   characters and bytes that are not UTF-8 become \xNN.  */
extern void afdo_print_text (FILE *stream, const char *text);

/* Print TEXT to STREAM as a JSON string, with its quotes.  A byte that is
   not UTF-8 stands for the character of the same number.  */
extern void afdo_print_json_string (FILE *stream, const char *text);

/* Print TEXT to STREAM as afdo_print_text does, but fit for the text of an
   HTML element or of an attribute in quotes.  */
extern void afdo_print_html (FILE *stream, const char *text);

/* Print VALUE in decimal.  A profile has millions, and printf takes several
   times as long.  */
extern void afdo_print_number (FILE *stream, uint64_t value);

#endif /* AFDO_ESCAPE_H */
