"""Which of pgbench's invocations are trials of one case: those that show no difference."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import zip_longest

from pgworkbench.domain.records.runs import SERVER, Level, Levels
from pgworkbench.domain.units import significant
from pgworkbench.formats.imports.pgbench_invocations import Printed
from pgworkbench.formats.imports.pgbench_text import heading_in
from pgworkbench.loadgen.summary import Summary

LABELS = {
    SERVER: "Server",
    "version": "Version",
    "script": "Script",
    "query_mode": "Query mode",
    "connection": "Connection",
    "rate": "Rate",
    "latency_limit": "Latency limit",
    "partitions": "Partitions",
    "clients": "Clients",
    "scale": "Scale",
    "threads": "Threads",
    "length": "Length",
    "tries": "Tries",
    "section": "Section",
    "command": "Command",
    "invocation": "Invocation",
}
_UNKNOWN = "not shown"
# What a summary that was copied without its first lines does not show.
_LOST_FIRST = ("version", "script", "scale", "query_mode")
# Counts further apart than this many standard errors were not asked for with one rate.
_RATES_APART = 3


def levels_of(found: Sequence[tuple[Summary, Printed]]) -> list[Levels]:
    """For each invocation, its clients and whatever else is not the same in all of them."""
    rates = _rates([summary for summary, _ in found])
    cases = [_shown(*each) | {"rate": rate} for each, rate in zip(found, rates, strict=True)]
    for name in _LOST_FIRST:
        if len({case[name] for case in cases} - {_UNKNOWN}) < 2:
            marks = [case.pop(name) for case in cases]
            # Only the banner shows the version, and a copy often begins below it.
            _tell_apart(cases, name, marks if name != "version" else [None] * len(cases))
    _tell_apart(cases, "section", _sections(cases, [each.text for _, each in found]))
    _tell_apart(cases, "command", _numbered([each.command for _, each in found], "command"))
    # Of a bare rate, nothing is known that another one could share.
    bare = [None if summary.clients else place for place, (summary, _) in enumerate(found, 1)]
    _tell_apart(cases, "invocation", bare)
    kept = [n for n in LABELS if n == "clients" or len({case.get(n) for case in cases}) > 1]
    return [{name: case.get(name, _UNKNOWN) for name in kept} for case in cases]


def _shown(summary: Summary, printed: Printed) -> dict[str, Level]:
    lines = printed.lines
    each = lines.get("number of transactions per client")
    partitions = f"{lines.get('partitions', 'no')} {lines.get('partition method', 'partitions')}"
    scripts = "".join(printed.scripts).removeprefix(" + ")
    shown: dict[str, Level | None] = {
        SERVER: printed.writer,
        "version": summary.server_version or ("13 or older" if "tps excluding" in lines else ""),
        "script": scripts if scripts and summary.script == "multiple scripts" else summary.script,
        "query_mode": summary.query_mode,
        "connection": "reconnecting" if _reconnects(summary, printed) else "connected once",
        "latency_limit": f"limit {printed.latency_limit}" if printed.latency_limit else "no limit",
        "partitions": partitions,
        "clients": summary.clients,
        "scale": summary.scale,
        "threads": summary.threads,
        "length": f"{each} transactions" if each else lines.get("duration"),
        "tries": f"tries {lines.get('maximum number of tries', 1)}",
    }
    return {name: level or _UNKNOWN for name, level in shown.items()}


def _reconnects(summary: Summary, printed: Printed) -> bool:
    """Whether the invocation used -C, to connect anew for each transaction.

    Up to version 13, that shows only in a gap between the two rates; the lower is then taken.
    """
    if excluding := printed.lines.get("tps excluding"):
        return f"{summary.tps:.6f}" != excluding.split()[0] and "tps" in printed.lines
    return "reconnection" in printed.lines.get("tps", "")


def _rates(summaries: Sequence[Summary]) -> list[str]:
    """Each invocation's rate limit in words, estimated from the load that was sent.

    pgbench prints that -R was given, but not its value.
    """
    seen: list[tuple[float, float]] = []
    rates = []
    for summary in summaries:
        if summary.lag_ms is None or not summary.tps or not summary.transactions:
            rates.append("unlimited")
            continue
        sent = summary.transactions + summary.skipped + summary.failed
        rate = summary.tps * sent / summary.transactions
        # Transactions are sent at random times, so their number has a Poisson distribution.
        error = rate / math.sqrt(sent)
        alike = (r for r, e in seen if abs(r - rate) <= _RATES_APART * math.hypot(e, error))
        if (first := next(alike, None)) is None:
            seen.append((first := rate, error))
        rates.append(f"limited to about {significant(first)}/s")
    return rates


def _sections(cases: Sequence[Levels], texts: Sequence[tuple[str, ...]]) -> list[str]:
    """A name for each invocation's text. Only the lines that tell alike cases apart count."""
    # "8 clients" says nothing new, and must not stop a comparison at 8 clients.
    telling = [lines for lines in zip_longest(*texts, fillvalue="") if _differ(cases, lines)]
    own = [[lines[place] for lines in telling] for place in range(len(cases))]
    marks = ["\n".join(lines) or "\n" for lines in own]
    names = [
        next(filter(None, map(heading_in, lines)), number) if any(lines) else "start"
        for lines, number in zip(own, _numbered(marks, "section"), strict=True)
    ]
    return names if len(set(names)) == len(set(marks)) else _numbered(marks, "section")


def _numbered(texts: Sequence[str], noun: str) -> list[str]:
    """A numbered name for each different text, such as `command 2`.

    The text itself names hosts and roles, which must not reach an export.
    """
    numbers = {text: place for place, text in enumerate(dict.fromkeys(filter(None, texts)), 1)}
    return [text and f"{noun} {numbers[text]}" for text in texts]


def _differ(cases: Sequence[Levels], marks: Sequence[Hashable]) -> bool:
    """Whether invocations that are otherwise alike have different marks. None is no mark."""
    alike: defaultdict[tuple[Level, ...], set[Hashable]] = defaultdict(set)
    for case, mark in zip(cases, marks, strict=True):
        alike[tuple(case.values())].add(mark)
    return any(len(each - {None}) > 1 for each in alike.values())


def _tell_apart(cases: list[dict[str, Level]], name: str, marks: Sequence[Level | None]) -> None:
    """Make the marks a factor, if invocations that are otherwise alike have different ones."""
    if _differ(cases, [mark or None for mark in marks]):
        for case, mark in zip(cases, marks, strict=True):
            case[name] = mark or _UNKNOWN
