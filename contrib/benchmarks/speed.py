#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Time afdo_create beside other converters, and at scale.

The others are those that CREATE_GCOV, LLVM_PROFGEN and PERF2BOLT name; the
last two are llvm-profgen-19 and perf2bolt-19 if those are installed.  The
captures of all cases take 17 GB in the work folder.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchlib import converters, options, plugin, pmu
from benchlib.cache import Cache
from benchlib.large_captures import CPUS, PROCESSES, Capture, Captures
from benchlib.process import (Command, Cost, Failure, cost_of, piped,
                              redirected, run, say)
from benchlib.table import markdown, number
from benchlib.toolchain import Toolchain

STACKS_SIZE = 274e6
SPE_SIZE = 311e6
CC1_SIZE = 286e6
PAST_4_GIB = 4.4e9
FLEET = 1000

# A command runs so many times, or fewer once it has had so many seconds.
ROUNDS = 10
PATIENCE = 6

OURS = "afdo_create"
BARE_READ = "bare read"


@dataclass
class Timing:
    case: str
    tool: str
    input_bytes: int
    cost: Cost


class Bench:
    """Times commands, checks what they wrote, and keeps the timings."""

    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments = arguments
        self.scratch = scratch
        self.output = scratch / "output"
        self.captures = Captures(Cache(arguments.work), arguments.build)
        self.afdo_create = options.our_tool(arguments.build, OURS)
        self.comparisons: list[Timing] = []
        self.scale: list[Timing] = []

    def best_cost(self, command: Command) -> Cost:
        """Return the quickest of several runs, with the most memory of any."""
        costs: list[Cost] = []
        while (len(costs) < self.arguments.rounds
               and sum(cost.seconds for cost in costs) < PATIENCE):
            self.output.unlink(missing_ok=True)
            costs.append(cost_of(command))
        return min(costs)._replace(
            peak_bytes=max(cost.peak_bytes for cost in costs))

    def converter_cost(self, command: Command) -> Cost:
        """Likewise, for a COMMAND that must leave a real profile."""
        cost = self.best_cost(command)
        # An empty gcov profile still has its working set, of 1,536 bytes.
        if not self.output.exists() or self.output.stat().st_size < 4096:
            raise Failure(f"{command[0]} wrote no profile, or an empty one")
        return cost

    def read_cost(self, files: list[Path]) -> Cost:
        """Time reading FILES, which also brings them into the page cache."""
        command = redirected(["cat", *files], Path(os.devnull))
        run(command)
        return self.best_cost(command)

    def our_cost(self, capture: Capture, pipe: bool = False) -> Cost:
        """Time afdo_create, then check its work with one thread."""
        def command(*more: str) -> Command:
            start: Command = [self.afdo_create, f"--binary={capture.binary}",
                              f"--gcov={self.output}", *more]
            if pipe:
                return piped(capture.files[0], [*start, "-"])
            return [*start, *capture.files]

        cost = self.converter_cost(command())
        profile, report = self.output.read_bytes(), self.scratch / "report"
        run(command("--jobs=1", f"--report={report}"))
        if self.output.read_bytes() != profile:
            raise Failure(f"{capture.files[0]}: --jobs=1 gives other bytes")
        check_report(report.read_text(), capture)
        return cost

    def compare(self, case: str, capture: Capture, llvm: bool = False) -> None:
        """Time each converter on CAPTURE; with LLVM, LLVM's too."""
        say(f"timing {case}")
        costs = {BARE_READ: self.read_cost(capture.files),
                 OURS: self.our_cost(capture)}
        if create_gcov := options.named_tool("CREATE_GCOV"):
            costs["create_gcov"] = self.converter_cost(converters.create_gcov(
                create_gcov, capture.binary, capture.files[0], self.output,
                capture.source, 12))
        if llvm:
            costs |= self.llvm_costs(capture)
        self.comparisons += [Timing(case, tool, capture.size, cost)
                             for tool, cost in costs.items()]

    def llvm_costs(self, capture: Capture) -> dict[str, Cost]:
        """Neither tool reads perf.data: both take perf script's text."""
        costs = {}
        if profgen := options.other_tool("LLVM_PROFGEN", "llvm-profgen-19"):
            text = self.scratch / "script"
            script = self.best_cost(perf_script(capture, text))
            alone = self.profgen_cost(profgen, replace(capture, files=[text]))
            text.unlink()
            costs["llvm-profgen alone"] = alone
            costs["llvm-profgen with perf script"] = script.followed_by(alone)
        if perf2bolt := options.other_tool("PERF2BOLT", "perf2bolt-19"):
            costs["perf2bolt with perf script"] = self.converter_cost(
                [perf2bolt, "--aggregate-only", "-p", capture.files[0], "-o",
                 self.output, capture.binary])
        return costs

    def compare_script(self, case: str, capture: Capture) -> None:
        """Time the readers of what perf script prints of CAPTURE's stacks."""
        say(f"timing {case}")
        text = replace(capture, files=[self.scratch / "script"])
        run(perf_script(capture, text.files[0]))
        costs = {BARE_READ: self.read_cost(text.files),
                 OURS: self.our_cost(text)}
        if profgen := options.other_tool("LLVM_PROFGEN", "llvm-profgen-19"):
            costs["llvm-profgen"] = self.profgen_cost(profgen, text)
        self.comparisons += [Timing(case, tool, text.size, cost)
                             for tool, cost in costs.items()]
        text.files[0].unlink()

    def profgen_cost(self, profgen: str | Path, text: Capture) -> Cost:
        return self.converter_cost(
            [profgen, f"--binary={text.binary}",
             f"--perfscript={text.files[0]}", f"--output={self.output}"])

    def stress(self, case: str, capture: Capture, pipe: bool = False) -> None:
        """Time afdo_create alone on CAPTURE."""
        say(f"timing {case}")
        self.scale += [
            Timing(case, tool, capture.size, cost) for tool, cost in (
                (BARE_READ, self.read_cost(capture.files)),
                (OURS, self.our_cost(capture, pipe)))]

    def merge(self, case: str, capture: Capture, count: int) -> None:
        """Time afdo_merge on COUNT copies of CAPTURE's profile."""
        say(f"timing {case}")
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            files = [Path(folder, f"{index}.afdo") for index in range(count)]
            run(converters.afdo_create(self.afdo_create, capture.binary,
                                       capture.files[0], files[0]))
            for path in files[1:]:
                path.hardlink_to(files[0])
            merge: Command = [
                options.our_tool(self.arguments.build, "afdo_merge"),
                f"--output_file={self.output}"]
            size = count * files[0].stat().st_size
            self.scale += [
                Timing(case, BARE_READ, size, self.read_cost(files)),
                Timing(case, "afdo_merge", size,
                       self.converter_cost([*merge, *files]))]
            merged = self.output.read_bytes()
            run([*merge, f"--weight={count}", files[0]])
        if self.output.read_bytes() != merged:
            raise Failure(f"{count} copies differ from a weight of {count}")


