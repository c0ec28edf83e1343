"""The plans that a load's trials have noted, by statement."""

import msgspec

from pgworkbench.analysis.statistics.estimates import note
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import Run, TrialRecord


def trial_plans(trial: TrialRecord) -> dict[str, QueryPlan]:
    """The usual plans that a trial noted; empty if it took none."""
    return _plans(trial.notes.get("plans"))


def noted_plans(run: Run, case: int, key: str = "plans") -> dict[str, QueryPlan]:
    """Those of the case's last valid trial, or its `other_plans`."""
    return _plans(note(run, case, key))


def _plans(noted: object) -> dict[str, QueryPlan]:
    try:
        return msgspec.convert(noted or {}, dict[str, QueryPlan])
    except msgspec.ValidationError:
        # Notes are free-form, so a stored run may hold anything under that key.
        return {}
