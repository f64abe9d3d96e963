/* The system headers and macros that every file uses.
   Copyright (C) 2026 The afdo-tools authors.

   This file is part of afdo-tools.  It is free software under the GNU
   General Public License, version 3 or later, and comes with no warranty;
   see the file COPYING3.  */

#ifndef AFDO_SYSTEM_H
#define AFDO_SYSTEM_H

#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <libintl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Debian gives libiberty's headers a folder, and Fedora does not.  */
#ifdef HAVE_LIBIBERTY_LIBIBERTY_H
#include <libiberty/demangle.h>
#include <libiberty/libiberty.h>
#else
#include <demangle.h>
#include <libiberty.h>
#endif

#define _(text) dgettext (PACKAGE_TARNAME, text)
#define N_(text) text

/* What some editors put at the start of a text file.  */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1 as A is below, equal to or above B.  */
#define AFDO_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Return a new string, printed by FORMAT.  libiberty's xasprintf will not do:
   it misreads the arguments after a %zu, and those that a translation puts in
   another order.  */
extern char *afdo_format (const char *format, ...) ATTRIBUTE_PRINTF_1;
extern char *afdo_vformat (const char *format, va_list args)
  ATTRIBUTE_PRINTF (1, 0);

/* Return true if C is a printing character of ASCII, whatever the locale.  */

static inline bool
afdo_is_printable (int c)
{
  return c >= ' ' && c <= '~';
}

/* Return true if A and B are the status of one file.  */

static inline bool
afdo_same_file (const struct stat *a, const struct stat *b)
{
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Return A + B, or the largest count if that would wrap.  */

static inline uint64_t
afdo_saturating_add (uint64_t a, uint64_t b)
{
  return a + b < a ? UINT64_MAX : a + b;
}

/* Return A - B, or 0 if that would wrap.  */

static inline uint64_t
afdo_saturating_sub (uint64_t a, uint64_t b)
{
  return a > b ? a - b : 0;
}

#endif /* AFDO_SYSTEM_H */
