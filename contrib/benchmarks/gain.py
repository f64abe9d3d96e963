#!/usr/bin/env python3
# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""Measure how much of instrumented PGO's gain a sampled profile gives.

Each program is trained on one input and tested on another, in these builds:
  plain         -O2
  options       -O2 and the options that -fauto-profile turns on, no profile
  pgo           -O2 -fprofile-use
  ours          -O2 -fauto-profile, from afdo_create
  create_gcov   the same from the program that CREATE_GCOV names, if it is set
  plugin        the plugin, with a profile of a build that it tagged
  untagged      the plugin, with the same profile as "ours"
  pgo-lto       "pgo" with -flto
  pgo-lto-bolt  that, laid out by llvm-bolt from branch stacks
  plugin-lto    "plugin" with -flto
  refined       "plugin" after a second round, with afdo_create --refine
  refined-lto   the same for "plugin-lto"

cc1 and cc1plus are measured only if --programs names them.  One build makes
both, and takes half an hour of one processor.

With --edit, --previous or --next there are two more, from the profile of an
earlier version:
  stale           like "plugin"
  stale-untagged  like "untagged"
"""

import argparse
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from benchlib import (by_function, converters, edit, gain_report, options,
                      plugin, pmu, programs, recorder, rewriter)
from benchlib.block_counts import BlockCounts
from benchlib.cache import Cache, digest_files
from benchlib.cc1 import COMPILERS, CompilerSubject
from benchlib.gain_report import PGO, PLAIN, Build, Trial
from benchlib.judge import add_run_times, count
from benchlib.process import Failure, run, say
from benchlib.programs import PROGRAMS
from benchlib.subject import Subject
from benchlib.toolchain import Toolchain

# The compiler and the source of samples of each standard configuration.
CONFIGURATIONS = {"gcc16": ("16", "stacks"),
                  "gcc12": ("12", "stacks"),
                  "arm-spe": ("aarch64", "spe"),
                  "arm-stacks": ("aarch64", "stacks"),
                  "arm15-spe": ("15_aarch64", "spe")}

# How many samples a training run gives.  Hardware takes a few seconds.
SAMPLES = {"spe": 500_000, "stacks": 20_000, "samples": 100_000}

# A compiler has ten times the code that runs, and gets as many more.
COMPILER_SAMPLES = 10

LTO = "-flto=auto"


@dataclass
class Experiment:
    """A subject, and the means to sample it."""

    subject: Subject
    source: str
    emulator: pmu.Emulator
    arguments: argparse.Namespace

    # The same for the version that stale profiles come from.
    former: "Experiment | None" = None

    def record(self, binary: Path, source: str) -> Path:
        """Return a capture from SOURCE of BINARY in training."""
        if source in recorder.SOURCES:
            return recorder.record(
                options.our_tool(self.arguments.build, "afdo_record"),
                self.subject.cache, self.subject.training(binary), source)
        samples = self.arguments.samples or SAMPLES[source] * (
            COMPILER_SAMPLES if binary.name in COMPILERS else 1)
        return self.emulator.record(self.subject.training(binary),
                                    pmu.SOURCES[source], samples) / "perf.data"

    def capture(self) -> Path:
        return self.record(self.subject.plain(), self.source)

    @contextmanager
    def profile(self, sampled: Callable[[Subject], Path]) -> Iterator[Path]:
        """Make the profile of what SAMPLED builds, for all that a build links.

        It is converted afresh each time.  Only the same bytes reuse a build.
        """
        tool = partial(options.our_tool, self.arguments.build)
        with tempfile.TemporaryDirectory() as folder:
            parts = []
            for subject in self.subject.linked_with():
                parts.append(Path(folder, subject.program.name))
                run(converters.afdo_create(
                    tool("afdo_create"), sampled(subject),
                    replace(self, subject=subject).capture(), parts[-1]))
            if len(parts) > 1:
                run([tool("afdo_merge"), f"--output_file={folder}/sum",
                     *parts])
            yield Path(folder, "sum") if len(parts) > 1 else parts[0]

    def refine(self, profile: Path, binary: Path) -> None:
        """Add to PROFILE the counts of BINARY, which was built with it."""
        tool = options.our_tool(self.arguments.build, "afdo_create")
        run([*converters.afdo_create(tool, binary,
                                     self.record(binary, self.source),
                                     profile), f"--refine={profile}"])

    def build_with(self, variant: str, profile: Path) -> Path:
        return self.subject.build(variant, ["-fauto-profile=profile.afdo"],
                                  profile)


def build_with_options(experiment: Experiment) -> Path:
    subject = experiment.subject
    return subject.build("options", subject.toolchain.auto_profile_options)


def build_with_ours(experiment: Experiment) -> Path:
    with experiment.profile(Subject.plain) as profile:
        return experiment.build_with("ours", profile)


def build_with_bolt(experiment: Experiment) -> Path:
    """Its profile is from stacks, as perf2bolt cannot take SPE's branches."""
    subject = experiment.subject
    binary = subject.instrumented_pgo("pgo-lto-relocations",
                                      [LTO, *rewriter.BUILD_OPTIONS])
    return rewriter.rewrite(subject, binary, rewriter.aggregate(
        subject, binary, experiment.record(binary, "stacks"), "stacks"))


