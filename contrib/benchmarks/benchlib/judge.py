# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""What a build costs on its test, counted and timed."""

import statistics
from collections.abc import Mapping
from pathlib import Path

from . import elf, pmu
from .gain_report import COSTS, Build, Trial
from .process import Failure, Workload, say, time_in_turns


def check_output(counts: Path, reference: Path) -> None:
    """Fail unless the run in COUNTS printed what that in REFERENCE did."""
    output = (counts / "output").read_bytes()
    if not output:
        raise Failure(f"{counts}/output is empty")
    if output != (reference / "output").read_bytes():
        raise Failure(f"{counts}/output differs from {reference}/output")


def count(emulator: pmu.Emulator, test: Workload, plain: Workload) -> Build:
    """Emulate TEST, which must print what the PLAIN build does."""
    counts = emulator.run(test, ["--front-end"])
    check_output(counts, emulator.run(plain, ["--front-end"]))
    costs: dict[str, float] = {"text_size": elf.text_size(test.binary)}
    costs.update((name, total) for name, total
                 in pmu.read_totals(counts).items() if name in COSTS)
    return Build(test.binary, counts, costs)


def add_run_times(trial: Trial, tests: Mapping[str, Workload],
                  rounds: int) -> None:
    """Time the TESTS of the builds of TRIAL, unless there are no ROUNDS."""
    if rounds > 0:
        say(f"timing {trial.program}, {trial.configuration}")
        for variant, times in time_in_turns(tests, rounds).items():
            trial.builds[variant].times = times
            trial.builds[variant].costs["seconds"] = statistics.median(times)
