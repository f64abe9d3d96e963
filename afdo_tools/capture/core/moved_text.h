/* Code that a process has moved out of its file, as onto huge pages.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MOVED_TEXT_H
#define AFDO_MOVED_TEXT_H

#include "capture/core/capture_session.h"

/* Give its role to MAPPING, which a process of SESSION has of the file
   IDENTITY, and complete that.  The file may have been DELETED.  */
extern void moved_text_classify (const struct capture_session *session,
				 struct file_identity *identity, bool deleted,
				 struct mapping *mapping);

/* Note that file number MEMORY of SESSION may hold a copy of number FILE.  */
extern void moved_text_note (struct capture_session *session, uint32_t file,
			     uint32_t memory);

/* If MEMORY lies where the code of a binary belongs, make the answer a copy of
   that.  CONTEXT is the session.  */
extern memory_reviser moved_text_revise;

#endif /* AFDO_MOVED_TEXT_H */
