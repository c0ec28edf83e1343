"""What a report says, whichever way it is marked up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench import __version__
from pgworkbench.analysis.report import method, tables
from pgworkbench.analysis.report.headline import headline
from pgworkbench.analysis.report.listings import SqlListing, given_listings, logged_listings
from pgworkbench.analysis.report.ticket import (
    Decision,
    Regression,
    decision,
    has_ticket,
    not_tested,
    regressions,
)
from pgworkbench.analysis.report.timeline import report_charts
from pgworkbench.domain.records.charts import Chart, PlanChart
from pgworkbench.domain.records.outcome import STATEMENTS_LEFT_OUT, Advice
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import plural, some_of
from pgworkbench.experiments.catalog import EXPERIMENTS

# Of a ticket: the exceptions on its first page and in its appendix, its pictures, and the rows of
# a table on its first page.
_FIRST_EXCEPTIONS, _MOST_EXCEPTIONS, _MOST_PICTURES, _MOST_ROWS = 4, 50, 4, 8


@dataclass(frozen=True)
class Picture:
    """A chart in a report. `file` is the name that the PNG gets beside a Markdown report."""

    file: str
    title: str
    alt: str
    png: bytes


@dataclass(frozen=True)
class Appendix:
    """What few readers need, and so comes last."""

    tables: Sequence[Table]
    pictures: Sequence[Picture]
    # What the app ran around the user's own SQL.
    listings: Sequence[SqlListing]


@dataclass(frozen=True)
class Ticket:
    """The page that opens a report on a workload's statements. All else is its appendix."""

    decision: Decision
    regressions: Sequence[Regression]
    # A sentence on those that the first page has no room for.
    rest: str
    not_tested: Sequence[str]

    @property
    def first(self) -> Sequence[Regression]:
        return self.regressions[:_FIRST_EXCEPTIONS]


@dataclass(frozen=True, kw_only=True)
class Report:
    """The content of a run's report in the order of reading, ready for a template."""

    title: str
    byline: str
    # The headline, or else the title.
    heading: str
    # The title and the question, unless the heading has said them.
    subheadings: Sequence[str]
    answer: str
    # Set for a run that did not complete.
    caveat: str
    notes: str
    ticket: Ticket | None
    tables: Sequence[Table]
    picture: Picture | None
    doubts: Sequence[str]
    checks: str
    advice: Sequence[Advice]
    published: str
    listings: Sequence[SqlListing]
    # Whether the listings are from the log, which has only the first turns of a loop.
    is_from_log: bool
    method: Table
    # What a repeat needs that no command can give it.
    own_servers: Sequence[str]
    command: str
    experiment_file: str
    appendix: Appendix
    colophon: str


def report_tables(run: Run) -> list[Table]:
    """Every table that a report has, those of the answer first; none is empty."""
    of_method = (method.method_table(run, EXPERIMENTS), *_tables_of_method(run))
    return [*tables.result_tables(run), *of_method]


def pictured_charts(run: Run) -> Sequence[Chart]:
    """The charts that a report has as pictures. A ticket has few, and its plans as text."""
    charts = report_charts(run)
    if not has_ticket(run):
        return charts
    own = charts[: len(run.outcome.charts)]
    return [chart for chart in own if not isinstance(chart, PlanChart)][:_MOST_PICTURES]


def report_of(run: Run, pictures: Sequence[Picture], *, masked: bool) -> Report:
    """The report of a run, whose main chart is the first of `pictures`."""
    header, spec, outcome = run.header, run.spec, run.outcome
    versions = f"PostgreSQL {', '.join(header.versions)}" if header.versions else ""
    facts = (f"{header.started:%Y-%m-%d %H:%M %Z}".strip(), header.experiment, versions)
    heading = headline(run) or header.title
    question = header.title if header.title.startswith(spec.question) else spec.question
    unfinished = f"This run is marked {header.status}: it shows only the trials that had finished."
    results = tables.result_tables(run)
    ticket = _ticket(run) if has_ticket(run) else None
    answering = _beside_a_ticket(run) if ticket else _answering(run, results)
    given, logged = given_listings(run, EXPERIMENTS), logged_listings(run)
    colophon = f"Measured with pgworkbench {spec.app_version or __version__}."
    if masked:
        colophon += " Hosts and role names are masked."
    return Report(
        title=header.title,
        byline=" · ".join(filter(None, facts)),
        heading=heading,
        subheadings=list(dict.fromkeys([heading, header.title, question]))[1:],
        answer=outcome.conclusion,
        caveat="" if header.status is Status.COMPLETED else unfinished,
        notes=header.notes,
        ticket=ticket,
        tables=answering,
        picture=pictures[0] if pictures else None,
        doubts=_doubts(run, has_ticket=ticket is not None),
        checks=method.checks_summary(run),
        advice=outcome.advice,
        published=method.publication_for(run),
        listings=given or logged,
        is_from_log=not given,
        method=method.method_table(run, EXPERIMENTS, with_sql=False),
        own_servers=[
            f"{server.name} is not a sandbox: the figures are for PostgreSQL {server.version}, "
            "with the data and the settings that it had then."
            for server in spec.servers
            if not server.sandbox
        ],
        command=spec.command,
        experiment_file=spec.experiment_file,
        appendix=Appendix(
            tables=[*(each for each in results if each not in answering), *_tables_of_method(run)],
            pictures=pictures[1:],
            listings=logged if given else (),
        ),
        colophon=colophon,
    )


def _ticket(run: Run) -> Ticket:
    found = run.by_statement
    names = list(
        dict.fromkeys(found.statement_of(r).name for r in found.results if r.is_regression)
    )
    others = names[_FIRST_EXCEPTIONS:]
    rest = f"The appendix has {plural(len(others), 'more exception')}: {some_of(others, 10)}."
    return Ticket(
        decision(run), regressions(run, _MOST_EXCEPTIONS), rest if others else "", not_tested(run)
    )


def _beside_a_ticket(run: Run) -> list[Table]:
    """The short tables of the answer, such as the effect of each setting."""
    return [
        table for table in run.outcome.tables if table.leads and 0 < len(table.rows) <= _MOST_ROWS
    ]


def _answering(run: Run, results: Sequence[Table]) -> list[Table]:
    """The tables that the answer rests on: those that lead, or else the verdicts or figures."""
    if leading := [table for table in results if table.leads]:
        return leading
    comparisons = tables.comparisons_table(run)
    return [comparisons] if comparisons.rows else list(results[:1])


def _doubts(run: Run, *, has_ticket: bool) -> list[str]:
    if has_ticket:
        # It says itself what was left out, and has no live chart that could lack a series.
        return [each.message for each in run.outcome.warnings if each.code != STATEMENTS_LEFT_OUT]
    labels = {kind.name: kind.label for kind in run.spec.series}
    unread = (
        f"{labels.get(name, name)} was not available: {reason}"
        for name, reason in run.unavailable.items()
    )
    return [*(warning.message for warning in run.outcome.warnings), *unread]


def _tables_of_method(run: Run) -> list[Table]:
    return [table for table in (method.checks_table(run), method.settings_table(run)) if table.rows]
