# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""What a capture of one process says without inference, as perf reads it.

Nothing of ours takes part, so these counts are a fair baseline.
"""

import re
from collections import Counter
from pathlib import Path

from .measures import Range
from .process import Failure, run

# The source and target of each taken branch, the newest first.
Stack = list[tuple[int, int]]

MAPPING = re.compile(
    r"PERF_RECORD_MMAP2 \S+ \[(\w+)\((\w+)\) @ (\w+) .*\]: r-x. (.*)")
STACK_ENTRY = re.compile(r"0x(\w+)/0x(\w+)/")
LONE_ADDRESS = re.compile(r"^ *([0-9a-f]+) *$", re.MULTILINE)


class Script:
    """The TEXT of perf script, with addresses as offsets in the file NAME."""

    def __init__(self, text: str, name: str) -> None:
        mappings = [fields for *fields, path in MAPPING.findall(text)
                    if Path(path).name == name]
        if len(mappings) != 1:
            raise Failure(f"perf script shows {len(mappings)} mappings of "
                          f"{name}, not one")
        start, size, offset = (int(field, 0) for field in mappings[0])
        self.text = text
        self.bias = start - offset
        self.mapped = range(offset, offset + size)

    def _stacks(self) -> list[Stack]:
        return [[(int(source, 16) - self.bias, int(target, 16) - self.bias)
                 for source, target in entries]
                for entries in map(STACK_ENTRY.findall, self.text.splitlines())
                if entries]

    def whole_stacks(self) -> list[Stack]:
        """Return the stacks that never leave the file."""
        return [stack for stack in self._stacks()
                if all(end in self.mapped for ends in stack for end in ends)]

    def ranges(self) -> list[Range]:
        """Return the runs from each branch's target to the next branch.

        A plain sample is a range of one address.
        """
        seen = Counter((older[1], newer[0]) for stack in self._stacks()
                       for newer, older in zip(stack, stack[1:]))
        for text in LONE_ADDRESS.findall(self.text):
            offset = int(text, 16) - self.bias
            seen[offset, offset] += 1
        return [(first, last, count) for (first, last), count in seen.items()
                if first in self.mapped and last in self.mapped
                and first <= last]


def read(capture: Path, binary: Path, has_stacks: bool) -> Script:
    """Return what perf makes of the samples of BINARY in CAPTURE."""
    return Script(run(["perf", "script", "--show-mmap-events", "-i", capture,
                       "-F", "brstack" if has_stacks else "ip"]), binary.name)
