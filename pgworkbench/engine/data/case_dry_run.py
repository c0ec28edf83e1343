"""The dry run of a case's work, probes and migrations, on data that is put back afterwards."""

import threading
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import Cancelled, InputError, suggest
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statement_traces import StatementTrace
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.probes import MAX_COLUMNS, Probe, ProbeSetup, name_taken
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.domain.workload.work import Work, at_step
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.target.work_process import WorkSession
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.catalog.usage import wait_for_exit
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.probe_query import ProbeCutOff, probe_columns, probe_settings, read_probe
from pgworkbench.measure.psql.lock_trace import trace_migration
from pgworkbench.measure.psql.timed import ScriptTiming, TimedScripts
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.statements import tables_named

# An event that is tried alone may sleep or wait for ever.
_LONGEST_EVENT = 5.0


@dataclass(kw_only=True)
class CaseFindings:
    """What the dry run of one case found."""

    probes: list[ProbeSetup] = field(default_factory=list)
    traces: dict[str, tuple[StatementTrace, ...]] = field(default_factory=dict)
    # These are only shown to a user who tries a piece out.
    first_step: ScriptTiming | None = None
    readings: dict[str, float] = field(default_factory=dict)
    # None for an event that had to be cancelled.
    events: dict[str, ScriptTiming | None] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CaseDryRun:
    """Runs the first step of a work, traces migrations, and reads each probe once."""

    server: TargetServer
    dataset: Dataset
    sessions: CaseSessions
    script_folder: Path | None
    # The names of the metrics that are no probe's.
    taken: Collection[str]
    # Whether a user is trying the case out. Then its events run too, and statistics are awaited.
    is_shown: bool

    def run(self, measured: Work | Load) -> CaseFindings:
        """Raise InputError at the first fault."""
        try:
            return self._run(measured)
        except InputError as error:
            raise self.dataset.copy.explain(error) if error.place else error from None

    def _run(self, measured: Work | Load) -> CaseFindings:
        found = CaseFindings()
        work = measured if isinstance(measured, Work) else None
        if work:
            found.first_step = self._run_steps(work, range(1, 2))
            self.dataset.mentioned |= tables_named(filled_in(at_step(work.script, 1)).sql)
        for event in measured.events:
            if event.is_migration:
                found.traces[event.name] = self._trace(event.script)
            elif self.is_shown:
                found.events[event.name] = self._run_event(event)
        probes = [
            (probe, at_step(probe.script, 1) if work else probe.script) for probe in measured.probes
        ]
        try:
            self._read(probes, found)
        except InputError as error:
            if error.sqlstate not in sqlstates.UNDEFINED:
                raise
            # What it looks at may be made by a later step, or by an event.
            with suppress(InputError):
                if work and work.steps > 1:
                    self._run_steps(work, range(2, work.steps + 1))
                for event in () if self.is_shown else measured.events:
                    self._run_event(event)
            self._read(probes, found)
        return found

    def _run_steps(self, work: Work, steps: range) -> ScriptTiming:
        server, dataset, process = self.server, self.dataset, self.server.work_process
        login = server.work_login(
            dataset.dbname, self.sessions.settings, dataset.bounds, self.script_folder
        )
        for step in steps:
            with process.session(login):
                for script in work.scripts:
                    timing = process.call(WorkSession.run, at_step(script, step))
                process.call(WorkSession.commit_if_open)
        return timing

    def _trace(self, script: Script) -> tuple[StatementTrace, ...]:
        with (
            closing(self.sessions.side_session()) as session,
            closing(self.sessions.side_session()) as first,
            closing(self.sessions.side_session()) as second,
        ):
            guard = SqlGuard(session, self.dataset.bounds)
            send = self.server.on_behalf(session, session.query)
            tables, folder = self.dataset.tables, self.script_folder
            return trace_migration(script, guard, send, (first, second), tables, folder)

    def _run_event(self, event: SessionEvent) -> ScriptTiming | None:
        own = Stop()
        limit = threading.Timer(_LONGEST_EVENT, own.request)
        with (
            closing(self.sessions.beside("event", event.settings, own)) as session,
            self.server.stop.interrupting(own.request),
        ):
            guard = SqlGuard(session, self.dataset.bounds)
            send = self.server.on_behalf(session, session.query)
            limit.start()
            try:
                return TimedScripts(guard, send, self.script_folder).run(event.script)
            except Cancelled:
                self.server.stop.check()
                return None
            finally:
                limit.cancel()
                limit.join()

    def _read(self, probes: Sequence[tuple[Probe, Script]], found: CaseFindings) -> None:
        found.probes = []
        for probe, script in probes:
            settings, stop = probe_settings(probe), self.server.stop
            with closing(self.sessions.beside("probe", settings, stop)) as session:
                columns = probe_columns(script, SqlGuard(session, self.dataset.bounds))
                self._check_names(probe, columns, found.probes)
                if self.is_shown:
                    wait_for_exit(session, self.server.application_name, [], stop)
                    wait_until_readable(session, stop)
                with suppress(ProbeCutOff):  # Each trial will say so.
                    found.readings |= read_probe(script, session)
            found.probes.append(ProbeSetup(probe, columns))

    def _check_names(self, probe: Probe, columns: Sequence[str], earlier: list[ProbeSetup]) -> None:
        place, names = probe.script.place(1), [name for each in earlier for name in each.columns]
        for name in columns:
            if name in (*names, *self.taken):
                raise name_taken(name, place, by_a_probe=name in names)
            names.append(name)
        for name in probe.columns.keys() - columns:
            message = f'this probe has no column "{name}", which its columns describe.'
            raise InputError(message, suggest(name, columns), place=place)
        if len(names) > MAX_COLUMNS:
            message = f"the probes may have {MAX_COLUMNS} columns together, not {len(names):,}."
            raise InputError(message, "Select only those that you need.", place=place)
