"""How a run was made, as tables: its method, its servers' settings and its validity checks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pgworkbench.analysis.evidence import RunEvidence
from pgworkbench.analysis.report.listings import listings_of
from pgworkbench.analysis.report.parameters import ExperimentCatalog, UsedParameter, used_parameters
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import is_exact
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.records.outcome import CheckState
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import INDEX_SERIES, SIZE_SERIES
from pgworkbench.domain.records.servers import Machine, ServerInfo
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit, format_value, plural, significant

_Row = tuple[str, tuple[str, str]]
_ORDERS = {
    "interleaved": "Each round ran every case once, shuffled from seed {seed}. "
    "Cases are compared round by round.",
    "blocks": "The cases ran in blocks, in the order A, B, B, A. "
    "That is weaker than comparing them round by round.",
    "sequential": "The cases ran one after the other. "
    "That is weaker than comparing them round by round.",
}
# The rows on trials, order and verdicts say these already.
_SAID = {each.name for each in controls.rounds()}
# More SQL than this is no use in a table's cell.
_LONGEST_CELL = 5000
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


def checks_summary(run: Run) -> str:
    """How the validity checks came out, in a sentence. Those that do not apply are not counted."""
    counts = Counter(check.state for check in run.outcome.checks)
    if not (applying := counts.total() - counts[CheckState.NOT_APPLICABLE]):
        return ""
    passed = f"{counts[CheckState.PASSED]} of {plural(applying, 'validity check')} passed"
    others = {CheckState.WARNED: "gave a warning", CheckState.UNKNOWN: "could not be made"}
    rest = [f"{counts[state]} {words}" for state, words in others.items() if counts[state]]
    return f"{listing([passed, *rest])}."


def method_table(run: Run, catalog: ExperimentCatalog = (), *, with_sql: bool = True) -> Table:
    """The servers, the sizes of the data, the parameters that had an effect, and the trials.

    The labels are those of the run's experiment in `catalog`; without it, the stored names.
    """
    spec = run.spec
    rows = list(map(_server, spec.servers))
    if machine := machine_text(spec.machine):
        # It is the app's machine, which is the server's only in a sandbox.
        whose = "Machine" if all(each.sandbox for each in spec.servers) else "Client machine"
        rows.append(("machine", (whose, machine)))
    rows += _sizes(run)
    used = used_parameters(run, catalog)
    has_settings = any(each.name == "settings" for each in used)
    for each in used:
        if each.name not in _SAID and (has_settings or each.name != controls.SCOPE.name):
            rows += _parameter(each, with_sql=with_sql)
    return Table.keyed("Method", ("Item", "Value"), [*rows, *_trials(run)])


def machine_text(machine: Machine) -> str:
    if not machine.cores:
        return ""
    memory = format_value(machine.memory, Unit.BYTES)
    return f"{machine.cpu}, {plural(machine.cores, 'core')}, {memory}, {machine.system}"


def settings_table(run: Run) -> Table:
    servers = run.spec.servers
    names = sorted({name for server in servers for name in server.settings})
    rows = ((name, (name, *(s.settings.get(name, "default") for s in servers))) for name in names)
    return Table.keyed(
        "Settings that are not defaults", ("Setting", *(s.name for s in servers)), rows
    )


def _server(server: ServerInfo) -> _Row:
    item = f"{'Sandbox' if server.sandbox else 'Server'} {server.name}"
    text = f"PostgreSQL {server.version}" if server.version else "Its version was not recorded"
    if server.build:
        text += f", from {server.build}"
    elif server.label:
        text += f", labelled {server.label}"
    return f"server/{server.name}", (item, text)


def _sizes(run: Run) -> Iterator[_Row]:
    starts = RunEvidence(run).each(lambda seen: seen.start.bytes if seen.start else None)
    if any(size for _, size in starts):
        text = f"{_span([size for _, size in starts])} of tables, without indexes and TOAST"
        yield "size/start", ("Data before a trial", text)
    # The series of a table's size counts its indexes and TOAST too.
    total, indexes = (_largest(run, kind.name) for kind in (SIZE_SERIES, INDEX_SERIES))
    if total:
        text = f"{format_value(total, Unit.BYTES)} in all"
        text += f", with up to {format_value(indexes, Unit.BYTES)} of indexes" if indexes else ""
        yield "size/largest", ("Data at its largest", text)


def _largest(run: Run, name: str) -> float:
    pieces = (each.y for each in run.series if each.name == name)
    return max((float(y.max(initial=0, where=y > 0)) for y in pieces), default=0)


def _span(sizes: Sequence[float]) -> str:
    ends = (format_value(size, Unit.BYTES) for size in (min(sizes), max(sizes)))
    return " to ".join(dict.fromkeys(ends))


def _parameter(used: UsedParameter, *, with_sql: bool) -> Iterator[_Row]:
    listings = listings_of(used.label, used.value)
    # Several scripts or variants get a row of their names, since some may have no SQL.
    if not listings or (isinstance(used.value, tuple) and used.value[1:]):
        yield f"parameter/{used.name}", (used.label, used.words)
    for number, each in enumerate(listings if with_sql else ()):
        text = each.sql
        if len(text) > _LONGEST_CELL:
            text = f"{len(text):,} characters of SQL. An exported report has all of it."
        yield f"sql/{used.name}/{number}", (each.title, text)


def _trials(run: Run) -> Iterator[_Row]:
    spec, method = run.spec, run.spec.method
    invalid = sum(trial.invalid is not None for trial in run.trials)
    text = plural(len(run.trials), "trial")
    if len(spec.cases) > 1:
        text += f" of {len(spec.cases)} cases"
    if (rounds := len({trial.round for trial in run.trials})) > 1:
        text += f", in {rounds} rounds"
    yield "trials", ("Trials", f"{text}; {invalid} left out as invalid" if invalid else text)
    if method.budget:
        duels = plural(
            sum(bool(s.stage.candidates[1:]) and not s.stage.proposal for s in spec.stages), "duel"
        )
        yield "search", ("Search", f"{duels} before the trials. None of them bears on the verdict.")
    if len(spec.cases) > 1 and method.rounds > 1:
        yield "order", ("Order", _ORDERS[method.order].format(seed=method.seed))
    if method.primary and method.across and not is_exact(run, spec.metric(method.primary)):
        rule = (
            f"{spec.metric(method.primary).label} decides, by a 95% t interval on log ratios with "
            f"Bonferroni's correction. Within {significant(method.margin * 100)}% is equivalent."
        )
        yield "verdicts", ("Verdicts", rule)
