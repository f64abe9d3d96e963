/* The formats of text that a capture can have.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TEXT_READER_H
#define AFDO_TEXT_READER_H

#include "capture/text/text_scanner.h"

struct text_reader
{
  /* What a file of the format is called, as in "this AutoFDO text".  */
  const char *name;

  /* Return true if HEAD, the first lines of a text, show it to be of this
     format.  They are some hundred kilobytes, and parse without messages.  It
     is best not to ask much: a bad line that READ finds gets a better message
     than a text that nobody knows.  */
  bool (*recognize) (struct text_lines head);

  /* Count all the lines of SCANNER, from the first, into SESSION.  The caller
     deals with a failure of the scanner itself.  */
  bool (*read) (struct capture_session *session, struct text_scanner *scanner);

  /* True if it tells processes apart, and READ heeds --pid.  */
  bool has_processes;
};

extern const struct text_reader fdata_text_reader;
extern const struct text_reader bolt_yaml_text_reader;
extern const struct text_reader preaggregated_text_reader;
extern const struct text_reader count_lists_text_reader;
extern const struct text_reader script_text_reader;

#endif /* AFDO_TEXT_READER_H */
