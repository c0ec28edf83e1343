"""Chart descriptions from a run's estimates. Experiments pick from these, or build their own."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, Literal

from msgspec import structs

from pgworkbench.analysis.report.wording import in_sentence, spell_verdict
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import estimate, is_exact, parts
from pgworkbench.analysis.statistics.levels import positions
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    CaseTag,
    ChartStanding,
    Guide,
    Interval,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
    Scale,
    Tile,
    Tone,
)
from pgworkbench.domain.records.metrics import Better, Estimate, Metric
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import SERVER, VARIANT, Axis, Level, Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.units import Unit, format_value, plural

Group = tuple[str, list[int | None]]
_LEAST_DATA = 256 * 1024


def subtitle(run: Run, metric: Metric) -> str:
    """How to read a chart of this metric, and on what it was measured."""
    versions = ", ".join(dict.fromkeys(server.version for server in run.spec.servers))
    # Those that every measured case has, since a run may have been stopped.
    measured = Counter(trial.case for trial in run.trials if trial.invalid is None)
    rounds = min(measured.values(), default=0)
    pieces = [
        f"{metric.better.capitalize()} is better" if metric.better else "",
        f"PostgreSQL {versions}" if versions else "",
        data_size(run),
        f"{plural(rounds, 'round')}, 95% intervals"
        if rounds > 1 and not is_exact(run, metric)
        else "",
    ]
    return " · ".join(filter(None, pieces))


def data_size(run: Run) -> str:
    """How much data the trials began with, as far as the run knows: `266 MB of tables`."""
    starts = (trial.evidence.get("start") for trial in run.trials if trial.invalid is None)
    sizes = [start["bytes"] for start in starts if isinstance(start, dict) and "bytes" in start]
    rows = run.spec.parameters.get("rows")
    if isinstance(rows, int):
        return plural(rows, "row")
    # Tables that begin all but empty are filled by the trial, and their size would mislead.
    if not sizes or min(sizes) < _LEAST_DATA:
        return ""
    ends = (min(sizes), max(sizes)) if max(sizes) > min(sizes) * 1.1 else (median(sizes),)
    return f"{' to '.join(format_value(end, Unit.BYTES) for end in ends)} of tables"


def groups(run: Run, along: Axis) -> list[Group]:
    """The cases that differ only in `along`: each group's name, and its case for each level."""
    found: dict[tuple[tuple[str, Level], ...], dict[Level, int]] = {}
    for index, levels in enumerate(run.spec.cases):
        others = tuple(item for item in levels.items() if item[0] != along.name)
        found.setdefault(others, {})[levels[along.name]] = index
    return [
        (run.spec.name_of(dict(others)), [cases.get(level) for level in along.levels])
        for others, cases in found.items()
    ]


def bar_chart(run: Run, metric: Metric, *, along: str = "", title: str = "") -> BarChart:
    """A bar for each level of `along`, in a series for each mix of the other factors."""
    axis = run.spec.axis(along) if along else _last_varying(run)
    found = groups(run, axis)
    series = [
        _bars_of_cases(run, name if len(found) > 1 else "Measured", slot, cases, metric)
        for slot, (name, cases) in enumerate(found)
    ]
    return BarChart(
        name=f"{metric.name}-by-{axis.name}",
        title=title or metric.label,
        subtitle=subtitle(run, metric),
        metric=metric.name,
        categories=tuple(map(axis.spell, axis.levels)),
        series=tuple(bars for bars in series if set(bars.values) != {None}) or tuple(series),
        y=Scale(metric.label, metric.unit),
        x_label=axis.label,
    )


def ranking_chart(run: Run, metric: Metric) -> BarChart:
    """A bar for each case under its whole name, for a run that varies several factors.

    The best comes first, unless no verdict gives ground for an order.
    """
    cases = list(range(len(run.spec.cases)))
    decided = (Verdict.BETTER, Verdict.WORSE)
    if any(each.verdict in decided for each in _verdicts(run, metric).values()):
        sign = -1 if metric.better is Better.HIGHER else 1
        found = _estimates(run, cases, metric)
        cases.sort(key=lambda case: sign * e.value if (e := found[case]) else math.inf)
    return BarChart(
        name=f"{metric.name}-ranking",
        title=metric.label,
        subtitle=subtitle(run, metric),
        metric=metric.name,
        categories=tuple(map(run.spec.case_name, cases)),
        series=(_bars_of_cases(run, "Measured", 0, cases, metric),),
        y=Scale(metric.label, metric.unit),
    )


def metrics_chart(run: Run, name: str, title: str, metrics: Sequence[Metric]) -> BarChart:
    """Metrics of one unit side by side, in a series for each case."""
    rows = [[estimate(run, case, m) for m in metrics] for case in range(len(run.spec.cases))]
    chart = _by_case(run, name, title, metrics[0], [m.label for m in metrics], rows, y_label="")
    # The standing of a series is written at its first bar.
    return structs.replace(chart, metric=metrics[0].name)


