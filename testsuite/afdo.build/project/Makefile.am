lib_LTLIBRARIES = libcount.la
libcount_la_SOURCES = count.c
check_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libcount.la
TESTS = program
