"""A run's evidence, as the checks read it, and the three ways in which a check ends."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec

from pgworkbench.domain.records.evidence import Evidence, LoadSeen
from pgworkbench.domain.records.outcome import CheckState
from pgworkbench.domain.records.runs import Run, TrialRecord

_T = TypeVar("_T")
Ending = tuple[CheckState, str]


def passed(message: str) -> Ending:
    return CheckState.PASSED, message


def warned(message: str) -> Ending:
    return CheckState.WARNED, message


def unknown(message: str) -> Ending:
    return CheckState.UNKNOWN, message


NOT_TIMED = passed("No time is measured in this run, so it cannot change the answer.")
NO_LOAD = passed("This run has no pgbench load.")


@dataclass(frozen=True)
class Seen:
    run: Run

    @cached_property
    def trials(self) -> list[tuple[TrialRecord, Evidence]]:
        """The valid ones."""
        valid = (trial for trial in self.run.trials if trial.invalid is None)
        return [(trial, msgspec.convert(trial.evidence, Evidence)) for trial in valid]

    @cached_property
    def timed(self) -> bool:
        return any(not metric.exact for metric in self.run.spec.metrics)

    @cached_property
    def loads(self) -> list[tuple[TrialRecord, Evidence, LoadSeen]]:
        return [(trial, seen, seen.load) for trial, seen in self.trials if seen.load]

    def each(self, pick: Callable[[Evidence], _T | None]) -> list[tuple[TrialRecord, _T]]:
        """The trials for which it could be read."""
        return [(trial, found) for trial, seen in self.trials if (found := pick(seen)) is not None]

    def share(self, trials: Iterable[TrialRecord]) -> str:
        """`2 of 12 trials, first of lz4`."""
        hit = list(trials)
        several = len(self.run.spec.cases) > 1
        first = f", first of {self.run.spec.case_name(hit[0].case)}" if several else ""
        return f"{len(hit)} of {len(self.trials)} trials{first}"


def by_case(found: Iterable[tuple[TrialRecord, _T]]) -> dict[int, list[_T]]:
    cases: dict[int, list[_T]] = {}
    for trial, each in found:
        cases.setdefault(trial.case, []).append(each)
    return cases
