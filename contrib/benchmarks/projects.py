#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Take real projects through afdo_build, with their own build systems.

Each is also built with the plugin by hand, in one round.  Recordings and CPU
times are real, and instructions and taken branches are emulated.  Figures are
ratios to the project's usual build, on another input than the training.
"""

import argparse
import os
import shlex
from pathlib import Path
from typing import NamedTuple

from benchlib import inputs, measures, options, pmu, programs
from benchlib.cache import Cache, digest_files
from benchlib.process import (Failure, Workload, children_cpu_time, run,
                              time_in_turns)
from benchlib.programs import Program, repeat
from benchlib.table import markdown, number
from recording import SOURCES, repeated


class Project(NamedTuple):
    """Shell commands run in an empty folder, with the package in $SOURCE.

    BUILD leaves the program as BINARY.  If that is libtool's script, the real
    one is installed, and CFLAGS takes the place of configure's own.
    """

    program: Program
    configure: str
    build: str
    binary: str
    libtool: bool = False


AUTOCONF = '--prefix="$PWD/installed" --disable-static'
JSON = {"orders.json": inputs.orders_json,
        "settings.json": inputs.settings_json}

PROJECTS = {project.program.name: project for project in (
    Project(
        Program(
            "jq", "jq", (), (), prepare="autoreconf -i", generated=JSON,
            train=("map(select(.paid) | {id, n: ([.lines[].quantity] | add), "
                   'who: (.customer | split(" "))}) | group_by(.n)',)
            + ("orders.json",) * 12,
            test=("[.. | objects | to_entries[] | select(.value | scalars) "
                  '| "\\(.key)=\\(.value)"] | unique', "settings.json"),
            lengthen=repeat(10, fixed=1)),
        f'"$SOURCE/configure" {AUTOCONF} --disable-maintainer-mode '
        "--disable-docs --without-oniguruma", "make", "jq", libtool=True),
    Project(
        Program(
            "expat", "expat", (), (), prepare="cd expat && ./buildconf.sh",
            generated=programs.XML, train=("catalogue.xml",) * 60,
            test=("articles.xml",) * 18, lengthen=repeat(30)),
        f'"$SOURCE/expat/configure" {AUTOCONF} --without-docbook '
        "--without-examples --without-tests", "make", "xmlwf/xmlwf",
        libtool=True),
    Project(
        Program(
            "ninja", "ninja-build", (), (),
            generated={"flat.ninja": inputs.flat_manifest,
                       "layered.ninja": inputs.layered_manifest},
            train=("-n", "-f", "flat.ninja"),
            test=("-n", "-f", "layered.ninja")),
        'cmake "$SOURCE" -DCMAKE_BUILD_TYPE=Release -DBUILD_TESTING=OFF',
        "cmake --build .", "ninja"),
    Project(
        Program(
            "lz4", "lz4", (), (), generated=programs.XML | JSON,
            train=("-9cm",) + ("catalogue.xml", "orders.json") * 6,
            test=("-9cm", "articles.xml", "settings.json"),
            lengthen=repeat(20, fixed=1)),
        'meson setup -Dprograms=true . "$SOURCE/contrib/meson"',
        "ninja -j1", "meson/programs/lz4"),
)}

# The options of afdo_build for each way that uses it.
ONE_COMMAND: dict[str, list[str]] = {
    "afdo_build": [], "one-round": ["--no-refine"], "two-rounds": ["--refine"]}
WAYS = ("by-hand", *ONE_COMMAND)

# The recording by hand is as long and as dense as that of afdo_build.
SECONDS = 5
BURST_RATE = 20


class Builder:
    """Makes the builds of PROJECT, each in a folder of CACHE."""

    def __init__(self, cache: Cache, project: Project,
                 arguments: argparse.Namespace) -> None:
        self.cache, self.project = cache, project
        self.source = programs.unpack(cache, project.program)
        self.tools = {name: options.our_tool(arguments.build, f"afdo_{name}")
                      for name in ("build", "record", "create")}
        self.record = ([f"--source={arguments.source}"] if arguments.source
                       else [])
        self.environment = {
            "PATH": os.environ["PATH"], "SOURCE": str(self.source),
            "CC": options.compiler("12"), "CCACHE_DISABLE": "1",
            "CXX": options.compiler("12").replace("gcc-", "g++-")}
        plugin = self.flags("--print-flags").split()[0].partition("=")[2]
        self.identity = digest_files([*self.tools.values(), Path(plugin)])

    def flags(self, *words: str) -> str:
        return run([self.tools["build"], *words], None,
                   self.environment).strip()

    def workload(self, binary: Path, words: tuple[str, ...]) -> Workload:
        program = self.project.program
        files = tuple(word for word in words if word in program.generated)
        return Workload(
            f"{program.name}/run", binary,
            programs.input_folder(self.cache, program, self.source, files),
            words)

    def training(self, folder: Path) -> Workload:
        return self.workload(folder / self.project.binary,
                             self.project.program.train)

    def shell(self, command: str, folder: Path, flags: str = "") -> None:
        if flags and self.project.libtool:
            flags = f"-g -O2 {flags}"
        run(["sh", "-c", command], folder, self.environment | (
            {"CFLAGS": flags, "CXXFLAGS": flags} if flags else {}))

    def usual(self, folder: Path, flags: str = "") -> None:
        self.shell(f"{self.project.configure} && {self.project.build}",
                   folder, flags)

    def by_hand(self, folder: Path) -> None:
        tagged = folder / "tagged"
        tagged.mkdir()
        self.usual(tagged, self.flags("--print-flags=train"))
        training = self.training(tagged)
        run([self.tools["record"], f"--burst-rate={BURST_RATE}", *self.record,
             "-o", tagged / "perf.data", *repeated(training, SECONDS)],
            training.folder)
        run([self.tools["create"], "--symdir=."], tagged)
        self.usual(folder, self.flags("--print-flags",
                                      f"--gcov={tagged}/fbdata.afdo"))

    def one_command(self, folder: Path, way: str) -> None:
        training = self.training(folder)
        options_of_way = ONE_COMMAND[way] + [f"--record={word}"
                                             for word in self.record]
        self.shell(self.project.configure, folder)
        (folder / "answer").write_text(run(
            [self.tools["build"], f"--build={self.project.build}", "--runs=0",
             f"--train=cd {shlex.quote(str(training.folder))} && "
             + shlex.join([str(training.binary), *training.arguments]),
             *options_of_way], folder, self.environment))

    def binary(self, way: str) -> Path:
        """Return the program as it is built in WAY, or as usual."""
        def make(folder: Path) -> None:
            if way == "usual":
                self.usual(folder)
            elif way == "by-hand":
                self.by_hand(folder)
            else:
                self.one_command(folder, way)
            if project.libtool:
                self.shell("make install", folder)

        project = self.project
        key = [self.source, project[1:], self.environment["CC"]]
        if way != "usual":
            key += [self.identity, self.record, project.program.train]
        folder = self.cache.step(f"{project.program.name}/{way}", key, make)
        return (folder / "installed/bin" / Path(project.binary).name
                if project.libtool else folder / project.binary)


class Result(NamedTuple):
    project: str
    way: str
    instructions: float
    taken_branches: float
    cpu_time: measures.Estimate


def measure(builder: Builder, emulator: pmu.Emulator,
            arguments: argparse.Namespace) -> list[Result]:
    program = builder.project.program
    binaries = {way: builder.binary(way) for way in ["usual", *arguments.ways]}
    runs = {way: emulator.run(builder.workload(binary, program.test))
            for way, binary in binaries.items()}
    if len({(folder / "output").read_text() for folder in runs.values()}) > 1:
        raise Failure(f"the builds of {program.name} differ in their output")
    totals = {way: pmu.read_totals(folder) for way, folder in runs.items()}
    times = time_in_turns(
        {way: builder.workload(binary, program.lengthen(program.test))
         for way, binary in binaries.items()},
        arguments.rounds, children_cpu_time)

    def ratio(way: str, total: str) -> float:
        return totals[way][total] / totals["usual"][total]

    return [Result(program.name, way, ratio(way, "instructions"),
                   ratio(way, "taken_branches"),
                   measures.estimate([after / before for after, before
                                      in zip(times[way], times["usual"])]))
            for way in arguments.ways]


def main() -> None:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--projects", PROJECTS)
    options.add_selection(parser, "--ways", WAYS, WAYS[:2])
    parser.add_argument("--source", choices=SOURCES,
                        help="what to record (the best that there is)")
    parser.add_argument("--rounds", type=options.positive, default=15,
                        metavar="N",
                        help="how often to time each build (%(default)s)")
    arguments = parser.parse_args()

    cache = Cache(arguments.work)
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    results = [result for name in arguments.projects for result in measure(
        Builder(cache, PROJECTS[name], arguments), emulator, arguments)]
    print(markdown(
        ["Project", "Way", "Instructions", "Taken branches", "CPU time",
         "95% interval"],
        [[result.project, result.way, number(result.instructions, 3),
          number(result.taken_branches, 3), number(result.cpu_time.median, 3),
          f"{result.cpu_time.low:.3f} to {result.cpu_time.high:.3f}"]
         for result in results], 2))
    options.write_json(arguments, [result._asdict() for result in results])


if __name__ == "__main__":
    options.run_benchmark(main)
