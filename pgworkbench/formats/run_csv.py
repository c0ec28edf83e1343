"""Tidy CSV: one value to a row, in base units, with text that no spreadsheet will run."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import zip_longest

from pgworkbench.charts.edits import edited
from pgworkbench.domain.records.chart_edits import ChartEdits
from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Chart,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
)
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Quantity, Table
from pgworkbench.domain.table_text import cell_text
from pgworkbench.domain.units import Unit

OutputRow = Sequence[object]
_COLUMNS = ("trial", "round", "valid", "metric", "part", "x", "value", "unit")
_VALUES = ("value", "low", "high", "unit", "published")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def run_csv(run: Run, *, only: Collection[str] | None = None) -> str:
    """Every trial's metrics, then every sample; with `only`, just the samples of those series."""
    names = [axis.name for axis in run.spec.axes]
    factors = [f"factor_{n}" if n in ("record", "case", *_COLUMNS) else n for n in names]
    cases = [(i, *(case.get(name) for name in names)) for i, case in enumerate(run.spec.cases)]
    output = _start([("record", "case", *factors, *_COLUMNS)])
    writer = csv.writer(output)
    units = {metric.name: metric.unit for metric in run.spec.metrics}
    if only is None:
        for trial in run.trials:
            lead = ("trial", *cases[trial.case], trial.index, trial.round, trial.invalid is None)
            whole = [(name, "", value) for name, value in trial.values.items()]
            parts = [(name, *part) for name, each in trial.parts.items() for part in each.items()]
            for name, part, value in (*whole, *parts):
                writer.writerow(map(_cell, (*lead, name, part, None, value, units.get(name))))
    units = {kind.name: kind.unit for kind in run.spec.series}
    trials = {trial.index: (trial.round, trial.invalid is None) for trial in run.trials}
    for series in (one for one in run.series if only is None or one.name in only):
        about = (series.trial, *trials.get(series.trial, (None, None)), series.name, "")
        start = [_cell(item) for item in ("sample", *cases[series.case], *about)]
        unit, points = (
            _cell(units.get(series.name)),
            zip(series.x.tolist(), series.y.tolist(), strict=True),
        )
        writer.writerows((*start, _number(x), _number(y), unit) for x, y in points)
    return output.getvalue()


def chart_csv(chart: Chart, edits: ChartEdits) -> str:
    """What the chart shows, as edited."""
    return _start(_chart_rows(edited(chart, edits), edits)).getvalue()


def table_csv(table: Table) -> str:
    """A table with its numbers in base units, and a change as a ratio.

    A column is followed by the ends of its intervals and by its units, where it has any.
    """
    columns = [
        each
        for index, column in enumerate(table.typed_columns)
        for each in _spread(column, [row[index] for row in table.rows])
    ]
    return _start(zip(*columns, strict=True)).getvalue()


def _spread(column: Column, cells: Sequence[Cell]) -> Iterator[OutputRow]:
    """The columns of a CSV for one of a table, each with its heading first."""
    heading = column.heading
    if column.kind in (ColumnKind.TEXT, ColumnKind.TIME):
        yield heading, *(cell if cell is None else cell_text(cell, column) for cell in cells)
        return
    numbers = [cell if isinstance(cell, Quantity) else None for cell in cells]
    if column.kind is not ColumnKind.CHANGE_INTERVAL:
        named = f"{heading}, ratio" if column.kind is ColumnKind.CHANGE else heading
        yield named, *(cell.value if isinstance(cell, Quantity) else cell for cell in cells)
    if any(each and each.low is not None for each in numbers):
        yield f"{heading}, low", *(each and each.low for each in numbers)
        yield f"{heading}, high", *(each and each.high for each in numbers)
    if any(each and each.prefix for each in numbers):
        yield f"{heading}, sign", *(each and each.prefix.strip() for each in numbers)
    units = [column.unit if each is None or each.unit is None else each.unit for each in numbers]
    if any(unit is not Unit.PLAIN for unit in units):
        yield f"{heading}, unit", *units


def _start(rows: Iterable[OutputRow]) -> io.StringIO:
    output = io.StringIO()
    csv.writer(output).writerows(map(_cell, row) for row in rows)
    return output


def _chart_rows(chart: Chart, edits: ChartEdits) -> Iterator[OutputRow]:
    match chart:
        case BarChart():
            yield "series", "category", *_VALUES
            for bars in chart.series:
                yield from _series_rows(bars, edits, chart.categories, bars.values, chart.y.unit)
        case LineChart():
            yield "series", "x", *_VALUES
            for line in chart.series:
                xs = [
                    datetime.fromtimestamp(x, UTC).isoformat() if chart.dates else x for x in line.x
                ]
                yield from _series_rows(line, edits, xs, line.y, chart.y.unit)
        case IntervalChart():
            yield "label", "ratio", "low", "high", "verdict"
            yield from ((r.label, r.ratio, r.low, r.high, r.verdict) for r in chart.rows)
        case MatrixChart():
            yield "row", "column", "text", "value"
            for row, tiles in zip(chart.rows, chart.tiles, strict=False):
                yield from (
                    (row, c, t.text, t.value) for c, t in zip(chart.columns, tiles, strict=False)
                )
        case _:
            yield "plan", "line", "text", "differs", "own_ms", "figures"
            for plan in chart.columns:
                for at, (text, ms, remark) in enumerate(
                    zip_longest(plan.lines, plan.ms, plan.remarks)
                ):
                    yield plan.heading, at + 1, text, at in plan.marked, ms, remark


def _series_rows(
    series: Bars | Line, edits: ChartEdits, xs: OutputRow, ys: OutputRow, unit: str
) -> Iterator[OutputRow]:
    blank = (None,) * len(xs)
    for point in zip(xs, ys, series.low or blank, series.high or blank, strict=False):
        yield edits.label(series), *point, unit, series.published


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return _number(value)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _number(value: float) -> float | None:
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
