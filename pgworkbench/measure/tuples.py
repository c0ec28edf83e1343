"""Dead tuples and transaction ids."""

import re

from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.measure.session import PgSession

_EXACT = Sql("SELECT dead_tuple_count FROM {schema}.pgstattuple({relation})")
_ENTRIES = Sql("SELECT tuple_count + dead_tuple_count FROM {schema}.pgstattuple({relation})")
_A_COLUMN = Sql("""
    SELECT quote_ident(attname) FROM pg_attribute
    WHERE attrelid = {relation}::regclass AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum LIMIT 1
""")
# ANALYZE reads up to 300 pages for each unit of the target: at 10,000, all of a 23 GB table.
_ANALYZE = Sql("""
    SET LOCAL default_statistics_target = 10000; SET LOCAL client_min_messages = notice;
    ANALYZE VERBOSE {table} ({column})
""")


def dead_tuples(session: PgSession, table: str, pgstattuple: Verbatim | None) -> int:
    """By pgstattuple where it may be used, else by ANALYZE. The statistics views would lag."""
    if pgstattuple and (exact := session.attempt(_EXACT, schema=pgstattuple, relation=table)).ok:
        return int(exact.rows[0][0])
    column = Verbatim(session.query(_A_COLUMN, relation=table)[0][0])
    analyzed = session.attempt(_ANALYZE, table=Verbatim(table), column=column)
    for notice in analyzed.notices:
        # In every translation: pages read, pages, live rows, dead rows, and two more numbers.
        numbers = [int(n) for n in re.findall(r"(?<!\w)\d+", notice.partition(":")[2])]
        if len(numbers) == 6:
            read, pages, _, dead, *_ = numbers
            return round(dead * max(pages, read) / min(pages, read)) if read else 0
    raise WorkbenchError(
        f"ANALYZE did not report the dead rows of {table}.",
        "Have a superuser create the extension pgstattuple and grant pg_stat_scan_tables.",
    )


def index_entries(session: PgSession, index: str, pgstattuple: Verbatim | None) -> int | None:
    """From 13 on, equal keys that were merged into one entry count once."""
    if pgstattuple and (found := session.attempt(_ENTRIES, schema=pgstattuple, relation=index)).ok:
        return int(found.rows[0][0])
    return None


def next_xid(session: PgSession) -> int:
    """One past the newest finished transaction; unlike txid_current(), this uses no id."""
    return int(session.query("SELECT txid_snapshot_xmax(txid_current_snapshot())")[0][0])
