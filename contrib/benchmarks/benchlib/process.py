# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Running other programs, and what that costs."""

import os
import random
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]

# The environment of a measured program.  Its size moves the stack and the C
# library reads it, so it must not follow the user's.
FIXED_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


class Workload(NamedTuple):
    """BINARY, run in FOLDER with ARGUMENTS.  NAME labels it in the cache."""

    name: str
    binary: Path
    folder: Path
    arguments: Sequence[str]


class Cost(NamedTuple):
    """What a command took.  Memory is that of its largest process."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def followed_by(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds,
                    self.cpu_seconds + other.cpu_seconds,
                    max(self.peak_bytes, other.peak_bytes))


class Failure(Exception):
    """A step went wrong, so its figures would mean nothing."""


def say(message: str) -> None:
    """Report progress, apart from the results on standard output."""
    print(message, file=sys.stderr, flush=True)


def run(command: Command, folder: Path | None = None,
        environment: Mapping[str, str] | None = None) -> str:
    """Run COMMAND in FOLDER and return its output.  It must succeed."""
    try:
        result = subprocess.run(command, cwd=folder, env=environment,
                                stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        raise Failure(f"{shlex.join(map(str, command))[:1000]}\n"
                      f"ended in status {result.returncode}:\n"
                      + result.stderr[-3000:].decode(errors="replace"))
    return result.stdout.decode(errors="replace")


def redirected(command: Command, output: Path) -> Command:
    """Return a command that runs COMMAND and writes its OUTPUT to a file."""
    return ["sh", "-c", 'exec "$@" > "$0"', output, *command]


def piped(source: Path, command: Command) -> Command:
    """Return a command that feeds COMMAND the file SOURCE through a pipe."""
    return ["sh", "-c", 'cat "$0" | "$@"', source, *command]


def children_cpu_time() -> float:
    """A clock that runs only for the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_workload(workload: Workload,
                  clock: Callable[[], float] = time.perf_counter) -> float:
    """Return the seconds that WORKLOAD takes on this machine."""
    start = clock()
    run([workload.binary, *workload.arguments], workload.folder,
        FIXED_ENVIRONMENT)
    return clock() - start


def time_in_turns(workloads: Mapping[str, Workload], rounds: int,
                  clock: Callable[[], float] = time.perf_counter
                  ) -> dict[str, list[float]]:
    """Return the seconds of each of WORKLOADS in each of so many ROUNDS.

    The order is shuffled in each, so that drift hits all alike.
    """
    times: dict[str, list[float]] = {name: [] for name in workloads}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(list(workloads), len(workloads)):
            times[name].append(time_workload(workloads[name], clock))
    return times


def cost_of(command: Command) -> Cost:
    """Run COMMAND, which must succeed, and return what it took.

    A child of Python would inherit Python's peak memory; one of GNU time
    starts from almost nothing.
    """
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        run(["time", "--format=%U %S %M", f"--output={usage.name}", *command])
        seconds = time.perf_counter() - start
        user, system, kibibytes = usage.read().split()
    return Cost(seconds, float(user) + float(system), int(kibibytes) * 1024)
