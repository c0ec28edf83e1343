"""The time of each statement of a load, from what pg_stat_statements counted meanwhile."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.workload.load import StatementTimes
from pgworkbench.measure.session import PgSession
from pgworkbench.measure.statements import stat_statements
from pgworkbench.measure.statements.names import statement_name, tree_of_entry
from pgworkbench.measure.statements.origins import SCRATCH_PREFIX
from pgworkbench.measure.statements.read_only_session import SIGNATURE, identify, reading
from pgworkbench.measure.statements.stat_statements import StatementCounters, StatementFigures
from pgworkbench.sql.statements import QUERIES
from pgworkbench.sql.subjects import is_about_the_server

# pgbench sends exactly this, to find its scale.
_SCALE_QUERY = "select count(*) from pgbench_branches"


@dataclass(frozen=True)
class StatementTotals:
    """The counters at one moment, or None where they cannot be read, and the texts by query id."""

    counters: StatementCounters | None = None
    texts: dict[int, str] = field(default_factory=dict, repr=False)


def read_totals(session: PgSession, database: str | None) -> StatementTotals:
    """Read the statement totals of the session's role and of a run's own roles.

    In a scratch database, those of every role are read.
    """
    connection, in_scratch = session.connection, (database or "").startswith(SCRATCH_PREFIX)
    with session.guarded(), suppress(QueryError), reading(connection):
        ours = identify(connection).role
        reader = stat_statements.find(connection, database)
        counters = reader.counters(
            connection, lambda role: in_scratch or role == ours or role.startswith(SCRATCH_PREFIX)
        )
        return StatementTotals(counters, reader.texts(connection, counters.since(None)))
    return StatementTotals()


def times_between(before: StatementTotals, after: StatementTotals) -> dict[str, StatementTimes]:
    """The times of each statement that ran between two readings.

    The key is its `statement_name`, since query ids differ between servers and between copies of a
    table.
    """
    if before.counters is None or after.counters is None:
        return {}
    named: dict[str, StatementFigures] = defaultdict(StatementFigures)
    for queryid, figures in after.counters.since(before.counters).items():
        if name := _name_if_work(after.texts.get(queryid, "")):
            named[name] = named[name].plus(figures)
    return {name: _times(figures) for name, figures in named.items() if figures.total_ms > 0}


def _times(figures: StatementFigures) -> StatementTimes:
    mean = figures.total_ms / figures.calls
    return StatementTimes(mean, math.sqrt(max(figures.squares / figures.calls - mean**2, 0)))


@lru_cache(maxsize=1024)
def _name_if_work(query: str) -> str:
    """A statement's name; empty if it is no query, or is one of our samplers'."""
    tree = tree_of_entry(query)
    ours = SIGNATURE in query or query == _SCALE_QUERY or is_about_the_server(tree)
    return statement_name(query) if tree.kind in QUERIES and not ours else ""
