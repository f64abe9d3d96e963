/* The former name of file_code.h.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_TRANSLATION_H
#define AFDO_TRANSLATION_H

#include "capture/core/file_code.h"

#endif /* AFDO_TRANSLATION_H */
