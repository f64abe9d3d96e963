/* The counts that a function has under one of its callers.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_MATCH_CONTEXTS_H
#define AFDO_MATCH_CONTEXTS_H

#include "match/match.h"

/* What the profile has for a call by its calling context.  */
struct afdo_context;

/* Return true if UNIT's profile has graphs for calling contexts.  It takes the
   lines to find those.  */
extern bool afdo_unit_has_context_graphs (const struct afdo_unit *unit);

/* For each call of FUNCTION that has a context, set its entry in CONTEXTS to a
   new one.  FUNCTION runs in OUTER, or if that is NULL, out of line.  */
extern void afdo_find_contexts (const struct afdo_function *function,
				const struct afdo_context *outer,
				struct afdo_context **contexts);

/* Return the taken branches that a copy for CONTEXT saves, beyond the call. */
extern uint64_t afdo_context_gain (const struct afdo_context *context);

/* Lend FUNCTION of UNIT its counts in CONTEXT, and return true, unless they do
   not fit it, or they or what they leave are too thin to scale.  */
extern bool afdo_context_lend (struct afdo_unit *unit,
			       struct afdo_context *context,
			       struct afdo_function *function);

/* Give FUNCTION back its own counts, less so many CALLS in CONTEXT.  */
extern void afdo_context_take_back (const struct afdo_unit *unit,
				    const struct afdo_context *context,
				    struct afdo_function *function,
				    uint64_t calls);

/* Say that CONTEXT stays a call of FUNCTION, which so has the contexts within
   it.  */
extern void afdo_context_decline (const struct afdo_context *context,
				  struct afdo_function *function);

extern void afdo_context_free (struct afdo_context *context);

#endif /* AFDO_MATCH_CONTEXTS_H */
