"""Which cases are compared with which, and the verdict on each pair."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import structs

from pgworkbench.analysis.statistics import fairness
from pgworkbench.analysis.statistics.estimates import figure, parts, reading, repeats, was_aborted
from pgworkbench.analysis.statistics.intervals import (
    MAX_ROUNDS,
    Ratio,
    half_width,
    moved_to,
    paired_ratio,
    rounds_to_detect,
    rounds_to_settle,
    unpaired_ratio,
    verdict,
    verdict_beyond_margin,
)
from pgworkbench.domain.records.metrics import LATENCY, STATEMENT_TIME, Better, Metric
from pgworkbench.domain.records.outcome import (
    FAILED_TRANSACTIONS,
    INVALID_TRIALS,
    UNEQUAL_WORK,
    Comparison,
    Verdict,
)
from pgworkbench.domain.records.runs import Run, RunSpec, TrialRecord

# The indexes of a baseline and of its candidate.
Pair = tuple[int, int]


def pairs(spec: RunSpec) -> list[Pair]:
    """The (baseline, candidate) pairs to compare.

    Among cases that differ only in the factors of `method.across`, the first is the baseline.
    """
    if not spec.method.across:
        return []
    baselines: dict[tuple[object, ...], int] = {}
    found = []
    for index, levels in enumerate(spec.cases):
        others = tuple(item for item in levels.items() if item[0] not in spec.method.across)
        if (baseline := baselines.setdefault(others, index)) != index:
            found.append((baseline, index))
    return found


def compare_cases(run: Run, wanted: Sequence[Pair]) -> tuple[Comparison, ...]:
    """Every comparison of these pairs, those of the deciding metric first."""
    method = run.spec.method
    trials = [fairness.attempts(run, case) for case in range(len(run.spec.cases))]
    withheld = {pair: _withheld(trials[pair[0]], trials[pair[1]], method.margin) for pair in wanted}
    found = []
    for metric in sorted(run.spec.metrics, key=lambda metric: metric.name != method.primary):
        # The whole is one family of comparisons, and its parts together are another.
        for family in ([""], parts(run, metric)):
            found += [
                compare_trials(
                    metric,
                    (baseline, trials[baseline]),
                    (candidate, trials[candidate]),
                    paired=method.order == "interleaved",
                    margin=method.margin,
                    comparisons=len(wanted) * len(family),
                    part=part,
                )
                for baseline, candidate in wanted
                for part in family
            ]
    fair = (_fair(c, withheld[c.baseline, c.candidate]) for c in found if c)
    return tuple(_beyond_margin(run, c) if method.alternates else c for c in fair)


def compare_pair(run: Run, metric: Metric, pair: Pair, comparisons: int) -> Comparison | None:
    """Compare any two cases of a run, correcting for `comparisons` comparisons in all."""
    method = run.spec.method
    before, after = (fairness.attempts(run, case) for case in pair)
    found = compare_trials(
        metric,
        (pair[0], before),
        (pair[1], after),
        paired=method.order == "interleaved",
        margin=method.margin,
        comparisons=comparisons,
    )
    return _fair(found, _withheld(before, after, method.margin)) if found else None


def compare_trials(
    metric: Metric,
    baseline: tuple[int, Sequence[TrialRecord]],
    candidate: tuple[int, Sequence[TrialRecord]],
    *,
    paired: bool,
    margin: float,
    comparisons: int,
    part: str = "",
) -> Comparison | None:
    """Judge one metric from each side's case index and trials; None if it cannot be."""
    sides = [_whole(trials) for _, trials in (baseline, candidate)]
    before, after = (_readings(trials, metric, part) for trials in sides)
    if metric.better is None or not before or not after:
        return None
    needed = if_real = None
    low = high = None
    basis: Literal["ratio", "exact", "difference"] = "ratio"
    if metric.exact or all(repeats(metric, [v for _, v in side]) for side in (before, after)):
        value, judged = _exact(_mean(before), _mean(after), metric.better, margin)
        basis = "exact"
    elif ratio := _ratio(before, after, paired, comparisons):
        old, new = (figure(trials, metric, part) for trials in sides)
        ratio = moved_to(ratio, new / old) if old and new else ratio
        value, low, high = ratio.value, ratio.low, ratio.high
        judged = verdict(low, high, metric.better, margin)
        if judged is Verdict.INCONCLUSIVE:
            needed, if_real = _rounds(ratio, margin, comparisons)
    elif metric.exact_if_repeated:
        value, judged = _by_difference(before, after, metric.better, comparisons)
        basis = "difference"
    else:
        return None
    return Comparison(
        metric=metric.name,
        baseline=baseline[0],
        candidate=candidate[0],
        ratio=value,
        low=low,
        high=high,
        verdict=judged,
        part=part,
        paired=paired,
        rounds_needed=needed,
        rounds_if_real=if_real,
        basis=basis,
    )


def deciding(run: Run) -> list[Comparison]:
    """The comparisons that the answer rests on."""
    primary = run.spec.method.primary
    return [c for c in run.outcome.comparisons if c.metric == primary and not c.part]


