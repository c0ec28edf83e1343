"""Everything that can be found out before anything is changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from pgworkbench.datacopy.sources import Sources
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import DryRun, Fill, TableSample
from pgworkbench.domain.experiment.declaration import (
    EXISTING_DATA,
    DataLocation,
    DeclaredStep,
    evaluate,
    psql_scripts,
)
from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.sql import name
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import PARTIAL_LOG, SavedScript, notices_of
from pgworkbench.engine.planning.estimate import KnownSizes, estimate_server
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.preflight import room
from pgworkbench.engine.preflight.leftovers import pending_cleanup
from pgworkbench.engine.preflight.location import LocationChoice, choose_location
from pgworkbench.engine.preflight.platform_gaps import platform_findings
from pgworkbench.engine.preflight.readiness import Readiness, blocking
from pgworkbench.engine.preflight.setting_scopes import choose_scopes, search_scopes
from pgworkbench.engine.preflight.sources import check_fill, check_sample
from pgworkbench.engine.target.poolers import check_prepared_statements
from pgworkbench.engine.target.program_finder import ProgramFinder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.settings_applier import VariedSetting
from pgworkbench.library.journal import Journal
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.user_script import check_script
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.rules import writes_error
from pgworkbench.sql.statements import may_write
from pgworkbench.sql.transactions import stray_local_setting

_OF_ANY_RUN = (PARTIAL_LOG, "several-databases", "values-cut", "values-guessed", "lists-guessed")
_OF_A_REPLAY = ("no-sessions", "no-times", "values-missing", "never-run")
_POOLED = Finding(
    Severity.LACKS,
    "This connection goes through a pooler. Every figure includes its overhead, and each "
    "statement carries its own SET LOCAL.",
    "Connect to the server's own port to measure the server alone. If this is that port, set "
    "pooler=none.",
    code="pooler",
)


class Preflight:
    """Checks a plan against each of its servers, for both the review and the run."""

    def __init__(
        self, plan: Plan, journal: Journal, programs: ProgramFinder, sources: Sources
    ) -> None:
        self._plan, self._journal, self._programs, self._sources = plan, journal, programs, sources

    def check(self, server: TargetServer, *, reviewed: bool) -> Readiness:
        """Find out whether the run can go ahead on a server.

        No load host is reached until the run has been `reviewed`.
        """
        plan, choice = self._plan, choose_location(server, self._plan)
        cases, unmet = _runnable(server, plan)
        steps = [step for case in cases for step in plan.steps(case)]
        findings = [*pending_cleanup(server, self._journal, plan.resumes), *choice.findings, *unmet]
        varied_settings: dict[str, VariedSetting] = {}
        searched_settings: dict[str, VariedSetting] = {}
        known = KnownSizes(choice.location, logs_copies=server.capabilities.major >= 15)
        try:
            varied_settings = choose_scopes(server, plan, cases)
            searched_settings = search_scopes(server, plan)
            _check_scripts(server, choice, steps, plan.script_folder)
            self._check_programs(server, steps)
            for step in dict.fromkeys(s for s in steps if isinstance(s, Fill | TableSample)):
                if isinstance(step, Fill):
                    size, lacking = check_fill(server, plan, self._sources, step)
                    known = replace(known, filled_bytes=size)
                    findings += lacking
                else:
                    known = replace(known, table_bytes=check_sample(server, self._sources, step))
            if choice.location in EXISTING_DATA:
                known = replace(known, spilled_bytes=room.spilled_bytes(server, plan, cases))
        except InputError as error:
            findings.append(blocking(error))
        estimate = estimate_server(plan, known)
        findings += room.connection_findings(server, estimate.connections)
        findings += room.disk_findings(server, plan, estimate)
        findings += _shortcomings(server, plan, findings)
        makes_load = not plan.values.get(controls.LOAD_FROM, "")
        findings += platform_findings(server.facts, steps, makes_load=makes_load)
        findings += _transaction_notes(steps)
        findings += _workload_notes(plan, steps)
        findings += _load_findings(server, plan, steps, reviewed=reviewed)
        worst_first = sorted(
            dict.fromkeys(findings), key=lambda f: list(Severity).index(f.severity)
        )
        return Readiness(
            server=server.name,
            findings=tuple(worst_first),
            version=server.capabilities.version,
            sandbox=server.sandbox is not None,
            production=server.production or None,
            location_choice=choice,
            known_sizes=known,
            cases=tuple(case.levels for case in cases),
            varied_settings=varied_settings,
            searched_settings=searched_settings,
        )

    def _check_programs(self, server: TargetServer, steps: Sequence[DeclaredStep]) -> None:
        """Raise InputError unless pgbench's protocol and each named program will work there."""
        prepares = any(isinstance(step, Load) and step.protocol == "prepared" for step in steps)
        if server.capabilities.pooler and prepares:
            check_prepared_statements(server.endpoint, server.stop)
        for program in dict.fromkeys(s.program for s in steps if isinstance(s, ProgramCall)):
            self._programs.locate(program, server.capabilities.major, server.sandbox)


