# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The tables and the plot of the gain benchmark."""

import operator
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import measures, plot
from .programs import UNTUNED
from .table import markdown, number

# The builds that others are judged against.
PLAIN = "plain"
PGO = "pgo"

# The heading of each cost, and the unit of its absolute figure.
COSTS = {"seconds": ("Run time", "s", 1.0),
         "taken_branches": ("Taken branches", "M", 1e6),
         "instructions": ("Instructions", "M", 1e6),
         "icache_misses": ("I-cache misses", "k", 1e3),
         "itlb_misses": ("ITLB misses", "k", 1e3),
         "mispredictions": ("Mispredictions", "k", 1e3),
         "text_size": ("Text size", "kB", 1e3)}

# The costs that do not vary from run to run, and that a profile should cut.
COUNTED = ("taken_branches", "instructions")


@dataclass
class Build:
    """A binary, the folder with its counts, and its COSTS on the test.

    TIMES has its seconds in each round, if it was timed.
    """

    binary: Path
    counts: Path
    costs: dict[str, float]
    times: list[float] = field(default_factory=list)


@dataclass
class Trial:
    """The builds of one program in one configuration, by variant."""

    configuration: str
    program: str
    builds: dict[str, Build] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def cost(self, variant: str, cost: str) -> float | None:
        build = self.builds.get(variant)
        return build.costs.get(cost) if build else None

    def ratio(self, variant: str, cost: str,
              to: Sequence[str] = (PLAIN,)) -> float | None:
        """Return VARIANT's COST over the largest among the variants TO."""
        value = self.cost(variant, cost)
        base = max(self.cost(other, cost) or 0 for other in to)
        return value / base if value and base else None

    def share(self, variant: str, cost: str, of: str = PGO) -> float | None:
        """Return VARIANT's share of the cut in COST that OF makes."""
        plain, pgo, value = (self.cost(name, cost)
                             for name in (PLAIN, of, variant))
        if plain is None or pgo is None or value is None:
            return None
        return measures.share_of_gain(plain, pgo, value)

    def is_worse(self, variant: str) -> bool:
        """Say whether VARIANT executes more of anything than plain -O2."""
        return any((self.ratio(variant, cost) or 0) > 1 for cost in COUNTED)


def _by_configuration(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    groups: dict[str, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.configuration, []).append(trial)
    return groups


def _mean_ratio(trials: Sequence[Trial], variant: str,
                cost: str) -> float | None:
    return measures.geometric_mean(trial.ratio(variant, cost)
                                   for trial in trials)


def _mean_share(trials: Sequence[Trial], variant: str,
                cost: str) -> float | None:
    return measures.mean(trial.share(variant, cost) for trial in trials)


def run_time(trials: Sequence[Trial], variant: str, to: str = PLAIN) -> str:
    """Give the mean ratio of VARIANT's time TO another's, and its interval.

    Each round gives a ratio, so that the machine's drift cancels.
    """
    ratios = [map(operator.truediv, trial.builds[variant].times,
                  trial.builds[to].times) for trial in trials
              if variant in trial.builds and to in trial.builds]
    rounds = list(map(statistics.geometric_mean, zip(*ratios)))
    if not rounds:
        return number(None, 3)
    return "{:.3f} [{:.3f}, {:.3f}]".format(*measures.estimate(rounds))


def _cell(trials: Sequence[Trial], variant: str, cost: str) -> str:
    """Give the mean ratio, and after it the mean share of PGO's cut.

    A mean that leaves out a failure may flatter, so it says that it does.
    """
    built = sum(variant not in trial.failures for trial in trials)
    if built == 0:
        return "failed"
    text = (run_time(trials, variant) if cost == "seconds"
            else number(_mean_ratio(trials, variant, cost), 3))
    if variant != PGO and cost in COUNTED and any(
            PGO in trial.builds for trial in trials):
        text += f" ({number(_mean_share(trials, variant, cost), 2)})"
    if built < len(trials):
        text += f", {built} of {len(trials)}"
    return text


def _means(trials: Sequence[Trial]) -> dict[str, Sequence[Trial]]:
    """Return all TRIALS, and apart those that nothing was tuned on."""
    untuned = [trial for trial in trials if trial.program in UNTUNED]
    apart = 0 < len(untuned) < len(trials)
    return {"mean": trials, **({"mean, untuned": untuned} if apart else {})}


def _cost_table(trials: Sequence[Trial], variants: Sequence[str],
                cost: str) -> str:
    heading, unit, scale = COSTS[cost]
    rows = []
    for trial in trials:
        plain = trial.cost(PLAIN, cost)
        rows.append([trial.program, number(plain and plain / scale, 1)]
                    + [_cell([trial], name, cost) for name in variants])
    rows += [[label, ""] + [_cell(group, name, cost) for name in variants]
             for label, group in _means(trials).items()]
    return markdown([heading, f"{PLAIN}, {unit}", *variants], rows)


def _summary_row(trials: Sequence[Trial], variant: str) -> list[str]:
    growth = [trial.ratio(variant, "text_size", (PLAIN, PGO)) or 0
              for trial in trials]
    worse = [trial.program for trial in trials if trial.is_worse(variant)]
    return [variant, *(_cell(trials, variant, cost) for cost in COSTS),
            number(max(growth) or None, 3), ", ".join(worse) or "none"]


def tables(trials: Sequence[Trial], variants: Sequence[str]) -> str:
    """Return a table for each configuration and cost, then a summary."""
    others = [variant for variant in variants if variant != PLAIN]
    parts = ["Ratios to plain -O2.  In square brackets, the 95% interval; in "
             "round ones, the share of instrumented PGO's cut.\n"]
    summary = []
    for configuration, group in _by_configuration(trials).items():
        parts.append(f"### {configuration}\n")
        parts += [_cost_table(group, others, cost) for cost in COSTS
                  if any(trial.cost(PLAIN, cost) for trial in group)]
        summary += [[configuration if variant == others[0] else "",
                     *_summary_row(group, variant)] for variant in others]
    header = ["Configuration", "Build", *(name for name, *_ in COSTS.values()),
              "Largest text", "Worse than plain"]
    return "\n".join(parts + ["### Summary\n", markdown(header, summary, 2)])


def kept_gains(trials: Sequence[Trial], fresh: Mapping[str, str]) -> str:
    """Return what stale variants keep of the cut of their FRESH ones."""
    rows = []
    for configuration, group in _by_configuration(trials).items():
        for stale, judge in fresh.items():
            shares = {trial.program: [trial.share(stale, cost, judge)
                                      for cost in COUNTED]
                      for trial in group
                      if stale in trial.builds and judge in trial.builds}
            if shares:
                shares["mean"] = list(map(measures.mean,
                                          zip(*shares.values())))
            rows += [[configuration, stale, name,
                      *(number(share, 2) for share in row)]
                     for name, row in shares.items()]
    header = ["Share of the fresh profile's cut", "Build", "Program",
              *(COSTS[cost][0] for cost in COUNTED)]
    return markdown(header, rows, 3) if rows else ""


def chart(trials: Sequence[Trial]) -> str:
    """Return a picture of the taken branches of TRIALS."""
    return plot.ratio_chart("Taken branches against plain -O2, emulated", {
        configuration: {
            trial.program: {
                variant: ratio for variant in trial.builds
                if variant != PLAIN
                and (ratio := trial.ratio(variant, "taken_branches"))}
            for trial in group}
        for configuration, group in _by_configuration(trials).items()})
