/* What a conversion makes of calling contexts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_USE_CONTEXTS_H
#define AFDO_USE_CONTEXTS_H

#include "convert/conversion.h"
#include "export/context_text.h"

/* Fill CONTEXTS, which is empty, with all those of OBSERVATIONS.  Without
   debug information they have no names, and it stays empty.  */
extern bool conversion_name_contexts (struct conversion *conversion,
				      const struct observations *observations,
				      text_contexts *contexts,
				      struct afdo_diagnostics *diag);

#endif /* AFDO_USE_CONTEXTS_H */
