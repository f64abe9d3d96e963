/* Laying out the final code of functions.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LAYOUT_H
#define AFDO_LAYOUT_H

#include "optimize/optimize.h"

/* layout.cc */

/* Return about how many bytes BB has, and at least 1.  */
extern unsigned block_size (basic_block bb);

/* cold_code.cc */

/* Return true if the options and attributes of CFUN allow for a cold part.  */
extern bool may_split_p ();

/* Make COLD, which has the indices of the blocks of CFUN that never ran, a set
   that can go to another section.  That may add blocks.  */
extern void separate_cold_blocks (bitmap cold);

/* Make the blocks of CFUN from FIRST_COLD on its cold part.  If that is NULL,
   it has none.  */
extern void set_partitions (basic_block first_cold);

/* function_order.cc */

/* Return true if the user has chosen the section of the function DECL.  */
extern bool has_own_section_p (tree decl);

#endif /* AFDO_LAYOUT_H */
