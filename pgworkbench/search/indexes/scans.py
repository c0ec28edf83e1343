"""What a plan asks of each table that it reads: its conditions, its order and its columns.

A plan has all that an index has to match, with views, aliases and casts already resolved.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from pgworkbench.domain.experiment.survey import (
    Survey,
    SurveyedTable,
    TableColumn,
    VerbosePlan,
    plan_nodes,
)
from pgworkbench.sql import plan_expressions
from pgworkbench.sql.parser import Node
from pgworkbench.sql.plan_expressions import column_references, index_key

_CONDITIONS = ("Filter", "Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter")
_RANGES = ("<", "<=", ">", ">=")
_CONTAINMENTS = ("@>", "<@", "&&", "?", "?|", "?&", "@@", "@?")
_PATTERNS = ("~~", "~~*", "~", "~*")
# A cast of these to text costs nothing, and an index on the bare column serves it.
_LIKE_TEXT = ("varchar", "text")


class IndexNeed(Enum):
    """What a condition needs of an index."""

    EQUALS = auto()
    JOINS = auto()
    RANGE = auto()
    # As in LIKE 'abc%', and as in any other pattern.
    PREFIX = auto()
    PATTERN = auto()
    CONTAINS = auto()
    # No key serves it, as with <>. It can only be a partial index's predicate.
    FILTERS = auto()


@dataclass(frozen=True)
class Key:
    """A column or an expression of one table, as CREATE INDEX takes it."""

    sql: str
    tree: Node = field(compare=False)
    # None for an expression.
    column: TableColumn | None = field(compare=False)


@dataclass(frozen=True)
class Condition:
    """A test of one key. `whole` is the test's tree if it reads nothing but the key."""

    key: Key
    use: IndexNeed
    operator: str = ""
    whole: Node | None = None


@dataclass
class TableScan:
    """One reading of a table by a query."""

    table: SurveyedTable
    conditions: list[Condition] = field(default_factory=list)
    # For each OR: a condition of each of its arms.
    alternatives: list[list[Condition]] = field(default_factory=list)
    # Each way in which its rows are sorted: keys, with what CREATE INDEX writes after each.
    orders: list[list[tuple[Key, str]]] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)


def table_scans(plan: VerbosePlan, survey: Survey) -> list[TableScan]:
    """The plan's readings of the surveyed tables. The partitions of one count as one."""
    reader = _PlanReader(plan, survey)
    for node in plan_nodes(plan):
        reader.read(node, is_top=node is plan)
    return list({id(scan): scan for scan in reader.scans.values()}.values())


