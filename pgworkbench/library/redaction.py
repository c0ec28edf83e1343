"""Keeping secrets out of the runs that enter and leave the library.

Older releases stored SQL as it was typed, and a bundle may hold anything. So every run is redacted
when it arrives, when it is read and when it is copied to a backup.
"""

from dataclasses import replace
from functools import lru_cache
from typing import TypeVar, cast

import msgspec
from msgspec import structs

from pgworkbench.domain.records.charts import BarChart
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Run, RunHeader
from pgworkbench.sql.embedded import in_toml, rewrite_texts
from pgworkbench.sql.literals import LEFT_OUT, without_comments, without_values
from pgworkbench.sql.passwords import (
    HIDDEN,
    may_hold_password,
    password_literals,
    without_any_passwords,
)

_T = TypeVar("_T")
# The stored names of a recording of the Monitor, and of its two lists of statements.
_RECORDING, _STATEMENTS_TABLE, _STATEMENTS_CHART = "monitor", "Top statements", "statements"
# A list shows many runs with the same SQL, and each run holds its SQL several times.
_literals_of = lru_cache(maxsize=256)(password_literals)
_without_passwords = lru_cache(maxsize=256)(without_any_passwords)


def redacted(run: Run) -> Run:
    """The run without passwords, and a recording without the values of its statements."""
    redact = Redactor(run.header.experiment, run.spec.parameters)
    return replace(
        run,
        header=redact(run.header),
        spec=redact(run.spec),
        trials=tuple(map(redact, run.trials)),
        marks=redact(run.marks),
        log=tuple(map(redact, run.log)),
        unavailable=redact(dict(run.unavailable)),
        outcome=redact(run.outcome),
        # Results and plans hold no SQL.
        by_statement=structs.replace(
            run.by_statement, statements=tuple(map(redact, run.by_statement.statements))
        ),
        chart_edits=redact(dict(run.chart_edits)),
    )


def redacted_header(header: RunHeader) -> RunHeader:
    return Redactor(header.experiment, header.parameters)(header)


class Redactor:
    """A callable that redacts the parts of one run.

    The run's parameters, and most parts, may be given as JSON text.
    """

    def __init__(self, experiment: str, parameters: object) -> None:
        self._is_recording = experiment == _RECORDING
        # A server's error can quote one of these alone, with nothing that marks it as a password.
        self._literals: set[str] = set()
        if _is_suspect(parameters):
            rewrite_texts(parameters, self._learn)

    def __call__(self, part: _T) -> _T:
        if self._is_recording and isinstance(part, Outcome):
            part = cast(_T, _without_statement_values(part))
        return rewrite_texts(part, self._hide) if self._may_change(part) else part

    def experiment_file(self, document: str) -> str:
        """The text of an experiment file that we wrote, redacted."""
        return in_toml(document, self) if self._may_change(document) else document

    def _may_change(self, part: object) -> bool:
        return bool(self._literals) or _is_suspect(part)

    def _learn(self, text: str) -> str:
        self._literals.update(_literals_of(text))
        return text

    def _hide(self, text: str) -> str:
        for literal in self._literals:
            text = text.replace(f'"{literal}"', f"\"'{HIDDEN}'\"")
        return _without_passwords(text)


def _is_suspect(part: object) -> bool:
    """Whether a part may hold a password. This quick test spares most runs the full walk."""
    return may_hold_password(msgspec.json.encode(part).decode())


def _without_statement_values(outcome: Outcome) -> Outcome:
    tables = tuple(
        structs.replace(
            table, rows=tuple((*map(_bare, map(str, row[:1])), *row[1:]) for row in table.rows)
        )
        if table.title == _STATEMENTS_TABLE
        else table
        for table in outcome.tables
    )
    charts = tuple(
        structs.replace(chart, categories=tuple(map(_bare, chart.categories)))
        if isinstance(chart, BarChart) and chart.name == _STATEMENTS_CHART
        else chart
        for chart in outcome.charts
    )
    return structs.replace(outcome, tables=tables, charts=charts)


def _bare(statement: str) -> str:
    return without_values(without_comments(statement)) or LEFT_OUT
