"""Whose work a counted statement is, as far as the objects that it names can tell."""

from collections.abc import Iterable
from dataclasses import dataclass

from pgworkbench.measure.statements.read_only_session import rows
from pgworkbench.servers.login import Connection
from pgworkbench.sql.parser import Node
from pgworkbench.sql.statements import QUERIES
from pgworkbench.sql.subjects import relations_of

# Of every database, schema, role and table that a run makes for itself.
SCRATCH_PREFIX = "pgwb_"
_PGBENCH_TABLES = {f"pgbench_{name}" for name in ("accounts", "branches", "history", "tellers")}
_RELATIONS = """
SELECT relname::text AS name, nspname::text AS schema, relkind = 'S' AS is_sequence,
       relpersistence = 't' AS is_temporary
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relname = ANY (%s::name[]) AND relkind NOT IN ('i', 'I')
"""


@dataclass(frozen=True)
class _Relation:
    name: str
    schema: str
    is_sequence: bool
    is_temporary: bool


class Origins:
    """Tells whether a statement is ours, and whether it can run again, by the tables it names.

    It goes by what the database holds now.
    """

    def __init__(self, connection: Connection, trees: Iterable[Node]) -> None:
        names = {name for tree in trees for _, name in relations_of(tree)}
        self._relations: dict[str, list[_Relation]] = {name: [] for name in names}
        # The server may refuse the character that stands for bytes that were no text.
        asked = sorted(name for name in names if "\N{REPLACEMENT CHARACTER}" not in name)
        if asked:
            for row in rows(connection, _RELATIONS, asked):
                self._relations.setdefault(row["name"], []).append(_Relation(**row))

    def is_ours(self, tree: Node) -> bool:
        """Whether a statement was sent by a run, or by the pg_dump of a clone."""
        if _names_scratch_object(tree):
            return True
        relations = relations_of(tree)
        for schema, name in relations:
            # A load finds its scratch schema by the search path, so its text does not name it.
            found = self._candidates(schema, name)
            in_scratch = all(each.schema.startswith(SCRATCH_PREFIX) for each in found)
            if in_scratch and (found or name in _PGBENCH_TABLES):
                return True
        # pg_dump reads each sequence as if it were a table.
        read = [each for relation in relations for each in self._candidates(*relation)]
        return tree.kind in QUERIES and bool(read) and all(each.is_sequence for each in read)

    def can_run_again(self, tree: Node) -> bool:
        """Whether it is a query whose tables are still there, for any session."""
        return tree.kind in QUERIES and all(
            any(not each.is_temporary for each in self._candidates(*relation))
            for relation in relations_of(tree)
        )

    def _candidates(self, schema: str, name: str) -> list[_Relation]:
        return [each for each in self._relations[name] if schema in ("", each.schema)]


def _names_scratch_object(tree: Node) -> bool:
    """Whether any name in a statement is that of a scratch table, schema or role."""
    for node in tree.walk():
        for value in node.fields.values():
            if isinstance(value, str) and value.startswith(SCRATCH_PREFIX):
                return True
    return False
