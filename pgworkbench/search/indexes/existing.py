"""A table's present indexes: what they serve already, and which could be spared."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import structs

from pgworkbench.domain.experiment.survey import ExistingIndex, Survey, SurveyedTable
from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.domain.records.proposals import SpareIndex
from pgworkbench.sql.plan_expressions import expression, index_key, unqualified


def still_needed(table: SurveyedTable, wanted: IndexDefinition) -> list[IndexDefinition]:
    """The indexes to build so that the table has the wanted one: that, some others, or none.

    A partitioned index takes over each partition's like index, which dropping it would then drop
    too. So where a partition has one, the other partitions each get their own.
    """
    if _is_served(table.indexes, wanted):
        return []
    if not any(_is_like(index, wanted) for each in table.partitions for index in each.indexes):
        return [wanted]
    return [
        structs.replace(wanted, schema=each.schema, table=each.name)
        for each in table.partitions
        if not _is_served(each.indexes, wanted)
    ]


def spare_indexes(survey: Survey) -> Iterator[SpareIndex]:
    """The indexes that another covers, and those of the workload's tables that it never scans."""
    reached = {name for each in survey.statements for name in each.reads | each.writes}
    for table in survey.tables:
        covered = _covered(table)
        stand_ins = {by.name for by in covered.values()}
        for index in (each for each in table.indexes if not each.is_needed):
            by = covered.get(index.name)
            is_used = index.name in stand_ins or not survey.scanned_indexes.isdisjoint(
                index.relations
            )
            if by or (table.name in reached and not is_used and not _backs_a_key(index, table)):
                covered_by = by.name if by else ""
                yield SpareIndex(
                    name=index.name, table=table.name, bytes=index.bytes, covered_by=covered_by
                )


def _is_served(indexes: Sequence[ExistingIndex], wanted: IndexDefinition) -> bool:
    return any(_does_the_work_of(each, wanted) for each in indexes)


def _is_like(index: ExistingIndex, wanted: IndexDefinition) -> bool:
    """Whether it may be the same to the server, which ignores the keys' order and spelling."""
    ours, theirs = wanted.keys[0], index.keys[0]
    are_expressions = "(" in ours and "(" in theirs
    return index.method == wanted.method and (are_expressions or ours.startswith(theirs))


def _covered(table: SurveyedTable) -> dict[str, ExistingIndex]:
    """By an index's name: another that does all its work, and that is not itself to be spared."""
    # Of two that are alike, the one that is needed stays, or else the older.
    widest_first = sorted(
        table.indexes, key=lambda i: (-len(i.keys), -len(i.include), not i.is_needed)
    )
    staying: list[ExistingIndex] = []
    found = {}
    for index in widest_first:
        by = next((each for each in staying if _covers(each, index)), None)
        if by and not index.is_needed:
            found[index.name] = by
        else:
            staying.append(index)
    return found


def _covers(one: ExistingIndex, other: ExistingIndex) -> bool:
    keys = tuple(_keys(other))
    same = IndexDefinition(
        name="",
        table="",
        keys=keys,
        method=other.method,
        include=other.include,
        where=_tidied(other.where),
    )
    return _does_the_work_of(one, same)


def _backs_a_key(index: ExistingIndex, table: SurveyedTable) -> bool:
    """Whether a foreign key's checks would use it, as soon as anything deletes a parent row."""
    return any(index.keys[0] in key.columns for key in table.foreign_keys)


def _does_the_work_of(index: ExistingIndex, wanted: IndexDefinition) -> bool:
    keys = _keys(index)
    has_keys = keys[: len(wanted.keys) if index.method == "btree" else None] == list(wanted.keys)
    has_columns = set(wanted.include) <= {*index.keys, *index.include}
    # One of all rows does not stand in for a partial one, which may skip nearly all of them.
    has_rows = _tidied(index.where) == wanted.where
    return index.method == wanted.method and has_keys and has_columns and has_rows


def _keys(index: ExistingIndex) -> list[str]:
    """Its keys as an `IndexDefinition` writes them."""
    found = []
    for key, options in zip(index.keys, index.key_options, strict=True):
        tree = expression(key)
        found.append(f"{(tree and index_key(tree)) or key} {options}".strip())
    return found


@cache
def _tidied(sql: str) -> str:
    """An expression as our parser writes it, so that two spellings of it are equal."""
    tree = expression(sql) if sql else None
    return (unqualified(tree) if tree else None) or sql
