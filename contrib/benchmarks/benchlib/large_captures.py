# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The inputs of the speed benchmark.  Each is made when first asked for."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from . import elf, options, pmu, raw_counts
from .cache import Cache, digest_files
from .process import Workload, run
from .programs import PROGRAMS
from .subject import Subject
from .toolchain import Toolchain

# The bytes that one of the emulator's samples takes in a capture.
SAMPLE_BYTES = {"stacks": 808, "spe": 64}

# Rounds of train.lua: enough that even the largest captures skip most events.
# SPE has fewer, to stay among the short periods, which are not rounded.
LUA_ROUNDS = {"stacks": "30", "spe": "14"}

# What cc1 compiles while it is sampled.
CC1_INPUT = ("lvm.c", "lparser.c", "lstrlib.c")

# The shape of the system-wide captures.
PROCESSES = 100_000
SAMPLES_A_PROCESS = 4
RECORDS_A_PROCESS = 48
CPUS = 128
BUFFERS_A_CPU = 40
BRANCHES_A_BUFFER = 1000

SMALL_SIZE = 3e6

CALCULATOR = Path(__file__).parents[2] / "demo" / "calculator.c"


@dataclass
class Capture:
    """FILES that hold so many RECORDS from SOURCE, mostly of BINARY."""

    binary: Path
    files: list[Path]
    source: str
    records: int

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files)


def recorded(binary: Path, path: Path) -> Capture:
    """Return the stacks of BINARY that were recorded in the file PATH."""
    totals = run(["perf", "report", "--stats", "-i", path])
    samples = totals.partition("SAMPLE events:")[2].split()[0]
    return Capture(binary.resolve(), [path.resolve()], "stacks", int(samples))


def _mmap(binary: Path, bias: str) -> str:
    """Return mkperf's directive that maps BINARY's code at BIAS."""
    segment = elf.code_segment(binary)
    return (f"mmap start={segment.offset} pgoff={segment.offset} bias={bias} "
            f'len={segment.size} path="{binary}" id={elf.build_id(binary)}')


