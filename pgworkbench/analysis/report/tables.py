"""A run's figures as tables, for the window, the terminal and reports alike."""

from pgworkbench.analysis.report.wording import baseline_name, spell_verdict
from pgworkbench.analysis.statistics.comparisons import deciding, worse_scripts
from pgworkbench.analysis.statistics.estimates import estimate, is_exact, parts
from pgworkbench.analysis.statistics.intervals import MAX_ROUNDS
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Column, ColumnKind, Quantity, Table
from pgworkbench.domain.units import Unit, format_value, significant

CHANGE_COLUMN = Column("Change", kind=ColumnKind.CHANGE)
INTERVAL_COLUMN = Column("95% interval", kind=ColumnKind.CHANGE_INTERVAL)

# A few cases with many metrics read better, and fit a page, as columns.
_MOST_SIDE_BY_SIDE = 4
_ORDERS = {
    "interleaved": "every case once in each round, shuffled from seed {seed}; compared in pairs",
    "blocks": "blocks in the order A, B, B, A; compared unpaired, which is weaker",
    "sequential": "one after the other; compared unpaired, which is weaker",
}


def result_tables(run: Run) -> list[Table]:
    """The measurements, the comparisons and the experiment's own tables; none is empty."""
    tables = [results_table(run), comparisons_table(run), *run.outcome.tables]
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
    rows = []
    for case in range(len(run.spec.cases)):
        for number, part in enumerate(names):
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


def checks_table(run: Run) -> Table:
    rows = ((c.code, (c.label, c.state.value, c.message)) for c in run.outcome.checks)
    return Table.keyed("Validity checks", ("Check", "Result", "What was seen"), rows)


def method_table(run: Run) -> Table:
    spec, method, machine = run.spec, run.spec.method, run.spec.machine
    invalid = sum(trial.invalid is not None for trial in run.trials)
    rows = [("Trials", f"{len(run.trials) - invalid} valid, {invalid} invalid")]
    if len(spec.cases) > 1 and method.rounds > 1:
        rows.append(("Order", _ORDERS[method.order].format(seed=method.seed)))
    if method.primary and method.across and not is_exact(run, spec.metric(method.primary)):
        margin = significant(method.margin * 100)
        rule = f"t interval on log ratios, Bonferroni-corrected; equivalent within {margin}%"
        rows.append(("Verdicts", f"{spec.metric(method.primary).label} decides; {rule}"))
    for server in spec.servers:
        where = f"sandbox, {server.build}" if server.sandbox else server.label or "server"
        rows.append((f"Server {server.name}", f"PostgreSQL {server.version} ({where})"))
    if machine.cores:
        memory = format_value(machine.memory, Unit.BYTES)
        rows.append(
            ("Machine", f"{machine.cpu}, {machine.cores} cores, {memory}, {machine.system}")
        )
    rows += [(name, _brief(given)) for name, given in spec.parameters.items() if _brief(given)]
    return Table("Method", ("Item", "Value"), tuple(rows))


def settings_table(run: Run) -> Table:
    servers = run.spec.servers
    names = sorted({name for server in servers for name in server.settings})
    rows = ((name, (name, *(s.settings.get(name, "default") for s in servers))) for name in names)
    return Table.keyed(
        "Settings that are not defaults", ("Setting", *(s.name for s in servers)), rows
    )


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


def _brief(given: object) -> str:
    """A parameter on one line; its full text is in the run's experiment file."""
    if isinstance(given, dict):
        pairs = (f"{key} = {_brief(item)}" for key, item in given.items())
        return str(given["name"]) if "name" in given else "; ".join(pairs)
    if isinstance(given, list | tuple):
        return ", ".join(map(_brief, given))
    if isinstance(given, bool):
        return "on" if given else "off"
    text = "" if given is None else " ".join(str(given).split()).removesuffix(".0")
    return text if len(text) <= 120 else f"{text[:119]}…"
