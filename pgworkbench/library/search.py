"""Finding runs."""

import re
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select

from pgworkbench.domain.records.runs import RunHeader
from pgworkbench.library.database import to_json
from pgworkbench.library.headers import timestamp, to_header
from pgworkbench.library.schema import run

_MOST_WORDS = 50


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    """The criteria of a search for runs.

    Every word of `text` must occur. `version` is a major or a whole version.
    """

    text: str = ""
    experiment: str = ""
    server: str = ""
    version: str = ""
    since: datetime | None = None
    until: datetime | None = None
    starred: bool = False
    deleted: bool = False
    # Only one run of each mix of experiment, servers and versions: enough to fill the filters.
    one_of_each_kind: bool = False
    limit: int | None = None
    offset: int = 0


def search(connection: Connection, query: RunFilter) -> list[RunHeader]:
    """The headers of the matching runs, newest first."""
    conditions = _conditions(query)
    if query.one_of_each_kind:
        kind = (run.c.experiment, run.c.servers, run.c.versions)
        newest = select(func.max(run.c.id)).where(*conditions).group_by(*kind).correlate(None)
        conditions = [run.c.id.in_(newest)]
    found = select(run).where(*conditions).order_by(run.c.started.desc(), run.c.id.desc())
    rows = connection.execute(found.limit(query.limit).offset(query.offset))
    return [to_header(row) for row in rows]


def _conditions(query: RunFilter) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [
        run.c.deleted.is_not(None) if query.deleted else run.c.deleted.is_(None)
    ]
    conditions += map(_holds, query.text.split()[:_MOST_WORDS])
    if query.experiment:
        conditions.append(run.c.experiment == query.experiment)
    if query.server:
        server = func.json_each(run.c.servers).table_valued("value").c.value
        # Looking for the text first spares parsing the JSON of most rows.
        conditions.append(func.instr(run.c.servers, to_json(query.server)) > 0)
        conditions.append(exists().where(server == query.server))
    if query.version:
        whole = to_json(query.version)
        spellings = (whole, f"{whole[:-1]}.")
        conditions.append(or_(*(func.instr(run.c.versions, text) > 0 for text in spellings)))
    if query.since:
        conditions.append(run.c.started >= timestamp(query.since))
    if query.until:
        conditions.append(run.c.started < timestamp(query.until))
    if query.starred:
        conditions.append(run.c.starred)
    return conditions


def _holds(word: str) -> ColumnElement[bool]:
    columns = (
        run.c.title,
        run.c.experiment,
        run.c.headline,
        run.c.conclusion,
        run.c.notes,
        run.c.tags,
    )
    texts = (*columns, run.c.servers)
    # LIKE ignores the case of ASCII only, but is many times faster than calling Python.
    if word.isascii() and len(word) < 1000:
        pattern = "%" + re.sub(r"[%_/]", r"/\g<0>", word) + "%"
        return or_(*(text.like(pattern, escape="/") for text in texts))
    return or_(*(func.instr(func.casefold(text), word.casefold()) > 0 for text in texts))
