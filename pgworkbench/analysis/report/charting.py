"""Chart descriptions from a run's estimates. Experiments pick from these, or build their own."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import structs

from pgworkbench.analysis.report.reduce import joined
from pgworkbench.analysis.report.wording import baseline_name, in_sentence, spell_verdict
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import estimate, is_exact, parts
from pgworkbench.analysis.statistics.levels import positions
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Guide,
    Interval,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
    Scale,
    Tile,
)
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import Comparison
from pgworkbench.domain.records.runs import SERVER, VARIANT, Axis, Level, Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.units import Unit, format_value, plural

Group = tuple[str, list[int | None]]


def subtitle(run: Run, metric: Metric) -> str:
    """How to read a chart of this metric, and on what it was measured."""
    versions = ", ".join(dict.fromkeys(server.version for server in run.spec.servers))
    rounds = run.spec.method.rounds
    pieces = [
        f"{metric.better.capitalize()} is better" if metric.better else "",
        f"PostgreSQL {versions}" if versions else "",
        f"{plural(rounds, 'round')}, 95% intervals"
        if rounds > 1 and not is_exact(run, metric)
        else "",
    ]
    return " · ".join(filter(None, pieces))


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
        _bars(name if len(found) > 1 else "Measured", slot, _estimates(run, cases, metric))
        for slot, (name, cases) in enumerate(found)
    ]
    return BarChart(
        name=f"{metric.name}-by-{axis.name}",
        title=title or metric.label,
        subtitle=subtitle(run, metric),
        categories=tuple(map(axis.spell, axis.levels)),
        series=tuple(bars for bars in series if set(bars.values) != {None}) or tuple(series),
        y=Scale(metric.label, metric.unit),
        x_label=axis.label,
    )


def metrics_chart(run: Run, name: str, title: str, metrics: Sequence[Metric]) -> BarChart:
    """Metrics of one unit side by side, in a series for each case."""
    rows = [[estimate(run, case, m) for m in metrics] for case in range(len(run.spec.cases))]
    return _by_case(run, name, title, metrics[0], [m.label for m in metrics], rows, y_label="")


def parts_chart(run: Run, metric: Metric, title: str) -> BarChart:
    """A metric's parts side by side, in a series for each case."""
    names, cases = parts(run, metric), range(len(run.spec.cases))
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
                        **_spread(estimates),
                    )
                )
    return LineChart(
        name=f"{lead.name}-by-{axis.name}",
        title=title or lead.label,
        subtitle=subtitle(run, lead),
        credit=credit,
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
    """A grid of the metric's values, with a column for each level of the factor `columns`."""
    axis = run.spec.axis(columns)
    found = groups(run, axis)
    tiles = tuple(
        tuple(
            Tile(format_value(e.value, metric.unit), value=e.value) if e else Tile("n/a")
            for e in _estimates(run, cases, metric)
        )
        for _, cases in found
    )
    return MatrixChart(
        name=f"{metric.name}-map",
        title=metric.label,
        subtitle=subtitle(run, metric),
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
            rows.append(Interval(label, c.ratio, c.low, c.high, spell_verdict(c), c.verdict.tone))
    if not rows:
        return None
    metric = run.spec.metric(chosen[0].metric)
    return IntervalChart(
        name=name,
        title=f"Change against {baseline_name(run, chosen[0])}",
        subtitle=subtitle(run, metric),
        rows=tuple(rows),
        x_label=f"Change in {in_sentence(metric)}",
        margin=run.spec.method.margin,
    )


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
