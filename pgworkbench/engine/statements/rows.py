"""Whether a statement returns other rows in a candidate, or only seems to.

Rows that differ at first sight are fetched again on both sides. They are no finding if they differ
from themselves, if the SQL leaves their choice to the server, or if the two copies of the data are
not the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from pgworkbench.domain.records.statements import Doubt, RowsFinding
from pgworkbench.engine.statements.inspection import Inspected, Tried
from pgworkbench.engine.statements.other_data import on_other_data
from pgworkbench.engine.statements.sides import BASELINE, Side, Sides, each_group
from pgworkbench.loadgen.executions.calls import Call
from pgworkbench.loadgen.executions.digests import RowDigest
from pgworkbench.loadgen.executions.executor import Executed, Rewrites
from pgworkbench.sql.ordering import with_limit_raised, with_ties_broken
from pgworkbench.sql.statements import tree_of
from pgworkbench.sql.subjects import is_about_the_server

# A result that is one of two by chance passes this many repeats once in 500 times.
_REPEATS, _REPEATS_IF_SLOW, _SLOW_SECONDS = 4, 1, 0.25
_MOST_CALLS = 3
# A result that ends within so many rows after its LIMIT is compared as a whole.
_MORE_ROWS = 100
# The first that a call or a query of a statement has is that of the statement.
_WEIGHTIEST_FIRST = (RowsFinding.DIFFERENT, RowsFinding.VOLATILE, *Doubt, RowsFinding.SAME)

RowsJudgement = RowsFinding | Doubt
# A statement's number, and a candidate.
_Pair = tuple[int, int]


@dataclass
class _Refetched:
    """A call whose rows differ, with its further executions in each case."""

    statement: Inspected
    call: Call
    first: dict[int, Tried]
    again: dict[int, list[Executed]] = field(default_factory=lambda: defaultdict(list))
    ties_broken: dict[int, Executed] = field(default_factory=dict)
    limit_raised: dict[int, Executed] = field(default_factory=dict)

    def digests(self, case: int, place: int) -> list[RowDigest]:
        """Those of each execution of one query as it is."""
        executions = (self.first[case].execution, *self.again[case])
        return [digest for each in executions if (digest := _digest(each, place))]


def judge_rows(statements: Sequence[Inspected], sides: Sides) -> dict[_Pair, RowsJudgement]:
    """The judgement of each statement in each candidate in which it works."""
    found: defaultdict[_Pair, set[RowsJudgement]] = defaultdict(set)
    for statement in statements:
        for case in statement.working_cases[1:]:
            digests = (d for t in statement.tried[case] for d in t.execution.rows.values())
            is_whole = all(digest.is_whole for digest in digests)
            found[statement.number, case].add(RowsFinding.SAME if is_whole else Doubt.TOO_MANY_ROWS)
    differing = [call for each in statements for call in list(_differing_calls(each))[:_MOST_CALLS]]
    for opened in each_group(sides, sorted({case for each in differing for case in each.first})):
        for each in differing:
            _fetch_again(each, [side for side in opened if side.case in each.first])
    for each in differing:
        for case in set(each.first) - {BASELINE}:
            places = _differing_places(each.first[BASELINE], each.first[case])
            found[each.statement.number, case] |= {_judge(each, case, place) for place in places}
    judged = {pair: min(each, key=_WEIGHTIEST_FIRST.index) for pair, each in found.items()}
    different = [pair for pair, judgement in judged.items() if judgement is RowsFinding.DIFFERENT]
    return judged | dict.fromkeys(on_other_data(statements, different, sides), Doubt.DATA_DIFFERS)


def _differing_calls(statement: Inspected) -> Iterator[_Refetched]:
    cases = statement.working_cases
    for at, call in enumerate(statement.calls if cases else ()):
        tried = {case: statement.tried[case][at] for case in cases}
        if other := {c: t for c, t in tried.items() if _differing_places(tried[BASELINE], t)}:
            yield _Refetched(statement, call, {BASELINE: tried[BASELINE], **other})


def _differing_places(before: Tried, after: Tried) -> list[int]:
    one, other = before.execution.rows, after.execution.rows
    return [
        place
        for place in one.keys() & other.keys()
        if _key(one[place]) != _key(other[place]) or one[place].is_named_unlike(other[place])
    ]


def _digest(execution: Executed | None, place: int) -> RowDigest | None:
    return execution.rows.get(place) if execution and not execution.error else None


def _key(digest: RowDigest) -> tuple[int, int]:
    return digest.key(in_order=digest.ordering.is_sorted)


def _fetch_again(each: _Refetched, sides: Sequence[Side]) -> None:
    def fetch(side: Side, rewrites: Rewrites | None = None) -> Executed:
        return side.executor.fetched(side.rehearsal(each.statement.script), each.call, rewrites)

    is_slow = max(tried.execution.seconds for tried in each.first.values()) > _SLOW_SECONDS
    for _ in range(_REPEATS_IF_SLOW if is_slow else _REPEATS):
        for side in sides:
            each.again[side.case].append(fetch(side))
    first = each.first[BASELINE].execution.rows
    sorted_further = {
        place: partial(with_ties_broken, columns=digest.sortable_columns)
        for place, digest in first.items()
        if digest.ordering.is_sorted
    }
    raised = {
        place: partial(with_limit_raised, more=_MORE_ROWS)
        for place, digest in first.items()
        if digest.ordering.is_only_limited
    }
    for side in sides:
        if sorted_further:
            each.ties_broken[side.case] = fetch(side, sorted_further)
        if raised:
            each.limit_raised[side.case] = fetch(side, raised)


def _judge(each: _Refetched, case: int, place: int) -> RowsJudgement:
    """The judgement of one query of one call, whose first results differed."""
    before, after = (each.digests(side, place) for side in (BASELINE, case))
    ordering, is_renamed = before[0].ordering, before[0].is_named_unlike(after[0])
    broken = [_digest(each.ties_broken.get(side), place) for side in (BASELINE, case)]
    broken_keys = [_key(digest) for digest in broken if digest and ordering.is_sorted]
    if broken_keys[1:] and broken_keys[0] == broken_keys[1] and not is_renamed:
        return RowsFinding.SAME
    counts = [{digest.count for digest in side} for side in (before, after)]
    has_other_count = len(counts[0]) == len(counts[1]) == 1 and counts[0] != counts[1]
    is_volatile = any(len(set(map(_key, side))) > 1 for side in (before, after))
    if is_volatile and not (has_other_count or is_renamed or _has_other_values(each, case, place)):
        return RowsFinding.VOLATILE
    if is_about_the_server(tree_of(each.statement.script.sql)):
        return RowsFinding.VOLATILE if is_volatile else Doubt.OF_THE_SERVER
    if (
        not is_renamed
        and ordering.picks_rows
        and _may_meet_rows_in_another_order(each, case, place)
    ):
        return Doubt.OPEN_ORDER
    if is_renamed or has_other_count or broken_keys[1:] or _has_other_values(each, case, place):
        return RowsFinding.DIFFERENT
    # It has no ORDER BY, or the server could not sort by every column.
    is_reordered = before[0].key(in_order=False) == after[0].key(in_order=False)
    return Doubt.OPEN_ORDER if is_reordered or ordering.is_cut else RowsFinding.DIFFERENT


def _has_other_values(each: _Refetched, case: int, place: int) -> bool:
    """Whether a column that is steady on each side differs between them, in any order of rows."""
    sides = [each.digests(side, place) for side in (BASELINE, case)]
    first = sides[0][0]
    if len({digest.count for side in sides for digest in side}) > 1:
        return False
    steady = [
        at
        for at in range(len(first.columns))
        if not any(side[0].differs_in(digest, [at]) for side in sides for digest in side)
    ]
    if not first.differs_in(sides[1][0], steady):
        return False
    if not first.ordering.is_cut:
        return True
    # The cut may have chosen other rows of the same whole.
    before, after = (_digest(each.limit_raised.get(side), place) for side in (BASELINE, case))
    if not (before and after and first.ordering.is_only_limited):
        return False
    is_whole = max(before.count, after.count) < first.count + _MORE_ROWS
    return is_whole and before.differs_in(after, steady)


def _may_meet_rows_in_another_order(each: _Refetched, case: int, place: int) -> bool:
    before, after = (each.first[side].plans.get(place) for side in (BASELINE, case))
    if not (before and after):
        return True
    # A sort that spills leaves ties in another order than one in memory.
    labels = [[node.label for node in plan.nodes] for plan in (before, after)]
    return labels[0] != labels[1] or before.is_parallel