def build_with_create_gcov(experiment: Experiment) -> Path:
    def make(folder: Path) -> None:
        run(converters.create_gcov(tool, subject.plain(), capture,
                                   folder / "profile.afdo", experiment.source,
                                   subject.toolchain.release))

    tool = experiment.arguments.create_gcov
    subject, capture = experiment.subject, experiment.capture()
    folder = subject.cache.step(f"{subject.name}/create_gcov-profile",
                                [digest_files([tool]), capture], make)
    return experiment.build_with("create_gcov", folder / "profile.afdo")


def build_with_plugin(variant: str, experiment: Experiment,
                      more: Sequence[str] = ()) -> Path:
    arguments, subject = experiment.arguments, experiment.subject
    trained = experiment.former if variant in STALE else experiment
    assert trained
    path = plugin.make_plugin(arguments.build, subject.toolchain)
    tagger = plugin.make_plugin(arguments.tags or arguments.build,
                                subject.toolchain)
    sampled: Callable[[Subject], Path] = partial(plugin.tagged, plugin=tagger)
    if variant.endswith("untagged"):
        sampled = Subject.plain
    use = [*plugin.use_options(path, arguments.without), *more]
    with trained.profile(sampled) as profile:
        if variant.startswith("refined"):
            experiment.refine(profile, subject.build(
                f"{variant}-tagged", [*use, "-g1", "-fplugin-arg-afdo-train"],
                profile))
        return subject.build(variant, use, profile)


# The plugin's variants with a fresh profile, by those with a stale one.
STALE = {"stale": "plugin", "stale-untagged": "untagged"}


# The columns of the tables.  The first is the reference for the output.
VARIANTS: dict[str, Callable[[Experiment], Path]] = {
    PLAIN: lambda experiment: experiment.subject.plain(),
    "options": build_with_options,
    PGO: lambda experiment: experiment.subject.instrumented_pgo(),
    "ours": build_with_ours,
    "create_gcov": build_with_create_gcov,
    **{name: partial(build_with_plugin, name)
       for name in (*STALE.values(), *STALE)},
    "pgo-lto": lambda experiment: experiment.subject.instrumented_pgo(
        "pgo-lto", [LTO]),
    "pgo-lto-bolt": build_with_bolt,
    "plugin-lto": partial(build_with_plugin, "plugin-lto", more=[LTO]),
    "refined": partial(build_with_plugin, "refined"),
    "refined-lto": partial(build_with_plugin, "refined-lto", more=[LTO]),
}


