# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Builds with the GCC plugin."""

from collections.abc import Sequence
from pathlib import Path

from . import elf
from .cache import digest_files
from .process import Failure, run
from .subject import Subject
from .toolchain import Toolchain


def make_plugin(build: Path, toolchain: Toolchain) -> Path:
    """Return the plugin for TOOLCHAIN, after making it in the folder BUILD."""
    run(["flock", build / "Makefile", "make", "-C", build, "plugin",
         f"PLUGIN_GCC={toolchain.cc}"])
    return (build / "gcc-plugin" / toolchain.target / toolchain.version
            / "afdo.so").absolute()


def plugin_options(plugin: Path, argument: str) -> list[str]:
    """The unused macro makes the cache tell one plugin from another."""
    return [f"-fplugin={plugin}", f"-fplugin-arg-afdo-{argument}",
            f"-DAFDO_PLUGIN_DIGEST={digest_files([plugin])[:12]}"]


def use_options(plugin: Path, without: Sequence[str] = ()) -> list[str]:
    """Return the options to use a profile WITHOUT some transformations."""
    return (plugin_options(plugin, "profile=profile.afdo")
            + [f"-fplugin-arg-afdo-no-{name}" for name in without])


def tagged(subject: Subject, plugin: Path) -> Path:
    """Return the plain build of SUBJECT with block tags.

    Its code must be the same, so it is given the same build ID, and every
    variant is trained on the same samples.
    """
    def make(folder: Path) -> None:
        if elf.code_bytes(binary) != elf.code_bytes(plain):
            raise Failure(f"{binary}: the tags changed the code of {plain}")
        ours, theirs = (bytes.fromhex(elf.build_id(path))
                        for path in (binary, plain))
        (folder / plain.name).write_bytes(
            binary.read_bytes().replace(ours, theirs, 1))

    plain = subject.plain()
    binary = subject.build("tagged", ["-g", *plugin_options(plugin, "train")])
    return (subject.cache.step(f"{subject.name}/relabelled", [binary, plain],
                               make) / plain.name)
