dnl Process this file with autoconf and autoheader.
dnl Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

AC_PREREQ([2.71])
AC_INIT([afdo-tools], [0.2])
AC_CONFIG_SRCDIR([afdo_tools/support/system.h])
AC_CONFIG_HEADERS([config.h])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CXX
AC_SYS_LARGEFILE
AC_PROG_RANLIB
AC_CHECK_TOOL([AR], [ar])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_WITH([zydis],
  [AS_HELP_STRING([--without-zydis],
    [do not use Zydis to decode x86 code, even if it is installed])])

AC_ARG_WITH([opencsd],
  [AS_HELP_STRING([--without-opencsd],
    [do not use OpenCSD to decode ETM traces, even if it is installed])])

dnl AFDO_LIBRARY(HEADER, FUNCTION, LIBRARY, IF-NOT-FOUND, [IF-FOUND])
AC_DEFUN([AFDO_LIBRARY],
  [afdo_found=no
   AC_CHECK_HEADER([$1], [AC_SEARCH_LIBS([$2], [$3], [afdo_found=yes])])
   AS_IF([test $afdo_found = no], [$4], [$5])])

dnl libiberty.h declares basename wrongly unless it is told this.
AC_CHECK_DECLS([basename(char *)])
AC_SEARCH_LIBS([sqrt], [m])

dnl AFDO_NEED(HEADER, FUNCTION, LIBRARY, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([AFDO_NEED],
  [AFDO_LIBRARY([$1], [$2], [$3], [debian="$debian $4" fedora="$fedora $5"])])

debian= fedora=
AC_CHECK_HEADERS([libiberty/libiberty.h], [header=libiberty/demangle.h],
  [header=demangle.h])
AFDO_NEED([$header], [xmalloc], [iberty], [libiberty-dev], [binutils-devel])
AFDO_NEED([libelf.h], [elf_begin], [elf], [libelf-dev], [elfutils-libelf-devel])
AFDO_NEED([elfutils/libdw.h], [dwarf_begin], [dw], [libdw-dev], [elfutils-devel])
AFDO_NEED([zstd.h], [ZSTD_decompressStream], [zstd], [libzstd-dev],
  [libzstd-devel])
AS_IF([test -n "$debian"],
  [AC_MSG_ERROR([libraries are missing.
  On Debian, install$debian
  On Fedora or RHEL, install$fedora])])

dnl The function is new in Zydis 4.
zydis="no (--without-zydis)"
AS_IF([test "$with_zydis" != no],
  [AFDO_LIBRARY([Zydis/Zydis.h], [ZydisDecoderDecodeFull], [Zydis],
    [zydis="no; for x86-64, install libzydis-dev or zydis-devel, version 4"
     AS_IF([test "$with_zydis" = yes],
       [AC_MSG_ERROR([Zydis 4 is missing; install libzydis-dev or zydis-devel])])],
    [zydis=yes
     AC_DEFINE([HAVE_ZYDIS], [1], [Define if Zydis can decode x86 code.])])])

dnl The function is new in OpenCSD 1.2, which knows ETE.
opencsd="no (--without-opencsd)"
AS_IF([test "$with_opencsd" != no],
  [AFDO_LIBRARY([opencsd/c_api/opencsd_c_api.h], [ocsd_dt_get_decode_stats],
    [opencsd_c_api],
    [opencsd="no; install libopencsd-dev or opencsd-devel to read ETM traces"
     AS_IF([test "$with_opencsd" = yes],
       [AC_MSG_ERROR([OpenCSD is missing; install libopencsd-dev or opencsd-devel])])],
    [opencsd=yes
     AC_DEFINE([HAVE_OPENCSD], [1], [Define if OpenCSD can decode traces.])])])

AC_ARG_WITH([plugin-gcc],
  [AS_HELP_STRING([--with-plugin-gcc=CC],
    [build the GCC plugin for the compiler CC; the default is $CC, if it can
     load plugins])])

dnl In a cross build, $CC runs on another machine than the plugin would.
AS_CASE([$with_plugin_gcc:$cross_compiling],
  [no:* | :yes], [PLUGIN_GCC= plugin="no (see --with-plugin-gcc)"],
  [yes:* | :*], [PLUGIN_GCC=$CC],
  [PLUGIN_GCC=$with_plugin_gcc])
AS_IF([test -n "$PLUGIN_GCC"],
  [AC_MSG_CHECKING([whether $CXX can build a plugin for $PLUGIN_GCC])
   AC_LANG_PUSH([C++])
   afdo_saved_CPPFLAGS=$CPPFLAGS
   CPPFLAGS="$CPPFLAGS -I`$PLUGIN_GCC -print-file-name=plugin`/include"
   AC_PREPROC_IFELSE(
     [AC_LANG_DEFINES_PROVIDED[#include "$srcdir/gcc-plugin/gcc_api.h"]],
     [plugin="for $PLUGIN_GCC"
      AC_MSG_RESULT([yes])],
     [plugin="no; it needs GCC 12 to 17, g++, and gcc-N-plugin-dev or gcc-plugin-devel"
      PLUGIN_GCC=
      AC_MSG_RESULT([no])])
   CPPFLAGS=$afdo_saved_CPPFLAGS
   AC_LANG_POP([C++])
   AS_IF([test -z "$PLUGIN_GCC" && test -n "$with_plugin_gcc"],
     [AC_MSG_ERROR([GCC plugin: $plugin])])])
AC_SUBST([PLUGIN_GCC])

dnl These are needed only at run time, and only fill in the summary.
AC_CHECK_PROG([have_qemu], [qemu-aarch64], [yes], [no; install qemu-user])
AC_CHECK_PROG([have_runtest], [runtest], [yes], [no; install dejagnu])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([$PACKAGE_STRING is configured.

  Installation prefix:           $prefix
  Compiler:                      $CC $CFLAGS $WERROR
  Cross-compiling:               $cross_compiling
  x86 decoding (Zydis):          $zydis
  ETM traces (OpenCSD):          $opencsd
  GCC plugin:                    $plugin
  QEMU, for the emulated PMU:    $have_qemu
  DejaGnu, for make check:       $have_runtest
])