def measure(experiment: Experiment, variant: str) -> Build:
    subject = experiment.subject
    return count(experiment.emulator,
                 subject.test(VARIANTS[variant](experiment)),
                 subject.test(subject.plain()))


def run_trial(experiment: Experiment) -> Trial:
    """Measure every variant.  One that fails does not stop the others."""
    toolchain = experiment.subject.toolchain
    trial = Trial(f"GCC {toolchain.release}, {toolchain.machine}, "
                  f"{experiment.source}", experiment.subject.program.name)
    for variant in experiment.arguments.variants:
        try:
            trial.builds[variant] = measure(experiment, variant)
        except Failure as failure:
            say(f"{experiment.subject.name}/{variant} failed: {failure}")
            trial.failures[variant] = str(failure)
    return trial


def compare_block_counts(experiment: Experiment, trial: Trial) -> str:
    """Say how near the plugin's builds came to instrumented PGO's counts."""
    subject = experiment.subject
    exact = BlockCounts(subject, trial.builds[PGO].binary.parent,
                        ["-fprofile-use"], "profile")
    path = plugin.make_plugin(experiment.arguments.build, subject.toolchain)
    parts = []
    for variant, build in trial.builds.items():
        if variant in STALE or variant in STALE.values():
            counts = BlockCounts(subject, build.binary.parent,
                                 plugin.use_options(path), "afdo")
            build.costs["overlap"] = counts.overlap(exact)
            parts += [f"{trial.configuration}, {trial.program}, {variant}: "
                      f"block overlap {build.costs['overlap']:.3f}\n",
                      counts.shortfalls(exact)]
    return "\n".join(parts)


def parse_arguments() -> argparse.Namespace:
    parser = options.new_parser(__doc__)
    options.add_selection(parser, "--programs", PROGRAMS | COMPILERS, PROGRAMS)
    options.add_selection(parser, "--configurations", CONFIGURATIONS)
    options.add_selection(parser, "--variants", VARIANTS)
    add = parser.add_argument
    add("--gcc", metavar="CC",
        help="measure this compiler, in place of the configurations")
    add("--source", choices=[*pmu.SOURCES, *recorder.SOURCES],
        help="the kind of samples, in place of the configuration's; those "
             "of afdo_record are real")
    add("--samples", type=options.positive, metavar="N",
        help="how many to take from the training run")
    add("--without", action="append", default=[], metavar="NAME",
        help="turn off a transformation of the plugin, such as hot-inlining")
    add("--tags", type=Path, metavar="DIR",
        help="tag with the plugin of another build of afdo-tools, so that "
             "work on this one does not renew the tagged builds")
    add("--cflags", type=shlex.split, default=[], metavar="OPTIONS",
        help="more options for every build, as in --cflags=-flto")
    add("--functions", nargs=2, choices=VARIANTS, metavar="VARIANT",
        help="also compare two variants function by function")
    add("--overlap", action="store_true",
        help="also compare the plugin's block counts with PGO's")
    staleness = parser.add_mutually_exclusive_group().add_argument
    staleness("--edit", type=int, metavar="SEED",
              help="measure the programs after an edit of a third of their "
                   "hot functions")
    staleness("--previous", type=Path, metavar="DIR",
              help="where an earlier release of the one program is unpacked")
    staleness("--next", type=Path, metavar="DIR",
              help="likewise for a later release, which is then measured")
    add("--plot", type=Path, default=Path("gain.svg"), metavar="FILE",
        help="where to draw the taken branches (%(default)s)")
    options.add_rounds(parser)
    options.add_jobs(parser)
    arguments = parser.parse_args()

    arguments.create_gcov = options.named_tool("CREATE_GCOV")
    wanted = {PLAIN, PGO, *arguments.variants, *(arguments.functions or ())}
    if not arguments.create_gcov:
        if "create_gcov" in (arguments.functions or ()):
            parser.error("that comparison needs CREATE_GCOV to be set")
        wanted.discard("create_gcov")
    other_release = arguments.previous or arguments.next
    if arguments.edit is None and not other_release:
        wanted -= set(STALE)
    if other_release and len(arguments.programs) != 1:
        parser.error("--previous and --next need --programs with one name")
    if other_release and not other_release.is_dir():
        parser.error(f"{other_release} is not a folder of sources")
    if set(arguments.programs) & set(COMPILERS) and (
            wanted & {"create_gcov", *STALE} or arguments.overlap):
        parser.error("a compiler cannot be measured with create_gcov, stale "
                     "profiles or --overlap")
    arguments.variants = [name for name in VARIANTS if name in wanted]
    return arguments


