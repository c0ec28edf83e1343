"""A table of results: each row is a trial or, with a time column, a sample."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from pgworkbench.analysis.report.wording import listing
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.metrics import TPS, Better, Metric
from pgworkbench.domain.records.outcome import ABORTED, FAILED_TRANSACTIONS, Notice
from pgworkbench.domain.records.runs import Levels
from pgworkbench.domain.records.series import LIVE_SERIES, Floats, SeriesKind
from pgworkbench.formats.imports import csv_times
from pgworkbench.formats.imports.csv_cells import (
    CsvColumn,
    Integers,
    RowMask,
    first_rows,
    label_key,
)
from pgworkbench.formats.imports.csv_columns import (
    CsvChoice,
    Roles,
    find_column,
    heading_of,
    looks_set,
    roles_of,
    unnumbered_row,
)
from pgworkbench.formats.imports.csv_failures import failed_rows, is_status
from pgworkbench.formats.imports.csv_headings import identifier, is_quantity, is_result, metric_of
from pgworkbench.formats.imports.csv_table import CsvTable
from pgworkbench.formats.imports.csv_values import CellReader
from pgworkbench.formats.imports.reading import ImportedFile, Measurement, check_cases, check_trials

_MOST_NAMED = 8


def settled_roles(table: CsvTable, choice: CsvChoice) -> Roles:
    """The columns' roles, or an InputError that says how to settle those in doubt."""
    roles = roles_of(table, choice)
    named = choice.values or choice.higher or choice.lower
    if not (named or any(is_quantity(heading_of(c)) for c in (*roles.values, *roles.in_doubt))):
        names = ", ".join(column.name for column in table.columns)
        raise InputError(
            f"{table.name} is a table, but no heading says what was measured, "
            f"as tps or latency_ms would. Its columns are: {names[:300]}.",
            "Choose the measured columns with --value.",
        )
    if roles.in_doubt:
        raise _in_doubt(table, roles)
    return roles


def read_table(table: CsvTable, choice: CsvChoice, summaries: Sequence[int] = ()) -> ImportedFile:
    """Read the table's rows as trials or samples.

    `summaries` are the lines of totals and averages, which the table no longer holds.
    """
    roles = settled_roles(table, choice)
    cells = CellReader.of(table, roles, choice)
    metrics = _metrics(table, roles, choice, cells)
    factors = {identifier(column.name): cells.levels(column) for column in roles.factors}
    cases = first_rows((codes for codes, _ in factors.values()), len(table.lines))
    check_cases(int(np.count_nonzero(np.bincount(cases))), table.name)

    def levels_of(row: int) -> Levels:
        return {name: levels[codes[row]] for name, (codes, levels) in factors.items()}

    usable = np.logical_or.reduce(
        [np.isfinite(values) for values in metrics.values()], initial=False
    )
    times = cells.seconds(roles.time) if roles.time else None
    usable &= True if times is None else np.isfinite(times)
    if not usable.any():
        raise InputError(
            f"The chosen columns of {table.name} are empty.", "Choose others with --value."
        )
    _check_sections(table, cases, [level for _, levels in factors.values() for level in levels])
    failures = dict(_failures(table, roles, cells))
    # A row that failed counts against its case, even with no figure.
    kept = np.logical_or.reduce([usable, *failures.values()])
    epoch = None
    if roles.time and times is not None:
        timed = kept & np.isfinite(times)
        rows = np.flatnonzero(timed)
        trials = _sampled(table, rows, times, first_rows(_keys(cases, roles), len(cases)))
        measurements = [_trial(levels_of(each[0]), each, times, metrics) for each in trials]
        epoch = float(times[rows].min()) if csv_times.is_dated(roles.time) else None
        single = np.flatnonzero(kept & ~timed)
    else:
        trials, measurements, single = [], [], np.flatnonzero(kept)
    check_trials(len(trials) + len(single), table.name)
    trials += list(single[:, None])
    measurements += [_row(levels_of(row), row, metrics) for row in single.tolist()]
    measurements = [
        replace(found, warnings=tuple(w for w, failed in failures.items() if failed[own].any()))
        for found, own in zip(measurements, trials, strict=True)
    ]
    return ImportedFile(
        kind="csv",
        description="table",
        metrics=sorted(metrics, key=lambda metric: _rank(metric, metrics[metric])),
        measurements=measurements,
        factors={identifier(column.name): column.name for column in roles.factors},
        epoch=epoch,
        warnings=[*failures, *_left_out(table, roles, choice, summaries, table.lines[~kept])],
    )


