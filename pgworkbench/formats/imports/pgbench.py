"""pgbench's printed output: each invocation is one trial."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.metrics import LATENCY, TPS
from pgworkbench.domain.records.outcome import ABORTED, Notice
from pgworkbench.domain.records.runs import Levels
from pgworkbench.domain.records.series import TPS_SERIES
from pgworkbench.domain.units import plural
from pgworkbench.formats.imports.pgbench_cases import LABELS, levels_of
from pgworkbench.formats.imports.pgbench_invocations import invocations
from pgworkbench.formats.imports.reading import (
    EPOCHS,
    MOST_TRIALS,
    ImportedFile,
    Measurement,
    check_trials,
)
from pgworkbench.loadgen.pgbench.output import parse_progress
from pgworkbench.loadgen.summary import Summary

_RATE = re.compile(r"tps = [\d.]+ \((?:in|ex|with)")
_SIGNS = re.compile(r"progress: [\d.]+ s, |pgbench: (?:error|fatal)|pgbench \(\d")
_SECTIONS = (
    "The text between the invocations differs, so they are kept apart, as sections that are "
    "numbered in file order. If it marks no real change, remove it."
)


def has_summary(text: str) -> bool:
    return "transaction type:" in text or bool(_RATE.search(text))


def is_pgbench_output(text: str) -> bool:
    return bool(_SIGNS.search(text))


def read_pgbench_output(text: str, name: str) -> ImportedFile:
    lines = text.split("\n")
    found = list(islice(invocations(lines), MOST_TRIALS + 1))
    check_trials(len(found), name)
    printed = [summary for summary, _ in found]
    found = [each for each in found if each[0].tps is not None]
    summaries = [summary for summary, _ in found]
    if not summaries:
        raise InputError(
            f"{name} is pgbench output with no result in it: it has no summary with a tps line.",
            "pgbench failed or was interrupted, or its standard output was not saved.",
        )
    cases = zip(summaries, levels_of(found), strict=True)
    measurements = [_measurement(*each, number) for number, each in enumerate(cases, 1)]
    warnings = [notice for each in measurements for notice in each.warnings]
    ticks = sum(1 for line in lines if "progress:" in line and parse_progress(line))
    if len(printed) > len(summaries) or ticks > sum(len(each.ticks) for each in summaries):
        aborted = any(each.aborted and each.tps is None for each in printed)
        code = ABORTED if aborted else "incomplete"
        warnings.append(Notice(code, "An invocation that printed no tps line is left out."))
    if any(str(each.levels.get("section")).startswith("section ") for each in measurements):
        warnings.append(Notice("text-differs", _SECTIONS))
    versions = {each.server_version for each in summaries}
    first = summaries[0]
    return ImportedFile(
        kind="pgbench",
        description="pgbench output",
        metrics=(TPS, LATENCY),
        measurements=measurements,
        factors={factor: LABELS[factor] for factor in measurements[0].levels},
        parameters=_parameters(summaries),
        version=versions.pop() if len(versions) == 1 else "",
        epoch=first.ticks[0].seconds if first.ticks else None,
        warnings=[*warnings, *_unknown_rates(measurements, summaries)],
    )


def _measurement(summary: Summary, levels: Levels, number: int) -> Measurement:
    figures = {TPS.name: summary.tps, LATENCY.name: summary.latency_ms}
    x = [tick.seconds for tick in summary.ticks]
    if x and int(x[0]) in EPOCHS:
        origin = x[0] - (x[1] - x[0] if len(x) > 1 else 1)
        x = [seconds - origin for seconds in x]
    ran = summary.transactions / summary.tps if summary.tps else 0
    return Measurement(
        levels=levels,
        values={metric: value for metric, value in figures.items() if value is not None},
        seconds=max([ran, *x]),
        curves={TPS_SERIES: (x, [tick.tps for tick in summary.ticks])} if x else {},
        warnings=tuple(_warnings(summary, f"Invocation {number}")),
    )


def _warnings(summary: Summary, subject: str) -> Iterator[Notice]:
    if summary.aborted:
        # What an error quotes may be a host, a role or a row, and warnings travel in exports.
        causes = (re.search(r"(?:ERROR|FATAL): +([^\"]*)", line) for line in summary.errors)
        cause = next((f" ({found[1].strip()})" for found in causes if found), "")
        yield Notice(
            ABORTED,
            f"{subject} was aborted{cause}. Its figures are kept, but are used in no comparison.",
        )
    yield from lost_transactions(subject, summary.transactions, summary.failed, summary.skipped)


def lost_transactions(subject: str, done: int, failed: int, skipped: int) -> Iterator[Notice]:
    """Warnings about the transactions that a rate leaves out."""
    for code, count, fate in (
        ("failed-transactions", failed, "failed"),
        ("rate-missed", skipped, "came too late to be sent"),
    ):
        if count > 0:
            share = count / max(done + failed + skipped, count)
            yield Notice(
                code,
                f"{subject}: {plural(count, 'transaction')} ({share:.1%}) {fate}. "
                "The rate counts only those that succeeded.",
            )


def _parameters(summaries: Sequence[Summary]) -> dict[str, Any]:
    parameters: dict[str, Any] = {
        "clients": list(dict.fromkeys(s.clients for s in summaries if s.clients))
    }
    for name in ("script", "scale", "query_mode", "threads", "duration"):
        if values := [v for v in dict.fromkeys(getattr(s, name) for s in summaries) if v]:
            parameters[name] = values[0] if len(values) == 1 else values
    return parameters


def _unknown_rates(
    measurements: Sequence[Measurement], summaries: Sequence[Summary]
) -> list[Notice]:
    limited = [
        tuple(found.levels.values())
        for found, summary in zip(measurements, summaries, strict=True)
        if summary.lag_ms is not None
    ]
    message = (
        "pgbench does not print the value of -R. Invocations whose rates differ by no more than "
        "chance are taken for one case. If it differed, import them as separate files."
    )
    return [Notice("hidden-difference", message)] if len(set(limited)) < len(limited) else []
