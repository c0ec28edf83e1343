"""Everything that can be found out before anything is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DryRun, Fill, Reset, TableSample
from pgworkbench.domain.experiment.declaration import DataLocation, DeclaredStep, evaluate
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.records.runs import Levels
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import name
from pgworkbench.domain.workload.load import Load
from pgworkbench.engine import samples
from pgworkbench.engine.data import copying
from pgworkbench.engine.planning.estimate import KnownSizes, estimate_server
from pgworkbench.engine.preflight import room
from pgworkbench.engine.preflight.leftovers import pending_cleanup
from pgworkbench.engine.preflight.location import LocationChoice, choose_location
from pgworkbench.engine.programs import locate
from pgworkbench.engine.target.poolers import check_prepared_statements
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.varied_settings import VariedSetting, choose_scopes
from pgworkbench.measure.catalog.suggested_values import SuggestedValues
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.user_script import check_script
from pgworkbench.sql.transactions import stray_local_setting

_EXISTING = (DataLocation.EXISTING, DataLocation.EXISTING_WRITABLE)
_POOLED = Finding(
    Severity.LACKS,
    "A pooler stands in between: its cost is in every figure, and each statement carries its "
    "own SET LOCAL.",
    "Connect to the server's own port to measure the server alone. If this is that port, set "
    "pooler=none.",
    code="pooler",
)


@dataclass(frozen=True, kw_only=True)
class Readiness:
    """One server's pre-flight result."""

    server: str
    findings: tuple[Finding, ...]
    version: str = ""
    sandbox: bool = False
    # The name that has to be typed, if it is a production server.
    production: str | None = None
    placement: LocationChoice | None = None
    measured: KnownSizes = field(default_factory=KnownSizes)
    cases: tuple[Levels, ...] = ()
    knobs: dict[str, VariedSetting] = field(default_factory=dict)
    # For the wizard: what each of its settings could be tried at.
    offers: dict[str, SuggestedValues] = field(default_factory=dict)

    @property
    def space(self) -> DataLocation | None:
        return self.placement.space if self.placement else None

    @property
    def blocker(self) -> InputError | None:
        for found in self.findings:
            if found.severity is Severity.BLOCKS:
                message = (found.error or found).message
                return InputError(f"{self.server}: {message}", found.fix, cause=found.error)
        return None


def blocking(error: InputError) -> Finding:
    """With the error's detail: no run is stored that something blocks."""
    return Finding(Severity.BLOCKS, error.explanation, error.hint, error=error)


def check_site(site: TargetServer, *, reviewed: bool) -> Readiness:
    """Until the run is `reviewed`, no load host is reached."""
    plan, placement = site.venue.plan, choose_location(site)
    cells, unmet = _runnable(site)
    steps = [step for cell in cells for step in plan.steps(cell)]
    findings = [*pending_cleanup(site), *placement.findings, *unmet]
    knobs: dict[str, VariedSetting] = {}
    measured = KnownSizes(placement.space, logs_copies=site.can.major >= 15)
    try:
        knobs = choose_scopes(site, cells)
        _check_scripts(site, placement, steps)
        if site.can.pooler and any(isinstance(s, Load) and s.protocol == "prepared" for s in steps):
            check_prepared_statements(site.endpoint, site.stop)
        measured = _check_sources(site, steps, measured, findings)
        if placement.space in _EXISTING:
            measured = replace(measured, spilled_bytes=room.spilled_bytes(site, cells))
    except InputError as error:
        findings.append(blocking(error))
    estimate = estimate_server(plan, measured)
    findings += room.connection_findings(site, estimate.connections)
    findings += room.disk_findings(site, estimate)
    findings += _shortcomings(site, findings)
    findings += _transaction_notes(steps)
    findings += _load_findings(site, steps, reviewed=reviewed)
    return Readiness(
        server=site.name,
        findings=tuple(
            sorted(dict.fromkeys(findings), key=lambda f: list(Severity).index(f.severity))
        ),
        version=site.can.version,
        sandbox=site.sandbox is not None,
        production=site.production or None,
        placement=placement,
        measured=measured,
        cases=tuple(cell.levels for cell in cells),
        knobs=knobs,
    )


