#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Measure how close afdo_create's counts come to the exact ones.

The figure is the overlap over all instructions of a program, from 0 to 1.
Beside it stand the overlap of the raw samples, as perf script reads them, and
the overlap that afdo_create expects of itself.
"""

import argparse
import json
import operator
import re
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchlib import elf, measures, options, pmu, raw_counts
from benchlib.cache import Cache
from benchlib.pmu import Sampling
from benchlib.process import Failure, run
from benchlib.programs import PROGRAMS
from benchlib.subject import Subject
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain

WRONG_PATH = "--wrong-path=24"
COLLISIONS = "--collisions={two_periods}"
CYCLES = "--event=cycles"
SKID = "--skid=20"

# What hardware does to each source.  Cycles have no total of their own, so
# the instructions stand in, and give more samples than were asked for.
EFFECTS = {
    "spe": {
        "bias": pmu.SOURCES["spe"],
        "wrong-path": Sampling("spe", "branches", (WRONG_PATH,)),
        "collisions": Sampling("spe", "branches", (COLLISIONS,)),
        "taken-only": Sampling("spe", "taken_branches", ("--filter=taken",)),
        "no-filter": Sampling("spe", "instructions", ("--filter=none",))},
    "stacks": {
        "skid": Sampling("branch-stack", "taken_branches", (SKID,)),
        "cycles": Sampling("branch-stack", "instructions", (CYCLES, SKID))},
    "samples": {
        "skid": Sampling("samples", "instructions", (SKID,)),
        "cycles": Sampling("samples", "instructions", (CYCLES, SKID))}}

SIZES = {"spe": (20_000, 200_000, 2_000_000),
         "stacks": (1_000, 20_000),
         "samples": (20_000, 200_000)}

COMPILERS = {"aarch64": "aarch64", "x86_64": "12"}


class Case(NamedTuple):
    source: str
    machine: str
    effect: str
    size: int

    @property
    def sampling(self) -> Sampling:
        return (EFFECTS[self.source].get(self.effect)
                or pmu.SOURCES[self.source]._replace(options=()))


@dataclass
class Result:
    case: Case
    program: str
    captures: list[Path]
    records: int
    overlap: float
    expected: float
    raw: float | None


class Judge:
    """Scores counts of SUBJECT's training run against the exact ones."""

    def __init__(self, subject: Subject, emulator: pmu.Emulator) -> None:
        def make(folder: Path) -> None:
            (folder / "addresses").write_text(json.dumps(
                elf.instruction_addresses(subject.toolchain.objdump, binary)))

        self.subject = subject
        self.emulator = emulator
        binary = subject.plain()
        listing = subject.cache.step(f"{subject.name}/listing", binary, make)
        segment = elf.code_segment(binary)
        bias = segment.address - segment.offset
        self.offsets = [address - bias for address
                        in json.loads((listing / "addresses").read_text())]
        exact = pmu.read_exact_counts(emulator.run(subject.training()))
        self.exact = {address - bias: count.executions
                      for address, count in exact.items()}

    def overlap(self, ranges: Iterable[measures.Range]) -> float:
        return measures.overlap(self.exact,
                                measures.spread(ranges, self.offsets))

    def raw_overlap(self, case: Case, capture: Path) -> float:
        def make(folder: Path) -> None:
            script = raw_counts.read(capture, self.subject.plain(),
                                     case.source == "stacks")
            (folder / "overlap").write_text(str(self.overlap(script.ranges())))

        folder = self.subject.cache.step(f"{self.subject.name}/raw", capture,
                                         make)
        return float((folder / "overlap").read_text())

    def score(self, afdo_create: Path, case: Case) -> Result:
        runs = self.emulator.record_runs(self.subject.training(),
                                         case.sampling, case.size)
        captures = [folder / "perf.data" for folder in runs]
        with tempfile.TemporaryDirectory() as name:
            counts, report = Path(name, "counts"), Path(name, "report.json")
            run([afdo_create, f"--binary={self.subject.plain()}",
                 "--format=autofdo-text", f"--gcov={counts}",
                 f"--report={report}", *captures])
            overlap = self.overlap(parse_ranges(counts.read_text()))
            binary, = json.loads(report.read_text())["binaries"]
        # SPE's records are single branches, which make no raw counts.
        raw = (None if case.source == "spe"
               else self.raw_overlap(case, captures[0]))
        records = sum(pmu.read_totals(folder)["records"] for folder in runs)
        return Result(case, self.subject.program.name, captures, records,
                      overlap, binary["expected_overlap"], raw)


