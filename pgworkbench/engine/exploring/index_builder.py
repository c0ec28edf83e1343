"""Giving a copy of the data a candidate's indexes, by building and dropping only what differs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pgworkbench.domain.records.changes import IndexDefinition
from pgworkbench.domain.sql import name
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.measure.catalog.indexed_tables import read_trees, shape_for_any_role
from pgworkbench.measure.session import PgSession


@dataclass(frozen=True)
class IndexOnCopy:
    """An index that has been built: its cost, and the names of it and its partitions by oid."""

    bytes: int
    seconds: float
    relations: Mapping[int, str]
    qualified_shape: str
    drop: str


class IndexBuilder:
    """Keeps track of the indexes that a search has added to one dataset.

    They need no undo step: they go with the scratch database or schema, which has one.
    """

    def __init__(self, dataset: Dataset) -> None:
        assert dataset.dbname or dataset.schema, "An index is built only on a copy."
        self._dataset = dataset
        self.built: dict[IndexDefinition, IndexOnCopy] = {}
        # Those whose build was cut short, and so may or may not exist.
        self._begun: set[IndexDefinition] = set()

    def drop_all_but(self, wanted: Collection[IndexDefinition], session: PgSession) -> None:
        for index in [*self._begun, *(each for each in self.built if each not in wanted)]:
            session.execute(self._drop(index))
            self.built.pop(index, None)
            self._begun.discard(index)

    def bring_to(self, wanted: Collection[IndexDefinition], session: PgSession) -> None:
        """Raise QueryError if the server refuses an index."""
        self.drop_all_but(wanted, session)
        for index in (each for each in wanted if each not in self.built):
            table = self.qualified(index.table)
            self._begun.add(index)
            seconds = session.execute(f"CREATE INDEX {index.name} ON {table} {index.shape}")
            if index.has_expression:
                # Until then, the planner has no statistics of the expression.
                session.execute_alone(f"ANALYZE {table}")
            self.built[index] = self._as_built(index, seconds, session)
            self._begun.discard(index)

    def forget(self) -> None:
        """Note that the data has been made anew, without any of them."""
        self.built, self._begun = {}, set()

    def qualified(self, relation: str) -> str:
        """A table's or an index's name, so that it can mean only the copy's."""
        schema = self._dataset.schema
        return f"{name(schema).text}.{relation}" if schema else relation

    def _as_built(self, index: IndexDefinition, seconds: float, session: PgSession) -> IndexOnCopy:
        trees = read_trees(session, self._dataset.tables, self._dataset.schema).values()
        tree = next(each for each in trees if each[0].bare_name == index.name)
        names = {member.oid: member.bare_name for member in tree}
        shape = shape_for_any_role(session, tree[0].oid, self._dataset.schema)
        size = sum(member.bytes for member in tree)
        return IndexOnCopy(size, round(seconds, 3), names, shape, self._drop(index))

    def _drop(self, index: IndexDefinition) -> str:
        return f"DROP INDEX IF EXISTS {self.qualified(index.qualified_name)}"
