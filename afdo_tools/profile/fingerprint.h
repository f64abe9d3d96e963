/* Telling the versions of a function apart.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_FINGERPRINT_H
#define AFDO_FINGERPRINT_H

#include "profile/source_profile.h"

/* In fingerprint.c.  */

/* Return true if A and B are of different versions of a function, so that the
   counts of one would be on the wrong lines of the other.  If they may be of
   UNRELATED functions, they must also be much alike.  */
extern bool afdo_fingerprints_conflict (const struct afdo_fingerprint *a,
					const struct afdo_fingerprint *b,
					bool unrelated);

/* In versions.c.  */

/* Give one symbol of each function in PROFILE, which is of one program, what
   was taken from all its clones and parts.  */
extern void afdo_gather_fingerprints (struct afdo_profile *profile);

/* A function of which there are several versions.  */

struct afdo_edit
{
  /* For two of its versions: the symbol, and the name of a profile that has
     it.  */
  const struct afdo_symbol *symbols[2];
  const char *origins[2];

  /* The compilers of all its versions, and whether no compiler made both of
     these.  */
  uint32_t producers;
  bool other_producers;

  /* True if it is in a header of the compiler or the system.  */
  bool is_system;

  /* True if the two are in different folders, and nothing shows those to be
     copies of one: then they are functions of different programs.  */
  bool unrelated;
};

typedef AFDO_VEC (struct afdo_edit) afdo_edits;

/* Append to EDITS the functions of which the sum PROFILE has several versions,
   and counts.  Which those are does not depend on the order of the sum.  Those
   with no counts just lose their fingerprints.  */
extern void afdo_find_edits (afdo_edits *edits, struct afdo_profile *profile);

/* Append to EDITS the functions that have counts in OLDER, and of which NEWEST
   knows only that their size has changed.  That tells nothing unless most
   functions have kept theirs.  NEWEST may gain symbols.  */
extern void afdo_find_resized (afdo_edits *edits,
			       const struct afdo_profile *older,
			       struct afdo_profile *newest);

/* Return a new array that says, by the id of each symbol in PROFILE, whether
   it is of a function in EDITS.  */
extern bool *afdo_edited_symbols (const struct afdo_profile *profile,
				  const afdo_edits *edits);

/* Remove from PROFILE each copy of the functions in EDITS, with all that is
   inlined into it.  Keep those that the RELEASE of GCC compiled, unless that
   is 0.  */
extern void afdo_remove_edited (struct afdo_profile *profile,
				const afdo_edits *edits, unsigned release);

/* Return a new string that names the first few functions of EDITS.  */
extern char *afdo_name_edits (const afdo_edits *edits);

#endif /* AFDO_FINGERPRINT_H */
