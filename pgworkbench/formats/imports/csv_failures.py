"""The columns that tell of failures: a count of them, or a status that says how a row ended."""

import re

import numpy as np

from pgworkbench.formats.imports.csv_cells import CsvColumn, RowMask
from pgworkbench.formats.imports.csv_headings import identifier, is_failure, is_quantity
from pgworkbench.formats.imports.csv_numbers import is_missing

_STATUS = re.compile(r"(?:\w+_)?(?:status|state|result|outcome)")
_EXIT_CODE = re.compile(r"rc|exit|(?:exit|return)_?(?:code|status)")
_SUCCESS = re.compile(r"(?:is_)?(?:ok|success(?:ful)?|succeeded|passed|valid|completed)")
_ERROR = re.compile(r"[a-z]+(?:_(?:message|msg|text|code|reason))?")
_WELL = re.compile(r"ok|succe\w+|pass(?:ed)?|done|completed?|finished|valid|good|no errors?")
_BADLY = re.compile(
    r"\b(?:fail(?!over)|err|abort|time[d _-]*out|deadlock|crash|kill|cancel|fatal|oom|invalid)"
)
_YES, _NO = {"1", "t", "true", "y", "yes"}, {"0", "f", "false", "n", "no"}


def is_status(column: CsvColumn) -> bool:
    """Whether the column says how rows ended. `state` with `cold` and `warm` does not."""
    name, first = identifier(column.name), {cell.lower() for cell in column.sample}
    if column.is_numeric and not (name.endswith("status") or _EXIT_CODE.fullmatch(name)):
        return bool(_SUCCESS.fullmatch(name)) and first <= _YES | _NO
    if is_failure(column.name):
        return True
    if _names_status(name):
        return any(_failed(name, cell) is not None for cell in first)
    well = column.has_gaps or any(map(_WELL.fullmatch, first))
    return well and any(map(_BADLY.search, first)) and not is_quantity(column.name)


def is_plain_status(column: CsvColumn) -> bool:
    """Whether the heading and the cells of a status leave no doubt.

    Under `index` or `failure_mode`, words such as `invalid` may as well name a case.
    """
    name = identifier(column.name)
    said = {_failed(name, cell) for cell in set(column)}
    if is_failure(column.name):
        return bool(_ERROR.fullmatch(name)) and False in said
    return _names_status(name) and None not in said


def failed_rows(status: CsvColumn) -> RowMask:
    """The rows that are not known to have ended well."""
    name = identifier(status.name)
    failed = {cell for cell in set(status) if _failed(name, cell) is not False}
    return np.fromiter((cell in failed for cell in status), bool)


def _names_status(name: str) -> bool:
    return any(heading.fullmatch(name) for heading in (_STATUS, _EXIT_CODE, _SUCCESS))


def _failed(name: str, cell: str) -> bool | None:
    """Whether a cell under this heading says that its row failed; None if it is unknown."""
    if is_missing(cell := cell.lower()) or _WELL.fullmatch(cell):
        return False
    if is_failure(name) or _EXIT_CODE.fullmatch(name):
        return cell not in _NO
    if _SUCCESS.fullmatch(name) and cell in _YES | _NO:
        return cell in _NO
    if _BADLY.search(cell):
        return True
    # An exit code and HTTP's. The meaning of any other number is asked for.
    return False if cell in ("0", "200") and name.endswith("status") else None
