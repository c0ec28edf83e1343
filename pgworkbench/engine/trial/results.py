"""What one trial has found so far."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from pgworkbench.domain.records.histogram import Histogram
from pgworkbench.domain.records.metrics import LATENCY, P50, P95, P99, TPS, Metric
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import TrialRecord
from pgworkbench.domain.workload.load import LoadResult
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.planning.schedule import ScheduledTrial
from pgworkbench.engine.target.server import TargetServer


@dataclass
class TrialResults:
    """The values, notes, warnings and evidence that will make up a `TrialRecord`."""

    evidence: dict[str, Any]
    values: dict[str, float] = field(default_factory=dict)
    parts: dict[str, dict[str, float]] = field(default_factory=dict)
    histograms: dict[str, Histogram] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)

    @classmethod
    def empty(cls, server: TargetServer, dataset: Dataset, *, has_settings: bool) -> Self:
        """Those of a trial that is about to begin, with the evidence that is known already."""
        evidence = {
            "pooler": server.capabilities.pooler,
            "local": server.capabilities.local,
            "locale": str(dataset.locale),
            "settings_read": has_settings,
        }
        return cls(evidence)

    def record(self, metric: Metric, value: float | None, part: str = "") -> None:
        if value is None or not math.isfinite(value):
            return
        if part:
            self.parts.setdefault(metric.name, {})[part] = float(value)
        else:
            self.values[metric.name] = float(value)

    def record_load(self, result: LoadResult) -> None:
        self.record(TPS, result.tps)
        self.record(LATENCY, result.latency_ms)
        for part, script in result.scripts.items():
            if histogram := script.histogram:
                self.histograms[part] = histogram
                for metric in (P50, P95, P99):
                    self.record(metric, histogram.quantile_ms(metric.quantile or 0), part)
            if part:
                self.record(LATENCY, script.latency_ms, part)

    def note(self, key: str, value: object) -> None:
        self.notes[key] = _as_stored(value)

    def warn(self, code: str, message: str) -> None:
        if (notice := Notice(code, message)) not in self.warnings:
            self.warnings.append(notice)

    def as_record(
        self, trial: ScheduledTrial, index: int, start: float, end: float, invalid: Notice | None
    ) -> TrialRecord:
        return TrialRecord(
            index=index,
            case=trial.case,
            round=trial.round,
            start=start,
            end=end,
            values=self.values,
            parts=self.parts,
            histograms=self.histograms,
            notes=self.notes,
            evidence=_as_stored(self.evidence),
            warnings=tuple(self.warnings),
            invalid=invalid,
        )


def _as_stored(value: object) -> Any:
    """The value as the library will give it back."""
    return msgspec.json.decode(msgspec.json.encode(value))