def _runnable(server: TargetServer, plan: Plan) -> tuple[list[CaseSpec], list[Finding]]:
    """The cases that can run there, and the needs that are not met."""
    cases, findings = [], []
    for case in plan.cases(server.name):
        unmet = [f for need in evaluate(plan.experiment.needs, case) if (f := need(server.facts))]
        findings += unmet
        if all(found.severity is not Severity.SKIPS for found in unmet):
            cases.append(case)
    kept = {(name, level) for case in cases for name, level in case.levels.items()}
    lost = {axis.name for axis in plan.axes[1:] for x in axis.levels if (axis.name, x) not in kept}
    # Where servers are compared, one that lacks a level is part of the answer.
    asked_for = lost & plan.values.given and len(plan.axes[0].levels) == 1
    severity = Severity.BLOCKS if asked_for or not cases else Severity.SKIPS
    return cases, [
        Finding(severity, found.message, found.fix, found.code or "case-skipped")
        if found.severity is Severity.SKIPS
        else found
        for found in findings
    ]


def _check_scripts(
    server: TargetServer,
    choice: LocationChoice,
    steps: Sequence[DeclaredStep],
    script_folder: Path | None,
) -> None:
    workloads = [script for step in steps if isinstance(step, DryRun) for script in step.scripts]
    # By their text, since a script cannot be hashed.
    own = {filled_in(script).sql: script for step in steps for script in psql_scripts(step)}
    users_sql = own or any(script.sql for script in workloads)
    if users_sql and not server.sandbox and not server.surroundings.counts_changes:
        raise InputError(
            "With track_counts off, the server cannot tell us what your SQL changes.",
            "Turn track_counts on, or use a sandbox.",
        )
    # Where a statement may fail, the dry run leaves out what may not run.
    held = [s for x in steps if isinstance(x, DryRun) and not x.keeps_failing for s in x.scripts]
    with server.admin() as session:
        # Scratch space has no routine yet. Its calls are followed when the data has been made.
        guard = SqlGuard(session, choice.bounds, follows_calls=choice.location in EXISTING_DATA)
        for script in own.values():
            check_script(script, guard, script_folder)
        # The dry run leaves out what a saved workload may not do, but cannot do without writes.
        saved = [each for each in held if isinstance(each, SavedScript)]
        if guard.rules.read_only and (write := next(filter(may_write, saved), None)):
            raise writes_error(write.place(1), "it changes rows")
        typed = (each for each in held if not isinstance(each, SavedScript))
        for script in {repr(script): script for script in typed}.values():
            guard.check_workload(script)


def _shortcomings(server: TargetServer, plan: Plan, known: Sequence[Finding]) -> list[Finding]:
    """What the run will have to do without."""
    found, role = [], name(server.capabilities.role).text
    with server.admin() as session:
        hidden = session.query("SELECT FROM pg_stat_replication WHERE state IS NULL")
    if hidden and plan.location is not DataLocation.EXISTING:
        message = "This role cannot see how far the standbys lag, so max_lag cannot stop the run."
        found.append(Finding(Severity.LACKS, message, f"GRANT pg_read_all_stats TO {role};"))
    if server.capabilities.pooler:
        found.append(_POOLED)
    if server.statements_are_tracked:
        grant = f"GRANT SET ON PARAMETER pg_stat_statements.track TO {role};"
        grantable = server.capabilities.major >= 15 and not server.capabilities.pooler
        message = "pg_stat_statements will count the run's statements among your own."
        found.append(Finding(Severity.NOTE, message, grant if grantable else ""))
    if refused := [f"{key} = {value}" for key, value in server.refused_settings.items()]:
        message = f"The sandbox cannot have these settings of its source: {', '.join(refused)}."
        found.append(Finding(Severity.LACKS, message, code="copy-differs"))
    no_memory = server.facts.no_memory
    if no_memory and all(finding.message != no_memory.message for finding in known):
        found.append(no_memory)
    return found


def _transaction_notes(steps: Sequence[DeclaredStep]) -> Iterator[Finding]:
    for script in (each for step in steps if isinstance(step, DryRun) for each in step.scripts):
        if not isinstance(script, SavedScript) and (stray := stray_local_setting(script.sql)):
            yield Finding(
                Severity.NOTE,
                f'"{script.name}" runs between a BEGIN and a COMMIT, so that the local setting in '
                f"line {stray.line} applies to the statements after it.",
            )


def _workload_notes(plan: Plan, steps: Sequence[DeclaredStep]) -> Iterator[Finding]:
    """Those of a saved workload's warnings that bear on this run's answer."""
    if not (saved := plan.snapshot):
        return
    is_replay = any(isinstance(step, Load) and step.replay for step in steps)
    used = saved.workload.statements if is_replay else tuple(s.statement for s in saved.mix)
    for notice in notices_of(structs.replace(saved.workload, statements=used)):
        if notice.code in _OF_ANY_RUN or (is_replay and notice.code in _OF_A_REPLAY):
            yield Finding(Severity.LACKS, notice.message, code=notice.code)


def _load_findings(
    server: TargetServer, plan: Plan, steps: Sequence[DeclaredStep], *, reviewed: bool
) -> Iterator[Finding]:
    if not reviewed and (address := plan.values.get(controls.LOAD_FROM, "")):
        message = f"The load will come from {address}, which is tested when the run starts."
        sent = "That host is sent the password over SSH or TLS."
        if plan.snapshot and plan.snapshot.capture:
            sent += " It is also sent the workload's captured values."
        yield Finding(Severity.NOTE, message, sent)
    elif any(isinstance(step, Load) for step in steps):
        try:
            _ = server.driver if plan.uses_driver else server.timed_pgbench
        except InputError as error:
            yield blocking(error)
