# The Autoconf macro of afdo-tools.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

# serial 1

# AFDO_USE_PROFILE(FILE)
# ----------------------
# Build with the profile FILE, which is relative to the top of the sources.
# Call this after AC_PROG_CC and AC_PROG_CXX, and before LT_INIT.  The options
# go into CC and CXX, since libtool drops from a link those in CFLAGS.  Without
# afdo-tools, GCC or the profile, the project is built as usual.
AC_DEFUN([AFDO_USE_PROFILE],
[AC_BEFORE([$0], [LT_INIT])dnl
AC_ARG_ENABLE([afdo],
  [AS_HELP_STRING([--disable-afdo], [do not optimize with the profile $1])])
AC_ARG_VAR([AFDO_REPORT], [where the afdo plugin reports what matched])
AC_ARG_VAR([AFDO_BUILD_PROGRAM], [the command afdo_build])
AC_PATH_PROG([AFDO_BUILD_PROGRAM], [afdo_build])
AC_PROVIDE_IFELSE([AC_PROG_CC], [_AFDO_EXTEND([CC], [$GCC], [$1])],
  [AC_PROVIDE_IFELSE([AC_PROG_CXX], [],
     [m4_fatal([$0 must follow AC_PROG_CC or AC_PROG_CXX])])])
AC_PROVIDE_IFELSE([AC_PROG_CXX], [_AFDO_EXTEND([CXX], [$GXX], [$1])])
])

# _AFDO_EXTEND(VARIABLE, IS-GNU, FILE)
# ------------------------------------
# Add the options for FILE to the compiler in VARIABLE.  Clang passes for GNU C,
# and afdo_build then fails.
AC_DEFUN([_AFDO_EXTEND],
[AC_MSG_CHECKING([for $$1 options to use $3])
AS_IF([test "x$enable_afdo" != xno && test "x$2" = xyes \
       && test -n "$AFDO_BUILD_PROGRAM" && test -f "$srcdir/$3" \
       && afdo_flags=`"$AFDO_BUILD_PROGRAM" --print-flags \
			--gcc="$$1" --gcov="$srcdir/$3"`],
  [AS_CASE([$AFDO_REPORT:$afdo_flags],
     [?*:-fplugin=*],
     [afdo_flags="$afdo_flags -fplugin-arg-afdo-report=$AFDO_REPORT"])
   $1="$$1 $afdo_flags"
   AC_MSG_RESULT([$afdo_flags])],
  [AC_MSG_RESULT([none])
   AS_IF([test "x$enable_afdo" = xyes],
     [AC_MSG_ERROR([--enable-afdo needs afdo_build, GCC and $3])])])
])
