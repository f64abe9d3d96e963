/* Finding the calls that a context given by name stands for.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_CONTEXT_NAMES_H
#define AFDO_CONTEXT_NAMES_H

#include "contexts/call_sites.h"

struct debug_info;

/* Return true if TABLE has a context that is given by name.  */
extern bool contexts_have_names (const struct context_table *table);

/* Add the runs of NAMED to CHAINS, under the return addresses that the names
   stand for.  IMAGE has the calls SITES and the debug information
   INFO, which up to JOBS threads read.  */
extern bool contexts_resolve_names (struct context_table *chains,
				    const struct context_table *named,
				    const struct elf_image *image,
				    struct call_sites *sites,
				    struct debug_info *info, unsigned jobs,
				    struct afdo_diagnostics *diag);

#endif /* AFDO_CONTEXT_NAMES_H */
