"""The indexes that are worth building for a workload, the most promising first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import structs

from pgworkbench.domain.experiment.survey import Survey, SurveyedStatement, SurveyedTable
from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.search.indexes.existing import still_needed
from pgworkbench.search.indexes.literals import may_be_a_key, may_be_a_predicate
from pgworkbench.search.indexes.scans import Condition, IndexNeed, Key, TableScan, table_scans
from pgworkbench.sql.plan_expressions import column_sql, unqualified

# Indexes that are tried together. Most are alone, but an OR needs one for each of its arms.
IndexSet = tuple[IndexDefinition, ...]

_MOST_KEYS, _MOST_INCLUDED = 4, 3
_LONGEST_NAME = 63
# Each further form of an index for the same scan is this much less likely to be the one.
_FADING = 0.4
# The categories of types that GiST serves and GIN does not: ranges, shapes and networks.
_FOR_GIST = ("R", "G", "I")
_PATTERN_CLASSES = {"bpchar": "bpchar_pattern_ops"}


def candidate_indexes(
    survey: Survey, statements: Sequence[SurveyedStatement], shares: Mapping[int, float]
) -> list[IndexSet]:
    """What these statements could use and do not have. `shares` are theirs of the time."""
    promise: defaultdict[IndexSet, float] = defaultdict(float)
    tables = survey.tables_by_name
    for statement in statements:
        own: dict[IndexSet, float] = {}
        for forms in _forms_for(statement, survey):
            lacking = (
                tuple(
                    index for wanted in each for index in still_needed(tables[wanted.table], wanted)
                )
                for each in forms
            )
            for place, each in enumerate(dict.fromkeys(filter(None, lacking))):
                own[each] = max(own.get(each, 0), _FADING**place)
        for each, likelihood in own.items():
            promise[each] += likelihood * shares[statement.number]
    ranked = sorted(promise, key=lambda each: -promise[each])
    named = _named({index for each in ranked for index in each}, survey)
    return [tuple(named[index] for index in each) for each in ranked]


def _forms_for(statement: SurveyedStatement, survey: Survey) -> Iterator[list[IndexSet]]:
    """For each of its ways to a table: the indexes that may serve it, the best first."""
    calls = [[table_scans(plan, survey) for plan in plans] for plans in statement.plans]
    tested = [
        {_predicate(c) for query in call for scan in query for c in scan.conditions}
        for call in calls
    ]
    # A predicate serves only the calls that have it.
    constant = set.intersection(*tested)
    written = {table for each in survey.statements for table in each.writes}
    for query in (query for call in calls for query in call):
        firsts = []
        for scan in query:
            forms = _Forms(scan, statement, constant, is_written=scan.table.name in written)
            btrees = list(forms.btrees())
            firsts += btrees[:1]
            yield [(each,) for each in btrees]
            yield [(each,) for each in forms.for_patterns_and_containment(survey.trigram_class)]
            yield list(forms.for_alternatives())
        if len(together := tuple(dict.fromkeys(firsts))) > 1:
            # A join may change its plan only when each of its tables has an index.
            yield [*((each,) for each in together), together]
    for index in _for_foreign_keys(statement, survey.tables):
        yield [(index,)]


def _for_foreign_keys(
    statement: SurveyedStatement, tables: Sequence[SurveyedTable]
) -> Iterator[IndexDefinition]:
    """Deleting a row makes the server look for those that refer to it, which no plan shows."""
    for table in (each for each in tables if each.name in statement.reads):
        for key in table.foreign_keys:
            if key.referenced in statement.writes:
                yield _index(table, key.columns)


class _Forms:
    """The forms of index that may serve one scan."""

    def __init__(
        self, scan: TableScan, statement: SurveyedStatement, constant: set[str], *, is_written: bool
    ) -> None:
        self._scan, self._table, self._statement = scan, scan.table, statement
        self._is_written = is_written
        self._conditions = [each for each in scan.conditions if may_be_a_key(each.key, statement)]
        self._states = [
            each
            for each in scan.conditions
            if _predicate(each) in constant and may_be_a_predicate(each, scan.table, statement)
        ]

    def btrees(self) -> Iterator[IndexDefinition]:
        equal = self._keys(IndexNeed.EQUALS)
        whole = [_index(self._table, keys) for keys in self._key_lists(equal)]
        partial = []
        if where := " AND ".join(map(_predicate, self._states)):
            others = [key for key in equal if all(key != each.key for each in self._states)]
            lists = list(self._key_lists(others)) or [[self._states[0].key.sql]]
            partial = [_index(self._table, keys, where=where) for keys in lists[:2]]
        best = [*partial[:1], *whole[:1]]
        yield from (*best, *partial[1:], *whole[1:])
        yield from filter(None, map(self._covering, best[:1]))

    def for_patterns_and_containment(self, trigram_class: str) -> Iterator[IndexDefinition]:
        for each in self._conditions:
            sql, column = each.key.sql, each.key.column
            if each.use is IndexNeed.PREFIX:
                pattern_class = _PATTERN_CLASSES.get(column.kind if column else "")
                yield _index(self._table, [f"{sql} {pattern_class or 'text_pattern_ops'}"])
            elif each.use is IndexNeed.PATTERN and trigram_class:
                yield self._gin(f"{sql} {trigram_class}")
            elif each.use is IndexNeed.CONTAINS and column and column.category in _FOR_GIST:
                yield _index(self._table, [sql], method="gist")
            elif each.use is IndexNeed.CONTAINS:
                if column and column.kind == "jsonb" and each.operator.startswith("@"):
                    yield self._gin(f"{sql} jsonb_path_ops")
                yield self._gin(sql)

    def for_alternatives(self) -> Iterator[IndexSet]:
        for arms in self._scan.alternatives:
            usable = (IndexNeed.EQUALS, IndexNeed.JOINS, IndexNeed.RANGE)
            if all(arm.use in usable and may_be_a_key(arm.key, self._statement) for arm in arms):
                yield tuple(dict.fromkeys(_index(self._table, [arm.key.sql]) for arm in arms))

    def _keys(self, use: IndexNeed) -> list[Key]:
        """Those that are used so, the one with the most values first."""
        keys = dict.fromkeys(each.key for each in self._conditions if each.use is use)
        return sorted(keys, key=_fewness)

    def _key_lists(self, equal: Sequence[Key]) -> Iterator[list[str]]:
        """The keys for equality, and then those for an order, a range or a join; then fewer."""
        lead = [key.sql for key in equal]
        ranges, joins = self._keys(IndexNeed.RANGE), self._keys(IndexNeed.JOINS)
        orders = [
            [key.sql + direction for key, direction in order if key not in equal]
            for order in self._scan.orders
            if all(may_be_a_key(key, self._statement) for key, _ in order)
        ]
        ends = [[key.sql] for key in ranges[:2] if key not in equal]
        lists = [[*lead, *end] for end in (*ends, *orders[:1], *(each[:1] for each in orders[:1]))]
        lists += [lead]
        lists += [[key.sql, *lead] for key in joins if key not in equal]
        lists += [[key.sql] for key in (*equal, *ranges, *joins)]
        return (keys[:_MOST_KEYS] for keys in lists if keys)

    def _covering(self, index: IndexDefinition) -> IndexDefinition | None:
        """The index with the other columns that the query reads, if they are few."""
        have = {key.removesuffix(" DESC") for key in index.keys}
        have |= {each.key.sql for each in self._states if index.where}
        read = (column_sql(name) for name in self._table.columns if name in self._scan.columns)
        others = tuple(column for column in read if column not in have)
        is_useful = 0 < len(others) <= _MOST_INCLUDED and not index.has_expression
        return structs.replace(index, include=others) if is_useful else None

    def _gin(self, key: str) -> IndexDefinition:
        # Otherwise writes go to a pending list, and pay later than any short trial would see.
        options = "fastupdate = off" if self._is_written else ""
        return _index(self._table, [key], method="gin", options=options)


def _fewness(key: Key) -> float:
    """An order of keys that a new ANALYZE hardly changes: by the digits of their n_distinct."""
    distinct = key.column.distinct if key.column else None
    return -len(str(round(distinct))) if distinct else -3


def _predicate(condition: Condition) -> str:
    return (unqualified(condition.whole) or "") if condition.whole else ""


def _index(table: SurveyedTable, keys: Iterable[str], **rest: str) -> IndexDefinition:
    bare = IndexDefinition(name="", schema=table.schema, table=table.name, keys=tuple(keys))
    return structs.replace(bare, **rest)


def _named(
    indexes: Iterable[IndexDefinition], survey: Survey
) -> dict[IndexDefinition, IndexDefinition]:
    """Each index with a name that needs no quotes, and that nothing else has."""
    found, names = {}, set(survey.taken_names)
    bare_names = {each.name: each.bare_name for each in survey.tables}
    bare_names |= {each.name: each.bare_name for t in survey.tables for each in t.partitions}
    for index in sorted(indexes, key=lambda each: (len(each.shape), str(each))):
        keys = re.sub(r"::\w+|_ops\b| DESC| NULLS \w+", "", " ".join(index.keys))
        kinds = ["partial" if index.where else "", "covering" if index.include else ""]
        words = re.findall(
            r"[a-z]\w*", " ".join([bare_names[index.table], keys, *kinds]).lower(), re.ASCII
        )
        stem, number = "_".join(words or ["new"])[: _LONGEST_NAME - len("_idx999")], 0
        while (name := f"{stem}_idx{number or ''}") in names:
            number += 1
        names.add(name)
        found[index] = structs.replace(index, name=name)
    return found
