# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The programs that are measured: sources, options and inputs."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from . import inputs
from .cache import Cache, digest_files
from .process import Failure, run

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


@dataclass(frozen=True)
class Program:
    """A program from a Debian source package.

    Paths are relative to the top of the package, where the driver is put.
    TRAIN and TEST are arguments.  The files that they name come from
    GENERATED, else from workloads/, else from the package.  The whole package
    is in reach as "package".
    """

    name: str
    package: str
    sources: tuple[str, ...]
    options: tuple[str, ...]
    train: tuple[str, ...]
    test: tuple[str, ...]
    # Makes from the test the arguments of a run that lasts a second or more.
    lengthen: Callable[[tuple[str, ...]], tuple[str, ...]] = tuple
    driver: str | None = None
    generated: Mapping[str, Callable[[], str]] = field(default_factory=dict)
    # Shell commands that do what the package's own build would do first.
    prepare: str = ":"

    @property
    def is_cxx(self) -> bool:
        return self.driver is not None and self.driver.endswith(".cc")


def repeat(times: int, fixed: int = 0
           ) -> Callable[[tuple[str, ...]], tuple[str, ...]]:
    """Return what repeats all arguments but the first FIXED ones."""
    return lambda arguments: arguments[:fixed] + arguments[fixed:] * times


PERL_SOURCES = """av builtin caretx deb doio doop dquote dump globals gv hv
    keywords locale mathoms mg miniperlmain mro_core numeric op pad perl perlio
    perly pp pp_ctl pp_hot pp_pack pp_sort pp_sys reentr regcomp regexec run
    scope sv taint time64 toke universal utf8 util"""
PERL_PREPARE = """
    sh Configure -des -Dcc=gcc -Uusedl -Dlibs=-lm -Ud_crypt -Ud_crypt_r &&
    make globals.o && cp dist/if/if.pm ext/re/re.pm lib &&
    for module in dist/Carp dist/Exporter dist/SelfLoader dist/constant \\
        cpan/Math-BigInt cpan/Pod-Escapes cpan/Pod-Simple cpan/Text-Balanced \\
        cpan/Text-ParseWords cpan/Text-Tabs; do cp -r $module/lib .; done"""

XML = {"catalogue.xml": inputs.catalogue_xml,
       "articles.xml": inputs.articles_xml}
RANDOM_CLAUSES = {f"random{seed}.cnf": partial(inputs.random_clauses, seed)
                  for seed in range(1, 16)}
COLOURINGS = {f"colouring{seed}.cnf": partial(inputs.colouring_clauses, seed)
              for seed in range(1, 5)}

# No choice in the product may rest on these programs' figures.
UNTUNED = ("sqlite", "perl")

