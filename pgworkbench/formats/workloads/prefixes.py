"""What a line's log_line_prefix says: by the setting if it is given, or else by its looks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pgworkbench.domain.errors import InputError

_LEVELS = (
    "LOG|DETAIL|ERROR|STATEMENT|HINT|CONTEXT|WARNING|FATAL|PANIC|NOTICE|INFO|DEBUG|QUERY|LOCATION"
    "|BACKTRACE"
)
HAS_LEVEL = re.compile(rf"(?:{_LEVELS}):  ")
_ENDS_IN_LEVEL = re.compile(rf"(.*?)({_LEVELS})", re.S)
SECOND = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_ZONE = r"(?: (?:[A-Z][A-Za-z]{1,4}?T|UTC|MSK|WIB|WITA|IST|[-+]\d\d(?::?\d\d)?))?"
STAMP = re.compile(rf"({SECOND})(\.\d+)?({_ZONE})")
_EPOCH = re.compile(r"(?<![\w.])(\d{10})(\.\d{3})(?!\d)")
_SESSION_ID = re.compile(r"(?<![\w.])[0-9a-f]{8}\.[0-9a-f]{1,8}(?![0-9a-f.])")
# Addresses and virtual transaction ids have numbers that are no process id.
_NO_PROCESS = re.compile(r"\d+(?:\.\d+){3}(?:\(\d+\))?|\d+/\d+")
_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_LABELS = {
    "user": "user|usr|username|user_name|role|u",
    "database": "db|database|dbname|d",
    "application": "app|application|application_name|appname|a",
}
_LABELLED = {
    field: re.compile(rf"\b(?:{labels})[=:] ?(\[unknown\]|.*?)(?=[,;|\]]| \w+[=:]| ?$)")
    for field, labels in _LABELS.items()
}
_USER_AT_DATABASE = re.compile(r"(\[unknown\]|[\w.$@-]*)@(\[unknown\]|[\w$-]*)(?:/([^\s:\]]+))?")
_ESCAPE = re.compile(r"%(-?\d*)(.?)")
_ESCAPES = {
    "m": rf"(?P<second>{SECOND})(?P<fraction>\.\d+)(?P<zone> [\w+:-]+?)",
    "t": rf"(?P<second>{SECOND})(?P<fraction>\.\d+)?(?P<zone> [\w+:-]+?)",
    "n": r"(?P<epoch>\d+)(?P<fraction>\.\d+)",
    "s": rf"{SECOND} [\w+:-]+?",
    "p": r"(?P<process>\d+)",
    "c": r"(?P<session>[0-9a-f]+\.[0-9a-f]+)",
    "u": r"(?P<user>.*?)",
    "d": r"(?P<database>.*?)",
    "a": r"(?P<application>.*?)",
    **dict.fromkeys("rhL", r"\S*?"),
    **dict.fromkeys("bi", r".*?"),
    **dict.fromkeys("lx", r"\d+"),
    "P": r"\d*",
    "Q": r"-?\d+",
    "v": r"(?:-?\d+/\d+)?",
    "e": r"[0-9A-Z]{5}",
    "%": "%",
}
_STAND_IN = "2000-01-01 00:00:00.000"


class LineOrigin(NamedTuple):
    """Who wrote a line, and at what level. What the log does not say is empty."""

    level: str
    session: str = ""
    user: str = ""
    database: str = ""
    application: str = ""
    zone: str = ""
    # The line's time, unless that is the first thing on it.
    second: str = ""
    fraction: str = ""


class LinePrefix:
    """Reads a line's head: its prefix and its level, less any time that the line begins with.

    `heads` are some of the file's, in order, and `setting` is log_line_prefix if the user gave it.
    """

    def __init__(self, heads: Sequence[str], setting: str | None, *, follows_time: bool) -> None:
        self._lead = _STAND_IN if follows_time else ""
        self._given = None if setting is None else _compiled(setting)
        prefixes = [found[1] for head in heads if (found := _ENDS_IN_LEVEL.fullmatch(head))]
        self._process = _process_place([self._lead + each for each in prefixes])
        if prefixes and self._given and not any(self.read(head).level for head in heads):
            raise InputError(
                f"No line of the log begins as log_line_prefix = '{setting}' would have it.",
                "Give it exactly as SHOW log_line_prefix does, or leave it out to have it found.",
            )

    def read(self, head: str) -> LineOrigin:
        """The line's origin. It has no level if the line is not the server's."""
        if not (found := _ENDS_IN_LEVEL.fullmatch(head)):
            return LineOrigin("")
        prefix, level = self._lead + found[1], found[2]
        if self._given:
            matched = self._given.fullmatch(prefix) or self._given.fullmatch(found[1])
            if not matched:
                return LineOrigin("")
            fields = {name: text for name, text in matched.groupdict().items() if text}
        else:
            fields = self._by_its_looks(prefix)
        if epoch := fields.get("epoch"):
            fields["second"] = f"{datetime.fromtimestamp(int(epoch), UTC):%Y-%m-%d %H:%M:%S}"
            fields["zone"] = "UTC"
        names = (fields.get(name, "").strip() for name in _LABELS)
        user, database, application = ("" if name == "[unknown]" else name for name in names)
        return LineOrigin(
            level,
            fields.get("session") or fields.get("process", ""),
            user,
            database,
            application,
            fields.get("zone", "").strip(),
            fields.get("second", ""),
            fields.get("fraction", ""),
        )

    def _by_its_looks(self, prefix: str) -> dict[str, str]:
        fields = {}
        if stamps := STAMP.findall(prefix):
            # Of two, the session's start is the one without milliseconds, or else the earlier.
            stamp = next((each for each in stamps if each[1]), max(stamps))
            fields["second"], fields["fraction"], fields["zone"] = stamp
        if not fields.get("fraction") and (epoch := _EPOCH.search(prefix)):
            fields["epoch"], fields["fraction"] = epoch.groups()
        rest = _without_times(prefix)
        if session := _SESSION_ID.search(rest):
            fields["session"] = session[0]
        elif self._process:
            fields["process"] = _numbers_in(rest).get(self._process, "")
        if "@" in rest and (named := _USER_AT_DATABASE.search(rest)):
            fields |= zip(_LABELS, named.groups(""), strict=True)
        for field, pattern in _LABELLED.items():
            if labelled := pattern.search(rest):
                fields[field] = labelled[1]
        return fields


def _compiled(setting: str) -> re.Pattern[str]:
    parts, closing, position = [], "", 0
    taken: set[str] = set()
    # A finer time is the one to use.
    finest = next((each for each in "mnt" if re.search(rf"%-?\d*{each}", setting)), "")
    for escape in _ESCAPE.finditer(setting := setting.rstrip()):
        parts.append(re.escape(setting[position : escape.start()]))
        (width, letter), position = escape.groups(), escape.end()
        pattern = _ESCAPES.get(letter, "")
        if letter in taken or (letter in "mnt" and letter != finest):
            pattern = re.sub(r"\?P<\w+>", "?:", pattern)
        taken.add(letter)
        if letter == "q":
            # Other processes than sessions end their prefix here.
            pattern, closing = "(?:", f"{closing})?"
        parts.append(f" *{pattern} *" if width else pattern)
    return re.compile("".join([*parts, re.escape(setting[position:]), closing, " *"]), re.S)


def _without_times(prefix: str) -> str:
    return _EPOCH.sub("", STAMP.sub("", prefix))


def _numbers_in(prefix: str) -> dict[tuple[str, str, int], str]:
    """The prefix's numbers, by the characters around each and how often those came before."""
    text, seen, found = _NO_PROCESS.sub("", prefix), Counter[tuple[str, str]](), {}
    for number in _NUMBER.finditer(text):
        around = text[number.start() - 1 : number.start()], text[number.end() : number.end() + 1]
        found[(*around, seen[around])] = number[0]
        seen[around] += 1
    return found


