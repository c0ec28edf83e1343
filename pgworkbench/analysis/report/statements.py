"""A workload's result script by script, for a run that has no baseline for each statement.

It has just one case, or variants with statements of their own.
"""

from collections import defaultdict
from collections.abc import Sequence

from pgworkbench.analysis.report.tables import interval_cell
from pgworkbench.analysis.report.wording import spell_verdict
from pgworkbench.analysis.statements.scripts import only_script, variant_scripts, workload_scripts
from pgworkbench.analysis.statistics.estimates import estimate, parts, value
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.outcome import Comparison
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import CHANGE_COLUMN, INTERVAL_COLUMN, Cell, Column, Table
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.units import Unit

_COLUMNS = (
    *("Statement", "Case", Column(LATENCY.label, LATENCY.unit)),
    *(CHANGE_COLUMN, INTERVAL_COLUMN, "Verdict"),
)
_COLUMNS_OF_ONE_CASE = (
    *("Statement", Column(LATENCY.label, LATENCY.unit)),
    *(Column("Server's time when captured", LATENCY.unit), Column("Calls captured", Unit.COUNT)),
)


def script_texts(run: Run) -> dict[str, str]:
    """The SQL of the workload's scripts, and of each variant that has its own, by their names."""
    scripts = workload_scripts(run) | variant_scripts(run)
    return {name: each.sql for name, each in scripts.items() if each.sql}


def statements_table(run: Run) -> Table:
    """A row for each script in each case, the worst script first. A key is `case/script`."""
    names = sorted(parts(run, LATENCY), key=lambda name: -(value(run, 0, LATENCY, name) or 0))
    if run.spec.workload:
        # Among thousands, the slowest are those that ran once or twice.
        ranks = {each.name: rank for rank, each in enumerate(run.spec.workload.statements)}
        names.sort(key=lambda name: ranks.get(name, -1))
    cases = range(len(run.spec.cases))
    if run.spec.workload and not cases[1:]:
        return _beside_the_capture(run, run.spec.workload, names or [""])
    by_part = defaultdict[str, list[Comparison]](list)
    for comparison in (c for c in run.outcome.comparisons if c.metric == LATENCY.name):
        by_part[comparison.part].append(comparison)
    found = [_row(run, case, part, by_part[part]) for part in names or [""] for case in cases]
    return Table.keyed("Statements", _COLUMNS, filter(None, found))


def _beside_the_capture(run: Run, workload: SavedWorkload, names: Sequence[str]) -> Table:
    """The table of a run of one case, which has nothing else to compare a statement with."""
    captured = {each.name: each for each in workload.statements}

    rows: list[tuple[str, tuple[Cell, ...]]] = []
    for part in names:
        each = captured.get(part or only_script(run, 0))
        if each and (latency := value(run, 0, LATENCY, part)) is not None:
            mean = None if each.total_ms is None else each.total_ms / each.calls
            rows.append((f"0/{each.name}", (each.name, latency, mean, each.calls)))
    return Table.keyed("Statements", _COLUMNS_OF_ONE_CASE, rows)


def _row(
    run: Run, case: int, part: str, own: Sequence[Comparison]
) -> tuple[str, tuple[Cell, ...]] | None:
    name, latency = part or only_script(run, case), estimate(run, case, LATENCY, part)
    if not (latency and (part or name in script_texts(run))):
        return None
    judged: tuple[Cell, ...] = ("", "", "")
    for comparison in own:
        if comparison.candidate == case:
            judged = (comparison.ratio, interval_cell(comparison), spell_verdict(comparison))
        elif comparison.baseline == case:
            judged = ("", "", "baseline")
    # The interval that matters here is that of the change.
    cells = (name, run.spec.case_name(case), latency.value, *judged)
    return f"{case}/{name}", cells
