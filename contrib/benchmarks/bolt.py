#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Measure what BOLT makes of our .fdata, and of perf2bolt's.

Each program is built with -O2, trained on one input, rewritten by llvm-bolt
and tested on another.  A variant is a converter and a source of samples:
  perf2bolt-samples  plain samples, all that perf2bolt 19 can take from SPE
  ours-samples       the same capture through afdo_create
  ours-spe           SPE, on AArch64 only
  perf2bolt-stacks   branch stacks
  ours-stacks        the same capture through afdo_create

LLVM_BOLT may name another llvm-bolt than Debian's release 19.
"""

import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchlib import converters, measures, options, pmu, rewriter
from benchlib.cache import Cache
from benchlib.gain_report import COSTS, COUNTED, PLAIN, Trial
from benchlib.judge import count
from benchlib.process import Failure, run
from benchlib.programs import PROGRAMS
from benchlib.subject import Subject
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain
from gain import SAMPLES

VARIANTS = ("perf2bolt-samples", "ours-samples", "ours-spe",
            "perf2bolt-stacks", "ours-stacks")

# What llvm-bolt -v=2 says of a function with an edge that its graph lacks.
MISMATCH = re.compile("profile branches match only .*")


@dataclass
class Experiment:
    """A subject, and the means to sample it."""

    subject: Subject
    emulator: pmu.Emulator
    afdo_create: Path

    def _capture(self, source: str) -> Path:
        return self.emulator.record(self.subject.training(),
                                    pmu.SOURCES[source],
                                    SAMPLES[source]) / "perf.data"

    def rewrite(self, profile: Path) -> Path:
        return rewriter.rewrite(self.subject, self.subject.plain(), profile)

    def build(self, variant: str) -> Path:
        """Return the binary of VARIANT.  Ours is converted afresh."""
        if variant == PLAIN:
            return self.subject.plain()
        converter, _, source = variant.partition("-")
        if converter == "perf2bolt":
            return self.rewrite(rewriter.aggregate(
                self.subject, self.subject.plain(), self._capture(source),
                source))
        with tempfile.TemporaryDirectory() as folder:
            profile = Path(folder, "profile.fdata")
            run([*converters.afdo_create(self.afdo_create,
                                         self.subject.plain(),
                                         self._capture(source), profile),
                 "--format=fdata"])
            return self.rewrite(profile)

    def measure(self, variants: list[str]) -> Trial:
        subject = self.subject
        trial = Trial(subject.toolchain.name, subject.program.name)
        for variant in (PLAIN, *variants):
            trial.builds[variant] = count(self.emulator,
                                          subject.test(self.build(variant)),
                                          subject.test(subject.plain()))
        return trial


def cost_table(trials: list[Trial], variants: list[str], cost: str) -> str:
    heading, unit, scale = COSTS[cost]
    rows = [[trial.program,
             number(trial.builds[PLAIN].costs[cost] / scale, 1),
             *(number(trial.ratio(name, cost), 3) for name in variants)]
            for trial in trials]
    means = (measures.geometric_mean(trial.ratio(name, cost)
                                     for trial in trials) for name in variants)
    rows.append(["mean", "", *(number(mean, 3) for mean in means)])
    return markdown([heading, f"{PLAIN}, {unit}", *variants], rows)


def mismatches(trials: list[Trial]) -> list[str]:
    """Return llvm-bolt's complaints about the profiles that we wrote."""
    return [f"{trial.program}, {variant}: {complaint}"
            for trial in trials for variant, build in trial.builds.items()
            if variant.startswith("ours")
            for complaint in MISMATCH.findall(
                (build.binary.parent / "log").read_text(errors="replace"))]


def main() -> None:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--programs", PROGRAMS)
    options.add_selection(parser, "--variants", VARIANTS)
    parser.add_argument("--gcc", metavar="CC",
                        help="the compiler, if not the one for AArch64")
    options.add_jobs(parser)
    arguments = parser.parse_args()

    cache = Cache(arguments.work)
    toolchain = Toolchain(arguments.gcc or options.compiler("aarch64"))
    variants = [name for name in arguments.variants
                if toolchain.machine == "aarch64" or name != "ours-spe"]
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    afdo_create = options.our_tool(arguments.build, "afdo_create")
    experiments = [
        Experiment(Subject(cache, PROGRAMS[name], toolchain,
                           rewriter.BUILD_OPTIONS), emulator, afdo_create)
        for name in arguments.programs]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        trials = list(pool.map(partial(Experiment.measure, variants=variants),
                               experiments))

    print("Ratios to the binary that BOLT has not rewritten.\n")
    for cost in COUNTED:
        print(cost_table(trials, variants, cost))
    options.write_json(arguments, [asdict(trial) for trial in trials])
    if complaints := mismatches(trials):
        raise Failure("\n".join(["BOLT refused some counts:", *complaints]))


if __name__ == "__main__":
    options.run_benchmark(main)