class Captures:
    def __init__(self, cache: Cache, build: Path) -> None:
        self.cache = cache
        self.build = build
        self.emulator = pmu.Emulator(options.our_tool(build, "emulated-pmu"),
                                     cache)

    def subject(self, source: str) -> Subject:
        which = "aarch64" if source == "spe" else "12"
        return Subject(self.cache, PROGRAMS["lua"],
                       Toolchain(options.compiler(which)))

    def _record(self, workload: Workload, source: str, size: float,
                *more_options: str) -> Capture:
        sampling = pmu.SOURCES[source]._replace(options=more_options)
        folder = self.emulator.record(workload, sampling,
                                      round(size / SAMPLE_BYTES[source]))
        return Capture(workload.binary, [folder / "perf.data"], source,
                       pmu.read_totals(folder)["records"])

    def lua_run(self, source: str) -> Workload:
        """Return the run of Lua that is sampled from SOURCE."""
        return self.subject(source).training()._replace(
            name=f"speed/lua-{source}",
            arguments=("train.lua", LUA_ROUNDS[source]))

    def lua(self, source: str, size: float, *more_options: str) -> Capture:
        """Return about SIZE bytes of samples of that."""
        return self._record(self.lua_run(source), source, size, *more_options)

    def small(self, source: str, *more_options: str) -> Capture:
        """Return a few samples of a shorter run."""
        return self._record(self.subject(source).training(), source,
                            SMALL_SIZE, *more_options)

    def cc1(self, cc1: Path, size: float) -> Capture:
        """Return about SIZE bytes of stacks of CC1 optimising part of Lua."""
        def make(folder: Path) -> None:
            (folder / "unit.c").write_text(
                "".join(f'#include "{name}"\n' for name in CC1_INPUT))
            run([lua.toolchain.cc, "-E", f"-I{lua.tree}/src", "unit.c", "-o",
                 "unit.i"], folder)

        lua = self.subject("stacks")
        folder = self.cache.step(
            "speed/cc1-input", [digest_files([cc1]), lua.tree, CC1_INPUT],
            make)
        arguments = ("-quiet", "-O2", "-fpreprocessed", "unit.i", "-o", "-")
        return self._record(Workload("speed/cc1", cc1.resolve(), folder,
                                     arguments), "stacks", size)

    def trace(self, runs: int) -> Capture:
        """Return an ETM trace of so many RUNS of the demo's calculator."""
        def make(folder: Path) -> None:
            (folder / "calculator.c").write_text(source)
            run([toolchain.cc, "-O2", "-g", "-static", "calculator.c", "-o",
                 "calculator"], folder)
            run(["env", "QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1",
                 *toolchain.runner, "-d", "exec,nochain", "-D", "run.log",
                 "calculator"], folder)

        toolchain = Toolchain(options.compiler("aarch64"))
        source = (CALCULATOR.read_text().replace("ROUNDS 40", "ROUNDS 1")
                  .replace("LINES 2000", "LINES 100"))
        folder = self.cache.step("speed/calculator",
                                 [toolchain.identity, source], make)
        binary = folder / "calculator"
        script = [
            "event etm", _mmap(binary, str(elf.code_segment(binary).address)),
            f'etm_run log="{folder}/run.log" binary="{binary}" count={runs} '
            "interrupt=100000 span=100"]
        return Capture(binary, [self._generate("trace", script)], "etm", 0)

    def copies(self, capture: Capture, count: int) -> Capture:
        """Return COUNT copies of CAPTURE, as if from as many machines."""
        def make(folder: Path) -> None:
            for name in names:
                shutil.copy(capture.files[0], folder / name)

        names = [f"{number}.data" for number in range(count)]
        folder = self.cache.step("speed/copies", [capture.files, count], make)
        return Capture(capture.binary, [folder / name for name in names],
                       capture.source, count * capture.records)

    def _real_stacks(self, source: str) -> tuple[Path, list[raw_counts.Stack]]:
        """Return Lua, and some of its stacks that stay inside it."""
        workload = self.subject(source).training()
        folder = self.emulator.record(workload, pmu.SOURCES["stacks"], 1000)
        script = raw_counts.read(folder / "perf.data", workload.binary, True)
        return workload.binary, script.whole_stacks()

    def _generate(self, name: str, script: list[str]) -> Path:
        def make(folder: Path) -> None:
            (folder / "script").write_text("\n".join(script) + "\n")
            run([options.our_tool(self.build, "mkperf"), "perf.data",
                 "script"], folder)

        return self.cache.step(f"speed/{name}", script, make) / "perf.data"

    def processes(self, source: str) -> Capture:
        """Return a system-wide capture of many short runs of Lua.

        Each is forked from a shell, and maps Lua and three libraries at
        addresses of its own.  Process numbers come round again.
        """
        binary, stacks = self._real_stacks(source)
        kinds = 100
        script = ["event spe" if source == "spe" else "event branch=any,user",
                  "comm name=sh pid=1",
                  "mmap path=/bin/sh start=0x400000 len=0x20000",
                  f"repeat {PROCESSES // kinds} round"]
        for kind in range(kinds):
            script += [
                f"let n=round*{kinds}+{kind}",
                "let at=0x550000000000+(n*7919%0x100000<<16)",
                "fork pid=2+n%32000 ppid=1 cpu=n%8", "comm name=lua exec",
                _mmap(binary, "at"),
                *(f"mmap path=/lib/{name}.so len=0x100000 bias=at "
                  f"start={0x2a0000000000 + (index << 20)}"
                  for index, name in enumerate(("ld", "libc", "libm")))]
            own = stacks[kind * SAMPLES_A_PROCESS:][:SAMPLES_A_PROCESS]
            if source == "spe":
                branches = [branch for stack in own for branch in stack]
                script += ["switch in", *_spe(branches[:RECORDS_A_PROCESS]),
                           "switch out"]
            else:
                script += map(_sample, own)
            script.append("exit")
        script += ["flush" if source == "spe" else "round", "end"]
        each = RECORDS_A_PROCESS if source == "spe" else SAMPLES_A_PROCESS
        return Capture(binary, [self._generate(f"processes-{source}", script)],
                       source, PROCESSES * each)

    def cpus(self) -> Capture:
        """Return an SPE capture in which each of many CPUs runs a Lua."""
        binary, stacks = self._real_stacks("spe")
        branches = [branch for stack in stacks for branch in stack[::16]]
        del branches[BRANCHES_A_BUFFER:]
        own_address = "let at=0x550000000000+(n<<24)"
        script = ["event spe", f"repeat {CPUS} n", own_address,
                  "comm name=lua pid=100+n exec", _mmap(binary, "at"), "end",
                  f"repeat {BUFFERS_A_CPU}", f"repeat {CPUS} n", own_address,
                  "switch in cpu=n pid=100+n", *_spe(branches), "switch out",
                  "end", "flush", "end"]
        return Capture(binary, [self._generate("cpus", script)], "spe",
                       CPUS * BUFFERS_A_CPU * len(branches))


def _sample(stack: raw_counts.Stack) -> str:
    return f"sample ip=at+{stack[0][1]} " + " ".join(
        f"at+{source}->at+{target}" for source, target in stack)


def _spe(branches: raw_counts.Stack) -> list[str]:
    return [f"spe pc=at+{source} target=at+{target}"
            for source, target in branches]
