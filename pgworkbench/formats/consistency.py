"""Whether the parts of a run that came from outside agree, so that every view can show it."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from itertools import pairwise

import numpy as np

from pgworkbench.domain.records.charts import BarChart, Chart, LineChart, MatrixChart, PlanChart
from pgworkbench.domain.records.plans import PlanNode
from pgworkbench.domain.records.runs import SERVER, Run, RunSpec
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.table_text import text_rows

_LARGEST_INDEX = 2**31
_LARGEST_BUCKET = 10_000
_MOST_PLAN_ROWS = 100_000


def contradictions(run: Run) -> Iterator[str]:
    """The ways in which the run's parts disagree.

    Each is a clause, to follow "it contradicts itself:".
    """
    header = run.header
    if not re.fullmatch(r"[\w-]{1,64}", header.uid, re.ASCII):
        yield "its identifier is malformed"
    if not all(t.tzinfo and 1970 <= t.year < 9000 for t in (header.started, header.finished) if t):
        yield "its dates are impossible"
    yield from _in_spec(run.spec)
    yield from _in_measurements(run)
    yield from _in_statements(run)
    cases, metrics = range(len(run.spec.cases)), {metric.name for metric in run.spec.metrics}
    for c in run.outcome.comparisons:
        if c.baseline not in cases or c.candidate not in cases or c.metric not in metrics:
            yield "a comparison is of a case or a metric that the run does not have"
    for table in run.outcome.tables:
        yield from _in_table(table)
    if _repeats(chart.name for chart in run.outcome.charts):
        yield "two charts have one name"
    if not all(map(_well_shaped, run.outcome.charts)):
        yield "a chart's values do not match its labels"


def _in_spec(spec: RunSpec) -> Iterator[str]:
    levels = {axis.name: set(axis.levels) for axis in spec.axes}
    if not spec.axes or spec.axes[0].name != SERVER or len(levels) < len(spec.axes):
        yield "its factors are malformed"
    for case in spec.cases:
        if not case or any(level not in levels.get(name, ()) for name, level in case.items()):
            yield "a case has a level that its factors do not"
    if spec.method.primary not in ("", *(metric.name for metric in spec.metrics)):
        yield "the deciding metric is not among its metrics"
    if any(not 0 < metric.quantile < 1 for metric in spec.metrics if metric.quantile is not None):
        yield "a percentile is out of range"


def _in_table(table: Table) -> Iterator[str]:
    if not _all_long(len(table.columns), *table.rows):
        yield "a table's rows do not match its columns"
    if table.keys and len(table.keys) != len(table.rows):
        yield "a table's keys do not match its rows"
    try:
        text_rows(table)
    except (OverflowError, ValueError, OSError):
        yield "a table holds an impossible number"


def _in_measurements(run: Run) -> Iterator[str]:
    cases = range(len(run.spec.cases))
    if any(one.case not in cases for one in run.trials):
        yield "a trial is of a case that the run does not have"
    if any(one.case not in cases for one in run.series):
        yield "a series is of a case that the run does not have"
    numbers = [*(trial.index for trial in run.trials), *(series.trial for series in run.series)]
    if _repeats(t.index for t in run.trials) or any(abs(n) > _LARGEST_INDEX for n in numbers):
        yield "its trials are misnumbered"
    counts = (h.counts for trial in run.trials for h in trial.histograms.values())
    if any(abs(b) > _LARGEST_BUCKET or n < 0 for each in counts for b, n in each.items()):
        yield "a latency histogram is impossible"
    if not all(np.isfinite(s.x).all() and not np.isinf(s.y).any() for s in run.series):
        yield "a sample is not a number"


def _in_statements(run: Run) -> Iterator[str]:
    found, cases = run.by_statement, range(len(run.spec.cases))
    statements, plans = range(len(found.statements)), {None, *range(len(found.plans))}
    for each in found.results:
        if each.statement not in statements or not {each.before.plan, each.after.plan} <= plans:
            yield "a result is of a statement or a plan that the run does not have"
        if each.baseline not in cases or each.candidate not in cases:
            yield "a statement's result is of a case that the run does not have"
        if any(ratio is not None and ratio <= 0 for ratio in (each.ratio, each.low, each.high)):
            yield "a statement's result is impossible"
    if not all(_is_a_tree(plan.nodes) for plan in found.plans):
        yield "a plan is no tree"
    timed = [each.trial for each in found.timings]
    if _repeats(timed) or not {trial.index for trial in run.trials}.issuperset(timed):
        yield "statements were timed in a trial that the run does not have"
    for timing in found.timings:
        is_listed = all(number in statements for number in timing.statements)
        is_whole = is_listed and len(timing.ms) == len(timing.statements)
        if not is_whole or min(timing.ms, default=1) <= 0:
            yield "a trial's times do not match its statements"


def _is_a_tree(nodes: Sequence[PlanNode]) -> bool:
    depths = [node.depth for node in nodes]
    return depths[:1] == [0] and all(0 < below <= above + 1 for above, below in pairwise(depths))


def _well_shaped(chart: Chart) -> bool:
    match chart:
        case BarChart():
            return all(
                _all_long(len(chart.categories), s.values, s.bases or s.values)
                and _all_long(len(s.values), *filter(None, (s.low, s.high, s.trials)))
                for s in chart.series
            )
        case LineChart():
            return all(
                _all_long(len(s.x), s.y, *filter(None, (s.low, s.high, s.trials)))
                for s in chart.series
            )
        case PlanChart():
            return all(
                _all_long(len(each.lines), *filter(None, (each.ms, each.rows, each.remarks)))
                and all(0 <= row < _MOST_PLAN_ROWS for row in each.rows)
                for each in chart.columns
            )
        case MatrixChart():
            return len(chart.tiles) == len(chart.rows) and _all_long(
                len(chart.columns), *chart.tiles
            )
    return True


def _all_long(length: int, *parts: Sized) -> bool:
    return all(len(part) == length for part in parts)


def _repeats(items: Iterable[Hashable]) -> bool:
    listed = list(items)
    return len(set(listed)) < len(listed)
