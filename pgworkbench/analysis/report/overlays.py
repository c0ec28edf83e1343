"""A series with its cases laid over each other from zero: rounds as a band, and events shaded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import median
from typing import Any

import numpy as np

from pgworkbench.analysis.report.charting import subtitle
from pgworkbench.analysis.report.standings import cases_for_lines
from pgworkbench.domain.records.charts import Line, LineChart, Scale
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.runs import Run, TrialRecord
from pgworkbench.domain.records.series import (
    MACHINE_SERIES,
    OUR_SERIES,
    ROWS_SERIES,
    STALLS,
    STEP_SERIES,
    TPS_SERIES,
    Floats,
    Mark,
    MarkKind,
    Series,
    SeriesKind,
)
from pgworkbench.domain.units import Unit

_MOST_POINTS = 400
_FEWEST_POINTS = 3
# More shaded spans of one event than this would hide the lines.
_MOST_SPANS = 2
# Samples that lie this many times further apart than usual have a gap between them.
_GAP = 3
_PEAKS = {kind.name for kind in STALLS}
_OF_THE_MACHINE = {kind.name for kind in MACHINE_SERIES}


class Against(Enum):
    """What an overlay's x axis counts, with its word for a chart's name and title."""

    TIME = ("time", "over a trial", Scale("Time since the trial began", Unit.SECONDS))
    STEP = ("step", "by step", Scale("Step", Unit.COUNT))
    ROWS = ("rows", "by rows written", Scale("Rows written", Unit.COUNT))

    def __init__(self, key: str, words: str, scale: Scale) -> None:
        self.key, self.words, self.scale = key, words, scale


@dataclass(frozen=True)
class _TrialClock:
    """Turns the moments of one trial into its own time, its steps or its rows."""

    trial: TrialRecord
    began: float
    step_ends: Floats
    rows: Series | None

    def x(self, moments: Floats, against: Against) -> Floats:
        if against is Against.TIME:
            return np.maximum(moments - self.began, 0)
        steps = np.searchsorted(self.step_ends, moments, side="right").astype(np.float64)
        if against is Against.STEP:
            return steps
        known = dict(zip(self.rows.x, self.rows.y, strict=True)) if self.rows else {}
        return np.array([known.get(step, np.nan) if step else 0.0 for step in steps])


def overlay_charts(run: Run) -> Iterator[LineChart]:
    """Every overlay of a run: each live chart's series against all that it can be set against."""
    has_steps = any(series.name == STEP_SERIES.name for series in run.series)
    for kind in run.spec.series:
        # A step's rate says no more than its time.
        is_dull = kind.name in _OF_THE_MACHINE or (has_steps and kind.name == TPS_SERIES.name)
        if kind.name == kind.panel and not is_dull:
            axes = list(Against) if kind.by_step else [Against.TIME]
            yield from filter(None, (overlay_chart(run, kind, each) for each in axes))


def load_overlay(run: Run) -> LineChart | None:
    """The TPS within the trials of a timed load, if there is one."""
    has_load = any("load" in trial.evidence for trial in run.trials)
    return overlay_chart(run, TPS_SERIES) if has_load and is_timed(run) else None


def overlay_chart(run: Run, kind: SeriesKind, against: Against | None = None) -> LineChart | None:
    """A line for each case, through the mean of its rounds. None if it would be no line.

    By default a series with a sample for each step is set against the steps, and any other
    against time.
    """
    against = against or (Against.STEP if kind.by_step else Against.TIME)
    cases, some = cases_for_lines(run)
    clocks = {index: clock for index, clock in _clocks(run).items() if clock.trial.case in cases}
    curves: dict[int, list[tuple[Floats, Floats]]] = defaultdict(list)
    for series in run.series:
        if series.name == kind.name and (clock := clocks.get(series.trial)):
            x = clock.x(series.x, against)
            # A warm-up is left out, and a probe's reading just before the start is not.
            is_early = (series.x < clock.began) & (kind.name in OUR_SERIES)
            if (kept := np.isfinite(x) & ~is_early).any():
                curves[series.case].append((x[kept], series.y[kept]))
    points = [max(len(np.unique(x)) for x, _ in each) for each in curves.values()]
    if not points or median(points) < _FEWEST_POINTS:
        return None
    lines = tuple(
        Line(name=run.spec.case_name(case), colour=case, **_banded(curves[case], kind, against))
        for case in sorted(curves)
    )
    rounds = max(map(len, curves.values()))
    spread = "mean and range of" if any(line.low for line in lines) else "the same in all"
    where = subtitle(run, Metric(kind.name, kind.label, kind.unit, _better(run, kind), exact=True))
    return LineChart(
        name=f"{kind.name}-against-{against.key}",
        title=f"{kind.label} {against.words}",
        subtitle=" · ".join(
            filter(None, [where, f"{spread} {rounds} rounds" * (rounds > 1), some])
        ),
        metric=kind.name,
        band="Range of the rounds",
        series=lines,
        x=against.scale,
        y=Scale(kind.label, kind.unit),
        marks=tuple(_events(run, list(clocks.values()), against)),
    )


