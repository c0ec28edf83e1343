"""What `measure` is handed: `domain.instruments.Trial`, on a real server."""

import math
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

import msgspec

from pgworkbench.domain.errors import InvalidTrial, WorkbenchError
from pgworkbench.domain.events import Board
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.cluster import Cluster, Layout
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.readings import Memory, ScriptWork
from pgworkbench.domain.experiment.trial import Session
from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS, Metric
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import TrialRecord
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import TPS_SERIES, Mark, MarkKind, SeriesKind
from pgworkbench.domain.records.setting_origins import OF_THE_SOURCE, SettingOrigin
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.sql import Verbatim
from pgworkbench.domain.workload.load import Load, LoadResult
from pgworkbench.engine.data.analyzing import analyze
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.loader import load_evidence, load_result
from pgworkbench.engine.data.rare_writes import watching_for_writes
from pgworkbench.engine.data.sessions import CaseContext
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.run.server_run import Station
from pgworkbench.engine.sampling.evidence import ActivityCollector, CounterCollector
from pgworkbench.engine.sampling.limits import check_spill, guards
from pgworkbench.engine.sampling.machine import MachineCollector
from pgworkbench.engine.sampling.sampler import Sampler
from pgworkbench.engine.trial.programs import TrialTools
from pgworkbench.measure import tuples
from pgworkbench.measure.catalog.other_work import Marks, other_work
from pgworkbench.measure.catalog.settings import setting_origin
from pgworkbench.measure.catalog.usage import (
    RowChanges,
    Usage,
    read_usage,
    wait_for_counters,
    wait_for_exit,
)
from pgworkbench.measure.host.procfs import memory_of
from pgworkbench.measure.pgbench import examination
from pgworkbench.measure.pgbench.local import Invocation, PgbenchResult, Route
from pgworkbench.measure.pgbench.output import ProgressLine
from pgworkbench.measure.statements.times import StatementTotals, read_totals, times_between


