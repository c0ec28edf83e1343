"""One metric of one experiment, followed from run to run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pgworkbench.analysis.cross_run.comparison import measured_metrics
from pgworkbench.analysis.cross_run.differences import differences_table
from pgworkbench.analysis.cross_run.matching import case_labels
from pgworkbench.analysis.cross_run.overlays import MOST_LINES
from pgworkbench.analysis.report.tables import estimate_cell, metric_column
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import estimate, was_aborted
from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.records.charts import Line, LineChart, Scale
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Column, ColumnKind, Table
from pgworkbench.domain.table_text import text_rows
from pgworkbench.domain.units import plural

# The parameter in which an imported run keeps the date that its file gave.
MEASURED = "measured"


@dataclass(frozen=True)
class TrendPoint:
    """The estimate for one case of one run, and when it was measured."""

    run: int
    when: datetime
    case: str
    estimate: Estimate


@dataclass(frozen=True)
class Trend:
    """One metric over several runs, as points, a chart and a table.

    `metrics` are all that could be followed; `changed` names what else was not constant.
    """

    metric: Metric
    metrics: tuple[Metric, ...]
    points: tuple[TrendPoint, ...]
    changed: tuple[str, ...]
    chart: LineChart
    table: Table


def follow(runs: Sequence[Run], name: str = "") -> Trend:
    """Follow the named metric, or else the one that decided the newest run."""
    runs = sorted(map(_without_aborted, runs), key=lambda run: (_when(run), run.header.id))
    metrics: dict[str, Metric] = {}
    for metric in (metric for run in reversed(runs) for metric in measured_metrics(run)):
        metrics.setdefault(metric.name, metric)
    if not metrics:
        raise InputError("None of these runs has a valid trial.", "Run the experiment first.")
    if name and name not in metrics:
        raise InputError(f'These runs have no metric "{name}".', suggest(name, metrics))
    metric = metrics[name or next(iter(metrics))]
    same = (metric.name, metric.unit)
    runs = [run for run in runs if same in [(m.name, m.unit) for m in measured_metrics(run)]]
    labels = case_labels([run.spec for run in runs], every_difference=True)
    points = tuple(
        TrendPoint(run.header.id, _when(run), label, found)
        for run, cases in zip(runs, labels, strict=True)
        for case, label in enumerate(cases)
        if (found := estimate(run, case, metric))
    )
    rows = text_rows(differences_table(runs, [""] * len(runs)))
    ignored = {MEASURED, "name", *(axis.name for run in runs for axis in run.spec.axes)}
    changed = tuple(row[1] for row in rows if row[0] != "Run" and row[1] not in ignored)
    chart = _chart(metric, points, runs[-1].spec.experiment, changed)
    table = _table(metric, points)
    return Trend(metric, tuple(metrics.values()), points, changed, chart, table)


def _without_aborted(run: Run) -> Run:
    whole = (t for t in run.trials if not was_aborted(t))
    return replace(run, trials=tuple(whole))


def _when(run: Run) -> datetime:
    try:
        return datetime.fromisoformat(run.spec.parameters[MEASURED]).astimezone()
    except (KeyError, TypeError, ValueError):
        return run.header.started


def _chart(
    metric: Metric, points: Sequence[TrendPoint], experiment: str, changed: Sequence[str]
) -> LineChart:
    by_case: dict[str, list[TrendPoint]] = {}
    for point in points:
        by_case.setdefault(point.case, []).append(point)
    longest = sorted(by_case, key=lambda case: -len(by_case[case]))[:MOST_LINES]
    shown = [(case, found) for case, found in by_case.items() if case in longest]
    remarks = [
        experiment,
        plural(len({point.run for point in points}), "run"),
        f"{metric.better} is better" if metric.better else "",
        f"{len(shown)} of {len(by_case)} cases" if len(shown) < len(by_case) else "",
    ]
    named = [*changed[:5], *([f"{len(changed) - 5} more"] if changed[5:] else [])]
    return LineChart(
        name=f"{metric.name}-trend",
        title=f"{metric.label} from run to run",
        subtitle=" · ".join(filter(None, remarks)),
        credit=f"Also changed between these runs: {listing(named)}." if changed else "",
        series=tuple(
            Line(
                name=case if len(by_case) > 1 else metric.label,
                colour=slot,
                x=tuple(point.when.timestamp() for point in found),
                y=tuple(point.estimate.value for point in found),
                low=tuple(point.estimate.low for point in found),
                high=tuple(point.estimate.high for point in found),
            )
            for slot, (case, found) in enumerate(shown)
        ),
        x=Scale("Date"),
        y=Scale(metric.label, metric.unit),
        dates=True,
    )


def _table(metric: Metric, points: Sequence[TrendPoint]) -> Table:
    """The points, newest first. A row's key is its run's id, a slash and its case."""
    rows = (
        (f"{p.run}/{p.case}", (p.run, p.when.timestamp(), p.case, estimate_cell(p.estimate)))
        for p in sorted(points, key=lambda point: point.when, reverse=True)
    )
    run, date = Column("Run", kind=ColumnKind.ID), Column("Date", kind=ColumnKind.TIME)
    return Table.keyed("Trend", (run, date, "Case", metric_column(metric)), rows)
