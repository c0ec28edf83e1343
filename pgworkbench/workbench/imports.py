"""Bringing results into the library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from pgworkbench.analysis.outcome import imported_outcome
from pgworkbench.domain.runs import Run
from pgworkbench.formats.bundle import is_bundle, read_bundle
from pgworkbench.formats.imports.csv_columns import CsvChoice, completed
from pgworkbench.formats.imports.detect import Kind, by_invocation, kind_of, read_run, table_of
from pgworkbench.formats.imports.source import Source
from pgworkbench.library.redaction import redacted
from pgworkbench.library.versions import Arrival, Standing
from pgworkbench.workbench.runs import Runs

_PREVIEW_ROWS = 50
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
    """A table's first rows, and the roles that its columns get unless the user says otherwise."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    choice: CsvChoice


class Imports:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def add(
        self,
        sources: Sequence[Source],
        choices: Mapping[Source, CsvChoice] | None = None,
        *,
        join_threads: bool = False,
    ) -> list[Arrival]:
        """One run for each source, or none at all if any is bad. A known bundle keeps its id."""
        groups = by_invocation(sources) if join_threads else [[source] for source in sources]
        runs = [self.read(group, (choices or {}).get(group[0])) for group in groups]
        return self._runs.store.receive(*runs)

    def read(self, sources: Sequence[Source], choice: CsvChoice | None = None) -> Run:
        """The run that an import would store."""
        if sources[0].path and _is_bundle(sources[0]):
            return redacted(read_bundle(sources[0].path))
        run = read_run(sources, choice)
        outcome = imported_outcome(run)
        header = structs.replace(run.header, conclusion=outcome.conclusion)
        return replace(run, header=header, outcome=outcome)

    def previews(self, sources: Sequence[Source]) -> dict[Source, TablePreview]:
        """Of those sources that are tables, and so need a choice of columns."""
        tables = (s for s in sources if not _is_bundle(s) and kind_of(s) is Kind.TABLE)
        return {source: self.preview(source) for source in tables}

    def preview(self, source: Source, separator: str = "") -> TablePreview:
        table = table_of(source, separator)
        rows = tuple(tuple(row) for _, row in table.rows[:_PREVIEW_ROWS])
        return TablePreview(table.columns, rows, completed(CsvChoice(separator=separator), table))


def notice_of(arrival: Arrival) -> str:
    """What happened to a run that the library had in some version; empty for a new one."""
    return _NOTICES[arrival.standing].format(run=arrival.run_id, beside=arrival.beside)


def _is_bundle(source: Source) -> bool:
    return source.path is not None and source.path.is_file() and is_bundle(source.path)
