# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Counting and sampling with the emulated PMU."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .cache import Cache, digest_files
from .process import FIXED_ENVIRONMENT, Command, Workload, redirected, run

# The option that makes the emulator write what perf writes to a pipe.
PIPE_FORM = "--output=-"

# SPE's longer periods are multiples of this.
SPE_PERIOD_STEP = 256

# By what share the number of samples may miss the one that a table states.
PERIOD_TOLERANCE = 0.05


class Sampling(NamedTuple):
    """The emulator's SOURCE, which with OPTIONS samples from a TOTAL."""

    source: str
    total: str
    options: tuple[str, ...] = ()


# Each source of samples.  Only SPE has a flaw, as large as real data shows.
SOURCES = {"spe": Sampling("spe", "branches", ("--bias=22",)),
           "stacks": Sampling("branch-stack", "taken_branches"),
           "samples": Sampling("samples", "instructions")}


def possible_period(sampling: Sampling, period: int) -> int:
    """Return the nearest to PERIOD that the emulator takes as it is."""
    if sampling.source != "spe" or period <= SPE_PERIOD_STEP:
        return period
    return round(period / SPE_PERIOD_STEP) * SPE_PERIOD_STEP


def plan_runs(sampling: Sampling, period: int) -> tuple[int, int]:
    """Return how many runs, at what period, sample as much as one at PERIOD.

    The longer their period, the less its rounding matters.
    """
    runs = 1
    while (abs(possible_period(sampling, runs * period) - runs * period)
           > PERIOD_TOLERANCE * runs * period):
        runs += 1
    return runs, possible_period(sampling, runs * period)


class ExactCount(NamedTuple):
    executions: int
    taken: int


def read_totals(folder: Path) -> dict[str, int]:
    """Return the totals of the run in FOLDER."""
    lines = (folder / "totals").read_text().splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def read_exact_counts(folder: Path) -> dict[int, ExactCount]:
    """Return the counts of the run in FOLDER, by address in the program."""
    lines = (folder / "counts").read_text().splitlines()
    return {int(address, 16): ExactCount(int(executions), int(taken))
            for address, executions, taken in map(str.split, lines)}


class Emulator:
    """Each run leaves a folder in CACHE with its totals, counts and output."""

    def __init__(self, path: Path, cache: Cache) -> None:
        self.path = path
        self.cache = cache
        self.identity = digest_files([path, path.with_suffix(".so")])

    def run(self, workload: Workload, options: Sequence[str] = ()) -> Path:
        """Run WORKLOAD.  With OPTIONS that record, also write perf.data."""
        def make(folder: Path) -> None:
            capture = folder / "perf.data"
            records = any(word.startswith("--record") for word in options)
            command: Command = [
                self.path, *([f"--output={capture}"] if records else []),
                *options, f"--totals={folder}/totals",
                f"--counts={folder}/counts", workload.binary,
                *workload.arguments]
            if PIPE_FORM in options:
                command = redirected(command, capture)
            (folder / "output").write_text(
                run(command, workload.folder, FIXED_ENVIRONMENT))

        key = [self.identity, workload.binary, workload.folder,
               workload.arguments, options]
        return self.cache.step(workload.name, key, make)

    def _period(self, workload: Workload, sampling: Sampling,
                samples: int) -> int:
        total = read_totals(self.run(workload))[sampling.total]
        return max(2, round(total / samples))

    def _sample(self, workload: Workload, sampling: Sampling, period: int,
                seed: int = 1) -> Path:
        return self.run(workload, [
            f"--record={sampling.source}", f"--period={period}",
            *(option.format(two_periods=2 * period)
              for option in sampling.options),
            *([f"--seed={seed}"] if seed != 1 else [])])

    def record(self, workload: Workload, sampling: Sampling,
               samples: int) -> Path:
        """Take as near to so many SAMPLES of WORKLOAD as one run can."""
        period = self._period(workload, sampling, samples)
        return self._sample(workload, sampling,
                            possible_period(sampling, period))

    def record_runs(self, workload: Workload, sampling: Sampling,
                    samples: int) -> list[Path]:
        """Take so many SAMPLES in all, from as few runs as that needs."""
        runs, period = plan_runs(sampling,
                                 self._period(workload, sampling, samples))
        return [self._sample(workload, sampling, period, seed)
                for seed in range(1, runs + 1)]
