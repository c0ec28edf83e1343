"""Two versions of one run, as when a bundle is exported before and after a resume."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import Enum, auto

from msgspec import structs

from pgworkbench.domain.records.runs import Run, Status


class Standing(Enum):
    """How an arriving run relates to the stored run that has the same uid."""

    NEW = auto()
    SAME = auto()
    NEWER = auto()
    OLDER = auto()
    # Each has measurements that the other lacks: it was resumed in two places.
    DIVERGED = auto()


@dataclass(frozen=True)
class Arrival:
    """Where a run is stored. One that diverged stands `beside` the run that it diverged from."""

    run_id: int
    standing: Standing
    beside: int | None = None


def standing_of(arriving: Run, stored: Run) -> Standing:
    """How `arriving` relates to `stored`.

    Only numbers are compared, since a masked bundle has other words for the same run.
    """
    theirs, ours = _measurements(arriving), _measurements(stored)
    if theirs > ours:
        return Standing.NEWER
    if theirs < ours:
        return Standing.OLDER
    if theirs != ours:
        return Standing.DIVERGED
    if _progress(arriving) == _progress(stored):
        return Standing.SAME
    return Standing.NEWER if _progress(arriving) > _progress(stored) else Standing.OLDER


def with_own_edits(newer: Run, stored: Run) -> Run:
    """The newer version, with whatever the user has written on the stored one."""
    ours, theirs = stored.header, newer.header
    header = structs.replace(
        theirs,
        title=theirs.title if ours.title == stored.spec.usual_title else ours.title,
        tags=ours.tags or theirs.tags,
        notes=ours.notes or theirs.notes,
        starred=ours.starred,
    )
    return replace(newer, header=header, chart_edits={**newer.chart_edits, **stored.chart_edits})


def _measurements(run: Run) -> set[Hashable]:
    """A token for each trial and for each trial's samples: an interrupted trial has only samples.

    Resuming adds to them, and never takes one away.
    """
    trials = {(t.index, t.case, t.start, t.end, *sorted(t.values.values())) for t in run.trials}
    samples = {(s.trial, s.case, s.x[:1].tobytes()) for s in run.series if len(s.x)}
    return {*trials, *samples}


def _progress(run: Run) -> tuple[bool, int, int, float]:
    """A key that orders versions with the same measurements, by what grows without a new trial."""
    header = run.header
    return (
        header.status is Status.COMPLETED,
        len(run.log),
        sum(len(series.x) for series in run.series),
        header.finished.timestamp() if header.finished else 0.0,
    )
