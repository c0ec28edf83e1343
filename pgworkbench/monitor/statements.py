"""The statements that are a database's own work, as the Monitor and the wizard list them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.labels import told_apart
from pgworkbench.domain.records.series import Floats
from pgworkbench.measure.statements.names import rewritten_by_runs, tree_of_entry
from pgworkbench.measure.statements.origins import SCRATCH_PREFIX, Origins
from pgworkbench.measure.statements.read_only_session import SIGNATURE, rows
from pgworkbench.measure.statements.stat_statements import (
    StatementCounters,
    StatementFigures,
    StatStatements,
)
from pgworkbench.servers.login import Connection
from pgworkbench.sql.literals import without_comments, without_values
from pgworkbench.sql.parser import Node, parse
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.respelling import respelt
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import QUERIES, SESSION_COMMANDS
from pgworkbench.sql.subjects import is_about_nothing, is_about_the_server

NO_TEXT = "(its text cannot be read)"
# The server cuts a session's text at a whole character, so up to four bytes short of its limit.
_IN_SESSIONS = """
SELECT query_id, query FROM pg_stat_get_activity(NULL)
WHERE datid = %s::oid AND query_id IS NOT NULL
  AND octet_length(query) + 4 < pg_size_bytes(current_setting('track_activity_query_size'))
