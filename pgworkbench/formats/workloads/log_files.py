"""A log file's entries, in one form for stderr, csvlog and jsonlog."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.workloads.log_entries import (
    WITH_TIME,
    WITHOUT_TIME,
    EntryParts,
    LogEntry,
    stderr_entries,
)
from pgworkbench.formats.workloads.log_text import LONGEST_ENTRY, LogText, peeked
from pgworkbench.formats.workloads.prefixes import (
    HAS_LEVEL,
    SECOND,
    STAMP,
    LineOrigin,
    LinePrefix,
)
from pgworkbench.formats.workloads.wrappers import unwrapped

# Its time, and further on its level and its SQLSTATE. A spreadsheet may change the separator.
_CSV_ROW = re.compile(
    rf'^"?{SECOND}\.\d+ [\w+:-]+"?([,;\t]).{{20,400}}?\1"?[A-Z]+"?\1"?[0-9A-Z]{{1,5}}"?\1', re.M
)
_ANOTHER_TIME = re.compile(rf"\d\.\d{{3}}\b|{SECOND}")
_JSON_LINE = re.compile(r'^\s*\{.*"error_severity"', re.M)
_CSV_COLUMNS, _ROWS_AT_ONCE, _LINES_LOOKED_AT = 23, 500, 2000


class _JsonEntry(msgspec.Struct, gc=False):
    """A line of jsonlog, or the `record` in which CloudNativePG has csvlog's columns."""

    error_severity: str = ""
    message: str = ""
    detail: str = ""
    context: str = ""
    session_id: str = ""
    application_name: str = ""
    timestamp: Any = ""
    user: str = ""
    dbname: str = ""
    statement: str = ""
    record: "_JsonEntry | None" = None
    log_time: str = ""
    user_name: str = ""
    database_name: str = ""
    query: str = ""


_decode = msgspec.json.Decoder(_JsonEntry).decode


class LogFile:
    """One log file. Making one reads its start. `prefix` is log_line_prefix, if that is known."""

    def __init__(self, path: Path, prefix: str | None = None) -> None:
        self.text, self.lines = LogText(path), 0
        head, _ = peeked(unwrapped(iter(LogText(path)), path.name))
        self.is_empty = not head.strip()
        self.origin: Callable[[Any], LineOrigin] = _structured_origin
        self._read: Callable[[Iterator[str]], Iterator[Sequence[LogEntry]]]
        # Whether its messages have a tab after each newline.
        self.is_indented = False
        self.destination = "stderr"
        if row := _CSV_ROW.search(head):
            self.destination, self._separator, self._read = "csvlog", row[1], self._csv_entries
        elif _JSON_LINE.search(head):
            self.destination, self._read = "jsonlog", lambda blocks: map(_json_entries, blocks)
        else:
            self._choose_pattern(head, prefix)
        first = list(islice(chain.from_iterable(self._read(iter([head]))), _LINES_LOOKED_AT))
        origin_of = cache(self.origin)
        origins = [(entry, origin_of(entry[2])) for entry in first if entry[2]]
        known = [(entry, origin) for entry, origin in origins if origin.level]
        strays = sum(1 for entry in first if entry[2] or entry[4]) - len(known)
        # pgbench's output can have a server's errors in it, but never its LOG lines.
        self.is_log = any(origin.level == "LOG" for _, origin in known) or len(known) > 2 * strays
        self.first_entry = known[0][0] if known else None
        self.began = next((e[0] + e[1] or o.second + o.fraction for e, o in known), "")

    def entries(self) -> Iterator[Sequence[LogEntry]]:
        """All entries, some at a time. `lines` counts the lines that they came from."""
        return self._read(self._counted(unwrapped(iter(self.text), self.text.path.name)))

    def _counted(self, blocks: Iterator[str]) -> Iterator[str]:
        for block in blocks:
            self.lines += block.count("\n")
            yield block

    def _choose_pattern(self, head: str, prefix: str | None) -> None:
        lines = head.split("\n", _LINES_LOOKED_AT)[:-1]
        prefixes = [line[: found.start()] for line in lines if (found := HAS_LEVEL.search(line))]
        led = [each for each in prefixes if _begins_with_its_time(each)]
        follows_time = 2 * len(led) > len(prefixes)
        pattern = WITH_TIME if follows_time else WITHOUT_TIME
        heads = [entry[2] for entry in pattern.findall("\n".join([*lines, ""])) if entry[2]]
        self.origin = LinePrefix(heads, prefix, follows_time=follows_time).read
        self._read, self.is_indented = partial(stderr_entries, pattern), True

    def _csv_entries(self, blocks: Iterator[str]) -> Iterator[Sequence[LogEntry]]:
        first, blocks = peeked(blocks)
        # A file that begins inside a quoted value would turn all quoting inside out.
        start = row.start() if (row := _CSV_ROW.search(first)) else 0
        entries: list[LogEntry] = [
            ("", "", "", "", line) for line in first[:start].split("\n")[:-1]
        ]

        def lines() -> Iterator[str]:
            for number, block in enumerate(blocks):
                yield from io.StringIO(block[start:] if number == 0 else block, newline="\n")

        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ENTRY))
        reader, before = csv.reader(lines(), delimiter=self._separator), 0
        try:
            for cells in reader:
                entries.append(_csv_entry(cells, reader.line_num - before))
                before = reader.line_num
                if len(entries) >= _ROWS_AT_ONCE:
                    yield entries
                    entries = []
        except csv.Error:
            message = f"{self.text.path.name} is no CSV after line {before:,}."
            raise InputError(message, "Check that the file is whole.") from None
        yield entries


def _begins_with_its_time(prefix: str) -> bool:
    """Whether the prefix begins with a time, and that cannot be its session's start."""
    first = STAMP.match(prefix)
    return bool(first and (first[2] or not _ANOTHER_TIME.search(prefix[first.end() :][:80])))


def _csv_entry(cells: list[str], lines: int) -> LogEntry:
    if len(cells) < _CSV_COLUMNS or cells[0][19:20] != ".":
        return "", "", "", "", ("\n" * (lines - 1) + "?" if any(cells) else "")
    stamp, head = cells[0], (cells[11], cells[5], cells[1], cells[2], cells[22], cells[0][24:])
    return (
        stamp[:19],
        stamp[19:23],
        head,
        cells[13],
        EntryParts(cells[14], cells[18], cells[19], lines),
    )


def _json_entries(block: str) -> list[LogEntry]:
    entries: list[LogEntry] = []
    for line in block.split("\n")[:-1]:
        try:
            each = _decode(line)
        except msgspec.DecodeError:
            entries.append(("", "", "", "", line))
            continue
        each = each.record or each
        stamp = each.log_time or str(each.timestamp)
        user, database = each.user or each.user_name, each.dbname or each.database_name
        # The operator's own lines have no severity.
        level = each.error_severity or "INFO"
        head = (level, each.session_id, user, database, each.application_name, stamp[24:])
        parts = EntryParts(each.detail, each.context, each.statement or each.query, 1)
        entries.append((stamp[:19], stamp[19:23], head, each.message, parts))
    return entries


def _structured_origin(head: Any) -> LineOrigin:
    return LineOrigin(*head)
