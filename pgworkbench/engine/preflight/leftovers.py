"""Reporting what an earlier run left on the server that this one is about to use."""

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
from pgworkbench.library.journal import Journal
from pgworkbench.measure.catalog.settings import read_settings

_WAY_OUT = "Run `pgworkbench cleanup`, or press Clean up in the window."


def pending_cleanup(server: TargetServer, journal: Journal, resumed: str) -> Iterator[Finding]:
    """Report what interrupted runs, other than the `resumed` one, left on the server.

    A setting or a write that is still in force blocks the run, since it would pass for the server's
    own.
    """
    entries = [] if server.sandbox else journal.abandoned()
    steps = [e.step for e in entries if e.owner != resumed and _is_about(e, server)]
    if steps:
        todo = "; ".join(map(str, steps[:4])) + ("; and more" if len(steps) > 4 else "")
        misleads = any(_still_in_force(step, server) for step in steps)
        yield Finding(
            Severity.BLOCKS if misleads else Severity.LACKS,
            f"An interrupted run left clean-up to do here: {todo}.",
            _WAY_OUT,
        )


def _is_about(entry: JournalEntry, server: TargetServer) -> bool:
    if entry.server.system_id and server.capabilities.system_id:
        return entry.server.system_id == server.capabilities.system_id
    theirs, ours = entry.server.options, server.endpoint.profile.options
    return all(theirs.get(key) == ours.get(key) for key in ("host", "hostaddr", "port", "service"))


def _still_in_force(step: UndoStep, server: TargetServer) -> bool:
    if isinstance(step, RunReset):
        return step.database == server.capabilities.database
    if not isinstance(step, RestoreSetting | RestoreByHand):
        return False
    with server.admin() as session:
        found = read_settings(session, step.name).get(step.name.lower())
    before = step.shown if isinstance(step, RestoreSetting) else step.previous
    return found is not None and (found.shown != before or found.pending_restart)
