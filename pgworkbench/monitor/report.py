"""What a recording has found, for the page and as a run for the library."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from pgworkbench import __version__
from pgworkbench.analysis.report.timeline import timeline_charts
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.records.charts import BarChart, Bars, Scale
from pgworkbench.domain.records.outcome import Notice, Outcome
from pgworkbench.domain.records.runs import SERVER, Axis, Run, RunHeader, RunSpec, Status
from pgworkbench.domain.records.series import TPS_SERIES, SeriesKind
from pgworkbench.domain.records.servers import Profile, ServerInfo, Target
from pgworkbench.domain.records.tables import Column
from pgworkbench.domain.table_text import cell_text
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.measure.statements.read_only_session import Identity
from pgworkbench.monitor.history import MonitorSummary
from pgworkbench.monitor.observer import SIZE, TEXTS, TRANSACTIONS
from pgworkbench.monitor.statements import CountedStatement, Order, labels, ranked
from pgworkbench.monitor.storage import Catalog, Relation
from pgworkbench.monitor.tables import (
    catalogs_table,
    pools_table,
    relations_table,
    share,
    stored_statements_table,
    traffic_table,
    waits_table,
)
from pgworkbench.sql.literals import without_comments

EXPERIMENT = "monitor"
_LISTED, _CHARTED, _NAMED = 25, 10, 3
_COUNT, _BYTES, _MS = Unit.COUNT, Unit.BYTES, Unit.MILLISECONDS


@dataclass(frozen=True)
class MonitoredServer:
    """What is being watched, and since when."""

    profile: Profile
    identity: Identity
    kinds: tuple[SeriesKind, ...]
    started: datetime


@dataclass(frozen=True)
class MonitorReport:
    """What a recording has found on a server so far.

    `trouble` says why the server cannot be reached just now.
    """

    subject: MonitoredServer
    findings: MonitorSummary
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
        return {part: problems[part].storable for part in (TRANSACTIONS, SIZE) if part in problems}

    @property
    def blind_spot(self) -> WorkbenchError | None:
        if self.subject.identity.sees_all:
            return None
        message = "This role sees the waits and statements of its own sessions only."
        return WorkbenchError(message, f"To see all: {self.subject.identity.grant}")

    @property
    def missing_texts(self) -> WorkbenchError | None:
        if (cause := self.findings.problems.get(TEXTS)) is None:
            return None
        if all(each.text for each in self.findings.statements):
            return None
        message = f"{cause.message} A row without a text may also be a BEGIN, or monitoring."
        return WorkbenchError(message, cause.hint, cause=cause)

    @property
    def all_statements_ms(self) -> float:
        return sum(each.total_ms for each in self.findings.statements)

    def top(self, order: Order = Order.TOTAL) -> list[CountedStatement]:
        return ranked(self.findings.statements, order, _LISTED)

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
            stored_statements_table(self.top(), self.all_statements_ms),
            waits_table(findings.waits),
            relations_table(findings.relations),
            catalogs_table(findings.catalogs),
            pools_table(findings.pools or ()),
            traffic_table(findings.traffic),
        )
        errors = [
            self.blind_spot,
            *(findings.problems | {TEXTS: self.missing_texts}).values(),
            locked_sizes([*findings.relations, *findings.catalogs]),
        ]
        problems = dict.fromkeys(error.storable for error in errors if error)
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
            percent = cell_text(
                share(top[0].total_ms, self.all_statements_ms), Column("", Unit.PERCENT)
            )
            text += f" The costliest statement took {percent} of the time of all that were seen."
        return text

    def _bar_charts(self) -> list[BarChart]:
        top = self.top()[:_CHARTED]
        names = labels((without_comments(each.text) for each in top), tail=50)
        statements = [(name, each.total_ms) for name, each in zip(names, top, strict=True)]
        relations = [
            (each.name, float(each.size.bytes))
            for each in self.findings.relations
            if not each.size.partial
        ]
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


def locked_sizes(listed: Sequence[Relation | Catalog]) -> WorkbenchError | None:
    """An error that names the sizes which a lock kept from being measured, if any."""
    if not (names := [each.name for each in listed if not each.size.exact]):
        return None
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return WorkbenchError(
        f"Another session's lock hides the size of {', '.join(names[:_NAMED])}{more}.",
        "≈ marks the last size measured, or the planner's; > marks that of the parts not locked.",
    )