def _process_place(prefixes: Sequence[str]) -> tuple[str, str, int] | None:
    """Which of the prefixes' numbers is the process id."""
    lines = [_numbers_in(_without_times(each)) for each in prefixes]
    columns: defaultdict[tuple[str, str, int], list[str]] = defaultdict(list)
    for line in lines:
        for place, number in line.items():
            columns[place].append(number)
    # A transaction id, a query id and an SQLSTATE are often zero.
    places = [
        place
        for place, numbers in columns.items()
        if 2 * len(numbers) > len(lines) and all(n[0] != "0" and len(n) <= 10 for n in numbers)
    ]

    def counting(counter: tuple[str, str, int], other: tuple[str, str, int]) -> float:
        """How often the counter is one more than on the last line with the same other number."""
        last: dict[str, int] = {}
        steps = []
        for line in (each for each in lines if counter in each and other in each):
            if line[other] in last:
                steps.append(int(line[counter]) - last[line[other]])
            last[line[other]] = int(line[counter])
        return steps.count(1) / max(len(steps), 1)

    def likelihood(place: tuple[str, str, int]) -> tuple[float, bool, int]:
        share = max((counting(place, other) for other in places if other != place), default=0)
        # Process ids that follow one another count too, but less surely. In a tie, the first wins.
        if share > 0.5:
            return -share, place[0] == "[", 0
        return 0, place[0] == "[", len(set(columns[place]))

    return max(places, key=likelihood, default=None)
