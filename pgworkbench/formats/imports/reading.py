"""What every reader finds in a file, and the run that is made of it."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pgworkbench import __version__
from pgworkbench.analysis.cross_run.trend import MEASURED
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Notice, Outcome
from pgworkbench.domain.records.runs import (
    LONGEST_TITLE,
    SERVER,
    Axis,
    Level,
    Levels,
    Method,
    Run,
    RunHeader,
    RunSpec,
    Status,
    TrialRecord,
)
from pgworkbench.domain.records.series import Floats, Series, SeriesKind
from pgworkbench.domain.records.servers import ServerInfo

MOST_TRIALS = 20_000
MOST_CASES = 100
# The level of `server` where a file does not name one.
_UNNAMED = "imported"
# Seconds that can only be a date: from 2001 to 2100.
EPOCHS = range(10**9, 41 * 10**8)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """One trial. A curve's x counts seconds from the trial's own start."""

    levels: Levels = field(default_factory=dict)
    values: dict[str, float]
    seconds: float = 0.0
    curves: Mapping[SeriesKind, tuple[ArrayLike, ArrayLike]] = field(default_factory=dict)
    parts: dict[str, dict[str, float]] = field(default_factory=dict)
    histograms: dict[str, Histogram] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    # Trials follow one another, unless they were measured at the same time.
    start: float | None = None


@dataclass(frozen=True, kw_only=True)
class ImportedFile:
    """What a reader found in a file. The first of `metrics` that has values decides the answer."""

    kind: str
    description: str
    metrics: Sequence[Metric]
    measurements: Sequence[Measurement]
    # Factors by name, with their labels.
    factors: Mapping[str, str] = field(default_factory=dict)
    compared: bool = True
    parameters: dict[str, Any] = field(default_factory=dict)
    version: str = ""
    epoch: float | None = None
    warnings: Sequence[Notice] = ()


def as_run(reading: ImportedFile, name: str) -> Run:
    """A run with no id yet, whose outcome holds only the reader's warnings."""
    check_trials(len(reading.measurements), name)
    factors = {SERVER: "Server", **reading.factors}
    cases: dict[tuple[Level, ...], list[int]] = {}
    trials: list[TrialRecord] = []
    series: list[Series] = []
    clock = 0.0
    for index, found in enumerate(reading.measurements):
        key = tuple(found.levels.get(factor, _UNNAMED) for factor in factors)
        earlier = cases.setdefault(key, [])
        check_cases(len(cases), name)
        case = trials[earlier[0]].case if earlier else len(cases) - 1
        start = clock if found.start is None else found.start
        clock = max(clock, start + found.seconds)
        trials.append(_trial(found, index, case, len(earlier), start))
        series += [
            Series(kind.name, case, index, _shifted(x, start), np.asarray(y, float))
            for kind, (x, y) in found.curves.items()
        ]
        earlier.append(index)
    spec = _spec(reading, factors, cases)
    return Run(
        header=_header(reading, spec, name),
        spec=spec,
        trials=tuple(trials),
        series=tuple(series),
        outcome=Outcome(warnings=tuple(reading.warnings)),
    )


def check_cases(count: int, name: str) -> None:
    if count > MOST_CASES:
        raise InputError(
            f"{name} holds more than the limit of {MOST_CASES} cases.",
            "Split it, or leave out a column that tells no cases apart with --ignore.",
        )


def check_trials(count: int, name: str) -> None:
    if count > MOST_TRIALS:
        raise InputError(
            f"{name} holds more than the limit of {MOST_TRIALS:,} trials.",
            "Split it. If its rows are samples over time, name the time column with --time.",
        )


def _shifted(x: ArrayLike, start: float) -> Floats:
    """The times with `start` added."""
    # A copy only where needed: the curves of a large table share one array.
    return np.asarray(x, float) + start if start else np.asarray(x, float)


def _trial(found: Measurement, index: int, case: int, round_: int, start: float) -> TrialRecord:
    return TrialRecord(
        index=index,
        case=case,
        round=round_,
        start=start,
        end=start + found.seconds,
        values=found.values,
        parts=found.parts,
        histograms=found.histograms,
        warnings=found.warnings,
    )


def _spec(
    reading: ImportedFile, factors: Mapping[str, str], cases: Mapping[tuple[Level, ...], list[int]]
) -> RunSpec:
    axes = tuple(
        Axis(name, label, tuple(dict.fromkeys(key[place] for key in cases)))
        for place, (name, label) in enumerate(factors.items())
    )
    measured = {name for found in reading.measurements for name in found.values}
    metrics = tuple(metric for metric in reading.metrics if metric.name in measured)
    parameters = dict(reading.parameters)
    if reading.epoch is not None and int(reading.epoch) in EPOCHS:
        parameters[MEASURED] = datetime.fromtimestamp(int(reading.epoch), UTC).isoformat()
    return RunSpec(
        experiment=f"import-{reading.kind}",
        question=f"Imported {reading.description}",
        parameters=parameters,
        axes=axes,
        cases=tuple(dict(zip(factors, key, strict=True)) for key in cases),
        metrics=metrics,
        series=tuple(dict.fromkeys(k for found in reading.measurements for k in found.curves)),
        method=Method(
            rounds=max(map(len, cases.values())),
            order="sequential",
            primary=metrics[0].name,
            across=_rivals(axes, list(cases)) if reading.compared else (),
        ),
        servers=tuple(
            ServerInfo(name=str(level), sandbox=False, version=reading.version)
            for level in axes[0].levels
            if reading.version
        ),
        app_version=__version__,
    )


def _rivals(axes: Sequence[Axis], cases: Sequence[tuple[Level, ...]]) -> tuple[str, ...]:
    """The factor to compare across, and those that only follow it, as a description does."""
    varying = [place for place, axis in enumerate(axes) if len(axis.levels) > 1]
    if not varying:
        return ()
    # Words name the rivals; numbers, such as clients, name the conditions that they meet in.
    lead = min(varying, key=lambda place: not all(isinstance(v, str) for v in axes[place].levels))
    return tuple(
        axes[place].name
        for place in varying
        if len({(case[lead], case[place]) for case in cases}) == len(axes[lead].levels)
    )


def _header(reading: ImportedFile, spec: RunSpec, name: str) -> RunHeader:
    # Dated now, so that it heads the library like any other new run.
    now = datetime.now(UTC)
    return RunHeader(
        id=0,
        uid=uuid.uuid4().hex,
        experiment=spec.experiment,
        title=name[:LONGEST_TITLE],
        status=Status.COMPLETED,
        started=now,
        finished=now,
        parameters=spec.parameters,
        servers=tuple(str(level) for level in spec.axes[0].levels),
        versions=(reading.version,) if reading.version else (),
    )
