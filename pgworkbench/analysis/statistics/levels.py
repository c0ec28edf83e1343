"""The levels of a factor as numbers, and how far a case lies from another."""

from collections.abc import Mapping
from contextlib import suppress

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import SECOND_STEPS, quantity
from pgworkbench.domain.records.runs import Axis, RunSpec
from pgworkbench.domain.units import BYTE_STEPS, Unit

_SUFFIXES: dict[Unit, Mapping[str, float]] = {
    Unit.PLAIN: {},
    Unit.BYTES: BYTE_STEPS,
    Unit.SECONDS: SECOND_STEPS,
}


def positions(axis: Axis) -> tuple[list[float], Unit] | None:
    """The levels as numbers, if all of them are sizes, all times, or all bare."""
    texts = list(map(str, axis.levels))
    for unit, steps in _SUFFIXES.items():
        # A bare number beside 64MB is in the setting's own unit, which we do not know here.
        if not steps or all(text == "0" or text[-1:].isalpha() for text in texts):
            with suppress(InputError):
                return [quantity(text, steps, "") for text in texts], unit
    return None


def distance(spec: RunSpec, baseline: int, candidate: int) -> tuple[int, float]:
    """How many factors differ, then how far the numeric ones moved, as shares of their ranges."""
    before, after = spec.cases[baseline], spec.cases[candidate]
    changed = [axis for axis in spec.axes if before.get(axis.name) != after.get(axis.name)]
    moved = 0.0
    for axis in changed:
        if (placed := positions(axis)) and (span := max(placed[0]) - min(placed[0])):
            at = dict(zip(axis.levels, placed[0], strict=True))
            moved += abs(at[after[axis.name]] - at[before[axis.name]]) / span
    return len(changed), moved
