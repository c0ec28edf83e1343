"""What a recording has found, as tables for the page and as a run for the library."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from pgworkbench import __version__
from pgworkbench.analysis.timeline import timeline_charts
from pgworkbench.domain.charts import BarChart, Bars, Scale
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.outcome import Notice, Outcome, Table
from pgworkbench.domain.runs import SERVER, Axis, Run, RunHeader, RunSpec, Status
from pgworkbench.domain.series import TPS_SERIES, SeriesKind
from pgworkbench.domain.servers import Profile, ServerInfo, Target
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.measure.monitor import ACTIVITY, SIZE
from pgworkbench.measure.monitor_history import Findings
from pgworkbench.measure.monitor_session import Identity
from pgworkbench.measure.monitor_statements import Order, Statement, ranked
from pgworkbench.sql.literals import without_comments

EXPERIMENT = "monitor"
_LISTED, _CHARTED = 25, 10
_COUNT, _BYTES, _MS = Unit.COUNT, Unit.BYTES, Unit.MILLISECONDS


@dataclass(frozen=True)
class Subject:
    """What is being watched, and since when."""

    profile: Profile
    identity: Identity
    kinds: tuple[SeriesKind, ...]
    started: datetime


@dataclass(frozen=True)
class Report:
    """`trouble` says why the server cannot be reached just now."""

    subject: Subject
    findings: Findings
    trouble: WorkbenchError | None

    @property
    def spec(self) -> RunSpec:
        profile, identity = self.subject.profile, self.subject.identity
        server = ServerInfo(
            name=profile.name,
            sandbox=False,
            version=identity.version,
            host=profile.options.get("host", ""),
            port=profile.options.get("port", ""),
            database=identity.database,
            role=identity.role,
            label=profile.label,
        )
        return RunSpec(
            experiment=EXPERIMENT,
            question="What is this server doing?",
            axes=(Axis(SERVER, "Server", (profile.name,)),),
            cases=({SERVER: profile.name},),
            metrics=(),
            series=self.subject.kinds,
            targets=(Target("server", profile.name),),
            servers=(server,),
            app_version=__version__,
        )

    @property
    def unavailable(self) -> dict[str, str]:
        problems = self.findings.problems
        parts = {TPS_SERIES.name: ACTIVITY, SIZE: SIZE}
        return {name: problems[part].storable for name, part in parts.items() if part in problems}

    @property
    def blind_spot(self) -> WorkbenchError | None:
        if self.subject.identity.sees_all:
            return None
        message = "This role sees the waits and statements of its own sessions only."
        return WorkbenchError(message, f"To see all: {self.subject.identity.grant}")

    def top(self, order: Order = Order.TOTAL) -> list[Statement]:
        return ranked(self.findings.statements, order, _LISTED)

    def statements_table(self, statements: Sequence[Statement]) -> Table:
        whole = sum(each.total_ms for each in self.findings.statements)
        rows = tuple(
            (
                each.text,
                format_value(each.total_ms, _MS),
                _share(each.total_ms, whole),
                format_value(each.calls, _COUNT),
                format_value(each.mean_ms, _MS),
                format_value(each.io_bytes, _BYTES),
            )
            for each in statements
        )
        columns = ("Statement", "Total time", "Share", "Calls", "Mean time", "I/O")
        return Table("Top statements", columns, rows)

    def waits_table(self) -> Table:
        waits = self.findings.waits
        whole = sum(mean for _, mean in waits)
        rows = tuple(
            (name, format_value(mean, _COUNT), _share(mean, whole)) for name, mean in waits
        )
        return Table("Waits", ("Waiting for", "Sessions, on average", "Share"), rows)

    def relations_table(self) -> Table:
        rows = tuple(
            (
                each.name,
                "index" if each.is_index else "table",
                ("≈ " if each.estimated else "") + format_value(each.size, _BYTES),
            )
            for each in self.findings.relations
        )
        return Table("Biggest tables and indexes", ("Name", "Kind", "Size"), rows)

    def catalogs_table(self) -> Table:
        rows = tuple(
            (
                each.name,
                format_value(each.size, _BYTES),
                format_value(each.live, _COUNT),
                format_value(each.dead, _COUNT),
                _dead_share(each.dead, each.live),
                f"{each.vacuumed.astimezone():%Y-%m-%d %H:%M}" if each.vacuumed else "–",
            )
            for each in self.findings.catalogs
        )
        columns = ("Catalog", "Size", "Live rows (estimate)", "Dead rows", "Dead", "Last vacuum")
        return Table("Catalog bloat", columns, rows)

    def pools_table(self) -> Table:
        rows = tuple(
            (
                pool.database,
                pool.user,
                pool.mode,
                *map(str, (pool.clients, pool.waiting, pool.servers_active, pool.servers_idle)),
                format_value(pool.longest_wait, Unit.SECONDS),
            )
            for pool in self.findings.pools or ()
        )
        columns = ("Database", "User", "Mode", "Clients", "Waiting", "Servers busy", "Servers idle")
        return Table("PgBouncer pools", (*columns, "Longest wait"), rows)

    def traffic_table(self) -> Table:
        rows = tuple(
            (
                each.database,
                format_value(each.transactions_per_second, Unit.PER_SECOND),
                format_value(each.queries_per_second, Unit.PER_SECOND),
                *(
                    "–" if ms is None else format_value(ms, _MS)
                    for ms in (each.query_ms, each.wait_ms)
                ),
            )
            for each in self.findings.traffic
        )
        columns = ("Database", "Transactions", "Queries", "Mean query", "Wait per transaction")
        return Table("PgBouncer statistics", columns, rows)

    def as_run(self) -> Run:
        findings, spec, subject = self.findings, self.spec, self.subject
        end = max((float(series.x[-1]) for series in findings.series), default=0)
        start = min((float(series.x[0]) for series in findings.series), default=0)
        header = RunHeader(
            id=0,
            uid=uuid.uuid4().hex,
            experiment=EXPERIMENT,
            title=f"Recording of {subject.profile.name}",
            status=Status.COMPLETED,
            started=subject.started,
            finished=subject.started + timedelta(seconds=end),
            conclusion=self._conclusion(end - start),
            servers=(subject.profile.name,),
            versions=tuple(filter(None, [subject.identity.version])),
        )
        run = Run(
            header=header,
            spec=spec,
            series=findings.series,
            marks=findings.marks,
            unavailable=self.unavailable,
        )
        tables = (
            self.statements_table(self.top()),
            self.waits_table(),
            self.relations_table(),
            self.catalogs_table(),
            self.pools_table(),
            self.traffic_table(),
        )
        errors = filter(None, [self.blind_spot, *findings.problems.values()])
        problems = dict.fromkeys(error.storable for error in errors)
        outcome = Outcome(
            conclusion=header.conclusion,
            charts=(*timeline_charts(run)[:1], *self._bar_charts()),
            tables=tuple(table for table in tables if table.rows),
            warnings=tuple(Notice("not-available", text) for text in problems),
        )
        return replace(run, outcome=outcome)

    def _conclusion(self, seconds: float) -> str:
        span = format_value(seconds, Unit.SECONDS)
        rates = [series.y for series in self.findings.series if series.name == TPS_SERIES.name]
        if not rates:
            return f"The recording of {span} holds no transaction rate."
        every = np.concatenate(rates)
        mean, peak = (format_value(float(value), _COUNT) for value in (every.mean(), every.max()))
        text = (
            f"Over {span} the server averaged {mean} transactions a second, and peaked at {peak}."
        )
        if top := self.top():
            share = _share(top[0].total_ms, sum(each.total_ms for each in self.findings.statements))
            text += f" The costliest statement took {share} of the time of all that were seen."
        return text

    def _bar_charts(self) -> list[BarChart]:
        statements = [
            (" ".join(without_comments(each.text).split())[:70], each.total_ms)
            for each in self.top()
        ]
        relations = [(each.name, float(each.size)) for each in self.findings.relations]
        return [
            BarChart(
                name=name,
                title=title,
                categories=tuple(text for text, _ in bars[:_CHARTED]),
                series=(Bars(name=scale.label, values=tuple(v for _, v in bars[:_CHARTED])),),
                y=scale,
            )
            for name, title, scale, bars in (
                ("statements", "Top statements", Scale("Total time", _MS), statements),
                ("relations", "Biggest tables and indexes", Scale("Size", _BYTES), relations),
            )
            if bars
        ]


def _share(part: float, whole: float) -> str:
    return format_value(round(100 * part / whole, 1), Unit.PERCENT) if whole else "–"


def _dead_share(dead: int | None, live: int | None) -> str:
    return "–" if dead is None or live is None else _share(dead, dead + live)
