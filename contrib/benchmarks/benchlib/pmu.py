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


class Sampling(NamedTuple):
    """The emulator's SOURCE, which with OPTIONS samples from a TOTAL."""

    source: str
    total: str
    options: tuple[str, ...] = ()


# Each source of samples, as ideal hardware has it.
SOURCES = {"spe": Sampling("spe", "branches"),
           "stacks": Sampling("branch-stack", "taken_branches"),
           "samples": Sampling("samples", "instructions")}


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
            command: Command = [
                self.path, *([f"--output={capture}"] if options else []),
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

    def record(self, workload: Workload, sampling: Sampling,
               samples: int) -> Path:
        """Take about so many SAMPLES of WORKLOAD."""
        total = read_totals(self.run(workload))[sampling.total]
        period = max(2, round(total / samples))
        return self.run(workload, [
            f"--record={sampling.source}", f"--period={period}",
            *(option.format(two_periods=2 * period)
              for option in sampling.options)])