def worse_scripts(run: Run) -> list[Comparison]:
    """The scripts that got worse, or if none did the statements, with the worst first."""
    worse = [c for c in run.outcome.comparisons if c.part and c.verdict is Verdict.WORSE]
    timed = [m.name for m in run.spec.metrics if m.name == run.spec.method.primary and not m.exact]
    for name in (LATENCY.name, *timed, STATEMENT_TIME.name):
        if found := [c for c in worse if c.metric == name]:
            return sorted(found, key=size_of_change, reverse=True)
    return []


def size_of_change(comparison: Comparison) -> float:
    """How many times larger or smaller the candidate's figure is."""
    ratio = comparison.ratio
    return max(ratio, 1 / ratio) if ratio else math.inf


def _withheld(
    before: Sequence[TrialRecord], after: Sequence[TrialRecord], margin: float
) -> dict[Verdict, str]:
    """The verdicts that these trials cannot support, each with the code of the caveat for it.

    Work that fails ends early and looks fast, so failures flatter the side that has them.
    """
    old, new = _whole(before), _whole(after)
    if fairness.writes_unequal_rows(old, new):
        return dict.fromkeys(Verdict, UNEQUAL_WORK)
    found: dict[Verdict, str] = {}
    if fairness.spoilt(after):
        found |= dict.fromkeys((Verdict.BETTER, Verdict.EQUIVALENT), INVALID_TRIALS)
    if fairness.has_failed_transactions(new):
        found[Verdict.BETTER] = FAILED_TRANSACTIONS
    if fairness.fails_more(new, old, margin):
        found[Verdict.EQUIVALENT] = found[Verdict.INCONCLUSIVE] = FAILED_TRANSACTIONS
    if fairness.fails_more(old, new, margin):
        flattered = (Verdict.WORSE, Verdict.EQUIVALENT, Verdict.INCONCLUSIVE)
        found |= dict.fromkeys(flattered, FAILED_TRANSACTIONS)
    return found


def _fair(comparison: Comparison, withheld: dict[Verdict, str]) -> Comparison:
    if comparison.verdict not in withheld:
        return comparison
    return structs.replace(
        comparison,
        verdict=Verdict.INCONCLUSIVE,
        withheld=withheld[comparison.verdict],
        rounds_needed=None,
        rounds_if_real=None,
    )


def _beyond_margin(run: Run, comparison: Comparison) -> Comparison:
    better = run.spec.metric(comparison.metric).better
    assert better
    judged = verdict_beyond_margin(comparison.low, comparison.high, better, run.spec.method.margin)
    return structs.replace(comparison, verdict=judged, rounds_if_real=None)


def _rounds(ratio: Ratio, margin: float, comparisons: int) -> tuple[int | None, int | None]:
    """The rounds that would settle it, and the fewer that would show the difference as seen."""
    if ratio.spread is None:
        return None, None
    needed = rounds_to_settle(ratio, margin, comparisons)
    if_real = rounds_to_detect(abs(math.log(ratio.value)), ratio.spread, comparisons)
    return needed, if_real if if_real and if_real < (needed or MAX_ROUNDS) else None


_Readings = list[tuple[int, float]]


def _whole(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    return [trial for trial in trials if not trial.invalid and not was_aborted(trial)]


def _readings(trials: Sequence[TrialRecord], metric: Metric, part: str) -> _Readings:
    return [(t.round, value) for t in trials if (value := reading(t, metric, part)) is not None]


def _mean(readings: _Readings) -> float:
    return fmean(value for _, value in readings)


def _ratio(before: _Readings, after: _Readings, paired: bool, comparisons: int) -> Ratio | None:
    if min(value for _, value in before + after) <= 0:
        return None
    if not paired:
        return unpaired_ratio([v for _, v in before], [v for _, v in after], comparisons)
    by_round = dict(before)
    shared = [(by_round[round_], value) for round_, value in after if round_ in by_round]
    return paired_ratio(shared, comparisons) if shared else None


def _exact(
    before: float, after: float, better: Better, margin: float
) -> tuple[float | None, Verdict]:
    ratio = _quotient(before, after)
    if before == after or (ratio is not None and abs(ratio - 1) <= margin):
        return ratio, Verdict.EQUIVALENT
    return ratio, Verdict.BETTER if (after > before) == (better is Better.HIGHER) else Verdict.WORSE


def _by_difference(
    before: _Readings, after: _Readings, better: Better, comparisons: int
) -> tuple[float | None, Verdict]:
    """The ratio and the verdict for readings that reach zero or below, and so have no logarithm."""
    old, new = _mean(before), _mean(after)
    halves = [half_width([value for _, value in side], comparisons) for side in (before, after)]
    if None in halves or abs(new - old) <= math.hypot(*filter(None, halves)):
        return _quotient(old, new), Verdict.INCONCLUSIVE
    is_better = (new > old) == (better is Better.HIGHER)
    return _quotient(old, new), Verdict.BETTER if is_better else Verdict.WORSE


def _quotient(before: float, after: float) -> float | None:
    return after / before if before > 0 and after >= 0 else None
