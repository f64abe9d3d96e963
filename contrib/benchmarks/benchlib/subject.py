# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""A program and a compiler, with the builds that benchmarks ask for."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import elf, programs
from .cache import Cache, digest_files
from .process import FIXED_ENVIRONMENT, Failure, Workload, run
from .toolchain import Toolchain


def check_counts_were_used(folder: Path) -> None:
    """Fail unless a profile made some code hot in the objects of FOLDER."""
    if not any(name.startswith(".text.hot") and size > 0
               for path in folder.rglob("*.o")
               for name, size in elf.code_sections(path)):
        raise Failure(f"{folder}: the compiler found no counts to use")


class Subject:
    """PROGRAM, built by TOOLCHAIN with -O2 and OPTIONS.

    TREE holds another version of its sources, for the same inputs.
    """

    # Every unit is linked, so every unit must find its counts.
    PGO_CHECKS: tuple[str, ...] = ("-Werror=missing-profile",)

    def __init__(self, cache: Cache, program: programs.Program,
                 toolchain: Toolchain, options: Sequence[str] = (),
                 tree: Path | None = None) -> None:
        self.cache = cache
        self.program = program
        self.toolchain = toolchain
        self.options = list(options)
        self.name = f"{program.name}/{toolchain.name}"
        self.build_name = self.name
        self.tree = tree or self.package

    @property
    def package(self) -> Path:
        return programs.unpack(self.cache, self.program)

    def linked_with(self) -> Sequence["Subject"]:
        """Return all that one build makes.  They share objects and counts."""
        return [self]

    def _input_folder(self, arguments: tuple[str, ...]) -> Path:
        return programs.input_folder(self.cache, self.program, self.package,
                                     arguments)

    def _key(self, options: Sequence[str]) -> list[object]:
        return [self.tree, self.program.sources, self.program.options,
                self.toolchain.identity, self.options, options]

    def _compile(self, options: Sequence[str], folder: Path) -> None:
        self.toolchain.build(self.program, self.tree,
                             [*self.options, *options], folder)

    def _clean(self, folder: Path) -> None:
        for path in folder.glob("*.o"):
            path.unlink()

    def build(self, variant: str, options: Sequence[str],
              profile: Path | None = None) -> Path:
        """Return the program built with OPTIONS.

        They may name profile.afdo, which is then a copy of PROFILE.
        """
        def make(folder: Path) -> None:
            if profile:
                shutil.copy(profile, folder / "profile.afdo")
            self._compile(options, folder)
            self._clean(folder)

        key = self._key(options) + [digest_files([profile] if profile else [])]
        return (self.cache.step(f"{self.build_name}/{variant}", key, make)
                / self.program.name)

    def plain(self) -> Path:
        """Return the build that is the baseline, and that gets sampled."""
        return self.build("plain", ["-g"])

    def _workload(self, purpose: str, binary: Path,
                  arguments: tuple[str, ...]) -> Workload:
        return Workload(f"{self.name}/{purpose}", binary,
                        self._input_folder(arguments), arguments)

    def training(self, binary: Path | None = None) -> Workload:
        """Return the run of BINARY, or the plain build, that gets sampled."""
        return self._workload("train", binary or self.plain(),
                              self.program.train)

    def test(self, binary: Path) -> Workload:
        """Return the run on which BINARY, one of the builds, is counted."""
        return self._workload("test", binary, self.program.test)

    def timed_test(self, binary: Path) -> Workload:
        """Return the same work, repeated until it is long enough to time."""
        return self._workload("test", binary,
                              self.program.lengthen(self.program.test))

    def _instrumented_counts(self) -> Path:
        def make(folder: Path) -> None:
            self._compile(["-fprofile-generate"], folder)
            for subject in self.linked_with():
                workload = subject.training(folder / subject.program.name)
                run([*self.toolchain.runner, workload.binary,
                     *workload.arguments], workload.folder, FIXED_ENVIRONMENT)
            self._clean(folder)

        key = self._key([])
        for subject in self.linked_with():
            key += subject.training(Path())[2:]
        return self.cache.step(f"{self.build_name}/instrumented", key, make)

    def instrumented_pgo(self, variant: str = "pgo",
                         options: Sequence[str] = ()) -> Path:
        """Return the build with OPTIONS and exact counts of the training."""
        def make(folder: Path) -> None:
            for path in counts.rglob("*.gcda"):
                copy = folder / path.relative_to(counts)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)
            # Fat objects show hot code even with -flto.  One check will do.
            self._compile(["-fprofile-use", "-Werror=coverage-mismatch",
                           *self.PGO_CHECKS,
                           *(options or ["-ffat-lto-objects"])], folder)
            if not options:
                check_counts_were_used(folder)
            self._clean(folder)

        counts = self._instrumented_counts()
        return (self.cache.step(f"{self.build_name}/{variant}",
                                [counts, *options], make) / self.program.name)
