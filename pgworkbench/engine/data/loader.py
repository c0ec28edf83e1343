"""Running a load on a workspace, and judging what pgbench says of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InvalidTrial, WorkbenchError
from pgworkbench.domain.records.evidence import LoadSeen
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.load import Load, LoadResult, QueryProtocol, ScriptResult
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.run.server_run import Station
from pgworkbench.engine.target.guest import CONFIRM_HINT
from pgworkbench.measure.pgbench.failures import Failure, first_failure
from pgworkbench.measure.pgbench.local import Invocation, PgbenchResult, Route
from pgworkbench.measure.pgbench.output import Summary
from pgworkbench.measure.pgbench.rehearsal import Rehearsal, first_refusal
from pgworkbench.measure.pgbench.scripts import (
    PgbenchCommand,
    compile_script,
    pgbench_numbering,
    round_trips,
    script_text,
    with_prefix,
)
from pgworkbench.measure.session import PgSession, Prefix
from pgworkbench.servers.protections import refuse_too_old
from pgworkbench.sql.rules import check_starts_no_shell


class Loader:
    """pgbench for one case. `connect` opens a session like the workload's."""

    def __init__(
        self,
        station: Station,
        workspace: Dataset,
        settings: Callable[[], Mapping[str, str]],
        connect: Callable[[], PgSession],
    ) -> None:
        self._station, self._workspace, self.connect = station, workspace, connect
        self._site, self._settings = station.site, settings

    def spelt_out(self, script: Script) -> Script:
        """A built-in script as pgbench itself shows it."""
        if not script.builtin:
            return script
        return msgspec.structs.replace(script, sql=self._site.pgbench.builtin_text(script.builtin))

    def commands(self, script: Script, protocol: QueryProtocol) -> list[PgbenchCommand]:
        # How a prepared statement gets its values depends on its plan, and so on the settings.
        settings = self._settings() if protocol == "prepared" else {}
        key, compiled = repr((script, protocol, settings)), self._workspace.compiled
        if key not in compiled:
            check_starts_no_shell(script)
            with closing(self.connect()) as session:
                spelt, sampled = self.spelt_out(script), self._station.sampled
                beside = self._beside(script)
                compiled[key] = compile_script(spelt, protocol, session, sampled, beside)
        return compiled[key]

    @contextmanager
    def rehearsal(self, script: Script, protocol: QueryProtocol) -> Iterator[Rehearsal]:
        commands = self.commands(script, protocol)
        with closing(self.connect()) as session:
            yield Rehearsal(commands, session, protocol, self._workspace.scale)

    def invocation(
        self,
        load: Load,
        seconds: int | None,
        seed: int,
        commands: Sequence[list[PgbenchCommand]] = (),
    ) -> tuple[Invocation, Route]:
        """`commands` take the place of the scripts' own."""
        site, workspace = self._site, self._workspace
        spelt = commands or [
            [] if script.builtin and not site.can.pooler else self.commands(script, load.protocol)
            for script in load.scripts
        ]
        texts = tuple(script_text(self._as_sent(load, each)) if each else "" for each in spelt)
        startup = dict(self._split(load)[0])
        if workspace.locale.encoding == "SQL_ASCII":
            # Its rows may be in any encoding, and the server would refuse them as UTF-8.
            startup["client_encoding"] = "SQL_ASCII"
        route = Route(site.worker, workspace.dbname, site.application_name, startup)
        return Invocation(load, texts, seconds, seed, workspace.scale), route

    def route(self) -> Route:
        """For a client program other than the load's pgbench."""
        site = self._site
        startup, _ = site.split(self._settings())
        return Route(site.worker, self._workspace.dbname, site.application_name, startup)

    def run_once(self, load: Load, commands: list[PgbenchCommand]) -> PgbenchResult:
        """One client on this machine runs these commands in place of the load's one script."""
        invocation, route = self.invocation(replace(load, transactions=1), None, 1, [commands])
        return self._site.pgbench.run(invocation, route, lambda _: None, self._site.stop)

    def failure(
        self, load: Load, commands: list[PgbenchCommand], raw: PgbenchResult
    ) -> tuple[WorkbenchError, PgbenchCommand | None]:
        """Why `run_once` failed, and at which command."""
        return self._failure(load, load.scripts[0], commands, raw)

    def judged(self, load: Load, raw: PgbenchResult) -> Summary:
        """The summary of a whole trial; an aborted one is invalid, never a low TPS."""
        summary = raw.summary
        if summary and not summary.aborted and raw.status == 0:
            if not summary.tps or summary.latency_ms is None:
                raise InvalidTrial("aborted", "No transaction succeeded in the time of the trial.")
            return summary
        # If it is the server that went away, this raises, and the run fails.
        with self._site.admin() as session:
            session.query("SELECT")
        self._site.stop.check()
        script = load.scripts[first_failure(raw.lines, raw.status).script or 0]
        error, _ = self._failure(load, script, self.commands(script, load.protocol), raw)
        if summary is None:
            raise WorkbenchError(f"pgbench could not run: {error.message}", cause=error)
        raise InvalidTrial("aborted", f"pgbench aborted: {error.message}", cause=error)

    def _beside(self, script: Script) -> list[Script]:
        """The other scripts of the first load that has it."""
        loads = (step for step in self._site.venue.plan.all_steps() if isinstance(step, Load))
        together = next((load.scripts for load in loads if script in load.scripts), ())
        return [other for other in together if other != script]

    def _split(self, load: Load) -> tuple[Mapping[str, str], Prefix]:
        settings = {**self._settings(), **({"role": load.role} if load.role else {})}
        return self._site.split(settings, tracked=load.statements)

    def _as_sent(self, load: Load, commands: list[PgbenchCommand]) -> list[PgbenchCommand]:
        return with_prefix(commands, self._split(load)[1], load.protocol)

    def _failure(
        self, load: Load, script: Script, commands: list[PgbenchCommand], raw: PgbenchResult
    ) -> tuple[WorkbenchError, PgbenchCommand | None]:
        refuse_too_old("pgbench", "\n".join(raw.lines), self._site.endpoint.protections)
        found, sent = first_failure(raw.lines, raw.status), self._as_sent(load, commands)
        if found.command is None:
            return self._unplaced(script, sent, found), None
        numbered = pgbench_numbering(sent)
        failed = numbered[min(found.command, len(numbered) - 1)]
        failed, sqlstate = next((c for c in commands if c.is_same(failed)), failed), ""
        if found.refused_by_server and failed.number is not None:
            with self.rehearsal(script, load.protocol) as rehearsal:
                read_only = self._workspace.bounds.rules.read_only
                failed, sqlstate = first_refusal(rehearsal, failed, read_only=read_only)
        no_right = sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE
        lines = max(found.line_in_command - 1 - failed.lines_before, 0)
        error = WorkbenchError(
            sqlstates.refused(sqlstate),
            CONFIRM_HINT if no_right and self._site.has_guest else "",
            sqlstate=sqlstate,
            place=script.place(failed.line + lines),
            detail=found.said,
        )
        return error, failed

    def _unplaced(
        self, script: Script, commands: list[PgbenchCommand], found: Failure
    ) -> WorkbenchError:
        """pgbench could not read the script, or the fault lies in none."""
        if found.line_in_text is None:
            return WorkbenchError(found.said)
        texts = script_text(commands).splitlines()[found.line_in_text - 1 :]
        line = next((c.line for c in commands if c.text.splitlines()[:1] == texts[:1]), 1)
        place = script.place(line)
        return WorkbenchError("pgbench cannot read this.", place=place, detail=found.said)


