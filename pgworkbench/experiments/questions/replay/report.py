"""What a replay's trials say: whether each case kept up, and what diverged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import msgspec

from pgworkbench.analysis.report.charting import bar_chart, interval_chart, parts_chart
from pgworkbench.analysis.report.load_report import load_charts, load_tables
from pgworkbench.analysis.report.wording import conclude, listing, quoted
from pgworkbench.analysis.statistics.estimates import spelt, valid_trials, value
from pgworkbench.domain import sqlstates
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.outcome import NO_ROWS, Notice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import STATEMENT_ROWS
from pgworkbench.domain.records.tables import Cell, Column, Table
from pgworkbench.domain.units import Unit, plural
from pgworkbench.domain.workload.load import ReplayResult
from pgworkbench.domain.workload.saved import PARTIAL_LOG
from pgworkbench.experiments.questions.replay import params

_NOTE = "replay"
# A replay keeps up if 99% of its calls start within this many milliseconds of their time.
_KEEPS_UP_MS = 100
_MOST_ROWS, _MOST_CHARTED = 200, 8


class _Seen(msgspec.Struct):
    """What a trial notes. Statements go by their names."""

    client_lag_seconds: float
    server_lag_seconds: float
    # Each statement, SQLSTATE and count.
    errors: list[tuple[str, str, int]]
    repaired: dict[str, int]
    skipped: int
    rows: dict[str, int]


def note(trial: Trial, found: ReplayResult, queries: Sequence[str]) -> None:
    rows = {name: found.rows[name] for name in queries if name in found.rows}
    errors = [(each.script, each.sqlstate, each.count) for each in found.errors]
    lags = found.client_lag_seconds, found.server_lag_seconds
    trial.note(_NOTE, _Seen(*lags, errors, dict(found.repaired), found.skipped, rows))
    trial.note(STATEMENT_ROWS, {name: str(count) for name, count in rows.items()})
    counts = (f"{plural(rows.get(name, 0), 'row')} of {name.replace(';', ',')}" for name in queries)
    trial.note("rows", "\n".join(counts))
    if rows and not any(rows.values()):
        trial.warn(NO_ROWS, "No call found or changed a row. Is this the data of the capture?")


def report(run: Run, values: Values) -> Outcome:
    cases, speed = range(len(run.spec.cases)), values[params.SPEED]
    metric = params.metrics(values)[0]
    by_statement = parts_chart(run, LATENCY, "Latency of the worst statements", _MOST_CHARTED)
    charts: list[Chart | None] = [bar_chart(run, metric), interval_chart(run)] if cases[1:] else []
    charts += [by_statement if by_statement.categories else bar_chart(run, LATENCY)]
    charts += [bar_chart(run, params.LAG) if speed and cases[1:] else None, *load_charts(run)]
    errors, rows = _errors_table(run), _rows_table(run)
    pace = " ".join(_pace(run, speed))
    verdicts = conclude(run) if cases[1:] else f"Its mean latency is {spelt(run, 0, LATENCY)}."
    return Outcome(
        headline="" if cases[1:] else _headline(run, speed),
        conclusion=" ".join(filter(None, [verdicts, pace] if cases[1:] else [pace, verdicts])),
        charts=tuple(filter(None, charts)),
        tables=(
            *([_pace_table(run)] if speed else []),
            *(table for table in (errors, rows) if table.rows),
            *load_tables(run),
        ),
        warnings=tuple(_warnings(run, speed, errors, rows)),
        extras={"replay": [_as_json(run, case) for case in cases]},
    )


def _seen(run: Run, case: int) -> list[_Seen]:
    return [msgspec.convert(trial.notes[_NOTE], _Seen) for trial in valid_trials(run, case)]


def _who_is_behind(run: Run, case: int) -> str:
    """`server` or `client`; empty if the case keeps up, or has no pace."""
    if (value(run, case, params.LAG) or 0) <= _KEEPS_UP_MS:
        return ""
    seen = _seen(run, case)
    by_server = sum(each.server_lag_seconds - each.client_lag_seconds for each in seen)
    return "server" if by_server >= 0 else "client"


def _speed(speed: float) -> str:
    return "at the log's own pace" if speed == 1 else f"at {speed:g}× the log's pace"


def _keeps_up(run: Run) -> str:
    warnings = run.spec.workload.warnings if run.spec.workload else ()
    is_partial = any(each.code == PARTIAL_LOG for each in warnings)
    return "The server keeps up" + " with the part of the traffic that was logged," * is_partial


def _headline(run: Run, speed: float) -> str:
    if not speed:
        return f"Without pauses, the traffic takes {spelt(run, 0, params.SECONDS)}"
    return {
        "": f"{_keeps_up(run)} {_speed(speed)}",
        "server": f"The server falls behind {_speed(speed)}",
        "client": f"The client cannot send {_speed(speed)}, so the server's limit is not known",
    }[_who_is_behind(run, 0)]


def _pace(run: Run, speed: float) -> Iterator[str]:
    cases = range(len(run.spec.cases))
    if not speed:
        yield from [] if cases[1:] else [f"{_headline(run, speed)}."]
        return
    for who in ("", "server", "client"):
        if not (hit := [case for case in cases if _who_is_behind(run, case) == who]):
            continue
        worst = max(hit, key=lambda case: value(run, case, params.LAG) or 0)
        names = listing([quoted(run.spec.case_name(case)) for case in hit])
        where = (
            ""
            if not cases[1:]
            else " in every case"
            if len(hit) == len(cases)
            else f" with {names}"
        )
        lag = f"99% of the calls start within {spelt(run, worst, params.LAG)} of their time"
        late = f"1% of the calls start {spelt(run, worst, params.LAG)} late or more"
        yield {
            "": f"{_keeps_up(run)} {_speed(speed)}{where}: {lag}.",
            "server": f"The server falls behind {_speed(speed)}{where}: {late}.",
            "client": f"The client, and not the server, falls behind{where}: {late}. Lower the "
            "speed, or share the sessions among more machines with load_from.",
        }[who]


def _pace_table(run: Run) -> Table:
    def row(case: int) -> tuple[Cell, ...]:
        seen = _seen(run, case)
        by_server = sum(each.server_lag_seconds for each in seen)
        whole = by_server + sum(each.client_lag_seconds for each in seen)
        behind = {
            "": "keeps up",
            "server": "the server is behind",
            "client": "the client is behind",
        }
        return (
            run.spec.case_name(case),
            value(run, case, params.SECONDS),
            value(run, case, params.LAG),
            100 * by_server / whole if whole else None,
            behind[_who_is_behind(run, case)],
        )

    columns: tuple[Column | str, ...] = (
        "Case",
        *(Column(metric.label, metric.unit) for metric in (params.SECONDS, params.LAG)),
        Column("The server's share of the lag", Unit.PERCENT),
        "Pace",
    )
    table = Table.keyed("Pace", columns, ((case, row(case)) for case in range(len(run.spec.cases))))
    return msgspec.structs.replace(table, leads=True)


def _errors(run: Run, case: int) -> list[tuple[str, str, float]]:
    """Each statement and SQLSTATE, with its calls per trial. It has none if it failed only then."""
    seen, counts = _seen(run, case), Counter[tuple[str, str]]()
    for each in seen:
        counts.update({(name, sqlstate): count for name, sqlstate, count in each.errors})
        counts.update({(name, ""): count for name, count in each.repaired.items()})
    return [(*key, count / len(seen)) for key, count in counts.most_common()]


def _errors_table(run: Run) -> Table:
    rows = [
        (name, run.spec.case_name(case), _error_in_words(sqlstate), count)
        for case in range(len(run.spec.cases))
        for name, sqlstate, count in _errors(run, case)[:_MOST_ROWS]
    ]
    columns = ("Statement", "Case", "In the replay", Column("Calls per trial", Unit.COUNT))
    return Table("Errors that diverge from the log", columns, tuple(rows), leads=True)


def _error_in_words(sqlstate: str) -> str:
    return sqlstates.describe(sqlstate) if sqlstate else "no error, where the log has one"


def _rows_table(run: Run) -> Table:
    """The statements whose calls did not return or change as many rows in every trial."""
    cases = range(len(run.spec.cases))
    seen = [_seen(run, case) for case in cases]
    names = dict.fromkeys(name for trials in seen for each in trials for name in each.rows)
    rows: list[tuple[Cell, ...]] = []
    for name in names:
        counts = [[each.rows.get(name, 0) for each in trials] for trials in seen]
        if len({count for each in counts for count in each}) > 1:
            rows += (
                (name, run.spec.case_name(case), min(each), max(each))
                for case, each in enumerate(counts)
            )
    columns = ("Statement", "Case", Column("Fewest rows", Unit.COUNT), Column("Most", Unit.COUNT))
    return Table("Row counts that diverge", columns, tuple(rows[:_MOST_ROWS]), leads=True)


def _warnings(run: Run, speed: float, errors: Table, rows: Table) -> Iterator[Notice]:
    cases = range(len(run.spec.cases))
    if errors.rows:
        skipped = max(fmean(each.skipped for each in _seen(run, case)) for case in cases)
        after = f" Up to {plural(round(skipped), 'call')} of a trial were skipped after one."
        yield Notice(
            "errors-diverge",
            f"{plural(len({row[0] for row in errors.rows}), 'statement')} did not fail or succeed "
            f'as in the log, first "{errors.rows[0][0]}": {errors.rows[0][2]}.'
            f"{after if skipped else ''} The data should be that of the capture's start.",
        )
    if rows.rows:
        yield Notice(
            "rows-diverge",
            f"{plural(len({row[0] for row in rows.rows}), 'statement')} did not return or change "
            "as many rows in every trial. Sessions that race, sequences and now() can cause that.",
        )
    for who in {_who_is_behind(run, case) for case in cases} - {""}:
        yield Notice(f"{who}-behind", f"The {who} fell behind {_speed(speed)}.")


def _as_json(run: Run, case: int) -> dict[str, object]:
    return {
        "case": run.spec.cases[case],
        "behind": _who_is_behind(run, case) or None,
        "errors": [
            {"statement": name, "sqlstate": sqlstate or None, "calls": count}
            for name, sqlstate, count in _errors(run, case)
        ],
    }
