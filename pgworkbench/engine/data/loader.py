"""Running a load on a dataset, and judging what pgbench says of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InvalidTrial, WorkbenchError
from pgworkbench.domain.records.outcome import ABORTED
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import Load, QueryProtocol
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.target.guest import CONFIRM_HINT
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.pgbench.bindings import Sampled
from pgworkbench.measure.pgbench.failures import Failure, first_failure
from pgworkbench.measure.pgbench.local import Invocation, PgbenchResult, Route
from pgworkbench.measure.pgbench.output import Summary
from pgworkbench.measure.pgbench.rehearsal import Rehearsal, first_refusal
from pgworkbench.measure.pgbench.scripts import (
    PgbenchCommand,
    compile_script,
    pgbench_numbering,
    script_text,
    with_prefix,
)
from pgworkbench.measure.session import Prefix
from pgworkbench.servers.protections import refuse_too_old
from pgworkbench.sql.rules import check_starts_no_shell


class Loader:
    """Prepares one case's loads for pgbench, and checks what pgbench reports.

    `sampled` holds the values of each sampling query, which all of a run's servers share.
    """

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        sessions: CaseSessions,
        all_loads: Sequence[Load],
        sampled: Sampled,
    ) -> None:
        self._server, self._dataset, self._sessions = server, dataset, sessions
        self._all_loads, self._sampled = all_loads, sampled
        self.connect = sessions.side_session

    def spelt_out(self, script: Script) -> Script:
        """Return the script with its SQL. That of a built-in one comes from pgbench itself."""
        if not script.builtin:
            return script
        return msgspec.structs.replace(
            script, sql=self._server.pgbench.builtin_text(script.builtin)
        )

    def commands(self, script: Script, protocol: QueryProtocol) -> list[PgbenchCommand]:
        # How a prepared statement gets its values depends on its plan, and so on the settings.
        settings = self._sessions.settings if protocol == "prepared" else {}
        key, compiled = repr((script, protocol, settings)), self._dataset.compiled
        if key not in compiled:
            check_starts_no_shell(script)
            with closing(self.connect()) as session:
                with_sql, sampled = self.spelt_out(script), self._sampled
                beside = self._beside(script)
                compiled[key] = compile_script(with_sql, protocol, session, sampled, beside)
        return compiled[key]

    @contextmanager
    def rehearsal(self, script: Script, protocol: QueryProtocol) -> Iterator[Rehearsal]:
        commands = self.commands(script, protocol)
        with closing(self.connect()) as session:
            yield Rehearsal(commands, session, protocol, self._dataset.scale)

    def invocation(
        self,
        load: Load,
        seconds: int | None,
        seed: int,
        commands: Sequence[list[PgbenchCommand]] = (),
    ) -> tuple[Invocation, Route]:
        """Return how to call pgbench, and where it connects.

        If `commands` are given, they take the place of the scripts' own.
        """
        server, dataset = self._server, self._dataset
        compiled = commands or [
            []
            if script.builtin and not server.capabilities.pooler
            else self.commands(script, load.protocol)
            for script in load.scripts
        ]
        texts = tuple(script_text(self._as_sent(load, each)) if each else "" for each in compiled)
        startup = dict(self._split(load)[0])
        if dataset.locale.encoding == "SQL_ASCII":
            # Its rows may be in any encoding, and the server would refuse them as UTF-8.
            startup["client_encoding"] = "SQL_ASCII"
        route = Route(server.worker, dataset.dbname, server.application_name, startup)
        return Invocation(load, texts, seconds, seed, dataset.scale), route

    def route(self) -> Route:
        """Return how a client program other than the load's pgbench connects to the dataset."""
        server = self._server
        startup, _ = server.split(self._sessions.settings)
        return Route(server.worker, self._dataset.dbname, server.application_name, startup)

    def run_once(self, load: Load, commands: list[PgbenchCommand]) -> PgbenchResult:
        """Run these commands once, in place of the load's one script, from this machine."""
        invocation, route = self.invocation(replace(load, transactions=1), None, 1, [commands])
        return self._server.pgbench.run(invocation, route, lambda _: None, self._server.stop)

    def failure(
        self, load: Load, commands: list[PgbenchCommand], output: PgbenchResult
    ) -> tuple[WorkbenchError, PgbenchCommand | None]:
        """Why `run_once` failed, and at which command."""
        return self._failure(load, load.scripts[0], commands, output)

    def judged(self, load: Load, output: PgbenchResult) -> Summary:
        """Return the summary of a load that ran to its end.

        An aborted load raises InvalidTrial, so that it never counts as a low TPS.
        """
        summary = output.summary
        if summary and not summary.aborted and output.status == 0:
            if not summary.tps or summary.latency_ms is None:
                raise InvalidTrial(ABORTED, "No transaction succeeded in the time of the trial.")
            return summary
        # If it is the server that went away, this raises, and the run fails.
        with self._server.admin() as session:
            session.query("SELECT")
        self._server.stop.check()
        script = load.scripts[first_failure(output.lines, output.status).script or 0]
        error, _ = self._failure(load, script, self.commands(script, load.protocol), output)
        if summary is None:
            raise WorkbenchError(f"pgbench could not run: {error.message}", cause=error)
        raise InvalidTrial(ABORTED, f"pgbench aborted: {error.message}", cause=error)

    def _beside(self, script: Script) -> list[Script]:
        """Return the other scripts of the first load that has this one."""
        together = next((load.scripts for load in self._all_loads if script in load.scripts), ())
        return [other for other in together if other != script]

    def _split(self, load: Load) -> tuple[Mapping[str, str], Prefix]:
        settings = {**self._sessions.settings, **({"role": load.role} if load.role else {})}
        return self._server.split(settings, tracked=load.statements)

    def _as_sent(self, load: Load, commands: list[PgbenchCommand]) -> list[PgbenchCommand]:
        return with_prefix(commands, self._split(load)[1], load.protocol)

    def _failure(
        self, load: Load, script: Script, commands: list[PgbenchCommand], output: PgbenchResult
    ) -> tuple[WorkbenchError, PgbenchCommand | None]:
        refuse_too_old("pgbench", "\n".join(output.lines), self._server.endpoint.protections)
        found, sent = first_failure(output.lines, output.status), self._as_sent(load, commands)
        if found.command is None:
            return self._unplaced(script, sent, found), None
        numbered = pgbench_numbering(sent)
        failed = numbered[min(found.command, len(numbered) - 1)]
        failed, sqlstate = next((c for c in commands if c.is_same(failed)), failed), ""
        if found.refused_by_server and failed.number is not None:
            with self.rehearsal(script, load.protocol) as rehearsal:
                read_only = self._dataset.bounds.rules.read_only
                failed, sqlstate = first_refusal(rehearsal, failed, read_only=read_only)
        no_right = sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE
        lines = max(found.line_in_command - 1 - failed.lines_before, 0)
        error = WorkbenchError(
            sqlstates.refused(sqlstate),
            CONFIRM_HINT if no_right and self._server.has_guest else "",
            sqlstate=sqlstate,
            place=script.place(failed.line + lines),
            detail=found.said,
        )
        return error, failed

    def _unplaced(
        self, script: Script, commands: list[PgbenchCommand], found: Failure
    ) -> WorkbenchError:
        """The error for a script that pgbench could not read, or for a fault outside any."""
        if found.line_in_text is None:
            return WorkbenchError(found.said)
        texts = script_text(commands).splitlines()[found.line_in_text - 1 :]
        line = next((c.line for c in commands if c.text.splitlines()[:1] == texts[:1]), 1)
        place = script.place(line)
        return WorkbenchError("pgbench cannot read this.", place=place, detail=found.said)