def load_result(load: Load, raw: PgbenchResult, summary: Summary) -> LoadResult:
    log = raw.log
    numbers: dict[str, int | None] = {"": None} if load.latencies else {}
    if load.latencies and len(load.scripts) > 1:
        numbers |= {script.name: number for number, script in enumerate(load.scripts)}
    # A long trial logs only a sample.
    scale = summary.transactions / max(log.count(), 1)
    return LoadResult(
        tps=summary.tps or 0.0,
        # The summary rounds to a microsecond, which is 3% of a fast transaction.
        latency_ms=log.mean_ms() or summary.latency_ms or 0.0,
        stddev_ms=log.stddev_ms() or summary.latency_stddev_ms,
        transactions=summary.transactions,
        scripts={
            name: ScriptResult(
                round(log.count(n) * scale), log.mean_ms(n), log.stddev_ms(n), log.histogram(n)
            )
            for name, n in numbers.items()
        },
    )


def load_evidence(invocation: Invocation, raw: PgbenchResult, ticks: Sequence[float]) -> LoadSeen:
    """For the validity checks, also of a load that aborted."""
    load, summary = invocation.load, raw.summary or Summary()
    sent = map(round_trips, invocation.texts)
    built_in = {"tpcb-like": 7, "simple-update": 5, "select-only": 1}
    statements = [n or built_in.get(s.builtin, 1) for n, s in zip(sent, load.scripts, strict=True)]
    weights = [script.weight for script in load.scripts]
    return LoadSeen(
        clients=load.clients,
        seconds=invocation.seconds,
        rate=load.rate,
        builtins=tuple(script.builtin for script in load.scripts if script.builtin),
        scale=invocation.scale,
        round_trips=sum(n * w for n, w in zip(statements, weights, strict=True)) / sum(weights),
        tps=summary.tps,
        latency_ms=summary.latency_ms,
        lag_ms=summary.lag_ms,
        transactions=summary.transactions,
        failed=summary.failed,
        retried=summary.retried,
        skipped=summary.skipped,
        # A hundred are enough to see a trend.
        ticks=tuple(ticks[:: len(ticks) // 100 + 1]),
        busiest_thread=raw.busiest_thread,
        all_threads=raw.all_threads,
        hosts=raw.hosts,
    )
