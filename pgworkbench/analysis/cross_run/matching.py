"""Which cases of separate runs are the same case, and what to call them."""

from collections.abc import Sequence

from msgspec import structs

from pgworkbench.domain.records.runs import SERVER, Level, RunSpec


def like_cases(before: RunSpec, after: RunSpec) -> list[tuple[int, int]]:
    """The pairs of cases that agree in every factor that both runs have and one of them varies.

    A factor that is fixed in both is what the runs differ in, and so is a server that only one
    has. A run that lacks a factor meets each of the other's levels.
    """
    ours, theirs = ({axis.name: set(axis.levels) for axis in s.axes} for s in (before, after))
    keys = {name for name in ours.keys() & theirs.keys() if len(ours[name]) + len(theirs[name]) > 2}
    if SERVER in keys and not ours[SERVER] & theirs[SERVER]:
        keys.remove(SERVER)
    # With a factor of its own on each side, any case would meet any other.
    if all(any(len(side[name]) > 1 for name in side.keys() - keys) for side in (ours, theirs)):
        return []
    return [
        (i, j)
        for j, candidate in enumerate(after.cases)
        for i, baseline in enumerate(before.cases)
        if all(baseline[name] == candidate[name] for name in keys)
    ]


def case_labels(specs: Sequence[RunSpec], *, every_difference: bool = False) -> list[list[str]]:
    """A label for each case of each run, from the factors that vary within any run.

    With `every_difference`, the factors that vary between the runs are named too.
    """
    levels: dict[str, dict[Level, None]] = {}
    for axis in (axis for spec in specs for axis in spec.axes):
        levels.setdefault(axis.name, {}).update(dict.fromkeys(axis.levels))
    within = {axis.name for spec in specs for axis in spec.axes if len(axis.levels) > 1}
    between = {name for name, found in levels.items() if len(found) > 1}
    shown = between if every_difference else within
    labels = []
    for spec in specs:
        axes = [structs.replace(a, levels=tuple(levels[a.name])) for a in spec.axes]
        named = structs.replace(spec, axes=tuple(axis for axis in axes if axis.name in shown))
        labels.append([named.name_of(case) or "whole run" for case in spec.cases])
    return labels
