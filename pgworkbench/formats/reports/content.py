"""What a report says, whichever way it is marked up."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench import __version__
from pgworkbench.analysis.report import method, tables
from pgworkbench.domain.records.outcome import Advice, Check, Notice
from pgworkbench.domain.records.runs import Run, Status
from pgworkbench.domain.records.tables import Table


@dataclass(frozen=True)
class Picture:
    """A chart in a report. `file` is the name that the PNG gets beside a Markdown report."""

    file: str
    alt: str
    png: bytes


@dataclass(frozen=True)
class Report:
    """The content of a run's report, ready for a template."""

    title: str
    # Empty where the title is the question.
    question: str
    answer: str
    published: str
    byline: str
    # Set for a run that did not complete.
    caveat: str
    notes: str
    warnings: Sequence[Notice]
    pictures: Sequence[Picture]
    tables: Sequence[Table]
    advice: Sequence[Advice]
    checks: Sequence[Check]
    method: Table
    settings: Table
    unavailable: Sequence[str]
    command: str
    experiment_file: str
    colophon: str


def report_of(run: Run, pictures: Sequence[Picture], *, masked: bool) -> Report:
    header, spec = run.header, run.spec
    versions = f"PostgreSQL {', '.join(header.versions)}" if header.versions else ""
    facts = (f"{header.started:%Y-%m-%d %H:%M %Z}".strip(), header.experiment, versions)
    labels = {kind.name: kind.label for kind in spec.series}
    unfinished = f"This run is marked {header.status}: it shows only the trials that had finished."
    colophon = f"Measured with pgworkbench {spec.app_version or __version__}."
    if masked:
        colophon += " Hosts and role names are masked."
    return Report(
        title=header.title,
        question="" if spec.question == header.title else spec.question,
        answer=run.outcome.conclusion,
        published=run.outcome.published,
        byline=" · ".join(filter(None, facts)),
        caveat="" if header.status is Status.COMPLETED else unfinished,
        notes=header.notes,
        warnings=run.outcome.warnings,
        pictures=pictures,
        tables=tables.result_tables(run),
        advice=run.outcome.advice,
        checks=run.outcome.checks,
        method=method.method_table(run),
        settings=method.settings_table(run),
        unavailable=[
            f"{labels.get(name, name)} was not available: {reason}"
            for name, reason in run.unavailable.items()
        ],
        command=spec.command,
        experiment_file=spec.experiment_file,
        colophon=colophon,
    )
