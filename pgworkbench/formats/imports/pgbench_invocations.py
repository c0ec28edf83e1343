"""The invocations in pgbench's output, each with what it shows of how it was started."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pgworkbench.formats.imports.pgbench_text import in_force, news_in
from pgworkbench.formats.imports.prefixes import by_writer
from pgworkbench.loadgen.pgbench.output import parse_summaries
from pgworkbench.loadgen.summary import Summary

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
    r" +(?:\d?[>|&;](?!.*pgbench ).*"
    r"|(?:-P|--progress|--log-prefix|--random-seed|--aggregate-interval)[ =]*\S+"
    r"|(?:-l|-r|--log|--progress-timestamp|--report-\S+)(?= |$))"
)
# Without a prompt or an option, "Running pgbench with jit on" is no command.
_TYPED = re.compile(r"[$#>%+] | -\w")
_LONGEST_LINE = 2000


@dataclass
class Printed:
    """What stands in and above one summary. `lines` has the summary's values by their labels."""

    writer: str = ""
    text: tuple[str, ...] = ()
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
        reader = _InvocationReader(writer)
        mended = [each for line in own for each in reader.read(line.strip())]
        yield from zip(parse_summaries(mended), reader.found, strict=True)


class _InvocationReader:
    """Passes lines on, with a first line for each summary that was copied without one."""

    def __init__(self, writer: str) -> None:
        self.found: list[Printed] = []
        self._writer = writer
        self._command = ""
        # Whether pgbench has printed nothing since the command.
        self._silent = False
        self._between: list[str] = []
        self._open: Printed | None = None

    def read(self, line: str) -> Iterator[str]:
        if entry := _LINE.match(line):
            label, value = entry.groups()
            if not self._open or self._open.ends_before(label, value):
                self._open = self._begin()
                if not line.startswith(_FIRST_LINE):
                    yield _FIRST_LINE
            self._open.lines.setdefault("tps excluding" if "(excluding" in value else label, value)
        elif len(line) < _LONGEST_LINE:
            self._note(line)
        else:
            self._between.append(line)
        yield line

    def _begin(self) -> Printed:
        self.found.append(Printed(self._writer, self._text(), self._command))
        self._between, self._silent = [], False
        return self.found[-1]

    def _text(self) -> tuple[str, ...]:
        last = self.found[-1] if self.found else Printed()
        # A user's `partitions = 8` only looked like the start of a summary.
        if last.lines and not {"transaction type", "tps", "tps excluding"} & last.lines.keys():
            return in_force(last.text, [repr(last.lines), *self._between])
        return in_force(last.text, self._between)

    def _note(self, line: str) -> None:
        self._silent &= not line.startswith(("pgbench (", "pgbench:", "progress:", "starting vac"))
        if self._open and (limit := _LATENCY_LIMIT.match(line)):
            self._open.latency_limit = limit[1]
        elif self._open and (script := _SCRIPT.match(line)):
            self._open.scripts.append(f" + {script[1]}" if script[1] else f"@{script[2]}")
        elif line.startswith(("pgbench (", "starting vacuum")):
            self._open = None
        elif "pgbench" in line and _TYPED.search(line) and (command := _COMMAND.fullmatch(line)):
            # One that began no benchmark, such as `pgbench -i`, prepared the next.
            self._between += [self._command] if self._silent else []
            self._command = " ".join(_NO_DIFFERENCE.sub("", command[1]).split())
            self._open, self._silent = None, True
        elif news := news_in(line):
            self._between.append(news)
