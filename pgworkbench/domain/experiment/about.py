"""What the gallery, the wizard and the manual say about an experiment."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Topic(StrEnum):
    """The heading under which an experiment is listed."""

    OWN = "Your own questions"
    STORAGE = "Storage and bloat"
    INDEXES = "Indexes and plans"
    MEMORY = "Connections and memory"
    RELEASES = "Releases and upgrades"
    OPERATIONS = "Operations"


@dataclass(frozen=True)
class Publication:
    """A result that somebody else published. `url` is empty where it is not known."""

    credit: str
    finding: str
    url: str = ""

    def __str__(self) -> str:
        return (
            f"Published by {self.credit}, from another machine: {self.finding} {self.url}".strip()
        )

    @property
    def chart_credit(self) -> str:
        return f"Published figures: {self.credit}'s PostgreSQL blog, on another machine"


@dataclass(frozen=True, kw_only=True)
class About:
    """An experiment's description."""

    topic: Topic
    # One line for its card, and a few for the wizard's first page.
    summary: str
    mechanism: str
    # Other words by which a DBA would search for it, in lower case.
    keywords: tuple[str, ...] = ()
    publication: Publication | None = None
    picture: Literal["bars", "lines", "curve", "intervals", "matrix", "plans"] = "bars"
