"""Telling of what an earlier run left on the server that this one is about to use."""

from collections.abc import Iterator

from pgworkbench.domain.experiment.needs import Finding, Severity
from pgworkbench.domain.records.undo import (
    JournalEntry,
    RestoreByHand,
    RestoreSetting,
    RunReset,
    UndoStep,
)
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog.settings import read_settings

_WAY_OUT = "Run `pgworkbench cleanup`, or press Clean up in the window."


def pending_cleanup(site: TargetServer) -> Iterator[Finding]:
    """A setting or a write that is still there would pass for the server's own, so it blocks."""
    journal, resumed = site.venue.resources.library.journal, site.venue.plan.resumes
    entries = [] if site.sandbox else journal.abandoned()
    steps = [e.step for e in entries if e.owner != resumed and _is_about(e, site)]
    if steps:
        todo = "; ".join(map(str, steps[:4])) + ("; and more" if len(steps) > 4 else "")
        misleads = any(_still_in_force(step, site) for step in steps)
        yield Finding(
            Severity.BLOCKS if misleads else Severity.LACKS,
            f"An interrupted run left clean-up to do here: {todo}.",
            _WAY_OUT,
        )


def _is_about(entry: JournalEntry, site: TargetServer) -> bool:
    if entry.server.system_id and site.can.system_id:
        return entry.server.system_id == site.can.system_id
    theirs, ours = entry.server.options, site.endpoint.profile.options
    return all(theirs.get(key) == ours.get(key) for key in ("host", "hostaddr", "port", "service"))


def _still_in_force(step: UndoStep, site: TargetServer) -> bool:
    if isinstance(step, RunReset):
        return step.database == site.can.database
    if not isinstance(step, RestoreSetting | RestoreByHand):
        return False
    with site.admin() as session:
        found = read_settings(session, step.name).get(step.name.lower())
    before = step.shown if isinstance(step, RestoreSetting) else step.previous
    return found is not None and (found.shown != before or found.pending_restart)
