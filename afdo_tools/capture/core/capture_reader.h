/* The formats that a capture can have.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CAPTURE_READER_H
#define AFDO_CAPTURE_READER_H

#include "capture/core/capture_input.h"
#include "capture/core/capture_session.h"

struct capture_reader
{
  /* Return true if the head of INPUT shows it to be of this format.  */
  bool (*recognize) (const struct capture_input *input);

  /* Count all of INPUT into SESSION.  */
  bool (*read) (struct capture_session *session, struct capture_input *input);
};

extern const struct capture_reader perf_capture_reader;

#endif /* AFDO_CAPTURE_READER_H */
