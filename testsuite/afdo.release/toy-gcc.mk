# What bootstrap-stock.exp has in place of GCC's Makefiles: the same stages, names
# and conversions, with a busy loop for each compiler.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.
#
# Its configure sets srcdir, BUILD_CONFIG and LDFLAGS.

include $(BUILD_CONFIG:%=$(srcdir)/config/%.mk)

RECORD = $(srcdir)/gcc/config/i386/$(AUTO_PROFILE)
RECURSE = $(MAKE) -f $(CURDIR)/Makefile
PERF = false

# GCC renames the folders at each stage.
autoprofiledbootstrap: stage1-gcc/cc1plus
	mkdir -p stage2-gcc stage3-gcc
	ln -sfn stage1-gcc prev-gcc && ln -sfn stage2-gcc gcc
	cd gcc && $(RECORD) $(RECURSE) second-half
	ln -sfn stage2-gcc prev-gcc && ln -sfn stage3-gcc gcc
	$(RECURSE) all-stageautofeedback-gcc

all-stageautofeedback-gcc:
	cd gcc && $(RECURSE) cp/parser.o cp/g++spec.o

stage1-gcc/cc1plus: $(srcdir)/busy.c
	mkdir -p $(@D)
	gcc $(STAGE1_CFLAGS) -Wl,--build-id=none $(LDFLAGS) -o $@ $(srcdir)/busy.c

# The file "break" stops this stage in the middle.
first-half:
	$(WORK)
	touch $@

second-half: first-half
	test ! -f $(srcdir)/break
	touch $@

# An "object" holds the options that it would be compiled with.
ALL_COMPILERFLAGS = -O2
cp/parser.o: cc1plus.fda lto1.fda
cp/parser.o cp/g++spec.o:
	mkdir -p $(@D)
	echo $(ALL_COMPILERFLAGS) > $@

cc1plus.fda: ../stage1-gcc/cc1plus ../prev-gcc/perf.data
ifeq ($(shell cat $(srcdir)/gcc/BASE-VER),12.2.0)
	$(CREATE_GCOV) -binary $< -gcov $@ -profile ../prev-gcc/perf.data \
	  -gcov_version 1
else
	-$(PERF) buildid-list -i ../prev-gcc/perf.data | grep '/cc1plus$$' && \
	  $(CREATE_GCOV) -binary $< -gcov cc1plus_gcc.fda \
	    -profile ../prev-gcc/perf.data -profiler perf -gcov_version 3
	$(PROFILE_MERGER) cc1plus_gcc.fda --output_file $@ -gcov_version 3
endif

# No lto1 is built, as after --disable-lto.
lto1.fda: ../stage1-gcc/lto1
	$(CREATE_GCOV) -binary $< -gcov lto1_gcc.fda -profile ../prev-gcc/perf.data
	$(PROFILE_MERGER) --output_file $@
