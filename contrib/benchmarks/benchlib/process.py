# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Running other programs, and what that costs."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]

# The environment of a measured program.  Its size moves the stack and the C
# library reads it, so it must not follow the user's.
FIXED_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


class Failure(Exception):
    """A step went wrong, so its figures would mean nothing."""


def say(message: str) -> None:
    """Report progress, apart from the results on standard output."""
    print(message, file=sys.stderr, flush=True)


def failure_of(command: Command, status: int, messages: bytes) -> Failure:
    """Describe how COMMAND ended in STATUS after printing MESSAGES."""
    return Failure(f"{shlex.join(map(str, command))}\nended in status "
                   f"{status}:\n{messages[-3000:].decode(errors='replace')}")


def run(command: Command, folder: Path | None = None,
        environment: Mapping[str, str] | None = None) -> str:
    """Run COMMAND in FOLDER and return its output.  It must succeed."""
    try:
        result = subprocess.run(command, cwd=folder, env=environment,
                                stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        raise failure_of(command, result.returncode, result.stderr)
    return result.stdout.decode(errors="replace")


def time_once(command: Command, folder: Path) -> float:
    """Return the seconds that COMMAND takes in FOLDER."""
    start = time.perf_counter()
    run(command, folder, FIXED_ENVIRONMENT)
    return time.perf_counter() - start
