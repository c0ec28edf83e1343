"""Giving equal columns equal planner statistics.

ANALYZE draws a new sample each time, so a plan that is nearly a toss-up would differ between two
copies by chance.
"""

from collections.abc import Hashable, MutableMapping

from pgworkbench.domain.sql import Sql, Verbatim, name
from pgworkbench.measure.session import PgSession

# For each column: what to SET in its rows of pg_statistic, by their `stainherit`.
Known = MutableMapping[Hashable, dict[bool, str]]
_SLOTS = range(1, 6)
_SAME_TEXT_EVERYWHERE = """
    SET search_path = pg_catalog; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
    SET TimeZone = 'UTC'; SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0
"""
# ANALYZE reads all of a smaller table, and so always finds the same.
_SAMPLED = Sql("""
    SELECT c.oid, c.oid::regclass::text, relname::text,
           array_agg(attnum ORDER BY attnum), array_agg(attname::text ORDER BY attnum),
           array_agg(concat_ws(' ', format_type(atttypid, atttypmod), attoptions,
                               coalesce(nullif(attstattarget, -1), {target})) ORDER BY attnum)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind IN ('r', 'p', 'm') AND reltuples > 300 * {target} AND {which}
    GROUP BY c.oid, relname
""")
# Every 97th row in its place stands for the table, since the order on disk is a statistic too.
_CHECKSUMS = Sql("""
    SELECT {sums} FROM (SELECT row_number() OVER () AS pgwb_row, * FROM {table}) AS numbered
    WHERE pgwb_row % 97 = 0
""")
# An anyarray tells the type of its elements only in its binary form.
_SLOT = """
    format(', stakind# = %s, staop# = %L::regoperator, stanumbers# = %L, stavalues# = %s',
           stakind#, staop#::regoperator, stanumbers#,
           CASE WHEN stavalues# IS NULL THEN 'NULL' ELSE format(
               'array_in(%L, %L::regtype, -1)', stavalues#::text,
               ('x' || encode(substr(anyarray_send(stavalues#), 9, 4), 'hex'))
                   ::bit(32)::int::oid::regtype) END)"""
_READ = Sql(f"""
    SET LOCAL extra_float_digits = 3;
    SELECT stainherit,
           format('stanullfrac = %s, stawidth = %s, stadistinct = %s',
                  stanullfrac, stawidth, stadistinct)
           || {" || ".join(_SLOT.replace("#", str(slot)) for slot in _SLOTS)}
    FROM pg_statistic WHERE starelid = {{table}} AND staattnum = {{column}}
""")
_WRITE = Sql("""
    UPDATE pg_statistic SET {changes}
    WHERE starelid = {table} AND staattnum = {column} AND stainherit = {inherited}
""")
# From 12, each slot that is in use names the column's collation.
_COLLATION = ", stacoll# = greatest(stacoll1, stacoll2, stacoll3, stacoll4, stacoll5)"


def share(session: PgSession, tables: Sql, target: int, known: Known) -> None:
    """Give each column the statistics that are `known` for an equal one, or else remember its own.

    It takes a superuser's session, and changes its settings. `tables` is a condition on pg_class c
    and pg_namespace n.
    """
    session.query(_SAME_TEXT_EVERYWHERE)
    collations = ""
    if session.connection.info.server_version >= 120_000:
        collations = "".join(_COLLATION.replace("#", str(slot)) for slot in _SLOTS)
    for oid, qualified, table, numbers, columns, kinds in session.query(
        _SAMPLED, which=tables, target=target
    ):
        sums = ", ".join(f"sum(hashtext(pgwb_row || {name(c).text}::text))" for c in columns)
        (checksums,) = session.query(_CHECKSUMS, sums=Verbatim(sums), table=Verbatim(qualified))
        for number, *traits in zip(numbers, columns, kinds, checksums, strict=True):
            key = (table, *traits)
            if key not in known:
                known[key] = dict(session.attempt(_READ, table=oid, column=number).rows)
                continue
            for inherited, changes in known[key].items():
                session.attempt(
                    _WRITE,
                    changes=Verbatim(changes + collations),
                    table=oid,
                    column=number,
                    inherited=inherited,
                )
