/* What perf's MMAP records mean, in a file or as text.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MAPPING_RECORD_H
#define AFDO_MAPPING_RECORD_H

#include "capture/core/capture_session.h"

/* Return the file of SESSION with IDENTITY, adding it if it is new.  Fail with
   NULL if there are too many.  */
extern struct mapped_file *
mapping_record_file (struct capture_session *session,
		     const struct file_identity *identity);

/* Process PID of SESSION, or the kernel if that is TASK_KERNEL or above, maps
   the file with IDENTITY, whose path is the LENGTH bytes at NAME.  *MAPPING
   has the record's start, size and time, its offset for a place, and
   ROLE_CODE or ROLE_DATA.  It is left as it was mapped, with NO_FILE if it was
   not.  */
extern bool mapping_record_add (struct capture_session *session, uint32_t pid,
				const char *name, size_t length,
				const struct file_identity *identity,
				struct mapping *mapping);

/* Fail if the address spaces of SESSION have had to ignore a change.  */
extern bool
mapping_record_check_limits (const struct capture_session *session);

#endif /* AFDO_MAPPING_RECORD_H */
