# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The arithmetic behind the figures."""

import bisect
import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

# Where instrumented PGO cuts less than this share of a cost, the share of
# that cut is the quotient of two accidents, and is left out.
SMALLEST_GAIN = 0.01

# A run of code from its first to its last address, and how often it ran.
Range = tuple[int, int, int]


Key = TypeVar("Key")


def overlap(one: Mapping[Key, int], other: Mapping[Key, int]) -> float:
    """Scale each set of counts to sum to 1; add the smaller of each pair."""
    one_total, other_total = sum(one.values()), sum(other.values())
    if one_total == 0 or other_total == 0:
        return 0.0
    return sum(min(count * other_total, other.get(key, 0) * one_total)
               for key, count in one.items()) / (one_total * other_total)


def spread(ranges: Iterable[Range],
           instructions: Sequence[int]) -> dict[int, int]:
    """Count each of the sorted INSTRUCTIONS that starts within RANGES."""
    steps = [0] * (len(instructions) + 1)
    for first, last, count in ranges:
        if first <= last:
            steps[bisect.bisect_left(instructions, first)] += count
            steps[bisect.bisect_right(instructions, last)] -= count
    return {address: count for address, count
            in zip(instructions, itertools.accumulate(steps)) if count}


def share_of_gain(plain: float, pgo: float, cost: float) -> float | None:
    """Return how much of PGO's cut from PLAIN a build with COST has."""
    if plain - pgo < SMALLEST_GAIN * plain:
        return None
    return (plain - cost) / (plain - pgo)


def mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of those VALUES that are known."""
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def geometric_mean(values: Iterable[float | None]) -> float | None:
    """Return the geometric mean of those VALUES that are known."""
    exponent = mean(None if value is None else math.log(value)
                    for value in values)
    return None if exponent is None else math.exp(exponent)


class Estimate(NamedTuple):
    """A MEDIAN, and the interval from LOW to HIGH that holds the true one."""

    median: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """Return the median of VALUES, with an interval of 95% or more.

    It is that of the sign test, which assumes no distribution, so a run that
    the machine held up does not move it.  Under six values give no such
    interval, and then it is their whole range.
    """
    ordered, count = sorted(values), len(values)
    tails = itertools.accumulate(math.comb(count, below) / 2 ** count
                                 for below in range(count))
    outside = max(sum(2 * tail <= 0.05 for tail in tails) - 1, 0)
    return Estimate(statistics.median(ordered), ordered[outside],
                    ordered[-1 - outside])
