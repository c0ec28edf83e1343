"""pgbench's tables, made inside the server.

`pgbench -i` would drop any tables of those names that the search path leads to, and cannot be
given a search path through a pooler. The layout and the rows are the same as its own.
"""

from collections.abc import Iterator

from pgworkbench.domain.sql import Sql, render

TABLES = ("pgbench_branches", "pgbench_tellers", "pgbench_accounts", "pgbench_history")
BYTES_PER_SCALE = 15.7e6
SECONDS_PER_SCALE = 0.25

_CREATE = Sql("""
    CREATE {kind} pgbench_branches (bid int NOT NULL, bbalance int, filler char(88));
    CREATE {kind} pgbench_tellers (tid int NOT NULL, bid int, tbalance int, filler char(84));
    CREATE {kind} pgbench_accounts (aid int NOT NULL, bid int, abalance int, filler char(84));
    CREATE {kind} pgbench_history (
        tid int, bid int, aid int, delta int, mtime timestamp, filler char(22))
""")
_FILL = Sql("""
    INSERT INTO pgbench_branches SELECT n, 0 FROM generate_series(1, {scale}) AS n;
    INSERT INTO pgbench_tellers SELECT n, (n + 9) / 10, 0
    FROM generate_series(1, {scale} * 10) AS n;
    INSERT INTO pgbench_accounts SELECT n, (n + 99999) / 100000, 0, ''
    FROM (SELECT generate_series(1, {scale} * 100000) AS n) AS numbers
""")
_KEYS = Sql("""
    ALTER TABLE pgbench_branches ADD PRIMARY KEY (bid);
    ALTER TABLE pgbench_tellers ADD PRIMARY KEY (tid);
    ALTER TABLE pgbench_accounts ADD PRIMARY KEY (aid)
""")


def statements(scale: int, unlogged: bool = False) -> Iterator[str]:
    bound = {"scale": scale, "kind": Sql("UNLOGGED TABLE" if unlogged else "TABLE")}
    return (render(step, bound) for step in (_CREATE, _FILL, _KEYS))
