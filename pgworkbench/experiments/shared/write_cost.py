"""What a table's indexes cost its inserts, measured on an empty twin that is rolled back."""

from pgworkbench.domain.experiment.trial import Session
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.units import Unit

INSERT = Metric(
    "insert_ms", "Time to insert 1,000 rows", Unit.MILLISECONDS, Better.LOWER, cost=True
)
MOST_ROWS = 20_000

_TWIN = Sql("CREATE TABLE pgwb_twin (LIKE {table} INCLUDING INDEXES INCLUDING STORAGE)")
_FILL = Sql(f"INSERT INTO pgwb_twin SELECT * FROM {{table}} LIMIT {MOST_ROWS}")
# GIN puts new entries on a pending list, and somebody pays for merging it later.
_MERGE = Sql("""
    SELECT gin_clean_pending_list(indexrelid) FROM pg_index
    JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
    WHERE indrelid = 'pgwb_twin'::regclass AND amname = 'gin'
""")


def statements(table: str) -> list[Sql | str]:
    return ["BEGIN", *(s.given(table=Verbatim(table)) for s in (_TWIN, _FILL, _MERGE)), "ROLLBACK"]


def insert_ms(db: Session, table: str) -> float | None:
    """The milliseconds to insert 1,000 rows into a twin of the table; None if it has no rows.

    `table` is the name as SQL spells it.
    """
    db.execute("BEGIN")
    db.execute(_TWIN, table=Verbatim(table))
    seconds = db.execute(_FILL, table=Verbatim(table)) + db.execute(_MERGE)
    rows = db.value("SELECT count(*) FROM pgwb_twin")
    db.execute("ROLLBACK")
    return seconds * 1e6 / rows if rows else None
