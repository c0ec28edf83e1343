"""What pgbench 9.6 to 18 prints: progress lines and summaries, with anything else between them."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pgworkbench.loadgen.summary import ProgressLine, Summary

_NUMBER = r"(-?(?:\d{1,18}(?:\.\d+)?|nan|inf))"
_PROGRESS = re.compile(
    rf"progress: {_NUMBER} s, {_NUMBER} tps(?:, lat {_NUMBER} ms)?", re.IGNORECASE
)
_LAG = re.compile(rf", lag {_NUMBER} ms", re.IGNORECASE)
_TICK_COUNT = re.compile(r", (\d{1,18}) (skipped|failed)")
_BANNER = re.compile(r"pgbench \((?:PostgreSQL\) )?(\d[\w.]*)(?:.*, server (\d[\w.]*))?")
# A command after a shell's prompt, or the vacuum with which pgbench begins.
_OPENING = re.compile(r"starting vacuum|(?:.{0,200}[$#>%+] +)?\S{0,200}pgbench(?:\.exe)? +[-\w]")
_ABORT = re.compile(r"client \d+ (?:script \d+ )?aborted", re.IGNORECASE)
_ERROR = re.compile(r"pgbench: (?:error|fatal):|(?:ERROR|FATAL|PANIC):", re.IGNORECASE)
# Each script's own figures follow a dash, so they do not match.
_FIGURE = re.compile(rf"([a-z][a-z ]{{2,50}}?)(?::| =) +(?:avg )?{_NUMBER}(?:/(\d{{1,18}}))?")
_MOST_ERRORS = 20
# With -C, the rate "excluding connections" of pgbench 13 and older is far above the true one.
_RATES_APART = 1.1


def parse_progress(line: str) -> ProgressLine | None:
    if not (found := _PROGRESS.search(line)):
        return None
    seconds, tps, latency = (_finite(text) for text in found.groups())
    if seconds is None or tps is None:
        return None
    lag = _LAG.search(line)
    counts = {name: int(count) for count, name in _TICK_COUNT.findall(line)}
    return ProgressLine(
        seconds,
        tps,
        # A second with no transaction has no latency, though pgbench prints 0.000.
        latency if tps else None,
        _finite(lag[1]) if lag else None,
        counts.get("skipped", 0),
        counts.get("failed", 0),
    )


def parse_summaries(lines: Iterable[str]) -> Iterator[Summary]:
    """One summary for each invocation that printed one. Its stderr may come before or after it."""
    finished: _Invocation | None = None
    current = _Invocation()
    for raw in lines:
        line = raw.strip()
        tick = parse_progress(line)
        if current.ends_before(line, tick):
            if current.script is not None:
                if finished:
                    yield finished.summary()
                finished = current
            current = _Invocation()
        current.read(line, tick)
    if finished:
        if current.script is None and not (current.prompted or current.version or finished.ticks):
            finished.adopt_stderr(current)
        yield finished.summary()
    if current.script is not None:
        yield current.summary()


@dataclass
class _Invocation:
    prompted: bool = False
    version: str = ""
    server_version: str = ""
    # Set by the summary's first line.
    script: str | None = None
    query_mode: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    rates: list[float] = field(default_factory=list)
    aborted: bool = False
    errors: list[str] = field(default_factory=list)
    ticks: list[ProgressLine] = field(default_factory=list)

    def ends_before(self, line: str, tick: ProgressLine | None) -> bool:
        summarised = self.script is not None
        if tick:
            return summarised or (bool(self.ticks) and tick.seconds < self.ticks[-1].seconds)
        if _BANNER.match(line):
            return summarised or bool(self.version)
        if _OPENING.match(line):
            return summarised or bool(self.ticks or self.errors)
        return summarised and (line.startswith("transaction type:") or bool(_ABORT.search(line)))

    def read(self, line: str, tick: ProgressLine | None) -> None:
        if tick:
            self.ticks.append(tick)
        elif banner := _BANNER.match(line):
            self.version, self.server_version = banner[1], banner[2] or banner[1]
        elif "Run was aborted" in line:
            self.aborted = True
        elif (abort := _ABORT.search(line)) or _ERROR.match(line):
            self.aborted |= bool(abort)
            if len(self.errors) < _MOST_ERRORS:
                self.errors.append(line.removeprefix("pgbench: error: "))
        elif line.startswith("transaction type:"):
            self.script = line.partition(":")[2].strip()
        elif self.script is not None:
            self._read_summary(line)
        elif _OPENING.match(line) and not line.startswith("starting"):
            self.prompted = True

    def _read_summary(self, line: str) -> None:
        if line.startswith("query mode:"):
            self.query_mode = line.partition(":")[2].strip()
        elif (found := _FIGURE.match(line)) and (value := _finite(found[2])) is not None:
            if found[1] == "tps":
                # A line that was cut before its remark may have lost digits too.
                if "(" in line:
                    self.rates.append(value)
            else:
                self.figures.setdefault(found[1], value)
            if found[3]:
                self.figures.setdefault("expected", int(found[3]))

    def adopt_stderr(self, rest: "_Invocation") -> None:
        self.ticks = rest.ticks
        self.errors += rest.errors
        self.aborted |= rest.aborted

    def summary(self) -> Summary:
        transactions = self._count("number of transactions actually processed") or 0
        failed = self._count("number of failed transactions") or 0
        skipped = self._count("number of transactions skipped") or 0
        cut_short = transactions + failed + skipped < self.figures.get("expected", 0)
        return Summary(
            version=self.version,
            server_version=self.server_version,
            script=self.script or "",
            query_mode=self.query_mode,
            clients=self._count("number of clients"),
            threads=self._count("number of threads"),
            scale=self._count("scaling factor"),
            duration=self.figures.get("duration"),
            transactions=transactions,
            failed=failed,
            retried=self._count("number of transactions retried") or 0,
            skipped=skipped,
            tps=self._tps(),
            latency_ms=self.figures.get("latency average"),
            latency_stddev_ms=self.figures.get("latency stddev"),
            lag_ms=self.figures.get("rate limit schedule lag"),
            aborted=self.aborted or cut_short,
            errors=tuple(self.errors),
            ticks=tuple(self.ticks),
        )

    def _count(self, name: str) -> int | None:
        return int(self.figures[name]) if name in self.figures else None

    def _tps(self) -> float | None:
        if not (rates := self.rates[:2]):
            return None
        return min(rates) if max(rates) > _RATES_APART * min(rates) else rates[-1]


def _finite(text: str | None) -> float | None:
    return value if text is not None and math.isfinite(value := float(text)) else None
