# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""What the benchmarks' command lines have in common."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from .process import Failure


def new_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser of the options that every benchmark takes."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("."), metavar="DIR",
                        help="where afdo-tools was built (here)")
    parser.add_argument("--work", type=Path, default=Path("benchmark-work"),
                        metavar="DIR",
                        help="where to keep sources, builds and captures "
                             "between runs (%(default)s)")
    parser.add_argument("--json", type=Path, metavar="FILE",
                        help="also write the figures to FILE")
    return parser


def positive(text: str) -> int:
    """Read a count from the command line."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=positive, default=os.cpu_count(),
                        metavar="N", help="how many steps to run at a time")


def add_rounds(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=15, metavar="N",
                        help="how often to time each native build "
                             "(%(default)s)")


def add_selection(parser: argparse.ArgumentParser, option: str,
                  names: Collection[str],
                  default: Collection[str] = ()) -> None:
    """Add OPTION, which picks some of NAMES: the DEFAULT ones, or else all."""
    def parse(text: str) -> list[str]:
        chosen = text.split(",")
        for name in chosen:
            if name not in names:
                raise argparse.ArgumentTypeError(
                    f"{name} is not one of {', '.join(names)}")
        return [name for name in names if name in chosen]

    parser.add_argument(option, type=parse, default=list(default or names),
                        metavar="A,B", help=f"some of {', '.join(names)}")


def write_json(arguments: argparse.Namespace, figures: object) -> None:
    """Write FIGURES to the file that --json names, if it was given."""
    if arguments.json:
        arguments.json.write_text(
            json.dumps(figures, indent=1, default=str) + "\n")


def named_tool(variable: str) -> Path | None:
    """Return the program that the environment VARIABLE names, if it is set."""
    name = os.environ.get(variable)
    if not name:
        return None
    found = shutil.which(name)
    if not found:
        raise Failure(f"{variable} names {name}, which is not a program")
    return Path(found).absolute()


def other_tool(variable: str, default: str) -> Path | None:
    """Likewise, but fall back on the program DEFAULT if it is installed."""
    installed = shutil.which(default)
    return named_tool(variable) or (Path(installed) if installed else None)


def our_tool(build: Path, name: str) -> Path:
    """Return NAME from BUILD, unless a variable like AFDO_CREATE names it."""
    path = named_tool(name.upper().replace("-", "_")) or build / name
    if not path.is_file():
        raise Failure(f"there is no {path}: run make there, or give --build")
    return path.absolute()


def compiler(which: str) -> str:
    """Return the GCC for 16, aarch64 or 15_aarch64, as the tests do."""
    release, _, machine = which.rpartition("_")
    if which == "aarch64":
        variable, default = "AFDO_GCC_AARCH64", "aarch64-linux-gnu-gcc"
    else:
        variable = f"AFDO_GCC{which.upper()}"
        default = (f"{machine}-linux-gnu-gcc-{release}" if release
                   else f"gcc-{which}")
    found = other_tool(variable, default)
    if not found:
        raise Failure(f"there is no {default}: install it, name another in "
                      f"{variable}, or leave out what needs it (see --help)")
    return str(found)


def run_benchmark(main: Callable[[], None]) -> None:
    """Call MAIN, and turn a failure into a message and status 1."""
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: error: {error}")
