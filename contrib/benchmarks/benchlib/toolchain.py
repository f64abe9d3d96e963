# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""A GCC installation, and building a program with it."""

import platform
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from .process import Failure, run
from .programs import Program, source_files

# Options that read a profile, which without one make GCC take every count for
# zero, and an internal one that follows from -fpeel-loops.
NOT_FOR_BASELINE = re.compile(
    "-f(auto-profile|branch-probabilities|profile-|unroll-completely-grow)")


def changed_options(before: str, after: str) -> list[str]:
    """Return the options that turn one `--help=optimizers` into another."""
    options = []
    unchanged = set(before.splitlines())
    for line in after.splitlines():
        if line in unchanged or NOT_FOR_BASELINE.search(line):
            continue
        name, value = line.split()[0], line.split()[-1]
        if value == "[enabled]":
            options.append(name)
        elif value == "[disabled]":
            options.append("-fno-" + name.removeprefix("-f"))
        else:
            options.append(f"{name.partition('=')[0]}={value}")
    return options


class Toolchain:
    """The C compiler CC, and the C++ compiler that stands beside it."""

    def __init__(self, cc: str) -> None:
        head, gcc, tail = cc.rpartition("gcc")
        if not gcc or "/" in tail:
            raise Failure(f"cannot tell the C++ compiler that goes with {cc}: "
                          "its name must contain \"gcc\"")
        self.cc = cc
        self.cxx = f"{head}g++{tail}"
        self.target = run([cc, "-dumpmachine"]).strip()
        self.version = run([cc, "-dumpfullversion"]).strip()
        self.machine = self.target.partition("-")[0]
        self.release = int(self.version.partition(".")[0])
        self.name = f"gcc{self.release}-{self.machine}"

    @cached_property
    def identity(self) -> list[str]:
        """What tells this compiler from others in the cache."""
        banner = run([self.cc, "--version"]).splitlines()[0]
        return [self.target, banner.partition(" ")[2]]

    @cached_property
    def is_native(self) -> bool:
        return self.machine == platform.machine()

    @cached_property
    def runner(self) -> list[str]:
        """What goes before a program's name to run it on this machine."""
        if self.is_native:
            return []
        return [f"qemu-{self.machine}", "-L", f"/usr/{self.machine}-linux-gnu"]

    @cached_property
    def link_options(self) -> list[str]:
        """An emulated program must find the C++ library of its compiler."""
        library = run([self.cxx, "-print-file-name=libstdc++.so"]).strip()
        return ["-Wl,--build-id", "-lm"] + (
            [] if self.is_native
            else [f"-Wl,-rpath,{Path(library).resolve().parent}"])

    @cached_property
    def objdump(self) -> str:
        return run([self.cc, "-print-prog-name=objdump"]).strip()

    @cached_property
    def auto_profile_options(self) -> list[str]:
        """The optimisations that -fauto-profile adds to -O2."""
        query = [self.cc, "-O2", "-Q", "--help=optimizers"]
        return changed_options(run(query), run(query + ["-fauto-profile"]))

    def command(self, program: Program, tree: Path,
                options: Sequence[str]) -> list[str]:
        """Return how a command that compiles PROGRAM from TREE begins."""
        compiler = self.cxx if program.is_cxx else self.cc
        return [compiler, "-O2", *options, f"-I{tree}"] + [
            f"-I{tree / option[2:]}" if option.startswith("-I") else option
            for option in program.options]

    def compile(self, program: Program, tree: Path, options: Sequence[str],
                folder: Path) -> list[str]:
        """Compile PROGRAM from TREE with OPTIONS, to objects in FOLDER."""
        objects = []
        for source in source_files(program, tree):
            objects.append(f"{source.stem}.o")
            run([*self.command(program, tree, options), "-c", source, "-o",
                 objects[-1]], folder)
        return objects

    def build(self, program: Program, tree: Path, options: Sequence[str],
              folder: Path) -> None:
        """Build PROGRAM from TREE with OPTIONS, as FOLDER/NAME."""
        run([*self.command(program, tree, options),
             *self.compile(program, tree, options, folder),
             *self.link_options, "-o", program.name], folder)