def perf_script(capture: Capture, output: Path) -> Command:
    """Return the command that prints CAPTURE for llvm-profgen to OUTPUT."""
    return redirected(["perf", "script", "--show-mmap-events", "-F",
                       "ip,brstack", "-i", capture.files[0]], output)


def check_report(text: str, capture: Capture) -> None:
    """Fail unless afdo_create's report TEXT shows that it used CAPTURE."""
    report = json.loads(text)
    read = report["samples"] + report["spe_records"]
    used = report["binaries"][0]["records"]
    if read != capture.records or used < read / 2:
        raise Failure(f"{capture.files[0]} has {capture.records} records, but "
                      f"{read} were read and {used} used")


def time_stacks(bench: Bench) -> None:
    bench.compare("Lua, stacks", bench.captures.lua("stacks", STACKS_SIZE),
                  llvm=True)


def time_script(bench: Bench) -> None:
    bench.compare_script("Lua, perf script",
                         bench.captures.lua("stacks", STACKS_SIZE))
    bench.compare_script("The same with call chains", bench.captures.lua(
        "stacks", STACKS_SIZE / 2, "--call-chains"))


def time_spe(bench: Bench) -> None:
    bench.compare("Lua, SPE", bench.captures.lua("spe", SPE_SIZE))


def time_cc1(bench: Bench) -> None:
    bench.compare("cc1, stacks",
                  bench.captures.cc1(bench.arguments.cc1, CC1_SIZE))


def time_ten_times(bench: Bench) -> None:
    for name, source, size in (("stacks", "stacks", STACKS_SIZE),
                               ("SPE", "spe", SPE_SIZE)):
        bench.stress(f"Lua, {name}", bench.captures.lua(source, size))
        bench.stress(f"Ten times the {name}",
                     bench.captures.lua(source, 10 * size))


def time_past_4_gib(bench: Bench) -> None:
    bench.stress("Past 4 GiB, from a file",
                 bench.captures.lua("stacks", PAST_4_GIB))
    bench.stress("Past 4 GiB, from a pipe",
                 bench.captures.lua("stacks", PAST_4_GIB, pmu.PIPE_FORM), True)


