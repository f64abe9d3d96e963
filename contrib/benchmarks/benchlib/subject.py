# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""One program as one compiler builds it: its variants and their runs."""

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
               for path in folder.glob("*.o")
               for name, size in elf.code_sections(path)):
        raise Failure(f"{folder}: the compiler found no counts to use")


class Subject:
    """PROGRAM, built by TOOLCHAIN with -O2 and OPTIONS.

    TREE holds another version of its sources, for the same inputs.
    """

    def __init__(self, cache: Cache, program: programs.Program,
                 toolchain: Toolchain, options: Sequence[str] = (),
                 tree: Path | None = None) -> None:
        self.cache = cache
        self.program = program
        self.toolchain = toolchain
        self.options = list(options)
        self.name = f"{program.name}/{toolchain.name}"
        package = programs.unpack(cache, program)
        self.tree = tree or package
        self.train_folder, self.test_folder = (
            programs.input_folder(cache, program, package, arguments)
            for arguments in (program.train, program.test))

    def _key(self, options: Sequence[str]) -> list[object]:
        return [self.tree, self.program.sources, self.program.options,
                self.toolchain.identity, self.options, options]

    def _compile(self, options: Sequence[str], folder: Path) -> None:
        self.toolchain.build(self.program, self.tree,
                             [*self.options, *options], folder)

    def build(self, variant: str, options: Sequence[str],
              profile: Path | None = None) -> Path:
        """Return the program built with OPTIONS.

        They may name profile.afdo, which is then a copy of PROFILE.
        """
        def make(folder: Path) -> None:
            if profile:
                shutil.copy(profile, folder / "profile.afdo")
            self._compile(options, folder)
            for path in folder.glob("*.o"):
                path.unlink()

        key = self._key(options) + [digest_files([profile] if profile else [])]
        return (self.cache.step(f"{self.name}/{variant}", key, make)
                / self.program.name)

    def plain(self) -> Path:
        """Return the build that is the baseline, and that gets sampled."""
        return self.build("plain", ["-g"])

    def training(self) -> Workload:
        """Return the run that gets sampled."""
        return Workload(f"{self.name}/train", self.plain(), self.train_folder,
                        self.program.train)

    def test(self, binary: Path) -> Workload:
        """Return the run on which BINARY, one of the builds, is judged."""
        return Workload(f"{self.name}/test", binary, self.test_folder,
                        self.program.test)

    def _instrumented_counts(self) -> Path:
        def make(folder: Path) -> None:
            self._compile(["-fprofile-generate"], folder)
            run([*self.toolchain.runner, folder / self.program.name,
                 *self.program.train], self.train_folder, FIXED_ENVIRONMENT)

        key = self._key([]) + [self.train_folder, self.program.train]
        return self.cache.step(f"{self.name}/instrumented", key, make)

    def instrumented_pgo(self) -> Path:
        """Return the build that had exact counts of the training run."""
        def make(folder: Path) -> None:
            for path in counts.glob("*.gcda"):
                shutil.copy(path, folder)
            # Fat objects show hot code even when -flto is among the options.
            self._compile(["-fprofile-use", "-Werror=missing-profile",
                           "-Werror=coverage-mismatch", "-ffat-lto-objects"],
                          folder)
            check_counts_were_used(folder)

        counts = self._instrumented_counts()
        return (self.cache.step(f"{self.name}/pgo", counts, make)
                / self.program.name)