def _in_doubt(table: CsvTable, roles: Roles) -> InputError:
    def flags(flag: str, columns: Iterable[CsvColumn]) -> str:
        return " ".join(f"--{flag} {shlex.quote(column.name)}" for column in columns)

    column, *others = roles.in_doubt
    if (row := unnumbered_row(column)) is not None:
        return InputError(
            f'In line {table.lines[row]} of {table.name}, the column "{column.name}" has '
            f'"{column.cell(row)[:40]}", where other rows have the number of their repeat.',
            "Remove the row if it sums up others. If not, give it a number, or say what the "
            f"column means: {flags('factor', [column])} or {flags('ignore', [column])}.",
        )
    shown = ", ".join(cell[:20] for cell in list(dict.fromkeys(column.sample))[:3])
    also = listing([f'"{other.name}"' for other in others[:_MOST_NAMED]])
    ways = [f"{flags('factor', [column])} if it tells cases apart"]
    measured = flags("value", [*roles.values, column])
    if is_status(column):
        ways.append(f"{measured} if a row failed unless it is empty or says ok")
    elif column.is_numeric:
        ways.append(f"{measured} if it was measured")
    if not roles.time and (column.is_numeric or csv_times.holds_moments(column)):
        ways.append(f"{flags('time', [column])} if it is a clock")
    return InputError(
        f'Rows of {table.name} differ in the column "{column.name}" ({shown}), and the table '
        f"does not say what it means.{f' The same goes for {also}.' if also else ''}",
        f"Say what it means: {', '.join(ways)}, or else {flags('ignore', [column])}.",
    )


def _metrics(
    table: CsvTable, roles: Roles, choice: CsvChoice, cells: CellReader
) -> dict[Metric, Floats]:
    asked = {find_column(name, table): Better.HIGHER for name in choice.higher}
    asked |= {find_column(name, table): Better.LOWER for name in choice.lower}
    metrics: dict[Metric, Floats] = {}
    for column in (column for column in roles.values if column not in roles.statuses):
        metric, scale = metric_of(heading_of(column))
        if any(metric.name == other.name for other in metrics):
            raise InputError(
                f'Two columns of {table.name} both give "{metric.name}".',
                "Choose one with --value.",
            )
        metric = structs.replace(metric, better=asked.get(column, metric.better))
        metrics[metric] = cells.numbers(column) * scale
    return metrics


def _failures(table: CsvTable, roles: Roles, cells: CellReader) -> Iterator[tuple[Notice, RowMask]]:
    """A warning for each column that tells of failures, with the rows that it concerns."""
    for column in (*roles.statuses, *roles.failures):
        if column in roles.statuses:
            rows, code = failed_rows(column), ABORTED
            effect = "The figures of those trials are kept, but are left out of comparisons."
        else:
            rows, code = cells.numbers(column) > 0, FAILED_TRANSACTIONS
            effect = "Work that fails ends early, and can look fast."
        if rows.any():
            said = f'The column "{column.name}" reports failures in {_lines(table.lines[rows])}.'
            yield Notice(code, f"{said} {effect}"), rows


def _rank(metric: Metric, values: Floats) -> tuple[bool, ...]:
    """The sort key of a metric.

    The first metric decides the answer, so a size that may be a machine's comes after the results.
    """
    may_be_set = not is_result(metric.name) and looks_set(values)
    return metric != TPS, metric.better is None, may_be_set


