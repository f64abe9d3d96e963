# Add up DejaGnu summaries, and fail unless tests passed and none failed.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.
#
# With -v name=NAME, the failures are shown, and the totals as NAME's.

/^(PASS|XFAIL|KFAIL):/ { passed++ }
/^(UNSUPPORTED|UNTESTED):/ { skipped++ }
/^(FAIL|XPASS|KPASS|UNRESOLVED):/ { failed++; if (name) print }

# One error takes many lines, and the closing section repeats them.
/^ERROR:/ && !errors[FILENAME]++ { failed++ }
/^ERROR:/ && name && !finished { print }

# A run that was killed leaves no closing section.
/=== afdo Summary ===/ { finished++ }

END {
  failed += ARGC - 1 - finished
  if (name)
    printf "%-28s %4d pass %4d fail %4d skip\n", name, passed, failed, skipped
  else
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
  exit (failed > 0 || passed == 0)
}
