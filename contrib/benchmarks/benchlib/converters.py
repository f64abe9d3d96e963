# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The command lines of the converters that are compared."""

from pathlib import Path

from .process import Command


def afdo_create(tool: Path, binary: Path, capture: Path,
                output: Path) -> Command:
    """Ours needs no more than the three files."""
    return [tool, f"--binary={binary}", f"--profile={capture}",
            f"--gcov={output}"]


def create_gcov(tool: Path, binary: Path, capture: Path, output: Path,
                source: str, release: int) -> Command:
    """It must also be told the SOURCE of samples and GCC's file version."""
    by_source = {"spe": "--profiler=perf_spe", "stacks": "--profiler=perf",
                 "samples": "--use_lbr=false"}
    return [*afdo_create(tool, binary, capture, output), by_source[source],
            f"--gcov_version={3 if release >= 16 else 2}"]
