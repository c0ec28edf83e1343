"""A run's figures as tables, for the window, the terminal and reports alike."""

from itertools import product

from msgspec import structs

from pgworkbench.analysis.report.statement_tables import results_by_statement
from pgworkbench.analysis.report.wording import baseline_name, spell_verdict
from pgworkbench.analysis.statistics.comparisons import deciding, worse_scripts
from pgworkbench.analysis.statistics.estimates import estimate, parts
from pgworkbench.analysis.statistics.intervals import MAX_ROUNDS
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import (
    CHANGE_COLUMN,
    INTERVAL_COLUMN,
    Column,
    Quantity,
    Table,
)
from pgworkbench.domain.units import Unit

# A few cases with many metrics read better, and fit a page, as columns.
_MOST_SIDE_BY_SIDE = 4


def result_tables(run: Run) -> list[Table]:
    """The measurements, the comparisons and the experiment's own tables; none is empty."""
    by_statement = results_by_statement(run)
    if run.spec.method.alternates:
        by_statement = structs.replace(by_statement, leads=True)
    tables = [results_table(run), comparisons_table(run), by_statement, *run.outcome.tables]
    if run.spec.method.budget:
        # An advisor's advice comes first, and what it does to each statement last.
        tables = [*run.outcome.tables, structs.replace(by_statement, leads=True), *tables[:2]]
    return sorted((table for table in tables if table.rows), key=lambda table: not table.leads)


def results_table(run: Run) -> Table:
    """Each case's estimate of each metric."""
    spec, all_cases = run.spec, range(len(run.spec.cases))
    found = {metric: [estimate(run, case, metric) for case in all_cases] for metric in spec.metrics}
    metrics = [metric for metric, estimates in found.items() if any(estimates)]
    cases = [case for case in all_cases if any(found[metric][case] for metric in metrics)]
    if 0 < len(cases) <= _MOST_SIDE_BY_SIDE < len(metrics):
        by_metric = (
            (m.name, (m.label, *(estimate_cell(found[m][case], m.unit) for case in cases)))
            for m in metrics
        )
        columns: list[Column | str] = ["Metric", *(Column(spec.case_name(case)) for case in cases)]
        return Table.keyed("Measurements", columns, by_metric)
    by_case = (
        (case, (spec.case_name(case), *(estimate_cell(found[m][case]) for m in metrics)))
        for case in cases
    )
    return Table.keyed("Measurements", ("Case", *map(metric_column, metrics)), by_case)


def parts_table(run: Run, title: str, heading: str, *metrics: Metric) -> Table:
    """One row for each case and part, such as each script's latencies."""
    names = list({part: None for metric in metrics for part in parts(run, metric)})
    places = list(product(range(len(run.spec.cases)), enumerate(names)))
    if run.spec.workload:
        # Its worst statements lead, with all their cases.
        places.sort(key=lambda place: place[1])
    rows = []
    for case, (number, part) in places:
        found = [estimate(run, case, metric, part) for metric in metrics]
        if any(found):
            cells = (run.spec.case_name(case), part, *map(estimate_cell, found))
            rows.append((f"{case}/{number}", cells))
    return Table.keyed(title, ("Case", heading, *map(metric_column, metrics)), rows)


def comparisons_table(run: Run) -> Table:
    """The comparisons that decide the answer, and those of scripts that got worse."""
    rows = (
        (
            comparison_key(c),
            (
                run.spec.case_name(c.candidate),
                baseline_name(run, c),
                metric_cell(run, c),
                "from zero" if c.ratio is None else c.ratio,
                interval_cell(c) or _why_no_interval(run, c),
                verdict_cell(c),
            ),
        )
        for c in (*deciding(run), *worse_scripts(run))
    )
    columns = ("Candidate", "Baseline", "Metric", CHANGE_COLUMN, INTERVAL_COLUMN, "Verdict")
    return Table.keyed("Comparisons", columns, rows)


def _why_no_interval(run: Run, comparison: Comparison) -> str:
    if comparison.basis == "exact" or run.spec.metric(comparison.metric).exact:
        return "exact"
    return "judged by the difference" if comparison.basis == "difference" else "too few rounds"


def metric_column(metric: Metric) -> Column:
    return Column(metric.label, metric.unit)


def estimate_cell(found: Estimate | None, unit: Unit | None = None) -> Quantity | None:
    """An estimate as a cell. It needs a `unit` where its column has several."""
    return Quantity(found.value, found.low, found.high, unit) if found else None


def interval_cell(comparison: Comparison) -> Quantity | None:
    """A comparison's interval as a cell of INTERVAL_COLUMN, if it has one."""
    if comparison.ratio is None or comparison.low is None or comparison.high is None:
        return None
    return Quantity(comparison.ratio, comparison.low, comparison.high)


def comparison_key(comparison: Comparison) -> str:
    return f"{comparison.metric}/{comparison.baseline}/{comparison.candidate}/{comparison.part}"


def metric_cell(run: Run, comparison: Comparison) -> str:
    label = run.spec.metric(comparison.metric).label
    return f"{label}: {comparison.part}" if comparison.part else label


def verdict_cell(comparison: Comparison) -> str:
    """The verdict, with the rounds that an open one needs."""
    if comparison.verdict is not Verdict.INCONCLUSIVE or comparison.withheld or not comparison.low:
        return spell_verdict(comparison)
    most, fewest = comparison.rounds_needed, comparison.rounds_if_real
    if fewest:
        rounds = f"about {fewest} to {most or f'over {MAX_ROUNDS:,}'}"
    else:
        rounds = f"about {most}" if most else f"over {MAX_ROUNDS:,}"
    return f"{comparison.verdict} (needs {rounds} rounds)"
