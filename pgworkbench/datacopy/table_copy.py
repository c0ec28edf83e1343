"""Recreating a table in another schema, or on another server."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, islice

from pgworkbench.datacopy.table_shape import ColumnDefinition, Index, Shape, TableDefinition
from pgworkbench.domain.errors import QueryError
from pgworkbench.domain.sql import literal, name
from pgworkbench.domain.sqlstates import is_out_of_resources
from pgworkbench.measure.session import PgSession

_NEXTVAL = re.compile(r"nextval\('(?:[^']|'')*'::(?:regclass|text\)::regclass)\)|nextval\(.*\)")
_CONSTRAINTS = {"p": "PRIMARY KEY", "u": "UNIQUE"}
_ROWS_IN_A_BLOCK = 500


class TableCopy:
    """Builds a copy of a table from its `Shape`.

    Call `create`, `load` and `finish`, in that order. `lacks` then lists what could not be copied.
    """

    def __init__(self, session: PgSession, shape: Shape, schema: str) -> None:
        self._session, self._shape, self._schema = session, shape, schema
        self.table = self._qualified(shape.name)
        self.lacks = list(shape.not_copied)
        self._generated: set[str] = set()

    def create(self) -> None:
        root, *partitions = self._shape.tables
        self._create(root, f"({', '.join(self._definitions())})")
        for each in partitions:
            self._create(each, f"PARTITION OF {self._qualified(each.parent or '')} {each.bound}")
        for column in self._shape.columns:
            for tuning in column.tuning:
                change = f"ALTER TABLE {self.table} ALTER {name(column.name).text} SET {tuning}"
                self._try(change, f"{tuning} of {column.name}")

    def load(self, rows: Iterable[bytes], encoding: str) -> None:
        """Load rows into the table. Each is a line in COPY's text format, with every column."""
        wanted = [column.name not in self._generated for column in self._shape.columns]
        lines = iter(rows)
        if self._generated:
            lines = (b"\t".join(compress(r[:-1].split(b"\t"), wanted)) + b"\n" for r in lines)
        blocks = iter(lambda: b"".join(islice(lines, _ROWS_IN_A_BLOCK)), b"")
        command = f"COPY {self.table} FROM STDIN (ENCODING {literal(encoding)})"
        self._session.copy_in(command, blocks)

    def finish(self) -> None:
        """Add the defaults, check constraints, indexes and extended statistics."""
        shape, alter = self._shape, f"ALTER TABLE {self.table}"
        for number, column in enumerate(shape.columns):
            if column.expression and not column.generated:
                self._give_default(column, number)
        for check, definition in shape.checks.items():
            add = definition and f"{alter} ADD CONSTRAINT {name(check).text} {definition}"
            self._try(add, f"the constraint {check}")
        # Partitions first: their table's indexes then take theirs in, under the same names.
        for table in reversed(shape.tables):
            for index in table.indexes:
                self._try(self._index(table, index), f"the index {index.name}")
        for statistics, definition in shape.statistics.items():
            create = (
                f"CREATE STATISTICS {self._qualified(statistics)} {definition} FROM {self.table}"
            )
            self._try(create, f"the statistics {statistics}")

    def _definitions(self) -> Iterator[str]:
        """Yield each column's definition, as far as this server accepts it."""
        # Each is tried by adding it to a throwaway table.
        probe, columns = self._qualified("pgwb_probe"), self._shape.columns
        self._session.query(f"CREATE TABLE {probe} ()")
        types = [self._type(probe, column) for column in columns]
        for number, (column, kind) in enumerate(zip(columns, types, strict=True)):
            generated = f" GENERATED ALWAYS AS ({column.expression}) {column.generated}"
            if column.generated and self._try(
                f"ALTER TABLE {probe} ADD pgwb_{number} {kind}{generated}",
                f"the expression of {column.name}",
            ):
                self._generated.add(column.name)
                kind += generated
            yield f"{name(column.name).text} {kind}{' NOT NULL' if column.not_null else ''}"
        self._session.query(f"DROP TABLE {probe}")

    def _type(self, probe: str, column: ColumnDefinition) -> str:
        add = f"ALTER TABLE {probe} ADD {name(column.name).text}"
        if column.collation:
            collated = f"{column.type} COLLATE {column.collation}"
            if self._try(f"{add} {collated}", f"the collation of {column.name}"):
                return collated
        if self._try(f"{add} {column.type}", f"the type of {column.name}, which is text here"):
            return column.type
        self._session.query(f"{add} text")
        return "text"

    def _create(self, table: TableDefinition, contents: str) -> None:
        kind = "UNLOGGED TABLE" if table.unlogged and not table.partition_key else "TABLE"
        key = f" PARTITION BY {table.partition_key}" if table.partition_key else ""
        qualified = self._qualified(table.name)
        self._session.query(f"CREATE {kind} {qualified} {contents}{key}")
        for parameter in table.storage_parameters:
            self._try(f"ALTER TABLE {qualified} SET ({parameter})", f"{parameter} of {table.name}")

    def _give_default(self, column: ColumnDefinition, number: int) -> None:
        """Set a column's default.

        A nextval() gets a sequence of its own, so that the original's never moves.
        """
        default, quoted = column.expression or "", name(column.name).text
        if _NEXTVAL.search(default):
            sequence = self._qualified(f"{self._shape.name[:40]}_{number}_seq")
            self._session.query(f"CREATE SEQUENCE {sequence} OWNED BY {self.table}.{quoted}")
            self._try(f"SELECT setval({literal(sequence)}, max({quoted})) FROM {self.table}")
            default = f"nextval({literal(sequence)})".join(_NEXTVAL.split(default))
        change = f"ALTER TABLE {self.table} ALTER {quoted} SET DEFAULT {default}"
        self._try(None if column.calls_own_function else change, f"the default of {column.name}")

    def _index(self, table: TableDefinition, index: Index) -> str:
        qualified, quoted = self._qualified(table.name), name(index.name).text
        add = f"ALTER TABLE {qualified} ADD CONSTRAINT {quoted}"
        unique = "UNIQUE " if index.unique else ""
        create = f"CREATE {unique}INDEX {quoted} ON {qualified} {index.definition}"
        if not index.constraint:
            return create
        kind = _CONSTRAINTS.get(index.constraint_kind or "")
        if table.partition_key or not kind:
            return f"{add} {index.constraint}"
        # A constraint's own definition leaves out the storage parameters of its index.
        return f"{create}; {add} {kind} USING INDEX {quoted}"

    def _qualified(self, relation: str) -> str:
        return name(self._schema, relation).text

    def _try(self, statement: str | None, what: str = "") -> bool:
        """Run a statement, and return whether it worked.

        If there is none, or the server refuses it, `what` is added to `lacks`.
        """
        if statement:
            try:
                self._session.query(statement)
            except QueryError as error:
                if is_out_of_resources(error.sqlstate):
                    raise
            else:
                return True
        if what:
            self.lacks.append(what)
        return False
