#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Measure what a profile does for GCC itself.

With --cross, build cc1 for an AArch64 host, sample it with emulated SPE, build
it again with the profile, and count what it executes on other files.

With --bootstrap, compare the last two stages of contrib/gcc-release/bootstrap.
The one before the last is the same compiler, built with plain -O2.
"""

import argparse
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchlib import elf, options, pmu
from benchlib.cache import Cache, digest_files
from benchlib.cc1 import CrossBuilder, Unit, compilation
from benchlib.plugin import make_plugin, plugin_options
from benchlib.process import Failure, Workload, run, time_workload
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain

TRAIN = [Unit("lua", "src/lparser.c"), Unit("lua", "src/lstrlib.c"),
         Unit("lua", "src/ltable.c"), Unit("expat", "expat/lib/xmlrole.c")]
TEST = {"cc1": [Unit("bzip2", "blocksort.c"), Unit("bzip2", "decompress.c"),
                Unit("bzip2", "compress.c")],
        "cc1plus": [Unit("minisat", "minisat/core/Solver.cc"),
                    Unit("jsoncpp", "src/lib_json/json_writer.cpp")]}

# One in so many branches is sampled.
SPE_PERIOD = 512

CROSS_VARIANTS = ("ours", "plugin")
STAGES = {"plain": "prev-gcc", "ours": "gcc"}

# For each build of a compiler, its figures by name.
Results = dict[str, dict[str, float]]


class Bench:
    def __init__(self, arguments: argparse.Namespace, gcc: str) -> None:
        self.arguments = arguments
        self.cache = Cache(arguments.work)
        self.toolchain = Toolchain(gcc)
        self.emulator = pmu.Emulator(
            options.our_tool(arguments.build, "emulated-pmu"), self.cache)

    def runs(self, cc1: Path, units: Sequence[Unit]) -> list[Workload]:
        return [compilation(self.cache, self.toolchain, cc1, unit)
                for unit in units]

    def emulate(self, cc1: Path, units: Sequence[Unit],
                recording: Sequence[str] = ()) -> list[Path]:
        with ThreadPoolExecutor(self.arguments.jobs) as pool:
            return list(pool.map(
                lambda workload: self.emulator.run(workload, recording),
                self.runs(cc1, units)))

    def profile(self, cc1: Path) -> Path:
        """Return the profile of CC1 at work on the training files."""
        def make(folder: Path) -> None:
            run([afdo_create, f"--binary={cc1}", f"--gcov={folder}/cc1.afdo",
                 f"--report={folder}/report.json", *captures])

        afdo_create = options.our_tool(self.arguments.build, "afdo_create")
        captures = [folder / "perf.data" for folder in self.emulate(
            cc1, TRAIN, ["--record=spe", f"--period={SPE_PERIOD}"])]
        key = [digest_files([afdo_create]), captures]
        return self.cache.step("cc1/profile", key, make) / "cc1.afdo"

    def count(self, builds: Mapping[str, Path],
              units: Sequence[Unit]) -> Results:
        """Count what BUILDS execute on UNITS.  All must write the same."""
        results: Results = {}
        outputs = set()
        for variant, cc1 in builds.items():
            folders = self.emulate(cc1, units)
            totals = [pmu.read_totals(folder) for folder in folders]
            outputs.add(digest_files(folder / "output" for folder in folders))
            if len(outputs) > 1:
                raise Failure(f"{cc1} writes other code than the plain build")
            results[variant] = {
                "Instructions, M":
                    sum(t["instructions"] for t in totals) / 1e6,
                "Taken branches, M":
                    sum(t["taken_branches"] for t in totals) / 1e6,
                "Text, kB": elf.text_size(cc1) / 1e3}
        return results

    def time(self, builds: Mapping[str, Path], units: Sequence[Unit],
             results: Results) -> None:
        """Add to RESULTS the best times of BUILDS, which take turns."""
        runs = {variant: self.runs(cc1, units)
                for variant, cc1 in builds.items()}
        rounds = [{variant: [time_workload(each) for each in workloads]
                   for variant, workloads in runs.items()}
                  for _ in range(self.arguments.rounds)]
        for variant in builds:
            results[variant]["Time, ms"] = 1e3 * sum(
                map(min, zip(*(times[variant] for times in rounds))))


def measure_cross(arguments: argparse.Namespace) -> dict[str, Results]:
    bench = Bench(arguments, options.compiler("aarch64"))
    builder = CrossBuilder(bench.cache, arguments.cross, bench.toolchain,
                           arguments.libraries, arguments.jobs)

    # Tags do not change the code, so one build serves all variants.
    plugin = make_plugin(arguments.build, bench.toolchain)
    builds = {"plain": builder.build(
        "plain", ["-g", *plugin_options(plugin, "train")])}
    profile = bench.profile(builds["plain"])
    uses = {"ours": [f"-fauto-profile={profile}"],
            "plugin": plugin_options(plugin, f"profile={profile}")}
    for variant in arguments.variants:
        builds[variant] = builder.build(variant, uses[variant])
    return {"cc1": bench.count(builds, TEST["cc1"])}


def measure_bootstrap(arguments: argparse.Namespace) -> dict[str, Results]:
    def keep(stage: Path) -> Path:
        def make(folder: Path) -> None:
            shutil.copy(stage, folder)

        key = digest_files([stage])
        return bench.cache.step("cc1/stage", key, make) / stage.name

    bench = Bench(arguments, arguments.gcc)
    results = {}
    for name, units in TEST.items():
        builds = {variant: keep(arguments.bootstrap / "build" / stage / name)
                  for variant, stage in STAGES.items()}
        results[name] = bench.count(builds, units)
        bench.time(builds, units, results[name])
    return results


def table(results: Mapping[str, Results]) -> str:
    """Show each figure of the plain builds, and the others' ratios to it."""
    variants = list(next(iter(results.values())))
    rows = [[name, figure, number(plain, 0),
             *(number(builds[variant][figure] / plain, 3)
               for variant in variants[1:])]
            for name, builds in results.items()
            for figure, plain in builds["plain"].items()]
    return markdown(["Compiler", "Figure", *variants], rows, text_columns=2)


def main() -> None:
    parser = options.new_parser(__doc__)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--cross", type=Path, metavar="GCC-SOURCES")
    job.add_argument("--bootstrap", type=Path, metavar="FOLDER")
    parser.add_argument("--gcc", default="gcc", metavar="CC",
                        help="with --bootstrap, an installed GCC of that "
                             "release, to preprocess the files (%(default)s)")
    parser.add_argument("--libraries", type=Path, default=Path("/"),
                        metavar="DIR",
                        help="where arm64's libgmp-dev, libmpfr-dev and "
                             "libmpc-dev are unpacked (%(default)s)")
    options.add_selection(parser, "--variants", CROSS_VARIANTS)
    options.add_jobs(parser)
    parser.add_argument("--rounds", type=options.positive, default=10,
                        metavar="N", help="how often to time each run")
    arguments = parser.parse_args()

    results = (measure_cross if arguments.cross
               else measure_bootstrap)(arguments)
    print(table(results), end="")
    options.write_json(arguments, results)


if __name__ == "__main__":
    options.run_benchmark(main)
