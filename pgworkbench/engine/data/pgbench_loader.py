"""Preparing a case's loads for pgbench, and finding out why one failed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import msgspec

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import Load, QueryProtocol
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import CommonWorkload, Loader
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.commands import ScriptCommand
from pgworkbench.loadgen.generator import Invocation, LoadGenerator, LoadOutput, Route
from pgworkbench.loadgen.pgbench.failures import Failure, first_failure
from pgworkbench.loadgen.pgbench.scripts import (
    compile_script,
    pgbench_numbering,
    script_text,
    with_prefix,
)
from pgworkbench.loadgen.rehearsal import Rehearsal, first_refusal
from pgworkbench.measure.session import PgSession
from pgworkbench.servers.protections import refuse_too_old
from pgworkbench.sql.rules import check_starts_no_shell


class PgbenchLoader(Loader):
    """The loader of a run whose loads pgbench makes."""

    title = "pgbench"

    def __init__(
        self,
        server: TargetServer,
        dataset: Dataset,
        sessions: CaseSessions,
        common: CommonWorkload,
        all_loads: Sequence[Load],
    ) -> None:
        super().__init__(server, dataset, sessions, common)
        self._all_loads = all_loads

    @property
    def generator(self) -> LoadGenerator:
        return self._server.timed_pgbench

    def spelt_out(self, script: Script) -> Script:
        if not script.builtin:
            return script
        text = self._server.pgbench.builtin_text(script.builtin)
        return msgspec.structs.replace(script, sql=text)

    def commands(self, script: Script, protocol: QueryProtocol) -> list[ScriptCommand]:
        # How a prepared statement gets its values depends on its plan, and so on the settings.
        settings = self._sessions.settings if protocol == "prepared" else {}
        key, compiled = repr((script, protocol, settings)), self._dataset.prepared.commands
        if key not in compiled:
            check_starts_no_shell(script)
            with closing(self.connect()) as session:
                with_sql, sampled = self.spelt_out(script), self.common.sampled
                beside = self._beside(script)
                compiled[key] = compile_script(with_sql, protocol, session, sampled, beside)
        return compiled[key]

    def rehearsal_in(
        self, session: PgSession, script: Script, protocol: QueryProtocol
    ) -> Rehearsal:
        return Rehearsal(self.commands(script, protocol), session, protocol, self._dataset.scale)

    def invocation(self, load: Load, seconds: float | None, seed: int) -> tuple[Invocation, Route]:
        if left_out := self.common.left_out:
            # With weight 0 and no text, pgbench keeps the others' numbers.
            scripts = [
                Script(each.name, "SELECT", weight=0) if each.name in left_out else each
                for each in load.scripts
            ]
            load = replace(load, scripts=tuple(scripts))
        compiled = [
            []
            if script.builtin and not self._server.capabilities.pooler
            else self.commands(script, load.protocol)
            for script in load.scripts
        ]
        return self._invocation(load, seconds, seed, compiled), self._route_of(load)

    def run_once(self, load: Load, commands: list[ScriptCommand]) -> LoadOutput:
        invocation = self._invocation(replace(load, transactions=1), None, 1, [commands])
        server = self._server
        return server.pgbench.run(invocation, self._route_of(load), lambda _: None, server.stop)

    def failure(
        self, load: Load, commands: list[ScriptCommand] | None, output: LoadOutput
    ) -> tuple[WorkbenchError, ScriptCommand | None]:
        refuse_too_old("pgbench", "\n".join(output.lines), self._server.endpoint.protections)
        found = first_failure(output.lines, output.status)
        script = load.scripts[found.script or 0]
        commands = commands or self.commands(script, load.protocol)
        sent = self._as_sent(load, commands)
        if found.command is None:
            return self._unplaced(script, sent, found), None
        numbered = pgbench_numbering(sent)
        failed = numbered[min(found.command, len(numbered) - 1)]
        failed, sqlstate = next((c for c in commands if c.is_same(failed)), failed), ""
        if found.refused_by_server and failed.number is not None:
            with self.rehearsal(script, load.protocol) as rehearsal:
                read_only = self._dataset.bounds.rules.read_only
                failed, sqlstate = first_refusal(rehearsal, failed, read_only=read_only)
        lines = max(found.line_in_command - 1 - failed.lines_before, 0)
        return self._refusal(sqlstate, script.place(failed.line + lines), found.said), failed

    def _invocation(
        self, load: Load, seconds: float | None, seed: int, compiled: Sequence[list[ScriptCommand]]
    ) -> Invocation:
        texts = tuple(script_text(self._as_sent(load, each)) if each else "" for each in compiled)
        return Invocation(load, texts, seconds, seed, self._dataset.scale)

    def _beside(self, script: Script) -> list[Script]:
        """Return the other scripts of the first load that has this one."""
        together = next((load.scripts for load in self._all_loads if script in load.scripts), ())
        return [other for other in together if other != script]

    def _as_sent(self, load: Load, commands: list[ScriptCommand]) -> list[ScriptCommand]:
        return with_prefix(commands, self._split(load)[1], load.protocol)

    def _unplaced(
        self, script: Script, commands: list[ScriptCommand], found: Failure
    ) -> WorkbenchError:
        """The error for a script that pgbench could not read, or for a fault outside any."""
        if found.line_in_text is None:
            return WorkbenchError(found.said)
        texts = script_text(commands).splitlines()[found.line_in_text - 1 :]
        line = next((c.line for c in commands if c.text.splitlines()[:1] == texts[:1]), 1)
        place = script.place(line)
        return WorkbenchError("pgbench cannot read this.", place=place, detail=found.said)
