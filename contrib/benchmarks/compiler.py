#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Compare the compilers that some bootstraps of one GCC release have made.

Each FOLDER is a build folder of GCC, with gcc/cc1 and gcc/cc1plus in it.  The
others are judged against the first, on C and C++ that no bootstrap compiles.
All must write the same assembly.
"""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from benchlib import gain_report, options, pmu
from benchlib.cache import Cache, digest_files
from benchlib.cc1 import COMPILERS, unit_folder
from benchlib.gain_report import PLAIN, Trial
from benchlib.judge import add_run_times, count
from benchlib.process import Workload
from benchlib.toolchain import Toolchain


def keep(cache: Cache, binary: Path) -> Path:
    """Return a copy of BINARY whose name changes when its contents do."""
    def make(folder: Path) -> None:
        shutil.copy(binary, folder)

    return cache.step("gcc/stage", digest_files([binary]), make) / binary.name


def workloads(cache: Cache, toolchain: Toolchain, name: str,
              folders: Sequence[Path]) -> dict[str, Workload]:
    """Return the test of the compiler NAME from each of FOLDERS."""
    arguments = COMPILERS[name].test
    unit = unit_folder(cache, toolchain, arguments[-1])
    return {variant: Workload("gcc/test", keep(cache, folder / "gcc" / name),
                              unit, arguments)
            for variant, folder in zip([PLAIN, *map(str, folders[1:])],
                                       folders)}


def main() -> None:
    parser = options.new_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--gcc", default="gcc", metavar="CC",
                        help="an installed GCC of that release, whose headers "
                             "the units get (%(default)s)")
    options.add_rounds(parser)
    options.add_jobs(parser)
    arguments = parser.parse_args()

    cache = Cache(arguments.work)
    toolchain = Toolchain(arguments.gcc)
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    trials = []
    for name in COMPILERS:
        runs = workloads(cache, toolchain, name, arguments.folders)
        with ThreadPoolExecutor(arguments.jobs) as pool:
            builds = {variant: pool.submit(count, emulator, run, runs[PLAIN])
                      for variant, run in runs.items()}
        trials.append(Trial(f"GCC {toolchain.release}", name, {
            variant: build.result() for variant, build in builds.items()}))
        add_run_times(trials[-1], runs, arguments.rounds)
    print(gain_report.tables(trials, list(trials[0].builds)))
    options.write_json(arguments, [asdict(trial) for trial in trials])


if __name__ == "__main__":
    options.run_benchmark(main)
