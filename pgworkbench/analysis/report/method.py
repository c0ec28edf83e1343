"""How a run was made, as tables: its method, its servers' settings and its validity checks."""

from pgworkbench.analysis.statistics.estimates import is_exact
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit, format_value, significant

_ORDERS = {
    "interleaved": "every case once in each round, shuffled from seed {seed}; compared in pairs",
    "blocks": "blocks in the order A, B, B, A; compared unpaired, which is weaker",
    "sequential": "one after the other; compared unpaired, which is weaker",
}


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
