"""Two plans matched node by node, and the node that explains their difference in time."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from msgspec import structs

from pgworkbench.domain.records.plans import PlanNode, QueryPlan

# The indexes of a node in each plan; None where that plan has no such node.
Match = tuple[int | None, int | None]
_GATHER_WEIGHT = 0.25


def matched(before: QueryPlan, after: QueryPlan) -> list[Match]:
    """Every node of both plans, in their own order, each beside its counterpart.

    That is the same operation, else one on the same table, else whatever took its place.
    """
    found: list[Match] = []
    operations = [[node.operation for node in plan.nodes] for plan in (before, after)]
    for old, new in _stretches(operations, 0, 0):
        # Nodes without a table match nothing here.
        tables = [
            [plan.nodes[at].relation or f"\0{side}" for at in stretch]
            for side, (plan, stretch) in enumerate(((before, old), (after, new)))
        ]
        for one, other in _stretches(tables, old.start, new.start):
            found += zip_longest(one, other)
    return found


def own_figures(plan: QueryPlan) -> list[PlanNode]:
    """The nodes, with time, buffers and temporary files that leave out the nodes below them."""
    own, above = list(plan.nodes), list[int]()
    for at, node in enumerate(plan.nodes):
        del above[node.depth :]
        if above:
            parent = own[above[-1]]
            own[above[-1]] = structs.replace(
                parent,
                ms=parent.ms and max(parent.ms - (node.ms or 0), 0),
                buffers=parent.buffers and max(parent.buffers - (node.buffers or 0), 0),
                temp_bytes=parent.temp_bytes and max(parent.temp_bytes - (node.temp_bytes or 0), 0),
            )
        above.append(at)
    return own


def culprit(
    slower: Sequence[PlanNode], faster: Sequence[PlanNode], matches: Sequence[Match]
) -> tuple[int, float]:
    """The node of the slower plan that loses the most milliseconds against its match, and those.

    The nodes must have their own figures, and each match the slower plan's index first.
    """
    lost = {
        ours: (slower[ours].ms or 0) - (0 if theirs is None else faster[theirs].ms or 0)
        for ours, theirs in matches
        if ours is not None
    }

    def weight(at: int) -> float:
        # A Gather's own time is mostly the wait for the nodes below it.
        return lost[at] * (_GATHER_WEIGHT if slower[at].is_gather else 1)

    at = max(lost, key=weight)
    return at, lost[at]


def _stretches(
    sides: Sequence[Sequence[str]], our_start: int, their_start: int
) -> Iterator[tuple[range, range]]:
    """Two lists in pairs of stretches, which are by turns equal and different."""
    ours, theirs = sides
    for _, a, end_a, b, end_b in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        yield range(our_start + a, our_start + end_a), range(their_start + b, their_start + end_b)
