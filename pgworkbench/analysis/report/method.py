"""How a run was made, as tables: its method, its servers' settings and its validity checks."""

from pgworkbench.analysis.statistics.estimates import is_exact
from pgworkbench.domain.records.outcome import CheckState
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit, format_value, significant

_ORDERS = {
    "interleaved": "every case once in each round, shuffled from seed {seed}; compared in pairs",
    "blocks": "blocks in the order A, B, B, A; compared unpaired, which is weaker",
    "sequential": "one after the other; compared unpaired, which is weaker",
}
_CHECK_ORDER = (CheckState.WARNED, CheckState.UNKNOWN, CheckState.PASSED, CheckState.NOT_APPLICABLE)
# The publications that are about certain major versions, by experiment. A run must have all the
# versions of one of the sets.
_PUBLISHED_ON: dict[str, list[set[str]]] = {
    "analyze-prefetch": [{"13"}, {"14"}],
    "backend-memory": [{"15"}],
    "btree-duplicates": [{"11"}, {"12"}],
    "client-scaling": [{"15"}],
    "large-object-dump": [{"16"}, {"17"}],
    "release-features": [{"12"}],
    "version-comparison": [{"11", "12"}],
}
# Those that are about one choice of a parameter.
_PUBLISHED_WITH = {"backend-memory": {"scenario": "jit-inlining"}}


def publication_for(run: Run) -> str:
    """What somebody else published, if it bears on this run; else nothing.

    It is decided here and not when the run ends, so that it holds for stored runs too.
    """
    spec = run.spec
    majors = {server.version.partition(".")[0] for server in spec.servers}
    subjects = _PUBLISHED_ON.get(spec.experiment, [set()])
    has_versions = any(versions <= majors for versions in subjects)
    has_values = _PUBLISHED_WITH.get(spec.experiment, {}).items() <= spec.parameters.items()
    has_figures = any(trial.invalid is None for trial in run.trials)
    return run.outcome.published if has_versions and has_values and has_figures else ""


def checks_table(run: Run) -> Table:
    """The validity checks: first those that warn, and last those that do not apply."""
    checks = sorted(run.outcome.checks, key=lambda check: _CHECK_ORDER.index(check.state))
    rows = ((c.code, (c.label, c.state.value, c.message)) for c in checks)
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
