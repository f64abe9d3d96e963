# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""A seeded edit of a third of a program's hot functions.

Each function that is picked gains a comment and up to four tests of a flag
that is never set, at the start of its body and of blocks within it.  That
moves its lines and changes its control flow.  Half of the local ones are also
renamed.
"""

import random
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from . import elf, pmu
from .process import Failure, run
from .subject import Subject

# The hot functions are the fewest that execute this share of the program.
HOT_SHARE = 0.99

PRELUDE = """\
#ifndef SEEDED_EDIT
#define SEEDED_EDIT
__attribute__ ((weak)) int seeded_edit;
#endif
"""

# A line after which a statement can be added.
OPENS_BLOCK = re.compile(r"\s*(\} *)?(if|else|for|while|do)\b.*\{\s*$")
LONE_BRACE = re.compile(r"\s*\{\s*$")
CONTROL = re.compile(r"\s*(if|else|for|while|do)\b")


class Function(NamedTuple):
    path: Path
    line: int
    symbol: str


def hot_functions(subject: Subject, counts: Path) -> list[Function]:
    """Return those of SUBJECT, by the exact COUNTS of its plain build."""
    binary = subject.plain()
    functions = elf.Functions(binary)
    executed: Counter[str] = Counter()
    for address, count in pmu.read_exact_counts(counts).items():
        executed[functions.name_at(address)] += count.executions

    hot, left = set(), HOT_SHARE * executed.total()
    for name, executions in executed.most_common():
        if left > 0:
            hot.add(name)
        left -= executions

    found = {}
    for start, _, symbol in functions.extents:
        name = symbol.partition(".")[0]
        if name in hot and name not in found and ".cold" not in symbol:
            # The last place is that of the outermost function.
            place = run(["addr2line", "-i", "-e", binary, hex(start)]).split(
                "\n")[-2].split()[0]
            path, _, line = place.rpartition(":")
            if line.isdigit() and Path(path).is_relative_to(subject.tree):
                found[name] = Function(Path(path), int(line), name)
    return sorted(found.values())


def openings(lines: list[str], first: int) -> list[int]:
    """Return where blocks open in the function whose heading is at FIRST."""
    found: list[int] = []
    depth = 0
    for index in range(first, len(lines)):
        line = re.sub(r"//.*|/\*.*?\*/|'(\\.|[^'])'|\"(\\.|[^\"])*\"", "",
                      lines[index])
        if (line.rstrip().endswith("{") if depth == 0 else
                OPENS_BLOCK.match(line) or LONE_BRACE.match(line)
                and CONTROL.match(lines[index - 1])):
            found.append(index)
        depth += line.count("{") - line.count("}")
        if depth <= 0 and "}" in line:
            break
    return found


def edit_file(path: Path, functions: list[Function], local: set[str],
              chance: random.Random) -> None:
    """Edit the FUNCTIONS of PATH.  Those named in LOCAL may be renamed."""
    lines = path.read_text(encoding="latin-1").splitlines(keepends=True)
    added: dict[int, str] = {}
    renames = ""
    for function in functions:
        places = openings(lines, function.line - 1)
        for index in places[:1] + chance.sample(places[1:],
                                                min(len(places[1:]), 3)):
            added[index] = (
                "/* An edit.  */\n" * chance.randint(1, 4)
                + f"if (seeded_edit > {index})\n  seeded_edit = {index};\n")
        if function.symbol in local and chance.random() < 0.5:
            renames += f"#define {function.symbol} renamed_{function.symbol}\n"
    path.write_text(PRELUDE + renames + "".join(
        line + added.get(index, "") for index, line in enumerate(lines)),
        encoding="latin-1")


def edited_tree(subject: Subject, counts: Path, seed: int) -> Path:
    """Return a copy of SUBJECT's tree with the edit for SEED."""
    def make(folder: Path) -> None:
        chance = random.Random(seed)
        hot = hot_functions(subject, counts)
        if not hot:
            raise Failure(f"{subject.name}: found no hot function to edit")
        chosen = chance.sample(hot, (len(hot) + 2) // 3)
        local = {line.split()[-1].partition(".")[0]
                 for line in run(["nm", subject.plain()]).splitlines()
                 if " t " in line and " _Z" not in line}
        local -= {line.split()[-1]
                  for line in run(["nm", "-g", subject.plain()]).splitlines()}

        shutil.copytree(subject.tree, folder / "tree", symlinks=True)
        for path in sorted({function.path for function in chosen}):
            edit_file(folder / "tree" / path.relative_to(subject.tree),
                      [one for one in chosen if one.path == path],
                      local if path.suffix == ".c" else set(), chance)
        (folder / "edited").write_text(
            "".join(f"{function.symbol}\n" for function in chosen))

    return subject.cache.step(f"{subject.name}/edited", [counts, seed],
                              make) / "tree"
