"""Reading a run: its cases, their valid trials, and each metric's value and interval."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from pgworkbench.analysis.statistics.intervals import half_width
from pgworkbench.domain.records.histogram import Histogram, merged
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.runs import SERVER, Level, Run, TrialRecord
from pgworkbench.domain.units import format_value


def cases_where(run: Run, **levels: Level) -> list[int]:
    """The indexes of the cases that have these levels."""
    return [i for i, case in enumerate(run.spec.cases) if levels.items() <= case.items()]


def first_server(run: Run, **levels: Level) -> list[int]:
    """The cases of the baseline server that have these levels: a conclusion speaks of these."""
    return cases_where(run, server=run.spec.cases[0][SERVER], **levels)


def narrowed(run: Run, **levels: Level) -> Run:
    """The run reduced to the cases with these levels, for a chart of only those.

    Its cases are named and coloured as if it had had no others.
    """
    kept = {old: new for new, old in enumerate(cases_where(run, **levels))}
    axes = tuple(
        replace(axis, levels=(levels[axis.name],)) if axis.name in levels else axis
        for axis in run.spec.axes
    )
    spec = replace(run.spec, axes=axes, cases=tuple(run.spec.cases[case] for case in kept))
    trials = tuple(
        replace(trial, case=kept[trial.case]) for trial in run.trials if trial.case in kept
    )
    series = tuple(
        dataclasses.replace(each, case=kept[each.case]) for each in run.series if each.case in kept
    )
    return Run(header=run.header, spec=spec, trials=trials, series=series, marks=run.marks)


def by_round(trials: Iterable[TrialRecord], metric: Metric) -> dict[int, float]:
    """The metric's readings by round. Missing and zero ones are left out: they give no ratio."""
    return {trial.round: found for trial in trials if (found := reading(trial, metric))}


def valid_trials(run: Run, case: int) -> list[TrialRecord]:
    return [trial for trial in run.trials if trial.case == case and trial.invalid is None]


def was_aborted(trial: TrialRecord) -> bool:
    """Whether it was kept although pgbench aborted, so that its figures decide nothing."""
    return any(warning.code == ABORTED for warning in trial.warnings)


def reading(trial: TrialRecord, metric: Metric, part: str = "") -> float | None:
    return trial.parts.get(metric.name, {}).get(part) if part else trial.values.get(metric.name)


def estimate(run: Run, case: int, metric: Metric, part: str = "") -> Estimate | None:
    """A case's value of a metric, with its 95% interval; None if it was not measured.

    The value is the mean of the trials, or for a percentile that of their merged histograms.
    """
    trials = valid_trials(run, case)
    trials = [trial for trial in trials if not was_aborted(trial)] or trials
    values = tuple(v for trial in trials if (v := reading(trial, metric, part)) is not None)
    histograms = [trial.histograms[part] for trial in trials if part in trial.histograms]
    if metric.quantile is not None and histograms:
        return _percentile(histograms, metric.quantile, values)
    if not values:
        return None
    mean = values[0] if len(set(values)) == 1 else fmean(values)
    half = None if metric.exact or repeats(metric, values) else half_width(values)
    if half is None:
        return Estimate(mean, None, None, values)
    floor = 0.0 if min(values) >= 0 else -math.inf
    return Estimate(mean, max(mean - half, floor), mean + half, values)


def repeats(metric: Metric, values: Sequence[float]) -> bool:
    """Whether these readings of one case make its value exact, by being the same in every round."""
    return metric.exact_if_repeated and len(values) > 1 and len(set(values)) == 1


def is_exact(run: Run, metric: Metric) -> bool:
    """Whether a metric is exact in every case that has it."""
    if metric.exact or not metric.exact_if_repeated:
        return metric.exact
    found = (estimate(run, case, metric) for case in range(len(run.spec.cases)))
    return all(repeats(metric, each.trials) for each in found if each)


def figure(trials: Sequence[TrialRecord], metric: Metric, part: str = "") -> float | None:
    """The value that `estimate` gives for these trials, without the cost of its interval."""
    histograms = [trial.histograms[part] for trial in trials if part in trial.histograms]
    if metric.quantile is not None and histograms:
        return merged(histograms).quantile_ms(metric.quantile)
    values = [v for trial in trials if (v := reading(trial, metric, part)) is not None]
    return fmean(values) if values else None


def value(run: Run, case: int, metric: Metric, part: str = "") -> float | None:
    found = estimate(run, case, metric, part)
    return found.value if found else None


def parts(run: Run, metric: Metric) -> list[str]:
    """The parts that a metric was broken into, in the order in which they first came."""
    return list({part: None for trial in run.trials for part in trial.parts.get(metric.name, {})})


def note(run: Run, case: int, key: str) -> Any:
    """What the case's last valid trial noted under `key`, or None."""
    noted = [trial.notes[key] for trial in valid_trials(run, case) if key in trial.notes]
    return noted[-1] if noted else None


def _percentile(
    histograms: Sequence[Histogram], quantile: float, trials: tuple[float, ...]
) -> Estimate | None:
    """The percentile of the merged histograms.

    Its interval is a jackknife over trials, on a log scale.
    """
    whole = merged(histograms)
    pooled = whole.quantile_ms(quantile)
    if pooled is None:
        return None
    others = [
        Histogram({b: n - one.counts.get(b, 0) for b, n in whole.counts.items()})
        for one in histograms
    ]
    logs = [math.log(q) for rest in others if (q := rest.quantile_ms(quantile)) is not None]
    half = half_width(logs) if len(logs) == len(histograms) else None
    if half is None:
        return Estimate(pooled, None, None, trials)
    # A quantile is not smooth, so the jackknife can miss what the single trials plainly show.
    plain = half_width([math.log(trial) for trial in trials]) or 0.0
    factor = math.exp(min(max(half * (len(logs) - 1), plain), 50))
    return Estimate(pooled, pooled / factor, pooled * factor, trials)


def spelt(run: Run, case: int, metric: Metric, part: str = "") -> str:
    """A case's value of a metric, formatted with its unit."""
    return format_value(value(run, case, metric, part), metric.unit)
