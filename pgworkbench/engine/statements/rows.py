"""Whether a statement returns other rows in a candidate, or only seems to.

Rows that differ at first sight are fetched again on both sides. They are no finding if they differ
from themselves, if the SQL leaves their choice to the server, or if the two copies of the data are
not the same.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.records.statements import Doubt, RowsFinding
from pgworkbench.engine.statements.inspection import Inspected, Tried
from pgworkbench.engine.statements.sides import BASELINE, Side, Sides, each_group
from pgworkbench.loadgen.executions.calls import Call
from pgworkbench.loadgen.executions.executor import Executed
from pgworkbench.measure.catalog.column_sums import column_sums
from pgworkbench.sql.mentions import reads_whole_rows
from pgworkbench.sql.splitter import tokens
from pgworkbench.sql.statements import tables_named, tree_of
from pgworkbench.sql.subjects import is_about_the_server

# A result that is one of two by chance passes this many repeats once in 500 times.
_REPEATS, _REPEATS_IF_SLOW, _SLOW_SECONDS = 4, 1, 0.25
_MOST_CALLS = 3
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


def judge_rows(
    statements: Sequence[Inspected], sides: Sides, changed_by_ddl: Collection[str]
) -> dict[_Pair, RowsJudgement]:
    """The judgement of each statement in each candidate in which it works.

    `changed_by_ddl` has the words of the variants' DDL: a column among them is meant to differ.
    """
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
    return judged | _excused_by_data(statements, judged, sides, changed_by_ddl)


def _differing_calls(statement: Inspected) -> Iterator[_Refetched]:
    cases = statement.working_cases
    for at, call in enumerate(statement.calls if cases else ()):
        tried = {case: statement.tried[case][at] for case in cases}
        if other := {c: t for c, t in tried.items() if _differing_places(tried[BASELINE], t)}:
            yield _Refetched(statement, call, {BASELINE: tried[BASELINE], **other})


def _differing_places(before: Tried, after: Tried) -> list[int]:
    one, other = before.execution, after.execution
    return [p for p in one.rows if p in other.rows and _key(one, p) != _key(other, p)]


def _key(execution: Executed, place: int) -> tuple[int, int] | None:
    if execution.error or place not in execution.rows:
        return None
    return execution.rows[place].key(in_order=execution.orderings[place].is_sorted)


def _fetch_again(each: _Refetched, sides: Sequence[Side]) -> None:
    script, first = each.statement.script, each.first[BASELINE].execution
    is_slow = max(tried.execution.seconds for tried in each.first.values()) > _SLOW_SECONDS
    for _ in range(_REPEATS_IF_SLOW if is_slow else _REPEATS):
        for side in sides:
            each.again[side.case].append(side.executor.fetched(side.rehearsal(script), each.call))
    columns = {
        place: digest.sortable_columns
        for place, digest in first.rows.items()
        if first.orderings[place].is_sorted
    }
    for side in sides if columns else ():
        rehearsal = side.rehearsal(script)
        each.ties_broken[side.case] = side.executor.fetched(rehearsal, each.call, columns)


def _judge(each: _Refetched, case: int, place: int) -> RowsJudgement:
    """The judgement of one query of one call, whose first results differed."""
    sides = (BASELINE, case)
    firsts = [each.first[side].execution for side in sides]
    ordering = firsts[0].orderings[place]
    broken = [_key(each.ties_broken[side], place) for side in sides if ordering.is_sorted]
    if broken and all(broken) and broken[0] == broken[1]:
        return RowsFinding.SAME
    keys = [
        {key for x in (first, *each.again[side]) if (key := _key(x, place))}
        for first, side in zip(firsts, sides, strict=True)
    ]
    counts = [{count for count, _ in side} for side in keys]
    has_other_count = len(counts[0]) == len(counts[1]) == 1 and counts[0] != counts[1]
    if any(len(side) > 1 for side in keys) and not has_other_count:
        return RowsFinding.VOLATILE
    if is_about_the_server(tree_of(each.statement.script.sql)):
        return Doubt.OF_THE_SERVER
    if ordering.picks_rows and _may_meet_rows_in_another_order(each, case, place):
        return Doubt.OPEN_ORDER
    if has_other_count or (broken and all(broken)):
        return RowsFinding.DIFFERENT
    # It has no ORDER BY, or the server could not sort by every column.
    is_reordered = len({first.rows[place].key(in_order=False) for first in firsts}) == 1
    return Doubt.OPEN_ORDER if is_reordered or ordering.is_cut else RowsFinding.DIFFERENT


def _may_meet_rows_in_another_order(each: _Refetched, case: int, place: int) -> bool:
    before, after = (each.first[side].plans.get(place) for side in (BASELINE, case))
    if not (before and after):
        return True
    # A sort that spills leaves ties in another order than one in memory.
    labels = [[node.label for node in plan.nodes] for plan in (before, after)]
    return labels[0] != labels[1] or before.is_parallel


def _excused_by_data(
    statements: Sequence[Inspected],
    judged: Mapping[_Pair, RowsJudgement],
    sides: Sides,
    changed_by_ddl: Collection[str],
) -> dict[_Pair, RowsJudgement]:
    """Those whose tables differ, as when a set-up calls now(), or a live source has moved on."""
    by_number = {each.number: each for each in statements}
    suspects = [
        (by_number[number], case)
        for (number, case), judgement in judged.items()
        if judgement is RowsFinding.DIFFERENT and not sides.share_data(BASELINE, case)
    ]
    if not (tables := {table for each, _ in suspects for table in each.tables}):
        return {}
    sums = {
        side.case: column_sums(side.executor.session, tables, side.dataset.schema)
        for opened in each_group(sides, sorted({BASELINE, *(case for _, case in suspects)}))
        for side in opened
    }
    return {
        (each.number, case): Doubt.DATA_DIFFERS
        for each, case in suspects
        if _reads_other_data(each, sums[BASELINE], sums[case], changed_by_ddl)
    }


def _reads_other_data(
    statement: Inspected,
    before: Mapping[str, Mapping[str, int]],
    after: Mapping[str, Mapping[str, int]],
    changed_by_ddl: Collection[str],
) -> bool:
    sql = statement.script.sql
    words, named = {token.name for token in tokens(sql)}, tables_named(sql)
    for table in statement.tables & before.keys() & after.keys():
        shared = before[table].keys() & after[table].keys()
        differing = {column for column in shared if before[table][column] != after[table][column]}
        if table in changed_by_ddl:
            # If every column differs, the DDL has added or removed rows.
            differing = set() if differing == shared else differing - set(changed_by_ddl)
        # Through a view, it may read any column.
        if differing and (table not in named or reads_whole_rows(sql) or differing & words):
            return True
    return False
