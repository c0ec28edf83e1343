"""Reading and writing the value of a setting in SET, ALTER SYSTEM and their like."""

import csv
import re

from pgworkbench.domain.sql import literal, name
from pgworkbench.sql.parser import Node
from pgworkbench.sql.splitter import quoted_name

# The server quotes each item of these itself, so 'a,b' would be one library named "a,b".
_LISTS_OF_NAMES = re.compile(
    r"\w+_libraries|temp_tablespaces|search_path|unix_socket_directories", re.IGNORECASE
)


def is_list_of_names(setting: str) -> bool:
    return bool(_LISTS_OF_NAMES.fullmatch(setting))


def value_sql(setting: str, value: str) -> str | None:
    """What stands after the equals sign. None for an empty list, which SQL cannot spell."""
    if not is_list_of_names(setting):
        return literal(value)
    items = [item.strip() for item in next(csv.reader([value], skipinitialspace=True), [])]
    return ", ".join(literal(item) for item in items if item) or None


def assignment(setting: str, value: str, command: str = "SET") -> str:
    """A statement that gives the session this value."""
    empty = "''"
    return f"{command} {name(setting).text} = {value_sql(setting, value) or empty}"


def value_given(change: Node) -> str | None:
    """The value of a SET, as SHOW would print it. None for a RESET or a DEFAULT."""
    items = [argument.constant or "" for argument in change.children("args")]
    if is_list_of_names(change["name"] or ""):
        items = [quoted_name(item) for item in items]
    return ", ".join(items) if items else None
