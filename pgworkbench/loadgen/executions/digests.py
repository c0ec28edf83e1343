"""Digests of a statement's rows, which tell whether two results are the same.

They use Python's own hash, which differs from process to process. So they are never stored.
"""

from collections.abc import Callable
from dataclasses import dataclass

from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

# Of a larger result, only the rows are counted.
_MOST_VALUES = 2_000_000
_FLOAT4, _FLOAT8, _NUMERIC = 700, 701, 1700
# json, xml, xid, cid and the geometric types.
_WITHOUT_AN_ORDER = {114, 199, 142, 143, 28, 29, 600, 601, 602, 603, 604, 628, 718}


@dataclass
class RowDigest:
    """The rows of one result, or the number of those that were changed."""

    # Whether a value's bytes count without their order, as those of a string_agg must.
    ignores_order_in_values: bool = False
    count: int = 0
    in_order: int = 0
    in_any_order: int = 0
    types: tuple[int, ...] = ()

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

    def add(self, result: PGresult) -> None:
        """Take in a result, or the next piece of it."""
        if not result.nfields:
            is_command = result.status == ExecStatus.COMMAND_OK
            self.count += (result.command_tuples or 0) if is_command else result.ntuples
            return
        self.types = tuple(map(result.ftype, range(result.nfields)))
        self.count += result.ntuples
        rows = range(result.ntuples if self.is_whole else 0)
        columns = []
        for at, kind in enumerate(self.types):
            values = [result.get_value(row, at) for row in rows]
            plain = _PLAIN.get(kind, _sorted if self.ignores_order_in_values else None)
            columns.append([value and plain(value) for value in values] if plain else values)
        hashes = tuple(map(hash, zip(*columns, strict=True)))
        self.in_any_order += sum(hashes)
        self.in_order = hash((self.in_order, *hashes))


def _sorted(value: bytes) -> bytes:
    return bytes(sorted(value))


# A sum of floating-point numbers depends on their order in its last digits, and 1.50 is 1.5.
_PLAIN: dict[int, Callable[[bytes], bytes]] = {
    _FLOAT4: lambda value: b"%.4g" % (float(value) + 0.0),
    _FLOAT8: lambda value: b"%.9g" % (float(value) + 0.0),
    _NUMERIC: lambda value: value.rstrip(b"0").rstrip(b".") if b"." in value else value,
}
