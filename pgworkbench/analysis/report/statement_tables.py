"""The results by statement, and the effect of each factor, as tables."""

from itertools import compress
from statistics import fmean

from msgspec import structs

from pgworkbench.analysis.report.statement_wording import (
    finding_words,
    results_by_candidate,
    side_titles,
)
from pgworkbench.analysis.statements.effects import FactorEffect, factor_effects
from pgworkbench.analysis.statements.verdicts import times_of
from pgworkbench.domain.records.metrics import CALL_TIME
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.statements import StatementResult
from pgworkbench.domain.records.tables import (
    CHANGE_COLUMN,
    INTERVAL_COLUMN,
    Cell,
    Column,
    ColumnKind,
    Quantity,
    Table,
)
from pgworkbench.domain.table_text import text_rows
from pgworkbench.domain.units import Unit

BY_STATEMENT, EFFECTS = "Statement by statement", "The effect of each setting"
_EFFECTS_ON_EACH = f"{EFFECTS} on each statement"
_GRAVEST_FIRST = (Verdict.WORSE, Verdict.BETTER, Verdict.EQUIVALENT, Verdict.INCONCLUSIVE)
_FIGURES = (
    *(Column(heading, Unit.MILLISECONDS) for heading in ("Before", "After")),
    *(CHANGE_COLUMN, INTERVAL_COLUMN),
    *(Column("Impact", kind=ColumnKind.SIGNED_SHARE), Column("Buffers", kind=ColumnKind.CHANGE)),
    *(Column("Spills", Unit.BYTES), Column("Calls", Unit.COUNT)),
)


def candidate_names(run: Run) -> dict[int, str]:
    """By their cases. With one baseline for all, a name has only what sets it apart from that."""
    firsts = {case: results[0] for case, results in results_by_candidate(run).items()}
    if len({each.baseline for each in firsts.values()}) > 1:
        return {case: run.spec.case_name(case) for case in firsts}
    return {case: side_titles(run, each)[1] for case, each in firsts.items()}


def results_by_statement(run: Run) -> Table:
    """A row for each of the run's results. A key is a result's index."""
    results = run.by_statement.results
    names = candidate_names(run)
    has_several = len(names) > 1
    rows = []
    for at, result in enumerate(results):
        statement = run.by_statement.statement_of(result)
        lead = (statement.name, names[result.candidate]) if has_several else (statement.name,)
        rows.append((at, (*lead, finding_words(result), *_figures(result), statement.calls)))
    headings = ("Statement", "Candidate") if has_several else ("Statement",)
    table = Table.keyed(BY_STATEMENT, (*headings, "Finding", *_FIGURES), rows)
    return _without_empty_columns(table)


def times_table(run: Run) -> Table:
    """Where the time goes, for a run that timed each statement and has no candidate to compare."""
    statements = run.by_statement.statements
    times = {} if run.by_statement.results else times_of(run, confirming=False)
    ms = {number: fmean(rounds.values()) for (number, _), rounds in times.items()}
    totals = {number: statements[number].calls * each for number, each in ms.items()}
    whole = sum(totals.values())
    rows = (
        (
            f"0/{statements[n].name}",
            (statements[n].name, ms[n], statements[n].calls, 100 * totals[n] / whole),
        )
        for n in sorted(totals, key=lambda n: -totals[n])
    )
    figures = (Column(CALL_TIME.label, CALL_TIME.unit), Column("Calls", Unit.COUNT))
    columns = ("Statement", *figures, Column("Share of the time", Unit.PERCENT))
    return structs.replace(Table.keyed(BY_STATEMENT, columns, rows), leads=True)


def effect_tables(run: Run) -> tuple[Table, ...]:
    """What each factor does to the whole workload, and to each statement, if several vary."""
    effects = factor_effects(run)
    figures = (Column("Change in time", kind=ColumnKind.CHANGE), INTERVAL_COLUMN, "Verdict")
    whole = tuple((_change(each), *_judged(each)) for each in effects if not each.statement)
    decided_first = sorted(effects, key=lambda each: _GRAVEST_FIRST.index(each.verdict))
    parts = tuple((e.statement, _change(e), *_judged(e)) for e in decided_first if e.statement)
    tables = (
        Table(EFFECTS, ("Setting", *figures), whole, leads=True),
        Table(
            _EFFECTS_ON_EACH,
            ("Statement", "Setting", *figures),
            parts,
        ),
    )
    return tuple(table for table in tables if table.rows)


def effect_lines(run: Run, statement: str = "") -> list[str]:
    """A line for each setting's stored effect: on one statement, or else on the whole workload."""
    title, lead = (_EFFECTS_ON_EACH, (statement,)) if statement else (EFFECTS, ())
    found = []
    for table in (each for each in run.outcome.tables if each.title == title):
        rows = tuple(row for row in table.rows if row[: len(lead)] == lead)
        for *_, setting, change, interval, verdict in text_rows(structs.replace(table, rows=rows)):
            found.append(f"{setting}: {verdict}, time {change}" + f" ({interval})" * bool(interval))
    return found


def _without_empty_columns(table: Table) -> Table:
    used = [any(row[at] != "" for row in table.rows) for at in range(len(table.columns))]
    rows = tuple(tuple(compress(row, used)) for row in table.rows)
    return structs.replace(table, columns=tuple(compress(table.columns, used)), rows=rows)


def _change(effect: FactorEffect) -> str:
    first, other = map(effect.axis.spell, (effect.axis.levels[0], effect.level))
    return f"{effect.axis.name} {first} → {other}"


def _judged(effect: FactorEffect) -> tuple[Cell, ...]:
    ratio = effect.ratio
    return ratio.value, _interval(ratio.value, ratio.low, ratio.high), effect.verdict.value


def _figures(result: StatementResult) -> tuple[Cell, ...]:
    before, after = result.before, result.after
    return (
        before.ms or "",
        after.ms or "",
        result.ratio or "",
        _interval(result.ratio, result.low, result.high),
        "" if result.impact is None else result.impact,
        _change_of(before.buffers, after.buffers),
        after.temp_bytes or "",
    )


def _change_of(before: float | None, after: float | None) -> Cell:
    if before is None or after is None:
        return ""
    if before == after:
        return "same"
    return after / before if before and after else "none" if before else "from none"


def _interval(ratio: float | None, low: float | None, high: float | None) -> Cell:
    return Quantity(ratio, low, high) if ratio and low and high else ""
