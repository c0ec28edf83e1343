"""Tells what a file is from its content, and hands it to its reader."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Run
from pgworkbench.formats.imports import pgbench, pgbench_logs, pidstat
from pgworkbench.formats.imports.csv_columns import CsvChoice
from pgworkbench.formats.imports.csv_results import read_table, settled_roles
from pgworkbench.formats.imports.csv_summaries import summary_rows
from pgworkbench.formats.imports.csv_table import CsvTable, find_table
from pgworkbench.formats.imports.reading import MOST_TRIALS, ImportedFile, as_run, check_trials
from pgworkbench.formats.imports.source import ImportSource

WHAT_WE_READ = (
    "pgworkbench reads pgbench's output, its transaction and aggregate logs, "
    "the output of pidstat -r, CSV tables of numbers, and .pgwb bundles."
)
# Enough of a table to tell that it has too many trials, whatever else stands between them.
FIRST_ROWS = 2 * MOST_TRIALS


class FileFormat(StrEnum):
    """The kinds of text file that can be imported."""

    PGBENCH = "pgbench"
    TRANSACTION_LOG = "transaction log"
    AGGREGATE_LOG = "aggregate log"
    PIDSTAT = "pidstat"
    # Whatever is none of the others may still be a table.
    TABLE = "table"


def identified(source: ImportSource) -> tuple[FileFormat, ImportSource]:
    """The source's kind, and the source with its text in memory unless it is a log to stream."""
    if kind := _kind_of_log(source):
        return kind, source
    source = source.loaded()
    if kind := _kind_of_log(source):
        return kind, source
    # A summary may follow any amount of other output.
    if pgbench.has_summary(text := source.text()):
        return FileFormat.PGBENCH, source
    if pidstat.is_pidstat(source.head()):
        return FileFormat.PIDSTAT, source
    return FileFormat.PGBENCH if pgbench.is_pgbench_output(text) else FileFormat.TABLE, source


def read_run(sources: Sequence[ImportSource], choice: CsvChoice | None = None) -> Run:
    """The run in one source, or in the logs that one invocation's threads wrote."""
    return as_run(_reading(sources, choice or CsvChoice()), sources[0].name)


def table_of(
    source: ImportSource, separator: str = "", most_rows: int | None = None
) -> tuple[CsvTable, list[int]]:
    """The table without its rows of totals and averages, and the lines that those were in."""
    text = source.text()
    if not (table := find_table(text, source.name, separator, most_rows)):
        problem = "holds no result that can be imported" if text.strip() else "is empty"
        raise InputError(f"{source.name} {problem}.", WHAT_WE_READ)
    summaries = summary_rows(table)
    if not summaries.any() or summaries.all():
        return table, []
    return table.only(~summaries), table.lines[summaries].tolist()


def by_invocation(sources: Sequence[ImportSource]) -> list[list[ImportSource]]:
    """The sources one by one, but the logs of one invocation's threads together."""
    groups = {source: [source] for source in sources}
    by_path = {source.path: source for source in sources}
    for source in list(groups):
        if (path := pgbench_logs.first_thread(source)) and (first := by_path.get(path)) in groups:
            kind = _kind_of_log(source)
            if first and kind and kind is _kind_of_log(first):
                groups[first] += groups.pop(source)
    return list(groups.values())


def _kind_of_log(source: ImportSource) -> FileFormat | None:
    head = source.head()
    if pgbench_logs.is_transaction_log(head):
        return FileFormat.TRANSACTION_LOG
    return FileFormat.AGGREGATE_LOG if pgbench_logs.is_aggregate_log(head) else None


def _reading(sources: Sequence[ImportSource], choice: CsvChoice) -> ImportedFile:
    kind, source = identified(sources[0])
    match kind:
        case FileFormat.TRANSACTION_LOG:
            return pgbench_logs.read_transaction_log([source, *sources[1:]])
        case FileFormat.AGGREGATE_LOG:
            return pgbench_logs.read_aggregate_log([source, *sources[1:]])
        case FileFormat.PGBENCH:
            return pgbench.read_pgbench_output(source.text(), source.name)
        case FileFormat.PIDSTAT:
            return pidstat.read_pidstat(source.text(), source.name)
    table, summaries = table_of(source, choice.separator, FIRST_ROWS)
    if not table.whole:
        if clock := settled_roles(table, choice).time:
            choice = replace(choice, time=clock.name)
        else:
            check_trials(len(table.lines), source.name)
        table, summaries = table_of(source, choice.separator)
    del source  # Its text is as large as the table.
    return read_table(table, choice, summaries)
