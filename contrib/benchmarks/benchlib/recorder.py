# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Real captures, by afdo_record, from sources that need no PMU."""

import shlex
from pathlib import Path

from .cache import Cache, digest_files
from .process import FIXED_ENVIRONMENT, Workload, run

# afdo_record's names of them.
SOURCES = ("bursts", "cpu-clock")

# A training run is repeated until it has taken about so long.
SECONDS = 10


def record(afdo_record: Path, cache: Cache, workload: Workload,
           source: str) -> Path:
    """Return a capture from SOURCE of WORKLOAD."""
    def make(folder: Path) -> None:
        once = shlex.join([str(workload.binary), *workload.arguments])
        loop = (f"while ((SECONDS < {SECONDS})); do {once} || exit; "
                "done > /dev/null")
        run([afdo_record, f"--source={source}", f"--output={folder}/perf.data",
             "/bin/bash", "-c", loop], workload.folder, FIXED_ENVIRONMENT)

    key = [digest_files([afdo_record]), source, *workload]
    return cache.step(workload.name, key, make) / "perf.data"
