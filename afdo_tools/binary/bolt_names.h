/* The names by which BOLT knows the functions of a binary.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_BOLT_NAMES_H
#define AFDO_BOLT_NAMES_H

#include "binary/elf_image.h"
#include "support/name_table.h"

/* BOLT names a PLT stub by its symbol and this.  */
#define BOLT_STUB_SUFFIX "@PLT"

/* Names have no escapes: NAME for a global symbol, and for a local one both
   NAME/N and NAME/FILE/N.  Names are related if they differ only in what
   changes from one link to the next: that file and number, and the number that
   link-time optimization or cloning appended.  */

struct bolt_names
{
  const struct elf_image *image;

  /* The names, and the stems that related ones share.  */
  struct afdo_name_table texts;

  /* Addresses: under the number of a name and 0, and under that of a stem and
     1, 2 and so on, as far as N_RELATIVES says.  */
  struct afdo_count_table addresses;
  struct afdo_count_table n_relatives;

  /* Under the start of a function, the number of the name to write.  */
  struct afdo_count_table written;
};

/* Set *NAMES to all that BOLT has for places in the functions of IMAGE.  */
extern void bolt_names_start (struct bolt_names *names,
			      const struct elf_image *image);

extern void bolt_names_free (struct bolt_names *names);

/* Return the one of NAMES to write for FUNCTION, or NULL.  */
extern const char *bolt_names_of (const struct bolt_names *names,
				  const struct elf_function *function);

/* Return the address that NAMES has for TEXT if INDEX is 0, and otherwise for
   the relative of TEXT with INDEX.  Return 0 if there is none.  */
extern uint64_t bolt_names_address (struct bolt_names *names, const char *text,
				    size_t index);

/* Return true if the names A and B are related.  */
extern bool bolt_names_related (const char *a, const char *b);

#endif /* AFDO_BOLT_NAMES_H */
