# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""What binutils say about a linked program."""

import bisect
import re
from pathlib import Path
from typing import NamedTuple

from .process import run

SECTION = re.compile(r"^ *\[ *\d+\] (\S+) +PROGBITS +\w+ (\w+) (\w+) .. +\w*X",
                     re.MULTILINE)
FUNCTION = re.compile(r"^ *\d+: (\w+) +(\w+) FUNC +\w+ +\w+ +\d+ (.+)$",
                      re.MULTILINE)
SEGMENT = re.compile(r"^ *LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", re.MULTILINE)
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t", re.MULTILINE)


def code_sections(path: Path) -> list[tuple[str, int]]:
    """Return the name and size of each section of PATH that holds code."""
    return [(name, int(size, 16)) for name, _, size
            in SECTION.findall(run(["readelf", "-SW", path]))]


def text_size(path: Path) -> int:
    """Return how many bytes of code PATH has."""
    return sum(size for _, size in code_sections(path))


class Segment(NamedTuple):
    offset: int
    address: int
    size: int


def code_segment(path: Path) -> Segment:
    """Return the part of PATH that is mapped as code."""
    fields, = SEGMENT.findall(run(["readelf", "-lW", path]))
    return Segment(*(int(field, 16) for field in fields))


def code_bytes(path: Path) -> list[bytes]:
    """Return the contents of each section of PATH that holds code."""
    data = path.read_bytes()
    return [data[int(offset, 16):][:int(size, 16)] for _, offset, size
            in SECTION.findall(run(["readelf", "-SW", path]))]


def build_id(path: Path) -> str:
    """Return the build ID of PATH, in hexadecimal."""
    return run(["readelf", "-n", path]).partition("Build ID:")[2].split()[0]


def instruction_addresses(objdump: str, path: Path) -> list[int]:
    """Return where each instruction of PATH starts, in order."""
    listing = run([objdump, "-d", "--no-show-raw-insn", path])
    return sorted(int(text, 16) for text in INSTRUCTION.findall(listing))


class Functions:
    """The functions of a program, by address."""

    def __init__(self, path: Path) -> None:
        symbols = FUNCTION.findall(run(["readelf", "-sW", path]))
        self.extents = sorted((int(start, 16), int(size, 0), name)
                              for start, size, name in symbols)
        self.starts = [start for start, _, _ in self.extents]

    def name_at(self, address: int) -> str:
        """Name the function at ADDRESS.  Clones count as their origin."""
        index = bisect.bisect_right(self.starts, address) - 1
        start, size, name = self.extents[max(index, 0)]
        if not start <= address < start + size:
            return "(stubs)"
        return str(name).partition(".")[0]


def demangle(names: list[str]) -> list[str]:
    """Return NAMES as the source spells them, without parameters."""
    return run(["c++filt", "--no-params", *names]).splitlines()
