# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""GCC's compilers proper as programs to measure: their builds and work."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from . import programs
from .cache import Cache
from .process import run
from .programs import Program
from .subject import Subject
from .toolchain import Toolchain

# Debian leaves out the manual, and its patch stops the build from missing it.
PREPARE = """tar -xf gcc-*.tar.xz && mv gcc-*/ src &&
             patch -p1 < debian/patches/gcc-gfdl-build.diff"""

# The units that are compiled: a program, and those of its files that make one.
UNITS = {
    "lua.i": ("lua", ("src/lparser.c", "src/lcode.c", "src/lstrlib.c",
                      "src/ltable.c", "src/lgc.c", "src/lvm.c")),
    "bzip2.i": ("bzip2", ("blocksort.c", "decompress.c", "compress.c")),
    "reader.ii": ("jsoncpp", ("src/lib_json/json_reader.cpp",)),
    "pugixml.ii": ("pugixml", ("src/pugixml.cpp",))}

# The stamps of the generated sources that take longest to make.
GENERATED = ("attrtab", "automata", "emit", "extract", "gtype", "match",
             "opinit", "output", "peep", "preds", "recog")


def _arguments(unit: str) -> tuple[str, ...]:
    """Return how UNIT is optimized, and its assembly printed."""
    standard = [option for option in programs.PROGRAMS[UNITS[unit][0]].options
                if option.startswith("-std=")]
    return ("-quiet", "-fpreprocessed", "-fdirectives-only", "-O2", "-g",
            "-frandom-seed=0", "-gno-record-gcc-switches", *standard, "-o",
            "-", unit)


COMPILERS = {name: Program(name, "gcc-12", (), (), _arguments(train),
                           _arguments(test), prepare=PREPARE)
             for name, train, test in (("cc1", "lua.i", "bzip2.i"),
                                       ("cc1plus", "reader.ii", "pugixml.ii"))}


def unit_folder(cache: Cache, toolchain: Toolchain, unit: str) -> Path:
    """Return a folder with UNIT, which has the headers of TOOLCHAIN in it.

    Its macros are left for the compiler that is measured to expand.
    """
    def make(folder: Path) -> None:
        whole = folder / ("unit.cc" if program.is_cxx else "unit.c")
        whole.write_text("".join(f'#include "{name}"\n' for name in files))
        run([*toolchain.command(program, tree, ["-g0"]), "-E",
             "-fdirectives-only", whole.name, "-o", unit], folder)

    name, files = UNITS[unit]
    program = programs.PROGRAMS[name]
    tree = programs.unpack(cache, program)
    return cache.step("gcc/input", [tree, files, toolchain.identity], make)


def _libraries(cache: Cache, machine: str) -> Path:
    """Return a folder with Debian's static GMP, MPFR and MPC for MACHINE."""
    def make(folder: Path) -> None:
        # Lists of their own leave the system's as they are.
        (folder / "lists" / "partial").mkdir(parents=True)
        apt = ["apt-get", f"-oAPT::Architecture={architecture}",
               f"-oAPT::Architectures={architecture}",
               f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}",
               "-oDir::State::status=/dev/null"]
        run([*apt, "update"])
        run([*apt, "download", "libgmp-dev", "libmpfr-dev", "libmpc-dev"],
            folder)
        for package in folder.glob("*.deb"):
            run(["dpkg-deb", "--extract", package, folder])
        for name, pattern in ("include", "*.h"), ("lib", "*.a"):
            (folder / name).mkdir()
            for path in (folder / "usr").rglob(pattern):
                shutil.copy(path, folder / name)

    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[machine]
    return cache.step("gcc/libraries", architecture, make)


class CompilerSubject(Subject):
    """GCC 12's cc1 or cc1plus, to run on and compile for one machine."""

    # Some of libiberty is never linked.
    PGO_CHECKS = ("-Wno-missing-profile",)

    def __init__(self, cache: Cache, program: Program, toolchain: Toolchain,
                 options: Sequence[str] = ()) -> None:
        # One tree, or the compilers would not share their builds.
        super().__init__(cache, program, toolchain, options,
                         programs.unpack(cache, COMPILERS["cc1"]))
        self.build_name = f"gcc/{toolchain.name}"
        self.target = f"{toolchain.machine}-linux-gnu"

    def linked_with(self) -> Sequence[Subject]:
        return [CompilerSubject(self.cache, program, self.toolchain,
                                self.options)
                for program in COMPILERS.values()]

    def _input_folder(self, arguments: tuple[str, ...]) -> Path:
        return unit_folder(self.cache, Toolchain(f"{self.target}-gcc-12"),
                           arguments[-1])

    def _configure(self, objects: Path) -> None:
        """Configure OBJECTS, and make there all that no option changes.

        The generators get none of the options that are measured, because the
        build machine is made to seem another than the host.
        """
        toolchain = self.toolchain
        archiver = "gcc-ar".join(toolchain.cc.rsplit("gcc", 1))
        run([self.tree / "src" / "configure", f"--host={self.target}",
             f"--target={self.target}",
             f"--build={os.uname().machine}-build-linux-gnu",
             "--enable-languages=c,c++", "--enable-checking=release",
             "--disable-multilib", "--disable-nls", "--disable-lto",
             "--disable-plugin", "--disable-analyzer", "--without-isl",
             "--without-zstd",
             f"--with-gmp={_libraries(self.cache, toolchain.machine)}",
             f"CC={toolchain.cc}", f"CXX={toolchain.cxx} -std=gnu++11",
             f"AR={archiver}", "RANLIB=true", "CC_FOR_BUILD=gcc",
             "CXX_FOR_BUILD=g++", "CFLAGS_FOR_BUILD=-O1",
             "CXXFLAGS_FOR_BUILD=-O1", "LDFLAGS=-Wl,--build-id",
             "MAKEINFO=true"], objects)
        self._make(objects, "all-build", *(
            f"configure-{name}" for name in (
                "gcc", "libcpp", "libiberty", "libdecnumber", "libbacktrace",
                "libcody", "zlib")))
        self._make(objects / "gcc", *(f"s-{name}" for name in GENERATED))

    def _make(self, objects: Path, *arguments: str) -> None:
        run(["make", f"-j{os.cpu_count()}", "MAKEINFO=true", *arguments],
            objects)

    def _compile(self, options: Sequence[str], folder: Path) -> None:
        objects = folder / "objects"
        shutil.copytree(
            self.cache.step(f"{self.build_name}/configured",
                            self.toolchain.identity, self._configure),
            objects, symlinks=True, dirs_exist_ok=True)

        # Tracking variables is slow, and serves no profile.
        flags = " ".join(["-O2", "-fno-var-tracking", *self.options, *options]
                         ).replace("=profile.afdo", f"={folder}/profile.afdo")
        self._make(objects, "all-gcc", f"TARGET-gcc={' '.join(COMPILERS)}",
                   f"CFLAGS={flags}", f"CXXFLAGS={flags}")
        for name in COMPILERS:
            (objects / "gcc" / name).rename(folder / name)

    def _clean(self, folder: Path) -> None:
        for path in (folder / "objects").rglob("*"):
            if path.is_file() and path.suffix != ".gcda":
                path.unlink()
