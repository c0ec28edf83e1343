"""A workload's result script by script: each one's SQL, its latency and its verdicts."""

from collections import defaultdict
from collections.abc import Sequence

from pgworkbench.analysis.report.tables import (
    CHANGE_COLUMN,
    INTERVAL_COLUMN,
    interval_cell,
)
from pgworkbench.analysis.report.wording import spell_verdict
from pgworkbench.analysis.statistics.estimates import estimate, parts, value
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.outcome import Comparison
from pgworkbench.domain.records.runs import VARIANT, Run
from pgworkbench.domain.records.tables import Cell, Column, Table
from pgworkbench.domain.records.workloads import SavedWorkload
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.saved import is_in_mix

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
    listed = (run.spec.parameters.get(name) for name in ("scripts", "variants"))
    entries = (each for found in listed if isinstance(found, list) for each in found)
    named = (each for each in entries if isinstance(each, dict) and each.get("sql"))
    saved = (
        {each.name: each.sql for each in run.spec.workload.statements} if run.spec.workload else {}
    )
    return saved | {str(each.get("name")): str(each["sql"]) for each in named}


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
        each = captured.get(part or _only_script(run, 0))
        if each and (latency := value(run, 0, LATENCY, part)) is not None:
            mean = None if each.total_ms is None else each.total_ms / each.calls
            rows.append((f"0/{each.name}", (each.name, latency, mean, each.calls)))
    return Table.keyed("Statements", _COLUMNS_OF_ONE_CASE, rows)


def _row(
    run: Run, case: int, part: str, own: Sequence[Comparison]
) -> tuple[str, tuple[Cell, ...]] | None:
    name, latency = part or _only_script(run, case), estimate(run, case, LATENCY, part)
    if not (name and latency):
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


def _only_script(run: Run, case: int) -> str:
    """The name of the one script that a case ran; empty unless that is SQL of the user's."""
    texts, variant = script_texts(run), str(run.spec.cases[case].get(VARIANT))
    if variant in texts:
        return variant
    if run.spec.workload:
        return next((each.name for each in run.spec.workload.statements if is_in_mix(each)), "")
    return next(iter(texts), "")