def parts_chart(run: Run, metric: Metric, title: str, most: int | None = None) -> BarChart:
    """A metric's parts, or only the first so many, side by side in a series for each case."""
    names, cases = parts(run, metric)[:most], range(len(run.spec.cases))
    rows = [[estimate(run, case, metric, part) for part in names] for case in cases]
    return _by_case(run, f"{metric.name}-parts", title, metric, names, rows, metric.label)


def curve_chart(
    run: Run,
    *metrics: Metric,
    along: str,
    log: Literal[2, 10] | None = None,
    title: str = "",
    positions: Sequence[float] = (),
    extra: Sequence[Line] = (),
    guides: Sequence[Guide] = (),
    credit: str = "",
) -> LineChart:
    """Metrics of one unit against a numeric factor; `positions` places levels that are text."""
    axis, lead = run.spec.axis(along), metrics[0]
    xs = [float(x) for x in positions or axis.levels]
    order = sorted(range(len(xs)), key=xs.__getitem__)
    found = groups(run, axis)
    lines: list[Line] = []
    for name, cases in found:
        for metric in metrics:
            estimates = _estimates(run, [cases[i] for i in order], metric)
            names = [name] if len(found) > 1 else []
            if len(metrics) > 1:
                names.append(metric.label)
            if any(estimates):
                lines.append(
                    Line(
                        name=", ".join(names) or "Measured",
                        colour=len(lines),
                        x=tuple(xs[i] for i in order),
                        y=tuple(e.value if e else None for e in estimates),
                        cases=_tags(run, [cases[i] for i in order]) if metric is lead else (),
                        **_spread(estimates),
                    )
                )
    return LineChart(
        name=f"{lead.name}-by-{axis.name}",
        title=title or lead.label,
        subtitle=subtitle(run, lead),
        credit=credit,
        metric=lead.name,
        series=(*lines, *extra),
        x=Scale(axis.label, axis.unit, log if min(xs) > 0 else None),
        y=Scale(lead.label if len(metrics) == 1 else "", lead.unit),
        guides=tuple(guides),
    )


def curve_by_level(run: Run, metric: Metric, axis: Axis) -> LineChart | None:
    """A metric against a factor whose levels are three or more numbers, sizes or times."""
    if len(axis.levels) < 3 or not (placed := positions(axis)):
        return None
    xs, unit = placed
    wide = min(xs) > 0 and max(xs) / min(xs) > 10
    title = f"{metric.label} by {axis.name}"
    curve = curve_chart(run, metric, along=axis.name, title=title, positions=xs)
    scale = Scale(axis.name, unit, (2 if unit is Unit.BYTES else 10) if wide else None)
    return structs.replace(curve, x=scale)


def chart_by_case(run: Run, metric: Metric) -> BarChart | LineChart:
    """A metric's value in each case: as a curve if a factor makes one, and else as bars."""
    varying = [axis for axis in run.spec.axes if len(axis.levels) > 1]
    for axis in reversed([axis for axis in varying if axis.name not in (SERVER, VARIANT)]):
        if curve := curve_by_level(run, metric, axis):
            return curve
    along = next((axis.name for axis in varying if axis.name == VARIANT), "")
    return bar_chart(run, metric, along=along)


def traces_chart(run: Run, kind: SeriesKind, x: Scale, title: str) -> LineChart:
    """A chart of a series that the experiment traced itself, with a line for each case."""
    from pgworkbench.analysis.report.reduce import joined  # It loads numpy.

    valid = {trial.index for trial in run.trials if trial.invalid is None}
    lines = []
    for case in range(len(run.spec.cases)):
        pieces = [
            s for s in run.series if (s.name, s.case) == (kind.name, case) and s.trial in valid
        ]
        if pieces:
            xs, ys = joined(pieces)
            lines.append(Line(name=run.spec.case_name(case), colour=case, x=xs, y=ys))
    return LineChart(
        name=kind.name,
        title=title,
        subtitle=subtitle(run, Metric(kind.name, kind.label, kind.unit, exact=True)),
        series=tuple(lines),
        x=x,
        y=Scale(kind.label, kind.unit),
    )


def heat_map(run: Run, metric: Metric, columns: str) -> MatrixChart:
    """A grid of the metric's values, with a column for each level of the factor `columns`.

    Where cases were compared, their verdicts colour the tiles, and not their values.
    """
    axis = run.spec.axis(columns)
    found = groups(run, axis)
    verdicts = _verdicts(run, metric)
    tiles = tuple(tuple(_tile(run, case, metric, verdicts) for case in cases) for _, cases in found)
    return MatrixChart(
        name=f"{metric.name}-map",
        title=metric.label,
        subtitle=subtitle(run, metric),
        metric=metric.name,
        rows=tuple(name for name, _ in found),
        columns=tuple(map(axis.spell, axis.levels)),
        tiles=tiles,
        column_label=axis.label,
    )


