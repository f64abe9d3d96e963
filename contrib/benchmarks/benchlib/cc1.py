# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""GCC's compiler proper as a program to measure: its builds and its work."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import programs
from .cache import Cache
from .process import Workload, run
from .toolchain import Toolchain


class Unit(NamedTuple):
    """The FILE of one of the benchmarks' programs."""

    program: str
    file: str


def compilation(cache: Cache, toolchain: Toolchain, cc1: Path,
                unit: Unit) -> Workload:
    """Return the run in which CC1 optimizes UNIT, and prints the assembly.

    TOOLCHAIN, which must have the same target, does the preprocessing.
    """
    def make(folder: Path) -> None:
        run([*toolchain.command(program, tree, []), "-E", "-P",
             tree / unit.file, "-o", folder / "unit.i"])

    program = programs.PROGRAMS[unit.program]
    tree = programs.unpack(cache, program)
    folder = cache.step("cc1/input", [tree, unit, toolchain.identity], make)
    standard = [option for option in program.options
                if option.startswith("-std=")]
    return Workload("cc1/run", cc1, folder,
                    ["-quiet", "-fpreprocessed", "-O2", "-frandom-seed=0",
                     *standard, "unit.i", "-o", "-"])


class CrossBuilder:
    """Builds the cc1 of SOURCES to run on, and compile for, another machine.

    LIBRARIES is where that machine's GMP, MPFR and MPC are unpacked.
    """

    def __init__(self, cache: Cache, sources: Path, toolchain: Toolchain,
                 libraries: Path, jobs: int) -> None:
        self.cache = cache
        self.sources = sources.resolve()
        self.toolchain = toolchain
        self.libraries = libraries.resolve()
        self.jobs = jobs

    def _configure(self, folder: Path) -> None:
        target = self.toolchain.target
        run([self.sources / "configure", f"--host={target}",
             f"--target={target}",
             f"--build={run([self.sources / 'config.guess']).strip()}",
             "--enable-languages=c", "--enable-checking=release",
             "--disable-multilib", "--disable-nls", "--disable-lto",
             "--disable-plugin", "--disable-analyzer", "--without-isl",
             "--without-zstd",
             f"--with-gmp-include={self.libraries}/usr/include/{target}",
             f"--with-mpfr-include={self.libraries}/usr/include",
             f"--with-gmp-lib={self.libraries}/usr/lib/{target}",
             f"CC={self.toolchain.cc}", f"CXX={self.toolchain.cxx}",
             "CFLAGS_FOR_BUILD=-O1", "CXXFLAGS_FOR_BUILD=-O1",
             "LDFLAGS=-Wl,--build-id", "MAKEINFO=true"], folder)
        # Neither configure's tests nor the build machine's code get OPTIONS.
        run(["make", f"-j{self.jobs}", "all-build", "configure-gcc",
             "configure-libcpp", "configure-libiberty",
             "configure-libdecnumber", "configure-libbacktrace",
             "configure-zlib"], folder)

    def build(self, variant: str, options: Sequence[str]) -> Path:
        """Return cc1 built with -O2 and OPTIONS."""
        def make(folder: Path) -> None:
            objects = folder / "objects"
            objects.mkdir()
            self._configure(objects)
            flags = " ".join(["-O2", *options])
            run(["make", f"-j{self.jobs}", "all-gcc", "TARGET-gcc=cc1",
                 f"CFLAGS={flags}", f"CXXFLAGS={flags}", "MAKEINFO=true"],
                objects)
            (objects / "gcc" / "cc1").rename(folder / "cc1")
            shutil.rmtree(objects)

        key = [self.sources, self.toolchain.identity, options]
        return self.cache.step(f"cc1/{variant}", key, make) / "cc1"