def _check_sections(table: CsvTable, cases: Integers, levels: Sequence[object]) -> None:
    """Refuse text between the rows of one case, since it may be the title of another."""
    known = {label_key(str(level)) for level in levels}
    titles = [line for line, text in table.notes.items() if text and label_key(text) not in known]
    sections = np.searchsorted(sorted(titles), table.lines)
    if (apart := sections != sections[cases]).any():
        line = sorted(titles)[sections[apart.argmax()] - 1]
        raise InputError(
            f'In line {line} of {table.name}, "{table.notes[line][:40]}" stands between rows '
            "that would be trials of one case.",
            "If it tells cases apart, give it a column. If not, remove the line.",
        )


def _left_out(
    table: CsvTable, roles: Roles, choice: CsvChoice, summaries: Sequence[int], empty: Integers
) -> Iterator[Notice]:
    for code, lines, what in (
        ("incomplete", empty, "rows with no value or no time"),
        ("left-out", summaries, "totals or averages of other rows"),
        ("left-out", sorted(table.notes), "titles, notes or rows with only a name"),
    ):
        if len(lines):
            yield Notice(code, f"Left out as {what}: {_lines(lines)}.")
    used = [*roles.values, *roles.factors, roles.time, *roles.repeats]
    used += [find_column(name, table) for name in choice.ignored]
    unused = [f'"{c.name}"' for c in table.columns if c not in used and any(c)]
    if unused and not choice.values:
        yield Notice("left-out", f"Columns that were left out: {_some(unused, len(unused))}.")


def _lines(lines: Sequence[int] | Integers) -> str:
    named = _some([str(line) for line in lines[: _MOST_NAMED + 1]], len(lines))
    return f"line{'s' if len(lines) > 1 else ''} {named}"


def _some(names: Sequence[str], count: int) -> str:
    more = [f"{count - _MOST_NAMED:,} more"] if count > _MOST_NAMED else []
    return listing([*names[:_MOST_NAMED], *more])


def _row(levels: Levels, row: int, metrics: dict[Metric, Floats]) -> Measurement:
    values = {metric.name: float(y[row]) for metric, y in metrics.items() if np.isfinite(y[row])}
    return Measurement(levels=levels, values=values)


def _keys(cases: Integers, roles: Roles) -> Iterator[Integers]:
    """The keys that group samples into trials. A column that numbers each row is not one."""
    yield cases
    for column in roles.repeats:
        if 2 * len(np.unique(keys := column.keys())) <= len(keys):
            yield keys


def _sampled(table: CsvTable, rows: Integers, times: Floats, groups: Integers) -> list[Integers]:
    """The rows of each trial.

    The samples of one case are one trial, until its round changes or its clock starts again.
    """
    if groups.any():
        rows = rows[np.argsort(groups[rows], kind="stable")]
    edges = np.flatnonzero(np.diff(groups[rows])) + 1
    check_trials(len(edges) + 1, table.name)
    trials: list[Integers] = []
    for group in np.split(rows, edges):
        # A query's result often has the newest sample first.
        own = times[group]
        falling = own[1:] < own[:-1]
        if falling.any() and not (own[1:] > own[:-1]).any():
            trials.append(group[::-1])
        else:
            check_trials(len(trials) + int(falling.sum()) + 1, table.name)
            trials += np.split(group, np.flatnonzero(falling) + 1)
    return sorted(trials, key=np.min)


def _trial(
    levels: Levels, rows: Integers, times: Floats, metrics: dict[Metric, Floats]
) -> Measurement:
    x = times[rows]
    x -= x[0]
    values, curves = {}, {}
    for metric, column in metrics.items():
        if (known := np.isfinite(y := column[rows])).any():
            curves[_series_kind(metric)] = curve = (x, y) if known.all() else (x[known], y[known])
            values[metric.name] = float(curve[1].mean())
    return Measurement(levels=levels, values=values, seconds=float(x[-1]), curves=curves)


def _series_kind(metric: Metric) -> SeriesKind:
    """The kind of series for a metric.

    Columns such as `tps` and `rss_kb` become the live series of that name.
    """
    for kind in LIVE_SERIES:
        if (
            kind.panel == kind.name == metric.name.removesuffix("_bytes")
            and kind.unit is metric.unit
        ):
            return kind
    return SeriesKind(metric.name, metric.label, metric.unit, metric.name)
