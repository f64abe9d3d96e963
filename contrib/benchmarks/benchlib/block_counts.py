# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The block counts that GCC ends up with, against instrumented PGO's.

They come from GCC's dumps.  A block is known by where its last statement is
in the source, and all the copies of it are added up, so builds can be compared
that have split and inlined differently.
"""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import measures
from .subject import Subject
from .table import markdown, number

FUNCTION = re.compile(r"[^\s;][^(]*?([^\s(.]+)[^\s(]* \(.*\)$")
BLOCK = re.compile(r";; +basic block \d+, loop depth \d+"
                   r"(?:, count (\d+) \((?!estimated locally))?")
STATEMENT = re.compile(r" +\[([^\] ]+:\d+:\d+)[^\]]*\] (?!# DEBUG|goto|//)")

# By the place of a block.
Counts = dict[str, int]


def parse_dump(lines: Iterable[str]) -> Counter[tuple[str, str]]:
    """Return the counts in LINES, by function and place."""
    counts: Counter[tuple[str, str]] = Counter()
    function, count, place = "", 0, ""
    for line in [*lines, ";; basic block 0, loop depth 0"]:
        heading, block = FUNCTION.match(line), BLOCK.match(line)
        if (heading or block) and place and count:
            counts[function, place] += count
        if heading:
            function, count, place = line, 0, ""
        elif block:
            count, place = int(block[1] or 0), ""
        elif "{CLOBBER" not in line and (statement := STATEMENT.match(line)):
            place = statement[1].rpartition("/")[2]
    return counts


class BlockCounts:
    """Those that the build in FOLDER of SUBJECT got from OPTIONS.

    DUMP names the pass that reads the profile.
    """

    def __init__(self, subject: Subject, folder: Path, options: Sequence[str],
                 dump: str) -> None:
        def make(work: Path) -> None:
            for path in [*folder.glob("*.gcda"), *folder.glob("*.afdo")]:
                shutil.copy(path, work)
            # With -flto, compiling ends soon after the dump.
            subject.toolchain.compile(
                subject.program, subject.tree,
                [*subject.options, *options, "-flto",
                 f"-fdump-ipa-{dump}-blocks-details-lineno"], work)
            found: Counter[tuple[str, str]] = Counter()
            for path in work.glob(f"*i.{dump}"):
                unit = parse_dump(path.read_text("latin-1").splitlines())
                # PGO counts each unit's copy of an inline function apart.
                found = found + unit if dump == "profile" else found | unit
            counts: Counter[str] = Counter()
            owners: dict[str, str] = {}
            for (heading, place), count in found.most_common():
                counts[place] += count
                owners.setdefault(place, FUNCTION.sub(r"\1", heading))
            for path in work.iterdir():
                path.unlink()
            (work / "counts.json").write_text(json.dumps([counts, owners]))

        work = subject.cache.step(f"{subject.name}/block-counts",
                                  [folder, dump, options], make)
        self.counts: Counts
        self.owners: dict[str, str]
        self.counts, self.owners = json.loads(
            (work / "counts.json").read_text())

    def overlap(self, exact: "BlockCounts") -> float:
        return measures.overlap(self.counts, exact.counts)

    def shortfalls(self, exact: "BlockCounts", rows: int = 8) -> str:
        """Return a table of the functions that lose the most overlap."""
        total, exact_total = (sum(side.counts.values()) or 1
                              for side in (self, exact))
        losses: dict[str, list[tuple[float, str]]] = {}
        for place, owner in (self.owners | exact.owners).items():
            error = (self.counts.get(place, 0) / total
                     - exact.counts.get(place, 0) / exact_total)
            losses.setdefault(owner, []).append((abs(error) / 2, place))
        ranked = sorted(
            ((sum(loss for loss, _ in blocks), max(blocks)[1], name)
             for name, blocks in losses.items()), reverse=True)
        return markdown(
            ["Function", "Worst block", "Its count", "PGO's", "Overlap lost"],
            [[name[:60], place, str(self.counts.get(place, 0)),
              str(exact.counts.get(place, 0)), number(loss, 4)]
             for loss, place, name in ranked[:rows]], 2)
