"""The user's SQL, as a run's parameters and an experiment file hold it."""

from collections.abc import Mapping
from typing import Self

from msgspec import Struct, structs

from pgworkbench.domain.errors import Place


class Binding(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where a placeholder's values come from. Exactly one of the three is given."""

    range: tuple[int, int] | None = None
    values: tuple[str | int | float, ...] = ()
    query: str = ""


class Script(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """SQL in pgbench's dialect, or one of its built-in scripts."""

    name: str
    sql: str = ""
    builtin: str = ""
    weight: int = 1
    # By the placeholder's number: "1" for $1.
    bindings: dict[str, Binding] = {}
    # Where the SQL came from, and the line of that file on which it begins; for errors.
    file: str = ""
    line: int = 1
    # psql's variables, as a case gives them. They are never stored here.
    variables: dict[str, str] = {}

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        return structs.replace(self, variables={**self.variables, **variables})

    def place(self, line: int) -> Place:
        """The place of a line of the SQL, counted from 1, for an error message."""
        return Place(self.name, line, self.file, self.line)


class Variant(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One candidate: its own statements, its own DDL, or both."""

    name: str
    # In place of the workload.
    workload: Script | None = None
    setup: Script | None = None
    # Takes `setup` back, so that the variants can take turns on one copy of the data.
    undo: Script | None = None
