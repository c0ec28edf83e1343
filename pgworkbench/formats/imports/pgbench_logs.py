"""pgbench's transaction and aggregate logs. Several sources are the threads of one invocation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.series import TPS_SERIES
from pgworkbench.formats.imports.pgbench import lost_transactions
from pgworkbench.formats.imports.reading import ImportedFile, Measurement
from pgworkbench.formats.imports.source import ImportSource
from pgworkbench.loadgen.latencies import LatencyLog

_TRANSACTION = re.compile(
    r"\d+\s+\d+\s+(?:\d+|skipped|failed|serialization|deadlock)\s+\d+\s+\d{10}(?:\s+\d+){1,3}"
)
_AGGREGATE = re.compile(r"\d{10}(?:\s+\d{1,30}){5}(?:(?:\s+\d{1,30}){4,5}|(?:\s+\d{1,30}){9})?")
# A prefix, the process id, the thread unless it is the first, and how the file is packed.
_THREAD_FILE = re.compile(r"(.+\.\d+)\.(\d{1,3})(\.[a-z]\w+)?|(.+\.\d+)(\.[a-z]\w+)?")
_BLOCK = 256 * 1024
_LONGEST_SECONDS = 31 * 86_400
_PAUSE_SECONDS = 60


def is_transaction_log(head: Sequence[str]) -> bool:
    return _mostly(_TRANSACTION, head)


def is_aggregate_log(head: Sequence[str]) -> bool:
    return _mostly(_AGGREGATE, head)


def first_thread(source: ImportSource) -> Path | None:
    """For `pgbench_log.PID.2`, the path of `pgbench_log.PID`."""
    found = _THREAD_FILE.fullmatch(source.path.name) if source.path else None
    if not (found and found[1] and source.path):
        return None
    return source.path.with_name(found[1] + (found[3] or ""))


def read_transaction_log(sources: Sequence[ImportSource]) -> ImportedFile:
    log = LatencyLog.merged(_transactions(source) for source in sources)
    mean = log.mean_ms()
    if mean is None or log.ended <= log.began:
        raise _no_result(sources[0])
    _check_span(sources[0], log.ended - log.began)
    histogram = log.histogram()
    values = {LATENCY.name: mean}
    for metric in (P50, P95, P99):
        if (value := histogram.quantile_ms(metric.quantile or 0)) is not None:
            values[metric.name] = value
    partial = _missing_threads(sources)
    warnings = [*partial, *_pauses(sorted(log.per_second), 1)]
    warnings += lost_transactions("The log", log.count(), log.failed, log.skipped)
    # The first and the last second are partial, and would draw dips that never happened.
    seconds = range(min(log.per_second) + 1, max(log.per_second))
    if _sampled(sources[0].head()):
        seconds = range(0)
        warnings.append(Notice("sampled", "The log holds only a sample, so it gives no rate."))
    elif partial:
        seconds = range(0)
    else:
        values[TPS.name] = log.count() / (log.ended - log.began)
    curve = np.array(seconds) + 1 - log.began, [log.per_second[second] for second in seconds]
    scripts = log.histograms()
    named = {f"script {number + 1}": number for number in scripts if len(scripts) > 1}
    means = {name: log.mean_ms(number) or 0.0 for name, number in named.items()}
    measurement = Measurement(
        values=values,
        seconds=log.ended - log.began,
        curves={TPS_SERIES: curve} if seconds else {},
        parts={LATENCY.name: means} if means else {},
        histograms={"": histogram} | {name: scripts[number] for name, number in named.items()},
    )
    return ImportedFile(
        kind="pgbench-log",
        description="pgbench transaction log",
        metrics=(TPS, LATENCY, P50, P95, P99),
        measurements=[measurement],
        epoch=log.began,
        warnings=warnings,
    )


def read_aggregate_log(sources: Sequence[ImportSource]) -> ImportedFile:
    done: Counter[int] = Counter()
    steps: Counter[int] = Counter()
    microseconds = skipped = failed = 0
    for source in sources:
        previous = None
        for fields in _intervals(source):
            late = sum(fields[10:11])
            # Up to version 14, whose lines end there, the count includes the skipped.
            done[fields[0]] += fields[1] - (late if len(fields) == 11 else 0)
            microseconds += fields[2]
            skipped += late
            failed += sum(fields[13:15])
            if previous is not None and fields[0] > previous:
                steps[fields[0] - previous] += 1
            previous = fields[0]
            # Intervals are at least a second long.
            _check_span(source, len(done) - 1)
    if done.total() <= 0:
        raise _no_result(sources[0])
    origin, step = min(done), min(steps, default=1)
    _check_span(sources[0], max(done) - origin)
    counts: Counter[int] = Counter()
    for start, count in done.items():
        # Threads that began in different seconds have intervals a second apart.
        counts[(start - origin) // step] += count
    # The first interval starts before the load does, and the last may be cut short.
    whole = sorted(counts)[1:-1]
    partial = _missing_threads(sources)
    rates = [] if partial else [counts[interval] / step for interval in whole]
    values = {LATENCY.name: microseconds / done.total() / 1000}
    warnings = [*partial, *_pauses(sorted(done), step)]
    warnings += lost_transactions("The log", done.total(), failed, skipped)
    if rates:
        values[TPS.name] = sum(rates) / len(rates)
    elif not partial:
        warnings.append(Notice("incomplete", "A rate needs at least three intervals in the log."))
    measurement = Measurement(
        values=values,
        seconds=max(done) - origin + step,
        curves={TPS_SERIES: ([(interval + 1) * step for interval in whole], rates)}
        if rates
        else {},
    )
    return ImportedFile(
        kind="pgbench-log",
        description="pgbench aggregate log",
        metrics=(TPS, LATENCY),
        measurements=[measurement],
        epoch=origin,
        warnings=warnings,
    )


def _mostly(pattern: re.Pattern[str], head: Sequence[str]) -> bool:
    matching = sum(1 for line in head[:200] if pattern.fullmatch(line))
    return matching > 0 and 2 * matching >= len(head[:200])


def _transactions(source: ImportSource) -> LatencyLog:
    log = LatencyLog()
    with source.open() as file:
        try:
            for block in _blocks(file):
                log.feed(block.encode())
        except InputError as error:
            raise InputError(f"{source.name}: {error.message}", error.hint) from None
    return log


def _blocks(file: IO[str]) -> Iterator[str]:
    """The log without a title above it, or a prompt or half a line at its end."""
    lines = iter(lambda: file.readline(_BLOCK), "")
    pending = next((line for line in lines if _TRANSACTION.fullmatch(line.strip())), "")
    while block := file.read(_BLOCK):
        text = pending + block
        cut = text.rstrip().rfind("\n") + 1 or len(text)
        yield text[:cut]
        pending = text[cut:][:_BLOCK]
    if _TRANSACTION.fullmatch(pending.strip()):
        yield f"{pending}\n"


def _intervals(source: ImportSource) -> Iterator[list[int]]:
    begun, stray = False, None
    with source.open() as file:
        for number, line in enumerate(iter(lambda: file.readline(_BLOCK), ""), 1):
            if not _AGGREGATE.fullmatch(line.strip()):
                stray = stray or (number if begun and line.strip() else None)
            elif stray:
                raise InputError(
                    f"Line {stray} of {source.name} is not in the format of an aggregate log.",
                    "Remove or repair it.",
                )
            else:
                begun = True
                yield [int(field) for field in line.split()]


def _sampled(head: Sequence[str]) -> bool:
    """Whether the log holds only a sample of the transactions."""
    # With --sampling-rate, a client's transaction numbers have holes.
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    for line in filter(_TRANSACTION.fullmatch, head):
        client, number, *_ = line.split()
        numbers[client].append(int(number))
    steps = [b - a for each in numbers.values() for a, b in pairwise(each)]
    return sum(step > 1 for step in steps) > len(steps) / 50


def _missing_threads(sources: Sequence[ImportSource]) -> list[Notice]:
    """A warning if the logs of some threads are missing.

    `sources` begin with the first thread's log, if that is among them.
    """
    path = sources[0].path
    if not (path and (found := _THREAD_FILE.fullmatch(path.name))):
        return []
    stem, packed = path.name.removesuffix(found[3] or found[5] or ""), found[3] or found[5] or ""
    threads = [path.with_name(f"{stem}.{n}{packed}") for n in range(1, len(sources) + 1)]
    whole = {source.path for source in sources[1:]} == set(threads[:-1])
    if whole and not threads[-1].exists() and not _is_later_thread(sources):
        return []
    message = (
        "pgbench wrote one log for each thread, and these are only some of them, so they give no "
        "rate. Import all of the files together."
    )
    return [Notice("partial-log", message)]


def _is_later_thread(sources: Sequence[ImportSource]) -> bool:
    """Whether the only source is the log of a thread other than the first.

    The name alone leaves a doubt: `pg.17.42` may be process 42 with the prefix `pg.17`.
    """
    if len(sources) > 1 or not (first := first_thread(sources[0])):
        return False
    # The first thread has client 0.
    lines = filter(_TRANSACTION.fullmatch, sources[0].head())
    return first.exists() or not any(line.split()[0] == "0" for line in lines)


def _pauses(starts: Sequence[int], step: int) -> Iterator[Notice]:
    longest = max((after - before - step for before, after in pairwise(starts)), default=0)
    if longest > _PAUSE_SECONDS:
        yield Notice(
            "not-steady",
            f"Nothing was logged for {longest:,} s. If the file joins several invocations, "
            "import each by itself.",
        )


def _check_span(source: ImportSource, seconds: float) -> None:
    if seconds > _LONGEST_SECONDS:
        raise InputError(
            f"{source.name} covers more than {_LONGEST_SECONDS // 86_400} days.",
            "Import the log of each invocation by itself.",
        )


def _no_result(source: ImportSource) -> InputError:
    return InputError(
        f"{source.name} is a pgbench log with no result in it: no transaction succeeded.",
        "Look at what pgbench printed for the cause.",
    )
