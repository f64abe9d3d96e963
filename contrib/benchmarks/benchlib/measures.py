# Copyright (C) 2026 The afdo-tools authors.
# This file is part of afdo-tools.  It is free software under the GNU General
# Public License, version 3 or later, and comes with no warranty; see COPYING3.
"""The arithmetic behind the figures."""

import bisect
import itertools
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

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
