"""What a migration does to the traffic, statement by statement."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import shorten

import msgspec
from msgspec import structs

from pgworkbench.analysis.report.charting import bar_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import (
    cases_where,
    first_server,
    narrowed,
    note,
    spelt,
    valid_trials,
    value,
)
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.records.charts import BarChart, LineChart
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import READ_STALL_SERIES, WRITE_STALL_SERIES, SeriesKind
from pgworkbench.domain.records.statement_traces import RelationLock, StatementTrace
from pgworkbench.domain.records.tables import Cell, Column, ColumnKind, Table
from pgworkbench.domain.units import Unit, some_of
from pgworkbench.domain.workload.session_events import EventEnding
from pgworkbench.experiments.questions.migration_check import params
from pgworkbench.experiments.shared.headlines import on_server
from pgworkbench.experiments.shared.stalls import LONGEST_STALL

# The keys of a trial's notes.
TRACES, ENDING, FAILURE, UNUSED = "traces", "ending", "failure", "unused"

# What a lock keeps others from, the worst first.
_BLOCKED = _READS_AND_WRITES, _WRITES, _ROWS = (
    "reads and writes",
    "writes",
    "writes to the same rows",
)
_SITUATIONS = {
    params.ALONE: "with nothing in the way",
    params.QUEUED: "behind an open transaction",
    params.WITH_TIMEOUT: "with lock_timeout",
}
_ENDINGS = {
    EventEnding.CANCELLED: "cancelled when the trial ended",
    EventEnding.GAVE_UP: "it gave up",
}
_LONGEST_SQL = 120


def report(run: Run, values: Values) -> Outcome:
    ways = list(params.ways(values))
    by_situation = [narrowed(run, situation=situation) for situation in values[params.SITUATION]]
    traces = (trace for case in range(len(run.spec.cases)) for trace in _traces(run, case))
    blocked = {_blocks(lock) for trace in traces for lock in trace.locks}
    kinds = [WRITE_STALL_SERIES, *([READ_STALL_SERIES] if _READS_AND_WRITES in blocked else [])]
    charts = [
        _stalls_chart(run, values),
        *(_course(each, kind) for each in by_situation for kind in kinds),
    ]
    return Outcome(
        headline=_headline(run, values) + on_server(run),
        conclusion=" ".join(_sentences(run, values)),
        charts=tuple(filter(None, charts)),
        tables=(_statements_table(run, ways, values[params.SITUATION]),),
    )


def _blocks(lock: RelationLock) -> str | None:
    if lock.blocks_writes:
        return _READS_AND_WRITES if lock.blocks_reads else _WRITES
    return _ROWS if lock.mode == "RowExclusiveLock" else None


def _stalls_chart(run: Run, values: Values) -> BarChart | None:
    if all(value(run, case, LONGEST_STALL) is None for case in range(len(run.spec.cases))):
        return None
    title = "Longest stall of the traffic"
    chart = bar_chart(run, LONGEST_STALL, along=params.SITUATION.name, title=title)
    categories = []
    for situation, category in zip(values[params.SITUATION], chart.categories, strict=True):
        cases = cases_where(run, situation=situation)
        gave_up = [case for case in cases if EventEnding.GAVE_UP in _noted(run, case, ENDING)]
        # Its short bar must not pass for the best way to get the migration done.
        who = "it" if gave_up == cases else "one"
        categories.append(f"{category} ({who} gave up)" if gave_up else category)
    return structs.replace(chart, categories=tuple(categories))


def _noted(run: Run, case: int, key: str) -> list[str]:
    """What the case's valid trials noted under `key`."""
    return [trial.notes[key] for trial in valid_trials(run, case) if key in trial.notes]


def _course(run: Run, kind: SeriesKind) -> LineChart | None:
    """The waits over time in one situation."""
    from pgworkbench.analysis.report.overlays import overlay_chart  # It loads numpy.

    situation = str(run.spec.axis(params.SITUATION.name).levels[0])
    if not (chart := overlay_chart(run, kind)):
        return None
    name = f"{chart.name}-{situation}".replace(" ", "-")
    # A span must not seem to name the line that runs through it.
    ways = run.spec.axis(params.WAY).levels
    marks = tuple(
        structs.replace(mark, label=f"The {mark.label} runs") if mark.label in ways else mark
        for mark in chart.marks
    )
    return structs.replace(chart, name=name, title=f"{kind.label}: {situation}", marks=marks)


def _traces(run: Run, case: int) -> list[StatementTrace]:
    return msgspec.convert(note(run, case, TRACES) or [], list[StatementTrace])


def _cases(run: Run, way: str, situations: Sequence[str]) -> list[int]:
    return [first_server(run, way=way, situation=each)[0] for each in situations]


def _untried(run: Run, case: int) -> list[str]:
    """The relations that the migration blocks, and that the traffic does not use."""
    locks = (lock for trace in _traces(run, case) for lock in trace.locks if lock.blocks_writes)
    return sorted(set(note(run, case, UNUSED) or ()) & {lock.relation for lock in locks})


