"""Reading a probe: one query of the user's, in a transaction that cannot write."""

import math

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError, Place, QueryError, WorkbenchError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.measure.guard.sql_guard import SqlGuard
from pgworkbench.measure.psql.user_script import placed
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.splitter import statements

# smallint, integer, bigint, real, double precision and numeric.
_NUMBERS = {21, 23, 20, 700, 701, 1700}
_TYPE_NAME = Sql("SELECT pg_catalog.format_type({oid}, NULL)")
_READ_ONLY = "SET TRANSACTION READ ONLY; "
_UNNAMED = "?column?"
_CUT_OFF = (sqlstates.LOCK_NOT_AVAILABLE, sqlstates.QUERY_CANCELED)
# A probe that waits for a lock makes others queue behind it.
_LONGEST_LOCK_WAIT = 1.0


class ProbeCutOff(WorkbenchError):
    """A reading that took too long, or waited too long for a lock."""


def probe_settings(probe: Probe) -> dict[str, str]:
    """The settings of a probe's session, which cut it off."""
    lock_wait = min(probe.interval or math.inf, probe.timeout, _LONGEST_LOCK_WAIT)
    return {
        "statement_timeout": str(round(1000 * probe.timeout)),
        "lock_timeout": str(round(1000 * lock_wait)),
    }


def probe_columns(script: Script, guard: SqlGuard) -> tuple[str, ...]:
    """The names of a probe's columns in lower case, as the server describes them.

    Raise InputError unless the guard allows the query, and each column is a number with a name.
    """
    session, (text, place) = guard.session, _query(script)
    guard.check(text, place)
    try:
        described = session.columns_of(text)
    except QueryError as error:
        raise placed(error, text, place, script.variables) from None
    for number, (name, oid) in enumerate(described, 1):
        if name == _UNNAMED:
            raise InputError(
                f"column {number} has no name.", "Give it a name with AS.", place=place
            )
        if oid not in _NUMBERS:
            kind = session.query(_TYPE_NAME, oid=oid)[0][0]
            raise InputError(
                f'the column "{name}" is of type {kind}, and a probe returns only numbers.',
                "Leave it out, or turn it into a number, as extract(epoch FROM …) does for a time.",
                place=place,
            )
    if not described:
        raise InputError("this probe has no column.", "Select a number.", place=place)
    return tuple(name.lower() for name, _ in described)


def read_probe(script: Script, session: PgSession) -> dict[str, float]:
    """One reading, by column. NULL, NaN and no row at all are no reading."""
    text, place = _query(script)
    try:
        result = session.texts(f"{_READ_ONLY}{text}", most=1)
    except QueryError as error:
        if error.sqlstate in _CUT_OFF:
            is_slow = error.sqlstate == sqlstates.QUERY_CANCELED
            why = "ran past its timeout" if is_slow else "waited for a lock"
            message = f"this probe {why} and was cut off, so readings are missing."
            raise ProbeCutOff(message, place=place, sqlstate=error.sqlstate) from None
        error.position = error.position and error.position - len(_READ_ONLY)
        raise placed(error, text, place, script.variables) from None
    if result.count > 1:
        raise InputError(
            f"this probe returns {result.count:,} rows, and must return one.",
            "Add a WHERE clause, or sum them up.",
            place=place,
        )
    cells = (pair for row in result.rows for pair in zip(result.columns, row, strict=True))
    numbers = {name.lower(): float(cell) for name, cell in cells if cell is not None}
    return {name: number for name, number in numbers.items() if math.isfinite(number)}


def _query(script: Script) -> tuple[str, Place]:
    (statement,) = statements(filled_in(script).sql)
    return statement.text, script.place(statement.line)
