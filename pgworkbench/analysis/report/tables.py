"""A run's figures as tables, for the window, the terminal and reports alike."""

from pgworkbench.analysis.report.wording import baseline_name, interval, spell_verdict
from pgworkbench.analysis.statistics.comparisons import deciding, worse_scripts
from pgworkbench.analysis.statistics.estimates import estimate, parts
from pgworkbench.analysis.statistics.intervals import MAX_ROUNDS
from pgworkbench.domain.records.metrics import Estimate, Metric
from pgworkbench.domain.records.outcome import Comparison, Verdict
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import NOT_AVAILABLE, Unit, format_change, format_value, significant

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
    return [table for table in tables if table.rows]


def results_table(run: Run) -> Table:
    cases = range(len(run.spec.cases))
    found = {m: [estimate(run, case, m) for case in cases] for m in run.spec.metrics}
    metrics = [metric for metric, estimates in found.items() if any(estimates)]
    rows = tuple(
        (run.spec.case_name(case), *(spell_estimate(found[m][case], m.unit) for m in metrics))
        for case in cases
        if any(found[metric][case] for metric in metrics)
    )
    columns = ("Case", *(metric.label for metric in metrics))
    if 0 < len(rows) <= _MOST_SIDE_BY_SIDE < len(metrics):
        heading, *turned = zip(columns, *rows, strict=True)
        return Table("Measurements", ("Metric", *heading[1:]), tuple(turned))
    return Table("Measurements", columns, rows)


def parts_table(run: Run, title: str, heading: str, *metrics: Metric) -> Table:
    """One row for each case and part, such as each script's latencies."""
    names = list({part: None for metric in metrics for part in parts(run, metric)})
    rows = []
    for case in range(len(run.spec.cases)):
        for part in names:
            found = [(estimate(run, case, metric, part), metric.unit) for metric in metrics]
            if any(estimated for estimated, _ in found):
                rows.append((run.spec.case_name(case), part, *(spell_estimate(*f) for f in found)))
    return Table(title, ("Case", heading, *(metric.label for metric in metrics)), tuple(rows))


def comparisons_table(run: Run) -> Table:
    rows = tuple(
        (
            run.spec.case_name(c.candidate),
            baseline_name(run, c),
            metric_cell(run, c),
            "from zero" if c.ratio is None else format_change(c.ratio),
            interval(c) or ("exact" if run.spec.metric(c.metric).exact else "too few rounds"),
            verdict_cell(c),
        )
        for c in (*deciding(run), *worse_scripts(run))
    )
    columns = ("Candidate", "Baseline", "Metric", "Change", "95% interval", "Verdict")
    return Table("Comparisons", columns, rows)


def checks_table(run: Run) -> Table:
    rows = tuple((check.label, check.state.value, check.message) for check in run.outcome.checks)
    return Table("Validity checks", ("Check", "Result", "What was seen"), rows)


def method_table(run: Run) -> Table:
    spec, method, machine = run.spec, run.spec.method, run.spec.machine
    invalid = sum(trial.invalid is not None for trial in run.trials)
    rows = [("Trials", f"{len(run.trials) - invalid} valid, {invalid} invalid")]
    if len(spec.cases) > 1 and method.rounds > 1:
        rows.append(("Order", _ORDERS[method.order].format(seed=method.seed)))
    if method.primary and method.across and not spec.metric(method.primary).exact:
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
    rows = tuple((name, *(s.settings.get(name, "default") for s in servers)) for name in names)
    return Table("Settings that are not defaults", ("Setting", *(s.name for s in servers)), rows)


def spell_estimate(found: Estimate | None, unit: Unit) -> str:
    """`1,010/s (950/s to 1,070/s)`."""
    if found is None:
        return NOT_AVAILABLE
    text = format_value(found.value, unit)
    if found.low is None or found.low == found.high:
        return text
    return f"{text} ({format_value(found.low, unit)} to {format_value(found.high, unit)})"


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
