/* From a source profile to the profile for one GCC release.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LOWER_H
#define AFDO_LOWER_H

#include "support/system.h"

struct afdo_diagnostics;
struct afdo_metadata;
struct afdo_profile;

/* The releases that a profile can be lowered for.  */
#define AFDO_OLDEST_RELEASE 11
#define AFDO_NEWEST_RELEASE 17

/* Return the version of the file format that RELEASE reads.  */
extern unsigned afdo_release_gcov_version (unsigned release);

/* Return the release to lower for when the user names none: the consumer in
   METADATA, or else the newest GCC among its producers, or else GCC 12.  If
   GCOV_VERSION is not 0, return the nearest release that reads that version,
   or 0 if none does.  */
extern unsigned afdo_default_release (const struct afdo_metadata *metadata,
				      unsigned gcov_version);

/* Return true if RELEASE numbers the blocks of a line as all the producers in
   METADATA did.  If not, a profile for it has one count for each line.  */
extern bool
afdo_release_shares_discriminators (const struct afdo_metadata *metadata,
				    unsigned release);

/* Name in a warning the functions that ran, by SOURCE, and whose counts no
   profile can give to RELEASE.  PATH is the file that the warning is about. */
extern void afdo_warn_of_lost_functions (const struct afdo_profile *source,
					 unsigned release, const char *path,
					 struct afdo_diagnostics *diag);

/* Likewise for each hot function that is a sum of namesakes, where SOURCE is
   of several binaries.  */
extern void afdo_warn_of_namesakes (const struct afdo_profile *source,
				    const char *path,
				    struct afdo_diagnostics *diag);

/* Return a new profile that makes GCC RELEASE arrive at the counts of
   SOURCE, using up to JOBS threads.  It is fit only for writing.  */
extern struct afdo_profile *afdo_lower (const struct afdo_profile *source,
					unsigned release, unsigned jobs);

/* Write the file called NAME with SOURCE, which is released, and with what
   that makes for RELEASE.  Leave the latter in *LOWERED, since to release it
   would only take time.  */
extern bool afdo_lower_to_file (const char *name, struct afdo_profile *source,
				unsigned release, unsigned jobs,
				struct afdo_profile **lowered,
				struct afdo_diagnostics *diag);

#endif /* AFDO_LOWER_H */
