# What bootstrap-plugin.exp has in place of GCC's Makefiles: the same stages and
# targets.  Each stage's cc1plus is a busy loop, which the host's GCC compiles.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.
#
# Its configure sets srcdir, BUILD_CONFIG and LDFLAGS.

STAGEautoprofile_CFLAGS = -O2 -g -gtoggle
STAGEautofeedback_CFLAGS = -O2
TARGET-stageautofeedback-gcc = cc1plus
include $(BUILD_CONFIG:%=$(srcdir)/config/%.mk)

RECORD = $(srcdir)/gcc/config/i386/$(AUTO_PROFILE)
LAST = stageautofeedback-gcc

# GCC renames the folders at each stage.
stage1-start stageautoprofile-start stageautofeedback-start:
	mkdir -p $(@:start=gcc) && ln -sfn $(@:start=gcc) gcc

stage1-bubble: stage1-start

stageautoprofile-bubble: stageautoprofile-start
	ln -sfn stage1-gcc prev-gcc
	cd gcc && $(RECORD) gcc $(STAGEautoprofile_CFLAGS) $(LDFLAGS) \
	  -o cc1plus $(srcdir)/busy.c
	cd gcc && mkdir -p cp && touch cp/0.o cp/1.o cp/2.o cp/3.o cp/4.o \
	  cp/5.o cp/6.o cp/7.o cp/8.o insn-attrtab.o
	mkdir -p stageautoprofile-target/libgcc
	cd stageautoprofile-target/libgcc && $(RECORD) ../../gcc/cc1plus

all-stage1-gcc all-stageautoprofile-gcc:
	test $(TARGET-$(@:all-%=%)) = install-plugin
	mkdir -p $(DESTDIR)/usr/lib/plugin/include

# In GCC's Makefile, parallel jobs race to start a stage that is not current.
all-stageautofeedback-gcc:
	test gcc -ef $(LAST)
	ln -sfn stageautoprofile-gcc prev-gcc
	$(CREATE_GCOV) -binary stage1-gcc/cc1plus -gcov gcc/cc1plus.fda \
	  -profile prev-gcc/perf.data
	prev-gcc/cc1plus
	test ! -f $(srcdir)/break
	echo $(TARGET-stageautofeedback-gcc) >> targets
	gcc $(STAGEautofeedback_CFLAGS) -fauto-profile=gcc/cc1plus.fda \
	  -o gcc/cc1plus $(srcdir)/busy.c

distclean-stageautofeedback:
	rm -rf $(LAST)

autoprofiledbootstrap:
	test ! -d $(LAST) || test -f finished
	$(MAKE) stageautofeedback-start
	$(MAKE) all-stageautofeedback-gcc
	touch finished