class TrialContext(CaseContext):
    def __init__(
        self,
        station: Station,
        workspace: Dataset,
        cell: CaseSpec,
        slot: ScheduledTrial,
        index: int,
        seed: int,
    ) -> None:
        self._plan = station.site.venue.plan
        self._wanted = self._plan.settings(cell)
        super().__init__(station, workspace, cell, station.tuning.in_session(self._wanted))
        self._slot, self._index = slot, index
        # With the same numbers, a case would find in the cache what the one before it has read.
        self._seeds = Random(f"{seed} {slot.round} {slot.case}")
        self._values: dict[str, float] = {}
        self._parts: dict[str, dict[str, float]] = {}
        self._histograms: dict[str, Histogram] = {}
        self._notes: dict[str, Any] = {}
        self._warnings: list[Notice] = []
        self.evidence: dict[str, Any] = {
            "pooler": self.server.pooler,
            "local": self.server.local,
            "settings_read": bool(self._wanted),
        }
        self._load_statements = 0.0
        self._is_parallel = False
        self._step_began = time.perf_counter()
        self._counted = False
        # Why it is invalid, with the detail that its record leaves out.
        self.problem: WorkbenchError | None = None

    def measured(self) -> TrialRecord:
        self._start, invalid = self.recorder.now(), None
        try:
            if self._wanted:
                with closing(self.aside()) as session:
                    self.station.tuning.verify(self._wanted, session)
            if self.workspace.is_analyzed_for_each_trial:
                analyze(self)
            with watching_for_writes(self):
                self._measure()
        except InvalidTrial as error:
            invalid = Notice(error.code, error.message)
            self.problem = WorkbenchError(f"The trial is invalid. {error.message}", cause=error)
            self.recorder.problem(self.problem)
        self.site.stop.check()
        return TrialRecord(
            index=self._index,
            case=self._slot.case,
            round=self._slot.round,
            start=self._start,
            end=self.recorder.now(),
            values=self._values,
            parts=self._parts,
            histograms=self._histograms,
            notes=self._notes,
            evidence=msgspec.json.decode(msgspec.json.encode(self.evidence)),
            warnings=tuple(self._warnings),
            invalid=invalid,
        )

    def pgbench(self, load: Load) -> LoadResult:
        values = self.cell.values
        seconds = None if load.transactions else load.seconds or values[controls.DURATION]
        if seconds and (warmup := values.get(controls.WARMUP, 0)):
            start = self.recorder.now()
            invocation, route = self.loader.invocation(load, warmup, self._seed())
            raw = self._generate(invocation, route, [])
            self.recorder.mark(Mark(MarkKind.WARMUP, "warm-up", start, self.recorder.now()))
            self.loader.judged(load, raw)
        invocation, route = self.loader.invocation(load, seconds, self._seed())
        command = shlex.join(self.site.generator.command(invocation))
        self.recorder.log("command", command, repeats=(self._slot.case, self._slot.round))
        for script in load.scripts:
            if script.sql:
                self.recorder.log("sql", f"-- {script.name}\n{script.sql}", repeats=script.sql)
        usage, totals = self._spent(load)
        with self.watcher.borrowed() as sampler:
            marks = None if self.sandbox else Marks.read(sampler)
            # A pooler's backends stay, and hand in their counts only later.
            counts_rows = load.latencies and self.workspace.writes and not self.server.pooler
            changed = RowChanges.read(sampler) if counts_rows else None
        if "load" not in self.evidence:
            self.watcher.begin()
        ticks: list[float] = []
        raw = self._generate(invocation, route, ticks)
        self.evidence["load"] = load_evidence(invocation, raw, ticks)
        result = load_result(load, raw, self.loader.judged(load, raw))
        usage_after, totals_after = self._spent(load)
        used = usage_after.since(usage)
        check_spill(self.site, self.station.budget, (used.temp or 0) / result.transactions)
        statements = times_between(totals, totals_after)
        own = self._own_share(used, marks)
        return replace(
            result,
            wal_bytes=own.wal,
            temp_bytes=own.temp,
            statements=statements,
            most_rows_changed=self._changed_since(changed),
        )

    def record_load(self, result: LoadResult) -> None:
        self.record(TPS, result.tps)
        self.record(LATENCY, result.latency_ms)
        for part, script in result.scripts.items():
            self._histograms[part] = script.histogram
            for metric in (P50, P95, P99):
                self.record(metric, script.histogram.quantile_ms(metric.quantile or 0), part)
            if part:
                self.record(LATENCY, script.latency_ms, part)

    def plans(self, load: Load) -> dict[str, list[QueryPlan]]:
        found: dict[str, list[QueryPlan]] = {}
        for script in load.scripts:
            with self.loader.rehearsal(script, load.protocol) as rehearsal:
                found |= examination.plans(rehearsal, script.name)
        nodes = (node for plans in found.values() for plan in plans for node in plan.nodes)
        self._is_parallel |= any(node.label.startswith("Gather") for node in nodes)
        return found

    def work(self, load: Load) -> list[ScriptWork]:
        return [self._work(script, load, "before") for script in load.scripts]

    def lines_without_rows(self, load: Load) -> list[set[int]]:
        found = [set(each.lines_without_rows) for each in self.work(load)]
        for script, lines in zip(load.scripts, found, strict=True):
            # One script may read what another one writes.
            if lines and self.workspace.writes:
                lines &= set(self._work(script, load, "after").lines_without_rows)
        return found

    def digests(self, load: Load, *, count_only: bool) -> list[str]:
        found: list[str] = []
        for script in load.scripts:
            with self.loader.rehearsal(script, load.protocol) as rehearsal:
                found += examination.digests(rehearsal, count_only=count_only)
        return found

    def setting_origins(self) -> dict[str, SettingOrigin]:
        knobs, allowed = self.station.readiness.knobs, self.site.surroundings.allows_alter_system
        with self.site.admin() as session:
            found = {key: setting_origin(session, k.setting, allowed) for key, k in knobs.items()}
        for key, shown in self.workspace.overridden.items() if self.sandbox else ():
            found[key] = msgspec.structs.replace(found[key], source=OF_THE_SOURCE, shown=shown)
        return found

    def sample(self, done: int = 0) -> None:
        if done:
            self.live(TPS_SERIES.name, done / (time.perf_counter() - self._step_began))
        self.watcher.step()
        # Sampling is no part of the next step's time.
        self._step_began = time.perf_counter()

    def memory(self, session: Session) -> Memory:
        with self.watcher.borrowed() as sampler:
            procfs = self.site.procfs
            found = memory_of(procfs, sampler, [session.pid]) if procfs else []
        if not found:
            raise WorkbenchError(f"The memory of a backend on {self.site.name} could not be read.")
        return found[0]

    def dead_tuples(self, table: str) -> int:
        return tuples.dead_tuples(self.db, table, self._pgstattuple)

    def index_entries(self, index: str) -> int | None:
        return tuples.index_entries(self.db, index, self._pgstattuple)

    def next_xid(self) -> int:
        return tuples.next_xid(self.db)

    def record(self, metric: Metric, value: float | None, part: str = "") -> None:
        if value is not None and math.isfinite(value):
            where = self._parts.setdefault(metric.name, {}) if part else self._values
            where[part or metric.name] = float(value)

    def trace(self, kind: SeriesKind, x: float, y: float) -> None:
        self.recorder.sample(kind.name, self._slot.case, self._index, y, x)

    def note(self, key: str, value: object) -> None:
        self._notes[key] = msgspec.json.decode(msgspec.json.encode(value))

    def warn(self, code: str, message: str) -> None:
        self._warnings.append(Notice(code, message))

    def tell(self, error: WorkbenchError) -> None:
        self.recorder.problem(WorkbenchError(f"{self.site.name}: {error.message}", cause=error))

    def mark(self, label: str) -> None:
        self.recorder.mark(Mark(MarkKind.EVENT, label, self.recorder.now()))

    def show(self, table: Table) -> None:
        self.recorder.emit(Board(table))

    @contextmanager
    def disconnected(self) -> Iterator[None]:
        with self.watcher.paused(), super().disconnected():
            yield
        self.watcher.begin()

    def claim_cold(self) -> None:
        self.evidence["cold"] = True

    def cluster(self, layout: Layout) -> Cluster:
        from pgworkbench.engine.cluster import LocalCluster

        return LocalCluster(self, layout)

    @cached_property
    def tools(self) -> TrialTools:
        return TrialTools(self, self.watcher)

    def live(self, name: str, value: float) -> None:
        """Add a point to a live series."""
        self._counted |= name == TPS_SERIES.name
        self.recorder.sample(name, self._slot.case, self._index, value)

    @cached_property
    def _pgstattuple(self) -> Verbatim | None:
        # Creating an extension on a production server would be a change for little gain.
        creatable = self.server.superuser and not self.site.production
        there = "pgstattuple" in self.server.installed_extensions
        return self.extension("pgstattuple") if there or creatable else None

    def _measure(self) -> None:
        probes = guards(self.station.budget)
        probes += [ActivityCollector(), CounterCollector(self._most_commits), MachineCollector()]
        with Sampler(self.workspace, self.recorder, probes, self.live) as self.watcher:
            self.watcher.begin()
            start = self._step_began = time.perf_counter()
            try:
                readings = self._plan.experiment.measure(self)
            except InvalidTrial:
                self.evidence |= self.watcher.end()
                raise
            statements = sum(session.statements for session in self.sessions)
            if statements and not self._counted:
                # In autocommit each statement is a transaction.
                self.live(TPS_SERIES.name, statements / (time.perf_counter() - start))
            self.watcher.step()
            self.evidence |= self.watcher.end()
        for metric, value in readings.items():
            self.record(metric, value)

    def _work(self, script: Script, load: Load, moment: str) -> ScriptWork:
        def examined() -> ScriptWork:
            with self.loader.rehearsal(script, load.protocol) as rehearsal:
                return examination.work(rehearsal, writes=self.workspace.writes)

        return self.site.venue.once((self._slot.case, script.name, moment), examined)

    def _seed(self) -> int:
        return self._seeds.randrange(1, 10**9)

    def _own_share(self, used: Usage, marks: Marks | None) -> Usage:
        """Where others' work may be in a total, there is no figure."""
        if self.sandbox:
            return used
        with self.watcher.borrowed() as sampler:
            ours, writes = self.site.application_name, self.workspace.writes
            others = other_work(sampler, marks, ours, we_wrote=writes)
        if others.may_have_written or others.may_have_spilled:
            message = "Others used the server, so WAL or temporary files are not shown as ours."
            self.recorder.log("info", message, repeats=message)
        # That nobody spilled is true of us too.
        spilled = None if others.may_have_spilled and used.temp else used.temp
        return Usage(None if others.may_have_written else used.wal, spilled)

    def _changed_since(self, before: RowChanges | None) -> int | None:
        if before is None:
            return None
        with self.watcher.borrowed() as sampler:
            wait_for_counters(sampler, self.site.stop)
            after = RowChanges.read(sampler)
        return after.rows_since(before) if after else None

    def _most_commits(self) -> int | None:
        """Only a load's can be told: the experiment's own statements may commit in a loop, and
        each parallel worker commits several times as it starts."""
        if not self._load_statements or self._is_parallel:
            return None
        own = sum(session.statements for session in self.sessions)
        # Counters that come late may hold a trial before this one, and the sampler commits too.
        return round(3 * self._load_statements + own + 100 * (self.recorder.now() - self._start))

    def _spent(self, load: Load) -> tuple[Usage, StatementTotals]:
        """The server's running totals, once pgbench's backends have handed theirs in."""
        site, totals = self.site, StatementTotals()
        with self.watcher.borrowed() as sampler:
            if not site.can.pooler:
                ours = [each.pid for each in self.sessions if not each.connection.closed]
                wait_for_exit(sampler, site.application_name, ours, site.stop)
            usage = read_usage(sampler, site.stop)
        if load.statements:
            with site.admin() as session:
                if site.sandbox:
                    session.attempt("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
                totals = read_totals(session, self.workspace.dbname)
        return usage, totals

    def _generate(self, invocation: Invocation, route: Route, ticks: list[float]) -> PgbenchResult:
        def on_tick(tick: ProgressLine) -> None:
            ticks.append(tick.tps)
            self.live(TPS_SERIES.name, tick.tps)

        raw = self.site.generator.run(invocation, route, on_tick, self.site.stop)
        seen = load_evidence(invocation, raw, ticks)
        self._load_statements += (seen.transactions + seen.failed + seen.clients) * seen.round_trips
        # pgbench often ends just before its last progress line is due.
        if not ticks and raw.summary and raw.summary.tps:
            self.live(TPS_SERIES.name, raw.summary.tps)
        return raw