def with_former_version(experiment: Experiment) -> Experiment:
    """Return EXPERIMENT with the two versions that the options ask for."""
    arguments, subject = experiment.arguments, experiment.subject
    version = partial(Subject, subject.cache, subject.program,
                      subject.toolchain, subject.options)
    if arguments.previous:
        tree = programs.adopt(subject.cache, subject.program,
                              arguments.previous)
        return replace(experiment,
                       former=replace(experiment, subject=version(tree)))
    if arguments.next:
        tree = programs.adopt(subject.cache, subject.program, arguments.next)
        return replace(experiment, subject=version(tree), former=experiment)
    if arguments.edit is not None:
        counts = experiment.emulator.run(subject.training())
        tree = edit.edited_tree(subject, counts, arguments.edit)
        return replace(experiment, subject=version(tree), former=experiment)
    return experiment


def subject_for(cache: Cache, name: str, toolchain: Toolchain,
                cflags: Sequence[str]) -> Subject:
    if name in COMPILERS:
        return CompilerSubject(cache, COMPILERS[name], toolchain, cflags)
    return Subject(cache, PROGRAMS[name], toolchain, cflags)


def plan(arguments: argparse.Namespace) -> list[Experiment]:
    cache = Cache(arguments.work)
    emulator = pmu.Emulator(options.our_tool(arguments.build, "emulated-pmu"),
                            cache)
    if arguments.gcc:
        chosen = [(arguments.gcc, arguments.source or "stacks")]
    else:
        chosen = [(options.compiler(which), arguments.source or source)
                  for name, (which, source) in CONFIGURATIONS.items()
                  if name in arguments.configurations]
    toolchains = {cc: Toolchain(cc) for cc, _ in chosen}
    return [Experiment(subject_for(cache, name, toolchains[cc],
                                   arguments.cflags), source, emulator,
                       arguments)
            for cc, source in dict.fromkeys(chosen)
            for name in arguments.programs]


def main() -> None:
    arguments = parse_arguments()
    experiments = list(map(with_former_version, plan(arguments)))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        trials = list(pool.map(run_trial, experiments))
    for experiment, trial in zip(experiments, trials):
        if experiment.subject.toolchain.is_native:
            add_run_times(trial, {
                variant: experiment.subject.timed_test(build.binary)
                for variant, build in trial.builds.items()}, arguments.rounds)

    shortfalls = [compare_block_counts(experiment, trial)
                  for experiment, trial in zip(experiments, trials)
                  if arguments.overlap and PGO in trial.builds]

    print(gain_report.tables(trials, arguments.variants))
    print(gain_report.kept_gains(trials, STALE), *shortfalls, sep="\n")
    for trial in trials if arguments.functions else ():
        if all(name in trial.builds for name in arguments.functions):
            print(by_function.comparison(trial, *arguments.functions))
    arguments.plot.write_text(gain_report.chart(trials))
    options.write_json(arguments, [asdict(trial) for trial in trials])
    # That GCC cannot build with the peer's profile is a result like another.
    if any(set(trial.failures) - {"create_gcov"} for trial in trials):
        raise Failure("some builds failed; the reasons are above the tables")


if __name__ == "__main__":
    options.run_benchmark(main)
