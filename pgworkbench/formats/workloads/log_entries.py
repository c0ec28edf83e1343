"""The one form of an entry for all of a log's formats, and finding the entries of stderr."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple


class EntryParts(NamedTuple):
    """What belongs to an entry beside its message. In stderr, each is an entry as well."""

    detail: str = ""
    context: str = ""
    statement: str = ""
    lines: int = 1


# The time's whole second and its fraction, the head, the message, and the entry's other parts. A
# head is what `LogFile.origin` takes. A line that is no entry has none, and comes last.
LogEntry = tuple[str, str, Any, str, EntryParts | str]

# With a third character to leave out, `re` looks each one up in a table, which is twice as quick.
_UP_TO_A_COLON = r"[^:\n\0]*+"
# It ends at the first colon that has a capital before it, and two spaces after it.
_HEAD = rf"((?!\t){_UP_TO_A_COLON}(?::(?!(?<=[A-Z]:)  ){_UP_TO_A_COLON})*):  "
_HEAD_AND_MESSAGE = rf"{_HEAD}(?:[0-9A-Z]{{5}}: |)(.*+(?:\n++\t.*+)*)"
# The clock checks the digits, once for each second.
WITH_TIME = re.compile(rf"(?:(....-..-.. ..:..:..)(\.[0-9]++|){_HEAD_AND_MESSAGE}|(.*))\n")
WITHOUT_TIME = re.compile(rf"(?:()(){_HEAD_AND_MESSAGE}|(.*))\n")
_PARTS = ("DETAIL", "HINT", "QUERY", "CONTEXT", "LOCATION", "BACKTRACE", "STATEMENT")
_NO_PARTS = EntryParts()
# More lines than this are not the parts of one entry.
_MOST_PARTS = 20


def stderr_entries(pattern: re.Pattern[str], blocks: Iterator[str]) -> Iterator[list[LogEntry]]:
    """The entries, some at a time, and each together with the lines that are its parts."""
    held: list[LogEntry] = []
    for block in blocks:
        entries = held + pattern.findall(block)
        heads = set(map(itemgetter(2), entries))
        if any(head.endswith(("ERROR", "CONTEXT", "STATEMENT")) for head in heads):
            _copy_parts_to_their_entries(entries)
        last = _owner_of(entries, len(entries) - 1)
        held = entries[last:]
        yield entries[:last]
    yield held


def _copy_parts_to_their_entries(entries: list[LogEntry]) -> None:
    for place, (_, _, head, message, _) in enumerate(entries):
        if not head.endswith(("DETAIL", "CONTEXT", "STATEMENT")):
            continue
        second, fraction, owner, said, parts = entries[at := _owner_of(entries, place)]
        # The values of a call are taken from their own line, which is quicker.
        if not owner or (head.endswith("DETAIL") and not owner.endswith("ERROR")):
            continue
        text = message.replace("\n\t", "\n")
        detail, context, statement, _ = parts if isinstance(parts, EntryParts) else _NO_PARTS
        parts = EntryParts(
            text if head.endswith("DETAIL") else detail,
            text if head.endswith("CONTEXT") else context,
            text if head.endswith("STATEMENT") else statement,
            1 + said.count("\n"),
        )
        entries[at] = second, fraction, owner, said, parts


def _owner_of(entries: list[LogEntry], place: int) -> int:
    """The place of the entry that the line at `place` is, or is a part of."""
    for at in range(place, max(place - _MOST_PARTS, -1), -1):
        _, _, head, _, stray = entries[at]
        if not head.endswith(_PARTS) and (head or stray):
            return at
    return place