def _headline(run: Run, values: Values) -> str:
    situations = [each for each in _SITUATIONS if each in values[params.SITUATION]]
    cases = {way: _cases(run, way, situations) for way in params.ways(values)}
    for way, own in cases.items():
        if any(_noted(run, case, FAILURE) for case in own):
            return f"The {way} makes your traffic fail"
    for way, own in cases.items():
        # A short stall would pass for an all-clear.
        if untried := _untried(run, own[0]):
            return f"The {way} locks {some_of(untried, 2)}, which the traffic does not use"
    first, *others = cases.values()
    if not others:
        return f"The longest stall is {listing([_stall(run, case) for case in first[:2]])}"
    return (
        f"The migration's longest stall is {_stall(run, first[0])}; "
        f"the alternative's is {_stall(run, others[0][0], with_situation=False)}"
    )


def _sentences(run: Run, values: Values) -> Iterator[str]:
    for way in params.ways(values):
        cases = _cases(run, way, values[params.SITUATION])
        yield f"The {way} {_what_it_does(_traces(run, cases[0]))}."
        if failures := [each for case in cases for each in _noted(run, case, FAILURE)]:
            yield f"It breaks your traffic, at {failures[0]}."
        if measured := [case for case in cases if value(run, case, LONGEST_STALL) is not None]:
            yield f"Its longest stall is {listing([_stall(run, case) for case in measured])}."
        elif failures:
            yield "To measure its stalls, leave that statement out of the traffic."
        if measured and (untried := _untried(run, cases[0])):
            yield f"The traffic does not use {some_of(untried, 3)}, so no stall was measured there."


def _what_it_does(traces: Sequence[StatementTrace]) -> str:
    locks = [lock for trace in traces for lock in trace.locks]
    rewritten = list(dict.fromkeys(table for trace in traces for table in trace.rewrites))
    clauses, named = [], set[str]()
    for blocked in (_READS_AND_WRITES, _WRITES):
        found = (lock.relation for lock in locks if _blocks(lock) == blocked)
        if relations := [each for each in dict.fromkeys(found) if each not in named]:
            clauses.append(f"{some_of(relations, 3)} against {blocked}")
            named.update(relations)
    said = "takes no table lock that blocks reads or writes"
    said = f"locks {', and '.join(clauses)}" if clauses else said
    written = (lock.relation for lock in locks if _blocks(lock) == _ROWS)
    if others := [each for each in dict.fromkeys(written) if each not in named]:
        said += f", {'and' if clauses else 'but'} locks any rows it changes in {some_of(others, 3)}"
    return f"{said}, and rewrites {some_of(rewritten, 3)}" if rewritten else said


def _stall(run: Run, case: int, *, with_situation: bool = True) -> str:
    endings = _noted(run, case, ENDING)
    remarks = [f"({words})" for ending, words in _ENDINGS.items() if ending in endings]
    situation = _SITUATIONS[str(run.spec.cases[case][params.SITUATION.name])]
    where = [situation] if with_situation else []
    return " ".join([spelt(run, case, LONGEST_STALL), *where, *remarks])


def _statements_table(run: Run, ways: Sequence[str], situations: Sequence[str]) -> Table:
    situation = params.ALONE if params.ALONE in situations else situations[0]
    time = "Time" if situation == params.ALONE else "Time, including lock waits"
    rows = []
    for way in ways:
        case = first_server(run, way=way, situation=situation)[0]
        for number, trace in enumerate(_traces(run, case), 1):
            blocked = set(map(_blocks, trace.locks))
            cells: list[Cell] = [
                *([way] if ways[1:] else []),
                trace.line,
                shorten(trace.sql, _LONGEST_SQL, placeholder=" …"),
                value(run, case, params.STATEMENT_SECONDS, str(number)),
                next((each for each in _BLOCKED if each in blocked), "nothing"),
                some_of(trace.rewrites) or "no",
                _locks(trace.locks) or "none",
            ]
            rows.append((f"{way}/{number}", cells))
    columns: list[Column | str] = [
        *(["Script"] if ways[1:] else []),
        *(Column("Line", kind=ColumnKind.ID), "Statement", Column(time, Unit.SECONDS)),
        *("Blocks", "Rewrites", "Locks held"),
    ]
    return structs.replace(Table.keyed("Statements and their locks", columns, rows), leads=True)


def _locks(locks: Sequence[RelationLock]) -> str:
    by_mode = groupby(locks, key=lambda lock: lock.mode)
    return "; ".join(
        f"{_spelt(mode)} on {some_of([lock.relation for lock in alike])}" for mode, alike in by_mode
    )


def _spelt(mode: str) -> str:
    """A lock's mode as SQL spells it: ACCESS EXCLUSIVE."""
    return " ".join(re.findall("[A-Z][a-z]+", mode)[:-1]).upper()
