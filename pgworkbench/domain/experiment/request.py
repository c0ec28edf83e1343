"""What the user asks for, before anything about it is checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from pathlib import Path

from pgworkbench.domain.records.servers import Target


class Size(StrEnum):
    """How large a run is, which selects each parameter's preset."""

    QUICK = "quick"
    STANDARD = "standard"
    FULL = "full"


@dataclass(frozen=True)
class SourceFile:
    """The experiment file that a request came from, so that errors can name a line in it."""

    path: Path
    # The line of each value, by parameter name, or by `parameter.key` within one.
    lines: Mapping[str, int]


@dataclass(frozen=True)
class Origin:
    """What an experiment file or a stored run gave. Anybody may have written it."""

    values: Mapping[str, object]
    targets: tuple[Target, ...] = field(repr=False)
    # The file's folder: what lies in it came along with the file.
    folder: Path | None = None


@dataclass(frozen=True)
class Request:
    """A request to run an experiment.

    `values` override the presets of `size`. Each is text as for `--set`, or plain data as in TOML
    or JSON.
    """

    experiment: str
    values: Mapping[str, object] = field(default_factory=dict)
    # With none, the experiment's suggested sandboxes. A connection string may hold a password.
    targets: tuple[Target, ...] = field(default=(), repr=False)
    size: Size = Size.STANDARD
    title: str = ""
    source: SourceFile | None = None
    origin: Origin | None = field(default=None, compare=False)
    # Whether the user has allowed whatever the origin, or a dump, asks for.
    trusted: bool = False
    # Whether only a piece of it is to be tried, so that the rest may be missing.
    is_partial: bool = False

    def with_own(self, values: Mapping[str, object], targets: tuple[Target, ...]) -> "Request":
        """A copy with the user's own values and targets in place of the origin's."""
        source, origin = self.source, self.origin
        if source:
            # An error in one of these values must not point at the file's line.
            lines = {k: n for k, n in source.lines.items() if not set(k.split(".")) & set(values)}
            source = replace(source, lines=lines)
        if origin:
            kept = {name: raw for name, raw in origin.values.items() if name not in values}
            origin = replace(origin, values=kept, targets=() if targets else origin.targets)
        return replace(
            self,
            values={**self.values, **values},
            targets=targets or self.targets,
            source=source,
            origin=origin,
        )


class Piece(Enum):
    """A part of a custom experiment that can be tried by itself."""

    DATA = auto()
    WORK = auto()
    CASES = auto()
    PROBES = auto()
