/* GCC's headers, and all that differs between its releases.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_GCC_API_H
#define AFDO_GCC_API_H

#define INCLUDE_ALGORITHM
#define INCLUDE_FUNCTIONAL
#define INCLUDE_LIST
#define INCLUDE_MAP
#define INCLUDE_MEMORY
#define INCLUDE_STRING
#define INCLUDE_VECTOR

/* The order matters.  */
#include "gcc-plugin.h"
#include "plugin-version.h"
#include "backend.h"
#include "target.h"
#include "rtl.h"
#include "tree.h"
#include "gimple.h"
#include "predict.h"
#include "alloc-pool.h"
#include "tree-pass.h"
#include "memmodel.h"
#include "df.h"
#include "ssa.h"
#include "emit-rtl.h"
#include "insn-config.h"
#include "recog.h"
#include "regs.h"
#include "function-abi.h"
#include "ira.h"
#include "ira-int.h"
#include "cgraph.h"
#include "gcov-io.h"
#include "diagnostic.h"
#include "fold-const.h"
#include "gimple-iterator.h"
#include "gimple-fold.h"
#include "gimplify.h"
#include "tree-eh.h"
#include "tree-cfg.h"
#include "tree-cfgcleanup.h"
#include "tree-into-ssa.h"
#include "tree-ssa.h"
#include "tree-inline.h"
#include "cfgloop.h"
#include "cfghooks.h"
#include "cfgrtl.h"
#include "except.h"
#include "value-prof.h"
#include "profile.h"
#include "context.h"
#include "pass_manager.h"
#include "opts.h"
#include "toplev.h"
#include "output.h"
#include "langhooks.h"
#include "cpplib.h"
#include "attribs.h"
#include "symbol-summary.h"
#include "sreal.h"
#include "tree-vrp.h"
#if GCCPLUGIN_VERSION_MAJOR >= 14
#include "ipa-cp.h"
#endif
#include "ipa-prop.h"
#include "ipa-fnsummary.h"
#include "ipa-inline.h"
#include "ipa-utils.h"

#if GCCPLUGIN_VERSION_MAJOR < 12 || GCCPLUGIN_VERSION_MAJOR > 17
#error "the plugin needs GCC 12 to 17"
#endif

/* Return the discriminator of LOCATION, as a profile has it.  GCC 12 keeps
   them by block, where inlining loses them.  */

inline unsigned
location_discriminator (location_t location ATTRIBUTE_UNUSED)
{
#if GCCPLUGIN_VERSION_MAJOR >= 16
  /* The other bits number the copies that loop optimizations make.  */
  return get_discriminator_from_loc (location) & 0xff;
#elif GCCPLUGIN_VERSION_MAJOR >= 13
  return get_discriminator_from_loc (location);
#else
  return 0;
#endif
}

/* Likewise for an inlined call, for which DWARF had none before GCC 16.  */

inline unsigned
inlined_call_discriminator (location_t location)
{
  return GCCPLUGIN_VERSION_MAJOR >= 16 ? location_discriminator (location) : 0;
}

/* Tell GCC that it has a profile of one run, whose largest count is
   MAX_COUNT.  It derives the threshold for hot code from that.  */

inline void
set_profile_summary (gcov_type max_count)
{
  profile_info = XCNEW (gcov_summary);
  profile_info->runs = 1;
  profile_info->sum_max = max_count;
#if GCCPLUGIN_VERSION_MAJOR >= 16
  profile_info->cutoff = 1;
#endif
}

/* Return a copy of the CFG hooks that are in force.  */

inline cfg_hooks
copy_cfg_hooks ()
{
#if GCCPLUGIN_VERSION_MAJOR >= 17
  return *get_cfg_hooks ();
#else
  return get_cfg_hooks ();
#endif
}

/* Put HOOKS in their place.  It must last, as GCC 17 keeps its address.  */

inline void
use_cfg_hooks (const cfg_hooks *hooks)
{
#if GCCPLUGIN_VERSION_MAJOR >= 17
  set_cfg_hooks (hooks);
#else
  set_cfg_hooks (*hooks);
#endif
}

/* Return true if the options ask for an instrumented build.  */

inline bool
instrumenting_p ()
{
#if GCCPLUGIN_VERSION_MAJOR >= 15
  return coverage_instrumentation_p () || flag_test_coverage;
#elif GCCPLUGIN_VERSION_MAJOR >= 14
  return profile_arc_flag || condition_coverage_flag || flag_test_coverage;
#else
  return profile_arc_flag || flag_test_coverage;
#endif
}

#endif /* AFDO_GCC_API_H */
