AC_INIT([afdo-tools], [0.1])
AC_CONFIG_SRCDIR([afdo_tools/support/system.h])
AC_CONFIG_HEADERS([config.h])
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_RANLIB
AC_CHECK_TOOL([AR], [ar])
AC_CHECK_DECLS([basename(char *)])
AC_SEARCH_LIBS([sqrt], [m])
AC_SEARCH_LIBS([xmalloc], [iberty], [], [AC_MSG_ERROR([install libiberty-dev])])
AC_SEARCH_LIBS([elf_begin], [elf], [], [AC_MSG_ERROR([install libelf-dev])])
AC_SEARCH_LIBS([dwarf_begin], [dw], [], [AC_MSG_ERROR([install libdw-dev])])
AC_SEARCH_LIBS([ZSTD_decompressStream], [zstd], [], [AC_MSG_ERROR([install libzstd-dev])])
AC_SEARCH_LIBS([ZydisDecoderInit], [Zydis],
  [AC_DEFINE([HAVE_ZYDIS], [1], [Define if Zydis can decode x86 code.])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
