"""Reading why pgbench failed. It runs in the C locale, so its own words are always English."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from pgworkbench.domain.errors import sentence
from pgworkbench.sql.passwords import without_passwords

_REFUSED = re.compile(
    r"script (?P<script>\d+) aborted in command (?P<command>\d+) query \d+: (?:\S+:  )?(?P<said>.*)"
)
_ABORTED = re.compile(r"aborted in command (?P<command>\d+) \(\w+\) of script (?P<script>\d+)")
_UNREADABLE = re.compile(r"script(?P<script>\d+)\.sql:(?P<line>\d+): (?P<said>.*)")
_OWN_STATUSES = (0, 1, 2)
_OWN_ERROR = re.compile(r"pgbench: (?:error|fatal): (.*)")
# pgbench goes on after a statement could not be prepared, and then misses it by this name.
_PREPARED_NAME = re.compile(r"\bP\d*_\d+\b")
_NOT_PREPARED = re.compile(r"(?:pgbench: error: \S+|ERROR):  (?P<said>.*)")


@dataclass(frozen=True)
class Failure:
    """pgbench's first error. Where a script is at fault, `said` can quote the user's rows."""

    said: str
    script: int | None = None
    # Counted from 0, and the line within it from 1.
    command: int | None = None
    line_in_command: int = 1
    # Of the script's text, when pgbench could not read it.
    line_in_text: int | None = None
    refused_by_server: bool = False


def first_failure(lines: Sequence[str], status: int) -> Failure:
    own = [found[1] for line in lines if (found := _OWN_ERROR.search(line))]
    # Any other status is a crash or a kill, of which its lines say nothing.
    said_last = lines if status in _OWN_STATUSES else ()
    first = next(iter(own or said_last), f"the pgbench process ended with status {status}")
    for index, line in enumerate(lines):
        if found := _REFUSED.search(line):
            return _refused(found, lines[:index], lines[index + 1 :])
        if found := _ABORTED.search(line):
            return Failure(_sentence(first), int(found["script"]), int(found["command"]))
        if found := _UNREADABLE.search(line):
            said = _sentence(found["said"])
            return Failure(said, int(found["script"]), line_in_text=int(found["line"]))
    return Failure(_sentence(first))


def _refused(found: re.Match[str], before: Sequence[str], after: Sequence[str]) -> Failure:
    said = found["said"]
    if _PREPARED_NAME.search(said):
        for index, line in enumerate(before):
            if cause := _NOT_PREPARED.match(line):
                said, after = cause["said"], before[index + 1 :]
                break
    # libpq labels the further parts of an error itself.
    rest = "\n".join(takewhile(lambda line: not _OWN_ERROR.search(line), after))
    within = re.search(r"^LINE (\d+):", rest, re.MULTILINE)
    parts = [said, *re.findall(r"^(?:DETAIL|HINT):  (.*)", rest, re.MULTILINE)]
    return Failure(
        " ".join(map(_sentence, parts)),
        int(found["script"]),
        int(found["command"]),
        int(within[1]) if within else 1,
        refused_by_server=True,
    )


def _sentence(text: str) -> str:
    return sentence(without_passwords(text))