def tile_chart(
    run: Run, name: str, title: str, tiles: Mapping[str, Mapping[str, Tile]], remark: str = ""
) -> MatrixChart:
    """A grid of ready-made `tiles`, which are given by row and then by column."""
    columns = tuple({column: None for row in tiles.values() for column in row})
    where = subtitle(run, Metric(name, title, Unit.PLAIN, exact=True))
    return MatrixChart(
        name=name,
        title=title,
        subtitle=" · ".join(filter(None, [remark, where])),
        rows=tuple(tiles),
        columns=columns,
        tiles=tuple(
            tuple(row.get(c, Tile("not tried")) for c in columns) for row in tiles.values()
        ),
    )


def interval_chart(
    run: Run, comparisons: Sequence[Comparison] | None = None, name: str = "verdicts"
) -> IntervalChart | None:
    """A chart of each candidate's change from its baseline; None if there is no ratio.

    By default it shows the deciding metric.
    """
    chosen = deciding(run) if comparisons is None else comparisons
    several = len({c.candidate for c in chosen}) > 1
    rows = []
    for c in chosen:
        case = run.spec.case_name(c.candidate)
        if not c.part:
            label = case
        elif several:
            label = f"{c.part} ({case})"
        else:
            label = c.part
        if c.ratio:
            figures = c.ratio, c.low, c.high
            rows.append(Interval(label, *figures, spell_verdict(c), c.verdict.tone, case))
    if not rows:
        return None
    metric = run.spec.metric(chosen[0].metric)
    return IntervalChart(
        name=name,
        title=f"Change against {_baseline(run, chosen)}",
        subtitle=subtitle(run, metric),
        metric="" if any(c.part for c in chosen) else metric.name,
        rows=tuple(rows),
        x_label=f"Change in {in_sentence(metric)}",
        margin=run.spec.method.margin,
    )


def _baseline(run: Run, comparisons: Sequence[Comparison]) -> str:
    """The baseline's whole name. Of several, as one for each client count, what they share."""
    first, *others = (run.spec.cases[each.baseline] for each in comparisons)
    shared = {name: level for name, level in first.items() if all(o[name] == level for o in others)}
    varies = any(len(run.spec.axis(name).levels) > 1 for name in shared)
    return run.spec.name_of(shared) if varies else "each baseline"


def _verdicts(run: Run, metric: Metric) -> dict[int, Comparison]:
    """The comparisons of a whole metric, by candidate."""
    own = (c for c in run.outcome.comparisons if c.metric == metric.name and not c.part)
    return {each.candidate: each for each in own}


def _tile(run: Run, case: int | None, metric: Metric, verdicts: Mapping[int, Comparison]) -> Tile:
    if case is None or not (found := estimate(run, case, metric)):
        return Tile("n/a")
    tone, remark = Tone.NEUTRAL, ""
    if comparison := verdicts.get(case):
        remark = comparison.verdict.value
        if comparison.verdict is not Verdict.INCONCLUSIVE:
            tone = comparison.verdict.tone
    elif verdicts:
        is_baseline = any(each.baseline == case for each in verdicts.values())
        remark = ChartStanding.BASELINE.value if is_baseline else "no verdict"
    text = format_value(found.value, metric.unit)
    return Tile(text, tone, found.value, remark, run.spec.case_name(case))


def _last_varying(run: Run) -> Axis:
    varying = [axis for axis in run.spec.axes if len(axis.levels) > 1]
    return (varying or run.spec.axes)[-1]


def _estimates(run: Run, cases: Sequence[int | None], metric: Metric) -> list[Estimate | None]:
    return [None if case is None else estimate(run, case, metric) for case in cases]


def _spread(estimates: Sequence[Estimate | None]) -> dict[str, Any]:
    if not any(e and e.low is not None for e in estimates):
        return {}
    return {
        "low": tuple(e.low if e else None for e in estimates),
        "high": tuple(e.high if e else None for e in estimates),
        "trials": tuple(e.trials if e else () for e in estimates),
    }


def _bars(name: str, slot: int, estimates: Sequence[Estimate | None]) -> Bars:
    values = tuple(e.value if e else None for e in estimates)
    return Bars(name=name, colour=slot, values=values, **_spread(estimates))


def _bars_of_cases(
    run: Run, name: str, slot: int, cases: Sequence[int | None], metric: Metric
) -> Bars:
    bars = _bars(name, slot, _estimates(run, cases, metric))
    return structs.replace(bars, cases=_tags(run, cases))


def _tags(run: Run, cases: Sequence[int | None]) -> tuple[CaseTag | None, ...]:
    return tuple(None if c is None else CaseTag(run.spec.case_name(c), c) for c in cases)


def _by_case(
    run: Run,
    name: str,
    title: str,
    metric: Metric,
    categories: Sequence[str],
    rows: Sequence[Sequence[Estimate | None]],
    y_label: str,
) -> BarChart:
    return BarChart(
        name=name,
        title=title,
        subtitle=subtitle(run, metric),
        categories=tuple(categories),
        series=tuple(
            _bars(run.spec.case_name(case), case, row) for case, row in enumerate(rows) if any(row)
        ),
        y=Scale(y_label, metric.unit),
    )
