"""Digests of a statement's rows, which tell whether two results are the same.

They use Python's own hash, which differs from process to process. So they are never stored.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from pgworkbench.sql.ordering import Ordering

# Of a larger result, only the rows are counted.
_MOST_VALUES = 2_000_000
_FLOAT4, _FLOAT8, _NUMERIC = 700, 701, 1700
# json, xml, xid, cid and the geometric types.
_WITHOUT_AN_ORDER = {114, 199, 142, 143, 28, 29, 600, 601, 602, 603, 604, 628, 718}
# A float with all its digits, as it stands in JSON or a text.
_LONG_FLOAT = re.compile(rb"(?<![\d.])(?=[\d.]{16})\d+\.\d+")


@dataclass
class RowDigest:
    """The rows of one result, or the number of those that were changed."""

    ordering: Ordering
    count: int = 0
    in_order: int = 0
    in_any_order: int = 0
    # Each column by itself, with its rows in any order.
    columns: tuple[int, ...] = ()
    types: tuple[int, ...] = ()
    # Those of the columns that come from a table or view. The server makes up the others.
    names: tuple[bytes | None, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.count * len(self.types) <= _MOST_VALUES

    @property
    def sortable_columns(self) -> list[int]:
        """The columns that an ORDER BY can take, counted from 1."""
        return [at for at, kind in enumerate(self.types, 1) if kind not in _WITHOUT_AN_ORDER]

    def key(self, *, in_order: bool) -> tuple[int, int]:
        """What two results share if they are the same."""
        rows = self.in_order if in_order else self.in_any_order
        return self.count, rows if self.is_whole else 0

    def is_named_unlike(self, other: "RowDigest") -> bool:
        return any(a and b and a != b for a, b in zip(self.names, other.names, strict=False))

    def differs_in(self, other: "RowDigest", columns: Collection[int]) -> bool:
        """Whether the two have other values in one of these columns, whatever their order."""
        pairs = enumerate(zip_longest(self.columns, other.columns))
        return any(ours != theirs for at, (ours, theirs) in pairs if at in columns)

    def add(self, result: PGresult) -> None:
        """Take in a result, or the next piece of it."""
        if not result.nfields:
            is_command = result.status == ExecStatus.COMMAND_OK
            self.count += (result.command_tuples or 0) if is_command else result.ntuples
            return
        fields = range(result.nfields)
        self.types = tuple(map(result.ftype, fields))
        self.names = tuple(result.fname(at) if result.ftable(at) else None for at in fields)
        self.count += result.ntuples
        rows = range(result.ntuples if self.is_whole else 0)
        columns = []
        for at in fields:
            plain, values = self._plain_form(at), [result.get_value(row, at) for row in rows]
            columns.append([value and plain(value) for value in values])
        hashes = tuple(map(hash, zip(*columns, strict=True)))
        self.in_any_order += sum(hashes)
        self.in_order = hash((self.in_order, *hashes))
        so_far = zip(self.columns or [0] * len(columns), columns, strict=True)
        self.columns = tuple(total + sum(map(hash, values)) for total, values in so_far)

    def _plain_form(self, column: int) -> Callable[[bytes], bytes]:
        """What takes off a value all that may differ between equal results.

        A sum of floats depends on their order in its last digits, and 1.50 is 1.5.
        """
        kind = self.types[column]
        if kind == _FLOAT4:
            return partial(_rounded, digits=4 if self.ordering.has_sum else 6)
        if kind in (_FLOAT8, _NUMERIC):
            return _rounded if kind == _FLOAT8 else _without_last_zeros
        return _as_a_bag if column in self.ordering.joined_columns else _with_floats_rounded


def _rounded(value: bytes, digits: int = 9) -> bytes:
    return b"%.*g" % (digits, float(value) + 0.0)


def _without_last_zeros(value: bytes) -> bytes:
    return value.rstrip(b"0").rstrip(b".") if b"." in value else value


def _with_floats_rounded(value: bytes) -> bytes:
    return _LONG_FLOAT.sub(lambda found: _rounded(found[0]), value) if b"." in value else value


def _as_a_bag(value: bytes) -> bytes:
    """The bytes without their order, since the parts of a string_agg may come in any."""
    return bytes(sorted(_with_floats_rounded(value)))
