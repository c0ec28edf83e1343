"""The invocations in pgbench's output, each with what it shows of how it was started."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pgworkbench.formats.imports.prefixes import by_writer
from pgworkbench.measure.pgbench_output import Summary, parse_summaries

_FIRST_LINE = "transaction type:"
_KNOWN = re.compile(rf"{_FIRST_LINE}|number of clients: \d|tps = [\d.]+ \((?:in|ex|with)")
_LINE = re.compile(
    r"(transaction type|scaling factor|partition method|partitions|query mode|duration"
    r"|(?:maximum )?number of [a-z ]+|latency (?:average|stddev)|rate limit schedule lag"
    r"|(?:initial|average) connection time|tps)(?::| =) *(.*)"
)
_LATENCY_LIMIT = re.compile(r"number of transactions above the ([\d.]+ ms) latency limit")
_SCRIPT = re.compile(r"SQL script \d+: (.*)|- weight(?::| =) (\d+)")
_COMMAND = re.compile(r"(?:.{0,200}?[$#>%+] +)?((?:\S+ +){0,9}?\S*pgbench(?:\.exe)? +[-\w].*)")
# Redirections, and the options that change only what is printed.
_NO_DIFFERENCE = re.compile(
    r" +(?:\d?[>|&;].*|(?:-P|--progress|--log-prefix|--random-seed|--aggregate-interval)[ =]*\S+"
    r"|(?:-l|-r|--log|--progress-timestamp|--report-\S+)(?= |$))"
)
_HEADING = re.compile(
    r"(?:#+|={2,}|-{2,}|\*{2,}) *(\w.*?)[ #=*:-]*|(?!statement lat|script stat)(\w[^:]*):"
)
# A command that changes what is measured from there on.
_CHANGE = re.compile(r"[$#>%] .*\b(?:(?:alter|create|drop) [a-z]|export PG)", re.IGNORECASE)
_REPEAT = re.compile(
    r"\b(?:run|round|trial|iteration|repeat|attempt|pass)[ #]*\d+(?: ?(?:/|of) ?\d+)?", re.I
)
_LONGEST_LINE = 2000


@dataclass
class Printed:
    """What stands in and above one summary. `lines` has the summary's values by their labels."""

    writer: str = ""
    heading: str = ""
    command: str = ""
    lines: dict[str, str] = field(default_factory=dict)
    scripts: list[str] = field(default_factory=list)
    latency_limit: str = ""

    def ends_before(self, label: str, value: str) -> bool:
        if label == "tps" and "(excluding" in value:
            return "(including connections" not in self.lines.get("tps", "(including connections")
        return label in ("transaction type", *self.lines) or "tps" in self.lines


def invocations(lines: Sequence[str]) -> Iterator[tuple[Summary, Printed]]:
    for writer, own in by_writer(lines, _KNOWN).items():
        reader = _Reader(writer)
        mended = [each for line in own for each in reader.read(line.strip())]
        yield from zip(parse_summaries(mended), reader.found, strict=True)


class _Reader:
    """Passes lines on, with a first line for each summary that was copied without one."""

    def __init__(self, writer: str) -> None:
        self.found: list[Printed] = []
        self._writer = writer
        self._heading = self._command = ""
        self._open: Printed | None = None

    def read(self, line: str) -> Iterator[str]:
        if entry := _LINE.match(line):
            label, value = entry.groups()
            if not self._open or self._open.ends_before(label, value):
                self._open = Printed(self._writer, self._heading, self._command)
                self.found.append(self._open)
                self._command = ""
                if not line.startswith(_FIRST_LINE):
                    yield _FIRST_LINE
            self._open.lines.setdefault("tps excluding" if "(excluding" in value else label, value)
        elif len(line) < _LONGEST_LINE and not line.startswith("progress:"):
            self._note(line)
        yield line

    def _note(self, line: str) -> None:
        if self._open and (limit := _LATENCY_LIMIT.match(line)):
            self._open.latency_limit = limit[1]
        elif self._open and (script := _SCRIPT.match(line)):
            self._open.scripts.append(f" + {script[1]}" if script[1] else f"@{script[2]}")
        elif line.startswith(("pgbench (", "starting vacuum")):
            self._open = None
        elif "pgbench" in line and (command := _COMMAND.fullmatch(line)):
            self._command, self._open = " ".join(_NO_DIFFERENCE.sub("", command[1]).split()), None
        elif _CHANGE.search(line):
            self._heading = line
        elif len(line) <= 80 and (found := _HEADING.fullmatch(line)):
            # "Run 2" begins no new section.
            words = _REPEAT.sub("", found[1] or found[2]).strip(" ,:-")
            # A single # may be root's prompt, and so stays.
            if words:
                self._heading = f"# {words}" if line.startswith("# ") else words
