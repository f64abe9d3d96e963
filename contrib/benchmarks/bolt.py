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

from benchlib import converters, measures, options, pmu
from benchlib.cache import Cache, digest_files
from benchlib.gain_report import COSTS, COUNTED, PLAIN, Build, Trial
from benchlib.process import Failure, run
from benchlib.programs import PROGRAMS
from benchlib.subject import Subject
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain
from gain import SAMPLES, check_output

VARIANTS = ("perf2bolt-samples", "ours-samples", "ours-spe",
            "perf2bolt-stacks", "ours-stacks")

# BOLT moves functions only if it has the relocations, and splits them itself.
# Release 19 fails on a computed goto in a PIE.
BUILD_OPTIONS = ("-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition",
                 "-no-pie")
BOLT_OPTIONS = ("--reorder-blocks=ext-tsp", "--reorder-functions=cdsort",
                "--split-functions", "--split-all-cold")

# What llvm-bolt -v=2 says of a function with an edge that its graph lacks.
MISMATCH = re.compile("profile branches match only .*")


def find_llvm_bolt() -> Path:
    found = options.other_tool("LLVM_BOLT", "llvm-bolt-19")
    if not found:
        raise Failure("there is no llvm-bolt-19: install bolt-19, or name "
                      "another in LLVM_BOLT")
    return found


@dataclass
class Experiment:
    """A subject, and the means to sample it."""

    subject: Subject
    emulator: pmu.Emulator
    afdo_create: Path
    llvm_bolt: Path

    def _capture(self, source: str) -> Path:
        return self.emulator.record(self.subject.training(),
                                    pmu.SOURCES[source],
                                    SAMPLES[source]) / "perf.data"

    def _their_profile(self, source: str) -> Path:
        def make(folder: Path) -> None:
            # This is perf2bolt, which Debian's perf2bolt-19 is not.
            run([self.llvm_bolt, "--aggregate-only", self.subject.plain(),
                 "-p", capture, *(["-nl"] if source == "samples" else []),
                 "-o", folder / "profile.fdata"])

        capture = self._capture(source)
        return self.subject.cache.step(
            f"{self.subject.name}/perf2bolt", [self.llvm_bolt, capture],
            make) / "profile.fdata"

    def rewrite(self, profile: Path) -> Path:
        """Return what BOLT makes of PROFILE.  Its log lies beside it."""
        def make(folder: Path) -> None:
            # Its --log-file would lack the mismatches.
            run(["sh", "-c", '"$@" 2> log || ! tail log >&2', "sh",
                 self.llvm_bolt, plain, f"--data={profile}", *BOLT_OPTIONS,
                 "-v=2", "-o", plain.name], folder)

        plain = self.subject.plain()
        key = [self.llvm_bolt, BOLT_OPTIONS, plain, digest_files([profile])]
        return self.subject.cache.step(f"{self.subject.name}/bolted", key,
                                       make) / plain.name

    def build(self, variant: str) -> Path:
        """Return the binary of VARIANT.  Ours is converted afresh."""
        if variant == PLAIN:
            return self.subject.plain()
        converter, _, source = variant.partition("-")
        if converter == "perf2bolt":
            return self.rewrite(self._their_profile(source))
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
        reference = self.emulator.run(subject.test(subject.plain()))
        for variant in (PLAIN, *variants):
            binary = self.build(variant)
            counts = self.emulator.run(subject.test(binary))
            check_output(counts, reference)
            totals = pmu.read_totals(counts)
            trial.builds[variant] = Build(
                binary, counts, {cost: totals[cost] for cost in COUNTED})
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
    tools = options.our_tool(arguments.build, "afdo_create"), find_llvm_bolt()
    experiments = [
        Experiment(Subject(cache, PROGRAMS[name], toolchain, BUILD_OPTIONS),
                   emulator, *tools) for name in arguments.programs]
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
