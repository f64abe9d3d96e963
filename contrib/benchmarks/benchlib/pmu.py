# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Counting and sampling with the emulated PMU."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .cache import digest_files
from .process import FIXED_ENVIRONMENT, run
from .subject import Subject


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
    """Each run leaves a folder with its totals, counts and output."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.identity = digest_files([path, path.with_suffix(".so")])

    def run(self, subject: Subject, name: str, binary: Path, inputs: Path,
            arguments: Sequence[str], options: Sequence[str] = ()) -> Path:
        """Run BINARY with ARGUMENTS among its INPUTS, as the step NAME."""
        def make(folder: Path) -> None:
            capture = ["-o", str(folder / "perf.data")] if options else []
            (folder / "output").write_text(run(
                [self.path, *options, *capture, f"--totals={folder}/totals",
                 f"--counts={folder}/counts", binary, *arguments],
                inputs, FIXED_ENVIRONMENT))

        key = [self.identity, binary, inputs, arguments, options]
        return subject.cache.step(f"{subject.name}/{name}", key, make)

    def test(self, subject: Subject, binary: Path) -> Path:
        """Count what BINARY, a build of SUBJECT, executes on its test."""
        return self.run(subject, "test", binary, subject.test_folder,
                        subject.program.test)

    def train(self, subject: Subject, options: Sequence[str] = ()) -> Path:
        """Run SUBJECT's plain build on its training input."""
        return self.run(subject, "train", subject.plain(),
                        subject.train_folder, subject.program.train, options)

    def record(self, subject: Subject, sampling: Sampling,
               samples: int) -> Path:
        """Take about so many SAMPLES of SUBJECT's training, in perf.data."""
        total = read_totals(self.train(subject))[sampling.total]
        period = max(2, round(total / samples))
        return self.train(subject, [
            f"--record={sampling.source}", f"--period={period}",
            *(option.format(two_periods=2 * period)
              for option in sampling.options)])
