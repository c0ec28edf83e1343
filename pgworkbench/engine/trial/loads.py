"""Measuring a load: its warm-up, its result, and what it cost the server."""

import math
import shlex
import time
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.params import Values
from pgworkbench.domain.records.evidence import LoadSeen
from pgworkbench.domain.records.outcome import LEFT_OUT_SHARE
from pgworkbench.domain.records.series import (
    LAG_SERIES,
    LATENCY_SERIES,
    READ_STALL_SERIES,
    STALL_SERIES,
    TPS_SERIES,
    WRITE_STALL_SERIES,
    Mark,
    MarkKind,
)
from pgworkbench.domain.records.statements import LEFT_OUT_REASONS, STATEMENT_ERRORS
from pgworkbench.domain.workload.load import Load, LoadResult
from pgworkbench.domain.workload.saved import SavedScript, examined, share_of
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import Loader
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.sampling.limits import Limits, check_spill
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.engine.trial.beside import Beside
from pgworkbench.engine.trial.events import TrialEvents
from pgworkbench.engine.trial.live import TrialSeries
from pgworkbench.engine.trial.load_results import load_evidence, load_result
from pgworkbench.engine.trial.own_commits import OwnCommits
from pgworkbench.engine.trial.results import TrialResults
from pgworkbench.loadgen.generator import Invocation, LoadOutput, Route
from pgworkbench.loadgen.latencies import LatencyLog
from pgworkbench.loadgen.summary import ProgressLine
from pgworkbench.loadgen.together import reads_and_writes, run_reads_apart
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.catalog.other_work import Marks
from pgworkbench.measure.catalog.usage import RowChanges, Usage, read_usage, wait_for_exit
from pgworkbench.measure.statements.times import StatementTotals, read_totals, times_between