# The quickest to build come first.
PROGRAMS = {program.name: program for program in (
    Program(
        "bzip2", "bzip2",
        sources=("blocksort.c", "bzlib.c", "*compress.c", "*table.c",
                 "huffman.c"),
        options=("-DBZ_NO_STDIO",),
        driver="bzip2_driver.c",
        train=("sample1.ref", "sample2.ref", "manual.pdf"),
        test=("manual.html", "manual.xml", "bzip2.c", "bzlib.c", "CHANGES",
              "articles.xml"),
        lengthen=repeat(30),
        generated={"articles.xml": inputs.articles_xml}),
    Program(
        "minisat", "minisat2",
        sources=("minisat/core/Solver.cc", "minisat/simp/SimpSolver.cc",
                 "minisat/utils/*.cc"),
        # Fused multiplications would let the search differ between builds.
        options=("-DNDEBUG", "-std=gnu++98", "-ffp-contract=off"),
        # Only the reader that the driver replaces uses zlib.
        prepare="echo 'typedef void *gzFile; "
                "int gzread (gzFile, void *, unsigned);' > zlib.h",
        driver="minisat_driver.cc",
        train=tuple(RANDOM_CLAUSES), test=tuple(COLOURINGS),
        lengthen=repeat(45),
        generated=RANDOM_CLAUSES | COLOURINGS),
    Program(
        "expat", "expat",
        sources=("expat/lib/xmlparse.c", "expat/lib/xmlrole.c",
                 "expat/lib/xmltok.c"),
        options=("-Iexpat/lib", "-DNDEBUG", "-DBYTEORDER=1234", "-DXML_NS",
                 "-DXML_DTD", "-DXML_GE=1", "-DXML_CONTEXT_BYTES=1024",
                 "-DXML_DEV_URANDOM"),
        prepare=": > expat_config.h",
        driver="expat_driver.c",
        train=("catalogue.xml",) * 12, test=("articles.xml",) * 18,
        lengthen=repeat(75), generated=XML),
    Program(
        "lua", "lua5.4",
        sources=("src/*.c",),
        # The two macros would take their values from the clock.
        options=("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0",
                 "-Dl_randomizePivot()=0"),
        prepare="rm src/luac.c && echo '#define DEB_HOST_MULTIARCH \"\"' "
                "> src/lua5.4-deb-multiarch.h",
        train=("train.lua", "2"), test=("test.lua", "2"),
        lengthen=lambda _: ("test.lua", "60")),
    Program(
        "pugixml", "pugixml",
        sources=("src/pugixml.cpp",),
        options=("-Isrc", "-DNDEBUG", "-std=gnu++17"),
        driver="pugixml_driver.cc",
        train=("catalogue.xpath",) + ("catalogue.xml",) * 8,
        test=("articles.xpath",) + ("articles.xml",) * 10,
        lengthen=repeat(65, fixed=1), generated=XML),
    Program(
        "jsoncpp", "libjsoncpp",
        sources=("src/lib_json/*.cpp",),
        options=("-Iinclude", "-DNDEBUG", "-std=gnu++17"),
        driver="jsoncpp_driver.cc",
        train=("orders.json",) * 4, test=("settings.json",) * 5,
        lengthen=repeat(55),
        generated={"orders.json": inputs.orders_json,
                   "settings.json": inputs.settings_json}),
    Program(
        "sqlite", "sqlite3",
        sources=("sqlite3.c",),
        options=("-Itest", "-DSQLITE_THREADSAFE=0",
                 "-DSQLITE_OMIT_LOAD_EXTENSION", "-DSQLITE_OMIT_RANDOMNESS"),
        prepare="./configure --disable-tcl && make sqlite3.c",
        driver="sqlite_driver.c",
        train=("--size", "5", ":memory:"), test=("--sql", "library.sql"),
        lengthen=repeat(20, fixed=1),
        generated={"library.sql": inputs.library_sql}),
    # This is miniperl: the whole interpreter, without the modules in C.
    Program(
        "perl", "perl",
        sources=tuple(f"{name}.c" for name in PERL_SOURCES.split()),
        options=("-DPERL_CORE", "-DPERL_IS_MINIPERL", "-DPERL_EXTERNAL_GLOB",
                 "-DNO_HASH_SEED", "-D_GNU_SOURCE", "-std=c99", "-fwrapv",
                 "-fno-strict-aliasing"),
        prepare=PERL_PREPARE,
        train=("-Ipackage/lib", "train.pl", "perlfunc", "perlre", "perlop"),
        test=("-Ipackage/lib", "test.pl", "B/Deparse.pm", "Benchmark.pm"),
        lengthen=repeat(3, fixed=2)),
)}


def _our_files(program: Program) -> list[Path]:
    return ([WORKLOADS / program.driver, WORKLOADS / "driver.h"]
            if program.driver else [])


def _prepare(program: Program, tree: Path) -> None:
    run(["sh", "-c", program.prepare], tree)
    for path in _our_files(program):
        shutil.copy(path, tree)


def unpack(cache: Cache, program: Program) -> Path:
    """Return the top of PROGRAM's package, ready to compile."""
    def make(folder: Path) -> None:
        run(["apt-get", "source", "--download-only", program.package], folder)
        run(["dpkg-source", "-x", *folder.glob("*.dsc"), "tree"], folder)
        _prepare(program, folder / "tree")

    key = [program.package, program.prepare, digest_files(_our_files(program))]
    return cache.step(f"{program.name}/source", key, make) / "tree"


def adopt(cache: Cache, program: Program, tree: Path) -> Path:
    """Likewise for the other release of PROGRAM that is unpacked in TREE."""
    def make(folder: Path) -> None:
        shutil.copytree(tree, folder / "tree", symlinks=True)
        _prepare(program, folder / "tree")

    files = sorted(path for path in tree.rglob("*") if path.is_file())
    key = [program.prepare, digest_files(files + _our_files(program))]
    return cache.step(f"{program.name}/source", key, make) / "tree"


def source_files(program: Program, tree: Path) -> list[Path]:
    """Return the files to compile for PROGRAM, which is unpacked in TREE."""
    files = []
    for pattern in program.sources + (program.driver,):
        if pattern is not None:
            found = sorted(tree.glob(pattern))
            if not found:
                raise Failure(f"{tree} has no {pattern}")
            files += found
    return files


def input_folder(cache: Cache, program: Program, tree: Path,
                 arguments: tuple[str, ...]) -> Path:
    """Return a folder with the files that PROGRAM's ARGUMENTS name."""
    def make(folder: Path) -> None:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        (folder / "package").symlink_to(tree)

    files = {}
    for name in sorted(set(arguments)):
        if name in program.generated:
            files[name] = program.generated[name]().encode()
        elif (WORKLOADS / name).is_file():
            files[name] = (WORKLOADS / name).read_bytes()
        elif (tree / name).is_file():
            files[name] = (tree / name).read_bytes()
    key = {name: hashlib.sha256(data).hexdigest()
           for name, data in files.items()}
    return cache.step(f"{program.name}/input", key, make)
