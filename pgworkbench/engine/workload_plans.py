"""The plans of a workload's statements, and a checksum of their rows. Nothing is committed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.load import Script
from pgworkbench.domain.readings import QueryPlan
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.engine.loads import Loader
from pgworkbench.measure.plans import EXPLAIN, EXPLAIN_ANALYZE, read_plan
from pgworkbench.measure.scripts import concrete_queries
from pgworkbench.measure.session import PgSession

_DIGEST = Sql("SELECT count(*), sum(hashtextextended(found::text, 0)) FROM ({query}\n) AS found")


def plans(
    scripts: Sequence[Script], loader: Loader, session: PgSession, scale: int, analyze: bool
) -> dict[str, QueryPlan]:
    found = {}
    for script in scripts:
        queries = concrete_queries(loader.commands(script), session, scale)
        for number, query in enumerate(queries, 1):
            explain = EXPLAIN_ANALYZE if analyze else EXPLAIN
            with _rolled_back(session):
                document = session.query(explain, explained=Verbatim(query))[0][0]
                key = f"{script.name}, statement {number}" if len(queries) > 1 else script.name
                found[key] = read_plan(document)
    return found


def digest(script: Script, loader: Loader, session: PgSession, scale: int) -> str | None:
    for query in concrete_queries(loader.commands(script), session, scale)[-1:]:
        with _rolled_back(session):
            ((count, checksum),) = session.query(render(_DIGEST, {"query": Verbatim(query)}))
            return f"{count} rows, checksum {int(checksum or 0) % 16**8:08x}"
    return None


@contextmanager
def _rolled_back(session: PgSession) -> Iterator[None]:
    """A statement that fails here, as one with an unknown variable does, simply gives nothing."""
    session.query("BEGIN")
    with suppress(QueryError):
        yield
    session.query("ROLLBACK")