_MOST_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class LoadRunner:
    """Runs one trial's loads."""

    server: TargetServer
    dataset: Dataset
    sessions: CaseSessions
    loader: Loader
    sampler: Sampler
    limits: Limits
    values: Values
    trial: ScheduledTrial
    # The source of the generator's seeds.
    seeds: Random
    series: TrialSeries
    commits: OwnCommits
    results: TrialResults
    recorder: Recorder
    beside: Beside

    def run(self, load: Load) -> LoadResult:
        seconds = load.seconds or self.values[controls.DURATION] if load.is_timed else None
        if seconds and (warmup := self.values.get(controls.WARMUP, 0)):
            self._warm_up(load, warmup)
        invocation, route = self.loader.invocation(load, seconds, self._seed())
        self._log(load, invocation)
        self._note_left_out(load)
        with self.beside.probes() as probes, self.beside.events(load.events) as events:
            events.connect()
            usage, totals = self._running_totals(load)
            marks, changes = self.beside.marks(), self._row_changes(load)
            if load.probes:
                self.beside.wait_for_statistics()
                probes.begin()
            if "load" not in self.results.evidence:
                self.sampler.begin()
                self.results.evidence["began"] = self.recorder.now()
            events.start_clock(seconds=seconds or math.inf)
            output, self.results.evidence["load"] = self._generate(invocation, route)
            probes.stop_clocks()
            event_results = events.finish()
            self._report_errors(output)
            self._note_errors(output)
            result = load_result(load, output, self.loader.judged(load, output))
            usage_after, totals_after = self._running_totals(load)
            if load.probes:
                self.beside.wait_for_statistics()
                probes.finish()
        self.commits.add_statements(
            probes.readings + sum(each.scripts.timing.statements for each in events.sessions)
        )
        used = usage_after.since(usage)
        check_spill(self.server, self.limits, (used.temp or 0) / result.transactions)
        own = self._own_share(used, marks, events)
        return replace(
            self._with_stalls(result, load, output.log) if load.stalls else result,
            wal_bytes=own.wal,
            temp_bytes=own.temp,
            statements=times_between(totals, totals_after),
            most_rows_changed=self._rows_changed_since(changes),
            events=event_results,
        )

    def _report_errors(self, output: LoadOutput) -> None:
        """Show the server's words for a replay's most frequent errors. They are not stored."""
        for each in output.replay.errors[:_MOST_SHOWN] if output.replay else ():
            message = f"{each.script}: {sqlstates.refused(each.sqlstate)}"
            said = each.said if sqlstates.is_about_names(each.sqlstate) else ""
            self.recorder.problem(WorkbenchError(message, detail=said))

    def _with_stalls(self, result: LoadResult, load: Load, log: LatencyLog) -> LoadResult:
        """Add the longest latencies to the result, and chart them."""
        reads, writes = reads_and_writes(load)
        epoch = self.recorder.now() - time.time()
        apart = {READ_STALL_SERIES: reads, WRITE_STALL_SERIES: writes}
        for kind, scripts in (
            apart if load.reads_apart else {STALL_SERIES: reads + writes}
        ).items():
            for due, latency in log.stalls(scripts):
                self.series.add_point(kind.name, latency, epoch + due)
        return replace(
            result,
            longest_stall=log.longest_seconds(reads + writes),
            read_stall=log.longest_seconds(reads) if load.reads_apart else None,
            write_stall=log.longest_seconds(writes) if load.reads_apart else None,
        )

    def _warm_up(self, load: Load, seconds: int) -> None:
        start = self.recorder.now()
        output, _ = self._generate(*self.loader.invocation(load, seconds, self._seed()))
        self.recorder.mark(Mark(MarkKind.WARMUP, "warm-up", start, self.recorder.now()))
        self.loader.judged(load, output)

    def _seed(self) -> int:
        return self.seeds.randrange(1, 10**9)

    def _log(self, load: Load, invocation: Invocation) -> None:
        command = shlex.join(self.loader.generator.command(invocation))
        self.recorder.log("command", command, repeats=self.trial)
        for script in examined(self.loader.kept(load.scripts)):
            if script.sql:
                self.recorder.log("sql", f"-- {script.name}\n{script.sql}", repeats=script.sql)

    def _note_left_out(self, load: Load) -> None:
        whole = [each.statement for each in load.scripts if isinstance(each, SavedScript)]
        lost = [each for each in whole if each.name in self.loader.common.left_out]
        if load.replay:
            # A mix is of queries by its nature, but a replay stands for the whole traffic.
            never = load.replay.snapshot.never_run
            whole, lost = whole + never, lost + never
        if lost:
            self.results.note(LEFT_OUT_SHARE, share_of(lost, whole))
        if left_out := self.loader.common.left_out:
            self.results.note(LEFT_OUT_REASONS, left_out)

    def _note_errors(self, output: LoadOutput) -> None:
        # The most frequent comes first, and so is the last to be written.
        failed = {
            x.script: x.sqlstate for x in reversed(output.replay.errors if output.replay else ())
        }
        if errors := self.dataset.refusals | failed:
            self.results.note(STATEMENT_ERRORS, errors)

    def _generate(self, invocation: Invocation, route: Route) -> tuple[LoadOutput, LoadSeen]:
        rates: list[float] = []

        def add_points(tps: float, latency_ms: float | None) -> None:
            self.series.add_point(TPS_SERIES.name, tps)
            # A second in which no transaction ended has no latency, and pgbench prints zero.
            if tps and latency_ms:
                self.series.add_point(LATENCY_SERIES.name, latency_ms)

        def on_progress(line: ProgressLine) -> None:
            rates.append(line.tps)
            add_points(line.tps, line.latency_ms)
            if (replay := invocation.load.replay) and replay.speed and line.lag_ms is not None:
                self.series.add_point(LAG_SERIES.name, line.lag_ms)

        generator = self.loader.generator
        run = partial(run_reads_apart, generator) if invocation.load.reads_apart else generator.run
        output = run(invocation, route, on_progress, self.server.stop)
        seen = load_evidence(invocation, output, rates)
        self.commits.add_load(seen)
        # pgbench often ends just before its last progress line is due.
        if not rates and output.summary and output.summary.tps:
            add_points(output.summary.tps, output.summary.latency_ms)
        return output, seen

    def _running_totals(self, load: Load) -> tuple[Usage, StatementTotals]:
        """The server's totals, once the load's backends have handed theirs in."""
        server, totals = self.server, StatementTotals()
        with self.sampler.borrowed() as session:
            if not server.capabilities.pooler:
                wait_for_exit(
                    session, server.application_name, self.sessions.open_pids, server.stop
                )
            usage = read_usage(session, server.stop)
        if load.statements:
            with server.admin() as session:
                if server.sandbox:
                    session.attempt("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
                totals = read_totals(session, self.dataset.dbname)
        return usage, totals

    def _own_share(self, used: Usage, marks: Marks | None, events: TrialEvents) -> Usage:
        """Return the usage, with None for each total that may hold others' work or an event's."""
        others = self.beside.others_since(marks)
        shares_wal = others.may_have_written or self.beside.writers(events)
        # That nobody spilled is true of us too.
        shares_temp = (others.may_have_spilled or events.sessions) and used.temp
        return Usage(None if shares_wal else used.wal, None if shares_temp else used.temp)

    def _row_changes(self, load: Load) -> RowChanges | None:
        # A pooler's backends stay, and hand in their counts only later.
        if not (load.latencies and self.dataset.writes) or self.server.capabilities.pooler:
            return None
        with self.sampler.borrowed() as session:
            return RowChanges.read(session)

    def _rows_changed_since(self, before: RowChanges | None) -> int | None:
        if before is None:
            return None
        with self.sampler.borrowed() as session:
            wait_until_readable(session, self.server.stop)
            after = RowChanges.read(session)
        return after.rows_since(before) if after else None
