"""A copy of some of the user's rows, for an experiment "on my data"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.sql import Verbatim, name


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
