"""The time of each statement of a load, from what pg_stat_statements counted meanwhile."""

import math
import re
from collections import defaultdict
from functools import lru_cache

from pgworkbench.domain.load import StatementTimes
from pgworkbench.domain.sql import Sql, name
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import QUERIES, tree_of
from pgworkbench.sql.subjects import is_about_the_server

_SCHEMA = """
    SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
    WHERE extname = 'pg_stat_statements'
"""
# The columns were renamed in 13.
_TOTALS = Sql("""
    SELECT query, calls, coalesce(j ->> 'mean_exec_time', j ->> 'mean_time')::float8,
           coalesce(j ->> 'stddev_exec_time', j ->> 'stddev_time')::float8
    FROM {schema}.pg_stat_statements s JOIN pg_database d ON d.oid = dbid, to_jsonb(s) AS j
    WHERE datname = coalesce({database}, current_database())
      AND pg_get_userbyid(userid) = current_user AND j ->> 'toplevel' IS DISTINCT FROM 'false'
""")
# pgbench sends exactly this, to find its scale.
_SCALE_QUERY = "select count(*) from pgbench_branches"
_CONSTANT = re.compile(r"\$\d+|'(?:[^']|'')*'|(?<![\w.])-?\d+(?:\.\d+)?\b")
_LONGEST = 160

# Calls, the sum of their times and the sum of their squares, by text.
Totals = dict[str, tuple[float, ...]]


def read_totals(session: PgSession, database: str | None) -> Totals:
    """Empty where the extension is not there. Texts hold no constant."""
    found = [
        row
        for (schema,) in session.query(_SCHEMA)
        for row in session.attempt(_TOTALS, schema=name(schema), database=database).rows
    ]
    rows = defaultdict(list)
    for query, calls, mean, deviation in found:
        if query and _is_work(query):
            # Versions number their placeholders differently.
            text = " ".join(_CONSTANT.sub("?", query).rstrip("; \n").split())[:_LONGEST]
            rows[text].append((calls, calls * mean, calls * (deviation**2 + mean**2)))
    return {text: tuple(map(sum, zip(*each, strict=True))) for text, each in rows.items()}


def times_between(before: Totals, after: Totals) -> dict[str, StatementTimes]:
    found = {}
    for text, totals in after.items():
        earlier = before.get(text, (0, 0, 0))
        calls, total, squares = (now - then for now, then in zip(totals, earlier, strict=True))
        if calls > 0 and total > 0:
            mean = total / calls
            found[text] = StatementTimes(mean, math.sqrt(max(squares / calls - mean**2, 0)))
    return found


@lru_cache(maxsize=8192)
def _is_work(query: str) -> bool:
    """Not our sampler's queries. Every entry is judged before and after each trial."""
    tree = tree_of(query)
    return tree.kind in QUERIES and not (is_about_the_server(tree) or query == _SCALE_QUERY)
