"""A workload from a server's logs: reading the files in turn, and saying what is amiss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.progress import ReportProgress
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.workloads import LineCounts, StatementKind, WorkloadStatement
from pgworkbench.domain.stop import Stop
from pgworkbench.domain.units import Unit, format_value, plural, some_of
from pgworkbench.domain.workload.saved import IN_A_MIX, PARTIAL_LOG
from pgworkbench.formats.workloads.call_recorder import CallRecorder
from pgworkbench.formats.workloads.log_clock import LogFilter
from pgworkbench.formats.workloads.log_entries import LogEntry
from pgworkbench.formats.workloads.log_files import LogFile
from pgworkbench.formats.workloads.log_reader import FILTERED, LogReader
from pgworkbench.formats.workloads.logging_advice import TURN_ON
from pgworkbench.formats.workloads.statement_table import StatementTable, ranked
from pgworkbench.library.captures import CaptureWriter
from pgworkbench.sql.logged_values import logged_values
from pgworkbench.sql.parser import fingerprint

LARGEST_LOG = 20 * 1024**3
SEVERAL_DATABASES = "several-databases"
# With every statement logged, some parse, bind or BEGIN is quicker than this.
_QUICK_MS = 1.0
_SECOND = len("2026-01-31 09:00:00")


class NoStatements(InputError):
    """A log of a server that does not log its statements."""


@dataclass(frozen=True, kw_only=True)
class ReadWorkload:
    """What was found in some files."""

    statements: tuple[WorkloadStatement, ...]
    lines: LineCounts
    warnings: tuple[Notice, ...]
    sessions: int = 0
    connections: int = 0
    seconds: float | None = None


def read_logs(
    files: Sequence[LogFile],
    wanted: LogFilter,
    writer: CaptureWriter,
    stop: Stop,
    progress: ReportProgress,
) -> ReadWorkload:
    table = StatementTable()
    recorder = CallRecorder(table, writer)
    reader = LogReader(table, recorder, wanted)
    size = sum(file.text.path.stat().st_size for file in files)
    _check_size(size)
    ordered, earlier = list[LogFile](), 0
    for file in _each_once(files, reader):
        ordered.append(file)
        reader.sessions.forget_heads()
        for entries in _without_a_cut_end(file, reader):
            stop.check()
            reader.read(file, entries)
            _check_size(done := earlier + file.text.characters)
            step = f"Reading {file.text.path.name} · {format_value(done, Unit.BYTES)}"
            # A packed file's size says little about its text.
            progress(step, done / size if done <= size else None)
        earlier += file.text.characters
    reader.finish()
    calls = reader.calls
    is_timed = calls.shortest_ms < float("inf")
    is_slow_only = is_timed and calls.shortest_ms >= _QUICK_MS and not calls.has_untimed
    connections = recorder.finish(is_complete=not is_slow_only)
    used = (each for each in table.by_id.values() if each.calls)
    statements = ranked(each.record(is_timed=is_timed) for each in used)
    _check_has_statements(reader, statements, wanted)
    ignored, total = reader.ignored.total(), sum(file.lines for file in ordered)
    warnings = list(_about_the_files(ordered, reader))
    read = set(ordered)
    if copies := [file.text.path.name for file in files if file not in read]:
        message = f"Left out as a copy of another file, or as its other format: {some_of(copies)}."
        warnings.append(Notice("files-repeated", message))
    warnings += _about_the_capture(reader, recorder, is_slow_only)
    warnings += _about_the_statements(statements)
    return ReadWorkload(
        statements=statements,
        lines=LineCounts(
            total - ignored - reader.unread, ignored, reader.unread, dict(reader.ignored)
        ),
        warnings=tuple(warnings),
        sessions=recorder.sessions,
        connections=connections,
        seconds=round(recorder.ended - recorder.began, 3) if reader.has_times else None,
    )


def _each_once(files: Sequence[LogFile], reader: LogReader) -> Iterator[LogFile]:
    """The files to read, by the time at which they begin. Read each before taking the next.

    Of two copies of one, the longer is read. A server can write each entry to several destinations,
    which show by files whose times overlap: only the first of those is read.
    """
    by_start: dict[object, LogFile] = {}
    for file in sorted(files, key=lambda each: -each.text.path.stat().st_size):
        by_start.setdefault((file.destination, file.first_entry) if file.began else file, file)
    repeated, last_read = set[str](), ""
    # Within a second, csvlog and jsonlog go first: they always have sessions and milliseconds.
    for file in sorted(by_start.values(), key=_place_in_order):
        is_another = last_read not in ("", file.destination)
        if is_another and file.began and file.began[:_SECOND] <= reader.last_second:
            repeated.add(file.destination)
        if file.destination not in repeated:
            calls = reader.calls.logged
            yield file
            last_read = file.destination if reader.calls.logged > calls else last_read


def _place_in_order(file: LogFile) -> tuple[object, ...]:
    return file.began[:_SECOND], file.destination == "stderr", file.began, file.text.path.name


def _without_a_cut_end(file: LogFile, reader: LogReader) -> Iterator[Sequence[LogEntry]]:
    """The file's entries, less a last one that was cut in the middle of its SQL or its values."""
    for entries, following in pairwise(chain(file.entries(), [None])):
        assert entries is not None
        if following is None and entries and file.is_indented and file.text.lacks_last_newline:
            message = entries[-1][3]
            text = message.partition(": ")[2].removeprefix("duration: ")
            sql = text.partition(": ")[2] if message.startswith("duration: ") else text
            if entries[-1][2] and not _is_whole(message, sql):
                reader.unread += 1 + message.count("\n")
                entries = entries[:-1]
        yield entries


