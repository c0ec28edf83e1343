"""The results by statement, and the effect of each factor, as tables."""

from itertools import compress

from msgspec import structs

from pgworkbench.analysis.report.statement_wording import finding_words
from pgworkbench.analysis.statements.effects import FactorEffect, factor_effects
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
from pgworkbench.domain.units import Unit

BY_STATEMENT = "Statement by statement"
_GRAVEST_FIRST = (Verdict.WORSE, Verdict.BETTER, Verdict.EQUIVALENT, Verdict.INCONCLUSIVE)
_FIGURES = (
    *(Column(heading, Unit.MILLISECONDS) for heading in ("Before", "After")),
    *(CHANGE_COLUMN, INTERVAL_COLUMN),
    *(Column("Impact", kind=ColumnKind.SIGNED_SHARE), Column("Buffers", kind=ColumnKind.CHANGE)),
    *(Column("Spills", Unit.BYTES), Column("Calls", Unit.COUNT)),
)


def results_by_statement(run: Run) -> Table:
    """A row for each of the run's results. A key is a result's index."""
    results = run.by_statement.results
    has_several = len({each.candidate for each in results}) > 1
    names = [run.spec.case_name(case) for case in range(len(run.spec.cases))]
    rows = []
    for at, result in enumerate(results):
        statement = run.by_statement.statement_of(result)
        lead = (statement.name, names[result.candidate]) if has_several else (statement.name,)
        rows.append((at, (*lead, finding_words(result), *_figures(result), statement.calls)))
    headings = ("Statement", "Candidate") if has_several else ("Statement",)
    table = Table.keyed(BY_STATEMENT, (*headings, "Finding", *_FIGURES), rows)
    return _without_empty_columns(table)


def effect_tables(run: Run) -> tuple[Table, ...]:
    """What each factor does to the whole workload, and to each statement, if several vary."""
    effects = factor_effects(run)
    figures = (Column("Change in time", kind=ColumnKind.CHANGE), INTERVAL_COLUMN, "Verdict")
    whole = tuple((_change(each), *_judged(each)) for each in effects if not each.statement)
    decided_first = sorted(effects, key=lambda each: _GRAVEST_FIRST.index(each.verdict))
    parts = tuple((e.statement, _change(e), *_judged(e)) for e in decided_first if e.statement)
    tables = (
        Table("The effect of each setting", ("Setting", *figures), whole, leads=True),
        Table(
            "The effect of each setting on each statement",
            ("Statement", "Setting", *figures),
            parts,
        ),
    )
    return tuple(table for table in tables if table.rows)


def _without_empty_columns(table: Table) -> Table:
    used = [any(row[at] != "" for row in table.rows) for at in range(len(table.columns))]
    rows = tuple(tuple(compress(row, used)) for row in table.rows)
    return structs.replace(table, columns=tuple(compress(table.columns, used)), rows=rows)


def _change(effect: FactorEffect) -> str:
    first, other = map(effect.axis.spell, (effect.axis.levels[0], effect.level))
    return f"{effect.axis.name}: {first} → {other}"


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
