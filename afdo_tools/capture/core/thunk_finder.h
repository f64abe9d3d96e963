/* Knowing thunks while a capture is read.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_THUNK_FINDER_H
#define AFDO_THUNK_FINDER_H

#include "capture/core/translation.h"
#include "machine/instruction.h"

/* What one worker knows of the thunks in one mapped file.  */

struct file_thunks
{
  bool looked_for;

  /* With no image unless the file is a binary whose calls share thunks.  */
  struct file_target target;
  const struct instruction_set *instructions;
};

/* The same for all files.  All zeros knows nothing yet.  */

struct thunk_finder
{
  /* By file index.  */
  AFDO_VEC (struct file_thunks) files;

  /* One more than the enum thunk_kind at each place that was asked about.  */
  struct afdo_count_table kinds;
};

/* Return a new finder.  */
extern struct thunk_finder *thunk_finder_new (void);

/* Release FINDER, which may be NULL.  */
extern void thunk_finder_free (struct thunk_finder *finder);

/* Fill in what FINDER knows of FILE, a counted one of SESSION.  */
extern void thunk_finder_look (struct thunk_finder *finder,
			       struct capture_session *session, uint32_t file);

/* Return true if calls in FILE, a counted one of SESSION, may share thunks. */

static inline bool
thunk_finder_expects (struct thunk_finder *finder,
		      struct capture_session *session, uint32_t file)
{
  if (file >= finder->files.length || !finder->files.items[file].looked_for)
    thunk_finder_look (finder, session, file);
  return finder->files.items[file].target.image != NULL;
}

/* Return the kind of thunk at PLACE, in a file where FINDER expects some.  */
extern enum thunk_kind thunk_finder_kind (struct thunk_finder *finder,
					  uint64_t place);

#endif /* AFDO_THUNK_FINDER_H */
