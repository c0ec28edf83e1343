"""The stages of a run: the candidates of each, and what an exploring one measured."""

from enum import StrEnum

from msgspec import Struct

from pgworkbench.domain.records.changes import Change, IndexDefinition, SettingChange
from pgworkbench.domain.records.proposals import Proposal, WriteWork

# Among the numbers of statements, it stands for a load as a whole.
WHOLE_LOAD = -1


class StagePurpose(StrEnum):
    """What a stage is for. Only a confirming one has trials, and so only it bears on a verdict."""

    EXPLORE = "explore"
    CONFIRM = "confirm"


class Candidate(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Those of a plan's cases that have this server and variant, with changes on top of them.

    An empty `server` or `variant` stands for all of them.
    """

    server: str = ""
    variant: str = ""
    changes: tuple[Change, ...] = ()

    @property
    def settings(self) -> dict[str, str]:
        return {each.name: each.value for each in self.changes if isinstance(each, SettingChange)}

    @property
    def indexes(self) -> list[IndexDefinition]:
        return [each for each in self.changes if isinstance(each, IndexDefinition)]


class SearchStanding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a search stands. Its ratios are to the baseline's time, and nothing confirms them."""

    best: float = 1.0
    best_changes: tuple[str, ...] = ()
    # Of the candidate that has just been timed, if one has.
    latest: float | None = None


class Stage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Rounds of some candidates. An exploring stage has the baseline alone, or is a duel of two."""

    purpose: StagePurpose
    candidates: tuple[Candidate, ...]
    rounds: int
    first_round: int = 0
    # For exploring, by their numbers: the statements to time, and those to time if their plans
    # differ. If there are such and the change shows in no plan, nothing is timed.
    timed: tuple[int, ...] = ()
    timed_if_replanned: tuple[int, ...] = ()
    # Whether plans also differ by what only running them shows, such as a spill to disk.
    runs_plans: bool = False
    # For exploring: what it does in words, and the seconds after which it is given up.
    title: str = ""
    time_limit: float = 0
    # Of a search, as this stage begins.
    standing: SearchStanding | None = None
    # What an advisor's confirming stage is to confirm.
    proposal: Proposal | None = None

    @property
    def work(self) -> object:
        """What two stages share if the one's figures can stand for the other's."""
        return self.title, self.candidates, self.rounds, self.first_round, self.timed


class BuiltIndex(Struct, frozen=True):
    """An index as it was built on the copy, with the numbers of the statements that use it."""

    bytes: int
    seconds: float
    used_by: tuple[int, ...] = ()
    # As in a `ProposedChange`.
    qualified_shape: str = ""


class CandidateFigures(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an exploring stage measured of one candidate."""

    # By a statement's number: the milliseconds of a call in each round.
    ms: dict[int, tuple[float, ...]] = {}
    writes: dict[int, WriteWork] = {}
    # By their names.
    indexes: dict[str, BuiltIndex] = {}


class StageRecord(Struct, frozen=True, omit_defaults=True):
    """A stage that has begun. It has `seconds` once it has ended."""

    stage: Stage
    seconds: float | None = None
    # One for each candidate of an exploring stage; or else why there are none, as a sentence.
    measurements: tuple[CandidateFigures, ...] = ()
    failure: str = ""
