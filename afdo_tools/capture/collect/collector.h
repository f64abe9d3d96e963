/* Adding up what several captures say about each binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_COLLECTOR_H
#define AFDO_COLLECTOR_H

#include "capture/core/translation.h"

struct collector;

extern struct collector *collector_new (const struct capture_options *options);

/* Add what SESSION, which has been read to its end, has counted.  Any thread
   may call this, and the order of the calls does not matter.  */
extern bool collector_add (struct collector *collector,
			   struct capture_session *session);

/* Return the binary that the options of COLLECTOR find for the file IDENTITY,
   or NULL.  Any thread may call this.  */
extern const struct elf_image *
collector_find_image (struct collector *collector,
		      const struct file_identity *identity);

/* Set *TARGET to the binary that FILE of SESSION is, going by the files and
   the build IDs so far.  Its image is NULL if there is none.  This is for a
   reader that needs the code, and any thread may call it.  */
extern void collector_find_code (struct collector *collector,
				 const struct capture_session *session,
				 const struct mapped_file *file,
				 struct file_target *target);

/* Choose the evidence for each binary, fill in *RESULT and free COLLECTOR.  */
extern void collector_finish (struct collector *collector,
			      struct capture_result *result);

#endif /* AFDO_COLLECTOR_H */
