"""What a column's heading says: its unit, whether it is a result or a setting, and what is better.

Only times, sizes and rates of work have a direction. Anything else is shown and never judged.
"""

import re
import unicodedata
from functools import lru_cache

from pgworkbench.domain.records.metrics import LATENCY, TPS, Better, Metric
from pgworkbench.domain.units import Unit
from pgworkbench.formats.imports.csv_numbers import UNITS


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|_)(?:{pattern})(?=_|$)")


_SIZE = r"bytes|[kmgt]i?b"
_WORK = (
    r"(?:transaction|txn?|xact|commit|statement|request|req|operation|op|row|record|tuple"
    rf"|insert|update|delete|select|upsert|lookup)s?|queries|query|{_SIZE}"
)
_PER = r"per_(?:\w+_)?(?:s|sec|second|ms|min|minute|h|hour)"
_RATES = _words(rf"[tqr]ps|tpmc?|nopm|throughput|{_PER}")
_RATES_OF_WORK = _words(rf"[tqr]ps|tpmc?|nopm|throughput|(?:{_WORK})(?:_[a-z]+ed)?_{_PER}")
_PER_SECOND = _words(r"[tqr]ps|throughput(?!.*_per_)|per_(?:s|sec|second)")
# Work that went wrong, or that nobody asked for: more of it in a second is no gain.
_WASTE = _words(
    r"(?:err|fail|abort|deadlock|retr[iy]|roll|skip|reject|refus|den[iy]|cancel|conflict|block"
    r"|wait|drop|discard|invalid|dup|miss|spill|leak|bloat|scan|remov|filter|kill|wast|throttl)\w*"
    r"|timeouts?|timed_out|dead|lost|late|slow|bad|wal|temp|tmp|disk|swap|io|growth|[45]xx"
)
# Figures about other figures, and the times and sizes of which more is not worse.
_DERIVED = _words(
    r"std\w*|sd|dev|var|variance|ci|delta|diff\w*|change|gain|loss|improvement|speedup|reduction"
    r"|sav(?:ed|ings?)|free|freed|reclaimed|avail\w*|remaining|headroom|uptime|ratio|count"
)
_LATENCIES = _words(r"latency|lat|p\d\d+")
_COSTS = _words(rf"latency|lat|p\d\d+|duration|time|runtime|elapsed|^t$|ms|rss|memory|size|{_SIZE}")
_COUNTS = _words(r"transactions|calls|(?<=_)(?:s|sec)$")
_FAILURE = (
    r"err(?:or)?s?|fail(?:s|ed|ures?)?|abort(?:s|ed)|deadlock(?:s|ed)|crash(?:es|ed)|cancell?ed"
    r"|timeouts|timed_?out|(?:timeout|deadlock|abort|rollback)_(?:count|rate|percent)|rollbacks"
)
_FAILURES = _words(_FAILURE)
# A figure's own error, and what is to be done about failures.
_NO_FAILURES = _words(r"std|standard|margin|rel|relative|abs|on(?=_err|_fail)|^max|limit|allowed")
_OUTCOMES = _words(rf"{_FAILURE}|rss|retried|retries|skipped|std\w*|cpu|hits?|misses|speedup|iops")
_SETTINGS = _words(
    r"clients?|^connections|threads|jobs|workers|partitions|scale|scaling|version|^server$|^rows$"
    r"|work_mem|(?:shared|wal|temp)_buffers|max_connections|m(?:ax|in)_wal_size|max_parallel"
    r"|timeout|commit_delay|(?:page|tuple)_cost|fillfactor|target|limit|think_time"
    r"|(?:batch|pool|fetch|block|page|effective_cache)_size"
)
# A delay that the tester put in, and the load that was asked for, read like results.
_IMPOSED = _words(r"network|net|added|injected|simulated|offered|requested|rate")
_COUNTERS = re.compile(
    r"(?:round|run|trial|iter|iteration|rep|repeat|repetition|attempt|try|pass|sample|lauf)"
    r"(?:_(?:no|nr|num|number|id|index))?"
)
_CLOCKS = re.compile(
    r"(?:t|ts|time|timestamp|datetime|epoch|elapsed|elapsed_time|seconds?)"
    r"(?:_(?:s|secs?|seconds|ms|us|ns|utc))?"
)
# As a heading's last word, these more often mean "least" and "variant B".
_NO_UNITS = ("min", "h", "b", "second", "minute", "hour", "tps", "qps")
_ALIASES = {"transactions_per_second": "tps", "tps_per_second": "tps", "lat_ms": "latency_ms"}
_KNOWN = {TPS.name: TPS, LATENCY.name: LATENCY}


def identifier(heading: str) -> str:
    """The heading as a name: `Latency (ms)` is `latency_ms`."""
    text = unicodedata.normalize("NFKC", heading).lower().replace("%", " percent")
    text = re.sub(r"(?:\b1)?/ ?s(?:ec|econd)?\b", " per second", text.replace("μ", "u"))
    return "_".join(re.findall(r"[^\W_]+", text)) or "value"


def with_unit(heading: str, unit: str) -> str:
    """The heading with this unit, unless it has one."""
    said = unit_of(heading) or identifier(heading).endswith(identifier(unit))
    return heading if said or not unit else f"{heading} ({unit})"


