# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""A work folder in which each result is named after what it depends on."""

import fcntl
import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from .process import say


def digest_files(paths: Iterable[Path]) -> str:
    """Return a digest of the contents of PATHS."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Cache:
    """Several threads and several benchmarks may share one at a time."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def step(self, name: str, depends_on: object,
             make: Callable[[Path], None]) -> Path:
        """Return the folder that MAKE filled for NAME and DEPENDS_ON.

        MAKE always starts in an empty folder, and runs only if it has not
        finished there before.  The name of the folder holds a digest of
        DEPENDS_ON, so the name can stand for it in later steps.
        """
        key = json.dumps(depends_on, default=str)
        digest = hashlib.sha256(key.encode()).hexdigest()[:12]
        folder = self.root / f"{name}-{digest}"
        finished = folder / ".finished"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(folder.with_name(f".{folder.name}.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                say(f"making {name}")
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
                make(folder)
                finished.write_text(key + "\n")
        return folder
