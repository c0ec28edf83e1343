"""The declaration of a search, which runs another experiment on releases of its own choice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from pgworkbench.domain.experiment.declaration import CatalogEntry, Experiment
from pgworkbench.domain.experiment.params import Values


class Lookup(Protocol):
    """What a search may ask for."""

    def subject(self, name: str, given: Mapping[str, object]) -> tuple[CatalogEntry, Values]:
        """A built-in experiment or an experiment file, with its values."""

    def releases(self) -> list[str]:
        """The versions that have a build, oldest first. This may need the network."""


@dataclass(frozen=True, kw_only=True)
class Search(CatalogEntry):
    """An entry of the catalog that measures nothing itself, but repeats a subject."""

    # Gives what it really runs: the subject with a strategy of the search's, and its values.
    compose: Callable[[Values, Lookup], tuple[Experiment, Values]]
