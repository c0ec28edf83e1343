"""A run's evidence, as the validity checks and the chart of waits read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec

from pgworkbench.domain.records.evidence import Evidence, LoadSeen
from pgworkbench.domain.records.runs import Run, TrialRecord

_T = TypeVar("_T")


@dataclass(frozen=True)
class RunEvidence:
    """The evidence that a run's valid trials recorded, decoded on first use."""

    run: Run

    @cached_property
    def trials(self) -> list[tuple[TrialRecord, Evidence]]:
        """The valid trials, each with its evidence."""
        valid = (trial for trial in self.run.trials if trial.invalid is None)
        return [(trial, msgspec.convert(trial.evidence, Evidence)) for trial in valid]

    @cached_property
    def timed(self) -> bool:
        return any(not metric.exact for metric in self.run.spec.metrics)

    @cached_property
    def loads(self) -> list[tuple[TrialRecord, Evidence, LoadSeen]]:
        return [(trial, seen, seen.load) for trial, seen in self.trials if seen.load]

    def each(self, pick: Callable[[Evidence], _T | None]) -> list[tuple[TrialRecord, _T]]:
        """Each valid trial with what `pick` reads from its evidence, unless that is None."""
        return [(trial, found) for trial, seen in self.trials if (found := pick(seen)) is not None]

    def share(self, trials: Iterable[TrialRecord]) -> str:
        """Say how many of the valid trials these are: `2 of 12 trials (first with lz4)`."""
        hit = list(trials)
        several = len(self.run.spec.cases) > 1
        first = f" (first with {self.run.spec.case_name(hit[0].case)})" if several else ""
        return f"{len(hit)} of {len(self.trials)} trials{first}"


def by_case(found: Iterable[tuple[TrialRecord, _T]]) -> dict[int, list[_T]]:
    cases: dict[int, list[_T]] = {}
    for trial, each in found:
        cases.setdefault(trial.case, []).append(each)
    return cases
