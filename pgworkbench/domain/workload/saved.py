"""A saved workload as a run uses it: one snapshot of it, and the way to its captured calls."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from pgworkbench.domain.records.outcome import Notice
from pgworkbench.domain.records.runs import RunSpec
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.workloads import (
    SavedWorkload,
    StatementKind,
    WorkloadSource,
    WorkloadStatement,
)
from pgworkbench.domain.units import Unit, format_value, plural, some_of
from pgworkbench.domain.workload.capture import Capture, CapturedCall

# The parameter that takes a workload, in every experiment that has one.
PARAMETER = "scripts"
IN_A_MIX = (StatementKind.READ, StatementKind.WRITE)
HEAVIEST = 1_000_000_000
MOST_EXAMINED = 20
PARTIAL_LOG = "partial-log"
_SOURCES = {
    WorkloadSource.LOG: "a log",
    WorkloadSource.STATISTICS: "pg_stat_statements",
    WorkloadSource.FILES: "SQL files",
}


@dataclass(frozen=True, eq=False, repr=False)
class WorkloadSnapshot:
    """A workload as it was at one moment.

    With `worst`, a mix has only so many statements, and with `only` the one of that name.
    """

    workload: SavedWorkload
    capture: Capture | None = None
    worst: int = 0
    only: str = ""

    def __repr__(self) -> str:
        return f"<workload snapshot {self.digest}>"

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(
            msgspec.json.encode((self.workload, self.worst, *filter(None, [self.only])))
        ).hexdigest()[:12]

    @property
    def reference(self) -> dict[str, object]:
        """What stands for it among a run's parameters."""
        part = {key: each for key, each in (("worst", self.worst), ("only", self.only)) if each}
        return {"saved": self.workload.name, **part, "snapshot": self.digest}

    @property
    def is_whole(self) -> bool:
        return not (self.worst or self.only)

    @cached_property
    def mix(self) -> tuple["SavedScript", ...]:
        """The statements that can run by themselves, as scripts."""
        found = [each for each in self.workload.statements if is_in_mix(each)]
        found = [each for each in found if self.only in ("", each.name)]
        return self._scripts(found[: self.worst or None])

    @cached_property
    def replayed(self) -> tuple["SavedScript", ...]:
        kept = (each for each in self.workload.statements if not each.left_out)
        return self._scripts(each for each in kept if each.kind is not StatementKind.OTHER)

    @property
    def never_run(self) -> list[WorkloadStatement]:
        """What no run sends, although the user has not left it out."""
        statements = self.workload.statements
        return [s for s in statements if s.kind is StatementKind.OTHER and not s.left_out]

    def _scripts(self, statements: Iterable[WorkloadStatement]) -> tuple["SavedScript", ...]:
        return tuple(
            SavedScript(
                each.name,
                each.sql,
                weight=weight_of(each),
                bindings=each.bindings,
                statement=each,
                snapshot=self,
            )
            for each in statements
        )


class SavedScript(Script, frozen=True, kw_only=True):
    """A saved workload's statement as a script. It is never stored."""

    statement: WorkloadStatement
    snapshot: WorkloadSnapshot


def samples_of(script: SavedScript) -> Sequence[CapturedCall]:
    capture, number = script.snapshot.capture, script.statement.number
    return capture.samples(number) if capture and number is not None else ()


def as_written(script: SavedScript) -> Script:
    """The script with the text of a captured call, since `…` for a value is no SQL."""
    calls = samples_of(script)
    return msgspec.structs.replace(script, sql=calls[0].text) if calls else script


def snapshot_in(spec: RunSpec) -> WorkloadSnapshot | None:
    """The snapshot that a run used, less its captured values."""
    given = spec.parameters.get(PARAMETER)
    if not (spec.workload and isinstance(given, dict)):
        return None
    worst, only = given.get("worst"), str(given.get("only", ""))
    return WorkloadSnapshot(spec.workload, worst=worst if isinstance(worst, int) else 0, only=only)


def stored_values(spec: RunSpec) -> dict[str, Any]:
    """A run's parameters, with its snapshot in place of a workload's name."""
    snapshot = snapshot_in(spec)
    return spec.parameters | {PARAMETER: snapshot} if snapshot else spec.parameters


def is_captured(workload: SavedWorkload) -> bool:
    """Whether it has a private file of calls."""
    return any(each.number is not None for each in workload.statements)


def is_in_mix(statement: WorkloadStatement) -> bool:
    return statement.kind in IN_A_MIX and not statement.left_out and weight_of(statement) > 0


def unbound(statement: WorkloadStatement) -> list[str]:
    """The numbers of the placeholders that have no values."""
    return [number for number in statement.lacks if number not in statement.bindings]


def weight_of(statement: WorkloadStatement) -> int:
    """The user's weight, or else the number of calls that succeeded."""
    return min(statement.weight or statement.calls - statement.failed, HEAVIEST)


def snapshot_of(scripts: Iterable[Script]) -> WorkloadSnapshot | None:
    """The snapshot that these scripts come from, if they are a saved workload's."""
    return next((each.snapshot for each in scripts if isinstance(each, SavedScript)), None)


def examined(scripts: Sequence[Script]) -> Sequence[Script]:
    """The scripts whose plans and rows are looked at: of a saved workload, only the worst."""
    return scripts[:MOST_EXAMINED] if snapshot_of(scripts[:1]) else scripts


def share_of(part: Iterable[WorkloadStatement], whole: Iterable[WorkloadStatement]) -> float:
    """Some statements' share of the time of all or, where no time is known, of their weight."""
    part, whole = list(part), list(whole)
    if total := sum(each.total_ms or 0 for each in whole):
        return sum(each.total_ms or 0 for each in part) / total
    return sum(map(weight_of, part)) / max(sum(map(weight_of, whole)), 1)


def description_of(workload: SavedWorkload) -> str:
    """What it holds, in one line."""
    words = [plural(len(workload.statements), "statement")]
    if workload.source is not WorkloadSource.FILES:
        words.append(plural(workload.calls, "call"))
    if workload.sessions:
        words.append(plural(workload.sessions, "session"))
    span = f" in {format_value(workload.seconds, Unit.SECONDS)}" if workload.seconds else ""
    return f"{', '.join(words)}{span}, from {_SOURCES[workload.source]}"


def state_of(statement: WorkloadStatement) -> str:
    """Whether and where a statement runs, in a word or two."""
    if statement.kind is StatementKind.OTHER:
        return "never"
    if statement.left_out:
        return "left out"
    if not is_in_mix(statement):
        return "in a replay"
    return "needs values" if unbound(statement) else "with guesses" if statement.guessed else "yes"


def notices_of(workload: SavedWorkload) -> list[Notice]:
    """The warnings from when it was read, and those that follow from its statements now."""
    found, mix = list(workload.warnings), list(filter(is_in_mix, workload.statements))
    if lacking := [each.name for each in mix if unbound(each)]:
        message = f"A run leaves out what has no values: {some_of(lacking)}. Give them some."
        found.append(Notice("values-needed", message))
    if guessed := [each.name for each in mix if each.guessed]:
        message = (
            f"Some values are guesses, such as a LIMIT or an interval. Check: {some_of(guessed)}."
        )
        found.append(Notice("values-guessed", message))
    return found