def unit_of(heading: str) -> str:
    """The time, size or percentage that the heading ends in, as one of `UNITS`."""
    words = _spelt_out(heading)
    last = words.rpartition("_")[2]
    # rows_s may be a rate or a time, and so gets no unit.
    unclear = re.search(rf"(?:^|_)(?:(?:{_WORK})(?<=[sb])|ops?|req|txn?)_(?:s|sec)$", words)
    rate = re.search(rf"{_PER}$", words)
    return "" if last not in UNITS or last in _NO_UNITS or unclear or rate else last


def metric_of(heading: str) -> tuple[Metric, float]:
    """A column's metric, and what its values are multiplied by to be in the metric's unit."""
    name, words, label = identifier(heading), _spelt_out(heading), heading
    unit, scale = Unit.PLAIN, 1.0
    if spelling := unit_of(heading):
        unit, scale = _stored_as(spelling)
        stem = name.removesuffix(spelling).rstrip("_") or "value"
        name = f"{stem}_{'percent' if unit is Unit.PERCENT else unit}"
        # The values are converted, so the label must not keep the old unit.
        ending = rf"[\s_/,]*[(\[]?(?:{spelling}|%|[µμ]s)[)\]]?$"
        label = re.sub(ending, "", heading, flags=re.IGNORECASE) or "Value"
    elif _PER_SECOND.search(words):
        unit = Unit.PER_SECOND
    name = _ALIASES.get(name, name)
    return _KNOWN.get(name, Metric(name, label, unit, _direction(words, unit))), scale


def is_result(heading: str) -> bool:
    """Whether only a measurement has such a heading."""
    words = _spelt_out(heading)
    measured = _RATES.search(words) or _LATENCIES.search(words)
    set_too = _IMPOSED.search(words) or _SETTINGS.search(re.sub(r"_per_\w+", "", words))
    return bool(_OUTCOMES.search(words) or (measured and not set_too))


@lru_cache  # It is asked for each different cell of a status.
def is_failure(heading: str) -> bool:
    """Whether the heading names work that failed. `error_ms` is a time, and counts nothing."""
    words, unit = _spelt_out(heading), unit_of(heading)
    counted = not unit or _stored_as(unit)[0] is Unit.PERCENT
    return bool(counted and _FAILURES.search(words) and not _NO_FAILURES.search(words))


def is_plain_latency(heading: str) -> bool:
    """Whether the heading says just `latency`. A mean or a percentile is always measured."""
    return identifier(heading).removesuffix(f"_{unit_of(heading)}") in ("latency", "lat")


def is_setting(heading: str) -> bool:
    """Whether the heading names something that a tester sets."""
    words = _spelt_out(heading)
    measured = _LATENCIES.search(words) or _RATES.search(words) or unit_of(heading)
    # tps_8_clients and scale_up_ms are measured, whatever else they mention.
    if measured and not re.search(r"target|limit|timeout|_mem|_buffers|_size|_delay|think", words):
        return False
    return bool(_SETTINGS.search(words)) and not _OUTCOMES.search(words)


def is_quantity(heading: str) -> bool:
    """Whether the heading names a result, or a time, size or rate, which may be one."""
    words = _spelt_out(heading)
    named = _RATES.search(words) or _COSTS.search(words) or _OUTCOMES.search(words)
    return bool(named or unit_of(heading) or _COUNTS.search(words))


def is_counter(heading: str) -> bool:
    return bool(_COUNTERS.fullmatch(identifier(heading)))


def is_clock(heading: str) -> bool:
    """Whether the heading may be that of a time axis."""
    return bool(_CLOCKS.fullmatch(identifier(heading)))


def may_be_duration(clock: str) -> bool:
    return not identifier(clock).startswith(("ts", "timestamp", "datetime", "epoch"))


def _spelt_out(heading: str) -> str:
    """The heading as an identifier, with `rowsPerSec` and `rows/min` split into words."""
    return identifier(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|/(?= ?(?:min|h|ms))", _gap, heading))


def _gap(found: re.Match[str]) -> str:
    # "Time/ms" is a time in milliseconds.
    timed = _COSTS.fullmatch(identifier(found.string[: found.start()]).rpartition("_")[2])
    return " per " if found[0] and not timed else " "


def _stored_as(spelling: str) -> tuple[Unit, float]:
    of, size = UNITS[spelling]
    if of != "time":
        return Unit(of), size
    return (Unit.MILLISECONDS, size) if size <= 1 else (Unit.SECONDS, size / 1000)


def _direction(words: str, unit: Unit) -> Better | None:
    if unit is Unit.PERCENT or _DERIVED.search(words):
        return None
    if _RATES.search(words):
        of_work = _RATES_OF_WORK.search(words) and not _WASTE.search(words)
        return Better.HIGHER if of_work and unit in (Unit.PER_SECOND, Unit.PLAIN) else None
    if unit is Unit.PLAIN and re.search(r"_(?:s|sec)$|(?:^|_)(?:speed|rate|bandwidth)", words):
        return None
    return Better.LOWER if unit is not Unit.PLAIN or _COSTS.search(words) else None
