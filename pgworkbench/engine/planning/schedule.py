"""The order of trials."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from pgworkbench.domain.records.outcome import RESUMED, Notice
from pgworkbench.domain.records.runs import Method, TrialRecord

_SUPERSEDED = Notice(RESUMED, "Its round was cut short, and was measured again after resuming.")


@dataclass(frozen=True)
class ScheduledTrial:
    """A trial that is to be run: its round, and the index of its case."""

    round: int
    case: int


def schedule(cases: Sequence[int], rounds: range, method: Method) -> list[ScheduledTrial]:
    """Put the trials of these cases and rounds in order. The same seed gives the same order."""
    if method.order == "blocks":
        half = (len(rounds) + 1) // 2
        return [
            *(ScheduledTrial(round_, case) for case in cases for round_ in rounds[:half]),
            *(ScheduledTrial(round_, case) for case in reversed(cases) for round_ in rounds[half:]),
        ]
    if method.rounds == 1:
        return [ScheduledTrial(round_, case) for round_ in rounds for case in cases]
    return [
        ScheduledTrial(round_, case)
        for round_ in rounds
        for case in random.Random(f"{method.seed}/{round_}").sample(cases, len(cases))
    ]


def resumed(
    scheduled: Sequence[ScheduledTrial], trials: Sequence[TrialRecord], method: Method
) -> tuple[list[ScheduledTrial], list[TrialRecord]]:
    """What is left to do, and the earlier trials with those of an unfinished round set aside.

    Half a round from before the break and half from after it would not be a fair pair.
    """
    done = {
        ScheduledTrial(trial.round, trial.case) for trial in trials if trial.invalid != _SUPERSEDED
    }
    left = [trial for trial in scheduled if trial not in done]
    if method.order == "blocks":
        return left, list(trials)
    unfinished = {trial.round for trial in left}
    return [trial for trial in scheduled if trial.round in unfinished], [
        superseded(trial) if trial.round in unfinished else trial for trial in trials
    ]


def superseded(trial: TrialRecord) -> TrialRecord:
    return msgspec.structs.replace(trial, invalid=_SUPERSEDED)
