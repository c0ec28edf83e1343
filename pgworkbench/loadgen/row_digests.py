"""A digest of a query's rows, in any order, that tells whether two queries give the same."""

from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.units import plural
from pgworkbench.measure.session import PgSession

_COUNT = Sql("SELECT count(*) FROM ({query}\n) AS found")
_COLUMNS = Sql("SELECT * FROM ({query}\n) AS found LIMIT 0")
_DIGEST = Sql("""
    SELECT count(*), sum(hashtextextended(ROW({values})::text, 0)) FROM ({query}
    ) AS found {names}
""")
# 1.50 is 1.5, and a sum of floating-point numbers depends on their order in its last digits.
_TRIMMED = r"regexp_replace({}::text, '\.0*$|(\.\d*[1-9])0+$', '\1')"
_ROUNDED = (
    "CASE WHEN abs({0}) < 'Infinity' THEN "
    + _TRIMMED.format("to_char({0}, '{1}EEEE')::numeric")
    + " ELSE {0}::text END"
)
_FLOAT_DIGITS = {700: "9.999", 701: "9.99999999"}
_NUMERIC = 1700


def row_digest(session: PgSession, query: str, *, count_only: bool) -> str:
    if count_only:
        return plural(session.query(_COUNT, query=Verbatim(query))[0][0], "row")
    types = session.texts(render(_COLUMNS, {"query": Verbatim(query)})).types
    names = [f"c{number}" for number in range(len(types))]
    ((count, checksum),) = session.query(
        _DIGEST,
        query=Verbatim(query),
        values=Verbatim(", ".join(map(_compared, names, types))),
        names=Verbatim(f"({', '.join(names)})" if names else ""),
    )
    return f"{plural(count, 'row')}, checksum {int(checksum or 0) % 16**8:08x}"


def _compared(column: str, kind: int) -> str:
    if kind in _FLOAT_DIGITS:
        return _ROUNDED.format(column, _FLOAT_DIGITS[kind])
    return _TRIMMED.format(column) if kind == _NUMERIC else column
