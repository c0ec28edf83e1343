"""The typical time of each of several sides that took turns at one call."""

import math
from collections.abc import Sequence
from statistics import fmean

# Of fewer turns, no quarter can be cut off.
_ENOUGH_TURNS = 4


def typical_times(turns: Sequence[Sequence[float]]) -> list[float]:
    """For each side, from its time in each turn.

    A machine's speed drifts from turn to turn, and a hiccup doubles a single execution. So a side's
    time is that of the typical turn, times its typical share of a turn. Of few turns, it is the
    shortest.
    """
    if len(turns) < _ENOUGH_TURNS:
        return list(map(min, zip(*turns, strict=True)))
    logs = [list(map(math.log, turn)) for turn in turns]
    levels = list(map(fmean, logs))
    offsets = (
        [x - level for x, level in zip(side, levels, strict=True)]
        for side in zip(*logs, strict=True)
    )
    return [math.exp(_middle_mean(levels) + _middle_mean(side)) for side in offsets]


def _middle_mean(values: Sequence[float]) -> float:
    """The mean of the middle half."""
    quarter = len(values) // 4
    return fmean(sorted(values)[quarter : len(values) - quarter])
