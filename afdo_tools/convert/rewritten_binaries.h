/* Profiles of original binaries from samples of what BOLT made of them.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_REWRITTEN_BINARIES_H
#define AFDO_REWRITTEN_BINARIES_H

#include "convert/conversion.h"

struct symbol_dirs;

/* The caller sets the first three members, and clears the others.  */

struct rewritten_binaries
{
  const struct conversion_options *options;
  const struct symbol_dirs *dirs;
  struct afdo_diagnostics *diag;

  /* The binaries that the user gave.  */
  AFDO_VEC (const struct elf_image *) given;

  /* The images that were opened here.  */
  AFDO_VEC (struct opened_binary) opened;
};

/* Return the image of the file PATH, which BINARIES opens once and keeps, or
   NULL with an error in DIAG.  */
extern const struct elf_image *
rewritten_binaries_open (struct rewritten_binaries *binaries, const char *path,
			 struct afdo_diagnostics *diag);

/* Return true if the user gave IMAGE, or a copy of it, to BINARIES.  */
extern bool rewritten_binaries_has (const struct rewritten_binaries *binaries,
				    const struct elf_image *image);

/* Note that the user gave IMAGE.  Return the binary that its profile is to be
   of, which is the original if BOLT wrote IMAGE, or NULL on failure.  */
extern const struct elf_image *
rewritten_binaries_give (struct rewritten_binaries *binaries,
			 const struct elf_image *image);

/* Return what BOLT made of a given binary, if that is the file that ran as
   PATH and has ID, or else NULL.  CONTEXT is the rewritten binaries.  */
extern const struct elf_image *
rewritten_binaries_find (void *context, const char *path,
			 const struct build_id *id);

/* Replace each binary of CAPTURES that BOLT wrote by its original.  */
extern bool rewritten_binaries_restore (struct rewritten_binaries *binaries,
					struct capture_result *captures);

extern void rewritten_binaries_free (struct rewritten_binaries *binaries);

#endif /* AFDO_REWRITTEN_BINARIES_H */