"""
_NOT_WORK = SESSION_COMMANDS | {"ConstraintsSetStmt"}
_LONGEST_HEAD, _LONGEST_GIST = 36, 300


class Order(StrEnum):
    """The figure by which statements are ranked."""

    TOTAL = "total_ms"
    CALLS = "calls"
    MEAN = "mean_ms"
    IO = "io_bytes"


@dataclass(frozen=True)
class CountedStatement:
    """One query id, with its figures. `text` is empty where the server does not give it out."""

    queryid: int
    text: str
    calls: int
    total_ms: float
    rows: int
    io_bytes: int
    # Every role that has run it since the server's statistics began.
    roles: tuple[str, ...] = ()

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.calls

    @property
    def runnable(self) -> bool:
        """Whether it is a query or a change of rows, as opposed to DDL and the like."""
        return tree_of_entry(self.text).kind in QUERIES


@dataclass(frozen=True, eq=False)
class StatementUsage:
    """For each query id, a row of calls, milliseconds, rows and bytes. An hour of them is kept."""

    ids: NDArray[np.int64]
    figures: Floats


def usage_of(done: Mapping[int, StatementFigures]) -> StatementUsage:
    figures = [(each.calls, each.total_ms, each.rows, each.io_bytes) for each in done.values()]
    return StatementUsage(
        np.array(list(done), np.int64), np.array(figures, np.float64).reshape(-1, 4)
    )


def read_counters(connection: Connection, reader: StatStatements) -> StatementCounters:
    """Read the statements' counters, without those of a run's own roles and databases."""
    in_scratch = connection.info.dbname.startswith(SCRATCH_PREFIX)
    return reader.counters(
        connection, lambda role: not in_scratch and not role.startswith(SCRATCH_PREFIX)
    )


def read_texts(
    connection: Connection, reader: StatStatements, ids: Iterable[int]
) -> dict[int, str]:
    """Each statement's text, without values, which the server keeps for many commands.

    It is empty for what is not worth listing: our own work, catalog queries, BEGIN and the like.
    """
    return _listed(connection, reader.texts(connection, ids))


def texts_in_sessions(
    connection: Connection, reader: StatStatements, ids: set[int]
) -> dict[int, str]:
    """Read the texts of the statements that sessions run now, or ran last.

    It is the fallback for when `read_texts` fails, and gives them in the same form.
    """
    if connection.info.server_version >= 140_000:
        with suppress(QueryError):
            found = rows(connection, _IN_SESSIONS, reader.database)
            # A session shows all the statements that were sent together, and the id of one.
            texts = {r["query_id"]: r["query"] for r in found if r["query_id"] in ids}
            return _listed(connection, {key: text for key, text in texts.items() if parse(text)})
    return {}


def unrepeatable(connection: Connection, texts: Mapping[int, str]) -> set[int]:
    """The query ids of the statements that could not be a workload."""
    trees = {key: tree_of_entry(text) for key, text in texts.items() if text}
    origins = Origins(connection, trees.values())
    return {key for key, tree in trees.items() if not origins.can_run_again(tree)}


def summed(
    usages: Iterable[StatementUsage], texts: Mapping[int, str], roles: Mapping[int, tuple[str, ...]]
) -> list[CountedStatement]:
    """Add up the usages by query id.

    A statement that `texts` lacks is listed without a text; one whose text is empty is left out,
    and so is a run's own rewrite of one.
    """
    if not (parts := list(usages)):
        return []
    ids, places = np.unique(np.concatenate([part.ids for part in parts]), return_inverse=True)
    figures = np.concatenate([part.figures for part in parts])
    sums = (np.bincount(places, column, len(ids)).tolist() for column in figures.T)
    left_out = {"", *rewritten_by_runs(texts.values())}
    return [
        CountedStatement(
            key, texts.get(key, ""), int(calls), total, int(count), int(moved), roles.get(key, ())
        )
        for key, calls, total, count, moved in zip(ids.tolist(), *sums, strict=True)
        if texts.get(key) not in left_out
    ]


def trends(readings: Sequence[tuple[float, StatementUsage]], points: int) -> dict[int, Floats]:
    """Each query id's milliseconds per second, in up to `points` stretches of the readings.

    A reading comes with the seconds that it covers.
    """
    if not readings:
        return {}
    points = min(points, len(readings))
    stretches = np.arange(len(readings)) * points // len(readings)
    seconds = np.bincount(stretches, [covered for covered, _ in readings])
    usages = [usage for _, usage in readings]
    ids, places = np.unique(np.concatenate([each.ids for each in usages]), return_inverse=True)
    cells = places * points + np.repeat(stretches, [len(each.ids) for each in usages])
    spent = np.concatenate([each.figures[:, 1] for each in usages])
    rates = np.bincount(cells, spent, len(ids) * points).reshape(-1, points) / seconds
    return dict(zip(ids.tolist(), rates, strict=True))


def ranked(
    statements: Iterable[CountedStatement], order: Order, limit: int
) -> list[CountedStatement]:
    return sorted(statements, key=lambda each: (-getattr(each, order), -each.total_ms))[:limit]


def labels(texts: Iterable[str], tail: int | None = None) -> list[str]:
    """Label a list of statements, so that those which begin alike show where they differ."""
    return told_apart([text or NO_TEXT for text in texts], tail)


def gist(text: str) -> str:
    """A statement on one line, shortened so that its tables and conditions are in sight.

    A long select list becomes `…`, and the columns of the first table lose that table's name.
    """
    line = " ".join(without_comments(text).split())
    depth = 0
    for token, following in pairwise(tokens(line)):
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if not depth and token.kind == "word" and token.name in ("from", "update"):
            head, end = line[: token.start], following.start + len(following.text)
            if head[:7].lower() == "select " and len(head) > _LONGEST_HEAD:
                head = f"{head[:6]} … "
            rest = re.sub(rf"(?<=[ (]){re.escape(following.text)}\.", "", line[end:])
            line = head + line[token.start : end] + rest
            break
    return line[:_LONGEST_GIST] or NO_TEXT


def _listed(connection: Connection, entries: Mapping[int, str]) -> dict[int, str]:
    texts = {key: respelt(text, connection.info.server_version) for key, text in entries.items()}
    trees = {key: tree_of_entry(text) for key, text in texts.items()}
    work = {key: tree for key, tree in trees.items() if _is_work(texts[key], tree)}
    origins = Origins(connection, work.values())
    theirs = {key for key, tree in work.items() if not origins.is_ours(tree)}
    return {
        key: without_passwords(without_values(text)).strip() if key in theirs else ""
        for key, text in texts.items()
    }


def _is_work(text: str, tree: Node) -> bool:
    if SIGNATURE in text or tree.kind in _NOT_WORK:
        return False
    return not is_about_the_server(tree) and not is_about_nothing(tree)
