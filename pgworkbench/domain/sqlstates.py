"""The SQLSTATEs that we act on. An error is judged by its code, since its words are translated."""

import re

# A row has a key, or takes a place, that another has.
KEY_VIOLATIONS = ("23505", "23P01")
ACTIVE_SQL_TRANSACTION = "25001"
READ_ONLY_SQL_TRANSACTION = "25006"
INVALID_TRANSACTION_TERMINATION = "2D000"
INVALID_CATALOG_NAME = "3D000"
SYNTAX_ERROR = "42601"
INSUFFICIENT_PRIVILEGE = "42501"
UNDEFINED_FUNCTION = "42883"
UNDEFINED_TABLE = "42P01"
# There is no such table, function, schema or other object.
UNDEFINED = (UNDEFINED_TABLE, UNDEFINED_FUNCTION, "3F000", "42704")
OBJECT_IN_USE = "55006"
LOCK_NOT_AVAILABLE = "55P03"
QUERY_CANCELED = "57014"
# The statement works only outside a transaction block, as VACUUM does.
NEEDS_OWN_TRANSACTION = (ACTIVE_SQL_TRANSACTION, INVALID_TRANSACTION_TERMINATION)


def is_out_of_resources(sqlstate: str) -> bool:
    """Whether the server ran out of disk, memory or the like, which is no fault of the SQL."""
    return sqlstate.startswith("53")


def is_about_values(sqlstate: str) -> bool:
    """Whether a value broke a constraint or did not fit, or a function objected to it."""
    return sqlstate[:2] in ("22", "23", "P0")


def is_about_names(sqlstate: str) -> bool:
    """Whether the server's message quotes only the names of objects, and never a value."""
    return sqlstate[:2] in ("42", "3F") and sqlstate != SYNTAX_ERROR


def poses_as_names(sqlstate: str, source_function: str | None) -> bool:
    """Whether a RAISE chose such a code. Its message may quote a value, so it is dropped."""
    return source_function == "exec_stmt_raise" and is_about_names(sqlstate)


def refused(sqlstate: str) -> str:
    """The words for a refused statement, to follow its place. Nothing more of it may be stored."""
    return f"the server refused this: {describe(sqlstate)}." if sqlstate else "this failed."


def describe(sqlstate: str) -> str:
    """The name of a condition, with its code: `undefined table (42P01)`."""
    from psycopg import errors

    try:
        words = re.findall(r"[A-Z][a-z]+", errors.lookup(sqlstate).__name__)
    except KeyError:
        return f"SQLSTATE {sqlstate}"
    return f"{' '.join(words).lower()} ({sqlstate})"
