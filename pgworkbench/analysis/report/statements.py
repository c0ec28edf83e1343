"""A workload's result script by script: each one's SQL, its latency and its verdicts."""

from pgworkbench.analysis.report.tables import (
    CHANGE_COLUMN,
    INTERVAL_COLUMN,
    interval_cell,
)
from pgworkbench.analysis.report.wording import spell_verdict
from pgworkbench.analysis.statistics.estimates import estimate, parts, value
from pgworkbench.domain.records.metrics import LATENCY
from pgworkbench.domain.records.runs import VARIANT, Run
from pgworkbench.domain.records.tables import Cell, Column, Table

_COLUMNS = (
    *("Statement", "Case", Column(LATENCY.label, LATENCY.unit)),
    *(CHANGE_COLUMN, INTERVAL_COLUMN, "Verdict"),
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
    """A row for each script in each case, the slowest script first. A key is `case/script`."""
    names = sorted(parts(run, LATENCY), key=lambda name: -(value(run, 0, LATENCY, name) or 0))
    cases = range(len(run.spec.cases))
    found = [_row(run, case, part) for part in names or [""] for case in cases]
    return Table.keyed("Statements", _COLUMNS, filter(None, found))


def _row(run: Run, case: int, part: str) -> tuple[str, tuple[Cell, ...]] | None:
    name, latency = part or _only_script(run, case), estimate(run, case, LATENCY, part)
    if not (name and latency):
        return None
    own = (c for c in run.outcome.comparisons if (c.metric, c.part) == (LATENCY.name, part))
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
    return variant if variant in texts else next(iter(texts), "")
