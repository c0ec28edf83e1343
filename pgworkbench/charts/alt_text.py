"""A chart in words, for readers who cannot see it."""

import math
from collections.abc import Iterable, Sequence

from pgworkbench.charts.edits import edited
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import (
    BarChart,
    Chart,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
)
from pgworkbench.domain.units import format_change, format_value

_MOST = 12


def alt_text(chart: Chart, edits: ChartEdits | None = None) -> str:
    edits = edits or ChartEdits()
    chart = edited(chart, edits)
    match chart:
        case BarChart():
            kind = (
                f"{'Stacked bar' if chart.stacked else 'Bar'} chart of {chart.y.label or 'values'}"
            )
            facts = [
                f"{edits.label(series)}: "
                + _pairs(chart.categories, (format_value(v, chart.y.unit) for v in series.values))
                for series in chart.series
            ]
        case LineChart():
            against = chart.x.label or "time"
            kind = f"Line chart of {chart.y.label or 'values'} against {against}"
            facts = [f"{edits.label(line)}: {_course(line, chart)}" for line in chart.series]
        case IntervalChart():
            kind = "Changes with their intervals"
            facts = [f"{row.label}: {spell_ratio(row.ratio)}, {row.verdict}" for row in chart.rows]
        case MatrixChart():
            kind = f"Grid of {len(chart.rows)} by {len(chart.columns)}"
            facts = [
                f"{name}: {_pairs(chart.columns, (tile.text for tile in tiles))}"
                for name, tiles in zip(chart.rows, chart.tiles, strict=False)
            ]
        case _:
            kind = "Query plans side by side"
            facts = [f"{plan.heading}: {''.join(plan.lines[:1]).strip()}" for plan in chart.columns]
    ranks = [f"{s.capitalize()}: {edits.names.get(c, c)}" for c, s in chart.standings.items()]
    remarks = [note.text for note in edits.annotations]
    sentences = [chart.title, kind, *_some(facts), *_some(ranks), *remarks]
    return " ".join(s if s.endswith((".", "?", "!")) else f"{s}." for s in sentences if s)


def spell_ratio(ratio: float) -> str:
    """A ratio as text: a percentage for a small change, and a factor for a large one."""
    return format_change(ratio) if math.isfinite(ratio) else "n/a"


def _pairs(names: Sequence[str], texts: Iterable[str]) -> str:
    return "; ".join(_some([f"{name} {text}" for name, text in zip(names, texts, strict=False)]))


def _some(facts: list[str]) -> list[str]:
    return facts if len(facts) <= _MOST else [*facts[:_MOST], f"and {len(facts) - _MOST} more"]


def _course(line: Line, chart: LineChart) -> str:
    known = [y for y in line.y if y is not None and math.isfinite(y)]
    if not known:
        return "not available"
    first, last, low, high = (
        format_value(y, chart.y.unit) for y in (known[0], known[-1], min(known), max(known))
    )
    if low == high:
        return first
    extremes = [
        f"{word} {y}" for word, y in (("lowest", low), ("highest", high)) if y not in (first, last)
    ]
    return ", ".join([f"from {first} to {last}", *extremes])
