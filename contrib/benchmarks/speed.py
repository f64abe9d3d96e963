#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Time each command beside other tools, and at scale.

The other converters are those that CREATE_GCOV, LLVM_PROFGEN and PERF2BOLT
name; the last two are llvm-profgen-19 and perf2bolt-19 if those are installed.
The captures of all cases take 17 GB in the work folder.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchlib import converters, options, plugin, pmu
from benchlib.cache import Cache
from benchlib.large_captures import (CPUS, PROCESSES, Capture, Captures,
                                     recorded)
from benchlib.process import (Command, Cost, Failure, cost_of, piped,
                              redirected, run, say)
from benchlib.speed_inputs import (LARGE, SIZES, SMALL, SPE_SIZE, STACKS_SIZE,
                                   TENFOLD, Inputs, perf_script)
from benchlib.table import markdown, number

CC1_SIZE = 286e6
PAST_4_GIB = 4.4e9
FLEET = 1000

# A command runs so many times, or fewer once it has had so many seconds.
ROUNDS = 10
PATIENCE = 0.5

OURS = "afdo_create"
BARE_READ = "bare read"


class Row(NamedTuple):
    """A COMMAND to time on each of the SIZES of one KIND of input.

    It stands beside a PEER that does the like, or else a bare read, on the
    large input if it has one.  {input} is a file, and {inputs} all the files.
    """

    label: str
    kind: str
    command: str
    peer: str = ""
    sizes: tuple[str, ...] = SIZES


CREATE = "afdo_create --binary={binary} --gcov={output} {inputs}"
ANNOTATE = "afdo_dump --binary={binary} {input}"
COMPILE = "{gcc} -O2 -g -S -o {output} "
EMPTY_UNIT = COMPILE + "-xc /dev/null"
LUA_UNIT = COMPILE + "{lua_unit}"
PLUGIN = " -fplugin={plugin} -fplugin-arg-afdo-"
IN_LUA = "env -C {lua_folder} "
RECORD = IN_LUA + "afdo_record --output={output} --source="
TWO = (SMALL, LARGE)

ROWS = [
    Row("Stacks to a profile", "stacks", CREATE),
    Row("SPE to a profile", "spe", CREATE),
    Row("ETM to a profile", "etm", CREATE),
    Row("Call chains to contexts", "chains",
        CREATE + " --format=unsymbolized"),
    *(Row(f"{label} to a profile", kind, CREATE) for label, kind in (
        ("perf script", "script"), ("AutoFDO text", "autofdo-text"),
        ("Unsymbolized text", "unsymbolized"), (".fdata", "fdata"),
        ("Pre-aggregated text", "preaggregated"))),
    *(Row(f"Stacks to {name}", "stacks", f"{CREATE} --format={name}")
      for name in ("autofdo-text", "unsymbolized", "fdata", "llvm-text")),
    Row("Dump stacks", "stacks", "afdo_dump {input}",
        "perf report --stats -i {input}", TWO),
    Row("Dump an .fdata", "fdata", "afdo_dump {input}",
        "merge-fdata-19 {input}", TWO),
    Row("List SPE packets", "spe", "afdo_dump --packets {input}",
        "perf report -D -i {input}", (SMALL,)),
    Row("List ETM packets", "etm", "afdo_dump --packets {input}",
        "perf report -D -i {input}", (SMALL,)),
    Row("Dump a profile", "gcov", "afdo_dump {input}",
        "llvm-profdata-19 show --sample --all-functions {llvm_text}"),
    Row("Dump one function", "gcov", "afdo_dump --function={main} {input}",
        "llvm-profdata-19 show --sample --function=main {llvm_text}"),
    Row("Dump as GCC reads it", "gcov", "afdo_dump --lowered {input}"),
    Row("Dump as JSON", "gcov", "afdo_dump --json {input}"),
    Row("HTML", "gcov", "afdo_dump --html {input}"),
    Row("HTML with source", "gcov", ANNOTATE + " --html", sizes=TWO),
    Row("Annotate", "gcov", ANNOTATE + " --annotate", sizes=TWO),
    Row("Diff", "gcov", "afdo_diff {input} {input}",
        "llvm-profdata-19 overlap --sample {llvm_text} {llvm_text}"),
    Row("Merge two", "gcov",
        "afdo_merge --output_file={output} {input} {input}",
        "llvm-profdata-19 merge --sample -o {output} {llvm_text} {llvm_text}",
        TWO),
    Row("Empty unit, -fauto-profile", "gcov",
        EMPTY_UNIT + " -fauto-profile={input}", EMPTY_UNIT),
    Row("Empty unit, plugin", "gcov",
        EMPTY_UNIT + PLUGIN + "profile={input}", EMPTY_UNIT),
    Row("Lua's parser, plugin: train", "gcov", LUA_UNIT + PLUGIN + "train",
        LUA_UNIT, (SMALL,)),
    Row("Lua's parser, plugin: profile", "gcov",
        LUA_UNIT + PLUGIN + "profile={input}", LUA_UNIT, (SMALL,)),
    *(Row(f"Record Lua, {source}", "stacks", RECORD + source + " {lua}",
          IN_LUA + "{lua}", (SMALL,))
      for source in ("bursts", "cpu-clock"))]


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
        self.commands: list[Timing] = []

    @cached_property
    def cc1(self) -> Capture:
        if self.arguments.cc1_stacks:
            return recorded(self.arguments.cc1, self.arguments.cc1_stacks)
        return self.captures.cc1(self.arguments.cc1, CC1_SIZE)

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
            script = self.best_cost(perf_script(capture.files[0], text))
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
        run(perf_script(capture.files[0], text.files[0]))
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


