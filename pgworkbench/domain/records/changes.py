"""The changes that a search tries: a setting's value, or a new index."""

from collections.abc import Iterable

from msgspec import Struct, structs


class SettingChange(Struct, frozen=True, tag="setting"):
    """Another value for a setting."""

    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


class IndexDefinition(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="index"):
    """A new index. Every field is SQL, with its names quoted where they need it."""

    name: str
    # Empty if the data was made in a scratch schema. Otherwise `table` begins with it.
    schema: str = ""
    table: str
    # Each a column or an expression, with its operator class and its order.
    keys: tuple[str, ...]
    method: str = "btree"
    include: tuple[str, ...] = ()
    options: str = ""
    where: str = ""

    def __str__(self) -> str:
        return f"{self.table.removeprefix('public.')} {self.shape}"

    def in_schema(self, schema: str) -> "IndexDefinition":
        """The same index, on the table of that name in another schema."""
        table = self.table.removeprefix(f"{self.schema}.")
        return structs.replace(self, schema=schema, table=f"{schema}.{table}")

    @property
    def qualified_name(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    @property
    def has_expression(self) -> bool:
        return any("(" in key for key in self.keys)

    @property
    def definition(self) -> str:
        """The statement that makes it, without a name."""
        return f"CREATE INDEX ON {self.table} {self.shape}"

    @property
    def shape(self) -> str:
        """What follows the table's name in CREATE INDEX."""
        words = [f"({', '.join(self.keys)})"]
        if self.method != "btree":
            words.insert(0, f"USING {self.method}")
        if self.include:
            words.append(f"INCLUDE ({', '.join(self.include)})")
        if self.options:
            words.append(f"WITH ({self.options})")
        if self.where:
            words.append(f"WHERE {self.where}")
        return " ".join(words)


Change = SettingChange | IndexDefinition


def in_words(changes: Iterable[Change]) -> str:
    return "; ".join(map(str, changes))