def parse_ranges(text: str) -> list[measures.Range]:
    """Return the ranges of an AutoFDO text profile."""
    return [(int(first, 16), int(last, 16), int(count)) for first, last, count
            in re.findall(r"^(\w+)-(\w+):(\d+)$", text, re.MULTILINE)]


def case_row(case: Case, results: Sequence[Result]) -> list[str]:
    row = [case.machine, case.effect, f"{case.size:,}",
           *(number(result.overlap, 3) for result in results),
           number(measures.mean(result.overlap for result in results), 4),
           number(measures.mean(result.expected for result in results), 4)]
    if case.source != "spe":
        row += [number(measures.mean(result.raw for result in results), 4),
                str(sum(result.overlap < (result.raw or 0)
                        for result in results))]
    return row


def source_table(source: str, results: Sequence[Result]) -> str:
    cases: dict[Case, list[Result]] = {}
    for result in results:
        if result.case.source == source:
            cases.setdefault(result.case, []).append(result)
    header = ["Machine", "Hardware", "Records",
              *dict.fromkeys(result.program for result in results),
              "Mean", "Expected"]
    if source != "spe":
        header += ["Raw", "Below raw"]
    return markdown(header, [case_row(*item) for item in cases.items()], 2)


def details_table(results: Sequence[Result]) -> str:
    return markdown(
        ["Case", "Program", "Captures", "Records", "Overlap", "Expected",
         "Raw"],
        [[" ".join(map(str, result.case)), result.program,
          " ".join(map(str, result.captures)),
          f"{result.records:,}", number(result.overlap, 4),
          number(result.expected, 4), number(result.raw, 4)]
         for result in results], 3)


def parse_arguments() -> argparse.Namespace:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--programs", PROGRAMS)
    options.add_selection(parser, "--sources", pmu.SOURCES)
    options.add_selection(parser, "--machines", COMPILERS)
    options.add_selection(parser, "--effects", dict.fromkeys(
        ["ideal", *(name for names in EFFECTS.values() for name in names)]))
    parser.add_argument("--records", type=options.positive, nargs="+",
                        metavar="N", help="other sizes of capture")
    parser.add_argument("--details", action="store_true",
                        help="also list each capture")
    options.add_jobs(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    cases = [Case(source, machine, effect, size)
             for source in arguments.sources for machine in arguments.machines
             for effect in arguments.effects
             for size in arguments.records or SIZES[source]
             if effect in ("ideal", *EFFECTS[source])
             and (source != "spe" or machine == "aarch64")]
    if not cases:
        raise Failure("no case has that source, machine and effect")
    cache = Cache(arguments.work)
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    afdo_create = options.our_tool(arguments.build, "afdo_create")

    judges = {}
    for machine in dict.fromkeys(case.machine for case in cases):
        toolchain = Toolchain(options.compiler(COMPILERS[machine]))
        judges[machine] = [
            Judge(Subject(cache, PROGRAMS[name], toolchain), emulator)
            for name in arguments.programs]
    tasks = [partial(judge.score, afdo_create, case)
             for case in cases for judge in judges[case.machine]]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results: list[Result] = list(pool.map(operator.call, tasks))

    for source in dict.fromkeys(case.source for case in cases):
        print(f"### {source}\n\n{source_table(source, results)}")
    if arguments.details:
        print(details_table(results))
    options.write_json(arguments, [
        asdict(result) | {"case": result.case._asdict()}
        for result in results])


if __name__ == "__main__":
    options.run_benchmark(main)
