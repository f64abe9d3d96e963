# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Each kind of input that the commands take, in three sizes."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import elf, options
from .large_captures import Capture, Captures
from .process import Command, redirected, run

SMALL, LARGE, TENFOLD = SIZES = ("small", "large", "tenfold")

STACKS_SIZE = 274e6
SPE_SIZE = 311e6

# Of the calculator, for about 32 MB of trace.
TRACED_RUNS = 400


class Input(NamedTuple):
    binary: Path
    files: list[Path]


def perf_script(capture: Path, output: Path) -> Command:
    """Return the command that prints CAPTURE for llvm-profgen to OUTPUT."""
    return redirected(["perf", "script", "--show-mmap-events", "-F",
                       "ip,brstack", "-i", capture], output)


class Inputs:
    """The small stacks are of TAGGED, a Lua, and the large ones of CC1 if that
    is given.  All that is derived from them is made afresh in SCRATCH."""

    def __init__(self, captures: Captures, tagged: Path, cc1: Capture | None,
                 scratch: Path) -> None:
        self.captures = captures
        self.tagged = tagged
        self.cc1 = cc1
        self.scratch = scratch
        self.get = cache(self._make)

    def _run(self, tool: str, *arguments: str | Path) -> None:
        run([options.our_tool(self.captures.build, tool), *arguments])

    def _capture(self, kind: str, size: str) -> Capture:
        captures, more = self.captures, ["--call-chains"] * (kind == "chains")
        source = "spe" if kind == "spe" else "stacks"
        if kind == "etm":
            return captures.trace(TRACED_RUNS // (100 if size == SMALL else 1))
        if size == SMALL:
            return captures.small(source, *more)
        if kind == "stacks":
            return self.cc1 or captures.lua(source, STACKS_SIZE)
        return captures.lua(
            source, SPE_SIZE if kind == "spe" else STACKS_SIZE / 2, *more)

    def _tenfold_profile(self, path: Path) -> None:
        """Write the sum for ten programs that differ in their symbols."""
        binary, (text,) = self.get("unsymbolized", LARGE)
        renamed = self.scratch / binary.name
        parts = [self.scratch / f"part{number}" for number in range(10)]
        for part in parts:
            run(["objcopy", f"--prefix-symbols={part.name}", binary, renamed])
            self._run("afdo_create", f"--binary={renamed}", f"--gcov={part}",
                      text)
        self._run("afdo_merge", f"--output_file={path}", *parts)

    def _preaggregated(self, size: str, path: Path) -> None:
        binary, (text,) = self.get("unsymbolized", size)
        bias = elf.code_segment(binary).address
        path.write_text("".join(
            f"{'B' if arrow else 'F'} {int(start, 16) + bias:x} "
            f"{int(end, 16) + bias:x} {count}{' 0' if arrow else ''}\n"
            for start, arrow, end, count in re.findall(
                r"(?m)^(\w{,8})-(>?)(\w{,8}):(\d+)$", text.read_text())))

    def _make(self, kind: str, size: str) -> Input:
        """KIND is a kind of capture, or a value of afdo_create's --format."""
        if size == TENFOLD and kind != "gcov":
            binary, files = self.get(kind, LARGE)
            return Input(binary, 10 * files)
        if (kind, size) == ("stacks", SMALL):
            return Input(self.tagged, self._capture(kind, size).files)
        if kind in ("stacks", "chains", "spe", "etm"):
            capture = self._capture(kind, size)
            return Input(capture.binary, capture.files)

        binary, (stacks, *_) = self.get("stacks", size)
        path = self.scratch / f"{size}.{kind}"
        if size == TENFOLD:
            self._tenfold_profile(path)
        elif kind == "script":
            run(perf_script(stacks, path))
        elif kind == "preaggregated":
            self._preaggregated(size, path)
        else:
            self._run("afdo_create", f"--binary={binary}", f"--format={kind}",
                      f"--gcov={path}", stacks)
        return Input(binary, [path])
