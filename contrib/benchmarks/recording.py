#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Measure how close real recordings of this machine come to the exact counts.

Each program's training run is repeated under afdo_record for some seconds.
The figure is the overlap, as in accuracy.py.
"""

import argparse
import math
import tempfile
from pathlib import Path

from accuracy import Judge, parse_ranges
from benchlib import measures, options, pmu
from benchlib.cache import Cache
from benchlib.process import FIXED_ENVIRONMENT, Command, Workload, run
from benchlib.programs import PROGRAMS
from benchlib.subject import Subject
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain

SOURCES = ("branch-stack", "spe", "cycles", "bursts", "cpu-clock")


def repeated(workload: Workload, seconds: float) -> Command:
    """Return a command that repeats WORKLOAD for SECONDS of CPU time."""
    command: Command = [workload.binary, *workload.arguments]
    with tempfile.NamedTemporaryFile("r") as usage:
        run(["time", "--format=%U", f"--output={usage.name}", *command],
            workload.folder, FIXED_ENVIRONMENT)
        times = math.ceil(seconds / max(float(usage.read()), 0.01))
    return ["sh", "-ec", f'for i in $(seq {times}); do "$@"; done', "sh",
            *command]


def score(judge: Judge, source: str, arguments: argparse.Namespace) -> float:
    workload = judge.subject.training()
    with tempfile.TemporaryDirectory() as name:
        capture, counts = Path(name, "perf.data"), Path(name, "counts")
        run([options.our_tool(arguments.build, "afdo_record"),
             f"--source={source}", f"--rate={arguments.rate}",
             f"--output={capture}", *repeated(workload, arguments.seconds)],
            workload.folder, FIXED_ENVIRONMENT)
        run([options.our_tool(arguments.build, "afdo_create"),
             f"--binary={workload.binary}", "--format=autofdo-text",
             f"--gcov={counts}", capture])
        return judge.overlap(parse_ranges(counts.read_text()))


def main() -> None:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--programs", PROGRAMS)
    options.add_selection(parser, "--sources", SOURCES, SOURCES[-2:])
    parser.add_argument("--seconds", type=float, default=60, metavar="N",
                        help="how long to record each (%(default)s)")
    parser.add_argument("--rate", default="1", metavar="FACTOR",
                        help="as for afdo_record (%(default)s)")
    arguments = parser.parse_args()

    cache = Cache(arguments.work)
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    toolchain = Toolchain(options.compiler("12"))
    judges = [Judge(Subject(cache, PROGRAMS[name], toolchain), emulator)
              for name in arguments.programs]
    overlaps = {source: [score(judge, source, arguments) for judge in judges]
                for source in arguments.sources}
    print(markdown(
        ["Source", *arguments.programs, "Mean"],
        [[source, *(number(value, 3) for value in [*row, measures.mean(row)])]
         for source, row in overlaps.items()], 1))
    options.write_json(arguments, overlaps)


if __name__ == "__main__":
    options.run_benchmark(main)
