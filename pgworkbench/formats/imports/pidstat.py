"""`pidstat -r` in any locale and layout: each process is a case with the series `rss`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.series import RSS_SERIES
from pgworkbench.domain.units import Unit
from pgworkbench.formats.imports.reading import ImportedFile, Measurement

_PEAK = Metric("peak_rss_bytes", "Peak memory (RSS)", Unit.BYTES, Better.LOWER)
_GROWTH = Metric("rss_growth_bytes", "Growth of RSS", Unit.BYTES, Better.LOWER)
MOST_PROCESSES = 24

_HEADER = re.compile(r"\s(UID\s+|USER\s+)?((?:PID|TGID)\s.*(?:RSS|%CPU|/s)\s.*)")
# 23:59:57, 11.59.57, 23時59分57秒, 오후 11시 59분 57초, or seconds since the epoch.
_TIME = re.compile(r"\s*(?:(\d{10})|(\D{0,12}?)(\d\d?)\D{1,2}(\d\d)\D{1,2}(\d\d)\S?)\s")
_SIZE = re.compile(r"(\d{1,15}(?:[.,]\d+)?)([BkMGT]?)")
_SUFFIXES = {"B": 1, "": 1024, "k": 1024, "M": 1024**2, "G": 1024**3, "T": 1024**4}
_DAY = 86_400


@dataclass
class _Process:
    name: str
    seconds: list[float] = field(default_factory=list)
    rss: list[float] = field(default_factory=list)


@dataclass
class _Clock:
    """Seconds since the first sample, from times that carry no date."""

    elapsed: int = 0
    last: int | None = None
    epoch: int | None = None

    def advance(self, time: re.Match[str], *, worded: bool) -> int:
        if time[1]:
            self.epoch = self.epoch or int(time[1])
            self.elapsed = int(time[1]) - self.epoch
            return self.elapsed
        now = 3600 * int(time[3]) + 60 * int(time[4]) + int(time[5])
        # A word beside the time is some language's AM or PM, so that clock goes round in 12 hours.
        period = _DAY // 2 if worded or time[2].strip() else _DAY
        self.elapsed += 0 if self.last is None else (now - self.last) % period
        self.last = now
        return self.elapsed


def is_pidstat(head: Sequence[str]) -> bool:
    return any(_header(line) for line in head)


def read_pidstat(text: str, name: str) -> ImportedFile:
    processes: dict[str, _Process] = {}
    clock, owner, columns = _Clock(), "", list[str]()
    for line in text.split("\n"):
        if header := _header(line):
            owner, columns = (header[1] or "").strip(), header[2].split()
        elif "RSS" in columns and (time := _TIME.match(line)):
            words, row = _cells(line[time.end() :].split(), owner, columns)
            pid, size = row.get(columns[0], ""), _SIZE.fullmatch(row.get("RSS", ""))
            # With -t, a thread's row has a dash for its process. A row with no command is cut.
            if pid.isdigit() and size and len(row) == len(columns):
                # With -l the rest of the command names roles and hosts, which must not travel.
                command = row[columns[-1]].rstrip(":").rpartition("/")[2]
                process = processes.setdefault(pid, _Process(f"{command} {pid}"))
                process.seconds.append(clock.advance(time, worded=words > 0))
                process.rss.append(round(float(size[1].replace(",", ".")) * _SUFFIXES[size[2]]))
    if not processes:
        raise InputError(
            f"{name} is pidstat output with no memory samples in it.",
            "Record them with: pidstat -r -p PID 1",
        )
    kept = sorted(processes.values(), key=lambda process: -max(process.rss))[:MOST_PROCESSES]
    cut = f"Of {len(processes):,} processes, the {len(kept)} with the most memory are kept."
    return ImportedFile(
        kind="pidstat",
        description="pidstat output",
        metrics=(_PEAK, _GROWTH),
        measurements=[_measurement(process) for process in kept],
        factors={"process": "Process"},
        compared=False,
        epoch=clock.epoch,
        warnings=[Notice("incomplete", cut)] if len(kept) < len(processes) else [],
    )


def _header(line: str) -> re.Match[str] | None:
    return _HEADER.search(line) if len(line) < 500 and "ID" in line else None


def _cells(tokens: list[str], owner: str, columns: list[str]) -> tuple[int, dict[str, str]]:
    """How many words follow the time, and the cells by column from the process id on."""
    first = next((i for i, token in enumerate(tokens) if token.isdigit() or token == "-"), 0)
    words = first - 1 if owner == "USER" else first
    # A user with no name is printed as a number.
    skip = 1 if owner == "UID" or words < 0 else 0
    return words, dict(zip(columns, tokens[first + skip :], strict=False))


def _measurement(process: _Process) -> Measurement:
    return Measurement(
        levels={"process": process.name},
        values={_PEAK.name: max(process.rss), _GROWTH.name: process.rss[-1] - process.rss[0]},
        start=0.0,
        seconds=max(process.seconds),
        curves={RSS_SERIES: (process.seconds, process.rss)},
    )
