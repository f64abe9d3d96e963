#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Check the counts from this machine's SPE or branch stacks against the truth.

A program is recorded with afdo_record, and counted exactly under QEMU.
It is the demo's calculator, built with $CC, unless COMMAND follows "--".
That must name an ELF program that does the same work each time.

The status is 1 if a source falls short, or if none can record.  Either way,
please send us report.txt from the folder of --work.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import TextIO

from accuracy import parse_ranges
from benchlib import elf, measures, options, pmu
from benchlib.process import Command, Failure, run
from benchlib.table import markdown, number

SOURCES = ("spe", "branch-stack")
CALCULATOR = Path(__file__).parents[1] / "demo" / "calculator.c"

# Its seed and rounds, for a quarter of a billion instructions.
CALCULATOR_ARGUMENTS = ("1", "200")

# afdo_create warns of a capture from which it expects less.
LEAST_OVERLAP = 0.95


class Check:
    """Does what ARGUMENTS ask, and says in REPORT what came of it."""

    def __init__(self, arguments: argparse.Namespace, report: TextIO) -> None:
        self.arguments = arguments
        self.report = report
        self.work: Path = arguments.work
        self.compiler = shlex.split(os.environ.get("CC") or "gcc")
        self.workload = self.find_workload()
        self.binary = Path(self.workload[0])

    def say(self, text: str) -> None:
        print(text, flush=True)
        print(text, file=self.report, flush=True)

    def show(self, command: Command) -> bool:
        """Report COMMAND and what it prints.  Return whether it succeeded."""
        self.say(f"$ {shlex.join(map(str, command))}")
        result = subprocess.run(
            ["env", "LC_ALL=C", *command], stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.say(result.stdout.decode(errors="replace"))
        return result.returncode == 0

    def tool(self, name: str) -> Path:
        return options.our_tool(self.arguments.build, name)

    def find_workload(self) -> list[str]:
        if not self.arguments.command:
            binary = self.work.absolute() / "calculator"
            run([*self.compiler, "-O2", "-g", CALCULATOR, "-o", binary])
            return [str(binary), *CALCULATOR_ARGUMENTS]
        name, *rest = self.arguments.command
        program = shutil.which(name)
        if not program:
            raise Failure(f"there is no program {name}")
        return [program, *rest]

    def describe_machine(self) -> None:
        self.show([self.tool("afdo_create"), "--version"])
        self.show(["uname", "-srm"])
        self.show(["sh", "-c", 'lscpu | grep -E "Vendor|Model|Step|Hyperv"'])
        self.show(["perf", "--version"])

    def record(self, source: str) -> list[Path]:
        """Return captures from SOURCE, or none if the machine lacks it."""
        def command(option: str) -> Command:
            return [self.tool("afdo_record"), f"--source={source}",
                    *self.arguments.record, option, "--", *self.workload]

        if not self.show(command("--dry-run")):
            return []
        captures = [self.work / f"{source}-{index}.data"
                    for index in range(self.arguments.runs)]
        for capture in captures:
            run(command(f"--output={capture}"))
        return captures

    def count_exactly(self) -> dict[int, int]:
        """Return the executions in all runs of each instruction."""
        run([self.tool("emulated-pmu"), f"--counts={self.work}/counts",
             *self.workload])
        return {address: count.executions * self.arguments.runs for
                address, count in pmu.read_exact_counts(self.work).items()}

    def infer(self, source: str,
              captures: list[Path]) -> tuple[dict[int, int], float]:
        """Return the same from CAPTURES, and the overlap that is expected."""
        text, report = (self.work / f"{source}.{kind}"
                        for kind in ("txt", "json"))
        if not self.show([self.tool("afdo_create"), f"--binary={self.binary}",
                          "--format=autofdo-text", f"--gcov={text}",
                          f"--report={report}", *captures]):
            return {}, 0
        objdump = run([*self.compiler, "-print-prog-name=objdump"]).strip()
        segment = elf.code_segment(self.binary)
        bias = segment.address - segment.offset
        counts = measures.spread(
            ((first + bias, last + bias, count)
             for first, last, count in parse_ranges(text.read_text())),
            elf.instruction_addresses(objdump, self.binary))
        binary, = json.loads(report.read_text())["binaries"]
        return counts, binary["expected_overlap"]

    def run(self) -> None:
        self.describe_machine()
        recorded = {source: captures for source in self.arguments.sources
                    if (captures := self.record(source))}
        if not recorded:
            raise Failure("no source can record here; afdo_record says why")
        inferred = {source: self.infer(source, captures)
                    for source, captures in recorded.items()}
        exact = self.count_exactly()

        figures = {source: (measures.overlap(exact, counts), expected,
                            sum(counts.values()) / sum(exact.values()))
                   for source, (counts, expected) in inferred.items()}
        self.say(markdown(
            ["Source", "Overlap", "Expected", "Total against exact"],
            [[source, *(number(value, 3) for value in row)]
             for source, row in figures.items()]))
        options.write_json(self.arguments, figures)
        for source, (overlap, _, _) in figures.items():
            if overlap < LEAST_OVERLAP:
                raise Failure(f"{source} has an overlap below {LEAST_OVERLAP}")
        self.say(f"Passed: each overlap is at least {LEAST_OVERLAP}.")


def main() -> None:
    parser = options.new_parser(__doc__)
    parser.set_defaults(work=Path("hardware-check"))
    options.add_selection(parser, "--sources", SOURCES)
    parser.add_argument("--runs", type=options.positive, default=20,
                        metavar="N", help="how often to record (%(default)s)")
    parser.add_argument("--record", action="append", default=[],
                        metavar="OPTION", help="give OPTION to afdo_record")
    parser.add_argument("command", nargs="*", metavar="COMMAND")
    arguments = parser.parse_args()

    arguments.work.mkdir(parents=True, exist_ok=True)
    with open(arguments.work / "report.txt", "w") as report:
        try:
            Check(arguments, report).run()
        except Failure as error:
            print(f"Failed: {error}", file=report)
            raise
        finally:
            print(f"The report is {report.name}.", flush=True)


if __name__ == "__main__":
    options.run_benchmark(main)
