/* What the last two steps of lowering share.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_LOWER_EMIT_H
#define AFDO_LOWER_EMIT_H

#include "lower/lower_plan.h"

/* The state of one thread that makes lowered trees.  */

struct emitter
{
  struct lowering *lowering;
  const struct release_rules *rules;

  /* How many more instances may be made up.  */
  uint64_t allowance;
};

/* Return true if INSTANCE has an indirect call at POSITION.  */

static inline bool
lower_has_targets_at (const struct afdo_instance *instance,
		      struct afdo_position position)
{
  AFDO_VEC_FOR_EACH (target, instance->targets)
    if (afdo_position_equal (target->position, position))
      return true;
  return false;
}

/* Return the instance for the inlined call SITE of TO, a lowered instance.  */

static inline struct afdo_instance *
lower_callee (struct afdo_instance *to, const struct site *site)
{
  return afdo_instance_inline (to, site->position, site->callee->inline_name);
}

/* Return true if the allowance of EMITTER has room for a copy of the tree
   INSTANCE, and take that from it.  */
extern bool lower_afford_copy (struct emitter *emitter,
			       const struct afdo_instance *instance);

/* Adapt FUNCTION, the lowered tree of NODE, to the release.  */
extern void lower_finish_function (struct emitter *emitter,
				   struct afdo_instance *function,
				   const struct source_function *node);

#endif /* AFDO_LOWER_EMIT_H */
