"""Telling logs from SQL files, and handing each kind to its reader."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.workloads import WorkloadSource
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.texts import storable
from pgworkbench.domain.units import some_of
from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.log_files import LogFile
from pgworkbench.formats.workloads.logging_advice import TURN_ON
from pgworkbench.formats.workloads.logs import NoStatements, ReadWorkload, read_logs
from pgworkbench.formats.workloads.sql_files import read_sql_files
from pgworkbench.library.captures import CaptureWriter

MOST_FILES = 20_000
_WHAT_WE_READ = (
    "A workload is read from PostgreSQL's logs (stderr, csvlog or jsonlog), or from files whose "
    "names end in .sql."
)


def is_workload_file(path: Path) -> bool:
    """Whether it is a server's log, an SQL file or a folder."""
    return path.is_dir() or _is_sql(path) or is_server_log(path)


def is_server_log(path: Path) -> bool:
    with suppress(InputError):
        return path.is_file() and LogFile(path).is_log
    return False


def read_workload(
    paths: Sequence[Path],
    wanted: LogFilter,
    prefix: str | None,
    writer: CaptureWriter,
    stop: Stop,
    progress: ReportProgress,
) -> tuple[WorkloadSource, ReadWorkload]:
    sql, logs, skipped = list[tuple[Path, bool]](), list[LogFile](), list[str]()
    for path, is_in_folder in _files(paths):
        stop.check()
        if _is_sql(path):
            sql.append((path, is_in_folder))
        elif (file := LogFile(path, prefix)).is_log or file.is_empty:
            logs += [] if file.is_empty else [file]
        elif is_in_folder:
            skipped.append(storable(path.name))
        else:
            raise InputError(f"{path} is neither a server's log nor an SQL file.", _WHAT_WE_READ)
    if sql and logs:
        raise InputError("There are both logs and SQL files.", "Import them as two workloads.")
    if sql:
        if wanted != LogFilter() or prefix is not None:
            raise InputError("A filter and a prefix are for logs.", "Leave them out for SQL files.")
        source, found = WorkloadSource.FILES, read_sql_files(sql, writer, stop)
    elif logs:
        source, found = WorkloadSource.LOG, read_logs(logs, wanted, writer, stop, progress)
    elif any(path.is_dir() for path in paths):
        raise InputError(
            f"{some_of([str(each) for each in paths])} has no log or SQL.", _WHAT_WE_READ
        )
    else:
        raise NoStatements(f"{some_of([each.name for each in paths])} is empty.", TURN_ON)
    if skipped:
        notice = Notice(
            "files-skipped", f"Neither a log nor SQL, and not read: {some_of(skipped)}."
        )
        found = replace(found, warnings=(notice, *found.warnings))
    return source, found


def _is_sql(path: Path) -> bool:
    return ".sql" in [suffix.lower() for suffix in path.suffixes[-2:]]


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file once, with whether it was found in a folder."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        for each in path.rglob("*") if path.is_dir() else [path]:
            is_hidden = any(part.startswith(".") for part in each.relative_to(path).parts)
            if each is path or (each.is_file() and not is_hidden):
                found.setdefault(each.resolve(), (each, each is not path))
            if len(found) > MOST_FILES:
                raise InputError(f"{path} has over {MOST_FILES:,} files.", "Name a smaller folder.")
    return iter(sorted(found.values()))