def is_timed(run: Run) -> bool:
    """Whether its trials have a measured part, such as a load, whose beginning they noted."""
    return any("began" in trial.evidence for trial in run.trials)


def _better(run: Run, kind: SeriesKind) -> Better | None:
    return next((each.better for each in run.spec.metrics if each.name == kind.name), None)


def _clocks(run: Run) -> dict[int, _TrialClock]:
    """The clock of each valid trial, by its index."""
    names = (STEP_SERIES.name, ROWS_SERIES.name)
    found = {(series.name, series.trial): series for series in run.series if series.name in names}
    clocks = {}
    for trial in (each for each in run.trials if each.invalid is None):
        began, steps = trial.evidence.get("began"), found.get((STEP_SERIES.name, trial.index))
        clocks[trial.index] = _TrialClock(
            trial,
            began if isinstance(began, float) else trial.start,
            steps.x if steps else np.empty(0),
            found.get((ROWS_SERIES.name, trial.index)),
        )
    return clocks


def _banded(
    rounds: Sequence[tuple[Floats, Floats]], kind: SeriesKind, against: Against
) -> dict[str, Any]:
    """A line's x and y, and its band unless the rounds agree."""
    if against is Against.TIME:
        # Those of a round of the usual length, so that a point stands where a reading was taken.
        grid = np.unique(sorted((x for x, _ in rounds), key=max)[len(rounds) // 2])
    else:
        # Steps are the same in every round, and so nearly are their rows.
        grid = np.unique(max((x for x, _ in rounds), key=len))
    grid = grid[np.unique(np.linspace(0, len(grid) - 1, _MOST_POINTS).round().astype(int))]
    resample = _peaks if kind.name in _PEAKS else _interpolated
    table = np.ma.masked_invalid([resample(x, y, grid) for x, y in rounds])
    y, low, high = (tuple(each.tolist()) for each in (table.mean(0), table.min(0), table.max(0)))
    if low == high:
        return {"x": tuple(grid.tolist()), "y": low}
    return {"x": tuple(grid.tolist()), "y": y, "low": low, "high": high}


def _interpolated(x: Floats, y: Floats, grid: Floats) -> Floats:
    """A round's values at the grid. They are NaN beyond its ends, and in its gaps."""
    values: Floats = np.interp(grid, x, y)
    usual = float(np.median(np.diff(x))) if len(x) > 1 else 0.0
    after = np.clip(np.searchsorted(x, grid), 0, len(x) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.minimum(abs(x[after] - grid), abs(x[before] - grid))
    is_outside = (grid < x[0]) | (grid > x[-1])
    values[nearest > np.where(is_outside, 0.5, _GAP / 2) * usual] = np.nan
    return values


def _peaks(x: Floats, y: Floats, grid: Floats) -> Floats:
    """A round's highest value around each point of the grid, so that no spike is smoothed away."""
    values = np.full(len(grid), np.nan)
    np.fmax.at(values, np.searchsorted((grid[:-1] + grid[1:]) / 2, x), y)
    return np.where(np.isnan(values), _interpolated(x, y, grid), values)


def _events(run: Run, clocks: Sequence[_TrialClock], against: Against) -> Iterator[Mark]:
    """Each event's usual span. Where cases differ in it, each gets its own, if they are few."""
    spans: dict[str, dict[int, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for mark in (each for each in run.marks if each.kind is MarkKind.EVENT):
        for clock in (each for each in clocks if each.trial.start <= mark.start <= each.trial.end):
            span = clock.x(np.array([mark.start, mark.end or mark.start]), against)
            if np.isfinite(span).all():
                spans[mark.label][clock.trial.case].append(span)
    for label, by_case in spans.items():
        usual = {case: np.median(each, axis=0) for case, each in sorted(by_case.items())}
        whole = np.median(list(usual.values()), axis=0)
        if all(np.allclose(each, whole, rtol=0.1, atol=0.1) for each in usual.values()):
            yield _mark(label, whole)
        elif len(usual) > _MOST_SPANS:
            yield Mark(MarkKind.EVENT, f"{label} begins", float(whole[0]))
        else:
            yield from (_mark(f"{label} ({run.spec.case_name(c)})", s) for c, s in usual.items())


def _mark(label: str, span: Floats) -> Mark:
    start, end = span.tolist()
    return Mark(MarkKind.EVENT, label, start, end if end > start else None)
