"""Tables of results."""

from msgspec import Struct


class Table(Struct, frozen=True):
    """Figures already formatted for reading."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
