"""A copy of some of the user's rows, for an experiment "on my data"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.sql import Verbatim, name
from pgworkbench.domain.units import Unit, format_value

# The parameter that `cap` comes from.
SAMPLE_SIZE = "sample_size"


@dataclass(frozen=True)
class TableSample:
    """The data step that copies some of the user's table, under its own name: `{sample}`."""

    table: str
    # The saved server that has the table; empty for the one that the case runs on.
    server: str
    cap: int
    indexes: bool = True

    def __str__(self) -> str:
        most, where = format_value(self.cap, Unit.BYTES), self.server or "this server"
        return (
            f"Copy at most {most} of {self.table} on {where}, in a read-only transaction:\n"
            f"COPY (SELECT … FROM {self.table} TABLESAMPLE SYSTEM (…)) TO STDOUT"
        )


@dataclass(frozen=True)
class Copied:
    """A sample in scratch space."""

    # As the user named it, and as SQL spells its copy.
    source: str
    table: Verbatim
    # The type of each column, without its length.
    columns: Mapping[str, str]

    def column(self, wanted: str, types: Sequence[str]) -> Verbatim:
        """The wanted column, or with no name the first of the earliest of these types."""
        fitting = [col for kind in types for col, found in self.columns.items() if found == kind]
        wanted = wanted.strip('"')
        if found := [col for col in fitting if wanted in ("", col) or wanted.lower() == col]:
            return name(found[0])
        what = f'column "{wanted}"' if wanted else "column"
        raise InputError(
            f"{self.source} has no {what} of type {' or '.join(types)}.",
            f"Choose from: {', '.join(fitting)}." if fitting else "Choose another table.",
        )
