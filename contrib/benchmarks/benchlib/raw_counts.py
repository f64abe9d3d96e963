# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""What a capture says without inference, as perf reads it.

Nothing of ours takes part, so these counts are a fair baseline.
"""

import re
from collections import Counter
from pathlib import Path

from .measures import Range
from .process import Failure, run

MAPPING = re.compile(
    r"PERF_RECORD_MMAP2 \S+ \[(\w+)\((\w+)\) @ (\w+) .*\]: r-x. (.*)")
STACK_ENTRY = re.compile(r"0x(\w+)/0x(\w+)/")


def parse_script(text: str, name: str) -> list[Range]:
    """Return the ranges in perf script's TEXT, by offset in the file NAME.

    Code ran straight from each branch's target to the next branch.  A plain
    sample is a range of one address.  There is only one process.
    """
    mapping = None
    seen: Counter[tuple[str, str]] = Counter()
    for line in text.splitlines():
        if found := MAPPING.search(line):
            if Path(found[4]).name == name:
                mapping = [int(field, 0) for field in found.groups()[:3]]
        elif newest_first := STACK_ENTRY.findall(line):
            seen.update((older[1], newer[0]) for newer, older
                        in zip(newest_first, newest_first[1:]))
        elif re.fullmatch(r" *[0-9a-f]+ *", line):
            seen[line, line] += 1
    if mapping is None:
        raise Failure(f"perf script shows no mapping of {name}")

    start, size, offset = mapping
    ranges = ((int(first, 16) - start, int(last, 16) - start, count)
              for (first, last), count in seen.items())
    return [(first + offset, last + offset, count)
            for first, last, count in ranges if 0 <= first <= last < size]


def read_ranges(capture: Path, binary: Path, has_stacks: bool) -> list[Range]:
    """Return the ranges of CAPTURE, by offset in BINARY."""
    return parse_script(
        run(["perf", "script", "--show-mmap-events", "-i", capture,
             "-F", "brstack" if has_stacks else "ip"]), binary.name)
