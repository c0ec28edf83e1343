"""Telling a trial's own commits from those of other sessions."""

import time
from collections.abc import Iterable

from pgworkbench.domain.records.evidence import LoadSeen
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.engine.data.sessions import CaseSessions


class OwnCommits:
    """An upper bound on the transactions that one trial has committed."""

    def __init__(self, sessions: CaseSessions) -> None:
        self._sessions, self._began = sessions, time.monotonic()
        self._load_statements = 0.0
        self._is_parallel = False

    def add_load(self, seen: LoadSeen) -> None:
        self._load_statements += (seen.transactions + seen.failed + seen.clients) * seen.round_trips

    def add_statements(self, count: int) -> None:
        """Allow for those of the load's probes and events."""
        self._load_statements += count

    def add_plans(self, plans: Iterable[QueryPlan]) -> None:
        self._is_parallel |= any(plan.is_parallel for plan in plans)

    def most(self) -> int | None:
        """The bound, or None where there is none.

        Only a serial load has one: the experiment's own statements may commit in a loop, and each
        parallel worker commits several times as it starts.
        """
        if not self._load_statements or self._is_parallel:
            return None
        # Counters that come late may hold a trial before this one, and the sampler commits too.
        slack = 100 * (time.monotonic() - self._began)
        return round(3 * self._load_statements + self._sessions.statements + slack)
