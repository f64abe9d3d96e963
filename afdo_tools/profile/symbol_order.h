/* Numbering the symbols of a profile for output.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYMBOL_ORDER_H
#define AFDO_SYMBOL_ORDER_H

#include "profile/source_profile.h"

/* The symbols that a profile's trees refer to, and their files, in an order
   that does not depend on how the profile was built.  */

struct afdo_symbol_order
{
  /* By name and then file.  */
  AFDO_VEC (const struct afdo_symbol *) symbols;

  /* For each symbol id, its place in SYMBOLS.  */
  uint32_t *places;

  /* The distinct file names, sorted.  The first is always the empty one.  */
  AFDO_VEC (const char *) files;
};

/* Fill ORDER from PROFILE.  Only if it is FOR_SECTION do direct calls and
   fingerprints count as references.  */
extern void afdo_symbol_order_init (struct afdo_symbol_order *order,
				    const struct afdo_profile *profile,
				    bool for_section);

/* Return the place of FILE, which must be there, among ORDER's files.  */
extern uint32_t afdo_symbol_order_file (const struct afdo_symbol_order *order,
					const char *file);

extern void afdo_symbol_order_free (struct afdo_symbol_order *order);

#endif /* AFDO_SYMBOL_ORDER_H */
