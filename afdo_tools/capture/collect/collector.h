/* Adding up what several captures say about each binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COLLECTOR_H
#define AFDO_COLLECTOR_H

#include "capture/core/file_code.h"

/* Return a new collector of what OPTIONS want, which fills in RESULT.  */
extern struct collector *collector_new (const struct capture_options *options,
					struct capture_result *result);

/* Add what SESSION, which has been read to its end, has counted.  Any thread
   may call this, and the order of the calls does not matter.  */
extern bool collector_add (struct collector *collector,
			   struct capture_session *session);

/* Return the binary that FILE of SESSION will most likely be matched with, or
   NULL.  Any thread may ask while SESSION is still being read.  */
extern const struct elf_image *
collector_likely_binary (const struct capture_session *session,
			 const struct mapped_file *file);

/* Set *TARGET to the binary that FILE of SESSION is, going by the files and
   the build IDs so far.  Its image is NULL if there is none.  This is for a
   reader that needs the code, and any thread may call it.  */
extern void collector_find_code (struct collector *collector,
				 const struct capture_session *session,
				 const struct mapped_file *file,
				 struct file_target *target);

/* Choose the evidence for each binary, and free COLLECTOR.  */
extern void collector_finish (struct collector *collector);

#endif /* AFDO_COLLECTOR_H */
