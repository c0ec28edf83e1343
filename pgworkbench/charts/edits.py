"""What the user changed about a chart, kept apart from the description that a run computed."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from pgworkbench.charts.style import PRESETS, THEMES
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Chart,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
    PlanChart,
    Scale,
)

Stored = Mapping[str, Mapping[str, Any]]
# Names and colours hold in all of a run's charts: they are stored once, under this key.
_EVERY_CHART = "*"
_Series = TypeVar("_Series", Bars, Line)


def edits_of(stored: Stored, chart: str) -> ChartEdits:
    """The stored edits of one chart.

    Edits that cannot be read, as from another version, give the defaults, so the chart still shows.
    """
    try:
        fields = {**stored.get(chart, {}), **stored.get(_EVERY_CHART, {})}
        edits = msgspec.convert(fields, ChartEdits)
    except msgspec.ValidationError:
        return ChartEdits()
    plain = ChartEdits()
    return replace(
        edits,
        preset=edits.preset if edits.preset in PRESETS else plain.preset,
        theme=edits.theme if edits.theme in THEMES else plain.theme,
    )


def with_edits(stored: Stored, chart: str, edits: ChartEdits) -> dict[str, dict[str, Any]]:
    """A run's stored edits, with those of one chart replaced."""
    own = msgspec.json.decode(msgspec.json.encode(edits))
    shared = {key: own.pop(key) for key in ("names", "colours") if key in own}
    merged = {**stored, chart: own, _EVERY_CHART: shared}
    return {name: dict(fields) for name, fields in merged.items() if fields}


def edited(chart: Chart, edits: ChartEdits) -> Chart:
    """The description with its text, axes and series as edited. Series keep their names."""
    chart = replace(
        chart,
        title=_either(edits.title, edits.renamed(chart.title, chart.standings)),
        subtitle=_either(edits.subtitle, chart.subtitle),
        standings=chart.standings if edits.show_winner else {},
    )
    match chart:
        case BarChart():
            return replace(
                chart,
                series=_shown(chart.series, edits),
                categories=_categories(chart, edits),
                x_label=_either(edits.x_label, chart.x_label),
                y=_scale(chart.y, edits.y_label, False if chart.stacked else edits.log_y),
            )
        case LineChart():
            return replace(
                chart,
                series=_shown(chart.series, edits),
                x=_scale(chart.x, edits.x_label, False if chart.dates else edits.log_x),
                y=_scale(chart.y, edits.y_label, edits.log_y),
            )
        case IntervalChart():
            rows = tuple(
                replace(
                    row, label=edits.names.get(row.label) or edits.renamed(row.label, [row.case])
                )
                for row in chart.rows
            )
            return replace(chart, rows=rows, x_label=_either(edits.x_label, chart.x_label))
        case MatrixChart():
            return replace(
                chart, rows=_named(chart.rows, edits), columns=_named(chart.columns, edits)
            )
        case PlanChart():
            plans = tuple(
                replace(plan, heading=edits.renamed(plan.heading, plan.cases))
                for plan in chart.columns
            )
            return replace(chart, columns=plans)


def _named(names: Iterable[str], edits: ChartEdits) -> tuple[str, ...]:
    return tuple(edits.names.get(name) or name for name in names)


def _categories(chart: BarChart, edits: ChartEdits) -> tuple[str, ...]:
    """A category that is a single bar takes the new name of that bar's case."""
    names = _named(chart.categories, edits)
    if not (chart.is_single and chart.series):
        return names
    bars = (chart.bar_name(chart.series[0], index) for index in range(len(names)))
    return tuple(edits.names.get(bar) or name for bar, name in zip(bars, names, strict=True))


def _either(edit: str | None, original: str) -> str:
    return original if edit is None else edit


def _scale(scale: Scale, label: str | None, log: bool | None) -> Scale:
    base = scale.log if log is None else (scale.log or 10) if log else None
    return Scale(_either(label, scale.label), scale.unit, base)


def _shown(series: tuple[_Series, ...], edits: ChartEdits) -> tuple[_Series, ...]:
    return tuple(
        replace(
            one,
            low=one.low if edits.show_intervals else (),
            high=one.high if edits.show_intervals else (),
            trials=one.trials if edits.show_trials else (),
        )
        for one in series
        if one.name not in edits.hidden
    )
