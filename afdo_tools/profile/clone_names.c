/* The names of a function's clones and parts.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#include "profile/clone_names.h"

#include "support/symbol_name.h"

char *
strip_clone_suffixes (char *name)
{
  name[afdo_gcc_name_length (name)] = '\0';
  return name;
}
