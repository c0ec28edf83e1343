"""Bringing results into the library."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msgspec import structs

from pgworkbench.analysis.report.outcome import imported_outcome
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress, quiet
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.stop import Stop
from pgworkbench.formats.bundle import is_bundle, read_bundle
from pgworkbench.formats.imports.csv_columns import CsvChoice, roles_of
from pgworkbench.formats.imports.detect import (
    FIRST_ROWS,
    FileFormat,
    by_invocation,
    identified,
    read_run,
    table_of,
)
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.formats.workloads.reading import is_server_log
from pgworkbench.library.redaction import redacted
from pgworkbench.library.versions import Arrival, Standing
from pgworkbench.workbench.runs import Runs

_PREVIEW_CELLS = 4
_NOTICES = {
    Standing.NEW: "",
    Standing.SAME: "Run {run} is in the library already.",
    Standing.NEWER: "Run {run} was updated to the bundle's newer version.",
    Standing.OLDER: "Run {run} stays as it is: the bundle holds an older version of it.",
    Standing.DIVERGED: (
        "Run {beside} and the bundle each have measurements that the other lacks, so both are "
        "kept. The bundle's version is run {run}."
    ),
}


@dataclass(frozen=True)
class TablePreview:
    """A table's columns with their first different values, and the roles that are not in doubt."""

    columns: Mapping[str, tuple[str, ...]]
    choice: CsvChoice
    in_doubt: tuple[str, ...]


class Imports:
    """Previews and imports other tools' results, and bundles."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def add(
        self,
        sources: Sequence[ImportSource],
        choices: Mapping[ImportSource, CsvChoice] | None = None,
        stop: Stop | None = None,
        progress: ReportProgress = quiet,
    ) -> list[Arrival]:
        """Store one run for each source, or none at all if any is bad or `stop` comes first.

        A known bundle keeps its id. The logs of one pgbench's threads give one run together.
        """
        groups, stop, runs = by_invocation(sources), stop or Stop(), []
        for done, group in enumerate(groups):
            progress(f"Reading {group[0].name}", done / len(groups) if groups[1:] else None)
            runs.append(self.read(group, (choices or {}).get(group[0])))
            stop.check()
        return self._runs.store.receive(*runs)

    def read(self, sources: Sequence[ImportSource], choice: CsvChoice | None = None) -> Run:
        """The run that an import would store."""
        if sources[0].path and _is_bundle(sources[0]):
            return redacted(read_bundle(sources[0].path))
        _refuse_a_workload(sources[0])
        run = read_run(sources, choice)
        outcome = imported_outcome(run)
        header = structs.replace(
            run.header, conclusion=outcome.conclusion, headline=outcome.headline
        )
        return replace(run, header=header, outcome=outcome)

    def previews(self, sources: Sequence[ImportSource]) -> dict[ImportSource, TablePreview]:
        """A preview of each source that is a table, and so needs a choice of columns."""
        found = ((source, *identified(source)) for source in sources if not _is_bundle(source))
        return {source: _preview(read) for source, kind, read in found if kind is FileFormat.TABLE}

    def preview(self, source: ImportSource, separator: str = "") -> TablePreview:
        return _preview(source.loaded(), separator)


def _preview(source: ImportSource, separator: str = "") -> TablePreview:
    table, _ = table_of(source, separator, FIRST_ROWS)
    roles = roles_of(table, CsvChoice())
    return TablePreview(
        {c.name: tuple(islice(dict.fromkeys(c.sample), _PREVIEW_CELLS)) for c in table.columns},
        CsvChoice(
            values=tuple(column.name for column in roles.values),
            factors=tuple(column.name for column in roles.factors),
            time=roles.time.name if roles.time else "",
            repeats=tuple(column.name for column in roles.repeats),
            separator=separator,
        ),
        tuple(column.name for column in roles.in_doubt),
    )


def notice_of(arrival: Arrival) -> str:
    """What happened to a run that the library had in some version; empty for a new one."""
    return _NOTICES[arrival.standing].format(run=arrival.run_id, beside=arrival.beside)


def _is_bundle(source: ImportSource) -> bool:
    return source.path is not None and source.path.is_file() and is_bundle(source.path)


def _refuse_a_workload(source: ImportSource) -> None:
    if source.path and is_server_log(source.path):
        raise InputError(
            f"{source.name} is a server's log, which holds a workload and no results.",
            f"Read it with `pgworkbench workloads import {shlex.quote(source.name)} --name NAME`.",
        )