def _runnable(site: TargetServer) -> tuple[list[CaseSpec], list[Finding]]:
    plan = site.venue.plan
    cells, findings = [], []
    for cell in plan.cells(site.name):
        unmet = [f for need in evaluate(plan.experiment.needs, cell) if (f := need(site.ground))]
        findings += unmet
        if all(found.severity is not Severity.SKIPS for found in unmet):
            cells.append(cell)
    kept = {(name, level) for cell in cells for name, level in cell.levels.items()}
    lost = {axis.name for axis in plan.axes[1:] for x in axis.levels if (axis.name, x) not in kept}
    # Where servers are compared, one that lacks a level is part of the answer.
    asked_for = lost & plan.values.given and len(plan.axes[0].levels) == 1
    severity = Severity.BLOCKS if asked_for or not cells else Severity.SKIPS
    return cells, [
        Finding(severity, found.message, found.fix, found.code or "case-skipped")
        if found.severity is Severity.SKIPS
        else found
        for found in findings
    ]


def _check_scripts(
    site: TargetServer, placement: LocationChoice, steps: Sequence[DeclaredStep]
) -> None:
    setups = [step.script if isinstance(step, Reset) else step for step in steps]
    workloads = [script for step in steps if isinstance(step, DryRun) for script in step.scripts]
    # By their text, since a script with bindings cannot be hashed.
    own = {script.sql: script for script in setups if isinstance(script, Script)}
    users_sql = own or any(script.sql for script in workloads)
    if users_sql and not site.sandbox and not site.surroundings.counts_changes:
        raise InputError(
            "With track_counts off, the server cannot tell us what your SQL changes.",
            "Turn track_counts on, or use a sandbox.",
        )
    with site.admin() as session:
        # Scratch space has no routine yet. Its calls are followed when the data has been made.
        guard = SqlGuard(session, placement.bounds, follows_calls=placement.space in _EXISTING)
        for script in own.values():
            check_script(script, guard, site.venue.plan.script_folder)
        for script in {repr(script): script for script in workloads}.values():
            guard.check_workload(script)


def _check_sources(
    site: TargetServer, steps: Sequence[DeclaredStep], measured: KnownSizes, findings: list[Finding]
) -> KnownSizes:
    """The programs and the data that the steps name, each once. Add to `findings`."""
    for program in dict.fromkeys(step.program for step in steps if isinstance(step, ProgramCall)):
        locate(site, program)
    for step in dict.fromkeys(s for s in steps if isinstance(s, Fill | TableSample)):
        if isinstance(step, Fill):
            source = copying.examine(site, step)
            findings += source.findings
            measured = replace(measured, filled_bytes=source.bytes)
        else:
            measured = replace(measured, table_bytes=samples.table_bytes(site, step))
    return measured


def _shortcomings(site: TargetServer, known: Sequence[Finding]) -> list[Finding]:
    """What the run will have to do without."""
    found, role = [], name(site.can.role).text
    with site.admin() as session:
        hidden = session.query("SELECT FROM pg_stat_replication WHERE state IS NULL")
    if hidden and site.venue.plan.space is not DataLocation.EXISTING:
        message = "This role cannot see how far the standbys lag, so max_lag cannot stop the run."
        found.append(Finding(Severity.LACKS, message, f"GRANT pg_read_all_stats TO {role};"))
    if site.can.pooler:
        found.append(_POOLED)
    if site.statements_are_tracked:
        grant = f"GRANT SET ON PARAMETER pg_stat_statements.track TO {role};"
        grantable = site.can.major >= 15 and not site.can.pooler
        message = "pg_stat_statements will count the run's statements among your own."
        found.append(Finding(Severity.NOTE, message, grant if grantable else ""))
    no_memory = site.ground.no_memory
    if no_memory and all(finding.message != no_memory.message for finding in known):
        found.append(no_memory)
    return found


def _transaction_notes(steps: Sequence[DeclaredStep]) -> Iterator[Finding]:
    for script in (each for step in steps if isinstance(step, DryRun) for each in step.scripts):
        if stray := stray_local_setting(script.sql):
            yield Finding(
                Severity.NOTE,
                f'"{script.name}" runs between a BEGIN and a COMMIT, so that the local setting in '
                f"its line {stray.line} holds for what follows.",
            )


def _load_findings(
    site: TargetServer, steps: Sequence[DeclaredStep], *, reviewed: bool
) -> Iterator[Finding]:
    if not reviewed and (address := site.venue.plan.values.get(controls.LOAD_FROM, "")):
        message = f"pgbench will run on {address}, which is tried when the run starts."
        yield Finding(Severity.NOTE, message, "Over SSH or TLS it gets the password.")
    elif any(isinstance(step, Load) for step in steps):
        try:
            _ = site.generator
        except InputError as error:
            yield blocking(error)
