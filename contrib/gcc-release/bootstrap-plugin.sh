# shellcheck shell=bash disable=SC2154
# The steps that "bootstrap" adds for the plugin.  It sets the variables.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.
#
# Tags match only in the release that made them, so the compiler to sample is
# the second stage, which the first one tags.  GCC's Makefile gives it little to
# do before the last stage: only the target libraries.  So it also rehearses a
# part of the last stage, which is then thrown away.

# One in so many of the compiler's objects is rehearsed.  That is some minutes
# of work, about as much as the target libraries are.
rehearsed_share=8

# Add to GCC's fragment the options of the two stages.
add_plugin_options() {
  cat >> "$hooks/afdo.mk" <<EOF
STAGEautoprofile_CFLAGS := \$(filter-out -gtoggle,\$(STAGEautoprofile_CFLAGS)) \\
  -g1 -fplugin=$hooks/stage1/afdo.so -fplugin-arg-afdo-train
AFDO_FLAGS = -fplugin=$hooks/stageautoprofile/afdo.so \\
  -fplugin-arg-afdo-profile=$hooks/gcc.afdo \\
  -fplugin-arg-afdo-report=$hooks/matches -Wno-missing-profile
STAGEautofeedback_CFLAGS += -specs=$hooks/last-stage.specs \$(AFDO_FLAGS)
EOF

  # GCC's rules add -fauto-profile where no variable can take it away.
  printf '*self_spec:\n+ %%<fauto-profile=*\n' > "$hooks/last-stage.specs"
}

# Build the stage $1, and then a plugin for its compiler.
build_stage_and_plugin() {
  local work=$hooks/plugin-build headers
  [ ! -f "$hooks/$1/afdo.so" ] || return 0

  gcc_make "$1-bubble"
  rm -rf "$work"
  gcc_make "all-$1-gcc" "TARGET-$1-gcc=install-plugin" "DESTDIR=$work/gcc"
  headers=$(find "$work/gcc" -path '*/plugin/include')
  (cd "$work" && "$here/../../configure" --quiet --without-plugin-gcc &&
    make -s -j"$jobs" plugin PLUGIN_GCC="$folder/build/gcc/xgcc" \
      PLUGIN_HOME="${headers%/include}") 9<&- ||
    fail "the plugin could not be built for $1; mend the cause, or give --stock"
  install -D "$work"/gcc-plugin/*/*/afdo.so "$hooks/$1/afdo.so"
}

# Record the second stage as it builds the host libraries, the generators and
# some objects of the last.  If there is an lto1, it links the generators.
rehearse() (
  local objects lto=
  mkdir -p "$hooks/rehearsal"
  cd "$hooks/rehearsal" || exit
  [ ! -f perf.data ] || return 0

  gcc_make stageautoprofile-start
  objects=$(cd "$folder/build/gcc" && printf '%s\n' ./*.o c/*.o cp/*.o |
    sed 's,^\./,,' | grep -v '^insn-\|^crt\|checksum\|\*' |
    awk -v share=$rehearsed_share 'NR % share == 0' | xargs)
  [ ! -s "$folder/build/gcc/lto1" ] || lto='-flto -ffat-lto-objects'

  # Otherwise each library would start the stage, and all at once.
  gcc_make stageautofeedback-start
  recorder=$hooks/record gcc_make all-stageautofeedback-gcc \
    "TARGET-stageautofeedback-gcc=$objects" "AFDO_FLAGS=$lto"
)

# Do all that comes before the last stage.  What is done already is skipped.
prepare_last_stage() {
  [ ! -f "$hooks/gcc.afdo" ] || return 0
  build_stage_and_plugin stage1
  build_stage_and_plugin stageautoprofile
  rehearse
  gcc_make distclean-stageautofeedback
  "$hooks/convert" "$hooks/gcc.afdo"
}

# Show what the profile holds, and fail unless its tags were found again.
report_plugin() {
  local tagged
  echo "bootstrap: gcc.afdo: $("$hooks/bootstrap-hook" "$hooks/gcc.afdo")"
  tagged=$(grep -cs '"match":"blocks"' "$hooks/matches") ||
    fail "the last stage found none of its functions in $hooks/gcc.afdo"
  echo "bootstrap: $tagged functions were compiled with counts by block"
}
