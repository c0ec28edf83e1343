"""Intervals and verdicts.

The unit is the trial. Differences are judged as ratios, by a t interval on their logarithms.
Several comparisons share the 5% error rate (Bonferroni), in the interval itself, so that an
interval and its verdict never disagree. Outliers stay in. With too few trials there is no
interval, rather than a made-up one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, fmean, stdev, variance

from pgworkbench.analysis.statistics.student import t_quantile
from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.records.outcome import Verdict

ALPHA = 0.05
MAX_ROUNDS = 1000
_POWER = 0.8
_NORMAL = NormalDist()
# Twenty equally likely values of a standard normal variable.
_NORMAL_POINTS = [_NORMAL.inv_cdf((step + 0.5) / 20) for step in range(20)]


@dataclass(frozen=True)
class Ratio:
    """A ratio with its 95% interval.

    `spread` is the standard deviation of one round's log ratio, with `degrees` of freedom.
    """

    value: float
    low: float | None = None
    high: float | None = None
    spread: float | None = None
    degrees: int = 0


def half_width(values: Sequence[float], comparisons: int = 1) -> float | None:
    """Half of the 95% interval around the mean."""
    count = len(values)
    if count < 2:
        return None
    return t_quantile(1 - ALPHA / comparisons, count - 1) * stdev(values) / math.sqrt(count)


def paired_ratio(pairs: Sequence[tuple[float, float]], comparisons: int = 1) -> Ratio:
    """Candidate over baseline, from positive (baseline, candidate) values of the same rounds."""
    logs = [math.log(candidate / baseline) for baseline, candidate in pairs]
    half = half_width(logs, comparisons)
    if half is None:
        return Ratio(math.exp(logs[0]))
    return _ratio(fmean(logs), half, stdev(logs), len(logs) - 1)


def unpaired_ratio(
    baseline: Sequence[float], candidate: Sequence[float], comparisons: int = 1
) -> Ratio:
    """Candidate over baseline by Welch's method, for positive trials that share no rounds."""
    sides = [[math.log(value) for value in side] for side in (baseline, candidate)]
    mean = fmean(sides[1]) - fmean(sides[0])
    if min(map(len, sides)) < 2:
        return Ratio(math.exp(mean))
    errors = [variance(side) / len(side) for side in sides]
    weight = sum(error**2 / (len(side) - 1) for error, side in zip(errors, sides, strict=True))
    degrees = max(math.floor(sum(errors) ** 2 / weight + 1e-9), 1) if weight else 1
    half = t_quantile(1 - ALPHA / comparisons, degrees) * math.sqrt(sum(errors))
    return _ratio(mean, half, math.sqrt(sum(map(variance, sides))), degrees)


def moved_to(ratio: Ratio, quotient: float) -> Ratio:
    """Move the ratio to the `quotient` of the two figures that are shown, so that they agree.

    Those are means or pooled percentiles, while the interval lies around a geometric mean. It grows
    to keep its reach around both, so a verdict never rests on the choice of mean.
    """
    if ratio.low is None or ratio.high is None:
        return Ratio(quotient)
    shift = quotient / ratio.value
    return replace(
        ratio, value=quotient, low=ratio.low * min(shift, 1), high=ratio.high * max(shift, 1)
    )


def verdict(low: float | None, high: float | None, better: Better, margin: float) -> Verdict:
    if low is None or high is None:
        return Verdict.INCONCLUSIVE
    if 1 - margin <= low and high <= 1 + margin:
        return Verdict.EQUIVALENT
    if low <= 1 <= high:
        return Verdict.INCONCLUSIVE
    return Verdict.BETTER if (low > 1) == (better is Better.HIGHER) else Verdict.WORSE


def verdict_beyond_margin(
    low: float | None, high: float | None, better: Better, margin: float
) -> Verdict:
    """The verdict where better and worse need the whole interval to lie outside the margin.

    Executions that take turns give so narrow an interval that it would show the percent or two by
    which any two servers differ.
    """
    found = verdict(low, high, better, margin)
    if found is Verdict.EQUIVALENT or low is None or high is None:
        return found
    return found if low > 1 + margin or high < 1 / (1 + margin) else Verdict.INCONCLUSIVE


def rounds_to_detect(change: float, spread: float, comparisons: int = 1) -> int | None:
    """The rounds that find a log ratio of `change` four times in five; None past MAX_ROUNDS."""

    def enough(rounds: int) -> bool:
        t = t_quantile(1 - ALPHA / comparisons, rounds - 1)
        return (t + _NORMAL.inv_cdf(_POWER)) * spread / math.sqrt(rounds) <= change

    return _fewest_rounds(enough)


def rounds_to_settle(ratio: Ratio, margin: float, comparisons: int = 1) -> int | None:
    """The rounds that give equal cases a verdict four times in five; None past MAX_ROUNDS.

    Both ends of the interval must fit inside the margin. The true spread may be larger than the
    one that a few rounds showed, so the chance is averaged over what it could be.
    """
    if ratio.spread is None:
        return None
    level = 1 - ALPHA / comparisons
    precisions = [each / (ratio.spread or 1e-12) for each in _spread_shares(ratio.degrees)]

    def enough(rounds: int) -> bool:
        t = t_quantile(level, rounds - 1)
        room = (math.log1p(margin) * math.sqrt(rounds) * each - t for each in precisions)
        equivalent = fmean(max(2 * _NORMAL.cdf(each) - 1, 0) for each in room)
        # A false difference is a verdict too.
        return equivalent + ALPHA / comparisons >= _POWER

    return _fewest_rounds(enough)


def _spread_shares(degrees: int) -> list[float]:
    """Equally likely values of a measured spread over the true one (Wilson and Hilferty)."""
    scatter = 2 / (9 * degrees)
    return [max(1 - scatter + z * math.sqrt(scatter), 0) ** 1.5 for z in _NORMAL_POINTS]


def _fewest_rounds(enough: Callable[[int], bool]) -> int | None:
    if not enough(MAX_ROUNDS):
        return None
    low, high = 1, MAX_ROUNDS
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _ratio(mean: float, half: float, spread: float, degrees: int) -> Ratio:
    # Two wild trials can give a width that exp() cannot hold.
    half = min(half, 50)
    return Ratio(math.exp(mean), math.exp(mean - half), math.exp(mean + half), spread, degrees)


def short_of_rate(delivered: float, rate: float, seconds: float) -> bool:
    """Whether the delivered rate is clearly below the offered `rate`.

    Arrivals are random, so a small shortfall is allowed as chance.
    """
    return delivered < rate * (1 - max(0.05, 4 / math.sqrt(rate * seconds)))