def _is_whole(message: str, sql: str) -> bool:
    if message.lower().startswith("parameters: "):
        return logged_values(message.partition(": ")[2]) is not None
    has_sql = message.startswith(("statement", "execute", "duration: ")) and "plan:" not in message
    return not has_sql or fingerprint(sql) is not None


def _check_size(size: int) -> None:
    if size > LARGEST_LOG:
        raise InputError(
            f"The logs have over {format_value(LARGEST_LOG, Unit.BYTES)}, which is the limit.",
            "Import fewer files: a busy hour says as much as a day.",
        )


def _check_has_statements(
    reader: LogReader, statements: Sequence[WorkloadStatement], wanted: LogFilter
) -> None:
    if reader.calls.logged and any(s.kind in IN_A_MIX and s.calls > s.failed for s in statements):
        return
    asked = {"database": wanted.database, "user": wanted.user, "application": wanted.application}
    for (field, name), seen in zip(asked.items(), reader.sessions.names, strict=True):
        if name and not seen:
            raise InputError(
                f"The log does not say which {field} a statement is of.",
                f"Leave the {field} out. If its lines do name it, give their log_line_prefix.",
            )
        if name and name not in seen:
            message = f'The log has no statement of the {field} "{name}".'
            raise InputError(
                message, f"It has: {some_of([each for each, _ in seen.most_common()])}."
            )
    if reader.ignored[FILTERED]:
        raise InputError("No query of the log is within the filter.", "Widen it, or leave it out.")
    if reader.looks_translated:
        raise InputError(
            "The log's messages are not in English, so its statements cannot be told apart.",
            "Set lc_messages = 'C', which needs only a reload, and log again.",
        )
    raise NoStatements("The log holds no queries: the server does not log them.", TURN_ON)


def _about_the_files(files: Sequence[LogFile], reader: LogReader) -> Iterator[Notice]:
    if reader.unread:
        yield Notice(
            "lines-unread",
            f"{plural(reader.unread, 'line')} could not be read as the server's: a title, a line "
            "that was cut, or another program's output.",
        )
    if stray := sum(file.text.stray_bytes for file in files):
        yield Notice("not-utf8", f"{plural(stray, 'byte')} outside UTF-8 were read as Latin-1.")
    if reader.looks_translated:
        yield Notice(
            "translated", "Some statements are left out, since lc_messages is not English."
        )


def _about_the_capture(
    reader: LogReader, recorder: CallRecorder, is_slow_only: bool
) -> Iterator[Notice]:
    if is_slow_only or reader.calls.has_plans:
        shortest = format_value(reader.calls.shortest_ms, Unit.MILLISECONDS)
        lead = f"No statement took less than {shortest}, so this looks like a log of slow ones."
        yield Notice(
            PARTIAL_LOG,
            f"{lead if is_slow_only else 'Some calls are known only from auto_explain.'} Such a "
            "log leaves calls out, and has no whole transactions: its weights are not your "
            "traffic's. Set log_min_duration_statement = 0 to log all.",
        )
    elif reader.calls.has_untimed and not reader.calls.has_untimed_reads:
        yield Notice(
            PARTIAL_LOG,
            "This looks like a log of writes alone, as log_statement = mod makes it. Such a log "
            "lacks reads, COMMIT and ROLLBACK, so a replay commits what was rolled back. Set "
            "log_min_duration_statement = 0 to log all.",
        )
    if not reader.sessions.has_ids:
        yield Notice(
            "no-sessions",
            "The lines name no process, so a replay runs all calls in one session. Put %p in "
            "log_line_prefix.",
        )
    if not reader.has_times:
        yield Notice("no-times", "The lines have no time, so a replay makes no pauses.")
    elif not reader.has_fractions:
        yield Notice(
            "whole-seconds",
            "The log's times are whole seconds, so a replay spreads each second's calls evenly.",
        )
    if recorder.lacking_begin and not is_slow_only:
        sessions = plural(len(recorder.lacking_begin), "session")
        message = f"The log begins inside a transaction of {sessions}. A replay opens one for each."
        yield Notice("begins-in-transaction", message)
    if recorder.cut_values:
        yield Notice(
            "values-cut",
            f"{plural(recorder.cut_values, 'value')} may have been cut by the server. A mix "
            "prefers whole ones, and a replay sends them cut. Set log_parameter_max_length = -1.",
        )
    if recorder.lacking_values:
        yield Notice(
            "values-missing",
            f"The log lacks the values of {plural(recorder.lacking_values, 'call')}, which a "
            "replay leaves out. Values need log_parameter_max_length = -1, a log_error_verbosity "
            "other than terse and, for a call that fails, log_parameter_max_length_on_error = -1.",
        )


def _about_the_statements(statements: Sequence[WorkloadStatement]) -> Iterator[Notice]:
    if never := [each for each in statements if each.kind is StatementKind.OTHER]:
        yield never_run(never)
    work = (each for each in statements if each.kind in IN_A_MIX)
    if len(databases := sorted({name for each in work for name in each.databases})) > 1:
        yield Notice(
            SEVERAL_DATABASES,
            f"It has statements of several databases ({some_of(databases)}), and a run has one. "
            "Import one database at a time.",
        )


def never_run(statements: Sequence[WorkloadStatement]) -> Notice:
    names = some_of([each.name for each in statements])
    return Notice(
        "never-run",
        f"Only queries, changes of rows, transaction control and settings are run. That leaves out "
        f"{plural(sum(each.calls for each in statements), 'call')}: {names}.",
    )