def time_system_wide(bench: Bench) -> None:
    for name, source in (("stacks", "stacks"), ("SPE", "spe")):
        bench.stress(f"{PROCESSES:,} processes, {name}",
                     bench.captures.processes(source))
    bench.stress(f"{CPUS} CPUs, SPE", bench.captures.cpus())


def time_many_captures(bench: Bench) -> None:
    small = bench.captures.lua("stacks", STACKS_SIZE / FLEET)
    bench.stress(f"{FLEET:,} small captures",
                 bench.captures.copies(small, FLEET))


def time_merge(bench: Bench) -> None:
    capture = bench.captures.cc1(bench.arguments.cc1, CC1_SIZE)
    for count in (10, FLEET):
        bench.merge(f"Merging {count:,} profiles of cc1", capture, count)


def time_plugin(bench: Bench) -> None:
    """Time GCC on an empty unit, alone and with the plugin and a profile."""
    say("timing the plugin")
    capture = bench.captures.cc1(bench.arguments.cc1, CC1_SIZE)
    profile = bench.scratch / "cc1.afdo"
    run(converters.afdo_create(bench.afdo_create, capture.binary,
                               capture.files[0], profile))
    toolchain = Toolchain(options.compiler("12"))
    alone: Command = [toolchain.cc, "-O2", "-S", "-xc", os.devnull, "-o",
                      bench.output]
    loaded = plugin.plugin_options(
        plugin.make_plugin(bench.arguments.build, toolchain),
        f"profile={profile}")
    size = profile.stat().st_size
    for case, command in (("An empty unit", alone),
                          ("The same with the plugin", [*alone, *loaded])):
        bench.scale += [
            Timing(case, BARE_READ, size, bench.read_cost([profile])),
            Timing(case, "gcc", size, bench.best_cost(command))]


CASES: dict[str, Callable[[Bench], None]] = {
    "stacks": time_stacks, "script": time_script, "spe": time_spe,
    "cc1": time_cc1, "ten-times": time_ten_times,
    "past-4-gib": time_past_4_gib,
    "system-wide": time_system_wide, "many-captures": time_many_captures,
    "merge": time_merge, "plugin": time_plugin}
NEED_CC1 = ("cc1", "merge", "plugin")

COST_HEADER = ["Input, MB", "Seconds", "CPU seconds", "Peak MB"]


def cost_cells(timing: Timing) -> list[str]:
    return [number(timing.input_bytes / 1e6, 0),
            number(timing.cost.seconds, 3), number(timing.cost.cpu_seconds, 2),
            number(timing.cost.peak_bytes / 1e6, 0)]


def seconds_by_case(timings: list[Timing], tool: str) -> dict[str, float]:
    return {timing.case: timing.cost.seconds
            for timing in timings if timing.tool == tool}


def comparison_table(timings: list[Timing]) -> str:
    ours = seconds_by_case(timings, OURS)
    return markdown(
        ["Capture", "Tool", *COST_HEADER, "Time against ours"],
        [[timing.case if timing.tool == BARE_READ else "", timing.tool,
          *cost_cells(timing),
          number(timing.cost.seconds / ours[timing.case], 1)]
         for timing in timings], 2)


def scale_table(timings: list[Timing]) -> str:
    reading = seconds_by_case(timings, BARE_READ)
    return markdown(
        ["Case", *COST_HEADER, "Bare read, seconds"],
        [[timing.case, *cost_cells(timing), number(reading[timing.case], 3)]
         for timing in timings if timing.tool != BARE_READ])


def main() -> None:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--cases", CASES)
    parser.add_argument("--cc1", type=Path, metavar="FILE",
                        help="a cc1 for this machine built with -O2 -g, "
                             f"which the cases {', '.join(NEED_CC1)} need")
    parser.add_argument("--rounds", type=options.positive, default=ROUNDS,
                        metavar="N", help="the most runs of one command")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, Path(scratch))
        for case in arguments.cases:
            if case in NEED_CC1 and not arguments.cc1:
                say(f"leaving out the case {case}, which needs --cc1")
            else:
                CASES[case](bench)

    if bench.comparisons:
        print(comparison_table(bench.comparisons))
    if bench.scale:
        print(scale_table(bench.scale))
    options.write_json(arguments, [
        asdict(timing) | {"cost": timing.cost._asdict()}
        for timing in bench.comparisons + bench.scale])


if __name__ == "__main__":
    options.run_benchmark(main)
