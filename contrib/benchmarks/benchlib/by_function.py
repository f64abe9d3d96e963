# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Which functions account for the difference between two builds."""

from collections import Counter

from . import elf, pmu
from .gain_report import Build, Trial
from .table import markdown, number

ROWS_AT_EACH_END = 12


def _by_function(build: Build) -> tuple[Counter[str], Counter[str]]:
    """Return the taken branches and the instructions of each function."""
    functions = elf.Functions(build.binary)
    taken: Counter[str] = Counter()
    executed: Counter[str] = Counter()
    for address, count in pmu.read_exact_counts(build.counts).items():
        name = functions.name_at(address)
        taken[name] += count.taken
        executed[name] += count.executions
    taken["(libraries)"] = int(build.costs["taken_branches"]) - taken.total()
    executed["(libraries)"] = (int(build.costs["instructions"])
                               - executed.total())
    return taken, executed


def comparison(trial: Trial, one: str, other: str) -> str:
    """List where the variant ONE takes most more, and most fewer, branches.

    Inlining moves work between functions, so a loss in one row may be the
    gain in another.  The instruction counts show when it is.
    """
    taken, executed = _by_function(trial.builds[one])
    other_taken, other_executed = _by_function(trial.builds[other])
    names = sorted(taken | other_taken,
                   key=lambda name: (other_taken[name] - taken[name], name))
    del names[ROWS_AT_EACH_END:-ROWS_AT_EACH_END]
    rows = [[shown[-60:], *(number(count / 1000, 0) for count in (
        taken[name] - other_taken[name], taken[name], other_taken[name],
        executed[name], other_executed[name]))]
        for name, shown in zip(names, elf.demangle(names))]
    header = ["Function (thousands)", "Excess", f"Taken, {one}", other,
              f"Instructions, {one}", other]
    return "\n".join([f"### {trial.program}, {trial.configuration}\n",
                      *(f"- {name}: {trial.builds[name].binary}"
                        for name in (one, other)), "", markdown(header, rows)])