class _PlanReader:
    """Collects in `scans` what a plan's nodes say of each alias."""

    def __init__(self, plan: VerbosePlan, survey: Survey) -> None:
        by_name = {name: table for table in survey.tables for name in table.relations.values()}
        self._aggregates = survey.aggregates
        self.scans: dict[str, TableScan] = {}
        for node in plan_nodes(plan):
            if table := by_name.get((node.get("Schema", ""), node.get("Relation Name", ""))):
                self._add(node["Alias"], table)

    def read(self, node: VerbosePlan, *, is_top: bool) -> None:
        own = node.get("Alias", next(iter(self.scans), "") if len(self.scans) == 1 else "")
        for field_name in filter(node.__contains__, _CONDITIONS):
            for test in plan_expressions.conjuncts(node[field_name]):
                self._note_columns(test, own)
                self._read_condition(test, own)
        sort_keys = node.get("Sort Key") or self._walked_keys(node, own)
        self._read_order(map(plan_expressions.sort_key, sort_keys), own)
        # A scan below another node often hands up all of its columns, whichever are needed.
        outputs = node.get("Output", ()) if is_top or "Alias" not in node else ()
        for output in filter(None, map(plan_expressions.expression, outputs)):
            self._note_columns(output, own)
            if output.kind == "FuncCall" and output.names("funcname") in (["min"], ["max"]):
                argument = output.fields["args"][0]
                self._read_order([Node("SortBy", {"node": argument})], own)

    def _add(self, alias: str, table: SurveyedTable) -> None:
        # Partitions are read as orders_1 and orders_2, and spoken of above that as orders.
        parent = re.sub(r"_\d+$", "", alias) if table.partitions else alias
        shared = self.scans.setdefault(parent, TableScan(table))
        self.scans[alias] = shared if shared.table is table else TableScan(table)

    def _walked_keys(self, node: VerbosePlan, own: str) -> list[str]:
        """The keys of an index that is walked past a filter, often to spare the plan a sort."""
        scan, name = self.scans.get(own), node.get("Index Name")
        for index in scan.table.indexes if scan and "Filter" in node else ():
            if index.method == "btree" and name in index.relations.values():
                return list(map(" ".join, zip(index.keys, index.key_options, strict=True)))
        return []

    def _note_columns(self, tree: Node, own: str) -> None:
        for alias, column in column_references(tree):
            if scan := self.scans.get(alias or own):
                scan.columns.add(column)

    def _read_condition(self, test: Node, own: str) -> None:
        if test.kind == "BoolExpr" and test["boolop"] == "OR_EXPR":
            arms = [
                next(self._conditions(_first_of(arm), own), None) for arm in test.children("args")
            ]
            found = [arm for arm in arms if arm and arms[0] and arm[0] is arms[0][0]]
            if len(found) == len(arms):
                found[0][0].alternatives.append([condition for _, condition in found])
            return
        for scan, condition in self._conditions(test, own):
            if all(_differs(condition, known) for known in scan.conditions):
                scan.conditions.append(condition)

    def _conditions(self, test: Node, own: str) -> Iterator[tuple[TableScan, Condition]]:
        if test.kind != "A_Expr":
            is_negated = test.kind == "BoolExpr" and test["boolop"] == "NOT_EXPR"
            tested = test.children("args")[0] if is_negated else test
            tested = tested.child("arg") if tested.kind in ("NullTest", "BooleanTest") else tested
            if tested.kind == "ColumnRef" and (found := self._key(tested, own)):
                use = (
                    IndexNeed.FILTERS if test["nulltesttype"] == "IS_NOT_NULL" else IndexNeed.EQUALS
                )
                yield found[0], Condition(found[1], use, whole=test)
            return
        left, right, operator = test.child("lexpr"), test.child("rexpr"), test.names("name")[-1]
        for side, other in [(left, right), (right, left)][: 2 if test["kind"] == "AEXPR_OP" else 1]:
            others = [self.scans.get(alias or own) for alias, _ in column_references(other)]
            if (found := self._key(side, own)) and all(each is not found[0] for each in others):
                use = _use_of(operator, other, is_join=bool(others))
                whole = test if other.constant is not None else None
                yield found[0], Condition(found[1], use, operator, whole)

    def _read_order(self, sorts: Iterator[Node | None] | Sequence[Node], own: str) -> None:
        """Note the first sort keys, as far as they are of one table."""
        scan, keys = None, []
        for sort in sorts:
            found = self._key(sort.child("node"), own) if sort else None
            if not (sort and found) or (scan and found[0] is not scan):
                break
            scan = found[0]
            keys.append((found[1], sort))
        if scan:
            # An index can be read backwards, so only the directions' differences count.
            is_backwards = keys[0][1]["sortby_dir"] == "SORTBY_DESC"
            scan.orders.append([(key, _direction(sort, is_backwards)) for key, sort in keys])

    def _key(self, tree: Node, own: str) -> tuple[TableScan, Key] | None:
        """The expression as a key, if it reads one table and nothing that varies."""
        aliases = {alias or own for alias, _ in column_references(tree)}
        if len(aliases) != 1 or not (scan := self.scans.get(aliases.pop())):
            return None
        columns = scan.table.columns
        has_columns = all(column in columns for _, column in column_references(tree))
        if not has_columns or any(map(self._varies, tree.walk())):
            return None
        tree = _without_free_cast(tree, columns)
        if not (sql := index_key(tree)):
            return None
        if tree.kind == "ColumnRef":
            return scan, Key(sql, tree, columns[tree.names("fields")[-1]])
        return scan, Key(sql, tree, None)

    def _varies(self, node: Node) -> bool:
        """Whether its value depends on more than one row."""
        is_aggregate = node.kind == "FuncCall" and node.names("funcname")[-1] in self._aggregates
        return is_aggregate or node.kind == "ParamRef"


def _first_of(arm: Node) -> Node:
    is_and = arm.kind == "BoolExpr" and arm["boolop"] == "AND_EXPR"
    return arm.children("args")[0] if is_and else arm


def _differs(one: Condition, other: Condition) -> bool:
    return (one.key, one.use) != (other.key, other.use)


def _use_of(operator: str, other: Node, *, is_join: bool) -> IndexNeed:
    if operator == "=":
        return IndexNeed.JOINS if is_join else IndexNeed.EQUALS
    if operator == "~~" and (other.constant or "%")[0] not in "%_":
        return IndexNeed.PREFIX
    groups = {
        _RANGES: IndexNeed.RANGE,
        _CONTAINMENTS: IndexNeed.CONTAINS,
        _PATTERNS: IndexNeed.PATTERN,
    }
    return next((use for group, use in groups.items() if operator in group), IndexNeed.FILTERS)


def _without_free_cast(tree: Node, columns: Mapping[str, TableColumn]) -> Node:
    inner, is_to_text = tree.child("arg"), tree.child("typeName").names("names") == ["text"]
    if tree.kind == "TypeCast" and is_to_text and inner.kind == "ColumnRef":
        return inner if columns[inner.names("fields")[-1]].kind in _LIKE_TEXT else tree
    return tree


def _direction(sort: Node, is_backwards: bool) -> str:
    descends = sort["sortby_dir"] == "SORTBY_DESC"
    given = {"SORTBY_NULLS_FIRST": True, "SORTBY_NULLS_LAST": False}
    nulls_first = given.get(sort["sortby_nulls"], descends)
    descends, nulls_first = descends != is_backwards, nulls_first != is_backwards
    nulls = "" if nulls_first == descends else " NULLS FIRST" if nulls_first else " NULLS LAST"
    return (" DESC" if descends else "") + nulls