class Commands:
    """Times ROWS for BENCH."""

    def __init__(self, bench: Bench) -> None:
        lua = bench.captures.subject("stacks")
        workload = bench.captures.lua_run("stacks")
        library = plugin.make_plugin(bench.arguments.build, lua.toolchain)
        self.bench = bench
        self.inputs = Inputs(bench.captures, plugin.tagged(lua, library),
                             bench.cc1 if bench.arguments.cc1 else None,
                             bench.scratch)
        self.words: dict[str, Command] = {
            "{lua_unit}": [*lua.program.options, lua.tree / "src/lparser.c"],
            "{lua}": [workload.binary, *workload.arguments],
            **{tool: [options.our_tool(bench.arguments.build, tool)]
               for tool in (OURS, "afdo_dump", "afdo_diff", "afdo_merge",
                            "afdo_record")}}
        self.fields = {"gcc": lua.toolchain.cc, "plugin": library,
                       "lua_folder": workload.folder, "output": bench.output}

    def cost(self, template: str, kind: str, size: str) -> Cost:
        """Time TEMPLATE on the input of KIND and SIZE.  It must write."""
        binary, files = self.inputs.get(kind, size)
        words = self.words | {"{inputs}": files}
        if "{llvm_text}" in template:
            words["{llvm_text}"] = self.inputs.get("llvm-text", size).files
        main = "part0main" if size == TENFOLD else "main"
        command: Command = [
            part for word in template.split()
            for part in words.get(word) or [word.format(
                binary=binary, input=files[0], main=main, **self.fields)]]
        if "{output}" not in template:
            command = redirected(command, self.bench.output)
        cost = self.bench.best_cost(command)
        if self.bench.output.stat().st_size == 0:
            raise Failure(f"{template} wrote nothing")
        return cost

    def time(self, row: Row) -> None:
        say(f"timing {row.label}")
        for size in row.sizes:
            self.add(row, size, size, self.cost(row.command, row.kind, size))
        size = LARGE if LARGE in row.sizes else SMALL
        tool = row.peer.partition(" ")[0]
        if tool in ("{gcc}", "env"):
            self.add(row, "without it", size,
                     self.cost(row.peer, row.kind, size))
        elif shutil.which(tool):
            self.add(row, tool, size, self.cost(row.peer, row.kind, size))
        else:
            self.add(row, BARE_READ, size, self.bench.read_cost(
                self.inputs.get(row.kind, size).files))

    def add(self, row: Row, column: str, size: str, cost: Cost) -> None:
        files = self.inputs.get(row.kind, size).files
        self.bench.commands.append(Timing(
            row.label, column, sum(path.stat().st_size for path in files),
            cost))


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
    bench.compare("cc1, stacks", bench.cc1)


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
    for count in (10, FLEET):
        bench.merge(f"Merging {count:,} profiles of cc1", bench.cc1, count)


def time_commands(bench: Bench) -> None:
    commands = Commands(bench)
    for row in ROWS:
        commands.time(row)


CASES: dict[str, Callable[[Bench], None]] = {
    "stacks": time_stacks, "script": time_script, "spe": time_spe,
    "cc1": time_cc1, "ten-times": time_ten_times,
    "past-4-gib": time_past_4_gib,
    "system-wide": time_system_wide, "many-captures": time_many_captures,
    "merge": time_merge, "commands": time_commands}
NEED_CC1 = ("cc1", "merge")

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


def command_table(timings: list[Timing]) -> str:
    def cells(label: str) -> list[str]:
        own = {timing.tool: timing for timing in timings
               if timing.case == label}
        *_, peer = own.values()
        costs = [own[size].cost if size in own else None for size in SIZES]
        return [label, peer.tool, number(peer.input_bytes / 1e6, 0),
                number(peer.cost.seconds, 3),
                *(number(cost and cost.seconds, 3) for cost in costs),
                *(number(cost and cost.peak_bytes / 1e6, 0) for cost in costs)]

    return markdown(
        ["Command", "Beside", "Input, MB", "Its seconds", "Small, s",
         "Large, s", "Tenfold, s", "Small, MB", "Large, MB", "Tenfold, MB"],
        [cells(row.label) for row in ROWS], 2)


def main() -> None:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--cases", CASES)
    parser.add_argument("--cc1", type=Path, metavar="FILE",
                        help="a cc1 for this machine built with -O2 -g, "
                             f"which the cases {', '.join(NEED_CC1)} need")
    parser.add_argument("--cc1-stacks", type=Path, metavar="FILE",
                        help="a capture of that cc1, to spare making one")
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
    if bench.commands:
        print(command_table(bench.commands))
    options.write_json(arguments, [
        asdict(timing) | {"cost": timing.cost._asdict()}
        for timing in bench.comparisons + bench.scale + bench.commands])


if __name__ == "__main__":
    options.run_benchmark(main)
