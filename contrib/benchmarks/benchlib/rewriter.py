# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Laying out a linked program with llvm-bolt."""

from pathlib import Path

from . import options
from .cache import digest_files
from .process import Failure, run
from .subject import Subject

# BOLT moves functions only if it has the relocations, and splits them itself.
# Release 19 fails on a computed goto in a PIE.
BUILD_OPTIONS = ("-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition",
                 "-no-pie")
BOLT_OPTIONS = ("--reorder-blocks=ext-tsp", "--reorder-functions=cdsort",
                "--split-functions", "--split-all-cold")


def find_llvm_bolt() -> Path:
    found = options.other_tool("LLVM_BOLT", "llvm-bolt-19")
    if not found:
        raise Failure("there is no llvm-bolt-19: install bolt-19, or name "
                      "another in LLVM_BOLT")
    return found


def aggregate(subject: Subject, binary: Path, capture: Path,
              source: str) -> Path:
    """Return BOLT's own profile of BINARY, from a CAPTURE of that SOURCE."""
    def make(folder: Path) -> None:
        # This is perf2bolt, which Debian's perf2bolt-19 is not.
        run([llvm_bolt, "--aggregate-only", binary, "-p", capture,
             *(["-nl"] if source == "samples" else []), "-o",
             folder / "profile.fdata"])

    llvm_bolt = find_llvm_bolt()
    return subject.cache.step(f"{subject.name}/perf2bolt",
                              [llvm_bolt, capture], make) / "profile.fdata"


def rewrite(subject: Subject, binary: Path, profile: Path) -> Path:
    """Return what BOLT makes of BINARY with PROFILE.  A log lies beside it."""
    def make(folder: Path) -> None:
        # Its --log-file would lack the mismatches.
        run(["sh", "-c", '"$@" 2> log || ! tail log >&2', "sh", llvm_bolt,
             binary, f"--data={profile}", *BOLT_OPTIONS, "-v=2", "-o",
             binary.name], folder)

    llvm_bolt = find_llvm_bolt()
    key = [llvm_bolt, BOLT_OPTIONS, binary, digest_files([profile])]
    return (subject.cache.step(f"{subject.name}/bolted", key, make)
            / binary.name)
